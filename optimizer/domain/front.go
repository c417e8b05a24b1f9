package domain

import (
	"maps"
	"slices"
)

// Front keeps the best results as they come in: those that keep every output's
// limits and that no other beats in one objective without losing in another.
// With one objective these are the results tied for first place.
type Front struct {
	outputs []Output // those with an objective or a limit
	losses  map[int][]float64
	ties    []*tie // in lexical order of loss, so a tie can only beat later ones
	stale   bool   // a result on the front was replaced, so others may return
}

// tie is the results that share one point of the front.
type tie struct {
	loss []float64
	ids  []int
}

// NewFront returns an empty front over the domain's outputs.
func NewFront(d *Domain) *Front {
	onlyRecorded := func(o Output) bool { return o.Objective == "" && o.Min == nil && o.Max == nil }
	return &Front{outputs: slices.DeleteFunc(slices.Clone(d.Outputs), onlyRecorded), losses: map[int][]float64{}}
}

// Add enters a result, in place of any earlier one with its id. A result counts
// once every objective and limit is measured, so nil outputs take one back.
func (f *Front) Add(id int, outputs map[string]float64) {
	loss, counts := f.loss(outputs)
	if old, known := f.losses[id]; known {
		if counts && slices.Equal(old, loss) {
			return
		}
		_, onFront := f.search(old)
		f.stale = f.stale || onFront
		delete(f.losses, id)
	}
	if counts {
		f.losses[id] = loss
		f.insert(id, loss)
	}
}

// IDs returns the results on the front, in ascending order.
func (f *Front) IDs() []int {
	var ids []int
	for _, t := range f.current() {
		ids = append(ids, t.ids...)
	}
	slices.Sort(ids)
	return ids
}

// Matches reports whether outputs would gain nothing: they do not count, or a
// result on the front is as good in every objective.
func (f *Front) Matches(outputs map[string]float64) bool {
	loss, counts := f.loss(outputs)
	return !counts || slices.ContainsFunc(f.current(), func(t *tie) bool { return noWorse(t.loss, loss) })
}

func (f *Front) current() []*tie {
	if f.stale {
		f.ties, f.stale = nil, false
		byLoss := func(a, b int) int { return slices.Compare(f.losses[a], f.losses[b]) }
		for _, id := range slices.SortedFunc(maps.Keys(f.losses), byLoss) {
			f.insert(id, f.losses[id])
		}
	}
	return f.ties
}

func (f *Front) loss(outputs map[string]float64) (loss []float64, counts bool) {
	for _, o := range f.outputs {
		y, measured := outputs[o.Key]
		if !measured || !finite(y) || !o.Keeps(y) {
			return nil, false
		}
		if o.Objective != "" {
			loss = append(loss, o.Loss(y))
		}
	}
	return loss, len(f.outputs) > 0
}

func (f *Front) search(loss []float64) (int, bool) {
	return slices.BinarySearchFunc(f.ties, loss, func(t *tie, loss []float64) int { return slices.Compare(t.loss, loss) })
}

func (f *Front) insert(id int, loss []float64) {
	at, tied := f.search(loss)
	if tied {
		f.ties[at].ids = append(f.ties[at].ids, id)
		return
	}
	from, to := 0, len(f.ties)
	if len(loss) <= 2 {
		// The front is a staircase, on which only neighbours can beat or be beaten.
		from, to = max(at-1, 0), at
		for to < len(f.ties) && noWorse(loss, f.ties[to].loss) {
			to++
		}
	}
	if slices.ContainsFunc(f.ties[from:at], func(t *tie) bool { return noWorse(t.loss, loss) }) {
		return
	}
	kept := slices.DeleteFunc(f.ties[at:to], func(t *tie) bool { return noWorse(loss, t.loss) })
	f.ties = slices.Replace(f.ties, at, to, append([]*tie{{loss, []int{id}}}, kept...)...)
}

func noWorse(a, b []float64) bool {
	for i := range a {
		if a[i] > b[i] {
			return false
		}
	}
	return true
}
