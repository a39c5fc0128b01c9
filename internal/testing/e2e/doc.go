// Package e2e holds only tests: those that need the whole broker.
package e2e
