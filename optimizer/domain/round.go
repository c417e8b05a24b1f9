package domain

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Nearest returns a feasible point near p that has the fixed values, by input: on
// the steps and values, with its sums, counts and minimum doses kept. It keeps p's
// categories, and leaves absent ingredients absent, where it can. If it finds none
// it returns p and false.
func (d *Domain) Nearest(p Point, fixed map[int]float64) (Point, bool) {
	b := newBox(d.axes, fixed)
	if len(p) != len(d.axes) || !finite(p...) || b.empty {
		return p, false
	}
	if len(d.Candidates) > 0 {
		return d.nearestCandidate(p, b)
	}
	rounded := make(Point, len(p))
	for _, part := range d.parts {
		if !part.round(b, p, rounded) {
			return p, false
		}
	}
	return rounded, true
}

func (p *part) round(b *box, target, to Point) bool {
	if p.snap(b, target, to) {
		return true
	}
	sameSupport := b.clone()
	for _, j := range p.inputs {
		if p.optional[j] && b.undecided(j) && target[j] <= 0 {
			sameSupport.decide(j, false)
		}
	}
	quick := search{part: p, target: target, budget: quickBudget}
	full := search{part: p, target: target, budget: roundBudget}
	return quick.find(sameSupport, to) || full.find(b.clone(), to) || full.unsure && p.roundAnywhere(b, target, to)
}

// roundAnywhere is for a target surrounded by dead ends. It takes any feasible
// point, then the first that it can find on the way there from the target.
func (p *part) roundAnywhere(b *box, target, to Point) bool {
	feasible := make(Point, len(to))
	if p.draw(rand.New(rand.NewPCG(0, 0)), b, feasible, roundBudget) != nil {
		return false
	}
	nearer := slices.Clone(target)
	for range 4 {
		for _, j := range p.inputs {
			nearer[j] = (nearer[j] + feasible[j]) / 2
		}
		if s := (search{part: p, target: nearer, budget: quickBudget}); s.find(b.clone(), to) {
			return true
		}
	}
	return p.snap(b, feasible, to)
}

func (d *Domain) nearestCandidate(p Point, b *box) (Point, bool) {
	nearest, least := p, math.Inf(1)
	for _, c := range d.Candidates {
		distance := 0.0
		for j := range c {
			gap := (c[j] - p[j]) / d.axes[j].width()
			if d.axes[j].Type == Categorical && gap != 0 {
				gap = 1
			}
			distance += gap * gap
		}
		if distance < least && b.contains(c) {
			nearest, least = c, distance
		}
	}
	return slices.Clone(nearest), !math.IsInf(least, 1)
}

// FromUnit maps the unit cube evenly onto each input's values, for designs such
// as Sobol's. An allowed 0 gets half of its side. Constraints are left to
// [Domain.Nearest].
func (d *Domain) FromUnit(u []float64) Point {
	p := make(Point, len(d.axes))
	for j := range p {
		a, share := &d.axes[j], clamp(u[j], 0, 1)
		if a.AllowZero {
			share = 2*share - 1
		}
		if share >= 0 {
			p[j] = a.between(a.lo, a.hi, share)
		}
	}
	return p
}
