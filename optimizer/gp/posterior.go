package gp

import (
	"math/rand/v2"

	"labagent/optimizer/domain"
)

// Posterior is what is believed about one output: a [Model] of its own results,
// or one [Calculated] from others. It never changes, and is safe for concurrent use.
type Posterior interface {
	At(p domain.Point) Belief
	// HeldOut is the belief about the measurement of a run at p, noise included,
	// that the other runs give. It has no gradient.
	HeldOut(run int, p domain.Point) Belief
	// Warped returns an output value on the scale of each member's beliefs.
	Warped(y float64) []float64
	// Assume returns the posterior as it will be if the points turn out as
	// predicted: the same mean, and no doubt left at those points.
	Assume(points []domain.Point) Posterior
	// Draw returns a posterior whose mean is a random function from this one:
	// exactly so at the anchors, and interpolated between them.
	Draw(anchors []domain.Point, rng *rand.Rand) Posterior
	// Lengthscales returns, for each input, the distance over which the output
	// changes, as a share of the input's range.
	Lengthscales() []float64
}

// Belief is a posterior's view of one point: an even mixture of normals. It
// borrows memory, so that a search allocates nothing: call Release when done.
type Belief interface {
	Members() []Normal
	// AddGradient adds to grad the gradient, by input and in real units, of a
	// score whose derivatives the caller has set in the Members.
	AddGradient(grad []float64)
	// Moments returns the mean and deviation of the mixture, in the output's units.
	Moments() (mean, sd float64)
	// AddMomentGradient is AddGradient for a score of the Moments, which n holds
	// along with the score's derivatives by them.
	AddMomentGradient(grad []float64, n Normal)
	Release()
}

// Normal is one member's belief about the noise-free output, on its own warped scale.
type Normal struct {
	Mean, SD float64
	// ByMean and BySD are for the caller to set: the derivatives of its score.
	ByMean, BySD float64
}

// Predict returns the Moments at p.
func Predict(posterior Posterior, p domain.Point) (mean, sd float64) {
	b := posterior.At(p)
	defer b.Release()
	return b.Moments()
}
