// Package gp is the surrogate: a small ensemble of Gaussian processes that
// differ in their lengthscales, tilt, noise, smoothness and output warp.
//
// [Space.Learn] updates the ensemble's hyperparameters, [Space.Fit] conditions
// it on data, and [Model.At] gives the belief at a point, with gradients.
// [Calculated] carries such beliefs through a formula. All are pure functions of
// their arguments, whatever the number of cores.
package gp

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"labagent/optimizer/domain"
)

// maxResults bounds the measurements that a model holds, and so its cost.
const maxResults = 1200

// ErrFit means that the numbers were too extreme to model.
var ErrFit = errors.New("the results could not be modelled")

// Model is an ensemble conditioned on data: the [Posterior] of what is measured.
type Model struct {
	space    *Space
	options  Options
	points   []domain.Point // the measured ones, then the bounds, then any that are assumed
	runs     []int          // of the first two
	values   []float64
	features columns
	members  []member
	followed []bool // by guide: whether any member has a use for it
	beliefs  sync.Pool
}

type member struct {
	settings
	hyper          Hyper
	warp           warp
	mean, variance float64   // of the prior
	tilted         []float64 // tilt·x, by point
	noises         []float64 // by measurement
	factor         cholesky
	whitened       []float64 // L⁻¹(z − mean − trend)
	alpha          []float64 // K⁻¹(z − mean − trend)
}

// Fit conditions the ensemble on the data, less its suspects. Without guides there
// must be some. An earlier model of the same output, if given, saves work and
// changes no result.
func (s *Space) Fit(e Ensemble, data Dataset, o Options, earlier *Model) (*Model, error) {
	data = data.Without(e.Suspects)
	order := data.Core(maxResults, o)
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(math.Abs(data.detail(a).Side), math.Abs(data.detail(b).Side)) })
	ob := observe(data.Pick(order), o)
	m := &Model{
		space: s, options: o, points: ob.Points, values: ob.Y, features: s.encode(ob.Points),
		members: make([]member, len(e.Members)), followed: make([]bool, len(o.Guides)),
	}
	for _, detail := range ob.Details {
		m.runs = append(m.runs, detail.Run)
	}
	shared := m.sharedPoints(earlier)
	for i, h := range e.Members {
		mb := &m.members[i]
		mb.hyper, mb.settings = h, s.settings(h, o)
		var before member
		if shared > 0 && o.Better == earlier.options.Better && i < len(earlier.members) && slices.Equal(h, earlier.members[i].hyper) {
			before = earlier.members[i]
			before.noises = before.noises[:shared]
		}
		m.condition(mb, &ob, before)
		if sum := mb.variance + mb.warp.unit + mb.warp.knee + floats.Sum(mb.alpha); math.IsNaN(sum) || math.IsInf(sum, 0) {
			return nil, ErrFit
		}
		for g, share := range mb.shares {
			m.followed[g] = m.followed[g] || share*mb.gain > 0
		}
	}
	return m, nil
}

// condition fits one member. The rows of before's factor serve as far as its noises agree.
func (m *Model) condition(mb *member, ob *observed, before member) {
	r := make([]float64, len(ob.Y))
	pr := ob.residuals(r, &mb.settings)
	mb.warp, mb.mean = pr.warp, pr.mean
	exact, kept := 0, 0
	for i, detail := range ob.Details {
		if mb.noises = append(mb.noises, ob.noise(i, &mb.settings, pr)); detail.Side == 0 {
			exact++
		}
	}
	for kept < min(exact, len(before.noises)) && before.noises[kept] == mb.noises[kept] {
		kept++
	}
	mb.factor = before.factor.head(kept)
	m.complete(mb, exact, func(i int, _ []float64) float64 { return mb.noises[i] })
	mb.factor.forward(r[:exact])
	mb.variance = pr.signalVariance(dot(r[:exact], r[:exact]), exact)
	m.complete(mb, len(r), func(i int, solved []float64) float64 {
		r[i], mb.noises[i] = mb.bound(r[i]-dot(solved, r), max(1-dot(solved, solved), 0), mb.noises[i], ob.Details[i].Side)
		return mb.noises[i]
	})
	mb.solve(r)
}

// bound returns the whitened residual and the noise of the measurement that has
// the effect of a bound: the mean and variance of the belief once it is cut off
// there. Above is how far the bound lies above the mean, and doubt is the share
// of the signal's variance that is left.
func (mb *member) bound(above, doubt, noise, side float64) (whitened, itsNoise float64) {
	sd := math.Sqrt(mb.variance * (doubt + noise))
	t := -side * above / sd
	hazard := -t - 1/t // φ(t)/Φ(t), far in the tail
	if t > -30 {
		hazard = distuv.UnitNormal.Prob(t) / distuv.UnitNormal.CDF(t)
	}
	pivot := (doubt + noise) / min(max(hazard*(hazard+t), 1e-9), 1)
	return side * mb.variance * hazard / sd * math.Sqrt(pivot), pivot - doubt
}

// sharedPoints counts the leading points that two models have in common.
func (m *Model) sharedPoints(other *Model) int {
	n := 0
	for other != nil && n < min(len(m.points), len(other.points)) && slices.Equal(m.points[n], other.points[n]) {
		n++
	}
	return n
}

// complete extends a member's factor to the first n points. Each one's noise may
// depend on its L⁻¹k.
func (m *Model) complete(mb *member, n int, noise func(i int, solved []float64) float64) {
	mb.tilted = make([]float64, len(m.points))
	mb.along(mb.tilted, m.features)
	gaps, slope := newColumns(len(m.features), n), make([]float64, n)
	for i := len(mb.factor.rows); i < n; i++ {
		for j, column := range m.features {
			m.space.features[j].gaps(gaps[j][:i], column[i], column)
		}
		row := make([]float64, i)
		squaredGaps(row, mb.tilted[i], mb.tilted)
		mb.correlate(row, slope, gaps)
		mb.factor.forward(row)
		mb.factor.push(row, noise(i, row))
	}
}

func (mb *member) solve(whitened []float64) {
	mb.whitened, mb.alpha = whitened, slices.Clone(whitened)
	mb.factor.backward(mb.alpha)
}

// assumedNoise is the noise of a value that is assumed and not measured. It is
// small even if measurements are noisy, or a batch would pile up on one spot.
const assumedNoise = 1e-6

// Assume implements [Posterior].
func (m *Model) Assume(points []domain.Point) Posterior { return m.assume(points) }

func (m *Model) assume(points []domain.Point) *Model {
	if len(points) == 0 {
		return m
	}
	return m.extend(m.members, points, func(*member) float64 { return 0 })
}

// Draw implements [Posterior], with one member.
func (m *Model) Draw(anchors []domain.Point, rng *rand.Rand) Posterior { return m.draw(anchors, rng) }

func (m *Model) draw(anchors []domain.Point, rng *rand.Rand) *Model {
	i := rng.IntN(len(m.members))
	return m.extend(m.members[i:i+1], anchors, func(mb *member) float64 { return math.Sqrt(mb.variance) * rng.NormFloat64() })
}

// extend adds points, each with a value given by its whitened residual: its
// surprise in view of all the points before it.
func (m *Model) extend(members []member, points []domain.Point, residual func(*member) float64) *Model {
	next := &Model{space: m.space, options: m.options, runs: m.runs, followed: m.followed, points: slices.Concat(m.points, points), members: slices.Clone(members)}
	next.features = m.space.encode(next.points)
	for i := range next.members {
		mb := &next.members[i]
		mb.factor = mb.factor.head(len(m.points))
		next.complete(mb, len(next.points), func(int, []float64) float64 { return assumedNoise })
		whitened := slices.Clip(mb.whitened)
		for range points {
			whitened = append(whitened, residual(mb))
		}
		mb.solve(whitened)
	}
	return next
}

// Warped implements [Posterior].
func (m *Model) Warped(y float64) []float64 {
	z := make([]float64, len(m.members))
	for i := range m.members {
		z[i], _ = m.members[i].warp.apply(y)
	}
	return z
}

// Lengthscales implements [Posterior].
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
