package selector

// An expr is a node of a parsed selector. Runs of AND, OR and arithmetic are lists, not nested
// pairs, so that the depth of a tree is bounded by the nesting that the parser counts.
type expr interface {
	eval(m Message) value
}

func (v value) eval(Message) value { return v }

// A literal is a number in a selector. How it was written gives it a type in Java.
type literal struct {
	value
	java value
}

// A junction is a run of ANDs, which one false operand decides, or of ORs, which a true one does.
type junction struct {
	decisive truth
	operands []expr
}

func (j junction) eval(m Message) value {
	result := -j.decisive
	for _, operand := range j.operands {
		switch t := operand.eval(m).truth(); t {
		case j.decisive:
			return t.value()
		case unknown:
			result = unknown
		}
	}
	return result.value()
}

type negation struct{ operand expr }

func (n negation) eval(m Message) value { return (-n.operand.eval(m).truth()).value() }

// A relation is a comparison operator: the outcomes for which it holds.
type relation struct{ less, equal, greater bool }

var relations = map[string]relation{
	"=":  {equal: true},
	"<>": {less: true, greater: true},
	"!=": {less: true, greater: true},
	"<":  {less: true},
	"<=": {less: true, equal: true},
	">":  {greater: true},
	">=": {greater: true, equal: true},
}

func (r relation) ordering() bool { return r.less != r.greater }

// test is unknown for NULL, and false for values of unlike types, as JMS has it.
func (r relation) test(a, b value) truth {
	if a.kind == null || b.kind == null {
		return unknown
	}
	sign, ok := order(a, b, r.ordering())
	if ok && (sign < 0 && r.less || sign == 0 && r.equal || sign > 0 && r.greater) {
		return yes
	}
	return no
}

type comparison struct {
	relation
	left, right expr
}

func (c comparison) eval(m Message) value {
	return c.test(c.left.eval(m), c.right.eval(m)).value()
}

// A between evaluates its subject once, where two comparisons would do so twice.
type between struct {
	subject, low, high expr
	negated            bool
}

func (b between) eval(m Message) value {
	v, low, high := b.subject.eval(m), b.low.eval(m), b.high.eval(m)
	if b.negated {
		return max(relation{less: true}.test(v, low), relation{greater: true}.test(v, high)).value()
	}
	return min(relation{greater: true, equal: true}.test(v, low), relation{less: true, equal: true}.test(v, high)).value()
}

type membership struct {
	subject  expr
	strings  map[string]bool
	numbers  []value // with those that were written in quotes
	literals []value // without them, and as Java has them
}

func (in membership) eval(m Message) value {
	v := in.subject.eval(m)
	if v.kind == null {
		return v
	}
	if !v.kind.numeric() && in.strings[v.s] {
		return boolValue(true)
	}
	if len(in.numbers) > 0 {
		v = v.number()
	}
	for _, number := range in.numbers {
		if (relation{equal: true}).test(v, number) == yes {
			return boolValue(true)
		}
	}
	return boolValue(false)
}

type nullTest struct{ subject expr }

func (n nullTest) eval(m Message) value { return boolValue(n.subject.eval(m).kind == null) }

// An arithmetic is a run of operators of one precedence, applied from the left.
type arithmetic struct {
	first expr
	steps []step
}

type step struct {
	op      byte
	operand expr
}

func (a arithmetic) eval(m Message) value {
	result := a.first.eval(m)
	for _, s := range a.steps {
		result = calculate(s.op, result, s.operand.eval(m))
	}
	return result
}
