package server

import (
	"net"

	"golang.org/x/sys/windows"
)

const errAddressInUse = windows.WSAEADDRINUSE

// openFileLimit is the number of handles that Windows allows any process.
func openFileLimit() (int, error) { return 1 << 24, nil }

// limitUnsent does nothing: Windows has no such option.
func limitUnsent(net.Conn) {}
