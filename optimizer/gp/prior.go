package gp

import (
	"math"
	"slices"
)

// Hyper is one setting of the hyperparameters, in coordinates in which the
// prior is a standard normal: those named below, then a lengthscale for each
// feature, then each feature's part in the tilt.
type Hyper []float64

const (
	atNoise = iota
	atPower
	atRough
	atSpread // how much the lengthscales differ
	atShared // stretches all lengthscales together
	atTilt   // how strong the tilt is: none up to 0, which is half of the prior
	atLengths
)

func (s *Space) hyperSize() int { return atLengths + 2*len(s.features) }

// The priors: means and deviations of logarithms, or for rough of the logit.
const (
	noiseMean, noiseSD = -7.5, 3 // of its variance, as a share of the signal's
	powerMean, powerSD = 0.2, 0.6
	roughMean, roughSD = -1.5, 3
	sharedSD           = 0.4
	tiltSD             = 1.2 // of the tilt itself, beside the untilted lengthscales
	// Lengthscales differ by about usualSpread, unless the data show that some
	// inputs matter far more than others.
	usualSpread, spreadSD = 0.35, 0.6

	// The signal's variance is integrated out, under a prior worth this many
	// results of this variance.
	priorResults, priorVariance = 1, 1
)

const noiseFloor = 1e-9

// Options say what is assumed about an output.
type Options struct {
	// Better is 1 if high values are sought, -1 if low ones are, and else 0.
	Better float64
	// Pessimism is how poor untried conditions are expected to be: 0 is average,
	// and 1 is as poor as the worst result. Most are poor, and expecting it keeps
	// a search from touring the corners.
	Pessimism float64
	// Warp lets the model learn a power transform of the output.
	Warp bool
}

// settings is a Hyper in natural units.
type settings struct {
	kernel
	noise, power float64
}

func (s *Space) settings(h Hyper, o Options) settings {
	set := settings{
		weights: make([]float64, len(s.features)),
		tilt:    make([]float64, len(s.features)),
		rough:   1 / (1 + math.Exp(-roughMean-roughSD*h[atRough])),
		noise:   noiseFloor + math.Exp(noiseMean+noiseSD*h[atNoise]),
		power:   1,
	}
	if o.Warp {
		set.power = math.Exp(powerMean + powerSD*h[atPower])
	}
	spread, tilt := h.spread(), tiltSD*max(h[atTilt], 0)
	for j, f := range s.features {
		scale := math.Exp(-sharedSD*h[atShared]-spread*h[atLengths+j]) / f.usualLength(len(s.features))
		if !f.nominal {
			scale /= math.Sqrt(1 + tilt*tilt) // so that a tilt leaves the mean of r² as it is
			set.tilt[j] = tilt * scale * h[atLengths+len(s.features)+j]
		}
		set.weights[j] = scale * scale
	}
	return set
}

func (h Hyper) spread() float64 { return usualSpread * math.Exp(spreadSD*h[atSpread]) }

// usualLength is the prior's median. It grows with the number of features, so
// that two random points stay about equally alike. A few levels are chosen to be
// neighbours, and are taken to differ no more than a category's names do.
func (f feature) usualLength(features int) float64 {
	const ofNames = 2
	length := 0.23 * math.Sqrt(float64(features))
	switch {
	case f.nominal:
		return ofNames
	case f.levels > 1:
		return max(length, min(ofNames, 3/float64(f.levels-1)))
	}
	return length
}

// priorMean returns what is expected far from the standardised values z.
func (o Options) priorMean(z []float64) float64 {
	switch {
	case o.Better > 0:
		return o.Pessimism * slices.Min(z)
	case o.Better < 0:
		return o.Pessimism * slices.Max(z)
	}
	return 0
}

// signalVariance estimates it from the n residuals' rᵀK⁻¹r.
func signalVariance(misfit float64, n int) float64 {
	return (priorResults*priorVariance + misfit) / (priorResults + float64(n))
}
