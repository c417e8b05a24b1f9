package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/spec"
)

// verbSyntax is a verb's key, the keys that go only with it, and how it is built.
type verbSyntax struct {
	key     string
	options []string
	build   func(*draft) procedure.Verb
}

func (b *builder) syntax() []verbSyntax {
	return []verbSyntax{
		{"run", []string{"with", "samples", "until", "for", "every"}, b.call},
		{"compute", nil, b.compute},
		{"wait", nil, b.wait},
		{"check", []string{"blame"}, b.check},
		{"take", []string{"amount"}, b.take},
		{"manual", []string{"values"}, b.manual},
		{"tasks", nil, b.group},
		{"parallel", nil, b.parallel},
	}
}

func (b *builder) sequence(drafts []*draft) []*procedure.Task {
	tasks := make([]*procedure.Task, len(drafts))
	for i, d := range drafts {
		tasks[i] = b.task(d)
	}
	return tasks
}

func (b *builder) task(d *draft) *procedure.Task {
	task := &procedure.Task{Name: d.Name, Timeout: d.Timeout, Retries: d.Retries}
	b.blind = b.blind || b.setbacks > manyFaults
	first, outer := len(b.order), b.guards
	if d.If.Exists() {
		task.If = b.condition(d.If, b.scope(d.in))
	}
	if d.If.Exists() || !d.whole {
		b.guards = append(slices.Clip(outer), task.If)
	}
	if build := b.verbOf(d); build != nil {
		undo := b.assume(task.If)
		task.Verb = build(d)
		undo()
	}
	b.guards, b.done[d.Name] = outer, true
	if task.Verb == nil || !d.whole {
		b.doubtful[d.Name] = true
	}
	if task.Verb == nil && (len(d.members) > 0 || !d.whole && !d.Run.Exists()) {
		b.blind = true // it may be a group, whose members are lost
	}
	if d.node.Get("timeout").Exists() && d.Timeout == 0 {
		b.fail(d.node.Get("timeout"), "timeout must be above 0; leave it out for none")
	}
	switch task.Verb.(type) {
	case *procedure.Call, *procedure.Group, nil:
		b.ok(d.node.Get("retries"), checkRetries(task))
	default:
		if task.Retries = nil; d.Retries != nil {
			b.warn(d.node.Get("retries"), "retries changes nothing in a task that uses no instrument; put it on a group to repeat a reading with its check")
		}
	}
	if d.If.Exists() {
		task.Else = b.otherwise(d, task.If, b.order[first:])
	} else if d.Else.Exists() && d.whole {
		b.fail(d.Else, "else needs an if")
	}
	return task
}

// verbOf checks that a task has one verb, and no keys of another.
func (b *builder) verbOf(d *draft) func(*draft) procedure.Verb {
	var given []verbSyntax
	var keys []string
	for _, verb := range b.syntax() {
		if keys = append(keys, verb.key); d.node.Get(verb.key).Exists() {
			given = append(given, verb)
		}
	}
	switch {
	case len(given) > 1:
		b.fail(d.node.Get(given[1].key), "a task has one verb, and this has both %s and %s; make two tasks", given[0].key, given[1].key)
		return nil
	case len(given) == 0 && d.whole:
		b.fail(d.node, "the task needs one of %s", strings.Join(keys, ", "))
		return nil
	case len(given) == 0:
		return nil
	}
	for _, entry := range d.node.Entries() {
		for _, other := range b.syntax() {
			if slices.Contains(other.options, entry.Key) && !slices.Contains(given[0].options, entry.Key) {
				b.fail(entry.At, "%s goes with %s, not with %s", entry.Key, other.key, given[0].key)
			}
		}
	}
	return given[0].build
}

func checkRetries(task *procedure.Task) error {
	if task.Retries == nil || *task.Retries == 0 {
		return nil
	}
	if *task.Retries < 0 || *task.Retries > maxRetries {
		return fmt.Errorf("retries must be from 0 to %d", maxRetries)
	}
	for call := range procedure.Verbs[*procedure.Call](task) {
		if call.Action.Repeat == hal.Never {
			return fmt.Errorf("%s.%s must never be sent twice, so it cannot be retried", call.Device.Name, call.Action.Name)
		}
	}
	for take := range procedure.Verbs[*procedure.Take](task) {
		return fmt.Errorf("a retry would draw on %s twice; take from it outside the group", take.Supply.Name)
	}
	return nil
}

// otherwise reads the else of a task that may be skipped. Those of its values
// that else does not give can be read only under the same if from here on.
func (b *builder) otherwise(d *draft, condition *spec.Formula, values []string) []procedure.Assignment {
	skipped := b.bar(values, func(name string) error {
		return fmt.Errorf("%s has no value when %s is skipped; give it one in that task's else, or read it under the same if", name, d.Name)
	})
	entries, err := dottedEntries(d.Else)
	b.ok(d.Else, err)
	var assignments []procedure.Assignment
	given := map[string]spec.Kind{}
	for _, entry := range entries {
		name := d.in.valueName(entry.Key)
		if d.members == nil && !strings.HasPrefix(name, d.Name+".") {
			name = d.Name + "." + entry.Key
		}
		kind, ok := skipped[name]
		task, _, _ := strings.Cut(name, ".")
		switch {
		case ok:
			given[name] = kind
			f := b.formula(entry.Value, b.scope(d.in), kind)
			if f != nil && f.Kind() != kind {
				b.fail(entry.Value, "%s is a number, and %s is text", f, name)
			}
			assignments = append(assignments, procedure.Assignment{Name: name, Formula: f})
		case b.given[name] != "":
			b.fail(entry.At, "%s is an input or constant, and keeps its value when the task is skipped", name)
		case b.barred[name] != nil:
			b.ok(entry.At, b.barred[name])
		case !b.doubtful[task] && !b.blind:
			b.ok(entry.At, unknown("value", name, skipped))
			err = errFollowOn
		}
	}
	if err != nil || !d.whole {
		given = skipped
	}
	b.unbar(given)
	if condition != nil {
		for name, kind := range skipped {
			b.skippable[name] = guarded{condition.Canonical(), kind}
		}
	}
	return assignments
}

func (b *builder) condition(n spec.Node, scope spec.Scope) *spec.Formula {
	f, err := n.Condition(scope)
	b.ok(n, err)
	return f
}

// formula reads a value of the given kind, or a formula for one. It is nil after a fault.
func (b *builder) formula(n spec.Node, scope spec.Scope, kind spec.Kind) *spec.Formula {
	if !n.IsFormula() {
		v, err := literal(n, kind)
		if err == nil {
			return spec.Literal(v)
		}
		b.ok(n, cmp.Or(forgottenEquals(n, scope), err))
		return nil
	}
	f, err := n.Formula(scope)
	if err == nil && f.Kind() == spec.KindText && kind != spec.KindText {
		err = fmt.Errorf("%s is text, and a number is needed", f)
	}
	if !b.ok(n, err) {
		return nil
	}
	return f
}

// forgottenEquals refuses plain text that reads as a formula.
func forgottenEquals(n spec.Node, scope spec.Scope) error {
	if f, err := spec.Compile(n.Text(), scope); err == nil && (len(f.Names()) > 0 || f.Kind() == spec.KindNumber) {
		return n.Errorf("a formula starts with =, as in =%s", f)
	}
	return nil
}

// fixedValue returns the value of a formula that reads no name.
func fixedValue(f *spec.Formula) (float64, bool) {
	if f == nil {
		return 0, false
	}
	x, err := f.Number(nil)
	return x, err == nil
}

func (b *builder) group(d *draft) procedure.Verb {
	if len(d.Tasks) == 0 && d.whole {
		b.fail(d.node.Get("tasks"), "the group is empty")
	}
	return &procedure.Group{Tasks: b.sequence(d.members)}
}

func (b *builder) parallel(d *draft) procedure.Verb {
	if len(d.Parallel) == 0 && d.whole {
		b.fail(d.node.Get("parallel"), "the group is empty")
	}
	group := &procedure.Group{Parallel: true}
	finished := map[string]spec.Kind{}
	actors := map[*hal.Named]*procedure.Task{}
	for _, member := range d.members {
		first := len(b.order)
		branch := b.task(member)
		group.Tasks = append(group.Tasks, branch)
		maps.Copy(finished, b.bar(b.order[first:], func(name string) error {
			return fmt.Errorf("%s comes from a task that runs at the same time; read it after the group %s", name, d.Name)
		}))
		for call, task := range procedure.Verbs[*procedure.Call](branch) {
			if other := actors[call.Device]; call.Action.Repeat != hal.Reading && other != nil && other != branch {
				b.fail(b.byName[task.Name].Run, "%s and %s would both act on %s at the same time", other.Name, branch.Name, call.Device.Name)
			} else if call.Action.Repeat != hal.Reading {
				actors[call.Device] = branch
			}
		}
	}
	b.unbar(finished)
	return group
}
