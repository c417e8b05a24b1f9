package procedure

import (
	"fmt"
	"maps"
	"slices"

	"labagent/hal"
	"labagent/spec"
)

// Forecast works out as much of a run as is known before its first command:
// what it will take, and whether a device would refuse one of its values.
type Forecast struct {
	Values  spec.Values
	given   spec.Values // they replace what a task gives
	Needs   Needs
	Refusal error
}

// Given is the values that a run has before its first task.
type Given struct{ Constants, Inputs, Entered spec.Values }

// Forecast works out as much of a run as is known before its first command.
func (p *Procedure) Forecast(g Given) Forecast {
	f := Forecast{Values: spec.Values{}, given: g.Entered, Needs: Needs{}}
	maps.Copy(f.Values, g.Constants)
	maps.Copy(f.Values, g.Inputs)
	maps.Copy(f.Values, g.Entered)
	f.tasks(p.WithCleanup(), true)
	return f
}

// Needs is how much of each supply a run will take.
type Needs map[*Supply]float64

type badCondition struct{ error }

func (b badCondition) Unwrap() []error { return []error{b.error, hal.ErrBadCondition} }

// tasks looks ahead. Those that are not certain to run reserve supplies, but
// refuse nothing and give no values.
func (f *Forecast) tasks(tasks []*Task, certain bool) {
	for _, t := range tasks {
		sure := certain
		if t.If != nil {
			holds, err := t.If.Holds(f.Values)
			if err == nil && !holds {
				f.assign("", t.Else, sure)
				continue
			}
			sure = sure && err == nil
		}
		switch v := t.Verb.(type) {
		case *Group:
			f.tasks(v.Tasks, sure)
		case *Compute:
			f.assign(t.Name+".", v.Values, sure)
		case *Take:
			amount, err := v.Amount.Number(f.Values)
			if err != nil {
				amount = 2e-9 // unknown as yet, but more than nothing
			}
			f.Needs[v.Supply] += max(0, amount)
		case *Call:
			if sure {
				f.call(t, v)
			}
		}
	}
}

func (f *Forecast) assign(prefix string, assignments []Assignment, certain bool) {
	for _, a := range assignments {
		if value, err := a.Formula.ValueOrBound(f.Values); err == nil && certain {
			f.set(prefix+a.Name, value)
		}
	}
}

func (f *Forecast) set(name string, value spec.Value) {
	if _, replaced := f.given[name]; !replaced {
		f.Values[name] = value
	}
}

func (f *Forecast) call(t *Task, c *Call) {
	for _, a := range c.With {
		value, err := a.Formula.Value(f.Values)
		if err != nil {
			continue
		}
		i := slices.IndexFunc(c.Action.Parameters, func(p hal.Parameter) bool { return p.Name == a.Name })
		if value, err = c.Action.Parameters[i].Prepare(value); err == nil {
			f.set(t.Name+"."+a.Name, value)
		} else if f.Refusal == nil {
			f.Refusal = badCondition{fmt.Errorf("%s: %w", t.Name, err)}
		}
	}
}
