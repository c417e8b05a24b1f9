package gp

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"labagent/optimizer/domain"
)

// Guide predicts an output from elsewhere: an earlier campaign, or what a person
// expects. Each member of a model takes a blend of the guides as its trend. The
// blend and its gain are hyperparameters, so the results decide what each is worth.
type Guide struct {
	// At returns the prediction. Unless grad is nil, it adds weight times the gradient to it.
	At func(p domain.Point, weight float64, grad []float64) float64
	// Mean and SD are those of its usual values. SD is above 0.
	Mean, SD float64
}

// Guide returns the prediction of the model's first member, for another model to follow.
func (m *Model) Guide() Guide {
	mean, sd := stat.PopMeanStdDev(m.values, nil)
	return Guide{Mean: mean, SD: aboveRounding(sd, mean), At: func(p domain.Point, weight float64, grad []float64) float64 {
		b := m.meanAt(p)
		defer b.Release()
		y, slope := m.members[0].warp.invert(b.members[0].Mean)
		if grad != nil {
			b.members[0].ByMean = weight * slope
			b.AddGradient(grad)
		}
		return y
	}}
}

// Trust returns how far the model follows each guide, from 0 to 1.
func (m *Model) Trust() []float64 {
	trust := make([]float64, len(m.options.Guides))
	for _, mb := range m.members {
		add(trust, mb.shares, min(mb.gain, 1)/float64(len(m.members)))
	}
	return trust
}

// blend is one member's use of the guides.
type blend struct {
	shares []float64 // they add up to 1
	gain   float64
	// shapeOnly takes standardised predictions as they are. Otherwise they are in
	// the output's units, and pass through its warp.
	shapeOnly bool
}

// newBlend reads the gain, and then a share for each guide, from the end of a Hyper.
func (o Options) newBlend(h Hyper) blend {
	if len(o.Guides) == 0 {
		return blend{}
	}
	h = h[len(h)-o.blendSize():]
	b := blend{shares: make([]float64, len(o.Guides)), shapeOnly: o.shapeOnly()}
	for s := range b.shares {
		b.shares[s] = math.Exp(h[1+s])
	}
	floats.Scale(1/floats.Sum(b.shares), b.shares)
	// Either gain is exactly 0 with a chance of a fifth.
	if b.shapeOnly { // results from a guide's top differ far less than its values do
		b.gain = max(1.5+1.8*h[0], 0)
	} else { // exactly 1, as on the same rig, with a chance of a half
		b.gain = min(max(2*(h[0]+0.85), 0), 1) + max(h[0]-1, 0)
	}
	return b
}

func (o Options) blendSize() int { return len(o.Guides) + min(len(o.Guides), 1) }

// shapeOnly reports whether only the shape of a guide is of use: where an
// objective is best does not depend on its offset or its scale.
func (o Options) shapeOnly() bool { return o.Better != 0 && !o.Smooth }

// guided returns the prediction of guide s, on the scale on which it is blended.
func (o Options) guided(s int, p domain.Point) float64 {
	g := &o.Guides[s]
	if o.shapeOnly() {
		return (g.At(p, 0, nil) - g.Mean) / g.SD
	}
	return g.At(p, 0, nil)
}

func (o Options) addGuideGradient(s int, p domain.Point, weight float64, grad []float64) {
	if o.shapeOnly() {
		weight /= o.Guides[s].SD
	}
	o.Guides[s].At(p, weight, grad)
}

// trend returns the member's trend where the guides predict so, and its
// derivative by their blend.
func (b *blend) trend(guided []float64, w warp) (z, slope float64) {
	if b.gain == 0 {
		return 0, 0
	}
	z, slope = dot(b.shares, guided), 1
	if !b.shapeOnly {
		z, slope = w.apply(z)
	}
	return b.gain * z, b.gain * slope
}
