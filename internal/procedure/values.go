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
	given   Given
	entered spec.Values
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
	if _, replaced := t.entered[name]; s.turn != nil || !replaced {
		t.put(s.turn, name, value)
	}
}

// put is called with the lock held.
func (t *table) put(in *turn, name string, value spec.Value) {
	t.values[name] = value
	t.note(name)
	if in == nil {
		return
	}
	// Adding to the earlier turns' sum, and not to the running one, lets a retry set a value twice.
	if earlier, summed := in.earlier[name]; summed {
		sum := spec.Number(earlier + value.Float())
		if math.IsNaN(sum.Float()) || math.IsInf(sum.Float(), 0) { // a bound was added
			sum = spec.Unbounded()
		}
		t.put(in.outer, Tally(spec.Sum, name), sum)
	}
}

// note remembers that a forecast has found a value, which it may have to forget.
func (t *table) note(name string) {
	if t.partial {
		t.found = append(t.found, name)
	}
}

// setRange keeps what a forecast knows of a value that it cannot compute.
func (t *table) setRange(s step, name string, f *spec.Formula) {
	if s.turn != nil && f.Kind() == spec.KindNumber {
		t.ranges[name], _ = f.Span(t.values, t.ranges)
		t.note(name)
	}
}

// forget has a forecast drop all that it has found since it had found mark values.
func (t *table) forget(mark int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.forgetLocked(mark)
}

func (t *table) forgetLocked(mark int) {
	for _, name := range t.found[mark:] {
		delete(t.values, name)
		delete(t.ranges, name)
		for _, given := range []spec.Values{t.given.Constants, t.given.Inputs} {
			if value, ok := given[name]; ok {
				t.values[name] = value
			}
		}
	}
	t.found = t.found[:mark]
}

func (t *table) known() spec.Values {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.values)
}
