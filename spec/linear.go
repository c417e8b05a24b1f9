package spec

import "maps"

// Comparison is Difference OP 0, where OP is ==, <=, <, >= or >.
type Comparison struct {
	Difference *Formula // the left side less the right
	Op         string
}

// Comparisons takes apart a condition that is one comparison of numbers, a
// chain such as 1 <= x <= 2, or several of those joined by "and".
func (f *Formula) Comparisons() ([]Comparison, bool) {
	if !f.root.onlyCompares() {
		return nil, false
	}
	return f.Implied(nil), true
}

func (t *term) onlyCompares() bool {
	switch t.op {
	case opAnd:
		return t.args[0].onlyCompares() && t.args[1].onlyCompares()
	case opEqual, opLess, opAtMost, opGreater, opAtLeast:
		return t.comparesAmounts()
	}
	return false
}

// Linear returns the formula as constant + Σ coefficients[name]·name, if it is
// of that form. No coefficient is zero.
func (f *Formula) Linear() (coefficients map[string]float64, constant float64, ok bool) {
	sum := linearSum{coefficients: map[string]float64{}}
	if f.root.kind != KindNumber || !sum.add(f.root, 1) {
		return nil, 0, false
	}
	maps.DeleteFunc(sum.coefficients, func(_ string, c float64) bool { return c == 0 })
	return sum.coefficients, sum.constant, true
}

type linearSum struct {
	coefficients map[string]float64
	constant     float64
}

// add adds scale·t, and reports whether t is linear.
func (s *linearSum) add(t *term, scale float64) bool {
	if x, ok := t.fixed(); ok {
		s.constant += scale * x
		return finite(s.constant)
	}
	switch t.op {
	case opName:
		s.coefficients[t.name] += scale
		return finite(s.coefficients[t.name])
	case opNegate:
		return s.add(t.args[0], -scale)
	case opAdd:
		return s.add(t.args[0], scale) && s.add(t.args[1], scale)
	case opSubtract:
		return s.add(t.args[0], scale) && s.add(t.args[1], -scale)
	case opMultiply:
		if x, ok := t.args[0].fixed(); ok {
			return s.add(t.args[1], scale*x)
		}
		x, ok := t.args[1].fixed()
		return ok && s.add(t.args[0], scale*x)
	case opDivide:
		x, ok := t.args[1].fixed()
		return ok && s.add(t.args[0], scale/x)
	case opPower:
		x, ok := t.args[1].fixed()
		return ok && x == 1 && s.add(t.args[0], scale)
	case opChoose:
		if t.args[0].constant() {
			branch, err := t.choose(nil)
			return err == nil && s.add(branch, scale)
		}
	}
	return false
}

// fixed returns the value of a term that reads no name.
func (t *term) fixed() (float64, bool) {
	if !t.constant() {
		return 0, false
	}
	x, err := t.number(nil)
	return x, err == nil
}

// Cleared multiplies a comparison that has a quotient on one side through by the
// divisor: a / (a + b) <= 0.3 gives a - 0.3 * (a + b) <= 0. The two agree wherever
// the divisor is above 0.
func (c Comparison) Cleared() (difference, divisor *Formula, ok bool) {
	sides := c.Difference.root.args
	for i, side := range sides {
		if side.op == opDivide {
			cleared := &term{op: opSubtract, args: make([]*term, 2)}
			cleared.args[i] = side.args[0]
			cleared.args[1-i] = &term{op: opMultiply, args: []*term{sides[1-i], side.args[1]}}
			return &Formula{source: c.Difference.source, root: cleared}, &Formula{source: c.Difference.source, root: side.args[1]}, true
		}
	}
	return nil, nil, false
}
