package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/spec"
)

type routineFile struct {
	Description string              `yaml:"description" doc:"What it is for. The Bench page shows it."`
	Parameters  spec.Map[spec.Node] `yaml:"parameters" ref:"parameter" doc:"The values that it takes, by name. Its formulas read them."`
	Tasks       []spec.Node         `yaml:"tasks,required" ref:"task" doc:"Its steps, in order."`
}

type parameterFile struct {
	Doc     string    `yaml:"doc" doc:"What it means."`
	Unit    string    `yaml:"unit" doc:"Its unit."`
	Min     *float64  `yaml:"min" doc:"The least value."`
	Max     *float64  `yaml:"max" doc:"The greatest value."`
	Integer bool      `yaml:"integer" doc:"Whether it must be a whole number."`
	Text    bool      `yaml:"text" doc:"Whether it is text."`
	Values  []string  `yaml:"values" doc:"The only texts allowed."`
	Default spec.Node `yaml:"default" doc:"The value when none is given."`
}

// routine is a routine, with what the tasks that call it can read of it.
type routine struct {
	*procedure.Routine
	values map[string]value
	size   int // its tasks, with those of the routines that it calls
}

// routines reads each routine when it is first called, so that they may stand in any order.
type routines struct {
	catalog[routine]
	written spec.Map[spec.Node]
	open    []string // those being read, each called by the one before
}

func (l *loader) readRoutines(written spec.Map[spec.Node], unreadable bool) {
	l.routines = routines{catalog[routine]{what: "routine", unreadable: unreadable, names: written.Keys(), parts: map[string]*routine{}}, written, nil}
	for _, entry := range written {
		if r, err := l.routine(entry.Key); err == nil {
			l.bench.Routines = append(l.bench.Routines, r.Routine)
		}
	}
}

func (l *loader) routine(name string) (*routine, error) {
	all := &l.routines
	if i := slices.Index(all.open, name); i >= 0 {
		return nil, fmt.Errorf("a routine cannot call itself: %s calls %s; to repeat tasks, use times or until", strings.Join(all.open[i:], " calls "), name)
	}
	if _, read := all.parts[name]; !read && slices.Contains(all.names, name) {
		all.open = append(all.open, name)
		all.parts[name] = l.readRoutine(all.written[slices.Index(all.names, name)])
		all.open = all.open[:len(all.open)-1]
	}
	return all.find(name)
}

// readRoutine takes a routine through the passes of a protocol that has only parameters and tasks.
func (l *loader) readRoutine(entry spec.Entry[spec.Node]) *routine {
	clean := l.cleanFromHere()
	var file routineFile
	l.ok(entry.At, checkWord("a routine", entry.Key))
	if entry.Value.IsList() {
		l.fail(entry.Value, "a routine lists its steps under tasks, as in %s: {tasks: [...]}", entry.Key)
		return nil
	}
	d := newDraft(entry)
	if d.incomplete = !l.decode(entry.Value, &file); !d.incomplete && len(file.Tasks) == 0 {
		l.fail(entry.Value.Get("tasks"), "the routine has no tasks")
	}
	r := &routine{Routine: &procedure.Routine{Name: entry.Key, Description: file.Description, Choices: map[string][]string{}}}
	for _, written := range capped(l, entry.Value.Get("parameters"), file.Parameters, maxParameters, "parameters") {
		d.given[written.Key] = declaration{"parameter", written.At}
		l.parameter(r.Routine, written)
	}
	d.file.Tasks = file.Tasks
	parser{loader: l, draft: d}.tasksAndCleanup()

	s, defaults := protocolScope(d), spec.Values{}
	for _, p := range r.Parameters {
		if s.values[p.Name] = (value{given: "parameter", kind: kindOf(p.Text)}); p.Default != nil {
			defaults[p.Name] = *p.Default
		}
	}
	maps.Copy(s.choices, r.Choices)
	p := &Protocol{Name: entry.Key}
	p.Procedure = procedure.Compile(resolver{l, d, p}.tasks(d.tasks, s), nil)
	c := checker{l, d, p}
	c.tasks()
	for a := range p.arguments() {
		c.ok(c.place(a), a.check(defaults))
	}
	if !clean() {
		return nil
	}
	c.warnOfUnusedNames(s.used)
	r.Tasks, r.values, r.size = p.Tasks, s.values, len(slices.Collect(procedure.All(p.Tasks...)))
	return r
}

// parameter adds a parameter to a routine, unless it is at fault.
func (l *loader) parameter(r *procedure.Routine, entry spec.Entry[spec.Node]) {
	var file parameterFile
	n := entry.Value
	if n.IsScalar() && n.Exists() {
		l.fail(n, "a parameter is written %s: {default: %s}", entry.Key, n.Text())
		return
	}
	if !l.ok(entry.At, checkWord("a parameter", entry.Key)) || !l.decode(n, &file) {
		return
	}
	p := hal.Parameter{Name: entry.Key, Doc: file.Doc, Unit: file.Unit, Text: file.Text || len(file.Values) > 0, Integer: file.Integer, Min: file.Min, Max: file.Max}
	switch {
	case p.Text && (p.Min != nil || p.Max != nil || p.Integer):
		l.fail(n, "min, max and integer are for numbers, and %s is text", p.Name)
		return
	case p.Min != nil && p.Max != nil && *p.Min > *p.Max:
		l.fail(n.Get("min"), "min is above max")
		return
	case len(file.Values) > 0:
		r.Choices[p.Name] = file.Values
		p.Check = func(v spec.Value) error {
			if !slices.Contains(file.Values, v.String()) {
				return errors.New(spec.Unknown("value", v.String(), file.Values))
			}
			return nil
		}
	}
	if file.Default.Exists() {
		v, err := literal(file.Default, kindOf(p.Text))
		if err == nil {
			v, err = p.Prepare(v)
		}
		if p.Default = &v; !l.ok(file.Default, err) {
			return
		}
	}
	r.Parameters = append(r.Parameters, p)
}

// do resolves a task that calls a routine. The routine's values are the task's, as wash.fill.ml.
func (r resolver) do(d *taskDraft, s *scope) *procedure.Group {
	called, err := r.routine(d.Do.Text())
	switch {
	case !d.Do.IsScalar():
		err = errors.New("expected the name of a routine; its parameters go in with")
	case err != nil && strings.Contains(d.Do.Text(), "."):
		err = fmt.Errorf("do calls a routine; for a device's action write run: %s", d.Do.Text())
	case err == nil:
		if r.taskCount += called.size; r.taskCount > maxTasks {
			err = fmt.Errorf("with each routine written out where it is called, the file is past its limit of %d tasks", maxTasks)
		}
	}
	if !r.ok(d.Do, err) {
		return nil
	}
	with := r.arguments(d, s, hal.Action{Parameters: called.Parameters})
	for _, p := range called.Parameters {
		if p.Default != nil && !slices.ContainsFunc(with, func(a procedure.Assignment) bool { return a.Name == p.Name }) {
			with = append(with, procedure.Assignment{Name: p.Name, Formula: spec.Literal(*p.Default)})
		}
	}
	for _, local := range slices.Sorted(maps.Keys(called.values)) {
		name, v := procedure.Within(d.Name, local), called.values[local]
		if v.given != "" && s.given(name) != "" || !r.ok(d.Do, s.define(name, v.kind)) {
			continue // an input or a constant may give the parameter of its name
		}
		if v.err != nil {
			s.values[name] = value{kind: v.kind, skipped: v.skipped, err: fmt.Errorf("%s has no value when the routine skips its task; give it one in that task's else", name)}
		}
	}
	g := called.Call(d.Name, with)
	s.noteLoopsAround(g.Tasks, s.openLoops())
	return g
}

// Routine returns the named routine.
func (b *Bench) Routine(name string) (*procedure.Routine, error) {
	return named("routine", name, b.Routines, func(r *procedure.Routine) string { return r.Name })
}

// Action returns one action of a device, as a routine.
func (b *Bench) Action(device, action string) (*procedure.Routine, error) {
	d, err := named("device", device, b.Devices, func(d *Device) string { return d.Name })
	if err != nil {
		return nil, err
	}
	a, err := named("action", action, d.Actions(), func(a hal.Action) string { return a.Name })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", device, err)
	}
	return procedure.OfAction(d.Named, a), nil
}
