//go:build !torture

package link

func detour(address string) string { return address }
