package gp

import (
	"math"

	"labagent/optimizer/domain"
)

// minVariance, a share of the prior's, is where rounding error takes over.
const minVariance = 1e-12

// Normal is one member's belief about the noise-free output, on its own warped scale.
type Normal struct {
	Mean, SD float64
	// ByMean and BySD are for the caller to set: the derivatives of its score.
	ByMean, BySD float64
}

// Belief is a model's view of one point. It borrows memory from the model, so
// that a search allocates nothing: call Release when done.
type Belief struct {
	Members []Normal

	model      *Model
	at, stride []float64 // the point's features, and their derivatives
	gaps       columns   // by feature
	solved     columns   // by member: L⁻¹k
	slopes     columns   // by member: ∂k/∂r²
	scratch    []float64
}

// At returns the belief at p.
func (m *Model) At(p domain.Point) *Belief {
	b, ok := m.beliefs.Get().(*Belief)
	if !ok {
		n, features, members := len(m.points), len(m.features), len(m.members)
		b = &Belief{
			Members: make([]Normal, members), model: m, scratch: make([]float64, n),
			at: make([]float64, features), stride: make([]float64, features),
			gaps: newColumns(features, n), solved: newColumns(members, n), slopes: newColumns(members, n),
		}
	}
	for j, column := range m.features {
		f := &m.space.features[j]
		b.at[j], b.stride[j] = f.at(p)
		f.gaps(b.gaps[j], b.at[j], column)
	}
	for i := range m.members {
		mb, k := &m.members[i], b.solved[i]
		squaredGaps(k, dot(mb.tilt, b.at), mb.tilted)
		mb.correlate(k, b.slopes[i], b.gaps)
		mean := mb.mean + dot(k, mb.alpha)
		mb.factor.forward(k)
		b.Members[i] = Normal{Mean: mean, SD: math.Sqrt(mb.variance * max(1-dot(k, k), minVariance))}
	}
	return b
}

// Release ends the use of b.
func (b *Belief) Release() { b.model.beliefs.Put(b) }

// AddGradient adds to grad the gradient, by input and in real units, of a score
// whose derivatives the caller has set in b.Members. With J = ∂k/∂x,
//
//	∇mean = Jᵀ·alpha,  ∇sd = −variance·JᵀK⁻¹k / sd
func (b *Belief) AddGradient(grad []float64) {
	m, c := b.model, b.scratch
	for i, n := range b.Members {
		if n.ByMean == 0 && n.BySD == 0 {
			continue
		}
		mb := &m.members[i]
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
}

// hermite is the three-point Gauss-Hermite rule, exact for an unwarped output.
var hermite = [3]struct{ node, weight float64 }{{0, 2.0 / 3}, {-1.7320508075688772, 1.0 / 6}, {1.7320508075688772, 1.0 / 6}}

// Moments returns the mean and deviation of the whole ensemble's belief, in the
// output's units.
func (b *Belief) Moments() (mean, sd float64) {
	var total, squares float64
	for i, n := range b.Members {
		for _, h := range hermite { // Welford's update, which a large offset does not spoil
			y, _ := b.model.members[i].warp.invert(n.Mean + h.node*n.SD)
			total += h.weight
			step := y - mean
			mean += step * (h.weight / total)
			squares += h.weight * step * (y - mean)
		}
	}
	return mean, max(math.Sqrt(squares/total), 1e-15*math.Abs(mean), 1e-150)
}

// AddMomentGradient is AddGradient for a score of the Moments, which n holds
// along with the score's derivatives by them.
func (b *Belief) AddMomentGradient(grad []float64, n Normal) {
	for i := range b.Members {
		own := &b.Members[i]
		own.ByMean, own.BySD = 0, 0
		for _, h := range hermite {
			y, slope := b.model.members[i].warp.invert(own.Mean + h.node*own.SD)
			d := (n.ByMean + n.BySD*(y-n.Mean)/n.SD) * slope * h.weight / float64(len(b.Members))
			own.ByMean += d
			own.BySD += d * h.node
		}
	}
	b.AddGradient(grad)
}

// Predict returns the Moments at p.
func (m *Model) Predict(p domain.Point) (mean, sd float64) {
	b := m.At(p)
	defer b.Release()
	return b.Moments()
}
