package domain

import (
	"errors"
	"math"
	"slices"
)

// Budgets, in boxes visited.
const (
	quickBudget = 300       // for one of several attempts
	roundBudget = 3_000     // for one of an optimizer's many roundings
	proofBudget = 30_000    // for showing that constraints conflict
	lastBudget  = 200_000   // where the alternative is an error
	gridBudget  = 1_000_000 // between one cell and the next
)

var errUnsure = errors.New("no point that keeps all the constraints was found, though there may be one; " +
	"loosen them, or compute one input from the others in place of an equality")

// search looks for a feasible point of a part, depth first. In each box it lets
// the rules narrow the ends, tries the rounded projection of the target, and
// otherwise splits the box and takes the side nearer to the target first.
type search struct {
	*part
	target Point
	// order, unless 0, asks for the first point in ascending (1) or descending
	// (-1) grid order in place of one near the target.
	order int
	// accept, if set, may turn down a feasible point, or move it within its box.
	accept func(Point, *box) bool
	// budget is the number of boxes that may pass without a feasible point.
	budget, spent int
	// unsure is set once a box is left without proof that it holds no answer.
	unsure bool
}

// failure says why find found nothing.
func (s *search) failure() error {
	if s.unsure {
		return errUnsure
	}
	return ErrExhausted
}

// find writes the answer into p, if there is one in the box, which it uses up.
func (s *search) find(b *box, p Point) bool {
	if s.spent++; s.spent > s.budget {
		s.unsure = true
		return false
	}
	if !s.narrow(b) {
		return false
	}
	x, possible := s.guess(b)
	if !possible {
		return false
	}
	feasible := s.snap(b, x, p)
	if feasible {
		if s.accepts(p, b) {
			return true
		}
		s.spent = 0
	}
	return s.split(b, p, x, feasible)
}

func (s *search) accepts(p Point, b *box) bool { return s.accept == nil || s.accept(p, b) }

// split searches a box in pieces, given the guess x and its rounding p. Choices
// that the projection knows nothing of come first.
func (s *search) split(b *box, p, x Point, feasible bool) bool {
	j := s.countable(b, x, p)
	if s.order == 0 {
		if k := s.ingredient(b, x); k >= 0 {
			return s.splitPresence(b, p, k, s.wantsPresent(b, x, k))
		}
		if k := s.inputOfBroken(b, x, true); k >= 0 && (j < 0 || s.axes[j].Type != Categorical) {
			return s.halve(b, p, k, x[k])
		}
	}
	if j >= 0 {
		return s.splitLevels(b, p, j, x[j])
	}
	if feasible {
		return false
	}
	if k := s.inputOfBroken(b, p, false); k >= 0 {
		return s.halve(b, p, k, x[k])
	}
	s.unsure = s.unsure || slices.ContainsFunc(s.inputs, b.free)
	return false
}

// guess returns the most promising place in the box, levels and counts aside.
func (s *search) guess(b *box) (x Point, possible bool) {
	if s.order == 0 {
		return s.project(b, s.target, true)
	}
	x = b.lo
	if s.order < 0 {
		x = b.hi
	}
	if len(s.rows) < 2 { // narrowing has said all there is to say about one row
		return x, true
	}
	_, possible = s.project(b, x, false)
	return x, possible
}

// snap sets p to the values of the box nearest to x, and reports whether it is feasible.
func (p *part) snap(b *box, x, to Point) bool {
	for _, j := range p.inputs {
		a := &p.axes[j]
		if to[j] = clamp(a.nearest(x[j]), b.lo[j], b.hi[j]); !a.countable() {
			to[j] = a.intended(to[j])
		}
	}
	return p.holds(to)
}

// ingredient returns the undecided ingredient of which x has most, or -1.
func (s *search) ingredient(b *box, x Point) int {
	return s.best(func(j int) (float64, bool) { return x[j] / s.axes[j].width(), s.optional[j] && b.undecided(j) })
}

func (s *search) wantsPresent(b *box, x Point, j int) bool {
	return x[j] >= s.axes[j].above(0)/2 || slices.ContainsFunc(s.groups, func(g Group) bool {
		return g.needs(g.count(b.lo)) > 0 && slices.Contains(g.Members, j)
	})
}

// countable returns the input with levels to fix next, or -1. Categories
// come first, so that they change last. Then those of nonlinear equalities, which
// few levels meet. Coarse inputs go before fine ones, which can make up for their
// rounding, and among equals the one that rounding moved least.
func (s *search) countable(b *box, x, rounded Point) int {
	return s.best(func(j int) (float64, bool) {
		a := &s.axes[j]
		eligible := a.countable() && b.free(j)
		switch {
		case s.order != 0:
			return -float64(j), eligible
		case a.Type == Categorical:
			return 0, eligible
		case eligible && s.onCurve(j):
			return -1 + 1/(1+a.count), true
		}
		return -a.count - math.Abs(x[j]-rounded[j])/a.width(), eligible
	})
}

// best returns the eligible input of highest score, or -1.
func (p *part) best(score func(j int) (score float64, eligible bool)) int {
	best, highest := -1, 0.0
	for _, j := range p.inputs {
		if v, eligible := score(j); eligible && (best < 0 || v > highest) {
			best, highest = j, v
		}
	}
	return best
}

// within searches the points of the box whose input j is between lo and hi.
func (s *search) within(b *box, p Point, j int, lo, hi float64) bool {
	if lo > hi {
		return false
	}
	b = b.clone()
	b.confine(j, lo, hi)
	return s.find(b, p)
}

// either searches two ranges of input j, the upper one first if asked.
func (s *search) either(b *box, p Point, j int, lower, upper [2]float64, upperFirst bool) bool {
	if upperFirst {
		lower, upper = upper, lower
	}
	return s.within(b, p, j, lower[0], lower[1]) || s.within(b, p, j, upper[0], upper[1])
}

func (s *search) splitPresence(b *box, p Point, j int, present bool) bool {
	return s.either(b, p, j, [2]float64{0, 0}, [2]float64{s.axes[j].above(0), b.hi[j]}, present)
}

// splitLevels tries a few levels one by one, from p's outwards, and then the rest
// on either side. If there is only one side it is halved, so that a long run of
// infeasible levels is ruled out in a few steps.
func (s *search) splitLevels(b *box, p Point, j int, x float64) bool {
	a, lo, hi := &s.axes[j], b.lo[j], b.hi[j]
	below, above := p[j], p[j] // the nearest levels not yet tried
	for range 5 {
		v := above
		if above > hi || below >= lo && x-below < above-x {
			v = below
		}
		if v < lo {
			return false
		}
		if s.within(b, p, j, v, v) {
			return true
		}
		below, above = min(below, a.below(v)), max(above, a.above(v))
	}
	switch {
	case below >= lo && above <= hi:
		return s.either(b, p, j, [2]float64{lo, below}, [2]float64{above, hi}, above-x < x-below)
	case below >= lo:
		b.confine(j, lo, below)
	default:
		b.confine(j, above, hi)
	}
	return !b.empty && s.halve(b, p, j, x)
}

// inputOfBroken returns the widest input of a condition that x breaks, or -1.
func (s *search) inputOfBroken(b *box, x Point, onlyLogic bool) int {
	i := slices.IndexFunc(s.conditions, func(c *condition) bool { return (c.logic || !onlyLogic) && !c.Holds(x) })
	if i < 0 {
		return -1
	}
	return s.best(func(j int) (float64, bool) {
		return b.share(j), b.share(j) > 1e-13 && slices.Contains(s.conditions[i].on, j)
	})
}

// halve searches both halves of input j, the one with x first.
func (s *search) halve(b *box, p Point, j int, x float64) bool {
	a := &s.axes[j]
	// The point nearest to the target may stay just outside a border for ever.
	if !a.countable() && b.share(j) < 1e-3 {
		for _, probe := range []Point{b.centre(), b.lo, b.hi} {
			if x, ok := s.project(b, probe, false); ok && s.snap(b, x, p) && s.accepts(p, b) {
				return true
			}
		}
	}
	middle := b.middle(j)
	return s.either(b, p, j, [2]float64{b.lo[j], middle}, [2]float64{a.above(middle), b.hi[j]}, x > middle)
}
