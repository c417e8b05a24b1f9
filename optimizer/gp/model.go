// Package gp is the surrogate: a small ensemble of Gaussian processes that
// differ in their lengthscales, tilt, noise, smoothness and output warp.
//
// [Space.Learn] updates the ensemble's hyperparameters, [Space.Fit] conditions
// it on data, and [Model.At] gives the belief at a point, with gradients. All
// are pure functions of their arguments, whatever the number of cores.
package gp

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"labagent/optimizer/domain"
)

// maxResults bounds the measurements that a model holds, and so its cost.
const maxResults = 1200

// ErrFit means that the numbers were too extreme to model.
var ErrFit = errors.New("the results could not be modelled")

// Model is an ensemble conditioned on data. It never changes, and is safe for
// concurrent use.
type Model struct {
	space    *Space
	points   []domain.Point // the measured ones, then any that are assumed
	features columns
	members  []member
	beliefs  sync.Pool
}

type member struct {
	settings
	hyper          Hyper
	warp           warp
	mean, variance float64   // of the prior
	tilted         []float64 // tilt·x, by point
	factor         cholesky
	whitened       []float64 // L⁻¹(z − mean)
	alpha          []float64 // K⁻¹(z − mean)
}

// Fit conditions the ensemble on the data, of which there must be some. An
// earlier model of the same output, if given, saves work and changes no result.
func (s *Space) Fit(e Ensemble, data Dataset, o Options, earlier *Model) (*Model, error) {
	data = data.pick(data.Core(maxResults, o))
	m := &Model{space: s, points: data.Points, features: s.encode(data.Points), members: make([]member, len(e.Members))}
	outputs, shared := newOutputs(data.Y), m.sharedPoints(earlier)
	for i, h := range e.Members {
		mb := &m.members[i]
		mb.hyper, mb.settings = h, s.settings(h, o)
		if shared > 0 && i < len(earlier.members) && slices.Equal(h, earlier.members[i].hyper) {
			mb.factor = earlier.members[i].factor.head(shared)
		}
		m.complete(mb, mb.noise)
		z := make([]float64, len(data.Y))
		mb.warp, _ = outputs.warp(z, mb.power)
		mb.mean = o.priorMean(z)
		floats.AddConst(-mb.mean, z)
		mb.factor.forward(z)
		mb.variance = signalVariance(dot(z, z), len(z))
		mb.solve(z)
		if sum := mb.variance + mb.warp.unit + mb.warp.knee + floats.Sum(mb.alpha); math.IsNaN(sum) || math.IsInf(sum, 0) {
			return nil, ErrFit
		}
	}
	return m, nil
}

// sharedPoints counts the leading points that two models have in common.
func (m *Model) sharedPoints(other *Model) int {
	n := 0
	for other != nil && n < min(len(m.points), len(other.points)) && slices.Equal(m.points[n], other.points[n]) {
		n++
	}
	return n
}

// complete extends a member's factor to all of the model's points.
func (m *Model) complete(mb *member, noise float64) {
	n := len(m.points)
	gaps, slope := newColumns(len(m.features), n), make([]float64, n)
	mb.tilted = make([]float64, n)
	mb.along(mb.tilted, m.features)
	for i := len(mb.factor.rows); i < n; i++ {
		for j, column := range m.features {
			m.space.features[j].gaps(gaps[j][:i], column[i], column)
		}
		row := make([]float64, i)
		squaredGaps(row, mb.tilted[i], mb.tilted)
		mb.correlate(row, slope, gaps)
		mb.factor.push(row, 1, noise)
	}
}

func (mb *member) solve(whitened []float64) {
	mb.whitened, mb.alpha = whitened, slices.Clone(whitened)
	mb.factor.backward(mb.alpha)
}

// assumedNoise is the noise of a value that is assumed and not measured. It is
// small even if measurements are noisy, or a batch would pile up on one spot.
const assumedNoise = 1e-6

// Assume returns the model as it will be if the points turn out as predicted:
// the same mean, and no doubt left at those points.
func (m *Model) Assume(points []domain.Point) *Model {
	if len(points) == 0 {
		return m
	}
	return m.extend(m.members, points, func(*member) float64 { return 0 })
}

// Draw returns a model whose mean is a random function from the posterior of
// one member: exactly so at the anchors, and interpolated between them.
func (m *Model) Draw(anchors []domain.Point, rng *rand.Rand) *Model {
	i := rng.IntN(len(m.members))
	return m.extend(m.members[i:i+1], anchors, func(mb *member) float64 { return math.Sqrt(mb.variance) * rng.NormFloat64() })
}

// extend adds points, each with a value given by its whitened residual: its
// surprise in view of all the points before it.
func (m *Model) extend(members []member, points []domain.Point, residual func(*member) float64) *Model {
	next := &Model{space: m.space, points: slices.Concat(m.points, points), members: slices.Clone(members)}
	next.features = m.space.encode(next.points)
	for i := range next.members {
		mb := &next.members[i]
		mb.factor = mb.factor.head(len(m.points))
		next.complete(mb, assumedNoise)
		whitened := slices.Clip(mb.whitened)
		for range points {
			whitened = append(whitened, residual(mb))
		}
		mb.solve(whitened)
	}
	return next
}

// Warped returns an output value on the scale of each member's beliefs.
func (m *Model) Warped(y float64) []float64 {
	z := make([]float64, len(m.members))
	for i := range m.members {
		z[i] = m.members[i].warp.apply(y)
	}
	return z
}

// Lengthscales returns, for each of the space's inputs, the distance over which
// the output changes, as a share of the input's range.
func (m *Model) Lengthscales() []float64 {
	features := m.space.features
	lengths := make([]float64, features[len(features)-1].input+1)
	for j, f := range features {
		if f.byName != nil {
			continue
		}
		logWeight := 0.0
		for i := range m.members {
			mb := &m.members[i]
			logWeight += math.Log(mb.weights[j]+mb.tilt[j]*mb.tilt[j]) / float64(len(m.members))
		}
		lengths[f.input] = math.Exp(-logWeight / 2)
	}
	return lengths
}

// HeldOut returns, for each measurement of the model, the mean and deviation
// with which the others predict it, measurement noise included.
func (m *Model) HeldOut() (mean, sd []float64) {
	n := len(m.points)
	mean, sd = make([]float64, n), make([]float64, n)
	column := make([]float64, n)
	for i, p := range m.points {
		b := m.At(p)
		for k := range m.members {
			mb := &m.members[k]
			clear(column)
			column[i] = 1
			mb.factor.forward(column)
			precision := dot(column, column) // (K⁻¹)ᵢᵢ
			measured := b.Members[k].Mean + mb.noise*mb.alpha[i]
			b.Members[k] = Normal{Mean: measured - mb.alpha[i]/precision, SD: math.Sqrt(mb.variance / precision)}
		}
		mean[i], sd[i] = b.Moments()
		b.Release()
	}
	return mean, sd
}
