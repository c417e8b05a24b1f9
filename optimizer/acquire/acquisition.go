package acquire

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"labagent/optimizer/domain"
)

// Acquisition scores a point: higher is better. Unless grad is nil it also
// writes the gradient there, in real units and with 0 for categories. It must
// accept points between steps and below minimum doses, keep neither slice, and
// be safe for concurrent use.
type Acquisition func(p domain.Point, grad []float64) float64

// One is the acquisition that Product leaves unchanged: ln 1 everywhere.
func One(_ domain.Point, grad []float64) float64 {
	clear(grad)
	return 0
}

// Negate turns something to be minimised into an acquisition.
func Negate(a Acquisition) Acquisition {
	return through(a, func(v float64) (float64, float64) { return -v, -1 })
}

// Product multiplies two acquisitions that are given as logarithms.
func Product(a, b Acquisition) Acquisition {
	return join(a, b, func(x, y float64) (float64, float64, float64) { return x + y, 1, 1 })
}

// least is the lower of two acquisitions.
func least(a, b Acquisition) Acquisition {
	return join(a, b, func(x, y float64) (float64, float64, float64) {
		if x <= y {
			return x, 1, 0
		}
		return y, 0, 1
	})
}

// logPositive is a smooth ln max(a, 0). It keeps the order of a's values, and
// makes them fit to be multiplied by a probability.
func logPositive(a Acquisition) Acquisition {
	const blur = 0.01
	return through(a, func(v float64) (float64, float64) {
		t := logExcess(v, blur, 0)
		return t.log, t.byMean
	})
}

// through applies f, which returns its derivative too, by the chain rule.
func through(a Acquisition, f func(float64) (value, slope float64)) Acquisition {
	return func(p domain.Point, grad []float64) float64 {
		value, slope := f(a(p, grad))
		floats.Scale(slope, grad)
		return value
	}
}

// join is through for two acquisitions.
func join(a, b Acquisition, f func(x, y float64) (value, byX, byY float64)) Acquisition {
	return func(p domain.Point, grad []float64) float64 {
		var other []float64
		if grad != nil {
			other = make([]float64, len(grad))
		}
		value, byX, byY := f(a(p, grad), b(p, other))
		floats.Scale(byX, grad)
		floats.AddScaled(grad, byY, other)
		return value
	}
}

// logSum returns ln Σ exp(logs), and replaces each term by its share of the sum.
func logSum(logs []float64) float64 {
	top, sum := slices.Max(logs), 0.0
	for i, l := range logs {
		logs[i] = math.Exp(l - top)
		sum += logs[i]
	}
	for i := range logs {
		logs[i] /= sum
	}
	return top + math.Log(sum)
}
