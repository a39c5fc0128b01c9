package address

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Error says why a text names no destination. What it quotes of the text is safe to print.
type Error struct {
	Text  string // as it was given
	Cause string // goes on from the quoted text, as in `"/queue/", not a whole name`
	Cure  string // a sentence
}

func (e *Error) Error() string {
	return fmt.Sprintf("the destination is %.80q, %s. %s", e.Text, e.Cause, e.Cure)
}

func isNot(text, expected string) *Error {
	return &Error{Text: text, Cause: "not " + expected, Cure: "Set destination to " + expected + "."}
}

func notWhole(text string) *Error { return isNot(text, "a whole name, such as /queue/orders") }

func noExchanges(text string) *Error {
	cure := "Use /queue/NAME for one consumer a message, or /topic/NAME for all subscribers."
	key, found := strings.CutPrefix(text, topicExchange)
	if found {
		cure = "Use /topic/" + strings.Map(printable, key) + " instead: topics take the same wildcards."
	}
	return &Error{Text: text, Cause: "but there are no exchanges: use /topic/ or /queue/", Cure: cure}
}

func printable(c rune) rune {
	if unicode.IsControl(c) {
		return utf8.RuneError
	}
	return c
}
