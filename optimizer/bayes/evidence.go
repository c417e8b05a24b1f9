package bayes

import (
	"maps"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"labagent/optimizer/acquire"
	"labagent/optimizer/domain"
	"labagent/optimizer/gp"
)

// maxAssumed bounds the runs without a value that a model makes room for.
const maxAssumed = 400

// usual returns the values that give an output its scale: its results or, until
// they differ, its predictions at some random points.
func (f *fit) usual(o domain.Output, posterior gp.Posterior) gp.Dataset {
	const draws = 16
	data := f.data[o.Key].Without(f.doubted(o.Key))
	if data.Varies() {
		return data
	}
	data = gp.Dataset{Points: slices.Clip(data.Points), Y: slices.Clip(data.Y), Details: slices.Clip(data.Details)}
	rng := rand.New(rand.NewPCG(f.seed, 0))
	for range draws {
		if p, err := f.domain.Draw(rng, nil); err == nil {
			mean, _ := gp.Predict(posterior, p)
			data.Add(p, mean)
		}
	}
	return data
}

// evidence returns what a point is chosen by.
func (f *fit) evidence() acquire.Evidence {
	e := acquire.Evidence{
		Domain: f.domain, Results: f.results, Tried: f.tried, Pending: latest(f.pending, maxAssumed), UnderWay: latest(f.underWay, maxAssumed),
		Data: map[string]gp.Dataset{}, Models: maps.Clone(f.posteriors),
	}
	for _, o := range f.domain.Outputs {
		if posterior := f.posteriors[o.Key]; posterior != nil {
			e.Data[o.Key], e.Results = f.usual(o, posterior), withoutValues(e.Results, o.Key, f.doubted(o.Key))
		}
	}
	for _, o := range f.domain.Objectives() {
		if model := f.models[f.measurements(o.Key)[0]]; model != nil {
			e.Foreseen += min(1, 1.5*floats.Sum(model.Trust())) / float64(len(f.domain.Objectives()))
		}
	}
	if success := f.models[successKey]; success != nil {
		e.Success = success
	}
	// While nothing that is measured has a model, what is exact would decide alone.
	measured := func(o domain.Output) bool { return !f.exact(o.Key) }
	if slices.ContainsFunc(f.domain.Objectives(), measured) && !slices.ContainsFunc(e.Objectives(), measured) {
		for _, o := range e.Objectives() {
			delete(e.Models, o.Key)
		}
	}
	return e
}

// searchEvidence is the evidence with the runs that lack a value turning out as predicted.
func (f *fit) searchEvidence() acquire.Evidence {
	e := f.evidence()
	for key, model := range e.Models {
		e.Models[key] = model.Assume(latest(f.lacking[key], maxAssumed))
	}
	return e
}

// withPending returns the evidence with one more run under way.
func withPending(e acquire.Evidence, p domain.Point) acquire.Evidence {
	e.Tried, e.Pending = append(slices.Clip(e.Tried), p), append(slices.Clip(e.Pending), p)
	e.UnderWay, e.Models = append(slices.Clip(e.UnderWay), p), maps.Clone(e.Models)
	for key, model := range e.Models {
		e.Models[key] = model.Assume([]domain.Point{p})
	}
	return e
}
