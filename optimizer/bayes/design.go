package bayes

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"labagent/optimizer"
	"labagent/optimizer/acquire"
	"labagent/optimizer/domain"
)

// maxNeighbours bounds the runs that a point's distance is measured from.
const maxNeighbours = 2000

// design is the runs that come before there is anything to model.
type design struct {
	*bayes
	runs int
	// inner is the share of each range that they are drawn from.
	inner float64
	// guided says that there are sources, which have a say in it.
	guided bool
}

// newDesign keeps the runs few unless the user says otherwise, since the model chooses
// better than chance almost at once. So few points say most from inside the ranges,
// where each has neighbours on all sides. Until there is a result, the design goes on
// to the end of the batch, and reaches further as it grows.
func (b *bayes) newDesign(rec record, batch int) design {
	const few = 4
	d := design{bayes: b, runs: min(max(len(b.domain.Inputs)+1, 3), few)}
	asked := b.params.Has("num_initial_samples")
	if asked {
		d.runs = b.params.Int("num_initial_samples")
	}
	k := b.knowledge
	sources := len(k.Earlier)+len(k.Rough)+len(k.Expected) > 0
	if len(rec.data[successKey].Y) == 0 && (!asked || !sources) {
		d.runs = max(d.runs, len(rec.tried)+batch)
	}
	if d.inner = 1; !asked {
		d.inner -= 0.4 * few / float64(max(d.runs, few))
		d.guided = sources
	}
	return d
}

// next returns a point of the design. With sources, the first point is their best, as
// is a quarter of a plate. The rest keep the design's numbers, so that a wrong source
// costs little, and take the sources' advice on names. Sources that have foretold
// the results so far are followed outright.
func (d design) next(ctx context.Context, f *fit, e acquire.Evidence, slot optimizer.Slot, rng *rand.Rand) (optimizer.Suggestion, error) {
	index, guided := len(e.Tried), d.guided && len(e.Objectives()) > 0
	if guided && (index < max(1, d.runs/4) || f.foretold()) {
		return d.choose(ctx, e, slot, rng)
	}
	p, err := d.point(e.Tried, slot, rng)
	if err != nil || !guided || len(f.results) == 0 {
		return optimizer.Suggestion{Point: p}, err
	}
	fixed := map[int]float64{}
	for j, in := range d.domain.Inputs {
		if _, shared := slot.Fixed[j]; shared || in.Type != domain.Categorical {
			fixed[j] = p[j]
		}
	}
	slot.Fixed = fixed
	return d.choose(ctx, e, slot, rng)
}

// point returns the design's next point, or a random one if that is taken or ruled
// out: projecting it would crowd the edges of a mixture. Of several it takes the one
// whose names have been tried least, and that is no near-copy.
func (d design) point(tried []domain.Point, slot optimizer.Slot, rng *rand.Rand) (domain.Point, error) {
	const draws, nearCopy = 32, 0.1
	u := d.unit(len(tried))
	for j, in := range d.domain.Inputs {
		if in.Type != domain.Categorical && !in.AllowZero {
			u[j] = 0.5 + d.inner*(u[j]-0.5)
		}
	}
	p, uses := d.domain.Tidy(d.domain.FromUnit(u)), uses{d.domain, latest(tried, maxNeighbours)}
	if len(tried) == 0 {
		p = d.asExpected(p)
	} else if d.params.Text("initial_sampling_method") != "uniform" {
		uses.balance(p)
	}
	for j, x := range slot.Fixed {
		p[j] = x
	}
	if d.domain.Feasible(p) && !slot.Taken(p) {
		return p, nil
	}
	best, least := p, math.Inf(1)
	for range draws {
		p, err := d.domain.Fresh(rng, slot.Taken, slot.Fixed)
		if err != nil {
			return nil, err
		}
		used := uses.total(p)
		if d.space.Gap(p, uses.tried) < nearCopy*nearCopy {
			used++
		}
		if used < least {
			best, least = p, used
		}
		if least == 0 {
			break
		}
	}
	return best, nil
}

// asExpected returns the feasible point nearest to p with each input where a person expects the best.
func (b *bayes) asExpected(p domain.Point) domain.Point {
	if len(b.knowledge.Expected) == 0 {
		return p
	}
	q := slices.Clone(p)
	for j, in := range b.domain.Inputs {
		switch expected, ok := b.knowledge.Expected[in.Key]; {
		case !ok:
		case in.Type == domain.Categorical:
			q[j] = float64(slices.Index(in.Names, expected.Names[0]))
		case in.Log:
			q[j] = math.Sqrt(expected.Lo * expected.Hi)
		default:
			q[j] = (expected.Lo + expected.Hi) / 2
		}
	}
	if q, ok := b.domain.Nearest(q, nil); ok {
		return q
	}
	return p
}

// uses counts how often names have been tried, alone and in pairs.
type uses struct {
	domain *domain.Domain
	tried  []domain.Point
}

// of returns, for each name of input j, how often it has been tried and, as a smaller
// part, how often along with the names that p has for the categories before j.
func (u uses) of(j int, p domain.Point) []float64 {
	counts := make([]float64, len(u.domain.Inputs[j].Names))
	for _, q := range u.tried {
		if len(counts) == 0 || q[j] < 0 {
			continue
		}
		counts[int(q[j])]++
		for k, in := range u.domain.Inputs[:j] {
			if in.Type == domain.Categorical && q[k] == p[k] {
				counts[int(q[j])] += 1e-4
			}
		}
	}
	return counts
}

// balance moves each category of p on to the next name of those that are used least.
func (u uses) balance(p domain.Point) {
	for j, in := range u.domain.Inputs {
		if in.Type == domain.Categorical {
			for counts := u.of(j, p); counts[int(p[j])] > slices.Min(counts)+1e-9; {
				p[j] = float64((int(p[j]) + 1) % len(counts))
			}
		}
	}
}

func (u uses) total(p domain.Point) (sum float64) {
	for j, in := range u.domain.Inputs {
		if in.Type == domain.Categorical {
			sum += u.of(j, p)[int(p[j])]
		}
	}
	return sum
}

// unit returns a point of the design, in the unit cube.
func (d design) unit(index int) []float64 {
	u := make([]float64, len(d.domain.Inputs))
	switch d.params.Text("initial_sampling_method") {
	case "uniform":
		rng := rand.New(rand.NewPCG(d.seed, uint64(index)))
		for j := range u {
			u[j] = rng.Float64()
		}
	case "lhs":
		size := max(d.runs, 2)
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
	const draws = 32
	chance, _ := feasibly(b.domain, acquire.Pure[acquire.Acquisition](acquire.One))(e, b.state.State)
	s, best := optimizer.Suggestion{Note: note}, 0.0
	for range draws {
		p, err := b.domain.Fresh(rng, slot.Taken, slot.Fixed)
		if err != nil {
			return s, err
		}
		if score := math.Log(b.space.Gap(p, latest(e.Tried, maxNeighbours))) + chance(p, nil); s.Point == nil || score > best {
			s.Point, best = p, score
		}
	}
	return s, nil
}
