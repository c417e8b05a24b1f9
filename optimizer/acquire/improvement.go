package acquire

import (
	"math"

	"labagent/optimizer/domain"
	"labagent/optimizer/gp"
)

// EI is the log expected improvement of a sole objective, averaged over the
// model's ensemble. Each member improves on the best value that it believes of
// any run, never on a measurement, which noise inflates. Until some run in the
// domain keeps the limits, it improves on the worst result.
func EI(o domain.Output) Step[Acquisition] { return improvement(o, logGain) }

// PI is the log probability of improving on the same value as [EI].
func PI(o domain.Output) Step[Acquisition] { return improvement(o, logBeats) }

func improvement(o domain.Output, measure func(o domain.Output, mean, sd, loss float64) tail) Step[Acquisition] {
	return func(e Evidence, s State) (Acquisition, State) {
		incumbents, s := e.incumbents(s)
		model := e.Models[o.Key]
		if model == nil {
			return One, s
		}
		var warped []domain.Output
		var best []float64
		for _, target := range model.Warped(o.Target) {
			warped, best = append(warped, domain.Output{Objective: o.Objective, Target: target}), append(best, math.Inf(1))
		}
		if len(incumbents) == 0 {
			for i, z := range model.Warped(e.worst(o)) {
				best[i] = warped[i].Loss(z)
			}
		}
		for _, p := range incumbents {
			b := model.At(p)
			for i, n := range b.Members() {
				best[i] = min(best[i], warped[i].Loss(n.Mean))
			}
			b.Release()
		}
		return logAverage(model, func(i int, mean, sd float64) tail { return measure(warped[i], mean, sd, best[i]) }), s
	}
}

// PoF is the log probability that an output keeps its limits.
func PoF(o domain.Output) Step[Acquisition] {
	return func(e Evidence, s State) (Acquisition, State) {
		return between(e.Models[o.Key], o.Min, o.Max), s
	}
}

// likelyToWork is the log probability that a run will safely work, with a steep penalty
// below three chances in four. The best conditions often lie at the edge of those
// that work, and a search that took any odds would keep crossing it.
func likelyToWork(success gp.Posterior) Acquisition {
	const safe, odds, steepness = 0.5, 0.75, 1e4
	return through(between(success, new(safe), nil), func(v float64) (float64, float64) {
		short := max(math.Log(odds)-v, 0)
		return v - steepness*short*short, 1 + 2*steepness*short
	})
}

// Safely multiplies a score by likelyToWork.
func Safely(score Step[Acquisition]) Step[Acquisition] {
	return func(e Evidence, s State) (Acquisition, State) {
		gain, s := score(e, s)
		if e.Success == nil {
			return gain, s
		}
		return Product(likelyToWork(e.Success), drawnIn(gain)), s
	}
}

// drawnIn shortens the tail of a score with asinh, and keeps its order. Once the best
// conditions are known, the logarithm of the gain that is left falls to minus
// thousands, against which any penalty would seem worth paying.
func drawnIn(gain Acquisition) Acquisition {
	const linear = 10
	return through(gain, func(v float64) (float64, float64) {
		return linear * math.Asinh(v/linear), 1 / math.Hypot(1, v/linear)
	})
}

// Novelty is the logarithm of a bonus for each name of a category that has not
// been tried. The first run with a ligand informs every later one, which a score
// that looks one run ahead cannot see: left alone, it settles for the first fair
// ligand. Names with descriptors get no bonus, nor do any once many are known.
func Novelty(e Evidence, s State) (Acquisition, State) {
	const bonus, many = 2, 16
	tried := make([]map[float64]bool, len(e.Domain.Inputs)) // nil where there is no bonus
	for j, in := range e.Domain.Inputs {
		if in.Type != domain.Categorical || len(in.Descriptors) > 0 {
			continue
		}
		names := map[float64]bool{}
		for _, p := range e.Tried {
			names[p[j]] = true
		}
		if len(names) < many {
			tried[j] = names
		}
	}
	return func(p domain.Point, grad []float64) (value float64) {
		clear(grad)
		for j, names := range tried {
			if names != nil && !names[p[j]] {
				value += bonus * (1 - e.Foreseen)
			}
		}
		return value
	}, s
}

func between(model gp.Posterior, least, most *float64) Acquisition {
	switch {
	case model == nil || least == nil && most == nil:
		return One
	case most == nil:
		lo := model.Warped(*least)
		return logAverage(model, func(i int, mean, sd float64) tail { return logAbove(mean, sd, lo[i]) })
	case least == nil:
		hi := model.Warped(*most)
		return logAverage(model, func(i int, mean, sd float64) tail { return logAbove(-mean, sd, -hi[i]).mirrored() })
	}
	lo, hi := model.Warped(*least), model.Warped(*most)
	return logAverage(model, func(i int, mean, sd float64) tail {
		return logWithin(mean, sd, (lo[i]+hi[i])/2, (hi[i]-lo[i])/2)
	})
}

// logAverage averages an expectation over the members of a model.
func logAverage(model gp.Posterior, of func(member int, mean, sd float64) tail) Acquisition {
	const negligible = 1e-9 // a member with this share is not worth a gradient
	return func(p domain.Point, grad []float64) float64 {
		b := model.At(p)
		defer b.Release()
		members, shares := b.Members(), make([]float64, 0, 64)
		for i := range members {
			n := &members[i]
			t := of(i, n.Mean, n.SD)
			shares, n.ByMean, n.BySD = append(shares, t.log), t.byMean, t.bySD
		}
		value := logSum(shares) - math.Log(float64(len(shares)))
		if grad != nil {
			for i, share := range shares {
				if share < negligible {
					share = 0
				}
				members[i].ByMean *= share
				members[i].BySD *= share
			}
			clear(grad)
			b.AddGradient(grad)
		}
		return value
	}
}

// ofMoments scores a point by the mean and deviation of each of several models.
// The score sets its derivatives by them.
func ofMoments(models []gp.Posterior, score func(n []gp.Normal) float64) Acquisition {
	return func(p domain.Point, grad []float64) float64 {
		beliefs, moments := make([]gp.Belief, 0, 4), make([]gp.Normal, len(models))
		for i, model := range models {
			beliefs = append(beliefs, model.At(p))
			moments[i].Mean, moments[i].SD = beliefs[i].Moments()
		}
		value := score(moments)
		clear(grad)
		for i, b := range beliefs {
			if grad != nil {
				b.AddMomentGradient(grad, moments[i])
			}
			b.Release()
		}
		return value
	}
}
