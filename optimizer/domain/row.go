package domain

import (
	"fmt"
	"math"
	"slices"
)

const (
	// equalWithin is how far apart the two sides of an equality may be.
	equalWithin = 1e-9
	// sumError is the relative error that a sum may gather from rounding.
	sumError = 2e-12
	// grainScale turns amounts of up to nine decimals into whole numbers.
	grainScale = 1e9
)

// row is a linear limit.
type row struct {
	Linear
	strict  bool
	cleared bool    // of a divisor, so that its excess is not in the user's units
	on      []int   // the inputs whose coefficient is not 0
	slack   float64 // how far off an equality may be
	// grains[j] divides every change that input j can make to the sum, an added
	// 0 aside, in units of 1/grainScale. It is 0 where nothing does.
	grains []float64
}

func newRow(axes []axis, l Linear, strict bool) *row {
	r := &row{Linear: l, strict: strict, grains: make([]float64, len(axes))}
	size := math.Abs(l.Bound)
	for j, c := range l.Coefficients {
		if a := &axes[j]; c != 0 {
			r.on = append(r.on, j)
			r.grains[j] = grain(a, c)
			size += math.Abs(c) * max(-a.lo, a.hi)
		}
	}
	if l.Equal {
		r.slack = max(equalWithin, 2e-14*size) // large sums have no digits to spare
	}
	return r
}

func (r *row) inputs() []int { return r.on }

// excess returns by how much the sum is over the bound, and how much is forgiven.
func (r *row) excess(p Point) (excess, tolerance float64) {
	excess, size := -r.Bound, math.Abs(r.Bound)
	for _, j := range r.on {
		term := r.Coefficients[j] * p[j]
		excess, size = excess+term, size+math.Abs(term)
	}
	return excess, r.tolerance(size)
}

func (r *row) tolerance(size float64) float64 {
	switch {
	case r.Equal && r.cleared:
		return min(r.slack, equalWithin*size)
	case r.Equal:
		return min(r.slack, 1e-6*size) // or any two nanomolar amounts would be equal
	case r.strict:
		return -sumError*size - math.SmallestNonzeroFloat64
	}
	return sumError * size
}

// margin is how far within a strict bound a solver should aim.
func (r *row) margin(b *box) (margin float64) {
	if r.strict {
		for _, j := range r.on {
			if b.free(j) {
				margin += 1e-10 * math.Abs(r.Coefficients[j]) * max(-b.lo[j], b.hi[j])
			}
		}
	}
	return margin
}

func (r *row) Holds(p Point) bool {
	excess, tolerance := r.excess(p)
	return excess <= tolerance && (!r.Equal || excess >= -tolerance)
}

func (r *row) explain(p Point) string {
	if r.cleared {
		return ""
	}
	excess, _ := r.excess(p)
	return fmt.Sprintf("; it is off by %.6g", math.Abs(excess))
}

// signs returns the factors that turn the row into limits of the form sum ≤ bound.
func (r *row) signs() []float64 {
	if r.Equal {
		return []float64{1, -1}
	}
	return []float64{1}
}

// room returns how far the least sum in the box is under the bound, and the tolerance.
func (r *row) room(b *box, sign float64) (room, tolerance float64) {
	room, size := sign*r.Bound, math.Abs(r.Bound)
	for _, j := range r.on {
		c := sign * r.Coefficients[j]
		term := min(c*b.lo[j], c*b.hi[j])
		room, size = room-term, size+math.Abs(term)
	}
	return room, r.tolerance(size)
}

// narrow lets no input use more than the room that the others leave it.
func (r *row) narrow(b *box) {
	for _, sign := range r.signs() {
		room, tolerance := r.room(b, sign)
		if b.empty = b.empty || room+tolerance < 0; b.empty {
			return
		}
		for _, j := range r.on {
			c := sign * r.Coefficients[j]
			reach, lenient := max(room, 0)/math.Abs(c), (room+tolerance)/math.Abs(c)
			a, lo, hi := &b.axes[j], b.lo[j], b.hi[j]
			switch {
			case a.countable():
				reach = lenient
			case c > 0 && lo == 0 && reach < a.lo && a.lo <= lenient:
				reach = a.lo // the least dose just fits
			case reach > 0.99*(hi-lo):
				continue // intervals could shrink for ever, and gather rounding error
			}
			if c > 0 {
				b.confine(j, lo, lo+reach)
			} else {
				b.confine(j, hi-reach, hi)
			}
		}
	}
	b.empty = b.empty || r.Equal && !r.divisible(b)
}

// divisible is false if the steps cannot add up to the bound, as steps of 0.3
// cannot make 1: their greatest common divisor must divide what is missing.
func (r *row) divisible(b *box) bool {
	divisor := 0.0
	for _, j := range r.on {
		if !b.free(j) {
			continue
		}
		g := r.grains[j]
		if a := &b.axes[j]; g > 0 && a.AllowZero && b.lo[j] == 0 {
			g = gcd(g, nearWhole(r.Coefficients[j]*a.lo*grainScale))
		}
		if g == 0 {
			return true
		}
		divisor = gcd(divisor, g)
	}
	excess, tolerance := r.excess(b.lo)
	return divisor == 0 || math.Abs(math.Remainder(excess, divisor/grainScale)) <= 2*tolerance
}

func grain(a *axis, c float64) float64 {
	if a.Type != Discrete {
		if !a.countable() {
			return 0
		}
		return gcd(0, nearWhole(c*a.step/a.scale*grainScale))
	}
	g := 0.0
	for _, v := range a.Values[1:] {
		if g = gcd(g, nearWhole(c*v*grainScale)-nearWhole(c*a.lo*grainScale)); g == 0 {
			break
		}
	}
	return g
}

// gcd returns the greatest common divisor, or 0 if b is not an exact whole number.
func gcd(a, b float64) float64 {
	if !whole(b) || math.Abs(b) > 1<<53 {
		return 0
	}
	m, n := int64(a), int64(math.Abs(b))
	for n != 0 {
		m, n = n, m%n
	}
	return float64(m)
}

// reachable is false if no choice of a group's members lets the row hold, as
// when three additives of at most 20 each must make 100.
func (r *row) reachable(b *box, g Group) bool {
	sure := g.count(b.lo)
	for _, sign := range r.signs() {
		room, tolerance := r.room(b, sign)
		costs := make([]float64, 0, 32) // the least that each undecided member adds if present
		for _, j := range g.Members {
			if b.undecided(j) {
				c := sign * r.Coefficients[j]
				cost := min(c*b.axes[j].above(0), c*b.hi[j])
				costs, room = append(costs, cost), room+min(cost, 0)
			}
		}
		slices.Sort(costs)
		for i, cost := range costs {
			if i < g.needs(sure) || cost < 0 && sure+i < g.Max {
				room -= cost
			}
		}
		if room+2*math.Abs(tolerance) < 0 {
			return false
		}
	}
	return true
}
