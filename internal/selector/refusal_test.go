package selector

import (
	"slices"
	"strings"
	"testing"
)

var refusals = map[string]string{
	"color = ":                   "at character 9: expected a header name, a 'string' or a number, found the end",
	"color = 'red":               "at character 9: this ' is never closed",
	"größe == 3":                 "at character 7: write = for equality",
	"größe = 3 && paid":          "at character 11: unexpected '&'; write AND",
	"a = 1 b = 2":                `at character 7: expected AND, OR or the end, found "b"`,
	"a = 1 = 2":                  "at character 7: expected AND, OR or the end",
	"(a = 1":                     "at character 7: expected ), found the end",
	"a = NULL":                   "at character 5: a comparison with NULL is never true; write IS NULL",
	"a IS 1":                     "at character 6: expected NULL",
	"a NOT 1":                    "at character 7: expected BETWEEN, IN or LIKE",
	"a BETWEEN 1 OR 2":           "at character 13: expected AND",
	"a IN ()":                    "at character 7: expected a header name",
	`a IN ("x")`:                 "at character 7: an IN list holds only 'strings'",
	"a LIKE b":                   "at character 8: expected a pattern in single quotes",
	"1 LIKE '1'":                 "at character 1: LIKE needs a header",
	"a LIKE 'x' ESCAPE '!!'":     "at character 19: ESCAPE takes exactly one character",
	"a LIKE 'x!' ESCAPE '!'":     "at character 8: the pattern ends in its escape character",
	"a LIKE '!x' ESCAPE '!'":     "at character 8: the escape character '!' must be followed by",
	"a + 1":                      "at character 1: expected a condition",
	"a AND 'x'":                  "at character 7: expected a condition",
	"a + TRUE = 1":               "at character 5: expected a number, found a condition",
	"a + 1 = 'x'":                "at character 9: expected a number, found a string",
	"a > TRUE":                   "at character 5: conditions have no order",
	"a = 12ab":                   `at character 5: "12ab" is not a number`,
	"a = 9223372036854775808":    "at character 5: \"9223372036854775808\" is not a number that fits",
	"content-type = 'a'":         `at character 1: content-type is a subtraction; to name the header, write "content-type"`,
	"a AND x-region IS NOT NULL": "at character 7: x-region is a subtraction",
	"a.b = 1":                    "at character 2: unexpected '.'; put a header name with dots in double quotes",
	"REGEX('a', b)":              `at character 1: "REGEX" is used as a function`,
	"NOT JMSRedelivered":         "at character 5: JMSRedelivered is not supported",
	"XPATH '//a'":                "at character 1: XPATH is not supported",
	"hyphenated_props:a-b = ?":   "at character 24: unexpected '?'",
	"a = \x1b":                   `at character 5: unexpected '\x1b'`,
}

func TestErrorsNameThePlaceAndTheCause(t *testing.T) {
	for text, want := range refusals {
		if _, err := Parse(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s\n got: %v\nwant: %s", text, err, want)
		}
	}
}

func TestNestingIsBoundedButLengthIsNot(t *testing.T) {
	for _, nest := range []func(levels int) string{
		func(n int) string { return strings.Repeat("(", n) + "paid" + strings.Repeat(")", n) },
		func(n int) string { return strings.Repeat("NOT ", n) + "paid" },
		func(n int) string { return strings.Repeat("-", n) + "n = 10" },
	} {
		mustMatch(t, nest(64), sample, true)
		if _, err := Parse(nest(65)); err == nil || !strings.Contains(err.Error(), "more than 64 levels") {
			t.Errorf("%s: %v", nest(65), err)
		}
	}
	mustMatch(t, strings.Repeat("(late) OR ", 300)+strings.Repeat("1 + ", 300)+"n = 310", sample, true)
}

func FuzzSelector(f *testing.F) {
	for _, v := range verdicts {
		for _, text := range slices.Concat(v.yes, v.no, v.unknown) {
			f.Add(text, "10")
		}
	}
	for text := range refusals {
		f.Add(text, "")
	}
	f.Fuzz(func(t *testing.T, text, n string) {
		s, err := Parse(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "at character ") {
				t.Fatalf("the error names no place: %v", err)
			}
			return
		}
		m := textMessage{"n": n, "color": "red", "paid": "true"}
		matches := s.Matches(m)
		// Wrapping fails only for a blank selector, a prefix or the deepest nesting.
		if opposite, err := Parse("NOT (" + text + ")"); err == nil && matches && opposite.Matches(m) {
			t.Fatal("a selector and its negation both match")
		}
		if twice, err := Parse("NOT NOT (" + text + ")"); err == nil && twice.Matches(m) != matches {
			t.Fatal("negating twice changed the verdict")
		}
	})
}
