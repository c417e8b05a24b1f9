package bayes

import (
	"maps"
	"math"
	"slices"

	"labagent/optimizer"
	"labagent/optimizer/acquire"
	"labagent/optimizer/domain"
	"labagent/optimizer/gp"
)

// maxAssumed bounds the runs without a value that a model makes room for.
const maxAssumed = 400

// largest is beyond any measurement. The variance of larger results would overflow.
const largest = 1e100

// successKey names the model of failures. No output has an empty key.
const successKey = ""

// record is the runs of a campaign, sorted for modelling.
type record struct {
	results  []optimizer.Result // those with measurements
	tried    []domain.Point     // every run
	pending  []domain.Point     // those within the domain that lack a value and did not fail
	data     map[string]gp.Dataset
	lacking  map[string][]domain.Point // by output: runs with no value, failed ones too
	tooLarge int                       // the last run with a result that is too large, or 0
}

func newRecord(d *domain.Domain, history *optimizer.History) record {
	rec := record{data: map[string]gp.Dataset{}, lacking: map[string][]domain.Point{}}
	add := func(key string, p domain.Point, y float64) {
		data := rec.data[key]
		data.Add(p, y)
		rec.data[key] = data
	}
	for _, r := range history.Results() {
		p, outputs := acquire.Made(r), usable(r)
		rec.tried = append(rec.tried, p)
		if r.Status != optimizer.Failed && len(outputs) < len(r.Outputs) {
			rec.tooLarge = r.ID
		}
		awaited := false
		for _, o := range d.Outputs {
			if y, ok := outputs[o.Key]; ok {
				add(o.Key, p, y)
			} else if o.Judged() {
				rec.lacking[o.Key], awaited = append(rec.lacking[o.Key], p), true
			}
		}
		if r.Status == optimizer.Failed {
			add(successKey, p, -1)
			continue
		}
		if r.Outputs = outputs; len(outputs) > 0 {
			add(successKey, p, 1)
			rec.results = append(rec.results, r)
		}
		if awaited && d.Contains(r.Point) {
			rec.pending = append(rec.pending, p)
		}
	}
	return rec
}

// usable returns the outputs that can be learned from.
func usable(r optimizer.Result) map[string]float64 {
	if r.Status == optimizer.Failed {
		return nil
	}
	outputs := r.Outputs
	for key, y := range r.Outputs {
		if !(math.Abs(y) <= largest) {
			outputs = maps.Clone(outputs)
			delete(outputs, key)
		}
	}
	return outputs
}

func latest(points []domain.Point, n int) []domain.Point {
	return slices.Clip(points[max(0, len(points)-n):])
}

// assumptions returns what the model of an output takes for granted.
// Several objectives need a fair picture of the whole front, not of one peak.
func assumptions(d *domain.Domain, o domain.Output) gp.Options {
	switch better := direction(o); {
	case better == 0:
		return gp.Options{}
	case len(d.Objectives()) == 1:
		return gp.Options{Better: better, Pessimism: 1.4, Warp: true}
	default:
		return gp.Options{Better: better, Pessimism: 0.2}
	}
}

func direction(o domain.Output) float64 {
	switch o.Objective {
	case domain.Maximize:
		return 1
	case domain.Minimize:
		return -1
	}
	return 0
}

// learn brings the models up to date, and returns the evidence for a batch.
func (b *bayes) learn(rec record) (acquire.Evidence, error) {
	e := acquire.Evidence{
		Domain: b.domain, Results: rec.results, Tried: rec.tried, Pending: latest(rec.pending, maxAssumed),
		Data: rec.data, Models: map[string]*gp.Model{},
	}
	for _, o := range b.domain.Outputs {
		// A limit that all results break alike is still worth moving away from.
		if data := rec.data[o.Key]; o.Objective != "" && data.Varies() || o.Objective == "" && o.Limited() && len(data.Y) > 0 {
			model, err := b.fit(o.Key, data, assumptions(b.domain, o))
			if err != nil {
				return acquire.Evidence{Domain: b.domain, Tried: rec.tried}, err
			}
			e.Models[o.Key] = model.Assume(latest(rec.lacking[o.Key], maxAssumed))
		}
	}
	var err error
	if data := rec.data[successKey]; data.Varies() {
		e.Success, err = b.fit(successKey, data, gp.Options{})
	}
	return e, err
}

func (b *bayes) fit(key string, data gp.Dataset, o gp.Options) (*gp.Model, error) {
	ensemble := b.space.Learn(b.state.Ensembles[key], data, o, b.seed)
	model, err := b.space.Fit(ensemble, data, o, b.fitted[key])
	if err != nil {
		return nil, err
	}
	b.state.Ensembles[key], b.fitted[key] = ensemble, model
	return model, nil
}

// withPending returns the evidence with one more run under way.
func withPending(e acquire.Evidence, p domain.Point) acquire.Evidence {
	e.Tried, e.Pending = append(slices.Clip(e.Tried), p), append(slices.Clip(e.Pending), p)
	e.Models = maps.Clone(e.Models)
	for key, model := range e.Models {
		e.Models[key] = model.Assume([]domain.Point{p})
	}
	return e
}
