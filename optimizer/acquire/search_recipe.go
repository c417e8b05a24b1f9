package acquire

import (
	"math"
	"slices"

	"labagent/optimizer/domain"
	"labagent/pruning"
)

// confine works out each input's range from the domain, the region and the
// fixed values, and reports whether every input is left a value.
func (m *maximizer) confine(r Region) bool {
	d := m.Domain
	m.recipe = pruning.Problem{}
	for _, g := range d.Groups {
		m.recipe.Groups = append(m.recipe.Groups, pruning.Group(g))
	}
	for j, in := range d.Inputs {
		f := pruning.Feature{Name: in.Key}
		f.Lo, f.Hi = d.Range(j)
		member := slices.ContainsFunc(d.Groups, func(g domain.Group) bool { return slices.Contains(g.Members, j) })
		if f.Optional = f.Lo == 0 && (in.AllowZero || member); f.Optional {
			f.Lo = d.Dose(j)
		}
		if r.Lo != nil && in.Type != domain.Categorical {
			_, lo := m.levels(j, r.Lo[j])
			hi, _ := m.levels(j, r.Hi[j])
			f.Lo, f.Hi = max(f.Lo, lo), min(f.Hi, hi)
		}
		if x, fixed := m.Fixed[j]; fixed {
			f = pruning.Feature{Name: in.Key, Lo: x, Hi: x}
		}
		if f.Lo > f.Hi {
			if !f.Optional {
				return false
			}
			f = pruning.Feature{Name: in.Key}
		}
		m.recipe.Features = append(m.recipe.Features, f)
	}
	return true
}

// levels returns the values of input j on either side of x, or x if it is one.
func (m *maximizer) levels(j int, x float64) (floor, ceiling float64) {
	floor, _ = m.Domain.Adjacent(j, math.Nextafter(x, math.Inf(1)))
	_, ceiling = m.Domain.Adjacent(j, math.Nextafter(x, math.Inf(-1)))
	return floor, ceiling
}

// level returns the value of input j that is nearest to x.
func (m *maximizer) level(j int, x float64) float64 {
	floor, ceiling := m.levels(j, x)
	if x-floor < ceiling-x {
		return floor
	}
	return ceiling
}

// support is the part of the region that has just the ingredients of p.
func (m *maximizer) support(p domain.Point) pruning.Box {
	b := pruning.Box{Lo: make([]float64, len(p)), Hi: make([]float64, len(p))}
	for j, f := range m.recipe.Features {
		if !f.Optional || p[j] != 0 {
			b.Lo[j], b.Hi[j] = f.Lo, f.Hi
		}
	}
	return b
}

// inside reports whether p is in the region, but for rounding error.
func (m *maximizer) inside(p domain.Point) bool {
	for j, f := range m.recipe.Features {
		slack := 1e-12 * (f.Hi - f.Lo)
		if (p[j] < f.Lo-slack || p[j] > f.Hi+slack) && (!f.Optional || p[j] != 0) {
			return false
		}
	}
	return true
}

func (m *maximizer) optional(j int) bool { return m.recipe.Features[j].Optional }

// nonconvex reports whether a nonlinear constraint bears on an ingredient. The
// relaxation is then not convex, and pruning from it is not enough.
func (m *maximizer) nonconvex() bool {
	return slices.ContainsFunc(m.Domain.Nonlinear, func(n domain.Nonlinear) bool {
		return slices.ContainsFunc(n.Inputs, m.optional)
	})
}

// prune maximises the relaxation from each start, and makes a recipe of the
// best. It returns no point if there is nothing to choose, or at a dead end.
func (m *maximizer) prune(starts, known []scored) Found {
	p := m.recipe
	if len(starts) == 0 || !slices.ContainsFunc(p.Features, func(f pruning.Feature) bool { return f.Optional }) {
		return Found{}
	}
	p.Project, p.Each = m.project, m.each
	p.Score = func(x []float64) float64 { return m.score(x, nil) }
	p.Improve = func(x []float64, within pruning.Box, evaluations int) ([]float64, float64) {
		top := m.climb(x, within, evaluations)
		return top.point, top.value
	}
	p.Round = func(x []float64) ([]float64, float64, bool) {
		made := m.makeRunnable(x, x, false)
		return made.point, made.value, made.point != nil
	}
	relaxed := m.rank(len(starts), func(i int) scored { return m.climb(starts[i].point, p.Relaxation(), climbBudget) })
	if len(relaxed) == 0 {
		return Found{}
	}
	var recipes [][]float64
	for _, s := range known[:min(len(known), 4*m.Starts)] {
		recipes = append(recipes, s.point)
	}
	x, trace, err := p.Prune(m.ctx, m.Pruning, relaxed[0].point, recipes...)
	if err != nil {
		return Found{}
	}
	return Found{Point: x, Value: trace.Final, Trace: &trace}
}
