// Package overload tests real stompd processes against floods of clients, in a container with
// 1 GiB of memory, and against disks that are full, failing or stalled. It needs Linux, Docker and
// root:
//
//	go test -tags overload -v ./internal/overload
package overload
