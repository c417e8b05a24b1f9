package bayes

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"labagent/optimizer"
	"labagent/optimizer/acquire"
	"labagent/optimizer/domain"
	"labagent/optimizer/gp"
	"labagent/spec"
)

// maxEarlier bounds the results of one earlier campaign that are learned from.
const maxEarlier = 300

// sources are what predicts one output or reading from elsewhere.
type sources struct {
	names  []string
	guides []gp.Guide
	// ensembles has one for each earlier campaign. They take long to learn, so they are journaled.
	ensembles []gp.Ensemble
}

func (s *sources) add(name string, g gp.Guide) {
	s.names, s.guides = append(s.names, name), append(s.guides, g)
}

// sourcesOf models each earlier campaign, once, so that they cost in proportion to their number.
func (b *bayes) sourcesOf(ctx context.Context, o domain.Output) sources {
	s, known := b.sources[o.Key]
	if known {
		return s
	}
	s.ensembles = make([]gp.Ensemble, len(b.knowledge.Earlier))
	copy(s.ensembles, b.state.Earlier[o.Key])
	for i, earlier := range b.knowledge.Earlier {
		if ctx.Err() != nil {
			break // and the caller gives up
		}
		if model := b.modelEarlier(earlier, o, &s.ensembles[i]); model != nil {
			s.add(earlier.Name, model.Guide())
		}
	}
	if rough := b.knowledge.Rough[o.Key]; rough != nil {
		b.addGuide(&s, b.roughModel(o, rough))
	}
	if better := direction(o); better != 0 && len(b.knowledge.Expected) > 0 {
		b.addGuide(&s, b.expectedPeak(better))
	}
	return s
}

// modelEarlier returns nil if the campaign tells nothing of o. It learns the ensemble
// unless that is already of these results.
func (b *bayes) modelEarlier(earlier optimizer.Earlier, o domain.Output, ensemble *gp.Ensemble) *gp.Model {
	var all gp.Dataset
	var failed []domain.Point
	for _, r := range earlier.Results {
		if y, side, known := value(r, o.Key); known && math.Abs(y) <= gp.Largest {
			all.AddDetailed(acquire.Made(r), y, gp.Detail{Run: len(all.Y) + 1, SD: r.SD[o.Key], Side: side})
		} else if r.Status == optimizer.Failed && direction(o) != 0 {
			failed = append(failed, acquire.Made(r))
		}
	}
	if !all.Varies() {
		return nil
	}
	options := b.assumptions(o, all)
	options.Pessimism = min(options.Pessimism, 1)
	if o.Objective != "" { // nothing can test it now
		best := bestOf(o, all)
		all.Details[best].Believed = plausible(all, best)
	}
	worst := o.Worst(all.Y)
	for _, p := range failed {
		all.AddDetailed(p, worst, gp.Detail{Run: len(all.Y) + 1, Believed: true})
	}
	space, data := b.space.Having(all.Points), all.Pick(all.Core(maxEarlier, options))
	*ensemble = space.Settle(*ensemble, data, options)
	model, _ := space.Fit(*ensemble, data, options, nil) // nil, if its numbers are too extreme
	return model
}

// foretold reports whether there are results, and a source predicted each of them
// closely, as on the same rig.
func (f *fit) foretold() bool {
	const closely = 0.2
	for _, key := range f.inUse() {
		data := f.data[key]
		for i, p := range data.Points {
			if !slices.ContainsFunc(f.sources[key].guides, func(g gp.Guide) bool { return math.Abs(g.At(p, 0, nil)-data.Y[i]) < closely*g.SD }) {
				return false
			}
		}
	}
	return len(f.results) > 0
}

// across returns a prediction at some points that are spread over the domain.
func (b *bayes) across(at prediction) (values []float64) {
	const draws = 128
	rng := rand.New(rand.NewPCG(0, 0))
	for range draws {
		if p, err := b.domain.Draw(rng, nil); err == nil {
			values = append(values, at(p, 0, nil))
		}
	}
	return values
}

type prediction = func(p domain.Point, weight float64, grad []float64) float64

// addGuide adds what a person expects, unless that is the same everywhere. It is
// a guess and no measurement, so its shape starts at half the strength.
func (b *bayes) addGuide(s *sources, at prediction) {
	values := b.across(at)
	if mean, sd := stat.PopMeanStdDev(values, nil); sd > 1e-12*math.Abs(mean) {
		s.add(ExpectName, gp.Guide{At: at, Mean: mean, SD: 2 * sd})
	}
}

func (b *bayes) roughModel(o domain.Output, formula *spec.Formula) prediction {
	exact := gp.NewCalculated(o, formula, b.domain.Inputs, nil, nil, nil)
	return func(p domain.Point, weight float64, grad []float64) float64 {
		belief := exact.At(p)
		defer belief.Release()
		if grad != nil {
			belief.AddMomentGradient(grad, gp.Normal{ByMean: weight})
		}
		mean, _ := belief.Moments()
		return mean
	}
}

// expectedPeak turns what is expected of the inputs into a response that is best
// there: a sum of bells, one for each input.
func (b *bayes) expectedPeak(better float64) prediction {
	const leastWidth = 0.3
	return func(p domain.Point, weight float64, grad []float64) (sum float64) {
		for j, in := range b.domain.Inputs {
			switch expected, ok := b.knowledge.Expected[in.Key]; {
			case !ok:
			case in.Type == domain.Categorical:
				if p[j] >= 0 && slices.Contains(expected.Names, in.Names[int(p[j])]) {
					sum += better
				}
			default:
				lo, _ := b.space.Unit(j, expected.Lo)
				hi, _ := b.space.Unit(j, expected.Hi)
				u, slope := b.space.Unit(j, p[j])
				width := math.Hypot(leastWidth, (hi-lo)/2)
				z := (u - (lo+hi)/2) / width
				bell := better * math.Exp(-z*z/2)
				if sum += bell; grad != nil {
					grad[j] -= weight * bell * z * slope / width
				}
			}
		}
		return sum
	}
}
