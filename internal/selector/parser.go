package selector

import (
	"fmt"
	"slices"
	"strings"
)

const maxDepth = 64

// A parser descends this grammar:
//
//	or        = and {OR and}
//	and       = not {AND not}
//	not       = NOT not | predicate
//	predicate = sum [relation sum | IS [NOT] NULL | [NOT] (BETWEEN sum AND sum | IN list | LIKE string [ESCAPE string])]
//	sum       = product {(+ | -) product}
//	product   = signed {(* | / | %) signed}
//	signed    = (+ | -) signed | "(" or ")" | name | string | number | TRUE | FALSE | NULL
//
// The first fault is kept and the remaining tokens are dropped, so every rule then runs out
// quickly and none has to check for errors.
type parser struct {
	source string
	tokens []token // those not yet taken
	depth  int
	names  int // how many have been read
	err    error
}

// A term is an expression with what the parser needs to check its use.
type term struct {
	expr
	kind  kind
	start int
}

func parse(source string) (*Selector, error) {
	tokens, err := tokenize(source)
	if err != nil {
		return nil, err
	}
	p := parser{source: source, tokens: tokens}
	root := p.or()
	if p.peek().kind != endToken {
		p.unexpected("AND, OR or the end")
	}
	condition := p.condition(root)
	if p.err != nil {
		return nil, p.err
	}
	return &Selector{text: source, root: condition, names: p.names}, nil
}

func (p *parser) or() term  { return p.junction("OR", yes, p.and) }
func (p *parser) and() term { return p.junction("AND", no, p.not) }

func (p *parser) junction(keyword string, decisive truth, operand func() term) term {
	first := operand()
	if !p.at(keyword) {
		return first
	}
	j := junction{decisive, []expr{p.condition(first)}}
	for p.accept(keyword) {
		j.operands = append(j.operands, p.condition(operand()))
	}
	return term{j, boolean, first.start}
}

func (p *parser) not() term {
	if start := p.peek().start; p.accept("NOT") {
		return term{negation{p.condition(p.nested(start, p.not))}, boolean, start}
	}
	return p.predicate()
}

func (p *parser) sum() term     { return p.arithmetic(p.product, "+", "-") }
func (p *parser) product() term { return p.arithmetic(p.signed, "*", "/", "%") }

func (p *parser) arithmetic(operand func() term, operators ...string) term {
	first := operand()
	if !p.at(operators...) {
		return first
	}
	a := arithmetic{first: p.number(first)}
	for p.at(operators...) {
		op := p.take().text[0]
		a.steps = append(a.steps, step{op, p.number(operand())})
	}
	return term{a, float, first.start}
}

func (p *parser) signed() term {
	if !p.at("+", "-") {
		return p.primary()
	}
	sign := p.take()
	if p.peek().kind == numberToken {
		// Read as one, since the least integer has no positive twin.
		return p.literal(strings.TrimPrefix(sign.text, "+")+p.take().text, sign.start)
	}
	operand := p.number(p.nested(sign.start, p.signed))
	return term{arithmetic{literal{intValue(0), wrapInt(0)}, []step{{sign.text[0], operand}}}, float, sign.start}
}

func (p *parser) primary() term {
	switch t := p.peek(); {
	case t.kind == nameToken:
		return p.name()
	case t.kind == stringToken:
		return term{value{kind: text, s: p.take().text}, text, t.start}
	case t.kind == numberToken:
		return p.literal(p.take().text, t.start)
	case p.at("TRUE", "FALSE"):
		return term{boolValue(p.take().text == "TRUE"), boolean, t.start}
	case p.accept("NULL"):
		return term{value{}, null, t.start}
	case p.accept("("):
		inner := p.nested(t.start, p.or)
		p.expect(")")
		return term{inner.expr, inner.kind, t.start}
	}
	p.unexpected("a header name, a 'string' or a number")
	return term{}
}

func (p *parser) name() term {
	t := p.take()
	switch {
	case p.at("("):
		p.fail(t.start, "%q is used as a function, and selectors have none", t.text)
	case p.peek().kind == stringToken && (t.text == "XPATH" || t.text == "XQUERY"), slices.Contains(unavailableNames, t.text):
		p.fail(t.start, "%s is not supported; select on a header that the sender sets", t.text)
	default:
		p.names++
		return term{lookUp(t.text), untyped, t.start}
	}
	return term{}
}

func (p *parser) literal(digits string, start int) term {
	v := parseLiteral(digits)
	if v.kind == null {
		p.fail(start, "%q is not a number that fits in 64 bits; if it is text, put it in single quotes", digits)
	}
	return term{literal{v, javaLiteral(digits, v)}, v.kind, start}
}

func (p *parser) nested(start int, rule func() term) term {
	if p.depth == maxDepth {
		p.fail(start, "nested more than %d levels deep", maxDepth)
		return term{}
	}
	p.depth++
	defer func() { p.depth-- }()
	return rule()
}

// condition checks that t can be true or false.
func (p *parser) condition(t term) expr {
	if t.kind == text || t.kind.numeric() {
		p.fail(t.start, "expected a condition, such as color = 'red', found %s", t.kind)
	}
	return t.expr
}

// number checks that t can be a number.
func (p *parser) number(t term) expr {
	if v, _ := t.expr.(value); t.kind == boolean || t.kind == text && v.number().kind == null {
		p.fail(t.start, "expected a number, found %s", t.kind)
	}
	return t.expr
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) take() token {
	t := p.peek()
	if t.kind != endToken {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *parser) at(symbols ...string) bool {
	return p.peek().kind == symbolToken && slices.Contains(symbols, p.peek().text)
}

func (p *parser) accept(symbol string) bool {
	found := p.at(symbol)
	if found {
		p.take()
	}
	return found
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		p.unexpected(symbol)
	}
}

func (p *parser) unexpected(wanted string) {
	t := p.peek()
	found := "the end of the selector"
	if t.kind != endToken {
		found = fmt.Sprintf("%.40q", p.source[t.start:t.end])
	}
	p.fail(t.start, "expected %s, found %s", wanted, found)
}

func (p *parser) fail(offset int, format string, args ...any) {
	if p.err == nil {
		p.err = &syntaxError{p.source, offset, fmt.Sprintf(format, args...)}
	}
	p.tokens = p.tokens[len(p.tokens)-1:]
}
