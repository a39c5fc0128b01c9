package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/internal/config"
	"github.com/stompd/stompd/internal/credentials"
	"github.com/stompd/stompd/internal/display"
)

type passwdCommand struct {
	Name       string   `arg:"" help:"The user to add, or whose password to set."`
	Users      string   `env:"STOMPD_USERS" placeholder:"FILE" help:"The users file, made if need be. Without one, the entry is printed."`
	Send       []string `sep:"none" placeholder:"PATTERN" help:"Where a new user may send, such as 'orders.#'. May be repeated."`
	Consume    []string `sep:"none" placeholder:"PATTERN" help:"What a new user may consume. May be repeated."`
	Admin      []string `sep:"none" placeholder:"PATTERN" help:"What a new user may administer; '#' is everything. May be repeated."`
	NoPassword bool     `help:"Add a user who logs in by certificate only."`
}

func (*passwdCommand) Help() string {
	return "The password is asked for on a terminal, and is otherwise the first line of standard input."
}

func (c *passwdCommand) Run(ctx context.Context) error {
	account, err := c.account(ctx)
	if err != nil {
		return err
	}
	if c.Users == "" {
		table, _ := config.UserTable(account) // account has checked the name
		fmt.Print(table)
		return nil
	}
	added, err := config.SaveUser(c.Users, account)
	if err != nil {
		return err
	}
	did := "set the password of"
	if added {
		did = "added"
	}
	fmt.Printf("%s %q in %s; send SIGHUP to a running broker\n", did, c.Name, c.Users)
	if added && len(account.Grants) == 0 {
		fmt.Fprintln(os.Stderr, `warning: this user has no rights yet; add a line such as send = ["orders.#"]`)
	}
	return nil
}

func (c *passwdCommand) account(ctx context.Context) (auth.Account, error) {
	a := auth.Account{Name: c.Name}
	for right, patterns := range map[auth.Right][]string{auth.Send: c.Send, auth.Consume: c.Consume, auth.Admin: c.Admin} {
		for _, pattern := range patterns {
			grant, err := auth.ParseGrant(right, pattern)
			if err != nil {
				return a, fmt.Errorf("--%v: %w", right, err)
			}
			a.Grants = append(a.Grants, grant)
		}
	}
	if _, err := config.UserTable(a); err != nil || c.NoPassword {
		return a, err
	}
	password, err := readNewPassword(ctx)
	if err == nil {
		a.Hash, err = auth.Hash(password)
	}
	return a, err
}

func readNewPassword(ctx context.Context) (string, error) {
	if !display.IsTerminal(os.Stdin) {
		line, err := bufio.NewReader(io.LimitReader(os.Stdin, 4<<10)).ReadString('\n')
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return strings.TrimRight(strings.TrimPrefix(line, "\uFEFF"), "\r\n"), err
	}
	password, err := credentials.Ask(ctx, "Password: ")
	if err != nil {
		return "", err
	}
	again, err := credentials.Ask(ctx, "Again: ")
	if err == nil && again != password {
		err = errors.New("the two passwords differ")
	}
	return password, err
}
