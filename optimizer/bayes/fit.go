package bayes

import (
	"cmp"
	"context"
	"slices"

	"labagent/optimizer/acquire"
	"labagent/optimizer/domain"
	"labagent/optimizer/gp"
)

// fit is the one view of a campaign's results that suggestions, charts and reports share.
type fit struct {
	*bayes
	record
	models     map[string]*gp.Model    // by output or reading: of its own values
	posteriors map[string]gp.Posterior // by output: its model, or its formula
}

// learned is what came of modelling one output or reading. It may have no model.
type learned struct {
	sources  sources
	ensemble gp.Ensemble
	model    *gp.Model
	err      error
}

// newFit brings the models of some outputs up to date, side by side.
func (b *bayes) newFit(ctx context.Context, rec record, wanted func(domain.Output) bool) (*fit, error) {
	f := &fit{bayes: b, record: rec, models: map[string]*gp.Model{}, posteriors: map[string]gp.Posterior{}}
	f.believeBest()
	f.believeLoneNames()
	outputs := slices.DeleteFunc(slices.Clone(b.domain.Outputs), func(o domain.Output) bool { return !wanted(o) })
	modelled := slices.DeleteFunc(slices.Clone(b.values), func(v domain.Output) bool {
		needs := func(o domain.Output) bool { return o.Key == v.Key || slices.Contains(b.parts[o.Key], v.Key) }
		return b.exact(v.Key) || !slices.ContainsFunc(outputs, needs)
	})
	modelled = append(modelled, domain.Output{Key: successKey})
	all := make([]learned, len(modelled))
	acquire.Each(ctx, len(all), func(i int) { all[i] = f.learn(ctx, modelled[i]) })
	for i, l := range all {
		if err := cmp.Or(ctx.Err(), l.err); err != nil {
			return nil, err
		}
		key := modelled[i].Key
		if len(l.sources.ensembles) > 0 {
			b.state.Earlier[key] = l.sources.ensembles
		}
		if b.sources[key] = l.sources; l.model == nil {
			delete(b.state.Ensembles, key)
		} else {
			b.state.Ensembles[key], b.fitted[key], f.models[key] = l.ensemble, l.model, l.model
		}
	}
	for _, o := range outputs {
		if posterior := f.posterior(o); posterior != nil {
			f.posteriors[o.Key] = posterior
		}
	}
	return f, nil
}

// learn fits an output or a reading to its own values, if there is something to learn from.
func (f *fit) learn(ctx context.Context, o domain.Output) (l learned) {
	data, options := f.data[o.Key], gp.Options{}
	if o.Key != successKey {
		l.sources, options = f.sourcesOf(ctx, o), f.assumptions(o, data)
		if options.Guides = l.sources.guides; options.Smooth {
			options.Better, options.Pessimism = f.better(o.Key), 0.8
		}
	}
	// A limit that all results break alike is still worth moving away from, and a
	// formula needs even a reading that never changes.
	constantServes := len(data.Y) > 0 && (f.isPart(o.Key) || o.Objective == "" && o.Limited())
	if !data.Varies() && !constantServes && len(options.Guides) == 0 {
		return l
	}
	if l.ensemble = f.state.Ensembles[o.Key]; o.Key != successKey {
		l.ensemble = f.space.Screen(l.ensemble, data, options)
	}
	l.ensemble = f.space.Learn(l.ensemble, data, options, f.seed)
	l.model, l.err = f.space.Fit(l.ensemble, data, options, f.fitted[o.Key])
	return l
}

// assumptions returns what the model of an output or a reading takes for granted.
// Several objectives need a fair picture of the whole front, not of one peak.
func (b *bayes) assumptions(o domain.Output, data gp.Dataset) gp.Options {
	switch better := direction(o); {
	case better == 0:
		return gp.Options{Smooth: true, Warp: !slices.ContainsFunc(data.Y, func(y float64) bool { return y <= 0 })}
	case len(b.domain.Objectives()) == 1:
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
