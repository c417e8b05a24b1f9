package gp

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// likelihood scores hyperparameters on one dataset. It is not safe for
// concurrent use, but its forks are independent and share the gaps.
type likelihood struct {
	space    *Space
	options  Options
	outputs  outputs
	features columns
	gaps     columns // of every pair, packed as the rows of the factor are

	k, slope, tilted, residual []float64
	factor                     cholesky
}

func newLikelihood(s *Space, data Dataset, o Options) *likelihood {
	n := len(data.Y)
	l := likelihood{space: s, options: o, outputs: newOutputs(data.Y), features: s.encode(data.Points), gaps: newColumns(len(s.features), pairs(n))}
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

// at returns the log marginal likelihood, less a constant:
//
//	−½·ln det K − ½·(n + ν)·ln(ν·s₀ + rᵀK⁻¹r) + the warp's log Jacobian
func (l *likelihood) at(h Hyper) float64 {
	set := l.space.settings(h, l.options)
	set.along(l.tilted, l.features)
	for i, t := range l.tilted {
		squaredGaps(l.k[pairs(i):pairs(i+1)], t, l.tilted)
	}
	set.correlate(l.k, l.slope, l.gaps)
	l.factor = cholesky{l.factor.rows[:0], l.factor.inverse[:0]}
	for i := range l.residual {
		l.factor.push(l.k[pairs(i):pairs(i+1)], 1, set.noise)
	}
	return l.dataTerm(set.power) - 0.5*l.factor.logDet()
}

// dataTerm is the part that depends on the outputs. It leaves L⁻¹r in l.residual.
func (l *likelihood) dataTerm(power float64) float64 {
	r := l.residual
	_, logJacobian := l.outputs.warp(r, power)
	floats.AddConst(-l.options.priorMean(r), r)
	l.factor.forward(r)
	return logJacobian - 0.5*(float64(len(r))+priorResults)*math.Log(signalVariance(dot(r, r), len(r)))
}

// gradient fills grad at the h last given to at, which must have no tilt, by
// ½·tr[(aaᵀ/s² − K⁻¹)·∂K] with a = K⁻¹r. The power leaves K alone, so a
// difference is as cheap there.
func (l *likelihood) gradient(h Hyper, grad []float64) {
	set := l.space.settings(h, l.options)
	byPair, byDiagonal := l.sensitivity()
	clear(grad)
	grad[atNoise] = byDiagonal * (set.noise - noiseFloor) * noiseSD

	// ∂k/∂logit(rough) = (1 − rough)·rough·(Matérn − smooth), and k is linear in rough.
	difference, unused := make([]float64, len(byPair)), make([]float64, len(byPair))
	for _, end := range []struct{ rough, sign float64 }{{1, 1}, {0, -1}} {
		pure := kernel{weights: set.weights, rough: end.rough}
		clear(difference)
		pure.correlate(difference, unused, l.gaps)
		grad[atRough] += end.sign * dot(byPair, difference) * set.rough * (1 - set.rough) * roughSD
	}

	floats.Mul(byPair, l.slope)
	for j, w := range set.weights {
		byLogLength := -2 * w * dot(byPair, l.gaps[j])
		grad[atLengths+j] = h.spread() * byLogLength
		grad[atSpread] += spreadSD * h[atLengths+j] * grad[atLengths+j]
		grad[atShared] += sharedSD * byLogLength
	}
	if l.options.Warp {
		const step = 1e-4
		grad[atPower] = powerSD * (l.dataTerm(set.power*math.Exp(step)) - l.dataTerm(set.power*math.Exp(-step))) / (2 * step)
	}
}

// sensitivity returns the likelihood's derivative by each pair's correlation,
// and by the whole diagonal.
func (l *likelihood) sensitivity() (byPair []float64, byDiagonal float64) {
	a, n := l.residual, len(l.residual)
	variance := signalVariance(dot(a, a), n)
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
		byDiagonal += 0.5 * (a[i]*a[i]/variance - inverse.Data[i*n+i])
	}
	return byPair, byDiagonal
}
