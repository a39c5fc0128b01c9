//go:build unix

package server

import (
	"math"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

const errAddressInUse = syscall.EADDRINUSE

func openFileLimit() (int, error) {
	var limit syscall.Rlimit // Go has raised the soft limit to the hard one
	err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	return int(min(limit.Cur, math.MaxInt32)), err
}

// limitUnsent keeps the kernel from holding megabytes for each client that does not read, which a
// container counts as ours. What is in flight, and so the speed of a long link, is not limited.
func limitUnsent(conn net.Conn) {
	const unsentBytes = 512 << 10
	raw, err := conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		return
	}
	// A system without the option serves clients all the same.
	_ = raw.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, unsentBytes)
	})
}
