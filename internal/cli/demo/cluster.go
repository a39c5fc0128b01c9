package demo

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stompd/stompd/internal/admin/api"
)

// node is a `stompd serve` of our own.
type node struct {
	name             string
	stomp, web, link string
	process          *exec.Cmd
}

type cluster struct {
	dir                   string
	live, backup, witness node
}

func (c *cluster) nodes() []*node { return []*node{&c.live, &c.backup, &c.witness} }

// choosePorts holds every port until the last is chosen, so that they differ.
func (c *cluster) choosePorts() error {
	for _, n := range c.nodes() {
		for _, address := range []*string{&n.stomp, &n.web, &n.link} {
			l, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				return err
			}
			defer l.Close()
			*address = l.Addr().String()
		}
	}
	return nil
}

func (c *cluster) start(ctx context.Context, program, secret string) error {
	c.live.name, c.backup.name, c.witness.name = "a", "b", "w"
	if err := c.choosePorts(); err != nil {
		return err
	}
	log, err := os.Create(c.logPath())
	if err != nil {
		return err
	}
	defer log.Close()
	// The user's own settings, a config file above all, must not reach these nodes.
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "STOMPD_") })
	env = append(env, "STOMPD_CLUSTER_SECRET="+secret)
	members := fmt.Sprintf("a=%s,b=%s,w=%s", c.live.link, c.backup.link, c.witness.link)
	for _, n := range c.nodes() {
		process := exec.CommandContext(ctx, program, "serve", "--node", n.name, "--cluster", members, "--witness", c.witness.name,
			"--data", filepath.Join(c.dir, n.name), "--listen", n.stomp, "--http", n.web)
		process.Env = env
		process.Stdout = log
		process.Stderr = log
		if err := process.Start(); err != nil {
			return err
		}
		n.process = process
	}
	return nil
}

func (c *cluster) logPath() string { return filepath.Join(c.dir, "log") }

// lastWords is the end of the nodes' log.
func (c *cluster) lastWords() string {
	log, _ := os.ReadFile(c.logPath()) // there is none if no node was started
	lines := strings.Split(string(log), "\n")
	return strings.Join(lines[max(0, len(lines)-15):], "\n")
}

func (n *node) kill() {
	if n.process != nil {
		_ = n.process.Process.Kill() // fails only if it is dead
		_ = n.process.Wait()         // tells only that it was killed
		n.process = nil
	}
}

// await returns the node's status once it is as wanted.
func (n *node) await(ctx context.Context, what string, holds func(api.Status) bool) (api.Status, error) {
	asker, err := api.Flags{HTTP: []string{n.web}}.Client(ctx)
	if err != nil {
		return api.Status{}, err
	}
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		s, err := api.StatusRoute.Call(ctx, asker, api.Nothing{})
		if err == nil && holds(s) {
			return s, nil
		}
	}
	return api.Status{}, fmt.Errorf("waiting until node %s is %s: %w", n.name, what, ctx.Err())
}
