package gp

import "math"

// Hyper is one setting of the hyperparameters, in coordinates in which the
// prior is a standard normal: those named below, then a lengthscale for each
// feature, then each feature's part in the tilt. The signal's variance follows if
// errors are known, and last the blend if there are guides.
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

// kernelSize is how much of a Hyper every model has.
func (s *Space) kernelSize() int { return atLengths + 2*len(s.features) }

func (s *Space) hyperSize(data Dataset, o Options) int {
	if data.knowsErrors() {
		return s.kernelSize() + 1 + o.blendSize()
	}
	return s.kernelSize() + o.blendSize()
}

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
	varianceSD            = 1.5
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
	// Smooth expects what readings often are: nearly linear in the inputs, as they
	// stand or, with Warp, as logarithms.
	Smooth bool
	Guides []Guide
}

// settings is a Hyper in natural units.
type settings struct {
	kernel
	blend
	noise, power float64
	// scale is the signal's usual variance, with that of the results as 1.
	scale       float64
	knownErrors bool
}

func (s *Space) settings(h Hyper, o Options) settings {
	set := settings{
		weights: make([]float64, len(s.features)),
		tilt:    make([]float64, len(s.features)),
		rough:   1 / (1 + math.Exp(-roughMean-roughSD*h[atRough])),
		blend:   o.newBlend(h), power: 1, scale: 1,
		knownErrors: len(h) > s.kernelSize()+o.blendSize(),
	}
	stretch, _, smooth := o.stretch(h)
	if smooth { // over a small part of its lengthscale, a process varies by as small a share of its deviation
		set.scale = 1 + 0.6*math.Exp(2*stretch)
	}
	set.noise = noiseFloor + math.Exp(noiseMean+noiseSD*h[atNoise])/set.scale
	if set.knownErrors {
		set.scale *= math.Exp(varianceSD * h[s.kernelSize()])
	}
	switch {
	case o.Warp && smooth: // a logarithm, no warp, or between them, each with a chance of a third
		set.power = min(max(0.5+1.2*h[atPower], 0.01), 1)
	case o.Warp:
		set.power = math.Exp(powerMean + powerSD*h[atPower])
	}
	spread, tilt := h.spread(), tiltSD*max(h[atTilt], 0)
	for j, f := range s.features {
		scale := math.Exp(-stretch-spread*h[atLengths+j]) / f.usualLength(len(s.features))
		if !f.nominal {
			scale /= math.Sqrt(1 + tilt*tilt) // so that a tilt leaves the mean of r² as it is
			set.tilt[j] = tilt * scale * h[atLengths+len(s.features)+j]
		}
		set.weights[j] = scale * scale
	}
	return set
}

// stretch returns the log of the factor that all lengthscales share, with its
// derivative, and whether they are the long ones of a Smooth output. One that is
// sought high or low is taken to have a peak, as an objective is, until the data say otherwise.
func (o Options) stretch(h Hyper) (stretch, slope float64, smooth bool) {
	const peaked = 1.5 // with a chance of 93%
	switch u := h[atShared]; {
	case !o.Smooth:
		return sharedSD * u, sharedSD, false
	case o.Better == 0:
		return 1.2 + u, 1, true
	case u < peaked:
		return sharedSD * u, sharedSD, false
	default:
		return 1.4 + u, 1, true
	}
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
