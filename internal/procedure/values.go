package procedure

import (
	"errors"
	"maps"
	"math"
	"sync"

	"labagent/spec"
)

// table is the values of a run so far.
type table struct {
	given Given
	// partial has the interpreter go on without the values that it cannot compute.
	partial bool

	mu     sync.Mutex // parallel branches share the values
	values spec.Values
	// If partial: the names that tasks have given, in order, and what is known of some that have no value.
	found  []string
	ranges map[string]spec.Range
}

// evaluate calls one of f's methods on the values so far.
func evaluate[T any](in *interpreter, f *spec.Formula, method func(spec.Values) (T, error)) (T, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	value, err := method(in.values)
	if err != nil && !in.partial && !errors.Is(err, spec.ErrBound) { // a bound is not the point's fault
		err = noValue(f, in.values, err)
	}
	return value, err
}

func (t *table) set(s step, name string, value spec.Value) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if was, ok := t.values[name]; ok && value.IsText() && value == spec.Text(was.String()) {
		return // a number that went out as text stays a number to formulas
	}
	if _, replaced := t.given.Entered[name]; s.turn != nil || !replaced {
		t.put(s.turn, name, value)
	}
}

// put gives a name a value in a turn, which is nil outside loops. Like note,
// drop and clear, it is called with the lock held.
func (t *table) put(in *turn, name string, value spec.Value) {
	t.values[name] = value
	t.note(in, name)
	// Adding to the earlier turns' sum, and not to the running one, lets a retry set a value twice.
	if earlier, summed := in.sumBefore(name); summed {
		sum := spec.Number(earlier + value.Float())
		if math.IsNaN(sum.Float()) || math.IsInf(sum.Float(), 0) { // a bound was added
			sum = spec.Unbounded()
		}
		t.put(in.outer, Tally(spec.Sum, name), sum)
	}
}

func (t *turn) sumBefore(name string) (sum float64, summed bool) {
	if t != nil {
		sum, summed = t.earlier[name]
	}
	return sum, summed
}

// note remembers a name that may have to be cleared or forgotten.
func (t *table) note(in *turn, name string) {
	for ; in != nil; in = in.outer {
		in.gave[name] = true
	}
	if t.partial {
		t.found = append(t.found, name)
	}
}

// drop leaves a name, and any sum of it, with no value but that of an input or a constant.
func (t *table) drop(in *turn, name string) {
	delete(t.values, name)
	delete(t.ranges, name)
	for _, given := range []spec.Values{t.given.Constants, t.given.Inputs} {
		if value, ok := given[name]; ok {
			t.values[name] = value
		}
	}
	if _, summed := in.sumBefore(name); summed {
		t.drop(in.outer, Tally(spec.Sum, name))
	}
}

// clear drops what a turn has given, but not its part in the sums.
func (t *table) clear(in *turn) {
	for name := range in.gave {
		t.drop(nil, name)
	}
}

// The rest is for a forecast, which has one goroutine.

// setRange keeps what is known of a value that cannot be computed.
func (t *table) setRange(s step, name string, f *spec.Formula) {
	if s.turn != nil && f.Kind() == spec.KindNumber {
		span, _ := f.Span(t.values, t.ranges)
		t.drop(s.turn, name)
		t.ranges[name] = span
		t.note(s.turn, name)
	}
}

// dropSumsOfResults follows a step whose results are not known.
func (t *table) dropSumsOfResults(s step) {
	if t.partial && s.turn != nil {
		for name := range s.turn.earlier {
			if _, known := t.values[name]; !known && TaskOf(name) == s.Name {
				t.drop(s.turn.outer, Tally(spec.Sum, name))
			}
		}
	}
}

// mark returns the point back to which forget will go.
func (t *table) mark() int {
	if !t.partial {
		return 0
	}
	return len(t.found)
}

// forget drops all that has been found since a mark, since it may not come to pass.
func (t *table) forget(mark int) {
	for _, name := range t.found[mark:] {
		t.drop(nil, name)
	}
	t.found = t.found[:mark]
}

func (t *table) known() spec.Values {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.values)
}
