package bayes

import (
	"math"
	"math/rand/v2"

	"labagent/optimizer"
	"labagent/optimizer/acquire"
	"labagent/optimizer/domain"
)

// designSize returns how many runs come before there is anything to model, and the
// share of each range that they are drawn from. They are few unless the user says
// otherwise, since the model chooses better than chance almost at once. So few
// points say most from inside the ranges, where each has neighbours on all sides.
func (b *bayes) designSize() (runs int, inner float64) {
	if b.params.Has("num_initial_samples") {
		return b.params.Int("num_initial_samples"), 1
	}
	return min(max(len(b.domain.Inputs)+1, 3), 4), 0.6
}

// designPoint returns the initial design's point of that index, or a random one if
// it is taken or ruled out: projecting it would crowd the edges of a mixture.
func (b *bayes) designPoint(index int, slot optimizer.Slot, rng *rand.Rand) (domain.Point, error) {
	runs, inner := b.designSize()
	u := b.designUnit(index, runs)
	for j, in := range b.domain.Inputs {
		if in.Type != domain.Categorical && !in.AllowZero {
			u[j] = 0.5 + inner*(u[j]-0.5)
		}
	}
	p := b.domain.Tidy(b.domain.FromUnit(u))
	for j, x := range slot.Fixed {
		p[j] = x
	}
	if b.domain.Feasible(p) && !slot.Taken(p) {
		return p, nil
	}
	return b.domain.Fresh(rng, slot.Taken, slot.Fixed)
}

// designUnit returns a point of a design of so many runs, in the unit cube.
func (b *bayes) designUnit(index, runs int) []float64 {
	u := make([]float64, len(b.domain.Inputs))
	switch b.params.Text("initial_sampling_method") {
	case "uniform":
		rng := rand.New(rand.NewPCG(b.seed, uint64(index)))
		for j := range u {
			u[j] = rng.Float64()
		}
	case "lhs": // a longer first batch goes on with further hypercubes
		size := max(runs, 2)
		rng := rand.New(rand.NewPCG(b.seed, uint64(index/size)))
		for j := range u {
			u[j] = (float64(rng.Perm(size)[index%size]) + rng.Float64()) / float64(size)
		}
	default:
		sobol(u, uint32(index), rand.New(rand.NewPCG(b.seed, 0)))
	}
	return u
}

// spread picks, of some random points, the one farthest from all runs so far,
// weighed by its chance of working and of keeping the limits.
func (b *bayes) spread(e acquire.Evidence, slot optimizer.Slot, rng *rand.Rand, note string) (optimizer.Suggestion, error) {
	const draws, neighbours = 32, 2000
	chance, _ := feasibly(b.domain, acquire.Pure[acquire.Acquisition](acquire.One))(e, b.state.State)
	s, best := optimizer.Suggestion{Note: note}, 0.0
	for range draws {
		p, err := b.domain.Fresh(rng, slot.Taken, slot.Fixed)
		if err != nil {
			return s, err
		}
		if score := math.Log(b.space.Gap(p, latest(e.Tried, neighbours))) + chance(p, nil); s.Point == nil || score > best {
			s.Point, best = p, score
		}
	}
	return s, nil
}
