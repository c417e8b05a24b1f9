package acquire

import (
	"maps"
	"math"
	"slices"

	"labagent/optimizer/domain"
)

const (
	// leastMove is the share of its range by which a continuous input steps off a
	// point that is taken. Steps finer than this count as continuous.
	leastMove = 0.005
	// fewLevels is the most values that an input tries all of in one move.
	fewLevels = 16
)

// shortClimb climbs a few steps, to tell which starts are worth more.
func (m *maximizer) shortClimb(start scored) scored {
	top := m.climb(start.point, m.support(start.point), climbBudget/5+1)
	if m.keepsLogic(top.point) {
		return top
	}
	if p, ok := m.round(top.point, m.Fixed); ok {
		if top = m.at(p); top.beats(start) {
			return top
		}
	}
	return start
}

// refine alternates climbs and discrete moves for as long as that pays.
func (m *maximizer) refine(p domain.Point) (best scored) {
	for range 4 {
		top := m.climb(p, m.support(p), climbBudget)
		made := m.makeRunnable(top.point, top.point, true)
		if !m.keepsLogic(top.point) { // rounding may have taken the wrong side of an "or"
			if other := m.makeRunnable(p, top.point, true); other.beats(made) {
				made = other
			}
		}
		if !made.beats(best) {
			break
		}
		if best, p = made, made.point; !m.rearranged(top.point, p) {
			break
		}
	}
	return best
}

// rearranged reports whether two points differ in a category or an ingredient.
func (m *maximizer) rearranged(p, q domain.Point) bool {
	for j, r := range m.scales {
		if r.nominal && p[j] != q[j] || m.optional(j) && (p[j] == 0) != (q[j] == 0) {
			return true
		}
	}
	return false
}

// makeRunnable turns the top of a climb into the best point nearby that can be run:
// rounded, feasible and not taken. It sets out from the top itself or from a
// point on the way there. Ingredients come and go only if free.
func (m *maximizer) makeRunnable(from, top domain.Point, free bool) scored {
	pins := map[int]float64{}
	maps.Copy(pins, m.Fixed)
	for j, x := range top {
		if !free && m.optional(j) && x == 0 {
			pins[j] = 0
		}
	}
	p, ok := m.round(from, pins)
	if !ok {
		return scored{}
	}
	if !m.keepsLogic(top) {
		if q, ok := m.round(m.approach(p, top), pins); ok {
			p = q
		}
	}
	start := m.at(p)
	// The other inputs make up for those that rounding or logic has moved.
	b, moved, movable := m.support(p), false, false
	for j := range p {
		shifted := math.Abs(p[j]-top[j]) > 1e-6*m.scales[j].slope(p[j])
		if m.stepped(j) || shifted && m.inLogic(j) {
			b.Lo[j], b.Hi[j], moved = p[j], p[j], moved || shifted
		}
		movable = movable || b.Lo[j] < b.Hi[j]
	}
	if moved && movable {
		if q, ok := m.round(m.climb(p, b, climbBudget/2+1).point, pins); ok {
			if again := m.at(q); again.beats(start) {
				start = again
			}
		}
	}
	return m.localSearch(start, pins, free)
}

// approach moves each number of p in turn towards top, by bisection, as far as
// p stays feasible.
func (m *maximizer) approach(p, top domain.Point) domain.Point {
	p = slices.Clone(p)
	for j, r := range m.scales {
		if r.nominal || m.optional(j) && p[j] == 0 {
			continue
		}
		good, bad := p[j], max(top[j], m.recipe.Features[j].Lo)
		for range 30 {
			middle := (good + bad) / 2
			if p[j] = m.level(j, middle); m.Domain.Feasible(p) {
				good = p[j]
			} else {
				bad = middle
			}
		}
		p[j] = good
	}
	return p
}

func (m *maximizer) round(p domain.Point, pins map[int]float64) (domain.Point, bool) {
	p, ok := m.Domain.Nearest(p, pins)
	return p, ok && m.inside(p)
}

func (m *maximizer) stepped(j int) bool {
	in := &m.Domain.Inputs[j]
	return in.Type != domain.Continuous || in.Step > 0 || in.Resolution > leastMove*m.scales[j].span
}

// keepsLogic reports whether p keeps the conditions that a climb cannot follow.
func (m *maximizer) keepsLogic(p domain.Point) bool {
	return !slices.ContainsFunc(m.Domain.Nonlinear, func(n domain.Nonlinear) bool { return len(n.Curves) == 0 && !n.Holds(p) })
}

// inLogic reports whether input j is in such a condition.
func (m *maximizer) inLogic(j int) bool {
	return slices.ContainsFunc(m.Domain.Nonlinear, func(n domain.Nonlinear) bool {
		return len(n.Curves) == 0 && slices.Contains(n.Inputs, j)
	})
}

// localSearch is a best-first search by discrete moves. It passes through taken
// points, and ends when the best that is not taken has no better neighbour.
func (m *maximizer) localSearch(start scored, pins map[int]float64, free bool) (best scored) {
	if !m.taken(start.point) {
		best = start
	}
	seen := map[string]bool{start.point.Key(): true}
	for open := []scored{start}; len(open) > 0 && !best.beats(open[0]) && m.ctx.Err() == nil; open = bestFirst(open) {
		from, blocked := open[0].point, m.taken(open[0].point)
		if len(seen) > m.Samples && (best.point != nil || len(seen) > 10*m.Samples) {
			break
		}
		open = open[1:]
		for j := range from {
			if _, pinned := pins[j]; pinned || !blocked && !m.stepped(j) && (!free || !m.optional(j)) {
				continue
			}
			for _, x := range m.alternatives(j, from[j], blocked) {
				if m.optional(j) && !free && x == 0 {
					continue
				}
				for _, p := range m.moves(from, j, x, pins, blocked) {
					key := p.Key()
					if seen[key] {
						continue
					}
					seen[key] = true
					if next := m.at(p); next.beats(best) {
						if open = append(open, next); !m.taken(p) {
							best = next
						}
					}
				}
			}
		}
	}
	return best
}

// alternatives lists the values that input j may move to from x.
func (m *maximizer) alternatives(j int, x float64, blocked bool) (values []float64) {
	in, r, f := &m.Domain.Inputs[j], m.scales[j], m.recipe.Features[j]
	below, above := m.Domain.Adjacent(j, x)
	switch {
	case r.nominal:
		for k := range in.Names {
			values = append(values, float64(k))
		}
	case in.Type == domain.Discrete && len(in.Values) <= fewLevels:
		values = slices.Clone(in.Values)
	case m.stepped(j):
		values = []float64{below, above}
	case blocked:
		values = []float64{m.level(j, r.real(r.unit(x)-leastMove)), m.level(j, r.real(r.unit(x)+leastMove))}
	}
	if f.Optional {
		values = append(values, 0, min(max(x, f.Lo), f.Hi))
	}
	return slices.DeleteFunc(values, func(v float64) bool { return v == x || (v < f.Lo || v > f.Hi) && (!f.Optional || v != 0) })
}

// moves lists feasible points like from, but with input j at x. Where that
// breaks a linear constraint, each other input in it tries to make up the
// difference. The domain's costlier rounding is the last resort.
func (m *maximizer) moves(from domain.Point, j int, x float64, pins map[int]float64, blocked bool) (points []domain.Point) {
	d, p := m.Domain, slices.Clone(from)
	if p[j] = x; d.Feasible(p) {
		return []domain.Point{d.Tidy(p)}
	}
	for _, row := range d.Linear {
		for k, c := range row.Coefficients {
			if _, pinned := pins[k]; pinned || k == j || c == 0 || row.Coefficients[j] == 0 {
				continue
			}
			q := slices.Clone(p)
			if q[k] = m.level(k, q[k]-(x-from[j])*row.Coefficients[j]/c); m.inside(q) && d.Feasible(q) {
				points = append(points, d.Tidy(q))
			}
		}
	}
	if len(points) > 0 || !blocked && len(d.Nonlinear) == 0 && d.Inputs[j].Type == domain.Continuous {
		return points
	}
	pins = maps.Clone(pins)
	pins[j] = x
	if p, ok := m.round(p, pins); ok {
		points = append(points, p)
	}
	return points
}
