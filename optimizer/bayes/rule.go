package bayes

import (
	"context"

	"labagent/optimizer"
	"labagent/optimizer/acquire"
	"labagent/optimizer/domain"
)

type builder = acquire.Step[acquire.Acquisition]

// choice is what the maximiser made of an acquisition.
type choice struct {
	acquire.Found
	err error
}

// rule assembles the whole optimizer from its parameters.
func rule(ctx context.Context, p optimizer.Params, objectives []domain.Output, search acquire.Search) acquire.Step[choice] {
	score := acquire.Apart(feasibly(search.Domain, acquire.Map2(improvement(p, objectives), acquire.Novelty, acquire.Product)))
	return acquire.Map2(score, within(region(p), search), maximiser(ctx))
}

func maximiser(ctx context.Context) func(acquire.Acquisition, acquire.Search) choice {
	return func(a acquire.Acquisition, s acquire.Search) choice {
		found, err := s.Maximize(ctx, a)
		return choice{found, err}
	}
}

func improvement(p optimizer.Params, objectives []domain.Output) builder {
	sole := len(objectives) == 1
	switch name := p.Text("acquisition"); {
	case name == "ucb":
		return acquire.Advance(func(o domain.Output) builder { return acquire.Map(acquire.LCB(o, p.Float("beta")), acquire.Negate) })
	case name == "thompson":
		return acquire.Advance(func(o domain.Output) builder { return acquire.Map(acquire.Thompson(o), acquire.Negate) })
	case name == "pi" && sole:
		return acquire.PI(objectives[0])
	case name == "pi":
		return acquire.ParEGOPI
	case sole: // hypervolume and scalarisation both come down to this
		return acquire.EI(objectives[0])
	case name == "parego":
		return acquire.ParEGO
	}
	return acquire.EHVI
}

// feasibly weighs a score by the probability that a run works and keeps every limit.
func feasibly(d *domain.Domain, score builder) builder {
	var limits []builder
	for _, o := range d.Outputs {
		if o.Limited() {
			limits = append(limits, acquire.PoF(o))
		}
	}
	return acquire.Safely(acquire.Reduce(acquire.Product, score, limits...))
}

func region(p optimizer.Params) acquire.Step[acquire.Region] {
	switch p.Text("trust_region") {
	case "off":
		return acquire.Everywhere()
	case "trego":
		return acquire.TREGO
	case "turbo":
		return acquire.TuRBO
	}
	return acquire.Nearby
}

// within aims a search at a region, and starts it from the best runs.
func within(region acquire.Step[acquire.Region], search acquire.Search) acquire.Step[acquire.Search] {
	return acquire.Map2(region, acquire.Leaders, func(r acquire.Region, leaders []optimizer.Result) acquire.Search {
		aimed := search
		aimed.Region = r
		for _, leader := range leaders {
			aimed.Around = append(aimed.Around, leader.Point)
		}
		return aimed
	})
}
