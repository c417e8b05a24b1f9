package optimizer

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"

	"labagent/optimizer/domain"
)

// History is the bookkeeping that every optimizer needs: the latest report of
// each run, and the points that those runs take up. Embed it to get Report.
type History struct {
	domain  *domain.Domain
	seed    uint64
	results map[int]Result
	taken   map[string]int // how many runs hold each point
}

// NewHistory returns an empty history.
func NewHistory(s Setup) *History {
	return &History{domain: s.Domain, seed: s.Seed, results: map[int]Result{}, taken: map[string]int{}}
}

// Report records each result in place of any earlier one with its id.
func (h *History) Report(results ...Result) {
	for _, r := range results {
		if old, known := h.results[r.ID]; known {
			h.hold(old, -1)
		}
		h.results[r.ID] = r
		h.hold(r, 1)
	}
}

func (h *History) hold(r Result, change int) {
	if r.Status == Withdrawn {
		return
	}
	key := h.domain.Tidy(r.Point).Key()
	if h.taken[key] += change; h.taken[key] == 0 {
		delete(h.taken, key)
	}
}

// Result returns the latest report of one run.
func (h *History) Result(id int) (r Result, known bool) {
	r, known = h.results[id]
	return r, known
}

// All returns the latest report of every run, by id.
func (h *History) All() []Result {
	results := make([]Result, 0, len(h.results))
	for _, id := range slices.Sorted(maps.Keys(h.results)) {
		results = append(results, h.results[id])
	}
	return results
}

// Results is All without the withdrawn runs.
func (h *History) Results() []Result {
	return slices.DeleteFunc(h.All(), func(r Result) bool { return r.Status == Withdrawn })
}

// Taken reports whether a pending, measured or failed run has the point p.
func (h *History) Taken(p domain.Point) bool { return h.takenOr(nil, p) }

// takenOr looks for p as a person may have made it, and as it would be run.
func (h *History) takenOr(others map[string]bool, p domain.Point) bool {
	has := func(p domain.Point) bool { key := p.Key(); return h.taken[key] > 0 || others[key] }
	p = h.domain.Tidy(p)
	return has(p) || has(h.domain.Exact(p))
}

// Rand returns the generator for one Sample. It follows from the seed and the
// number of runs alone, so a restart does not change it.
func (h *History) Rand() *rand.Rand {
	mix := rand.NewPCG(h.seed, uint64(len(h.results)))
	return rand.New(rand.NewPCG(mix.Uint64(), mix.Uint64()))
}

// Slot is the next place to fill in a batch.
type Slot struct {
	// Earlier holds the batch so far.
	Earlier []Suggestion
	// Taken reports whether a run or an earlier suggestion has the point.
	Taken func(domain.Point) bool
	// Fixed holds, by input, the values that same_in_batch dictates.
	Fixed map[int]float64
}

// Batch builds the answer to a Sample by calling fill up to n times. When fill
// returns [ErrExhausted] the batch ends there, which is an error only if it is empty.
func (h *History) Batch(ctx context.Context, n int, fill func(Slot) (Suggestion, error)) ([]Suggestion, error) {
	inBatch := map[string]bool{}
	slot := Slot{Taken: func(p domain.Point) bool { return h.takenOr(inBatch, p) }}
	for len(slot.Earlier) < n {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		s, err := fill(slot)
		if errors.Is(err, ErrExhausted) && len(slot.Earlier) > 0 {
			break
		}
		if err != nil {
			return nil, err
		}
		inBatch[h.domain.Exact(h.domain.Tidy(s.Point)).Key()] = true
		slot.Earlier = append(slot.Earlier, s)
		slot.Fixed = h.domain.Shared(s.Point)
	}
	return slot.Earlier, nil
}
