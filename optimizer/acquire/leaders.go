package acquire

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"math"
	"slices"

	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/optimizer/gp"
)

const (
	// shortlist is how many of the best measurements the model ranks again.
	shortlist = 12
	// maxLeaders bounds the part of a Pareto set that a step works with.
	maxLeaders = 200
	// Round is how many of the latest pending points a new one has to beat.
	Round = 64
)

// ParetoSet is the state of [Pareto].
type ParetoSet struct {
	IDs []int `json:"ids"`
	// Results and Digest identify the results that have been weighed.
	Results int    `json:"results"`
	Digest  uint64 `json:"digest,string"`
}

// Pareto gives the runs within the domain and the limits that no other beats in
// every objective, by id. The set is carried in the state, and only new results
// are weighed against it, unless an earlier one was corrected.
func Pareto(e Evidence, s State) ([]optimizer.Result, State) {
	objectives, known := e.Objectives(), s.Pareto
	if known.Results > len(e.Results) || known.Digest != e.digest(known.Results) {
		known = ParetoSet{}
	}
	var entries []entrant
	for i, r := range e.Results {
		if _, member := slices.BinarySearch(known.IDs, r.ID); i < known.Results && !member {
			continue
		}
		if loss, ok := measuredLosses(objectives, r); ok && e.eligible(r) {
			entries = append(entries, entrant{i, loss, i < known.Results})
		}
	}
	var set []optimizer.Result
	for _, en := range undominated(entries) {
		set = append(set, e.Results[en.index])
	}
	s.Pareto = ParetoSet{Results: len(e.Results), Digest: e.digest(len(e.Results))}
	for _, r := range set {
		s.Pareto.IDs = append(s.Pareto.IDs, r.ID)
	}
	return set, s
}

// entrant is a candidate for a front. Those that are known to be on one together
// need not be compared again.
type entrant struct {
	index int
	loss  []float64
	known bool
}

// undominated returns, by index, the entrants whose losses no other's dominate, and
// of equal ones the first. In lexical order only an earlier one can dominate and, with
// two objectives, only the last that was kept.
func undominated(entries []entrant) (kept []entrant) {
	slices.SortFunc(entries, func(a, b entrant) int { return cmp.Or(slices.Compare(a.loss, b.loss), a.index-b.index) })
	var fresh []entrant
	for _, en := range entries {
		rivals := kept
		if len(en.loss) == 2 {
			rivals = kept[max(0, len(kept)-1):]
		} else if en.known {
			rivals = fresh
		}
		if slices.ContainsFunc(rivals, func(rival entrant) bool { return domain.NoWorse(rival.loss, en.loss) }) {
			continue
		}
		if kept = append(kept, en); !en.known {
			fresh = append(fresh, en)
		}
	}
	slices.SortFunc(kept, func(a, b entrant) int { return a.index - b.index })
	return kept
}

func measuredLosses(objectives []domain.Output, r optimizer.Result) (losses []float64, complete bool) {
	for _, o := range objectives {
		y, ok := r.Outputs[o.Key]
		if !ok {
			return nil, false
		}
		losses = append(losses, o.Loss(y))
	}
	return losses, true
}

// digest identifies all that decides the Pareto set of the first n results.
func (e Evidence) digest(n int) uint64 {
	hash := fnv.New64a()
	objectives := e.Objectives()
	var row []byte
	for _, r := range e.Results[:n] {
		if losses, ok := measuredLosses(objectives, r); ok && e.eligible(r) {
			row = binary.AppendVarint(row[:0], int64(r.ID))
			for _, loss := range losses {
				row = binary.LittleEndian.AppendUint64(row, math.Float64bits(loss+0)) // −0 + 0 is 0
			}
			hash.Write(row)
		}
	}
	return hash.Sum64()
}

// eligible reports whether a run lies in the domain and has broken no limit.
func (e Evidence) eligible(r optimizer.Result) bool {
	for _, o := range e.Domain.Outputs {
		if y, ok := r.Outputs[o.Key]; ok && !o.Keeps(y) {
			return false
		}
	}
	return e.Domain.Contains(r.Point)
}

// promising reports whether the models expect p to keep the limits.
func (e Evidence) promising(p domain.Point) bool {
	for _, o := range e.Domain.Outputs {
		if model := e.Models[o.Key]; model != nil && o.Limited() {
			if mean, _ := gp.Predict(model, p); !o.Keeps(mean) {
				return false
			}
		}
	}
	return true
}

// Leaders gives the runs to improve on. With one objective these are the few
// best by the model's estimate, best first; with more, the Pareto set, newest
// first. All keep the limits, both as measured and as modelled.
func Leaders(e Evidence, s State) ([]optimizer.Result, State) {
	objectives := e.Objectives()
	switch len(objectives) {
	case 0:
		return nil, s
	case 1:
		return e.best(objectives[0]), s
	}
	set, s := Pareto(e, s)
	slices.Reverse(set)
	set = set[:min(len(set), maxLeaders)]
	return slices.DeleteFunc(set, func(r optimizer.Result) bool { return !e.promising(Made(r)) }), s
}

func (e Evidence) best(o domain.Output) []optimizer.Result {
	type entry struct {
		index int
		loss  float64
	}
	byLoss := func(a, b entry) int { return cmp.Or(cmp.Compare(a.loss, b.loss), a.index-b.index) }
	var measured, modelled []entry
	for i, r := range e.Results {
		if y, ok := r.Outputs[o.Key]; ok && e.eligible(r) {
			measured = append(measured, entry{i, o.Loss(y)})
		}
	}
	slices.SortFunc(measured, byLoss)
	for _, m := range measured[:min(len(measured), maxLeaders)] {
		if p := Made(e.Results[m.index]); len(modelled) < shortlist && e.promising(p) {
			modelled = append(modelled, entry{m.index, e.predictedLoss(o, p)})
		}
	}
	slices.SortFunc(modelled, byLoss)
	leaders := make([]optimizer.Result, len(modelled))
	for i, m := range modelled {
		leaders[i] = e.Results[m.index]
	}
	return leaders
}

// worst returns the measurement of an objective with the highest loss.
func (e Evidence) worst(o domain.Output) float64 { return o.Worst(e.Data[o.Key].Y) }

func (e Evidence) predictedLoss(o domain.Output, p domain.Point) float64 {
	mean, _ := gp.Predict(e.Models[o.Key], p)
	return o.Loss(mean)
}

// incumbents returns the points that a new one has to beat: the leaders, and the
// pending points that are expected to keep the limits.
func (e Evidence) incumbents(s State) ([]domain.Point, State) {
	leaders, s := Leaders(e, s)
	var points []domain.Point
	for _, r := range leaders {
		points = append(points, Made(r))
	}
	for _, p := range e.Pending[max(0, len(e.Pending)-Round):] {
		if e.promising(p) {
			points = append(points, p)
		}
	}
	return points, s
}
