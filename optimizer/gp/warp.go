package gp

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// warp is an increasing map from an output to the standardised scale on which
// the process is Gaussian: a Box-Cox power, mirrored for negative values,
//
//	g(y) = sign(y)·((1 + |y|/knee)^power − 1)
//
// A power of 2 makes a distance smooth; one near 0 tames a heavy tail.
type warp struct {
	power, knee  float64
	centre, unit float64
}

// outputs holds measured values in the form from which any warp is quickly made.
type outputs struct {
	knee   float64
	logs   []float64 // sign(y)·ln(1 + |y|/knee)
	logSum float64   // of their magnitudes
	// Until values differ, a guide tells where they lie and how widely.
	middle, width float64
}

func newOutputs(y []float64, options Options) outputs {
	o := outputs{logs: make([]float64, len(y))}
	for _, g := range options.Guides {
		o.middle += g.Mean / float64(len(options.Guides))
		o.width += 0.5 * g.SD / float64(len(options.Guides))
	}
	size := max(math.Abs(o.middle), o.width)
	if len(y) > 0 {
		size, o.middle = floats.Norm(y, 2)/math.Sqrt(float64(len(y))), y[0]
		if options.shapeOnly() && o.width > 0 && size > 0 {
			o.width = size / 3
		}
	}
	// The knee keeps exact zeros, common among yields, from having infinite density.
	// A reading that is always positive may need a truer logarithm.
	if o.knee = 0.08 * size; options.Smooth {
		o.knee = 0.01 * size
	}
	if o.knee == 0 {
		o.knee = 1
	}
	for i, v := range y {
		o.logs[i] = math.Copysign(math.Log1p(math.Abs(v)/o.knee), v)
		o.logSum += math.Abs(o.logs[i])
	}
	return o
}

// warp fills z with the warped, standardised values. It also returns Σ ln dz/dy,
// which makes the likelihoods of different powers comparable.
func (o outputs) warp(z []float64, power float64) (w warp, logJacobian float64) {
	for i, l := range o.logs {
		z[i] = math.Copysign(math.Exp(power*math.Abs(l))-1, l)
	}
	w = warp{power: power, knee: o.knee, unit: 1}
	if len(z) > 0 {
		w.centre, w.unit = standardize(z)
	}
	if o.width > 0 && dot(z, z) == 0 {
		centre, slope := warp{power: power, knee: o.knee, unit: 1}.apply(o.middle)
		w.centre, w.unit = centre, slope*o.width
	}
	return w, float64(len(z))*math.Log(power/(w.unit*o.knee)) + (power-1)*o.logSum
}

// apply returns z for an output, and dz/dy.
func (w warp) apply(y float64) (z, slope float64) {
	base := 1 + math.Abs(y)/w.knee
	raised := raise(base, w.power)
	return (math.Copysign(raised-1, y) - w.centre) / w.unit, w.power * raised / (base * w.knee * w.unit)
}

// invert returns the output for z, and dy/dz.
func (w warp) invert(z float64) (y, slope float64) {
	g := w.centre + w.unit*z
	base := 1 + math.Abs(g)
	root := raise(base, 1/w.power)
	return math.Copysign(w.knee*(root-1), g), w.unit * w.knee * root / (base * w.power)
}

// raise is a quicker math.Pow for a positive base.
func raise(base, power float64) float64 {
	if power == 1 {
		return base
	}
	return math.Exp(power * math.Log(base))
}
