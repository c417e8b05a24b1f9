package spec

import (
	"fmt"
	"math"
	"slices"
)

// Columns evaluates a numeric formula for many cases at once, with its
// derivatives. A model runs it millions of times, so it has no names to look up
// and no errors: a case without a value is NaN or infinite. It is not safe for
// concurrent use.
type Columns struct {
	cases  int
	texts  map[string]float64 // the number that stands for each
	steps  []step             // the names first, and each other step after its operands
	result int
}

type step struct {
	*term
	operands  [3]int
	value, by []float64           // by is the formula's derivative by value
	entries   map[float64]float64 // of a lookup, with texts as their numbers
}

// Columns prepares the formula for so many cases. It may read only the given names.
func (f *Formula) Columns(names []string, cases int) *Columns {
	c := &Columns{cases: cases, texts: map[string]float64{}}
	known := map[string]int{} // inlining repeats parts of a formula
	for _, name := range names {
		known[name] = c.push(step{term: &term{op: opName}})
	}
	c.result = c.add(f.root, known)
	return c
}

func (c *Columns) push(s step) int {
	s.value, s.by = make([]float64, c.cases), make([]float64, c.cases)
	c.steps = append(c.steps, s)
	return len(c.steps) - 1
}

func (c *Columns) add(t *term, known map[string]int) int {
	text := t.String()
	if t.op == opLookup { // a place in a list is written as its category is
		text = fmt.Sprintf("%s in %p", text, t.table)
	}
	if at, ok := known[text]; ok {
		return at
	}
	s := step{term: t}
	for i, arg := range t.args {
		s.operands[i] = c.add(arg, known)
	}
	if t.op == opLookup {
		s.entries = make(map[float64]float64, len(t.table))
		for name, v := range t.table {
			if s.entries[c.Text(name)] = v.number; v.isText {
				s.entries[c.Text(name)] = c.Text(v.text)
			}
		}
	}
	at := c.push(s)
	if known[text] = at; t.op == opLiteral && t.kind == KindText {
		c.Fill(at, c.Text(t.value.text))
	} else if t.op == opLiteral {
		c.Fill(at, t.value.number)
	}
	return at
}

// Text returns the number that stands for a text in a column.
func (c *Columns) Text(text string) float64 {
	if _, known := c.texts[text]; !known {
		c.texts[text] = float64(len(c.texts))
	}
	return c.texts[text]
}

// Values returns the column of the ith name, for the caller to fill.
func (c *Columns) Values(i int) []float64 { return c.steps[i].value }

// Fill gives the ith name one value in all cases.
func (c *Columns) Fill(i int, x float64) {
	for k := range c.steps[i].value {
		c.steps[i].value[k] = x
	}
}

// Evaluate returns the formula's value in each case.
func (c *Columns) Evaluate() []float64 {
	for i := range c.steps {
		s := &c.steps[i]
		if len(s.args) == 0 {
			continue
		}
		a, b := c.Values(s.operands[0]), c.Values(s.operands[1])
		if s.op == opLookup {
			s.lookUpEach(a)
			continue
		}
		for k, x := range a {
			switch y := b[k]; {
			case s.op == opPower && y == 2:
				s.value[k] = x * x
			case s.op >= opMin && s.op <= opPower:
				s.value[k] = s.op.apply(x, y)
			case s.op == opChoose && x == 0:
				s.value[k] = c.Values(s.operands[2])[k]
			default:
				s.value[k] = s.of(x, y)
			}
		}
	}
	return c.Values(c.result)
}

func (s *step) lookUpEach(names []float64) {
	for k, name := range names {
		var listed bool
		if s.value[k], listed = s.entries[name]; !listed {
			s.value[k] = math.NaN()
		}
	}
}

// of applies an operator that is not arithmetic. A truth is 0 or 1.
func (t *term) of(x, y float64) float64 {
	var holds bool
	switch t.op {
	case opMath, opCall:
		return t.math(x)
	case opNegate:
		return -x
	case opChoose:
		return y
	case opNot:
		return 1 - x
	case opAnd:
		return x * y
	case opOr:
		return max(x, y)
	default:
		holds = t.compare(x, y)
	}
	if holds {
		return 1
	}
	return 0
}

// Differentiate works out, at the values last evaluated, each case's derivatives
// times its weight. [Columns.Slopes] has them.
func (c *Columns) Differentiate(weights []float64) {
	for i := range c.steps {
		clear(c.steps[i].by)
	}
	copy(c.steps[c.result].by, weights)
	for _, s := range slices.Backward(c.steps) {
		if len(s.args) == 0 || s.kind != KindNumber || s.op == opLookup {
			continue
		}
		a, b := &c.steps[s.operands[0]], &c.steps[s.operands[1]]
		for k, weight := range s.by {
			switch {
			case weight == 0:
			case s.op == opChoose && a.value[k] == 0:
				c.steps[s.operands[2]].by[k] += weight
			default:
				byX, byY := s.slopes(a.value[k], b.value[k], s.value[k])
				if finite(byX) { // not at the tip of a square root
					a.by[k] += weight * byX
				}
				if finite(byY) {
					b.by[k] += weight * byY
				}
			}
		}
	}
}

// Slopes returns the weighted derivatives by the ith name.
func (c *Columns) Slopes(i int) []float64 { return c.steps[i].by }

// slopes returns the derivatives of the term's value by its operands x and y.
// Rounding is passed through, so that a search still sees the trend.
func (t *term) slopes(x, y, value float64) (byX, byY float64) {
	switch t.op {
	case opMath, opCall:
		return mathSlope(t.name, x, value), 0
	case opNegate:
		return -1, 0
	case opAdd:
		return 1, 1
	case opSubtract:
		return 1, -1
	case opMultiply:
		return y, x
	case opDivide:
		return 1 / y, -value / y
	case opModulo:
		return 1, -math.Trunc(x / y)
	case opPower:
		if t.args[1].op == opLiteral {
			return y * value / x, 0
		}
		return y * value / x, value * math.Log(x)
	case opMin, opMax:
		if value == x {
			return 1, 0
		}
		return 0, 1
	case opChoose:
		return 0, 1
	}
	return 1, 0
}

func mathSlope(name string, x, value float64) float64 {
	switch name {
	case "abs":
		return math.Copysign(1, x)
	case "sqrt":
		return 0.5 / value
	case "exp":
		return value
	case "log", "ln":
		return 1 / x
	case "log10":
		return 1 / (x * math.Ln10)
	case "sin":
		return math.Cos(x)
	case "cos":
		return -math.Sin(x)
	case "tan":
		return 1 + value*value
	}
	return 1
}
