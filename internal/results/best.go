package results

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"labagent/journal"
	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// Ranking decides which runs are the best, for everything that names them.
type Ranking struct {
	domain *domain.Domain
	front  *domain.Front
	// bounded holds the runs that would compete, if an objective were not a bound.
	bounded map[int]boundedRun
}

type boundedRun struct {
	atWorst map[string]float64
	bounds  spec.Values
}

// NewRanking returns a ranking of no runs.
func NewRanking(d *domain.Domain) *Ranking {
	return &Ranking{d, domain.NewFront(d), map[int]boundedRun{}}
}

// Offer lets a run compete, in place of any earlier state of it, or says why it
// cannot. One that only waits for a person need not have its other values yet.
func (k *Ranking) Offer(r *journal.Run, result optimizer.Result) (whyNot string) {
	delete(k.bounded, r.ID)
	var outputs map[string]float64
	switch waits := r.Stage == journal.OffBench && r.Status == journal.Waiting; {
	case result.Status == optimizer.Measured, result.Status == optimizer.Pending && waits:
		if whyNot = k.domain.Outside(result.Point); whyNot == "" {
			outputs, whyNot = k.atWorst(r)
		}
	case result.Status == optimizer.Pending:
		whyNot = "it has not finished"
	default:
		whyNot = "it has no result that counts"
	}
	for _, o := range k.domain.Outputs {
		if _, bound := r.Bounds[o.Key]; bound && o.Objective != "" && whyNot == "" {
			k.bounded[r.ID] = boundedRun{outputs, r.Bounds}
			outputs, whyNot = nil, o.Key+" is known only as a bound"
		}
	}
	k.front.Add(r.ID, outputs)
	return whyNot
}

// atWorst returns a run's outputs, with each bound as the worst value that it
// allows, if they give every objective and keep every limit.
func (k *Ranking) atWorst(r *journal.Run) (outputs map[string]float64, whyNot string) {
	outputs = r.Outputs
	for _, o := range k.domain.Outputs {
		if !o.Judged() {
			continue
		}
		if bound, ok := r.Bounds[o.Key]; ok {
			y, ok := worstWithin(o, bound)
			if !ok {
				return nil, o.Key + " is known only as a bound"
			}
			outputs = Merged(outputs, map[string]float64{o.Key: y})
		}
		if y, ok := outputs[o.Key]; !ok {
			return nil, o.Key + " has no value"
		} else if !o.Keeps(y) {
			return nil, o.Key + " does not keep its limit"
		}
	}
	return outputs, ""
}

// worstWithin returns the worst value that a bound allows, if the bound is open
// only to the good side and all that it allows keeps the limits.
func worstWithin(o domain.Output, bound spec.Value) (y float64, ok bool) {
	sign, y, ok := bound.Bound()
	far, good := math.Inf(1), domain.Maximize
	if sign == "<" || sign == "≤" {
		far, good = math.Inf(-1), domain.Minimize
	}
	if sign == "<" || sign == ">" {
		y = math.Nextafter(y, far)
	}
	if o.Valid != nil {
		far = min(max(far, o.Valid[0]), o.Valid[1])
	}
	return y, ok && o.Keeps(y) && o.Keeps(far) && (o.Objective == "" || o.Objective == good)
}

// Best lists the tied best runs, or the Pareto front. The note names any runs
// whose bounds show that they beat those.
func (k *Ranking) Best() (ids []int, note string) {
	ids = k.front.IDs()
	return ids, k.note(len(ids) > 0)
}

// note names the runs whose bounds show that they beat the best, if any do.
func (k *Ranking) note(anyBest bool) string {
	const mostNamed = 5
	var named []string
	more := 0
	for _, id := range slices.Sorted(maps.Keys(k.bounded)) {
		switch run := k.bounded[id]; {
		case k.front.Matches(run.atWorst):
		case len(named) == mostNamed:
			more++
		default:
			named = append(named, fmt.Sprintf("run %d (%s)", id, strings.ReplaceAll(run.bounds.List(nil), " = ", " ")))
		}
	}
	runs := strings.Join(named, ", ")
	if more > 0 {
		runs += fmt.Sprintf(" and %d more", more)
	}
	switch {
	case runs == "":
		return ""
	case !anyBest:
		return "Known only as a bound, and so not named best: " + runs + "."
	case len(k.domain.Objectives()) > 1:
		return "Better in some objective than each run on the front, but known only as a bound: " + runs + "."
	}
	return "Better than the best measured, but known only as a bound: " + runs + "."
}
