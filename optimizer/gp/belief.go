package gp

import (
	"math"
	"slices"

	"labagent/optimizer/domain"
)

// minVariance, a share of the prior's, is where rounding error takes over.
const minVariance = 1e-12

// belief is a Model's Belief.
type belief struct {
	members []Normal

	model      *Model
	point      domain.Point
	at, stride []float64 // the point's features, and their derivatives
	gaps       columns   // by feature
	solved     columns   // by member: L⁻¹k
	slopes     columns   // by member: ∂k/∂r²
	scratch    []float64
	// By guide: its prediction, and a score's derivative by that. By member: the
	// derivative of its trend by its blend of the guides.
	guided, byGuide, byBlend []float64
}

// At implements [Posterior].
func (m *Model) At(p domain.Point) Belief { return m.at(p) }

func (m *Model) at(p domain.Point) *belief {
	b := m.meanAt(p)
	for i := range m.members {
		mb, k := &m.members[i], b.solved[i]
		mb.factor.forward(k)
		b.members[i].SD = math.Sqrt(mb.variance * max(1-dot(k, k), minVariance))
	}
	return b
}

// meanAt leaves out the deviations, which cost the square of the results.
func (m *Model) meanAt(p domain.Point) *belief {
	b, ok := m.beliefs.Get().(*belief)
	if !ok {
		n, features, members, guides := len(m.points), len(m.features), len(m.members), len(m.options.Guides)
		b = &belief{
			members: make([]Normal, members), model: m, scratch: make([]float64, n),
			at: make([]float64, features), stride: make([]float64, features),
			gaps: newColumns(features, n), solved: newColumns(members, n), slopes: newColumns(members, n),
			guided: make([]float64, guides), byGuide: make([]float64, guides), byBlend: make([]float64, members),
		}
	}
	b.point = p
	for j, column := range m.features {
		f := &m.space.features[j]
		b.at[j], b.stride[j] = f.at(p)
		f.gaps(b.gaps[j], b.at[j], column)
	}
	for s, used := range m.followed {
		if used {
			b.guided[s] = m.options.guided(s, p)
		}
	}
	for i := range m.members {
		mb, k := &m.members[i], b.solved[i]
		squaredGaps(k, dot(mb.tilt, b.at), mb.tilted)
		mb.correlate(k, b.slopes[i], b.gaps)
		var trend float64
		trend, b.byBlend[i] = mb.trend(b.guided, mb.warp)
		b.members[i] = Normal{Mean: mb.mean + trend + dot(k, mb.alpha)}
	}
	return b
}

func (b *belief) Members() []Normal { return b.members }

func (b *belief) Release() { b.model.beliefs.Put(b) }

// AddGradient has, with J = ∂k/∂x,
//
//	∇mean = Jᵀ·alpha + ∇trend,  ∇sd = −variance·JᵀK⁻¹k / sd
func (b *belief) AddGradient(grad []float64) {
	m, c := b.model, b.scratch
	clear(b.byGuide)
	for i, n := range b.members {
		if n.ByMean == 0 && n.BySD == 0 {
			continue
		}
		mb := &m.members[i]
		add(b.byGuide, mb.shares, n.ByMean*b.byBlend[i])
		copy(c, b.solved[i])
		bySolved := 0.0
		if n.BySD != 0 && n.SD > math.Sqrt(mb.variance*minVariance) {
			mb.factor.backward(c)
			bySolved = -n.BySD * mb.variance / n.SD
		}
		sum := 0.0
		for k, slope := range b.slopes[i] {
			c[k] = (n.ByMean*mb.alpha[k] + bySolved*c[k]) * slope
			sum += c[k]
		}
		alongTilt := dot(mb.tilt, b.at)*sum - dot(c, mb.tilted)
		for j, stride := range b.stride {
			if stride != 0 {
				alongAxis := b.at[j]*sum - dot(c, m.features[j])
				grad[m.space.features[j].input] += 2 * stride * (mb.weights[j]*alongAxis + mb.tilt[j]*alongTilt)
			}
		}
	}
	for s, by := range b.byGuide {
		if by != 0 {
			m.options.addGuideGradient(s, b.point, by, grad)
		}
	}
}

// hermite is the three-point Gauss-Hermite rule, exact for an unwarped output.
var hermite = [3]struct{ node, weight float64 }{{0, 2.0 / 3}, {-1.7320508075688772, 1.0 / 6}, {1.7320508075688772, 1.0 / 6}}

func (b *belief) Moments() (mean, sd float64) {
	var total, squares float64
	for i, n := range b.members {
		for _, h := range hermite { // Welford's update, which a large offset does not spoil
			y, _ := b.model.members[i].warp.invert(n.Mean + h.node*n.SD)
			total += h.weight
			step := y - mean
			mean += step * (h.weight / total)
			squares += h.weight * step * (y - mean)
		}
	}
	return mean, aboveRounding(math.Sqrt(squares/total), mean)
}

// aboveRounding keeps a deviation fit to divide by.
func aboveRounding(sd, mean float64) float64 { return max(sd, 1e-15*math.Abs(mean), 1e-150) }

func (b *belief) AddMomentGradient(grad []float64, n Normal) {
	for i := range b.members {
		own := &b.members[i]
		own.ByMean, own.BySD = 0, 0
		for _, h := range hermite {
			y, slope := b.model.members[i].warp.invert(own.Mean + h.node*own.SD)
			d := (n.ByMean + n.BySD*(y-n.Mean)/n.SD) * slope * h.weight / float64(len(b.members))
			own.ByMean += d
			own.BySD += d * h.node
		}
	}
	b.AddGradient(grad)
}

// HeldOut implements [Posterior].
func (m *Model) HeldOut(run int, p domain.Point) Belief { return m.heldOut(run, p) }

func (m *Model) heldOut(run int, p domain.Point) *belief {
	b, i := m.at(p), slices.Index(m.runs, run)
	for k := range m.members {
		mb, n := &m.members[k], &b.members[k]
		if i < 0 {
			n.SD = math.Sqrt(n.SD*n.SD + mb.variance*mb.noise)
			continue
		}
		precision := mb.factor.precision(i, b.scratch)
		measured := n.Mean + mb.noises[i]*mb.alpha[i]
		*n = Normal{Mean: measured - mb.alpha[i]/precision, SD: math.Sqrt(mb.variance / precision)}
	}
	return b
}
