package acquire

import (
	"math"
	"math/rand/v2"
	"slices"

	"labagent/optimizer/domain"
)

// samples scores points spread over the region, and points near those of
// Around. They keep the counts, but may lie between steps.
func (m *maximizer) samples() []scored {
	near := 0
	if len(m.Around) > 0 {
		near = m.Samples / 3
	}
	d, spread := m.Domain, m.Samples-near
	var strata [][]int // of a Latin hypercube, which constraints would undo
	if len(d.Linear)+len(d.Groups)+len(d.Nonlinear) == 0 {
		for range d.Inputs {
			strata = append(strata, m.rng.Perm(spread))
		}
	}
	seed := m.rng.Uint64()
	return m.rank(m.Samples, func(i int) scored {
		rng := rand.New(rand.NewPCG(seed, uint64(i)*0x9e3779b97f4a7c15))
		var p domain.Point
		switch {
		case i >= spread:
			p = m.perturb(rng, i-spread)
		case strata != nil:
			u := make([]float64, len(strata))
			for j := range u {
				u[j] = (float64(strata[j][i]) + rng.Float64()) / float64(spread)
			}
			p = m.intoRegion(d.FromUnit(u))
		default:
			drawn, err := d.Draw(rng, m.Fixed)
			if err != nil {
				return scored{}
			}
			p = m.intoRegion(drawn)
		}
		for j := range p {
			p[j] = m.level(j, p[j])
		}
		for j, x := range m.Fixed {
			p[j] = x
		}
		p, ok := m.project(p, m.support(p))
		if !ok || !m.keepsCounts(p) || !m.keepsLogic(p) {
			return scored{}
		}
		return m.at(p)
	})
}

// keepsCounts reports whether p keeps the counts of every group.
func (m *maximizer) keepsCounts(p domain.Point) bool {
	return !slices.ContainsFunc(m.Domain.Groups, func(g domain.Group) bool { return !g.Holds(p) })
}

// intoRegion maps a point of the whole domain into the region.
func (m *maximizer) intoRegion(p domain.Point) domain.Point {
	for j, f := range m.recipe.Features {
		r := m.scales[j]
		lo, hi := m.Domain.Range(j)
		if f.Optional {
			lo = m.Domain.Dose(j)
		}
		if (f.Lo > lo || f.Hi < hi) && (!f.Optional || p[j] != 0) {
			share := (r.unit(p[j]) - r.unit(lo)) / (r.unit(hi) - r.unit(lo))
			p[j] = r.real(r.unit(f.Lo) + share*(r.unit(f.Hi)-r.unit(f.Lo)))
		}
	}
	return p
}

// perturb returns the ith point near Around. The better ones are used more.
// With many inputs only a few move, as a step in all at once goes astray.
func (m *maximizer) perturb(rng *rand.Rand, i int) domain.Point {
	pick := rng.Float64()
	if i == 0 {
		pick = 0
	}
	p := slices.Clone(m.Around[int(pick*pick*float64(len(m.Around)))])
	reach, moving := 0.3*math.Pow(0.03, rng.Float64()), 6/float64(len(p))
	var present, absent []int
	for j, r := range m.scales {
		switch {
		case r.nominal:
			if p[j] < 0 || rng.Float64() < 0.25 {
				p[j] = float64(rng.IntN(len(m.Domain.Inputs[j].Names)))
			}
		case m.optional(j) && p[j] == 0:
			absent = append(absent, j)
		default:
			if rng.Float64() < moving {
				f := m.recipe.Features[j]
				p[j] = min(max(r.real(r.unit(p[j])+reach*rng.NormFloat64()), f.Lo), f.Hi)
			}
			if m.optional(j) {
				present = append(present, j)
			}
		}
	}
	if len(present) > 0 && len(absent) > 0 && rng.IntN(2) == 0 {
		out, in := present[rng.IntN(len(present))], absent[rng.IntN(len(absent))]
		p[out], p[in] = 0, max(p[out], m.recipe.Features[in].Lo)
	}
	return p
}

// separated picks the best samples that are not so close as to share a peak.
func (m *maximizer) separated(samples []scored) (starts []scored) {
	const near = 0.1
	var places [][]float64
	for _, s := range samples {
		u := m.unit(s.point)
		if !slices.ContainsFunc(places, func(v []float64) bool { return m.distance(u, v) < near*near }) {
			starts, places = append(starts, s), append(places, u)
		}
		if len(starts) == m.Starts {
			break
		}
	}
	return starts
}
