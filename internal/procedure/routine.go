package procedure

import (
	"slices"
	"strings"

	"labagent/hal"
	"labagent/spec"
)

// Routine is a named list of tasks, which read nothing but its parameters and each other.
type Routine struct {
	Name        string
	Description string
	Parameters  []hal.Parameter
	Choices     map[string][]string // all that a parameter may be, if it is one of some names
	Tasks       []*Task
	// Action marks one made by [OfAction].
	Action bool
}

// OfAction returns the routine that does one action, once, with that action's parameters.
func OfAction(d *hal.Named, action hal.Action) *Routine {
	call := &Call{Device: d, Action: action, Samples: 1}
	for _, p := range action.Parameters {
		kind := spec.KindNumber
		if p.Text {
			kind = spec.KindText
		}
		call.With = append(call.With, Assignment{p.Name, spec.Variable(p.Name, kind)})
	}
	return &Routine{
		Name: d.Name + "." + action.Name, Description: action.Doc, Parameters: action.Parameters, Action: true,
		Tasks: []*Task{{Name: action.Name, Retries: new(0), Verb: call}},
	}
}

// Prepare fills in the defaults of the routine's parameters, and holds them to their limits.
func (r *Routine) Prepare(with spec.Values) (spec.Values, error) {
	return hal.Action{Name: r.Name, Parameters: r.Parameters}.Prepare(with)
}

// Alone returns the routine as it runs outside any protocol: all on the bench, holding these devices.
func (r *Routine) Alone(devices []*hal.Named) *Procedure {
	return &Procedure{Tasks: r.Tasks, OnBench: Stage{Tasks: r.Tasks, Devices: devices}}
}

// Call returns the group that a task is which calls the routine. Its members are
// copies of the routine's tasks, with the task's name and a dot before all their names.
func (r *Routine) Call(task string, with []Assignment) *Group {
	c := copier{prefix: task + ".", arguments: map[string]*spec.Formula{}}
	for _, a := range with {
		// A plain name or value is written in, so that an input which reaches a device through routines is seen to.
		names := a.Formula.Names()
		plain := len(names) == 0 || a.Formula.Canonical() == names[0] && !spec.IsTally(names[0]) // a sum may grow within the routine
		if plain && r.parameter(a.Name).Text == (a.Formula.Kind() == spec.KindText) {
			c.arguments[c.name(a.Name)] = a.Formula
		}
	}
	return &Group{Tasks: c.tasks(r.Tasks), Routine: r, With: with}
}

func (r *Routine) parameter(name string) hal.Parameter {
	return r.Parameters[slices.IndexFunc(r.Parameters, func(p hal.Parameter) bool { return p.Name == name })]
}

// Within returns the full name that a routine's value, or a tally of it, has in the task that calls it.
func Within(task, name string) string { return copier{prefix: task + "."}.name(name) }

// copier copies a routine's tasks into the task that calls it.
type copier struct {
	prefix    string
	arguments map[string]*spec.Formula // by the parameter's full name
}

func (c copier) name(local string) string {
	i := strings.LastIndexByte(local, '(') + 1
	return local[:i] + c.prefix + local[i:]
}

func (c copier) formula(f *spec.Formula) *spec.Formula {
	if f == nil {
		return nil
	}
	return f.Rename(c.name).Inline(c.arguments)
}

func (c copier) assignments(all []Assignment) []Assignment {
	return each(all, func(a Assignment) Assignment { return Assignment{a.Name, c.formula(a.Formula)} })
}

func (c copier) tasks(tasks []*Task) []*Task {
	return each(tasks, func(t *Task) *Task {
		otherwise := each(t.Else, func(a Assignment) Assignment { return Assignment{c.name(a.Name), c.formula(a.Formula)} })
		return &Task{Name: c.name(t.Name), Timeout: t.Timeout, Retries: t.Retries, If: c.formula(t.If), Else: otherwise, Verb: c.verb(t.Verb)}
	})
}

func (c copier) verb(verb Verb) Verb {
	switch v := verb.(type) {
	case *Call:
		call := *v
		call.With, call.Until = c.assignments(v.With), c.formula(v.Until)
		return &call
	case *Compute:
		return &Compute{c.assignments(v.Values)}
	case *Wait:
		return &Wait{c.formula(v.Seconds)}
	case *Check:
		return &Check{c.formula(v.Condition), v.BlameInstrument}
	case *Take:
		return &Take{v.Supply, c.formula(v.Amount)}
	case *Manual:
		manual := *v
		manual.Template.Places = each(v.Template.Places, func(p spec.Place) spec.Place { p.Value = c.formula(p.Value); return p })
		return &manual
	case *Group:
		g := &Group{Tasks: c.tasks(v.Tasks), Parallel: v.Parallel, Routine: v.Routine, With: c.assignments(v.With)}
		if l := v.Loop; l != nil {
			g.Loop = &Loop{c.formula(l.Times), c.formula(l.Until), l.AtMost, each(l.Previous, c.name), each(l.Sums, c.name)}
		}
		return g
	}
	return nil
}

func each[T any](items []T, change func(T) T) (changed []T) {
	for _, item := range items {
		changed = append(changed, change(item))
	}
	return changed
}
