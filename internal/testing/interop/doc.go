// Package interop tests real stompd processes against clients that others wrote: the Python, Ruby
// and Perl libraries, go-stomp, telnet and a browser. It holds nothing but tests.
package interop
