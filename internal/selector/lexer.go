package selector

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	symbolToken           // an operator, punctuation, or a keyword in upper case
	nameToken
	stringToken
	numberToken
)

type token struct {
	kind       tokenKind
	text       string // without quotes
	start, end int    // byte offsets in the selector
}

// A syntaxError is a fault at a byte offset of the selector.
type syntaxError struct {
	source string
	offset int
	cause  string
}

func (e *syntaxError) Error() string {
	return fmt.Sprintf("at character %d: %s", utf8.RuneCountInString(e.source[:e.offset])+1, e.cause)
}

var (
	keywords       = regexp.MustCompile(`^(?i:AND|OR|NOT|BETWEEN|IN|LIKE|ESCAPE|IS|NULL|TRUE|FALSE)$`)
	operator       = regexp.MustCompile(`^(<>|<=|>=|!=|[-+*/%(),=<>])`)
	plainName      = regexp.MustCompile(`^[\pL_$][\pL\pM\pN_$]*`)
	hyphenatedName = regexp.MustCompile(`^[\pL_$][-\pL\pM\pN_$]*`)
	// Artemis and ActiveMQ take options ahead of a selector. Only hyphenated_props matters here.
	prefixes = regexp.MustCompile(`^(\s*(no_)?(convert_string_expressions|hyphenated_props):)*`)
	// A number runs on through letters, so that 12ab is refused whole.
	number = regexp.MustCompile(`^(0[xX]\w*|\.?\d([eE][-+]|[\w.])*)`)
)

// hints names the cure for characters that people bring from other languages.
var hints = map[rune]string{
	'&': "write AND", '|': "write OR", '!': "write NOT",
	'.': `put a header name with dots in double quotes, as in "a.b"`,
	':': `put a header name with colons in double quotes, as in "a:b"`,
	'‘': "use straight quotes", '’': "use straight quotes", '“': "use straight quotes", '”': "use straight quotes",
}

// tokenize splits source into tokens, of which the last is an endToken.
func tokenize(source string) ([]token, error) {
	var tokens []token
	options := prefixes.FindString(source)
	names := plainName
	if strings.Contains(strings.ReplaceAll(options, "no_hyphenated", ""), "hyphenated") {
		names = hyphenatedName
	}
	for offset := len(options); ; {
		rest := strings.TrimLeftFunc(source[offset:], unicode.IsSpace)
		offset = len(source) - len(rest)
		if rest == "" {
			return append(tokens, token{start: offset, end: offset}), nil
		}
		t, size, problem := scan(rest, names)
		if problem != "" {
			return nil, &syntaxError{source, offset, problem}
		}
		t.start, t.end = offset, offset+size
		tokens = append(tokens, t)
		offset = t.end
	}
}

// scan reads the token at the start of s.
func scan(s string, names *regexp.Regexp) (t token, size int, problem string) {
	switch s[0] {
	case '\'':
		return scanQuoted(s, stringToken)
	case '"':
		return scanQuoted(s, nameToken)
	}
	if word := names.FindString(s); keywords.MatchString(word) {
		return token{kind: symbolToken, text: strings.ToUpper(word)}, len(word), ""
	} else if word != "" {
		return token{kind: nameToken, text: word}, len(word), ""
	}
	if digits := number.FindString(s); digits != "" {
		return token{kind: numberToken, text: digits}, len(digits), ""
	}
	if op := operator.FindString(s); op != "" {
		return token{kind: symbolToken, text: op}, len(op), ""
	}
	r, _ := utf8.DecodeRuneInString(s)
	problem = fmt.Sprintf("unexpected %q", r)
	if hint, ok := hints[r]; ok {
		problem += "; " + hint
	}
	return token{}, 0, problem
}

// scanQuoted reads up to the closing quote. A doubled quote stands for itself.
func scanQuoted(s string, kind tokenKind) (t token, size int, problem string) {
	quote := s[:1]
	for size = 1; ; size++ {
		i := strings.Index(s[size:], quote)
		if i < 0 {
			return token{}, 0, fmt.Sprintf("this %s is never closed; to put one inside quotes, write it twice", quote)
		}
		size += i + 1
		if !strings.HasPrefix(s[size:], quote) {
			return token{kind: kind, text: strings.ReplaceAll(s[1:size-1], quote+quote, quote)}, size, ""
		}
	}
}

var (
	// JMS takes Java's literals: hexadecimal, octal after a leading zero, and type suffixes.
	wholeLiteral   = regexp.MustCompile(`^(-?(?:0[xX][[:xdigit:]]+|\d+))[lL]?$`)
	decimalLiteral = regexp.MustCompile(`^([-+.\deE]+)[fFdD]?$`)
)

// parseLiteral gives NULL for a number that is malformed or out of range.
func parseLiteral(s string) value {
	if match := wholeLiteral.FindStringSubmatch(s); match != nil {
		if i, err := strconv.ParseInt(match[1], 0, 64); err == nil {
			return intValue(i)
		}
	} else if match := decimalLiteral.FindStringSubmatch(s); match != nil {
		return parseDecimal(match[1])
	}
	return value{}
}
