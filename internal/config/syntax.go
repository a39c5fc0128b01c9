package config

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var quotedOrComment = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'[^']*'|#.*`)

// diagnose names what editors, web pages and other formats leave in a line that TOML refuses. It
// returns "" if it sees none of that. It repeats nothing of the line, which may hold a secret.
func diagnose(data []byte, number int) string {
	lines := bytes.Split(data, []byte("\n"))
	line := strings.TrimSuffix(string(lines[min(number, len(lines))-1]), "\r")
	bare := strings.TrimSpace(quotedOrComment.ReplaceAllString(line, `""`))
	odd := strings.IndexFunc(quotedOrComment.ReplaceAllString(line, ""), func(c rune) bool { return c > unicode.MaxASCII })
	switch {
	case !utf8.ValidString(line):
		return "this line is not UTF-8: save the file as UTF-8"
	case strings.Contains(line, "\r"):
		return "lines end with CR alone: save the file with LF or CRLF line ends"
	case strings.HasPrefix(bare, "```"):
		return "this is a Markdown code fence: delete the lines that start with ```"
	case strings.ContainsAny(bare, "“”„‘’"):
		return `this line has curly quotes: type straight ones (")`
	case odd >= 0:
		c, _ := utf8.DecodeRuneInString(quotedOrComment.ReplaceAllString(line, "")[odd:])
		if unicode.IsSpace(c) || !unicode.IsPrint(c) {
			return fmt.Sprintf("this line has %U, a no-break space or another invisible character: type the line again", c)
		}
		return fmt.Sprintf("this line has %#U outside quotes: put text in quotes, and type the rest in ASCII", c)
	case strings.HasPrefix(bare, ";") || strings.HasPrefix(bare, "//"):
		return "a comment starts with #"
	case strings.Contains(bare, ":") && !strings.Contains(bare, "="):
		return "a setting is written key = value, not with a colon"
	}
	return ""
}

// checkText refuses what is valid TOML, but cannot be what was meant.
func checkText(text string) error {
	switch {
	case strings.ContainsFunc(text, unicode.IsControl):
		return errors.New(`it holds a control character; in double quotes \n and \t are escapes, so put a path with backslashes in single quotes`)
	case strings.ContainsFunc(text, func(c rune) bool { return unicode.Is(unicode.Cf, c) }):
		return errors.New("it holds an invisible character: type it again")
	case text != strings.TrimSpace(text):
		return errors.New("it starts or ends with a space: take that out")
	}
	return nil
}
