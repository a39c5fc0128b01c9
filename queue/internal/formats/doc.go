// Package formats tests that this build opens the data of every format, as kept in testdata.
package formats
