package domain

import "slices"

// blockSize is how many consecutive ids share a block.
const blockSize = 256

// Front keeps the best results as they come in: those that keep every output's
// limits and that no other beats in one objective without losing in another.
// With one objective these are the results tied for first place.
type Front struct {
	outputs []Output // those with an objective or a limit
	best    ties
	// blocks are by their first id. When a best result is taken back, its successors
	// are among the best of the blocks, so only its own block is searched in full.
	blocks map[int]*block
}

type block struct {
	losses map[int][]float64
	best   ties
}

// ties is a front in lexical order of loss, so a tie can only beat later ones.
type ties []*tie

// tie is the results that share one point of a front.
type tie struct {
	loss []float64
	ids  []int
}

// NewFront returns an empty front over the domain's outputs.
func NewFront(d *Domain) *Front {
	onlyRecorded := func(o Output) bool { return !o.Judged() }
	return &Front{outputs: slices.DeleteFunc(slices.Clone(d.Outputs), onlyRecorded), blocks: map[int]*block{}}
}

// Add enters a result, in place of any earlier one with its id. A result counts
// once every objective and limit is measured, so nil outputs take one back.
func (f *Front) Add(id int, outputs map[string]float64) {
	first := id - id%blockSize
	if f.blocks[first] == nil {
		f.blocks[first] = &block{losses: map[int][]float64{}}
	}
	b := f.blocks[first]
	f.takeBack(b, id)
	if loss, counts := f.loss(outputs); counts {
		b.losses[id] = loss
		b.best.insert(loss, id)
		f.best.insert(loss, id)
	}
}

// takeBack removes a result, and lets those return that only it had beaten.
func (f *Front) takeBack(b *block, id int) {
	old, known := b.losses[id]
	if delete(b.losses, id); known && b.best.remove(old, id) {
		for other, loss := range b.losses {
			if NoWorse(old, loss) {
				b.best.insert(loss, other)
			}
		}
	}
	if known && f.best.remove(old, id) {
		for _, b := range f.blocks {
			for _, t := range b.best {
				if NoWorse(old, t.loss) {
					f.best.insert(t.loss, t.ids...)
				}
			}
		}
	}
}

// IDs returns the results on the front, in ascending order.
func (f *Front) IDs() []int {
	var ids []int
	for _, t := range f.best {
		ids = append(ids, t.ids...)
	}
	slices.Sort(ids)
	return ids
}

// Matches reports whether outputs would gain nothing: they do not count, or a
// result on the front is as good in every objective.
func (f *Front) Matches(outputs map[string]float64) bool {
	loss, counts := f.loss(outputs)
	return !counts || slices.ContainsFunc(f.best, func(t *tie) bool { return NoWorse(t.loss, loss) })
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

func (ts ties) search(loss []float64) (int, bool) {
	return slices.BinarySearchFunc(ts, loss, func(t *tie, loss []float64) int { return slices.Compare(t.loss, loss) })
}

// remove reports whether the result was the last at a point of the front.
func (ts *ties) remove(loss []float64, id int) bool {
	at, found := ts.search(loss)
	if !found {
		return false
	}
	t := (*ts)[at]
	if t.ids = slices.DeleteFunc(t.ids, func(other int) bool { return other == id }); len(t.ids) == 0 {
		*ts = slices.Delete(*ts, at, at+1)
	}
	return len(t.ids) == 0
}

func (ts *ties) insert(loss []float64, ids ...int) {
	front := *ts
	at, tied := front.search(loss)
	if tied {
		front[at].ids = append(front[at].ids, ids...)
		return
	}
	from, to := 0, len(front)
	if len(loss) <= 2 {
		// The front is a staircase, on which only neighbours can beat or be beaten.
		from, to = max(at-1, 0), at
		for to < len(front) && NoWorse(loss, front[to].loss) {
			to++
		}
	}
	if slices.ContainsFunc(front[from:at], func(t *tie) bool { return NoWorse(t.loss, loss) }) {
		return
	}
	kept := slices.DeleteFunc(front[at:to], func(t *tie) bool { return NoWorse(loss, t.loss) })
	*ts = slices.Replace(front, at, to, append([]*tie{{loss, slices.Clone(ids)}}, kept...)...)
}

// NoWorse reports whether none of the losses a is above its counterpart in b.
func NoWorse(a, b []float64) bool {
	for i := range a {
		if a[i] > b[i] {
			return false
		}
	}
	return true
}
