package gp

import (
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// likelihood scores hyperparameters on one dataset. It is not safe for
// concurrent use, but its forks are independent and share the gaps.
type likelihood struct {
	observed
	space    *Space
	features columns
	gaps     columns // of every pair, packed as the rows of the factor are

	k, slope, tilted, residual []float64
	factor                     cholesky
	prior                      prior
}

func newLikelihood(s *Space, data Dataset, o Options) *likelihood {
	n := len(data.Y)
	l := likelihood{observed: observe(data, o), space: s, features: s.encode(data.Points), gaps: newColumns(len(s.features), pairs(n))}
	for j, column := range l.features {
		for i, x := range column {
			s.features[j].gaps(l.gaps[j][pairs(i):pairs(i+1)], x, column)
		}
	}
	return l.fork()
}

func pairs(n int) int { return n * (n - 1) / 2 }

func (l likelihood) fork() *likelihood {
	n := len(l.outputs.logs)
	l.k, l.slope = make([]float64, pairs(n)), make([]float64, pairs(n))
	l.tilted, l.residual = make([]float64, n), make([]float64, n)
	l.factor = cholesky{}
	return &l
}

// at returns the log marginal likelihood, which but for a constant is
//
//	−½·ln det K − ½·(n + ν)·ln(ν·s₀ + rᵀK⁻¹r) + ½·ν·ln s₀ + the warp's log Jacobian
func (l *likelihood) at(h Hyper) float64 {
	set := l.space.settings(h, l.options)
	set.along(l.tilted, l.features)
	for i, t := range l.tilted {
		squaredGaps(l.k[pairs(i):pairs(i+1)], t, l.tilted)
	}
	set.correlate(l.k, l.slope, l.gaps)
	l.prior = l.residuals(l.residual, &set)
	l.factor = cholesky{l.factor.rows[:0], l.factor.inverse[:0]}
	for i := range l.residual {
		row := l.k[pairs(i):pairs(i+1)]
		l.factor.forward(row)
		l.factor.push(row, l.noise(i, &set, l.prior))
	}
	return l.whiten() - 0.5*l.factor.logDet()
}

// dataTerm is the part of the likelihood that is left if K stays as it last was.
func (l *likelihood) dataTerm(h Hyper) float64 {
	set := l.space.settings(h, l.options)
	l.prior = l.residuals(l.residual, &set)
	return l.whiten()
}

// whiten turns l.residual into L⁻¹r, and returns the dataTerm.
func (l *likelihood) whiten() float64 {
	l.factor.forward(l.residual)
	return l.prior.logDensity(dot(l.residual, l.residual), len(l.residual))
}

// gradient fills grad at the h last given to at, which must have no tilt, by
// ½·tr[(aaᵀ/s² − K⁻¹)·∂K] with a = K⁻¹r. For what changes only the residuals
// and the diagonal of K, a difference is as cheap.
func (l *likelihood) gradient(h Hyper, grad []float64) {
	set := l.space.settings(h, l.options)
	byPair, byDiagonal := l.sensitivity()
	clear(grad)
	moved := slices.Clone(h)
	for at := range h {
		if at != atNoise && at != atPower && at != atShared && at < l.space.kernelSize() {
			continue
		}
		const step = 1e-4
		for _, sign := range []float64{1, -1} {
			moved[at] = h[at] + sign*step
			value, set := l.dataTerm(moved), l.space.settings(moved, l.options)
			for i, by := range byDiagonal {
				value += by * l.noise(i, &set, l.prior)
			}
			grad[at] += sign * value / (2 * step)
		}
		moved[at] = h[at]
	}

	// ∂k/∂logit(rough) = (1 − rough)·rough·(Matérn − smooth), and k is linear in rough.
	difference, unused := make([]float64, len(byPair)), make([]float64, len(byPair))
	for _, end := range []struct{ rough, sign float64 }{{1, 1}, {0, -1}} {
		pure := kernel{weights: set.weights, rough: end.rough}
		clear(difference)
		pure.correlate(difference, unused, l.gaps)
		grad[atRough] += end.sign * dot(byPair, difference) * set.rough * (1 - set.rough) * roughSD
	}

	_, byShared, _ := l.options.stretch(h)
	floats.Mul(byPair, l.slope)
	for j, w := range set.weights {
		byLogLength := -2 * w * dot(byPair, l.gaps[j])
		grad[atLengths+j] = h.spread() * byLogLength
		grad[atSpread] += spreadSD * h[atLengths+j] * grad[atLengths+j]
		grad[atShared] += byShared * byLogLength
	}
}

// sensitivity returns the likelihood's derivative by each pair's correlation,
// and by each entry of the diagonal.
func (l *likelihood) sensitivity() (byPair, byDiagonal []float64) {
	a, n := l.residual, len(l.residual)
	variance := l.prior.signalVariance(dot(a, a), n)
	l.factor.backward(a)
	inverse := blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: n, Stride: n, Data: make([]float64, n*n)}
	for i, row := range l.factor.rows {
		for j, v := range row {
			inverse.Data[j*n+i] = v
		}
		inverse.Data[i*n+i] = 1 / l.factor.inverse[i]
	}
	lapack64.Potri(inverse) // cannot fail: the diagonal is positive
	byPair = make([]float64, 0, pairs(n))
	for i := range n {
		for j := range i {
			byPair = append(byPair, a[i]*a[j]/variance-inverse.Data[j*n+i])
		}
		byDiagonal = append(byDiagonal, 0.5*(a[i]*a[i]/variance-inverse.Data[i*n+i]))
	}
	return byPair, byDiagonal
}
