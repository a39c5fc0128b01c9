// Package overload tests real stompd processes against floods of clients, under a cap on their
// memory, and against disks that are full, failing or stalled. It needs Linux, and root for the
// disks:
//
//	go test -tags overload -v ./internal/testing/overload
package overload
