package bayes

import (
	"math"
	"math/rand/v2"

	"labagent/optimizer"
	"labagent/optimizer/acquire"
	"labagent/optimizer/domain"
)

// design is the first runs of a campaign, before there is anything to model.
type design struct {
	domain *domain.Domain
	method string
	size   int
	seed   uint64
	// inner is the share of each range that the points are drawn from.
	inner float64
}

// design is small unless the user sizes it, since the model chooses better than
// chance almost at once. So few points say most from inside the ranges, where
// each has neighbours on all sides.
func (b *bayes) design() design {
	d := design{
		domain: b.domain, method: b.params.Text("initial_sampling_method"), seed: b.seed,
		size: min(max(len(b.domain.Inputs)+1, 3), 4), inner: 0.6,
	}
	if b.params.Has("num_initial_samples") {
		d.size, d.inner = b.params.Int("num_initial_samples"), 1
	}
	return d
}

// point returns the design's point of that index, or a random one if it is taken
// or ruled out: projecting it would crowd the edges of a mixture.
func (d design) point(index int, slot optimizer.Slot, rng *rand.Rand) (domain.Point, error) {
	u := d.unit(index)
	for j, in := range d.domain.Inputs {
		if in.Type != domain.Categorical && !in.AllowZero {
			u[j] = 0.5 + d.inner*(u[j]-0.5)
		}
	}
	p := d.domain.Tidy(d.domain.FromUnit(u))
	for j, x := range slot.Fixed {
		p[j] = x
	}
	if d.domain.Feasible(p) && !slot.Taken(p) {
		return p, nil
	}
	return d.domain.Fresh(rng, slot.Taken, slot.Fixed)
}

// unit returns a point of the design in the unit cube.
func (d design) unit(index int) []float64 {
	u := make([]float64, len(d.domain.Inputs))
	switch d.method {
	case "uniform":
		rng := rand.New(rand.NewPCG(d.seed, uint64(index)))
		for j := range u {
			u[j] = rng.Float64()
		}
	case "lhs": // a longer first batch goes on with further hypercubes
		size := max(d.size, 2)
		rng := rand.New(rand.NewPCG(d.seed, uint64(index/size)))
		for j := range u {
			u[j] = (float64(rng.Perm(size)[index%size]) + rng.Float64()) / float64(size)
		}
	default:
		sobol(u, uint32(index), rand.New(rand.NewPCG(d.seed, 0)))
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
