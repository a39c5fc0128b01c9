//go:build torture

package link

import (
	"cmp"
	"net"
	"os"
)

// detour lets the torture harness put a proxy on the way to each member.
func detour(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return cmp.Or(os.Getenv("TORTURE_DETOUR_"+port), address)
}
