package protocol

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

// pieces is a source that gives no more than one piece at each read.
type pieces []string

func (p *pieces) Read(b []byte) (int, error) {
	if len(*p) == 0 {
		return 0, io.EOF
	}
	n := copy(b, (*p)[0])
	(*p)[0] = (*p)[0][n:]
	if (*p)[0] == "" {
		*p = (*p)[1:]
	}
	return n, nil
}

func cutEvery(size int, input string) (cut pieces) {
	for piece := range slices.Chunk([]byte(input), size) {
		cut = append(cut, string(piece))
	}
	return cut
}

func describe(f *Frame) string {
	text := f.Command.String()
	for _, h := range f.Headers {
		text += fmt.Sprintf(" %s=%s", h.Name, h.Value)
	}
	return fmt.Sprintf("%s [%s]", text, f.Body)
}

var tightLimits = Limits{BodyBytes: 20, HeaderBytes: 80, Headers: 4}

// readAll describes each frame, and then the error if there is one.
func readAll(source pieces, sender Sender, version Version, limits Limits) (got []string) {
	r := NewReader(&source, sender, limits)
	r.Version = version
	for {
		f, err := r.Read()
		if err == nil {
			got = append(got, describe(f))
			continue
		}
		if refusal, ok := errors.AsType[*FrameError](err); ok {
			return append(got, strings.TrimSpace(refusal.Code+" "+string(refusal.Receipt)))
		} else if !errors.Is(err, io.EOF) {
			return append(got, err.Error())
		}
		return got
	}
}

const typed, typedFrame = "connect\r\nterminal: TRUE\r\n\r\n", "CONNECT terminal= TRUE []|"

var readings = []struct {
	name    string
	sender  Sender
	version Version
	input   string
	want    string // joined by |
}{
	{name: "two frames", input: "SEND\na:1\n\nx\x00ACK\nid:2\n\n\x00", want: "SEND a=1 [x]|ACK id=2 []"},
	{name: "STOMP is CONNECT", input: "STOMP\n\n\x00", want: "CONNECT []"},
	{name: "any case, blanks, CRLF", input: "sEnd \t\r\na:1\r\n\r\nx\r\n\x00", want: "SEND a=1 [x\r\n]"},
	{name: "filler", input: "\r\n\x00\nBEGIN\n\n\x00\r\n\x00\x00\rABORT\n\n\x00\n", want: "BEGIN []|ABORT []"},
	{name: "first colon, repeats, empty", input: "SEND\na:b:c\na: 2 \ne:\n\n\x00", want: "SEND a=b:c a= 2  e= []"},
	{name: "NUL for a header", input: "BEGIN\nt:1\n\x00\r\nCONNECT\r\n\x00", want: "BEGIN t=1 []|CONNECT []"},
	{name: "counted body", input: "SEND\ncontent-length: 3\ncontent-length:9\n\n\x00\x04\n\x00", want: "SEND content-length= 3 content-length=9 [\x00\x04\n]"},
	{name: "content-length on ACK", input: "ACK\ncontent-length:999\n\n\x00", want: "ACK content-length=999 []"},
	{name: "counted MESSAGE", sender: FromServer, input: "MESSAGE\ncontent-length:1\nk:\x04\n\n\x00\x00\nRECEIPT\n\n\x00", want: "MESSAGE content-length=1 k=\x04 [\x00]|RECEIPT []"},
	{name: "unfinished", input: "SEND\n\nhello", want: ""},

	{name: "1.0 has no escapes", input: "SEND\na:\\n\\t\n\n\x00", want: `SEND a=\n\t []`},
	{name: "1.1 escapes", version: V11, input: "SEND\na\\c:\\n\\r\\\\\\t\\\n\n\\n\x00", want: "SEND a:=\n\r\\\\t\\ [\\n]"},
	{name: "1.2 escapes", version: V12, input: "SEND\na\\c:\\n\\r\\\\n\n\n\x00", want: "SEND a:=\n\r\\n []"},
	{name: "1.2 undefined escape", version: V12, input: "SEND\na:\\t\nreceipt:r\\c1\n\n\x00", want: "malformed-frame r:1"},
	{name: "1.2 lone backslash", version: V12, input: "SEND\na\\:1\n\n\x00", want: "malformed-frame"},
	{name: "CONNECT has no escapes", version: V12, input: "CONNECT\npasscode:\\t\\c\n\n\x00", want: `CONNECT passcode=\t\c []`},

	{name: "unknown command", input: "BEGIN\n\n\x00hello\n", want: "BEGIN []|unknown-command"},
	{name: "unknown command waits for its line", input: "hello", want: ""},
	{name: "a server's command", input: "MESSAGE\n", want: "unknown-command"},
	{name: "a client's command", sender: FromServer, input: "STOMP\n", want: "unknown-command"},
	{name: "no colon", input: "SEND\nreceipt:7\nhello\n", want: "malformed-frame 7"},
	{name: "no name", input: "SEND\n:x\n", want: "malformed-frame"},
	{name: "NUL in a header", input: "SEND\na:b\x00", want: "malformed-frame"},
	{name: "short content-length", input: "SEND\ncontent-length:1\n\nab\x00", want: "malformed-frame"},
	{name: "content-length and no body", input: "SEND\ncontent-length:1\n\x00", want: "malformed-frame"},
	{name: "negative content-length", input: "SEND\ncontent-length:-1\n\n", want: "invalid-header"},
	{name: "empty content-length", input: "SEND\ncontent-length:\n\n", want: "invalid-header"},
	{name: "HTTP", input: "GET / HTTP/1.1\r\nHost: a\r\n", want: ErrHTTP.Error()},
	{name: "TLS", input: "\x16\x03\x01\x04\x00\x01", want: ErrTLS.Error()},

	{name: "body at the limit", input: "SEND\n\n" + strings.Repeat("x", 20) + "\x00", want: "SEND [" + strings.Repeat("x", 20) + "]"},
	{name: "body over the limit", input: "SEND\n\n" + strings.Repeat("x", 21), want: "limit-exceeded"},
	{name: "claim over the limit", input: "SEND\ncontent-length:21\nreceipt:r\n\n", want: "limit-exceeded r"},
	{name: "headers at the limit", input: "SEND\na:" + strings.Repeat("x", 71) + "\n\n\x00", want: "SEND a=" + strings.Repeat("x", 71) + " []"},
	{name: "headers over the limit", input: "SEND\na:" + strings.Repeat("x", 72) + "\n\n\x00", want: "limit-exceeded"},
	{name: "too many headers", input: "SEND\n" + strings.Repeat("a:1\n", 5), want: "limit-exceeded"},

	{name: "Ctrl-D between frames", input: "BEGIN\n\n\x00\r\n\x04", want: "BEGIN []|" + errHangUp.Error()},
	{name: "Ctrl-C in headers", input: "SEND\r\ndest\xff\xf4\xff\xfd\x06", want: errHangUp.Error()},
	{name: "Ctrl-D in typed headers", input: "send\r\ndest\x04", want: errHangUp.Error()},
	{name: "Ctrl-D in terminal mode", input: typed + "SEND\ndest\x04", want: typedFrame + errHangUp.Error()},
	{name: "keys in a program's header", input: "SEND\nmemo:a\x04b\xff\xf4\n\n\x00", want: "SEND memo=a\x04b\xff\xf4 []"},
	{name: "Ctrl-D in a header with CRLF", input: "SEND\r\n\x04:\x04\r\n\r\n\x00", want: "SEND \x04=\x04 []"},
	{name: "Ctrl-D in a passcode", input: "CONNECT\npasscode:\x04\n\n\x00", want: "CONNECT passcode=\x04 []"},
	{name: "Ctrl-C before CONNECT ends", input: "connect\r\n\r\n\xff\xf4\xff\xfd\x06", want: errHangUp.Error()},
	{name: "forgotten NUL", input: "begin\nreceipt:r\n\nsend\r\n", want: "malformed-frame r"},
	{name: "forgotten dot", input: typed + "begin\n\n\nsend\n", want: typedFrame + "malformed-frame"},
	{name: "caret without terminal", input: "connect\r\n\r\n^@\r\n", want: "malformed-frame"},
	{name: "dot after an empty line", input: typed + "begin\n\n.\r\n", want: typedFrame + "BEGIN []"},
	{name: "stray text", input: "ACK\n\nx\n\x04\x00", want: "ACK [x\n\x04]"},
	{name: "keys in a body", input: "SEND\n\n\x04\xff\xf4\x00", want: "SEND [\x04\xff\xf4]"},
	{name: "dot without terminal", input: "SEND\n\na\n.\n\x00", want: "SEND [a\n.\n]"},
	{name: "terminal dot", input: typed + ".\r\nsend\r\n\r\na\r\n..\r\n.\r\n", want: typedFrame + "SEND [a\r\n..]"},
	{name: "terminal caret", input: typed + "\x00send\n\n^@\nbegin\nt:1\n^@\n", want: typedFrame + "SEND []|BEGIN t=1 []"},
	{name: "terminal NUL", input: typed + "send\n\nhi\x00\r\n", want: typedFrame + "SEND [hi]"},
	{name: "terminal count", input: typed + "send\ncontent-length:3\n\n.\n\x00\r\n^@\r\n", want: typedFrame + "SEND content-length=3 [.\n\x00]"},
	{name: "terminal wrong count", input: typed + "send\ncontent-length:1\n\nab\n.\n", want: typedFrame + "malformed-frame"},
	{name: "terminal limit", input: typed + "send\n\n" + strings.Repeat("x", 21) + "\n.\n", want: typedFrame + "limit-exceeded"},
}

func TestReadsTheSameHoweverCut(t *testing.T) {
	for _, c := range readings {
		t.Run(c.name, func(t *testing.T) {
			cuts := []pieces{{c.input}, cutEvery(1, c.input)}
			for at := 1; at < len(c.input); at++ {
				cuts = append(cuts, pieces{c.input[:at], c.input[at:]})
			}
			for _, cut := range cuts {
				if got := strings.Join(readAll(slices.Clone(cut), c.sender, c.version, tightLimits), "|"); got != c.want {
					t.Fatalf("%q\n got %q\nwant %q", cut, got, c.want)
				}
			}
		})
	}
}

func FuzzReader(f *testing.F) {
	for _, c := range readings {
		f.Add(c.input, uint8(c.version)+3*uint8(c.sender), uint8(0))
	}
	f.Fuzz(func(t *testing.T, input string, mode, size uint8) {
		version := Version(mode % 3)
		sender := Sender(mode / 3 % 2)
		limits := tightLimits
		limits.FrameBytes = int(mode / 6)
		whole := readAll(pieces{input}, sender, version, limits)
		if cut := readAll(cutEvery(int(size)+1, input), sender, version, limits); !slices.Equal(whole, cut) {
			t.Fatalf("whole %q\n  cut %q", whole, cut)
		}
	})
}
