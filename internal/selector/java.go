package selector

import (
	"cmp"
	"math"
	"strings"
)

// wrapInt returns the low 32 bits of i as an int, which is how an int overflows.
func wrapInt(i int64) value { return value{kind: javaInt, i: int64(int32(i))} }

// ranks orders Java's numbers for promotion: int, long, float, double. Other kinds have rank 0.
var ranks = [opaque + 1]int{javaInt: 1, integer: 2, javaFloat: 3, float: 4}

func bothNumbers(a, b value) bool { return ranks[a.kind] > 0 && ranks[b.kind] > 0 }

func (k kind) floating() bool { return k == javaFloat || k == float }

// promote brings two numbers to the higher of their types, as Java does before it uses them.
func promote(a, b value) (x, y value) {
	if ranks[a.kind] < ranks[b.kind] {
		return a.convert(b.kind), b
	}
	return a, b.convert(a.kind)
}

// convert casts a number to a kind. It does not cast a floating one to a whole one.
func (v value) convert(to kind) value {
	switch {
	case to == javaInt:
		return wrapInt(v.i)
	case to == integer:
		return intValue(v.i)
	case to == javaFloat && v.kind.floating():
		return value{kind: to, f: float64(float32(v.f))}
	case to == javaFloat:
		return value{kind: to, f: float64(float32(v.i))}
	case v.kind.floating():
		return value{kind: to, f: v.f}
	}
	return value{kind: to, f: float64(v.i)}
}

// javaLiteral gives the number v the type that its spelling has in Java. A whole number that is too
// large for an int needs no L.
func javaLiteral(spelling string, v value) value {
	suffix := strings.ToUpper(spelling[len(spelling)-1:])
	hexadecimal := strings.ContainsAny(spelling, "xX")
	switch {
	case suffix == "F" && !hexadecimal:
		return v.convert(javaFloat)
	case suffix == "D" && !hexadecimal:
		return v.convert(float)
	case suffix != "L" && v.kind == integer && v.i == int64(int32(v.i)):
		return v.convert(javaInt)
	}
	return v
}

// testTyped is unknown for NULL, and false for values of unlike types, whatever the relation.
// JMS gives strings no order. They have one here all the same, as in text messages.
func (r relation) testTyped(a, b value) truth {
	var sign int
	switch {
	case a.kind == null || b.kind == null:
		return unknown
	case bothNumbers(a, b):
		a, b = promote(a, b)
		if math.IsNaN(a.f) || math.IsNaN(b.f) {
			return boolValue(r.less && r.greater).truth() // of NaN, only <> holds
		}
		sign = cmp.Or(cmp.Compare(a.i, b.i), cmp.Compare(a.f, b.f))
	case a.kind == text && b.kind == text:
		sign = strings.Compare(a.s, b.s)
	case a.kind == boolean && b.kind == boolean && !r.ordering():
		sign = cmp.Compare(a.i, b.i)
	default:
		return no
	}
	if sign < 0 && r.less || sign == 0 && r.equal || sign > 0 && r.greater {
		return yes
	}
	return no
}

// calculateAsJava applies one of + - * / %. Whole numbers wrap, and their quotient is cut towards
// zero. Where Java would throw or not compile, the result is NULL.
func calculateAsJava(op byte, a, b value) value {
	if !bothNumbers(a, b) {
		return value{}
	}
	a, b = promote(a, b)
	switch {
	case a.kind.floating() && op == '%':
		a.f = math.Mod(a.f, b.f)
	case a.kind.floating():
		a.f = apply(op, a.f, b.f)
	case b.i == 0 && (op == '/' || op == '%'):
		return value{}
	case op == '%':
		a.i %= b.i
	default:
		a.i = apply(op, a.i, b.i)
	}
	return a.convert(a.kind) // which wraps an int and rounds a float
}

func apply[T int64 | float64](op byte, x, y T) T {
	switch op {
	case '+':
		return x + y
	case '-':
		return x - y
	case '*':
		return x * y
	}
	return x / y
}
