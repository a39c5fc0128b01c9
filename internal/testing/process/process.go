// Package process runs real stompd processes for tests.
package process

import (
	"os"
	"os/exec"
	"testing"
	"time"
)

// Patience is how long to wait for something that should happen, even on a busy machine.
const Patience = 60 * time.Second

// Eventually waits until a condition holds, and fails the test if it never does. It asks less
// often as time passes, so that asking does not take the processor from what is awaited.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(min(10*time.Millisecond+time.Since(start)/10, 100*time.Millisecond)) {
		if time.Since(start) > Patience {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Missing ends a test that lacks an outside tool. It skips, unless STOMPD_TEST_REQUIRE_TOOLS is set.
func Missing(t testing.TB, debianPackage string, why error) {
	t.Helper()
	end := t.Skipf
	if os.Getenv("STOMPD_TEST_REQUIRE_TOOLS") != "" {
		end = t.Fatalf
	}
	end("this test needs %s (apt-get install %[1]s): %v", debianPackage, why)
}

// NeedTool returns the path of a program, or ends the test as Missing does. With arguments, the
// program must also succeed with them, which can show that it has a library.
func NeedTool(t testing.TB, debianPackage, program string, args ...string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err == nil && len(args) > 0 {
		err = exec.CommandContext(t.Context(), path, args...).Run()
	}
	if err != nil {
		Missing(t, debianPackage, err)
	}
	return path
}
