package acquire

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"labagent/optimizer/domain"
	"labagent/optimizer/gp"
)

// LCB is the lower confidence bound of an objective's loss: the predicted loss
// less beta deviations. Lower is better, so it is maximised through [Negate].
func LCB(o domain.Output, beta float64) Step[Acquisition] {
	return func(e Evidence, s State) (Acquisition, State) {
		return lossBound(o, e.Models[o.Key], beta), s
	}
}

// Thompson is an objective's loss under one function drawn from its posterior.
// Lower is better, as with [LCB].
func Thompson(o domain.Output) Step[Acquisition] {
	const anchors = 96
	return func(e Evidence, s State) (Acquisition, State) {
		model := e.Models[o.Key]
		if model == nil {
			return One, s
		}
		leaders, s := Leaders(e, s)
		rng := e.rand("thompson " + o.Key)
		var points []domain.Point
		for i := range anchors {
			p, err := e.Domain.Draw(rng, nil)
			if err != nil {
				break
			}
			if len(leaders) > 0 && i%2 == 0 { // finer detail where it matters most
				p = towards(e.Domain, p, Made(leaders[rng.IntN(len(leaders))]), rng.Float64())
			}
			points = append(points, p)
		}
		return lossBound(o, model.Draw(points, rng), 0), s
	}
}

// towards moves the numbers of p a share of the way to goal.
func towards(d *domain.Domain, p, goal domain.Point, share float64) domain.Point {
	p = slices.Clone(p)
	for j, in := range d.Inputs {
		if in.Type != domain.Categorical {
			p[j] += share * (goal[j] - p[j])
		}
	}
	return p
}

func lossBound(o domain.Output, model gp.Posterior, beta float64) Acquisition {
	if model == nil {
		return One
	}
	return ofMoments([]gp.Posterior{model}, func(moments []gp.Normal) float64 {
		n := &moments[0]
		n.ByMean, n.BySD = 1, -beta
		if o.Objective == domain.Maximize || o.Objective == domain.Target && n.Mean < o.Target {
			n.ByMean = -1
		}
		return o.Loss(n.Mean) - beta*n.SD
	})
}

// Advance makes one acquisition, fit for [Product], from a negated loss for each
// objective, such as a confidence bound. It is the logarithm of how far they all
// reach beyond the best results, along the direction that [ParEGO] would take.
func Advance(of func(domain.Output) Step[Acquisition]) Step[Acquisition] {
	return func(e Evidence, s State) (Acquisition, State) {
		f, s := e.frontier(s)
		if len(f.losses) == 0 {
			return One, s
		}
		levels, units := f.ray(e.rand("direction"))
		var steps []Step[Acquisition]
		for i, o := range f.objectives {
			steps = append(steps, Map(of(o), func(a Acquisition) Acquisition { return beyond(a, levels[i], units[i]) }))
		}
		return Map(Reduce(least, steps[0], steps[1:]...), logPositive)(e, s)
	}
}

// Predicted only exploits: it is the logarithm of how far the predicted losses
// lie below the worst, multiplied over the objectives. Each loss is raised by its
// deviation, so that a wild guess does not pass for the best.
func Predicted(e Evidence, s State) (Acquisition, State) {
	var steps []Step[Acquisition]
	for _, o := range e.Objectives() {
		poor, unit := o.Loss(e.worst(o)), stat.PopStdDev(e.Data[o.Key].Y, nil)
		steps = append(steps, Map(Map(LCB(o, -1), Negate), func(a Acquisition) Acquisition { return logPositive(beyond(a, poor, unit)) }))
	}
	return Reduce(Product, Pure[Acquisition](One), steps...)(e, s)
}

// beyond measures a negated loss from a level, in the given unit.
func beyond(a Acquisition, level, unit float64) Acquisition {
	return through(a, func(v float64) (float64, float64) { return (v + level) / unit, 1 / unit })
}
