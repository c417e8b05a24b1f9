package acquire

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"

	"labagent/optimizer/domain"
	"labagent/optimizer/gp"
)

// frontier is the Pareto front as the models see it, pending runs included.
type frontier struct {
	objectives []domain.Output
	models     []gp.Posterior
	losses     [][]float64
	// Between ideal and reference lie the losses that are of interest.
	ideal, reference []float64
}

// margins are how far the reference point lies behind the front, in turn, as a
// share of the front's extent or, while that is small, of the results' deviation.
// A near one fills the front in, and a far one lengthens it.
var margins = [...]float64{2, 0.2, 0.2}

func (e Evidence) frontier(s State) (frontier, State) {
	incumbents, s := e.incumbents(s)
	f := frontier{objectives: e.Objectives()}
	if len(f.objectives) == 0 {
		return f, s
	}
	var entries []entrant
	for k, p := range incumbents {
		loss := make([]float64, len(f.objectives))
		for i, o := range f.objectives {
			loss[i] = e.predictedLoss(o, p)
		}
		entries = append(entries, entrant{index: k, loss: loss})
	}
	for _, en := range undominated(entries) {
		f.losses = append(f.losses, en.loss)
	}
	if len(incumbents) == 0 {
		f.losses = [][]float64{nil}
		for _, o := range f.objectives {
			f.losses[0] = append(f.losses[0], min(o.Loss(e.worst(o)), allowedLoss(o)))
		}
	}
	margin := margins[len(e.Tried)%len(margins)]
	for i, o := range f.objectives {
		best, worst := math.Inf(1), math.Inf(-1)
		for _, loss := range f.losses {
			best, worst = min(best, loss[i]), max(worst, loss[i])
		}
		reference := worst + margin*max(worst-best, stat.PopStdDev(e.Data[o.Key].Y, nil))
		if allowed := allowedLoss(o); worst < allowed && !math.IsInf(allowed, 1) {
			reference = allowed // the user has said where the front ends
		}
		f.models, f.ideal, f.reference = append(f.models, e.Models[o.Key]), append(f.ideal, best), append(f.reference, reference)
	}
	return f, s
}

// allowedLoss is the loss at the limit on the bad side of an objective, or +Inf.
func allowedLoss(o domain.Output) float64 {
	switch {
	case o.Objective == domain.Minimize && o.Max != nil:
		return o.Loss(*o.Max)
	case o.Objective == domain.Maximize && o.Min != nil:
		return o.Loss(*o.Min)
	}
	return math.Inf(1)
}

// ray draws a direction from the reference point towards better losses. It
// returns the losses at which the ray leaves the dominated region, and how much
// each falls along one unit of it.
func (f frontier) ray(rng *rand.Rand) (levels, units []float64) {
	levels, units = make([]float64, len(f.objectives)), make([]float64, len(f.objectives))
	total := 0.0
	for i := range units {
		units[i] = 0.01 + rng.ExpFloat64()
		total += units[i]
	}
	for i := range units {
		units[i] *= (f.reference[i] - f.ideal[i]) / total
	}
	reached := 0.0
	for _, loss := range f.losses {
		distance := math.Inf(1)
		for i := range loss {
			distance = min(distance, (f.reference[i]-loss[i])/units[i])
		}
		reached = max(reached, distance)
	}
	for i := range levels {
		levels[i] = f.reference[i] - reached*units[i]
	}
	return levels, units
}

// ParEGO is the log expected improvement of a Chebyshev scalarisation of the
// objectives, with new random weights for each point. The scalarisation improves
// by more than t only if every objective does, so its improvement is
//
//	∫ Π P(lossᵢ < levelᵢ − t·unitᵢ) dt
//
// which needs no model but those of the objectives themselves.
func ParEGO(e Evidence, s State) (Acquisition, State) {
	const nodes, smallest, spacing = 22, 2e-4, 0.6 // a trapezoid rule in ln t
	var steps, logWeights []float64
	for k := range nodes {
		t := smallest * math.Exp(spacing*float64(k))
		steps, logWeights = append(steps, t), append(logWeights, math.Log(spacing*t))
	}
	return e.alongRay(s, steps, logWeights)
}

// ParEGOPI is the log probability that the scalarisation of [ParEGO] improves.
func ParEGOPI(e Evidence, s State) (Acquisition, State) {
	return e.alongRay(s, []float64{0}, []float64{0})
}

// alongRay is a weighted sum of the chances of passing each of some steps.
func (e Evidence) alongRay(s State, steps, logWeights []float64) (Acquisition, State) {
	f, s := e.frontier(s)
	if len(f.losses) == 0 {
		return One, s
	}
	levels, units := f.ray(e.rand("direction"))
	return ofMoments(f.models, func(n []gp.Normal) float64 {
		shares, tails := make([]float64, len(steps)), make([]tail, 0, len(steps)*len(n))
		for k, t := range steps {
			shares[k] = logWeights[k]
			for i, o := range f.objectives {
				tails = append(tails, logBeats(o, n[i].Mean, n[i].SD, levels[i]-t*units[i]))
				shares[k] += tails[len(tails)-1].log
			}
		}
		value := logSum(shares)
		for at, t := range tails {
			n[at%len(n)].ByMean += shares[at/len(n)] * t.byMean
			n[at%len(n)].BySD += shares[at/len(n)] * t.bySD
		}
		return value
	}), s
}
