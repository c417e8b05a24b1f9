package bayes

import (
	"slices"

	"labagent/optimizer/acquire"
	"labagent/optimizer/domain"
)

const (
	// A search has stalled once this many of twice as many latest results have
	// come after the best one, and close to it.
	stallTies = 8
	// tieShare is how close, as a share of the range of all results.
	tieShare = 0.1
)

// stalled reports whether runs keep confirming the best result and never beat
// it. A smooth peak makes a model sure that there is no other, so it would stay
// on a lesser one for good. Earlier data that was not aimed at the best rarely
// looks like this.
func stalled(e acquire.Evidence) bool {
	objectives := e.Objectives()
	if len(objectives) != 1 || slices.ContainsFunc(e.Domain.Outputs, domain.Output.Limited) {
		return false // the best value alone does not show progress
	}
	var losses []float64
	for _, y := range e.Data[objectives[0].Key].Y {
		losses = append(losses, objectives[0].Loss(y))
	}
	best, ties := slices.Min(losses), 0
	near := best + tieShare*(slices.Max(losses)-best)
	for _, loss := range losses[max(slices.Index(losses, best)+1, len(losses)-2*stallTies):] {
		if loss <= near {
			ties++
		}
	}
	return ties >= stallTies
}
