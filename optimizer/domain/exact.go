package domain

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"labagent/optimizer/solve"
	"labagent/spec"
)

// Exact returns a tidy point moved in its last digits, if it needs that for a program
// that forgives no rounding error to find every inequality kept: see [spec.Comparison.Exactly].
//
// Only inputs with no steps move, and never from 0. So 0.1 + 0.2 <= 0.3 stays
// as it is on steps of 0.1. A point that is not feasible stays too.
func (d *Domain) Exact(p Point) Point {
	if len(d.Candidates) > 0 || !d.Feasible(p) {
		return p
	}
	n := nudge{Domain: d, from: p}
	if !slices.ContainsFunc(d.conditions, func(c *condition) bool { return slices.ContainsFunc(c.on, n.loose) }) {
		return p
	}
	for _, c := range d.conditions {
		comparisons := c.comparisons
		if c.logic {
			comparisons = c.formula.Implied(c.ranges(&box{lo: p, hi: p}, map[string]spec.Range{}))
		}
		for _, cmp := range comparisons {
			n.borders = append(n.borders, &border{Comparison: cmp, of: c})
		}
	}
	if better := n.improve(); better != nil {
		return d.Exact(better) // so that its result is one that it leaves alone
	}
	return p
}

// ExactBatch is [Domain.Exact] for points that agree where a batch must, and still do afterwards.
func (d *Domain) ExactBatch(batch []Point) []Point {
	exact := slices.Clone(batch)
	for i := range exact {
		moved := slices.Clone(exact)
		moved[i] = d.Exact(exact[i])
		if !slices.ContainsFunc(d.SameInBatch, func(j int) bool { return moved[i][j] != exact[i][j] }) {
			exact = moved
			continue
		}
		for k := range moved {
			moved[k] = slices.Clone(moved[k])
			for _, j := range d.SameInBatch {
				moved[k][j] = moved[i][j]
			}
			moved[k] = d.Exact(moved[k])
		}
		if d.CheckBatch(moved) == nil {
			exact = moved
		}
	}
	return exact
}

// nudge is the search for a move in a point's last digits.
type nudge struct {
	*Domain
	from    Point
	borders []*border
	shared  bool // inputs that a batch shares may move too
}

// border is a comparison that must hold near the point.
type border struct {
	spec.Comparison
	of *condition
	// Once measured: by how much the point is beyond it, and how each input changes that.
	excess float64
	slopes []float64
}

func (n *nudge) loose(j int) bool { return !n.axes[j].countable() && n.from[j] != 0 }

func (n *nudge) movable(j int) bool {
	return n.loose(j) && (n.shared || !slices.Contains(n.SameInBatch, j))
}

// broken lists the inequalities that p fails, as printed or cut to the 15 digits that a spreadsheet keeps.
func (n *nudge) broken(p Point) (broken []*border) {
	printed, cut := n.Values(p), n.Values(p)
	for j, x := range p {
		if n.loose(j) {
			x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 15, 64), 64)
			cut[n.axes[j].Key] = spec.Number(x)
		}
	}
	for _, b := range n.borders {
		if b.Op != "==" && (!b.Exactly(printed) || !b.Exactly(cut)) {
			broken = append(broken, b)
		}
	}
	return broken
}

// improve returns a feasible point that breaks fewer inequalities, or nil.
func (n *nudge) improve() Point {
	broken := n.broken(n.from)
	if len(broken) == 0 {
		return nil
	}
	// More digits disturb the equality of a large sum less. With no clearance,
	// rounding alone may meet limits that leave no room between them.
	attempts := []struct {
		digits    int
		clearance float64
	}{{13, 1}, {14, 2}, {15, 20}, {13, 0}}
	for _, n.shared = range []bool{false, true} {
		for _, a := range attempts {
			for away := broken; ; {
				p := n.move(away, a.digits, a.clearance)
				if p == nil {
					break
				}
				left := n.broken(p)
				if len(left) < len(broken) && n.Feasible(p) {
					return p
				}
				// At a corner, a move away from one border may cross another.
				crossed := slices.DeleteFunc(left, func(b *border) bool { return slices.Contains(away, b) })
				if away = slices.Concat(away, crossed); len(crossed) == 0 {
					break
				}
			}
		}
	}
	return nil
}

// move returns the nearest point of so many digits that keeps the equalities and
// clears some borders, or nil. Distances are in units of each input's last digit.
func (n *nudge) move(away []*border, digits int, clearance float64) Point {
	const reach = 1e6
	count := len(n.from)
	exponents, units := make([]int, count), make([]float64, count)
	set := solve.Polytope{Lo: make([]float64, count), Hi: make([]float64, count)}
	for j, x := range n.from {
		if a := &n.axes[j]; n.movable(j) {
			exponents[j] = int(math.Floor(math.Log10(a.size(x)))) + 1 - digits
			units[j] = math.Pow10(exponents[j])
			set.Lo[j], set.Hi[j] = max((a.lo-x)/units[j], -reach), min((a.hi-x)/units[j], reach)
		}
	}
	rounded := make([]bool, count)
	for _, b := range n.borders {
		equal := b.Op == "=="
		if !equal && !slices.Contains(away, b) {
			continue
		}
		n.measure(b)
		r := solve.Row{Coefficients: make([]float64, count), Bound: -b.excess, Equal: equal}
		var digit, size, room float64 // of the sum: what rounding, its terms and the bounds come to
		for j, slope := range b.slopes {
			c := slope * units[j]
			r.Coefficients[j], rounded[j] = c, rounded[j] || c != 0 && !equal
			digit, size, room = digit+math.Abs(c), size+math.Abs(slope*n.from[j]), room-min(c*set.Lo[j], c*set.Hi[j])
		}
		if !equal {
			r.Bound -= clearance * max(digit, 2e-15*size)
		}
		if digit == 0 || room < -r.Bound {
			continue // nothing can be done for this one
		}
		for j := range r.Coefficients {
			r.Coefficients[j] /= digit
		}
		r.Bound /= digit
		set.Rows = append(set.Rows, r)
	}
	moves, err := set.Project(make([]float64, count))
	if err != nil {
		return nil
	}
	p := slices.Clone(n.from)
	for j, move := range moves {
		if rounded[j] || math.Abs(move) > 0.01 {
			x, _ := strconv.ParseFloat(fmt.Sprintf("%.0fe%d", p[j]/units[j]+move, exponents[j]), 64)
			p[j] = clamp(x, n.axes[j].lo, n.axes[j].hi)
		}
	}
	return n.Tidy(p)
}

func (n *nudge) measure(b *border) {
	if b.slopes != nil {
		return
	}
	values := b.of.values(n.from, spec.Values{})
	at, _ := b.Difference.Number(values)
	b.excess, b.slopes = sign(b.Op)*at, make([]float64, len(n.from))
	for _, j := range b.of.on {
		a, x := &n.axes[j], n.from[j]
		step := 1e-6 * a.size(x)
		if a.Type == Categorical || step == 0 {
			continue
		}
		values[a.Key] = spec.Number(x + step)
		if beside, err := b.Difference.Number(values); err == nil {
			b.slopes[j] = sign(b.Op) * (beside - at) / step
		}
		values[a.Key] = spec.Number(x)
	}
}
