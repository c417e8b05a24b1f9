package procedure

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"labagent/spec"
)

// Given is what a run has from outside its tasks.
type Given struct {
	Constants, Inputs spec.Values
	Entered           spec.Values // from people: they replace what a task gives
	Confirmed         []string    // the manual steps that a person has confirmed
}

// step is one turn of a task.
type step struct {
	*Task
	turn      string  // of each loop around it, as "[2][1]"
	timing    *timing // nil unless it is on the bench
	uncertain bool    // in a forecast: an `if` around it cannot be decided yet
}

// key names the step in the record and in the journal.
func (s step) key() string { return s.Name + s.turn }

// effects is all that the interpreter does not compute itself. There are three:
// [Live] uses the bench, recorded reads a [Record], and [Forecast] looks ahead.
// Values are returned without their task's name.
type effects interface {
	// attempt runs a step's work, with its timeout and retries.
	attempt(ctx context.Context, s step, work func(context.Context) error) error
	// parallel runs each member of a group.
	parallel(ctx context.Context, s step, g *Group, run func(context.Context, step) error) error
	call(ctx context.Context, s step, c *Call, with spec.Values, known func() spec.Values) (spec.Values, error)
	wait(ctx context.Context, s step, d time.Duration) error
	take(ctx context.Context, s step, supply *Supply, amount float64) (spec.Values, error)
	ask(ctx context.Context, s step, m *Manual, known func() spec.Values) (spec.Values, error)
}

// maxWait keeps a formula's seconds from overflowing a Duration.
const maxWait = 365 * 24 * time.Hour

// interpreter goes through tasks and gathers their values.
type interpreter struct {
	effects effects
	entered spec.Values
	// partial has it go on without the values that it cannot compute.
	partial bool

	mu     sync.Mutex // parallel branches share the values
	values spec.Values
}

func newInterpreter(e effects, g Given) *interpreter {
	values := make(spec.Values, 2*len(g.Inputs)+len(g.Constants))
	maps.Copy(values, g.Constants)
	maps.Copy(values, g.Inputs)
	maps.Copy(values, g.Entered)
	return &interpreter{effects: e, entered: g.Entered, values: values}
}

// sequence runs tasks in order, as members of the step s.
func (in *interpreter) sequence(ctx context.Context, s step, tasks []*Task) error {
	for _, s.Task = range tasks {
		if err := in.step(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (in *interpreter) step(ctx context.Context, s step) error {
	err := in.effects.attempt(ctx, s, func(ctx context.Context) error {
		if s.If == nil {
			return in.verb(ctx, s)
		}
		holds, err := evaluate(in, s.If, s.If.Holds)
		switch {
		case err != nil && in.partial:
			s.uncertain = true
		case err != nil:
			return err
		case !holds:
			return in.assign(s, "", s.Else)
		}
		return in.verb(ctx, s)
	})
	if _, isGroup := s.Verb.(*Group); err != nil && !isGroup {
		return fmt.Errorf("%s: %w", s.key(), err)
	}
	return err
}

func (in *interpreter) verb(ctx context.Context, s step) (err error) {
	var found spec.Values
	switch v := s.Verb.(type) {
	case *Call:
		found, err = in.call(ctx, s, v)
	case *Compute:
		err = in.assign(s, s.Name+".", v.Values)
	case *Wait:
		err = in.wait(ctx, s, v)
	case *Check:
		err = in.check(v)
	case *Take:
		found, err = in.take(ctx, s, v)
	case *Manual:
		found, err = in.effects.ask(ctx, s, v, in.known)
	case *Group:
		err = in.group(ctx, s, v)
	}
	for name, value := range found {
		in.set(s, s.Name+"."+name, value)
	}
	return err
}

func (in *interpreter) call(ctx context.Context, s step, c *Call) (spec.Values, error) {
	with := make(spec.Values, len(c.With))
	for _, a := range c.With {
		if value, err := evaluate(in, a.Formula, a.Formula.Value); err == nil {
			with[a.Name] = value
		} else if !in.partial {
			return nil, err
		}
	}
	return in.effects.call(ctx, s, c, with, in.known)
}

func (in *interpreter) wait(ctx context.Context, s step, v *Wait) error {
	seconds, err := evaluate(in, v.Seconds, v.Seconds.Number)
	if err != nil {
		return err
	}
	if seconds < 0 || seconds > maxWait.Seconds() {
		return BadCondition(fmt.Errorf("cannot wait %g seconds", seconds))
	}
	return in.effects.wait(ctx, s, time.Duration(seconds*float64(time.Second)))
}

func (in *interpreter) check(c *Check) error {
	holds, err := evaluate(in, c.Condition, c.Condition.Holds)
	if err == nil && !holds {
		err = fmt.Errorf("%s does not hold (%s)", c.Condition, in.known().List(c.Condition.Names()))
	}
	switch {
	case err == nil || errors.Is(err, spec.ErrBound):
		return err
	case c.BlameInstrument:
		return errors.New(err.Error()) // unwrapped, so that no formula error blames the point
	}
	return BadCondition(err)
}

func (in *interpreter) take(ctx context.Context, s step, v *Take) (spec.Values, error) {
	amount, err := evaluate(in, v.Amount, v.Amount.Number)
	if err != nil && in.partial {
		return in.effects.take(ctx, s, v.Supply, UnknownAmount)
	}
	if err != nil {
		return nil, err
	}
	if err := v.Supply.CheckAmount(amount); err != nil {
		return nil, BadCondition(err)
	}
	return in.effects.take(ctx, s, v.Supply, amount)
}

func (in *interpreter) group(ctx context.Context, s step, g *Group) (err error) {
	outer := s.turn
	for turn := 1; turn <= max(1, g.Times) && err == nil; turn++ {
		if g.Times > 0 {
			s.turn = fmt.Sprintf("%s[%d]", outer, turn)
		}
		if g.Parallel {
			err = in.effects.parallel(ctx, s, g, in.step)
		} else {
			err = in.sequence(ctx, s, g.Tasks)
		}
	}
	return err
}

func (in *interpreter) assign(s step, prefix string, assignments []Assignment) error {
	for _, a := range assignments {
		if value, err := evaluate(in, a.Formula, a.Formula.ValueOrBound); err == nil {
			in.set(s, prefix+a.Name, value)
		} else if !in.partial {
			return err
		}
	}
	return nil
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

func (in *interpreter) set(s step, name string, value spec.Value) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if was, ok := in.values[name]; ok && value.IsText() && value == spec.Text(was.String()) {
		return // a number that went out as text stays a number to formulas
	}
	if _, replaced := in.entered[name]; !replaced && !s.uncertain {
		in.values[name] = value
	}
}

func (in *interpreter) known() spec.Values {
	in.mu.Lock()
	defer in.mu.Unlock()
	return maps.Clone(in.values)
}
