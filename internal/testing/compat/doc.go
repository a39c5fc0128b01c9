// Package compat guards two promises of the release: what was written against it keeps working,
// and so does what it stored. Its tests run the released binary beside today's, so they need a
// clone with its history:
//
//	go test -tags released ./internal/testing/compat
//
// The folders api and outside guard the exported Go names, and are modules of their own. `make
// compat` runs all three.
package compat
