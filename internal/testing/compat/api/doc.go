// Package api compares the exported Go names with those of the release, which testdata holds as
// export data. It is a module of its own so that the broker does not depend on the tools for that.
//
// After a release, record its names from a checkout of it:
//
//	go test -C internal/testing/compat/api -record /path/to/checkout
package api
