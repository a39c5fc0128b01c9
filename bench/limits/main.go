//go:build linux

// Limits is the floor: the least that a durable broker must do for `stompd bench`. A broker's rate
// is given as a share of the floor's on the same machine.
//
//	limits DIR HOST:PORT
//
// It reads frames. One reader writes all the messages that wait, with one direct write to a
// preallocated file and one fdatasync, and then writes their receipts and deliveries itself. It
// keeps no index, and ignores acks, prefetch and transactions.
package main

import (
	"errors"
	"fmt"
	"net"
	"os"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "limits:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 2 {
		return errors.New("usage: limits DIR HOST:PORT")
	}
	log, err := createLog(args[0], 64<<20)
	if err != nil {
		return err
	}
	defer log.file.Close()
	listener, err := net.Listen("tcp", args[1])
	if err != nil {
		return err
	}
	return newFloor(log).serve(listener)
}
