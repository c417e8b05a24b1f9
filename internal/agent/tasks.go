package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"labagent/hal"
	"labagent/internal/config"
	"labagent/internal/procedure"
	"labagent/journal"
	"labagent/spec"
)

// world is what a run's tasks act on: the bench, or the record of what the
// bench once answered. Values are returned by their short names.
type world interface {
	// attempt does the work of a task, with its timeout and retries.
	attempt(ctx context.Context, t *procedure.Task, work step) error
	together(ctx context.Context, branches []step) error
	call(ctx context.Context, t *procedure.Task, c *procedure.Call, with spec.Values, known func() spec.Values) (spec.Values, error)
	wait(ctx context.Context, t *procedure.Task, d time.Duration) error
	take(ctx context.Context, t *procedure.Task, s *procedure.Supply, amount float64) (spec.Values, error)
	ask(ctx context.Context, t *procedure.Task, p journal.Prompt) (spec.Values, error)
}

type step func(context.Context) error

// Two ways in which a walk ends before the tasks do, with nothing wrong.
var (
	errParked = errors.New("waiting for a person")
	errNotYet = errors.New("has not been done")
)

// badPoint is a failure that the point is to blame for.
type badPoint struct{ error }

func (b badPoint) Unwrap() []error { return []error{b.error, hal.ErrBadCondition} }

// formulaError is a formula that has no value for this run.
type formulaError struct{ badPoint }

// noValue adds what the formula read to its error, which names the formula.
func noValue(f *spec.Formula, values spec.Values, err error) error {
	if read := values.List(f.Names()); len(f.Names()) > 0 && read != "" {
		err = fmt.Errorf("%w (%s)", err, read)
	}
	return formulaError{badPoint{err}}
}

// maxWait keeps a formula's seconds from overflowing a Duration.
const maxWait = 365 * 24 * time.Hour

// walk goes through tasks and gathers their values.
type walk struct {
	world   world
	entered spec.Values // from people: they replace what a task gives

	mu     sync.Mutex // parallel branches share the values
	values spec.Values
}

func newWalk(w world, plan *config.Plan, inputs, entered spec.Values) *walk {
	values := make(spec.Values, 2*len(inputs)+len(plan.Constants))
	maps.Copy(values, plan.Constants)
	maps.Copy(values, inputs)
	maps.Copy(values, entered)
	return &walk{world: w, entered: entered, values: values}
}

func (w *walk) tasks(ctx context.Context, tasks []*procedure.Task) error {
	for _, t := range tasks {
		if err := w.task(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) task(ctx context.Context, t *procedure.Task) error {
	err := w.world.attempt(ctx, t, func(ctx context.Context) error {
		if t.If != nil {
			holds, err := evaluate(w, t.If, t.If.Holds)
			if err != nil {
				return err
			}
			if !holds {
				return w.assign("", t.Else)
			}
		}
		return w.verb(ctx, t)
	})
	if _, isGroup := t.Verb.(*procedure.Group); err != nil && !isGroup {
		return fmt.Errorf("%s: %w", t.Name, err)
	}
	return err
}

func (w *walk) verb(ctx context.Context, t *procedure.Task) (err error) {
	var found spec.Values
	switch v := t.Verb.(type) {
	case *procedure.Call:
		found, err = w.call(ctx, t, v)
	case *procedure.Compute:
		err = w.assign(t.Name+".", v.Values)
	case *procedure.Wait:
		err = w.wait(ctx, t, v)
	case *procedure.Check:
		err = w.check(v)
	case *procedure.Take:
		found, err = w.take(ctx, t, v)
	case *procedure.Manual:
		prompt := journal.Prompt{Task: t.Name, Text: v.Prompt(w.known())}
		for _, name := range v.Values {
			prompt.Values = append(prompt.Values, t.Name+"."+name)
		}
		found, err = w.world.ask(ctx, t, prompt)
	case *procedure.Group:
		err = w.group(ctx, v)
	}
	for name, value := range found {
		w.set(t.Name+"."+name, value)
	}
	return err
}

func (w *walk) call(ctx context.Context, t *procedure.Task, c *procedure.Call) (spec.Values, error) {
	with := make(spec.Values, len(c.With))
	for _, a := range c.With {
		value, err := evaluate(w, a.Formula, a.Formula.Value)
		if err != nil {
			return nil, err
		}
		with[a.Name] = value
	}
	return w.world.call(ctx, t, c, with, w.known)
}

func (w *walk) wait(ctx context.Context, t *procedure.Task, v *procedure.Wait) error {
	seconds, err := evaluate(w, v.Seconds, v.Seconds.Number)
	if err != nil {
		return err
	}
	if seconds < 0 || seconds > maxWait.Seconds() {
		return badPoint{fmt.Errorf("cannot wait %g seconds", seconds)}
	}
	return w.world.wait(ctx, t, time.Duration(seconds*float64(time.Second)))
}

func (w *walk) check(c *procedure.Check) error {
	holds, err := evaluate(w, c.Condition, c.Condition.Holds)
	if err == nil && !holds {
		err = fmt.Errorf("%s does not hold (%s)", c.Condition, w.known().List(c.Condition.Names()))
	}
	switch {
	case err == nil || errors.Is(err, spec.ErrBound):
		return err
	case c.BlameInstrument:
		return errors.New(err.Error()) // unwrapped, so that no formula error blames the point
	}
	return badPoint{err}
}

func (w *walk) take(ctx context.Context, t *procedure.Task, v *procedure.Take) (spec.Values, error) {
	amount, err := evaluate(w, v.Amount, v.Amount.Number)
	if err != nil {
		return nil, err
	}
	if err := checkAmount(v.Supply, amount); err != nil {
		return nil, badPoint{err}
	}
	return w.world.take(ctx, t, v.Supply, amount)
}

func (w *walk) group(ctx context.Context, g *procedure.Group) error {
	if !g.Parallel {
		return w.tasks(ctx, g.Tasks)
	}
	branches := make([]step, len(g.Tasks))
	for i, t := range g.Tasks {
		branches[i] = func(ctx context.Context) error { return w.task(ctx, t) }
	}
	return w.world.together(ctx, branches)
}

func (w *walk) assign(prefix string, assignments []procedure.Assignment) error {
	for _, a := range assignments {
		value, err := evaluate(w, a.Formula, a.Formula.ValueOrBound)
		if err != nil {
			return err
		}
		w.set(prefix+a.Name, value)
	}
	return nil
}

func evaluate[T any](w *walk, f *spec.Formula, how func(spec.Values) (T, error)) (T, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	value, err := how(w.values)
	if err != nil && !errors.Is(err, spec.ErrBound) { // a bound is not the point's fault
		err = noValue(f, w.values, err)
	}
	return value, err
}

func (w *walk) set(name string, value spec.Value) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if was, ok := w.values[name]; ok && value == spec.Text(was.String()) {
		return // a number that went out as text stays a number to formulas
	}
	if _, replaced := w.entered[name]; !replaced {
		w.values[name] = value
	}
}

func (w *walk) known() spec.Values {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.values)
}

// gravest picks what parallel branches add up to: a failure, else work to do, else a wait.
func gravest(errs []error) error {
	var worst error
	for _, err := range errs {
		switch {
		case err == nil:
		case !unfinished(err):
			return err
		case worst == nil || errors.Is(err, errNotYet):
			worst = err
		}
	}
	return worst
}

func unfinished(err error) bool { return errors.Is(err, errParked) || errors.Is(err, errNotYet) }
