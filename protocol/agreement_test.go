package protocol

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/go-stomp/stomp/v3/frame"
)

func randomText(random *rand.Rand, least int) string {
	alphabet := []rune("abcnr \\:\n\r\té世")
	text := make([]rune, least+random.IntN(12))
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

// randomFrame returns a frame of go-stomp's, and the same as ours.
func randomFrame(random *rand.Rand, command Command) (*frame.Frame, *Frame) {
	theirs := frame.New(command.String())
	ours := &Frame{Command: command}
	add := func(name, value string) {
		theirs.Header.Add(name, value)
		ours.Headers = append(ours.Headers, Header{[]byte(name), []byte(value)})
	}
	for range random.IntN(6) {
		add(randomText(random, 1), randomText(random, 0))
	}
	ours.Body = []byte(randomText(random, 0))
	if random.IntN(2) == 0 {
		ours.Body = bytes.Repeat(append(ours.Body, 0), random.IntN(1<<random.IntN(15)))
		add("content-length", strconv.Itoa(len(ours.Body)))
	}
	theirs.Body = ours.Body
	return theirs, ours
}

func TestReadsWhatGoStompWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var wire bytes.Buffer
	var want []string
	for range 500 {
		theirs, ours := randomFrame(random, Send)
		if err := frame.NewWriter(&wire).Write(theirs); err != nil {
			t.Fatal(err)
		}
		want = append(want, describe(ours))
	}
	for _, size := range []int{7, 1000, ownBytes, 100_000, wire.Len()} {
		if got := readAll(cutEvery(size, wire.String()), FromClient, V12, DefaultLimits()); !slices.Equal(got, want) {
			t.Errorf("in pieces of %d bytes, read %d frames that differ from the %d written", size, len(got), len(want))
		}
	}
}

func TestGoStompReadsWhatWeWrite(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		_, ours := randomFrame(random, Message)
		wire := AppendCommand(nil, Message)
		for _, h := range ours.Headers {
			wire = AppendHeader(wire, V12, h.Name, h.Value)
		}
		theirs, err := frame.NewReader(bytes.NewReader(AppendBody(wire, ours.Body))).Read()
		if err != nil {
			t.Fatal(err)
		}
		got := &Frame{Command: Message, Body: theirs.Body}
		for i := range theirs.Header.Len() {
			name, value := theirs.Header.GetAt(i)
			got.Headers = append(got.Headers, Header{[]byte(name), []byte(value)})
		}
		if theirs.Command != "MESSAGE" || describe(got) != describe(ours) {
			t.Fatalf(" got %q\nwant %q", describe(got), describe(ours))
		}
	}
}

func TestHeadersCannotBreakAFrame(t *testing.T) {
	for version, want := range map[Version]string{
		V10: `a\cb\n:c:\d\r\n` + "\n",
		V11: `a\cb\n:c\c\\d` + "\r" + `\n` + "\n",
		V12: `a\cb\n:c\c\\d\r\n` + "\n",
	} {
		if got := AppendHeader(nil, version, "a:b\n", "c:\\d\x00\r\n"); string(got) != want {
			t.Errorf("%v: got %q, want %q", version, got, want)
		}
	}
}
