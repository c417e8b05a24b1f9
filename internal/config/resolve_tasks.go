package config

import (
	"maps"
	"strings"
	"time"

	"labagent/internal/procedure"
	"labagent/spec"
)

// manyFaults is where looking for the nearest name stops being worth its time.
const manyFaults = 200

func (r resolver) tasks(drafts []*taskDraft, s *scope) []*procedure.Task {
	tasks := make([]*procedure.Task, len(drafts))
	for i, d := range drafts {
		tasks[i] = r.task(d, s)
	}
	return tasks
}

// task resolves a draft and defines its values in s. Its Verb is nil if that is at fault.
func (r resolver) task(d *taskDraft, s *scope) *procedure.Task {
	if d.Each.Exists() {
		s = s.repetition(d.in)
		defer s.end()
	}
	s.incomplete = s.incomplete || r.failures > manyFaults
	task := &procedure.Task{Name: d.Name, Timeout: d.Timeout}
	s.current, s.around[d.Name] = d.node, s.openLoops()
	if d.verb == "run" || d.verb == "do" || len(d.members) > 0 {
		task.Retries = d.Retries // no other task can meet an instrument fault
	}
	inside := s
	if d.If.Exists() {
		task.If = r.condition(d.If, s.formulas())
		inside = s.insideIf(d.Name, task.If)
	}
	task.Verb = r.verb(d, inside)
	s.pending[d.Name], s.faulty[d.Name] = false, task.Verb == nil || !d.whole
	if task.Verb == nil && (len(d.members) > 0 || !d.whole && !d.Run.Exists()) {
		s.incomplete = true // it may be a group, whose members were not resolved
	}
	if d.If.Exists() {
		inside.end()
		task.Else = r.otherwise(d, s, inside.values)
	}
	if task.If == nil && (d.If.Exists() || !d.whole) {
		// Its if is at fault, or may be misspelt. As a task that never runs, it sends nothing to find fault with.
		task.If, _ = spec.CompileCondition("false", spec.Scope{})
	}
	return task
}

func (r resolver) verb(d *taskDraft, s *scope) procedure.Verb {
	switch d.verb {
	case "run":
		return r.call(d, s)
	case "compute":
		return r.compute(d, s)
	case "wait":
		return r.wait(d, s)
	case "check":
		return &procedure.Check{Condition: r.condition(d.Check, s.formulas()), BlameInstrument: d.Blame == "instrument"}
	case "take":
		return r.take(d, s)
	case "manual":
		return r.manual(d, s)
	case "tasks", "parallel", "do":
		return r.group(d, s)
	}
	return nil
}

// otherwise resolves the else of a task, given the values defined inside its if.
// Those that else gives too can be read anywhere in s.
func (r resolver) otherwise(d *taskDraft, s *scope, inside map[string]value) (assignments []procedure.Assignment) {
	maps.DeleteFunc(inside, func(_ string, v value) bool { return v.err != nil })
	entries, err := dottedEntries(d.Else)
	understood := r.ok(d.Else, err) && d.whole
	for _, entry := range entries {
		name := s.fullName(entry.Key)
		if _, isMember := inside[name]; (d.members == nil || !isMember && entry.Key == "turns") && !strings.HasPrefix(name, d.Name+".") {
			name = d.Name + "." + entry.Key
		}
		v, defined := inside[name]
		task, _, _ := strings.Cut(name, ".")
		switch other, _ := s.lookup(name); {
		case defined:
			f := r.formula(entry.Value, s, v.kind)
			if f != nil && f.Kind() != v.kind {
				r.fail(entry.Value, "%s is a number, and %s is text", f, name)
			}
			assignments = append(assignments, procedure.Assignment{Name: name, Formula: f})
		case other.given != "":
			r.fail(entry.At, "%s is an input or constant, and keeps its value when the task is skipped", name)
		case other.err != nil:
			r.ok(entry.At, other.err)
		case !s.faulty[task] && !s.incomplete:
			understood = r.ok(entry.At, unknown("value", name, inside))
		}
	}
	for _, a := range assignments {
		s.values[a.Name] = inside[a.Name]
	}
	if !understood { // it may be meant to give any of them
		maps.Copy(s.values, inside)
	}
	return assignments
}

func (r resolver) parallel(d *taskDraft, s *scope) *procedure.Group {
	group, groupScope := &procedure.Group{Parallel: true}, s.open(scope{})
	for _, member := range d.members {
		branch := groupScope.branch(d.Name)
		group.Tasks = append(group.Tasks, r.task(member, branch))
		branch.end()
	}
	groupScope.end()
	return group
}

func (r resolver) compute(d *taskDraft, s *scope) procedure.Verb {
	compute := &procedure.Compute{}
	scope := s.formulas()
	resolve := scope.Resolve
	scope.Resolve = func(written string) (string, error) { // its own values go by their bare names too
		if _, own := s.lookup(d.Name + "." + written); own && s.given(written) == "" {
			written = d.Name + "." + written
		}
		return resolve(written)
	}
	for _, entry := range d.Compute {
		name := d.Name + "." + entry.Key
		f, err := entry.Value.Formula(scope)
		if err == nil && !entry.Value.IsFormula() && f.Kind() == spec.KindText {
			err = s.forgottenEquals(entry.Value, scope)
		}
		if r.ok(entry.At, checkWord("a value", entry.Key)) && r.ok(entry.Value, err) && r.ok(entry.At, s.define(name, f.Kind())) {
			compute.Values = append(compute.Values, procedure.Assignment{Name: entry.Key, Formula: f})
		} else if s.given(name) == "" {
			s.values[name] = value{err: errFollowOn}
		}
	}
	return compute
}

func (r resolver) wait(d *taskDraft, s *scope) procedure.Verb {
	wait := &procedure.Wait{}
	var length time.Duration
	if d.Wait.IsFormula() {
		wait.Seconds = r.formula(d.Wait, s, spec.KindNumber)
	} else if r.decode(d.Wait, &length) {
		wait.Seconds = spec.Literal(spec.Number(length.Seconds()))
	}
	return wait
}
