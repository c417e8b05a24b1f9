package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/spec"
)

func (r resolver) call(d *taskDraft, s *scope) procedure.Verb {
	device, action, err := r.action(d.Run)
	if !r.ok(d.Run, err) {
		for _, entry := range d.With { // their faults are their own
			_, err := entry.Value.Formula(s.formulas())
			r.ok(entry.Value, err)
		}
		return nil
	}
	call := &procedure.Call{Device: device.Named, Action: action, Samples: *cmp.Or(d.Samples, new(1)), For: d.For, Every: d.Every}
	call.With = r.arguments(d, s, action)

	values := map[string]spec.Kind{}
	for _, p := range action.Parameters {
		values[p.Name] = kindOf(p.Text)
	}
	for _, result := range action.Results {
		values[result.Name] = kindOf(result.Text)
		if call.Samples > 1 && !result.Text {
			values[result.Name+"_sd"] = spec.KindNumber
		}
	}
	for _, value := range slices.Sorted(maps.Keys(values)) {
		// A parameter may share its name with the input or constant that gives it.
		if _, err := parameter(action, value); err != nil || s.given(d.Name+"."+value) == "" {
			r.ok(d.Run, s.define(d.Name+"."+value, values[value]))
		}
	}
	if d.Until.Exists() {
		s.pending[d.Name] = false
		call.Until, call.Every = r.until(d, s, action), cmp.Or(d.Every, time.Second)
	}
	return call
}

// arguments resolves an action's parameters, and leaves out those that are at fault.
func (r resolver) arguments(d *taskDraft, s *scope, action hal.Action) (with []procedure.Assignment) {
	clean := r.cleanFromHere()
	for _, entry := range d.With {
		if _, err := parameter(action, entry.Key); r.ok(entry.At, err) && !entry.Value.Exists() {
			r.fail(entry.At, "%s has no value", entry.Key)
		}
	}
	understood := clean() && d.whole && !s.incomplete
	var missing []error
	for _, p := range action.Parameters {
		f, supplied := r.argument(d.Name+"."+p.Name, d.node.Get("with").Get(p.Name), s, kindOf(p.Text))
		if f != nil {
			with = append(with, procedure.Assignment{Name: p.Name, Formula: f})
		} else if !supplied && p.Default == nil && understood {
			missing = append(missing, r.missingArgument(d, s, action, p))
		}
	}
	r.ok(d.node.Get(d.verb), errors.Join(missing...))
	return with
}

// argument resolves the parameter whose full name is key, and reports whether it
// is supplied: by what is written for it, or else by the input or constant of its name.
func (r resolver) argument(key string, written spec.Node, s *scope, kind spec.Kind) (f *spec.Formula, supplied bool) {
	switch v, _ := s.lookup(key); {
	case v.given == "" && !written.Exists():
		return nil, false
	case v.given == "":
		f = r.formula(written, s, kind)
	case written.Exists():
		r.fail(written, "%s is fed twice: here, and by the %s of that name", key, v.given)
	case v.err != nil: // its declaration is at fault
	case v.kind == spec.KindText && kind != spec.KindText:
		r.fail(r.draft.given[key].node, "%s takes a number, and this %s is text", key, v.given)
	default:
		f, s.used[key] = spec.Variable(key, v.kind), true
	}
	return f, true
}

func (r resolver) missingArgument(d *taskDraft, s *scope, action hal.Action, p hal.Parameter) error {
	key := d.Name + "." + p.Name
	var spare []string
	for name := range r.draft.given {
		task, value, _ := strings.Cut(name, ".")
		if _, err := parameter(action, value); !s.used[name] && (r.draft.byName[task] == nil || task == d.Name && err != nil) {
			spare = append(spare, name)
		}
	}
	hint := ""
	if near := spec.Nearest(key, spare); near != "" {
		hint = fmt.Sprintf(" (the %s %s is close)", s.given(near), near)
	}
	if len(r.routines.open) == 0 { // a routine has neither
		hint = ", or as an input or constant called " + key + hint
	}
	return fmt.Errorf("%s needs a value for %s: give it in with%s", d.node.Get(d.verb).Text(), p.Name, hint)
}

// until resolves a condition that may read an action's results by their bare names.
func (r resolver) until(d *taskDraft, s *scope, action hal.Action) *spec.Formula {
	scope := s.formulas()
	resolve := scope.Resolve
	scope.Resolve = func(written string) (string, error) {
		if !slices.ContainsFunc(action.Results, func(result hal.Result) bool {
			return result.Name == written || d.Samples != nil && result.Name+"_sd" == written
		}) {
			return resolve(written)
		}
		if what := s.given(written); what != "" {
			return "", fmt.Errorf("%s is both a result of %s and the name of an input or constant; rename the %s", written, d.Run.Text(), what)
		}
		return resolve(d.Name + "." + written)
	}
	scope.Turns = previousReading(d, scope)
	return r.condition(d.Until, scope)
}
