package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stompd/stompd/ha"
	"github.com/stompd/stompd/internal/testing/process"
)

// node is one `stompd serve`, through any number of restarts.
type node struct {
	name                  string
	listen, http, cluster string
	data, clockFile       string
	binary                string
	args, env             []string
	log                   *nodeLog
	disk                  *process.Disk // that holds data; nil if its power cannot be cut
	fail                  func(error)

	child *child
}

func (n *node) isWitness() bool     { return strings.HasPrefix(n.name, process.Witness) }
func (n *node) isRemote() bool      { return n.name == process.Remote }
func (n *node) isData() bool        { return !n.isWitness() && !n.isRemote() }
func (n *node) holdsMessages() bool { return !n.isWitness() }

type child struct {
	*exec.Cmd
	killed, stopped atomic.Bool
	exited          chan struct{}
}

func (n *node) running() bool {
	if n.child == nil {
		return false
	}
	select {
	case <-n.child.exited:
		return false
	default:
		return true
	}
}

// launch starts a process unless one runs. If it ends unasked, the run fails.
func (n *node) launch() {
	if n.running() {
		return
	}
	p := &child{Cmd: process.Prepare(context.Background(), n.binary, n.args), exited: make(chan struct{})}
	p.Env = append(p.Env, n.env...)
	p.Stdout = n.log
	p.Stderr = n.log
	if err := p.Start(); err != nil {
		n.fail(err)
		return
	}
	n.child = p
	go func() {
		defer close(p.exited)
		if err := p.Wait(); !p.ended(err) {
			n.fail(fmt.Errorf("%s ended by itself (%v): see %s", n.name, p.ProcessState, n.log.file.Name()))
		}
	}()
}

// ended reports whether the process ended as it was told to.
func (p *child) ended(err error) bool {
	status, _ := p.ProcessState.Sys().(syscall.WaitStatus)
	return p.killed.Load() && status.Signal() == syscall.SIGKILL || p.stopped.Load() && (err == nil || status.Signal() == syscall.SIGTERM)
}

func (n *node) signal(s syscall.Signal) {
	if n.running() {
		_ = n.child.Process.Signal(s) // fails only if it has just ended
	}
}

func (n *node) kill() {
	if n.running() {
		n.child.killed.Store(true)
		n.signal(syscall.SIGKILL)
		<-n.child.exited
	}
}

// stop sends SIGTERM, and waits for the end.
func (n *node) stop() {
	if !n.running() {
		return
	}
	n.child.stopped.Store(true)
	n.signal(syscall.SIGCONT)
	n.signal(syscall.SIGTERM)
	select {
	case <-n.child.exited:
	case <-time.After(patience):
		n.fail(fmt.Errorf("%s does not stop on SIGTERM", n.name))
	}
}

// dumpAndKill leaves the stacks of all goroutines in the log.
func (n *node) dumpAndKill() {
	if n.running() {
		n.signal(syscall.SIGCONT)
		n.signal(syscall.SIGQUIT)
		select {
		case <-n.child.exited:
		case <-time.After(5 * time.Second):
			n.kill()
		}
	}
}

// erase removes the data for good, so that no power cut brings a part of it back.
func (n *node) erase() error {
	if err := os.RemoveAll(n.data); err != nil {
		return err
	}
	parent, err := os.Open(filepath.Dir(n.data))
	if err != nil {
		return err
	}
	return errors.Join(parent.Sync(), parent.Close())
}

// setClock makes the node's wall clock wrong by an offset, now and after restarts.
func (n *node) setClock(offset time.Duration) {
	if err := os.WriteFile(n.clockFile, []byte(offset.String()+"\n"), 0o600); err != nil {
		n.fail(err)
	}
}

var web = http.Client{Timeout: 2 * time.Second}

// get returns the zero value if the node does not answer.
func get[T any](n *node, path string) (value T) {
	if response, err := web.Get("http://" + n.http + path); err == nil {
		defer response.Body.Close()
		_ = json.NewDecoder(response.Body).Decode(&value)
	}
	return value
}

func (n *node) status() process.Status { return get[process.Status](n, "/api/v1/status") }

func (n *node) clusterStatus() ha.Status { return get[ha.Status](n, "/api/v1/cluster") }

func (n *node) failoverReady() bool { return n.status().FailoverReady }
