package selector

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// A kind is the type of a value, or what is known of an expression's type before it runs.
type kind uint8

const (
	null kind = iota
	boolean
	integer
	float
	text    // a quoted string
	untyped // a header: text that may stand for a number or a boolean

	// Only typed messages give these. There, integer is Java's long and float is its double.
	javaInt
	javaFloat
	opaque // what nothing can be compared with, such as a binary
)

func (k kind) numeric() bool { return k == integer || k == float }

func (k kind) String() string {
	return [...]string{"NULL", "a condition", "a number", "a number", "a string", "a header", "a number", "a number", "a property"}[k]
}

// A value is the result of an expression. The zero value is NULL.
type value struct {
	kind kind
	i    int64 // an integer, or 1 for true
	f    float64
	s    string
}

func intValue(i int64) value { return value{kind: integer, i: i} }

// floatValue gives NULL for what is not a finite number, such as the result of dividing by zero.
func floatValue(f float64) value {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return value{}
	}
	return value{kind: float, f: f}
}

func boolValue(b bool) value {
	if b {
		return value{kind: boolean, i: 1}
	}
	return value{kind: boolean}
}

// A truth is ordered so that AND is the least of its operands and OR the greatest.
type truth int8

const (
	no truth = iota - 1
	unknown
	yes
)

func (t truth) value() value {
	if t == unknown {
		return value{}
	}
	return boolValue(t == yes)
}

func (v value) truth() truth {
	switch word := strings.TrimSpace(v.s); {
	case v.kind == boolean && v.i == 1, strings.EqualFold(word, "true"):
		return yes
	case v.kind == boolean, strings.EqualFold(word, "false"):
		return no
	}
	return unknown
}

// number reads v as a number, or gives NULL.
func (v value) number() value {
	if v.kind.numeric() {
		return v
	}
	return parseDecimal(strings.TrimSpace(v.s))
}

// parseDecimal keeps whole numbers exact, since ids and amounts can be too long for a float.
func parseDecimal(s string) value {
	// strconv also takes "Inf", "NaN", hexadecimal and underscores.
	if s == "" || strings.Trim(s, "0123456789+-.eE") != "" {
		return value{}
	}
	if !strings.ContainsAny(s, ".eE") {
		if i, err := strconv.ParseInt(s, 10, 64); err == nil {
			return intValue(i)
		}
	}
	if f, err := strconv.ParseFloat(s, 64); err == nil {
		return floatValue(f)
	}
	return value{}
}

func (v value) float() float64 {
	if v.kind == integer {
		return float64(v.i)
	}
	return v.f
}

// order compares two values that are not NULL, if they have a type in common.
// With preferNumbers, two headers that both hold numbers are compared as numbers.
func order(a, b value, preferNumbers bool) (sign int, ok bool) {
	if a.kind == boolean || b.kind == boolean {
		x, y := a.truth(), b.truth()
		return cmp.Compare(x, y), x != unknown && y != unknown
	}
	numbersOnly := a.kind.numeric() || b.kind.numeric()
	if numbersOnly || preferNumbers && a.kind == untyped && b.kind == untyped {
		switch x, y := a.number(), b.number(); {
		case x.kind == integer && y.kind == integer:
			return cmp.Compare(x.i, y.i), true
		case x.kind != null && y.kind != null:
			return cmp.Compare(x.float(), y.float()), true
		}
	}
	return strings.Compare(a.s, b.s), !numbersOnly
}

// calculate applies one of + - * / %. Whole numbers stay exact where the result is whole and fits.
func calculate(op byte, a, b value) value {
	a, b = a.number(), b.number()
	if a.kind == null || b.kind == null {
		return value{}
	}
	if a.kind == integer && b.kind == integer {
		if i, ok := calculateExactly(op, a.i, b.i); ok {
			return intValue(i)
		}
	}
	switch x, y := a.float(), b.float(); op {
	case '+':
		return floatValue(x + y)
	case '-':
		return floatValue(x - y)
	case '*':
		return floatValue(x * y)
	case '/':
		return floatValue(x / y)
	default:
		return floatValue(math.Mod(x, y))
	}
}

func calculateExactly(op byte, x, y int64) (result int64, ok bool) {
	switch {
	case op == '+':
		return x + y, (x+y > x) == (y > 0)
	case op == '-':
		return x - y, (x-y < x) == (y > 0)
	case y == 0:
		return 0, op == '*'
	case op == '%':
		return x % y, true
	case x == math.MinInt64 && y == -1:
		return 0, false
	case op == '*':
		return x * y, x*y/y == x
	}
	return x / y, x%y == 0
}
