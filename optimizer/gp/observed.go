package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// observed is a dataset, with all that does not depend on the hyperparameters.
type observed struct {
	Dataset
	options Options
	outputs outputs
	guided  [][]float64 // by point, then by guide
}

func observe(data Dataset, o Options) observed {
	ob := observed{Dataset: data, options: o, outputs: newOutputs(data.Y, o), guided: newColumns(len(data.Y), len(o.Guides))}
	for i, p := range data.Points {
		for s := range o.Guides {
			ob.guided[i][s] = o.guided(s, p)
		}
	}
	return ob
}

// prior is what a member expects of the warped values, less its trend.
type prior struct {
	warp        warp
	logJacobian float64
	mean        float64
	// The signal's variance is integrated out, under a prior worth so many
	// results of the usual variance.
	results, usual float64
}

// residuals fills r with the warped values, less what the prior expects.
func (ob *observed) residuals(r []float64, set *settings) prior {
	pr := prior{results: 1, usual: set.scale}
	pr.warp, pr.logJacobian = ob.outputs.warp(r, set.power)
	if len(r) == 0 { // there is nothing but the guides to go by
		pr.usual = 0.01
		return pr
	}
	for i := range r {
		trend, _ := set.trend(ob.guided[i], pr.warp)
		r[i] -= trend
	}
	mean, variance := stat.PopMeanVariance(r, nil)
	switch n := float64(len(r)); {
	case set.knownErrors: // they are shares of this variance, so it must hold
		pr.results = 100
	case set.gain > 0 && n > 1: // a good guide leaves little to explain
		pr.usual *= (1 + n*variance) / (1 + n)
	}
	switch o := ob.options; {
	case o.Better > 0:
		mean += o.Pessimism * (slices.Min(r) - mean)
	case o.Better < 0:
		mean += o.Pessimism * (slices.Max(r) - mean)
	}
	pr.mean = mean
	floats.AddConst(-mean, r)
	return pr
}

// noise returns the variance of measurement i's error, as a share of the signal's.
func (ob *observed) noise(i int, set *settings, pr prior) float64 {
	sd := ob.detail(i).SD
	if sd == 0 {
		return set.noise
	}
	_, slope := pr.warp.apply(ob.Y[i])
	return set.noise + sd*slope*sd*slope/pr.usual
}

// signalVariance estimates it from the n residuals' rᵀK⁻¹r.
func (pr prior) signalVariance(misfit float64, n int) float64 {
	return (pr.results*pr.usual + misfit) / (pr.results + float64(n))
}

// logDensity is that of n values under Student's t, but for −½·ln det K.
func (pr prior) logDensity(misfit float64, n int) float64 {
	before, after := pr.results/2, (pr.results+float64(n))/2
	gammaBefore, _ := math.Lgamma(before)
	gammaAfter, _ := math.Lgamma(after)
	expected := pr.results * pr.usual
	return pr.logJacobian + gammaAfter - gammaBefore + before*math.Log(math.Pi*expected) - after*math.Log(math.Pi*(expected+misfit))
}
