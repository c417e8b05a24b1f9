package procedure

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"labagent/hal"
	"labagent/spec"
)

// Given is what a run has from outside its tasks.
type Given struct {
	Constants, Inputs spec.Values
	Campaign          spec.Values // the run's number, and the outputs of the latest controls
	Entered           spec.Values // from people: they replace what a task gives
	Confirmed         []string    // the manual steps that a person has confirmed
	// Control marks a blank or a standard. What is computed for samples may make
	// no sense for it, as 0/0 does not, so such a value is just left out.
	Control bool
}

// step is one turn of a task.
type step struct {
	*Task
	turn      *turn   // of the innermost loop around it, if there is one
	timing    *timing // nil unless it is on the bench
	uncertain bool    // in a forecast: it may or may not run
}

// key names the step in the record and in the journal.
func (s step) key() string { return s.Name + s.turn.String() }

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
	// refuse hears that a routine does not take a value, and returns what that ends the run with.
	refuse(s step, cause error) error
	// afterTurn hears whether a loop's formulas end it after n turns. What was
	// done stays done, so a record that knows the number of turns decides.
	afterTurn(s step, n int, over bool) verdict
}

// maxWait keeps a formula's seconds from overflowing a Duration.
const maxWait = 365 * 24 * time.Hour

// interpreter goes through tasks and gathers their values.
type interpreter struct {
	table
	effects effects
	steps   int // of all loops so far; the table's lock guards it
}

func newInterpreter(e effects, g Given) *interpreter {
	values := make(spec.Values, 2*len(g.Inputs)+len(g.Constants))
	for _, given := range []spec.Values{g.Constants, g.Inputs, g.Campaign, g.Entered} {
		maps.Copy(values, given)
	}
	return &interpreter{effects: e, table: table{given: g, values: values}}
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
			defer in.forget(in.mark())
		case err != nil:
			return err
		case !holds:
			in.skipLoops(s)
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
	in.dropSumsOfResults(s)
	return err
}

func (in *interpreter) call(ctx context.Context, s step, c *Call) (spec.Values, error) {
	with := make(spec.Values, len(c.With))
	for _, a := range c.With {
		if value, err := evaluate(in, a.Formula, a.Formula.Value); err == nil {
			with[a.Name] = value
		} else if in.partial {
			in.setRange(s, s.Name+"."+a.Name, a.Formula)
		} else {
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
	if err != nil && in.given.Control {
		return nil
	}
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
		amount = UnknownAmount
		if span, bounded := v.Amount.Span(in.values, in.ranges); bounded && s.turn != nil {
			amount = max(amount, span.Hi)
		}
		in.setRange(s, s.Name+".amount", v.Amount)
		_, err = in.effects.take(ctx, s, v.Supply, amount)
		return nil, err
	}
	if err != nil {
		return nil, err
	}
	if err := v.Supply.CheckAmount(amount); err != nil {
		return nil, BadCondition(err)
	}
	return in.effects.take(ctx, s, v.Supply, amount)
}

func (in *interpreter) group(ctx context.Context, s step, g *Group) error {
	if g.Loop != nil {
		return in.loop(ctx, s, g)
	}
	return in.members(ctx, s, g)
}

// members runs the tasks of a group once.
func (in *interpreter) members(ctx context.Context, s step, g *Group) error {
	for _, a := range g.With {
		if err := in.argument(s, g.Routine.parameter(a.Name), a.Formula); err != nil {
			return groupFailure{s.key(), err}
		}
	}
	if g.Parallel {
		return in.effects.parallel(ctx, s, g, in.step)
	}
	return in.sequence(ctx, s, g.Tasks)
}

// argument gives a routine's parameter its value.
func (in *interpreter) argument(s step, p hal.Parameter, f *spec.Formula) error {
	value, err := evaluate(in, f, f.Value)
	switch {
	case err != nil && in.partial:
		in.setRange(s, s.Name+"."+p.Name, f)
		return nil
	case err != nil:
		return err
	}
	prepared, err := p.Prepare(value)
	if err != nil {
		prepared, err = value, in.effects.refuse(s, err)
	}
	in.set(s, s.Name+"."+p.Name, prepared)
	return err
}

func (in *interpreter) assign(s step, prefix string, assignments []Assignment) error {
	for _, a := range assignments {
		if value, err := evaluate(in, a.Formula, a.Formula.ValueOrBound); err == nil {
			in.set(s, prefix+a.Name, value)
		} else if in.partial {
			in.setRange(s, prefix+a.Name, a.Formula)
		} else if !in.given.Control {
			return err
		}
	}
	return nil
}
