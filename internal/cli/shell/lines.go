package shell

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/stompd/stompd/internal/plaintext"
)

// lines yields each line of text without its end, and then the error that stopped it, if any.
func lines(in io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		scanner := bufio.NewScanner(plaintext.NewReader(in))
		scanner.Buffer(nil, maxInputBytes)
		number := 1
		scanner.Split(func(rest []byte, atEOF bool) (int, []byte, error) {
			if number == 1 && atEOF && endsLinesWithCR(rest) {
				return 0, nil, errors.New("its lines end with CR alone: save it with LF or CRLF, or leave out --lines if it is one message")
			}
			return bufio.ScanLines(rest, atEOF)
		})
		for ; scanner.Scan(); number++ {
			line := scanner.Bytes()
			if err := checkLine(number, line); err != nil {
				yield(nil, err)
				return
			}
			if !yield(line, nil) {
				return
			}
		}
		if err := scanner.Err(); err != nil {
			yield(nil, fmt.Errorf("reading standard input: %w", err))
		}
	}
}

// endsLinesWithCR judges a whole text. Where there is an LF, a CR may be part of a message, as in HL7.
func endsLinesWithCR(text []byte) bool {
	return !bytes.Contains(text, []byte("\n")) && bytes.Contains(bytes.TrimRight(text, "\r"), []byte("\r"))
}

func checkLine(number int, line []byte) error {
	if bytes.IndexByte(line, 0) >= 0 {
		return fmt.Errorf("line %d holds a NUL, as UTF-32 does, or UTF-16 with no byte order mark: "+
			"save the text as UTF-8, or send binary data without --lines", number)
	}
	return nil
}

func isBlank(line []byte) bool { return len(bytes.TrimSpace(line)) == 0 }
