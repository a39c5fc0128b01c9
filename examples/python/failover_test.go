package python_test

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/testing/process"
)

func TestStompPyCarriesOnThroughAKill(t *testing.T) {
	const lines = 2000
	python := process.NeedTool(t, "python3-stomp", "/usr/bin/python3", "-c", "import stomp")
	pair := process.StartPair(t)
	live, backup := pair.Roles()
	example := process.Command(t, python, "failover.py", live.Addr, backup.Addr)
	var notices strings.Builder
	example.Stderr = &notices
	in, _ := example.StdinPipe() // these fail only once it has started
	out, _ := example.StdoutPipe()
	if err := example.Start(); err != nil {
		t.Fatal(err)
	}
	feed := func(from, to int) {
		for n := from; n < to; n++ {
			fmt.Fprintln(in, n)
		}
	}

	feed(0, lines/2) // the rest comes after the kill, so it cannot finish before
	printed := 0
	for scanner := bufio.NewScanner(out); scanner.Scan(); printed++ {
		if scanner.Text() != strconv.Itoa(printed) {
			t.Fatalf("line %d is %q", printed, scanner.Text())
		}
		if printed == lines/8 {
			live.Kill()
			feed(lines/2, lines)
			in.Close()
		}
	}
	if err := example.Wait(); err != nil || printed != lines || !strings.Contains(notices.String(), "reconnecting") {
		t.Fatalf("printed %d of %d lines: %v\n%s", printed, lines, err, &notices)
	}
	process.Run(t, "", "send", "-a", backup.Addr, "/queue/python-example", "end")
	if left := process.Run(t, "", "receive", "-a", backup.Addr, "/queue/python-example", "-n", "1"); left.Stdout != "end\n" {
		t.Errorf("the queue is not empty: %+v", left)
	}
}
