package domain

import (
	"math"
	"slices"

	"labagent/optimizer/solve"
	"labagent/spec"
)

// condition is a formula that must hold, and that rows alone cannot express.
type condition struct {
	formula *spec.Formula
	axes    []axis
	on      []int
	// logic marks a formula that is more than comparisons which must all hold.
	logic       bool
	comparisons []spec.Comparison // unless it is logic
	curves      []solve.Curve     // its nonlinear comparisons, unless it is logic
}

func (c *condition) inputs() []int { return c.on }

// values fills the caller's map, which can then stay on the stack.
func (c *condition) values(p Point, values spec.Values) spec.Values {
	for _, j := range c.on {
		values[c.axes[j].Key] = c.axes[j].value(p[j])
	}
	return values
}

func (c *condition) ranges(b *box, ranges map[string]spec.Range) map[string]spec.Range {
	for _, j := range c.on {
		r := spec.Range{Lo: b.lo[j], Hi: b.hi[j]}
		if c.axes[j].Type == Categorical {
			r.Texts = c.axes[j].Names[int(r.Lo) : int(r.Hi)+1]
		}
		ranges[c.axes[j].Key] = r
	}
	return ranges
}

func (c *condition) Holds(p Point) bool {
	holds, _ := c.formula.Holds(c.values(p, spec.Values{}))
	return holds
}

func (c *condition) explain(p Point) string {
	if _, err := c.formula.Holds(c.values(p, spec.Values{})); err != nil {
		return "; " + err.Error()
	}
	return ""
}

func (c *condition) narrow(b *box) {
	b.empty = !c.mayHold(b)
	rows, _ := c.implied(b)
	for _, r := range rows {
		r.narrow(b)
	}
	// With one input left, find out now and not when its turn comes, after all the
	// inputs that stand between.
	free := slices.DeleteFunc(slices.Clone(c.on), func(j int) bool { return !b.free(j) })
	if !b.empty && len(free) == 1 && c.axes[free[0]].countable() {
		j, budget := free[0], 100
		b.confine(j, c.lowest(b.clone(), j, b.lo[j], b.hi[j], &budget), b.hi[j])
	}
}

func (c *condition) mayHold(b *box) bool {
	if slices.ContainsFunc(c.on, b.free) {
		return c.formula.MayHold(c.ranges(b, map[string]spec.Range{}))
	}
	return c.Holds(b.lo)
}

// lowest returns the lowest level of input j from lo to hi that it cannot rule out
// within the budget, or +Inf. It uses up the box.
func (c *condition) lowest(b *box, j int, lo, hi float64, budget *int) float64 {
	b.lo[j], b.hi[j] = lo, hi
	if *budget--; *budget < 0 || c.Holds(b.lo) {
		return lo
	}
	if !c.mayHold(b) {
		return math.Inf(1)
	}
	middle := b.middle(j)
	if x := c.lowest(b, j, lo, middle, budget); x <= middle {
		return x
	}
	return c.lowest(b, j, c.axes[j].above(middle), hi, budget)
}

// implied returns what a solver must keep within the box. Logic comes down to
// comparisons as the box shrinks: once the solvent is water, celsius <= 95.
func (c *condition) implied(b *box) ([]*row, []solve.Curve) {
	switch {
	case !slices.ContainsFunc(c.on, b.free):
		return nil, nil
	case c.logic:
		return c.translate(c.formula.Implied(c.ranges(b, map[string]spec.Range{})))
	}
	return nil, c.curves
}

// translate makes a row of each linear comparison, and a curve of each other.
func (c *condition) translate(comparisons []spec.Comparison) (rows []*row, curves []solve.Curve) {
	for _, cmp := range comparisons {
		if r, ok := c.row(cmp.Difference, cmp.Op); ok {
			rows = append(rows, r)
			continue
		}
		if ratio := c.ratio(cmp); ratio != nil {
			rows = append(rows, ratio...)
			continue
		}
		curves = append(curves, solve.Curve{Equal: cmp.Op == "==", Excess: func(x []float64) float64 {
			difference, err := cmp.Difference.Number(c.values(x, spec.Values{}))
			if err != nil {
				return math.NaN()
			}
			return sign(cmp.Op) * difference
		}})
	}
	return rows, curves
}

// sign turns a difference that is compared with 0 into one that must not exceed it.
func sign(op string) float64 {
	if op[0] == '>' {
		return -1
	}
	return 1
}

// row returns the row for f OP 0, if f is linear.
func (c *condition) row(f *spec.Formula, op string) (*row, bool) {
	byKey, constant, ok := f.Linear()
	if !ok {
		return nil, false
	}
	l := Linear{Coefficients: make([]float64, len(c.axes)), Bound: -sign(op) * constant, Equal: op == "=="}
	for _, j := range c.on {
		l.Coefficients[j] = sign(op) * byKey[c.axes[j].Key]
	}
	return newRow(c.axes, l, op == "<" || op == ">"), true
}

// ratio returns rows for a limit on a ratio of sums, such as a mole fraction, whose
// divisor is never negative. Otherwise it returns nil.
func (c *condition) ratio(cmp spec.Comparison) []*row {
	difference, divisor, ok := cmp.Cleared()
	if !ok {
		return nil
	}
	cleared, linear := c.row(difference, cmp.Op)
	positive, linearDivisor := c.row(divisor, ">")
	if !linear || !linearDivisor {
		return nil
	}
	cleared.cleared, positive.cleared = true, true
	switch belowZero, _ := positive.room(newBox(c.axes, nil), -1); { // how far the divisor can fall
	case belowZero > 0:
		return nil
	case belowZero == 0:
		return []*row{cleared, positive}
	}
	return []*row{cleared}
}
