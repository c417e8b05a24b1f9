package sim

import (
	"errors"
	"maps"
	"math"
	"slices"
	"sort"
	"time"

	"labagent/hal"
	"labagent/spec"
)

// elapsedName is the variable that holds the seconds since the start.
const elapsedName = "elapsed"

// world is the state that emulators share, and what is due to happen to it. It
// has no goroutine: whoever touches the bench first runs the queue up to the
// present, and rates are integrated only when a variable is read or set.
type world struct {
	now     time.Duration
	updated time.Duration // the time that values belong to
	queue   []scheduled   // soonest first

	values  spec.Values
	trends  []*trend
	derived []assignment
	rates   []assignment
	events  []*event
	solver  solver

	undefined map[string]error // derived variables that have no value at present
	err       error            // the first fault in the description that was found
}

type scheduled struct {
	at time.Duration
	do func()
}

// formula is a compiled formula with its place in the file.
type formula struct {
	*spec.Formula
	at spec.Node
}

type assignment struct {
	name string
	formula
}

// event sets variables when a condition becomes true, or a variable changes.
type event struct {
	when    formula
	held    bool
	changes string
	was     spec.Value
	set     []assignment
}

// at has do called at time t, after all else that is due by then.
func (w *world) at(t time.Duration, do func()) {
	i := sort.Search(len(w.queue), func(i int) bool { return w.queue[i].at > t })
	w.queue = slices.Insert(w.queue, i, scheduled{t, do})
}

// next returns the time of the next scheduled call.
func (w *world) next() time.Duration {
	if len(w.queue) == 0 {
		return hal.Forever
	}
	return w.queue[0].at
}

// advance makes every call that is scheduled up to time t.
func (w *world) advance(t time.Duration) {
	for w.next() <= t {
		due := w.queue[0]
		w.queue = slices.Delete(w.queue, 0, 1)
		w.now = max(w.now, due.at)
		due.do()
	}
	w.now = max(w.now, t)
}

func (w *world) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// update brings the variables up to the present.
func (w *world) update() {
	t, end := w.updated.Seconds(), w.now.Seconds()
	w.updated = w.now
	w.solver.stiff, w.solver.h = false, 0
	for t < end {
		span := end - t
		if len(w.events) > 0 {
			span = min(span, 1) // so that a condition is noticed within a second
		}
		y := make([]float64, len(w.rates))
		for i, r := range w.rates {
			y[i] = w.values[r.name].Float()
		}
		if len(y) > 0 {
			var err error
			if span, err = w.solver.step(t, y, span); err != nil {
				w.fail(err)
				span = end - t
			}
		}
		t = min(t+span, end)
		w.place(t, y)
		w.react()
	}
}

// place sets all variables for time t, given those that have rates.
func (w *world) place(t float64, y []float64) {
	w.values[elapsedName] = spec.Number(t)
	for _, tr := range w.trends {
		w.values[tr.name] = spec.Number(tr.at(t))
	}
	for i, x := range y {
		w.values[w.rates[i].name] = spec.Number(x)
	}
	w.derive()
}

// slopes is the right-hand side for the solver.
func (w *world) slopes(t float64, y, rate []float64) error {
	w.place(t, y)
	for i, r := range w.rates {
		x, err := r.Number(w.values)
		if err != nil {
			return w.locate(r.formula, err)
		}
		rate[i] = x
	}
	return nil
}

// derive works out the derived variables. One that has no value, such as the
// concentration in an empty vessel, is an error only if something reads it.
func (w *world) derive() {
	clear(w.undefined)
	for _, d := range w.derived {
		v, err := d.Value(w.values)
		if err != nil {
			w.undefined[d.name] = w.locate(d.formula, err)
			delete(w.values, d.name)
			continue
		}
		w.values[d.name] = v
	}
}

// locate points at the formula that is the root of an error.
func (w *world) locate(f formula, err error) error {
	for _, name := range f.Names() {
		if cause := w.undefined[name]; cause != nil {
			return cause
		}
	}
	return f.at.Errorf("in the simulation: %v", err)
}

// react lets events happen until none is left, as one may cause another.
func (w *world) react() {
	const mostRounds = 100
	for range mostRounds {
		quiet := true
		for _, e := range w.events {
			if w.happens(e) {
				w.assign(e.set, nil)
				quiet = false
			}
		}
		if quiet {
			return
		}
	}
	w.fail(errors.New("the simulation's events set each other off without end"))
}

func (w *world) happens(e *event) bool {
	if e.changes != "" {
		was := e.was
		e.was = w.values[e.changes]
		return e.was != was
	}
	held := e.held
	e.held = w.holds(e.when, nil)
	return e.held && !held
}

// with returns the variables, with those of one request on top.
func (w *world) with(local spec.Values) spec.Values {
	if len(local) == 0 {
		return w.values
	}
	all := maps.Clone(w.values)
	maps.Copy(all, local)
	return all
}

func (w *world) value(f formula, local spec.Values) spec.Value {
	v, err := f.Value(w.with(local))
	if err != nil {
		w.fail(w.locate(f, err))
	}
	return v
}

func (w *world) holds(f formula, local spec.Values) bool {
	ok, err := f.Holds(w.with(local))
	if err != nil {
		w.fail(w.locate(f, err))
	}
	return ok
}

func (w *world) assign(set []assignment, local spec.Values) {
	for _, a := range set {
		w.values[a.name] = w.value(a.formula, local)
		w.derive()
	}
}

// set changes a variable now.
func (w *world) set(name string, x float64) {
	if v, ok := w.values[name]; ok && v == spec.Number(x) {
		return
	}
	w.update()
	w.values[name] = spec.Number(x)
	w.derive()
	w.react()
}

// trend is a variable that an emulator moves steadily, or towards a target:
// from + slope·t + gap·(1 - exp(-t/lag)).
type trend struct {
	world                        *world
	name                         string
	since, from, slope, gap, lag float64
}

func (tr *trend) at(t float64) float64 {
	x := tr.from + tr.slope*(t-tr.since)
	if tr.gap != 0 {
		x -= tr.gap * math.Expm1((tr.since-t)/tr.lag)
	}
	return x
}

func (tr *trend) value() float64 { return tr.at(tr.world.now.Seconds()) }

// ramp moves the variable by slope each second from now on.
func (tr *trend) ramp(slope float64) {
	tr.world.update()
	tr.from, tr.since = tr.value(), tr.world.now.Seconds()
	tr.slope, tr.gap = slope, 0
}

// approach moves the variable towards target with a time constant of lag seconds.
func (tr *trend) approach(target, lag float64) {
	tr.ramp(0)
	tr.gap, tr.lag = target-tr.from, lag
}
