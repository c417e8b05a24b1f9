package spec

import (
	"math"
	"slices"
)

// Range is all that a name may be: a number from Lo to Hi, or one of Texts.
type Range struct {
	Lo, Hi float64
	Texts  []string
}

// MayHold is false only if a condition holds for no values within the ranges,
// which must cover all its names. It uses interval arithmetic, so it may be true
// in vain, the more so the wider the ranges.
func (f *Formula) MayHold(ranges map[string]Range) bool {
	mayHold, _ := f.root.outcomes(ranges)
	return mayHold
}

// Implied returns comparisons of numbers that must hold wherever a condition does
// within the ranges. If s can only be "a", then `s != "a" or x < 1` implies x < 1.
func (f *Formula) Implied(ranges map[string]Range) []Comparison {
	var implied []Comparison
	f.root.require(true, ranges, func(sides []*term, op operator) {
		difference := &Formula{source: f.source, root: &term{op: opSubtract, args: sides}}
		implied = append(implied, Comparison{difference, symbols[op]})
	})
	return implied
}

// require yields comparisons without which the condition cannot come out as wanted.
func (t *term) require(want bool, ranges map[string]Range, yield func(sides []*term, op operator)) {
	can := func(t *term, want bool) bool {
		yes, no := t.outcomes(ranges)
		return want && yes || !want && no
	}
	switch t.op {
	case opLiteral:
	case opNot:
		t.args[0].require(!want, ranges, yield)
	case opAnd, opOr:
		for i, arg := range t.args {
			if both := want == (t.op == opAnd); both || !can(t.args[1-i], want) {
				arg.require(want, ranges, yield)
			}
		}
	case opChoose:
		if yes, no := t.args[0].outcomes(ranges); !no {
			t.args[1].require(want, ranges, yield)
		} else if !yes {
			t.args[2].require(want, ranges, yield)
		}
	default:
		op := t.op
		if !want {
			op = opposites[op]
		}
		if t.args[0].kind == kindTruth { // once one side is settled, so is the other
			for i, arg := range t.args {
				if yes, no := t.args[1-i].outcomes(ranges); yes != no {
					arg.require(yes == (op == opEqual), ranges, yield)
				}
			}
		} else if op != opUnequal && t.comparesAmounts() {
			yield(t.args, op)
		}
	}
}

var opposites = [...]operator{
	opEqual: opUnequal, opUnequal: opEqual, opLess: opAtLeast, opAtLeast: opLess, opGreater: opAtMost, opAtMost: opGreater,
}

// outcomes reports whether a condition may be true, and whether it may be false.
// Where evaluating it fails it is neither.
func (t *term) outcomes(ranges map[string]Range) (yes, no bool) {
	switch t.op {
	case opLiteral:
		return t.value.number != 0, t.value.number == 0
	case opNot:
		yes, no = t.args[0].outcomes(ranges)
		return no, yes
	case opAnd, opOr, opChoose:
		firstYes, firstNo := t.args[0].outcomes(ranges)
		yes, no = t.args[1].outcomes(ranges)
		switch t.op {
		case opAnd:
			return firstYes && yes, firstNo || firstYes && no
		case opOr:
			return firstYes || firstNo && yes, firstNo && no
		}
		elseYes, elseNo := t.args[2].outcomes(ranges)
		return firstYes && yes || firstNo && elseYes, firstYes && no || firstNo && elseNo
	}
	if t.args[0].kind == kindTruth {
		firstYes, firstNo := t.args[0].outcomes(ranges)
		if yes, no = t.args[1].outcomes(ranges); t.op == opUnequal {
			yes, no = no, yes
		}
		return firstYes && yes || firstNo && no, firstYes && no || firstNo && yes
	}
	x, y := t.args[0].span(ranges), t.args[1].span(ranges)
	var same, different bool
	switch {
	case t.args[0].kind == KindText:
		same = slices.ContainsFunc(x.Texts, func(text string) bool { return slices.Contains(y.Texts, text) })
		different = !same || len(x.Texts) > 1 || len(y.Texts) > 1
	case x.Lo > x.Hi || y.Lo > y.Hi:
		return false, false
	default:
		// The outcome can only change once between x far below y and x far above.
		below, above := t.compare(x.Lo, y.Hi), t.compare(x.Hi, y.Lo)
		if t.op != opEqual && t.op != opUnequal {
			return below || above, !below || !above
		}
		equal := t.op == opEqual
		same = x.Lo <= y.Hi && y.Lo <= x.Hi || below == equal || above == equal
		different = below != equal || above != equal
	}
	if t.op == opUnequal {
		return different, same
	}
	return same, different
}

var (
	anyNumber = Range{Lo: -math.MaxFloat64, Hi: math.MaxFloat64}
	noNumber  = Range{Lo: math.Inf(1), Hi: math.Inf(-1)}
)

// hull returns the range of the numbers. Every result that counts is finite.
func hull(xs ...float64) Range {
	lo, hi := slices.Min(xs), slices.Max(xs)
	if math.IsNaN(lo) {
		return anyNumber
	}
	return Range{Lo: max(lo, anyNumber.Lo), Hi: min(hi, anyNumber.Hi)}
}

// span returns a range that holds every value of the term.
func (t *term) span(ranges map[string]Range) Range {
	switch t.op {
	case opLiteral:
		if t.kind == KindText {
			return Range{Texts: []string{t.value.text}}
		}
		return hull(t.value.number)
	case opName:
		return ranges[t.name]
	case opLookup:
		return t.entries(t.args[0].span(ranges).Texts)
	case opCall:
		return anyNumber
	case opChoose:
		yes, no := t.args[0].outcomes(ranges)
		x, y := t.args[1].span(ranges), t.args[2].span(ranges)
		if !no {
			return x
		} else if !yes {
			return y
		}
		return Range{min(x.Lo, y.Lo), max(x.Hi, y.Hi), slices.Concat(x.Texts, y.Texts)}
	}
	x := t.args[0].span(ranges)
	switch {
	case x.Lo > x.Hi:
		return noNumber
	case t.op == opNegate:
		return hull(-x.Lo, -x.Hi)
	case t.op == opMath:
		return t.mathSpan(x)
	}
	if y := t.args[1].span(ranges); y.Lo <= y.Hi {
		return t.op.span(x, y)
	}
	return noNumber
}

func (t *term) mathSpan(x Range) Range {
	switch t.name {
	case "abs":
		return hull(math.Abs(x.Lo), math.Abs(x.Hi), math.Abs(min(max(0, x.Lo), x.Hi)))
	case "sqrt", "log", "ln", "log10":
		if x.Hi < 0 {
			return noNumber
		}
		return hull(t.math(max(x.Lo, 0)), t.math(x.Hi))
	case "exp", "floor", "ceil":
		return hull(t.math(x.Lo), t.math(x.Hi))
	}
	if x.Lo == x.Hi {
		return hull(t.math(x.Lo))
	} else if t.name == "sin" || t.name == "cos" {
		return hull(-1, 1)
	}
	return anyNumber
}

// span relies on the corners wherever the operator is monotone in each operand.
func (op operator) span(x, y Range) Range {
	corners := hull(op.apply(x.Lo, y.Lo), op.apply(x.Lo, y.Hi), op.apply(x.Hi, y.Lo), op.apply(x.Hi, y.Hi))
	switch oneY := y.Lo == y.Hi; {
	case oneY && x.Lo == x.Hi:
	case op == opModulo:
		size := max(-y.Lo, y.Hi)
		return hull(max(min(x.Lo, 0), -size), min(max(x.Hi, 0), size))
	case op == opPower && x.Lo < 0 && oneY && y.Lo > 0 && y.Lo == math.Trunc(y.Lo):
		return hull(corners.Lo, corners.Hi, math.Pow(min(0, x.Hi), y.Lo))
	case op == opPower && x.Lo < 0, op == opRound && !oneY, op == opDivide && y.Lo < 0 && y.Hi >= 0:
		return anyNumber
	case op == opDivide && y.Lo == 0: // 0 itself gives no result
		return op.span(x, Range{Lo: math.SmallestNonzeroFloat64, Hi: max(y.Hi, math.SmallestNonzeroFloat64)})
	}
	return corners
}
