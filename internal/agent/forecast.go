package agent

import (
	"fmt"
	"maps"
	"slices"

	"labagent/hal"
	"labagent/internal/config"
	"labagent/spec"
)

// forecast works out as much of a run as is known before its first command:
// what it will take, and whether a device would refuse one of its values.
type forecast struct {
	values  spec.Values
	given   spec.Values // they replace what a task gives
	needs   needs
	refusal error
}

func foresee(plan *config.Plan, inputs spec.Values) forecast {
	return foreseeGiven(plan, inputs, nil)
}

// foreseeGiven is foresee with some values known, as they are of an experiment made elsewhere.
func foreseeGiven(plan *config.Plan, inputs, given spec.Values) forecast {
	f := forecast{values: merged(plan.Constants, inputs), given: given, needs: needs{}}
	maps.Copy(f.values, given)
	f.tasks(plan.Protocol.Tasks, true)
	f.tasks(plan.Protocol.Cleanup, true)
	return f
}

// tasks looks ahead. Those that are not certain to run reserve supplies, but
// refuse nothing and give no values.
func (f *forecast) tasks(tasks []*config.Task, certain bool) {
	for _, t := range tasks {
		sure := certain
		if t.If != nil {
			holds, err := t.If.Holds(f.values)
			if err == nil && !holds {
				f.assign("", t.Else, sure)
				continue
			}
			sure = sure && err == nil
		}
		switch v := t.Verb.(type) {
		case *config.Group:
			f.tasks(v.Tasks, sure)
		case *config.Compute:
			f.assign(t.Name+".", v.Values, sure)
		case *config.Take:
			amount, err := v.Amount.Number(f.values)
			if err != nil {
				amount = 2 * dust // unknown as yet, but more than nothing
			}
			f.needs[v.Supply] += max(0, amount)
		case *config.Call:
			if sure {
				f.call(t, v)
			}
		}
	}
}

func (f *forecast) assign(prefix string, assignments []config.Assignment, certain bool) {
	for _, a := range assignments {
		if value, err := a.Formula.ValueOrBound(f.values); err == nil && certain {
			f.set(prefix+a.Name, value)
		}
	}
}

func (f *forecast) set(name string, value spec.Value) {
	if _, replaced := f.given[name]; !replaced {
		f.values[name] = value
	}
}

func (f *forecast) call(t *config.Task, c *config.Call) {
	for _, a := range c.With {
		value, err := a.Formula.Value(f.values)
		if err != nil {
			continue
		}
		i := slices.IndexFunc(c.Action.Parameters, func(p hal.Parameter) bool { return p.Name == a.Name })
		if value, err = c.Action.Parameters[i].Prepare(value); err == nil {
			f.set(t.Name+"."+a.Name, value)
		} else if f.refusal == nil {
			f.refusal = badPoint{fmt.Errorf("%s: %w", t.Name, err)}
		}
	}
}
