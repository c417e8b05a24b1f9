package results

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"labagent/journal"
	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// Ranking decides which runs are the best, for everything that names them. It is
// safe for concurrent use, and Offer never waits for Best, which can take long.
type Ranking struct {
	domain *domain.Domain

	queueMu sync.Mutex
	queue   []candidate // offered while mu was held

	mu    sync.Mutex
	front *domain.Front
	// bounded holds the runs that would compete, if an objective were not a bound, or calculated from one.
	bounded map[int]candidate
}

// candidate is a run as it competes.
type candidate struct {
	id      int
	atWorst map[string]float64 // nil if it cannot compete
	bounds  spec.Values        // set only if an objective is among them, or is calculated from them
	open    bool               // an objective has no number and no limit, so the run may be better or worse than any
}

// NewRanking returns a ranking of no runs.
func NewRanking(d *domain.Domain) *Ranking {
	return &Ranking{domain: d, front: domain.NewFront(d), bounded: map[int]candidate{}}
}

// Offer lets a run compete, in place of any earlier state of it, or says why it
// cannot. One that only waits for a person need not have its other values yet.
func (k *Ranking) Offer(r *journal.Run, result optimizer.Result) (whyNot string) {
	c := candidate{id: r.ID}
	switch waits := r.Stage == journal.OffBench && r.Status == journal.Waiting; {
	case result.Status == optimizer.Measured, result.Status == optimizer.Pending && waits:
		if whyNot = k.domain.Outside(result.Point); whyNot == "" {
			c.atWorst, whyNot = k.atWorst(r)
		}
	case result.Status == optimizer.Pending:
		whyNot = "it has not finished"
	default:
		whyNot = "it has no result that counts"
	}
	competes := whyNot == ""
	for _, o := range k.domain.Objectives() {
		switch _, bound := r.Bounds[o.Key]; {
		case !competes:
		case r.Values[o.Key].IsUnbounded():
			c.bounds, c.open, whyNot = result.Bounds, true, o.Key+" is calculated from a bound, and has no number"
		case bound && whyNot == "":
			c.bounds, whyNot = r.Bounds, o.Key+" is known only as a bound"
		}
	}
	k.queueMu.Lock()
	k.queue = append(k.queue, c)
	k.queueMu.Unlock()
	if k.mu.TryLock() {
		defer k.mu.Unlock()
		k.rankQueued()
	}
	return whyNot
}

// rankQueued empties the queue. The caller holds mu.
func (k *Ranking) rankQueued() {
	k.queueMu.Lock()
	queued := k.queue
	k.queue = nil
	k.queueMu.Unlock()
	for _, c := range queued {
		delete(k.bounded, c.id)
		if c.bounds != nil || c.open {
			k.bounded[c.id] = c
			c.atWorst = nil
		}
		k.front.Add(c.id, c.atWorst)
	}
}

// atWorst returns a run's outputs, with each bound as the worst value that it
// allows, if they give every objective and keep every limit. It passes over an
// objective that bounds have left with no number.
func (k *Ranking) atWorst(r *journal.Run) (outputs map[string]float64, whyNot string) {
	outputs = r.Outputs
	for _, o := range k.domain.Outputs {
		if !o.Judged() || o.Objective != "" && r.Values[o.Key].IsUnbounded() {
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
// that, by their bounds, beat those or may do.
func (k *Ranking) Best() (ids []int, note string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.rankQueued()
	ids = k.front.IDs()
	return ids, k.note(len(ids) > 0)
}

// note names the runs whose bounds show that they beat the best, and those whose bounds leave that open.
func (k *Ranking) note(anyBest bool) string {
	var better, open []candidate
	for _, id := range slices.Sorted(maps.Keys(k.bounded)) {
		if run := k.bounded[id]; run.open {
			open = append(open, run)
		} else if !k.front.Matches(run.atWorst) {
			better = append(better, run)
		}
	}
	var sentences []string
	switch {
	case better == nil:
	case !anyBest:
		sentences = append(sentences, "Known only as a bound, and so not named best: "+named(better))
	case len(k.domain.Objectives()) > 1:
		sentences = append(sentences, "Better in some objective than each run on the front, but known only as a bound: "+named(better))
	default:
		sentences = append(sentences, "Better than the best measured, but known only as a bound: "+named(better))
	}
	if open != nil {
		sentences = append(sentences, "Possibly the best, but not ranked, since an objective is calculated from a bound and has no number: "+named(open))
	}
	return strings.Join(sentences, " ")
}

// named ends a sentence with the first few of some runs, and their bounds.
func named(runs []candidate) string {
	const mostNamed = 5
	var names []string
	for _, run := range runs[:min(len(runs), mostNamed)] {
		name := fmt.Sprint("run ", run.id)
		if len(run.bounds) > 0 {
			name += " (" + strings.ReplaceAll(run.bounds.List(nil), " = ", " ") + ")"
		}
		names = append(names, name)
	}
	if more := len(runs) - len(names); more > 0 {
		return fmt.Sprintf("%s and %d more.", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ") + "."
}
