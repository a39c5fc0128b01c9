package selector

import (
	"strings"
	"testing"
)

type textMessage map[string]string

func (m textMessage) Header(name string) (string, bool) {
	s, ok := m[name]
	return s, ok
}

var sample = textMessage{
	"color": "red", "empty": "", "n": "10", "nine": "9", "price": "2.50", "padded": " 7 ", "zip": "010",
	"big": "9007199254740993", "nan": "NaN", "paid": "True", "late": "false", "quote": "it's",
	"code": "50%_é\n.", "content-type": "text/plain", "größe": "3", "and": "x", `a"b`: "y",
	"priority": "7", "correlation-id": "c1", "type": "order", "timestamp": "1700000000000",
	"message-id": "m1", "persistent": "true", "_AMQ_GROUP_ID": "g", "reply-to": "/queue/r",
}

var verdicts = []struct {
	rule             string
	yes, no, unknown []string
}{{
	rule:    "comparison",
	yes:     []string{"color = 'red'", "color <> 'blue'", "color != 'Red'", "quote = 'it''s'", "empty = ''", "color > 'blue'"},
	no:      []string{"color = 'RED'", "color = 'red '", "price = '2.5'", "n > '9'"},
	unknown: []string{"gone = 'x'", "gone <> 'x'", "gone = gone", "Color = 'red'", "gone < 1"},
}, {
	rule: "text beside a number is a number",
	yes: []string{
		"n > 9", "price = 2.5", "padded = 7", "zip = 10", "n = 10.0", "'10' = 10", "n > nine", "n >= 10", "n <= 10",
		"big = 9007199254740993", "big > 9007199254740992",
	},
	no: []string{"color > 1", "color = 1", "color <> 1", "empty = 0", "nan <> 1", "zip = n"},
}, {
	rule: "literals",
	yes: []string{
		"n = 0xA", "n = 012", "n = 10L", "n = 1e1", "n = 100E-1", "n = 10.", "price = 2.5f", "price > .5", "n = +10",
		"-9223372036854775808 < n", "0x1E+1 = 31",
	},
}, {
	rule:    "booleans",
	yes:     []string{"TRUE", "paid", "paid = true", "late <> TRUE", "(n > 1) = paid"},
	no:      []string{"false", "late", "color = TRUE", "color = FALSE"},
	unknown: []string{"gone", "color", "gone = TRUE", "NULL"},
}, {
	rule:    "three-valued logic",
	yes:     []string{"paid OR gone", "gone or paid", "paid AND paid", "paid OR paid AND late", "NOT late AND paid", "NOT n = 1"},
	no:      []string{"late AND gone", "gone AND late", "late OR late", "(paid OR paid) AND late"},
	unknown: []string{"paid AND gone", "gone AND paid", "late OR gone", "gone OR late", "gone AND gone", "NOT gone"},
}, {
	rule: "IS NULL",
	yes:  []string{"gone IS NULL", "empty is not null", "gone + 1 IS NULL"},
	no:   []string{"color IS NULL", "gone IS NOT NULL"},
}, {
	rule: "arithmetic",
	yes: []string{
		"n + 2 * 3 = 16", "(n + 2) * 3 = 36", "n-nine = 1", "n - 3 - 2 = 5", "n / 4 = 2.5", "n % 4 = 2", "price % 1 = .5",
		"-n = -10", "- -n = 10", "price * 2 = 5", "n * 0 = 0", "big + 2 - 2 = big", "big / 1 <> big - 1",
		"9223372036854775807 + 1 > 0", "-9223372036854775808 - 1 < 0", "big * big > big", "-9223372036854775808 / -1 > 0",
	},
	unknown: []string{"gone + 1 = 1", "color + 1 = 1", "n / 0 = 1", "n % 0 = 1", "1e308 * 10 > 0"},
}, {
	rule:    "BETWEEN",
	yes:     []string{"n BETWEEN 10 AND 10", "n BETWEEN nine AND 11 AND paid", "n NOT BETWEEN 1 AND 9", "n NOT BETWEEN gone AND 9", "color BETWEEN 'a' AND 'z'"},
	no:      []string{"n BETWEEN 11 AND 9", "n BETWEEN gone AND 9", "n NOT BETWEEN 10 AND 10", "color BETWEEN 1 AND 2", "color NOT BETWEEN 1 AND 2"},
	unknown: []string{"gone BETWEEN 1 AND 2", "gone NOT BETWEEN 1 AND 2", "n BETWEEN 1 AND gone"},
}, {
	rule:    "IN",
	yes:     []string{"color IN ('blue', 'red')", "color NOT IN ('blue')", "zip IN (-1, 10)", "n + 1 IN ('11')"},
	no:      []string{"color IN ('Red')", "zip IN ('10')", "color IN (1)", "JMSExpiration IN ('')"},
	unknown: []string{"gone IN ('a')", "gone NOT IN ('a')"},
}, {
	rule: "LIKE",
	yes: []string{
		"color LIKE 'r%'", "color LIKE '_e_'", "color LIKE '%red%'", "empty LIKE '%'", "color NOT LIKE 'e%'", "code LIKE '50_____'",
		`code LIKE '50\%\_%' ESCAPE '\'`, "code LIKE '50%%___%%' ESCAPE 'x'", "code LIKE '50é%é_éé%' ESCAPE 'é'",
	},
	no:      []string{"color LIKE 'e'", "color LIKE 'R%'", "color LIKE 'r.d'", "color LIKE 'red_'", "color LIKE 're!_' ESCAPE '!'", `code LIKE '50\%%'`},
	unknown: []string{"gone LIKE '%'", "gone NOT LIKE '%'"},
}, {
	rule: "names",
	yes: []string{
		`"content-type" = 'text/plain'`, `"and" = 'x'`, `"a""b" = 'y'`, "größe = 3",
		"JMSPriority > 4", "JMSCorrelationID = 'c1'", "JMSType = 'order'", "JMSTimestamp > 0", "JMSMessageID = 'm1'",
		"JMSExpiration = 0", "JMSDeliveryMode = 'PERSISTENT'", "JMSXGroupID = 'g'", "JMSReplyTo = '/queue/r'",
		"AMQPriority = 7", "AMQDurable = 'DURABLE'", "AMQGroupID = 'g'", "AMQExpiration = 0", "AMQTimestamp > 0",
	},
}}

func mustMatch(t *testing.T, text string, m Message, want bool) {
	t.Helper()
	s, err := Parse(text)
	if err != nil {
		t.Errorf("%.80s: %v", text, err)
	} else if s.Matches(m) != want {
		t.Errorf("%.80s: matches is %v", text, !want)
	}
}

// Unknown differs from false in that its negation does not match either.
func TestVerdicts(t *testing.T) {
	for _, v := range verdicts {
		t.Run(v.rule, func(t *testing.T) {
			for want, texts := range map[truth][]string{yes: v.yes, no: v.no, unknown: v.unknown} {
				for _, text := range texts {
					mustMatch(t, text, sample, want == yes)
					mustMatch(t, "NOT ("+text+")", sample, want == no)
				}
			}
		})
	}
}

func TestBlankSelectorMatchesEverything(t *testing.T) {
	mustMatch(t, " ", textMessage{}, true)
}

func TestDeliveryModeDefaultsToNonPersistent(t *testing.T) {
	mustMatch(t, "JMSDeliveryMode = 'NON_PERSISTENT' AND AMQDurable = 'NON_DURABLE'", textMessage{}, true)
}

func TestPrefixesOfOtherBrokers(t *testing.T) {
	mustMatch(t, "convert_string_expressions:n > 9", sample, true)
	mustMatch(t, "convert_string_expressions:hyphenated_props:content-type LIKE 'text/%' AND n - 1 = 9", sample, true)
	mustMatch(t, "no_hyphenated_props:n-nine = 1", sample, true)
}

// A matcher that tried every way to share the text among the "%"s would never finish.
func TestLikeDoesNotBlowUp(t *testing.T) {
	m := textMessage{"s": strings.Repeat("a", 2000)}
	mustMatch(t, "s LIKE '"+strings.Repeat("%a", 100)+"b'", m, false)
}

func BenchmarkMatches(b *testing.B) {
	s, err := Parse("color IN ('red', 'blue') AND price * n > 20 AND JMSType LIKE 'ord%'")
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		if !s.Matches(sample) {
			b.Fatal("no match")
		}
	}
}
