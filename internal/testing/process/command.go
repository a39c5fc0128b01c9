package process

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Command prepares a program that ends with the test at the latest, and that sees none of the
// developer's own STOMPD_* and STOMP_* variables. Where stompd would fall back on a default
// address, at which a real broker may be, it has port 0 instead.
func Command(t testing.TB, program string, args ...string) *exec.Cmd {
	return Prepare(t.Context(), program, args)
}

// Prepare is Command for callers that are not tests. The program ends with ctx.
func Prepare(ctx context.Context, program string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "STOMPD_") || strings.HasPrefix(pair, "STOMP_")
	})
	cmd.Env = append(cmd.Env, "STOMPD_LISTEN=127.0.0.1:0", "STOMPD_HTTP=127.0.0.1:0", "STOMP_ADDRESS=127.0.0.1:0")
	cmd.Env = append(cmd.Env, "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	cmd.SysProcAttr = dieWithParent()
	cmd.WaitDelay = time.Second
	return cmd
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Run runs stompd to its end.
func Run(t testing.TB, stdin string, args ...string) Result {
	t.Helper()
	return RunBinary(t, Binary(t), stdin, args...)
}

// RunBinary is Run with another stompd, such as the released one.
func RunBinary(t testing.TB, binary, stdin string, args ...string) Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := Prepare(ctx, binary, args)
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); cmd.ProcessState == nil || ctx.Err() != nil {
		t.Fatalf("stompd %q did not run to its end: %v\n%s%s", args, err, &stdout, &stderr)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// transcript gathers a process's output while a test reads it.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *transcript) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *transcript) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
