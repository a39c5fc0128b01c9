package selector

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// A like is matched by package regexp, which never takes exponential time.
type like struct {
	subject expr
	pattern *regexp.Regexp
}

func (l like) eval(m Message) value {
	v := l.subject.eval(m)
	if v.kind == null {
		return v
	}
	return boolValue(!v.kind.numeric() && l.pattern.MatchString(v.s))
}

const noEscape rune = -1

func compileLike(pattern string, escape rune) (*regexp.Regexp, error) {
	var re strings.Builder
	escaped := false
	for _, r := range pattern {
		switch {
		case escaped && r != '%' && r != '_' && r != escape:
			return nil, fmt.Errorf("the escape character %q must be followed by %%, _ or itself, not %q", escape, r)
		case escaped:
			re.WriteString(regexp.QuoteMeta(string(r)))
			escaped = false
		case r == escape:
			escaped = true
		case r == '%':
			re.WriteString(".*")
		case r == '_':
			re.WriteString(".")
		default:
			re.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	if escaped {
		return nil, errors.New("the pattern ends in its escape character; write that twice to match it")
	}
	return regexp.Compile("(?s)^" + re.String() + "$")
}
