package procedure

import (
	"iter"
	"slices"
	"time"

	"labagent/hal"
	"labagent/spec"
)

// Task is one step of a protocol.
type Task struct {
	// Name is the task's path, which no other task of the protocol has. Its values are "Name.value".
	Name    string
	Timeout time.Duration // 0 for none
	Retries *int          // nil for the default
	If      *spec.Formula // nil for always
	Else    []Assignment  // by full name: the values of a skipped task, or of a skipped group's members
	Verb    Verb

	// Set by [Compile].
	Depth      int             // how many groups it is in
	Conditions []*spec.Formula // the If of each of them, and its own
	InLoop     bool            // one of them is a loop
}

// Assignment gives a name the value of a formula.
type Assignment struct {
	Name    string
	Formula *spec.Formula
}

// Assignments lists the values of its own that formulas give a task: those that it computes or passes on.
func (t *Task) Assignments() []Assignment {
	switch v := t.Verb.(type) {
	case *Compute:
		return v.Values
	case *Call:
		return v.With
	case *Group:
		return v.With
	case *Take:
		return []Assignment{{"amount", v.Amount}}
	}
	return nil
}

// Needs lists the formulas without whose values a task cannot go on, even in a control.
func (t *Task) Needs() []*spec.Formula {
	needs := []*spec.Formula{t.If}
	switch v := t.Verb.(type) {
	case *Compute:
		return slices.DeleteFunc(needs, isNil)
	case *Call:
		needs = append(needs, v.Until)
	case *Wait:
		needs = append(needs, v.Seconds)
	case *Group:
		if v.Loop != nil {
			needs = append(needs, v.Loop.Times, v.Loop.Until)
		}
	}
	for _, a := range t.Assignments() {
		needs = append(needs, a.Formula)
	}
	return slices.DeleteFunc(needs, isNil)
}

func isNil(f *spec.Formula) bool { return f == nil }

// Verb is what a task does: a *Call, *Compute, *Wait, *Check, *Take, *Manual or *Group.
type Verb interface{ verb() }

// Call is one device action. With Samples above 1, each numeric result r is a
// mean and r_sd its standard deviation.
type Call struct {
	Device  *hal.Named
	Action  hal.Action
	With    []Assignment // by parameter name, those fed by inputs and constants included
	Samples int
	Until   *spec.Formula // names the action's results as task.result
	For     time.Duration
	Every   time.Duration
}

// Compute derives values, in order; each may use those before it as task.name.
type Compute struct{ Values []Assignment }

// Wait pauses the run.
type Wait struct{ Seconds *spec.Formula }

// Check fails the run unless its condition holds.
type Check struct {
	Condition       *spec.Formula
	BlameInstrument bool
}

// Take draws on a supply. It gives the values amount and left and, of a
// numbered supply, the number and the name of the first item taken.
type Take struct {
	Supply *Supply
	Amount *spec.Formula
}

// Manual waits for a person to confirm, or to enter Values.
type Manual struct {
	Text     string // as written
	Template spec.Template
	Values   []string // without the task's name
}

// Prompt returns the text that the person is shown.
func (m *Manual) Prompt(values spec.Values) string {
	return m.Template.Render(func(p spec.Place) string {
		v, known := values[p.Value.Canonical()]
		if !known {
			var err error
			if v, err = p.Value.Value(values); err != nil {
				return "?"
			}
		}
		if p.Verb == "" && !v.IsText() {
			v = spec.Number(hal.Tidy(v.Float()))
		}
		return p.Format(v)
	})
}

// Group runs tasks in order, or all at once.
type Group struct {
	Tasks    []*Task
	Parallel bool
	Loop     *Loop // nil for once
	// If it calls a routine: which, and the value of each parameter. These are values of the group.
	Routine *Routine
	With    []Assignment
}

func (*Call) verb()    {}
func (*Compute) verb() {}
func (*Wait) verb()    {}
func (*Check) verb()   {}
func (*Take) verb()    {}
func (*Manual) verb()  {}
func (*Group) verb()   {}

// All lists tasks in order, each group before its members.
func All(tasks ...*Task) iter.Seq[*Task] {
	return func(yield func(*Task) bool) {
		for _, task := range tasks {
			if !yield(task) {
				return
			}
			if group, ok := task.Verb.(*Group); ok {
				for member := range All(group.Tasks...) {
					if !yield(member) {
						return
					}
				}
			}
		}
	}
}

// Verbs is [All] for the tasks of one verb.
func Verbs[V Verb](tasks ...*Task) iter.Seq2[V, *Task] {
	return func(yield func(V, *Task) bool) {
		for task := range All(tasks...) {
			if verb, ok := task.Verb.(V); ok && !yield(verb, task) {
				return
			}
		}
	}
}

// First returns the first task of a verb, or nil.
func First[V Verb](tasks ...*Task) *Task {
	for _, task := range Verbs[V](tasks...) {
		return task
	}
	return nil
}
