package shell_test

import (
	"bufio"
	"fmt"
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/testing/process"
)

func TestWhatWasNotReadFromThePipeIsNotAcked(t *testing.T) {
	t.Parallel()
	n := process.Start(t)
	var lines strings.Builder
	for i := range 200 {
		fmt.Fprintln(&lines, i)
	}
	run(t, n, lines.String(), "send", "q", "--lines")

	receive := process.Command(t, process.Binary(t), "receive", "q", "-a", n.Addr, "--timeout", "1m")
	var complaint strings.Builder
	receive.Stderr = &complaint
	out, _ := receive.StdoutPipe() // fails only once it has started
	if err := receive.Start(); err != nil {
		t.Fatal(err)
	}
	head := bufio.NewReader(out)
	for _, want := range []string{"0\n", "1\n", "2\n"} {
		got, _ := head.ReadString('\n')
		equal(t, got, want)
	}
	if ahead := head.Buffered(); ahead > 0 {
		t.Fatalf("%d more bytes were written before the last line was read", ahead)
	}
	out.Close()
	if err := receive.Wait(); err == nil || !strings.Contains(complaint.String(), "--count") {
		t.Errorf("it ended with %v: %s", err, &complaint)
	}
	equal(t, receiveOne(t, n, "q").Body, "3")
}
