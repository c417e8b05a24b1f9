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

// kneeShare keeps exact zeros, common among yields, from having infinite density.
const kneeShare = 0.08

// outputs holds measured values in the form from which any warp is quickly made.
type outputs struct {
	knee   float64
	logs   []float64 // sign(y)·ln(1 + |y|/knee)
	logSum float64   // of their magnitudes
}

func newOutputs(y []float64) outputs {
	o := outputs{knee: kneeShare * floats.Norm(y, 2) / math.Sqrt(float64(len(y))), logs: make([]float64, len(y))}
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
// less a constant, which makes the likelihoods of different powers comparable.
func (o outputs) warp(z []float64, power float64) (w warp, logJacobian float64) {
	for i, l := range o.logs {
		z[i] = math.Copysign(math.Exp(power*math.Abs(l))-1, l)
	}
	w = warp{power: power, knee: o.knee}
	w.centre, w.unit = standardize(z)
	return w, float64(len(z))*math.Log(power/w.unit) + (power-1)*o.logSum
}

func (w warp) apply(y float64) float64 {
	g := math.Copysign(math.Pow(1+math.Abs(y)/w.knee, w.power)-1, y)
	return (g - w.centre) / w.unit
}

// invert returns the output for z, and dy/dz.
func (w warp) invert(z float64) (y, slope float64) {
	g := w.centre + w.unit*z
	base := 1 + math.Abs(g)
	root := base
	if w.power != 1 {
		root = math.Exp(math.Log(base) / w.power)
	}
	return math.Copysign(w.knee*(root-1), g), w.unit * w.knee * root / (base * w.power)
}
