package admin_test

import (
	"bufio"
	"io"
	"os"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/stompd/stompd/internal/testing/process"
)

// agree runs a command on a terminal, and answers yes after meanwhile has run. It returns what the
// command then writes to standard error.
func (b broker) agree(meanwhile func(), args ...string) string {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	check(b.t, err)
	defer keyboard.Close()
	check(b.t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	check(b.t, err)
	terminal, err := os.OpenFile("/dev/pts/"+strconv.Itoa(number), os.O_RDWR|unix.O_NOCTTY, 0)
	check(b.t, err)
	defer terminal.Close()

	cmd := process.Command(b.t, process.Binary(b.t), append(args, "--http", b.HTTP)...)
	cmd.Stdin = terminal
	pipe, err := cmd.StderrPipe()
	check(b.t, err)
	check(b.t, cmd.Start())
	said := bufio.NewReader(pipe)
	_, err = said.ReadString(']') // the end of [y/N]
	check(b.t, err)
	meanwhile()
	_, err = keyboard.WriteString("y\n")
	check(b.t, err)
	rest, err := io.ReadAll(said)
	check(b.t, err)
	_ = cmd.Wait() // a refusal is in the text
	return string(rest)
}

func TestAYesOnATerminalCoversOnlyWhatWasShown(t *testing.T) {
	t.Parallel()
	b := start(t)
	b.send("q", "seen")
	b.agree(func() { b.send("q", "urgent", "priority", "9") }, "messages", "purge", "q")
	equal(t, "after the purge", b.bodies("q", 0), []string{"urgent"})
	contains(t, b.agree(func() { b.send("q", "late") }, "destinations", "delete", "q"), "has changed", "messages is 2")
	equal(t, "after the delete", b.bodies("q", 0), []string{"urgent", "late"})
}
