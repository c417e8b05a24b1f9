package domain

import (
	"math/rand/v2"
	"slices"
)

// Draw returns a random feasible point that has the fixed values, by input.
// Every support, or set of ingredients present, is about as likely as any other,
// and so is every place within it. If there is no such point it returns
// [ErrExhausted].
func (d *Domain) Draw(rng *rand.Rand, fixed map[int]float64) (Point, error) {
	if len(d.Candidates) > 0 {
		return d.Fresh(rng, func(Point) bool { return false }, fixed)
	}
	b, p := newBox(d.axes, fixed), make(Point, len(d.axes))
	if b.empty {
		return nil, ErrExhausted
	}
	for _, part := range d.parts {
		if err := part.draw(rng, b, p, lastBudget); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// Fresh is [Domain.Draw] among the points not taken. It returns [ErrExhausted]
// only if none is left.
func (d *Domain) Fresh(rng *rand.Rand, taken func(Point) bool, fixed map[int]float64) (Point, error) {
	b := newBox(d.axes, fixed)
	if len(d.Candidates) > 0 {
		return d.freshCandidate(rng, func(p Point) bool { return b.contains(p) && !taken(p) })
	}
	var p Point
	for range freshDraws {
		var err error
		if p, err = d.Draw(rng, fixed); err != nil || !taken(p) {
			return p, err
		}
	}
	// Most points are taken, so go through them, outwards from the last draw.
	s := search{part: d.whole, target: slices.Clone(p), budget: lastBudget}
	s.accept = func(p Point, b *box) bool {
		if taken(p) && d.whole.onlyIntervalsFree(b) {
			d.whole.walk(rng, b, p)
		}
		return !taken(p)
	}
	if !s.find(b, p) {
		return nil, s.failure()
	}
	return p, nil
}

const freshDraws = 32

func (p *part) onlyIntervalsFree(b *box) bool {
	return slices.ContainsFunc(p.inputs, b.free) && !slices.ContainsFunc(p.inputs, func(j int) bool {
		return b.free(j) && p.axes[j].countable() || p.optional[j] && b.undecided(j)
	})
}

func (d *Domain) freshCandidate(rng *rand.Rand, fits func(Point) bool) (Point, error) {
	n, at := len(d.Candidates), 0
	for try := range freshDraws + n {
		if at = (at + 1) % n; try < freshDraws {
			at = rng.IntN(n)
		}
		if fits(d.Candidates[at]) {
			return slices.Clone(d.Candidates[at]), nil
		}
	}
	return nil, ErrExhausted
}

// draw picks a support, then a place in its box. If that breaks a rule it is
// moved to the nearest feasible point, which lies on the region's border, and a
// random walk carries it inside.
func (p *part) draw(rng *rand.Rand, within *box, to Point, budget int) error {
	if len(p.rules) == 0 && !p.optional[p.inputs[0]] {
		p.scatter(rng, within, to)
		p.snap(within, to, to)
		return nil
	}
	target := make(Point, len(to))
	for tries, searches := 0, 0; tries < 200 && searches < 20; tries++ {
		b := within.clone()
		if !p.drawSupport(rng, b) || !p.narrow(b) {
			continue
		}
		p.scatter(rng, b, target)
		if p.snap(b, target, to) {
			return nil
		}
		searches++
		if s := (search{part: p, target: target, budget: quickBudget}); s.find(b.clone(), to) {
			p.walk(rng, b, to)
			return nil
		}
	}
	// Few supports are feasible, so let the search choose one.
	p.scatter(rng, within, target)
	if s := (search{part: p, target: target, budget: budget}); !s.find(within.clone(), to) {
		return s.failure()
	}
	b := within.clone()
	for _, j := range p.inputs {
		if p.optional[j] {
			b.decide(j, to[j] != 0)
		}
	}
	p.walk(rng, b, to)
	return nil
}

// scatter sets each input to a random value of the box, 0 only if it has no other.
func (p *part) scatter(rng *rand.Rand, b *box, to Point) {
	for _, j := range p.inputs {
		a := &p.axes[j]
		to[j] = a.between(min(max(b.lo[j], a.lo), b.hi[j]), b.hi[j], rng.Float64())
	}
}

// drawSupport decides every ingredient, or gives up. Each group in turn picks
// evenly among the ways to complete it. Where earlier groups have left it fewer
// ways than they might have, it gives up in proportion, which makes all supports
// equally likely even if groups overlap.
func (p *part) drawSupport(rng *rand.Rand, b *box) bool {
	for _, g := range p.groups {
		open := slices.DeleteFunc(slices.Clone(g.Members), func(j int) bool { return !b.undecided(j) })
		present, most := g.count(b.lo), 0.0
		for n := range len(g.Members) - len(open) + 1 {
			_, ways := g.completion(n, len(open), -1)
			most = max(most, ways)
		}
		more, _ := g.completion(present, len(open), rng.Float64()*most)
		if more < 0 {
			return false
		}
		rng.Shuffle(len(open), func(i, k int) { open[i], open[k] = open[k], open[i] })
		for i, j := range open {
			b.decide(j, i < more)
		}
	}
	for _, j := range p.inputs {
		if p.optional[j] && b.undecided(j) {
			b.decide(j, rng.IntN(2) == 0)
		}
	}
	return true
}

// completion counts the ways to add open members to those present. It also
// returns how many the way numbered pick adds, or -1 if there is no such way.
func (g Group) completion(present, open int, pick float64) (more int, ways float64) {
	more, subsets := -1, 1.0 // of k among the open members
	for k := range min(open, g.Max) + 1 {
		if g.allows(present + k) {
			if ways <= pick && pick < ways+subsets {
				more = k
			}
			ways += subsets
		}
		subsets = subsets * float64(open-k) / float64(k+1)
	}
	return more, ways
}
