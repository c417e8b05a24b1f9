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

func (b *builder) call(d *draft) procedure.Verb {
	device, action, err := b.action(d.Run)
	if !b.ok(d.Run, err) {
		for _, entry := range d.With { // their faults are their own
			_, err := entry.Value.Formula(b.scope(d.in))
			b.ok(entry.Value, err)
		}
		return nil
	}
	call := &procedure.Call{Device: device.Named, Action: action, Samples: *cmp.Or(d.Samples, new(1)), For: d.For, Every: d.Every}
	call.With = b.arguments(d, action)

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
		name := d.Name + "." + value
		if _, err := parameter(action, value); err != nil || b.given[name] == "" {
			b.ok(d.Run, b.define(name, values[value]))
		}
	}
	b.done[d.Name] = true
	b.repeatReading(d, call)
	return call
}

// arguments finds the one source of each of an action's parameters.
func (b *builder) arguments(d *draft, action hal.Action) []procedure.Assignment {
	written := d.node.Get("with")
	misspelt := map[string]bool{}
	for _, entry := range d.With {
		if _, err := parameter(action, entry.Key); !b.ok(entry.At, err) {
			misspelt[entry.Key] = true
		} else if !entry.Value.Exists() {
			b.fail(entry.At, "%s has no value", entry.Key)
			misspelt[entry.Key] = true
		}
	}
	var with []procedure.Assignment
	var missing []error
	for _, p := range action.Parameters {
		switch f := b.feedOf(d, p.Name, written.Get(p.Name), kindOf(p.Text)); {
		case f != nil && f.formula != nil:
			f.parameter, f.target = p, d.Run.Text()
			b.feeds = append(b.feeds, f)
			with = append(with, procedure.Assignment{Name: p.Name, Formula: f.formula})
		case f == nil && p.Default == nil && d.whole && len(misspelt) == 0 && !b.blind:
			missing = append(missing, b.unfed(d, action, p))
		}
	}
	b.ok(d.Run, errors.Join(missing...))
	return with
}

func (b *builder) unfed(d *draft, action hal.Action, p hal.Parameter) error {
	key := d.Name + "." + p.Name
	var spare []string
	for name := range b.given {
		task, value, _ := strings.Cut(name, ".")
		if _, err := parameter(action, value); !b.used[name] && (b.byName[task] == nil || task == d.Name && err != nil) {
			spare = append(spare, name)
		}
	}
	hint := ""
	if near := spec.Nearest(key, spare); near != "" {
		hint = fmt.Sprintf(" (the %s %s is close)", b.given[near], near)
	}
	return fmt.Errorf("%s needs a value for %s: give it in with, or as an input or constant called %s%s", d.Run.Text(), p.Name, key, hint)
}

// feedOf returns what gives a task's parameter its value: what is written for
// it, or else the input or constant of its name. It is nil if nothing does.
func (b *builder) feedOf(d *draft, parameter string, written spec.Node, kind spec.Kind) *feed {
	key := d.Name + "." + parameter
	f := &feed{at: written, guards: b.guards}
	switch what := b.given[key]; {
	case what != "" && written.Exists():
		b.fail(written, "%s is fed twice: here, and by the %s of that name", key, what)
	case written.Exists():
		f.formula = b.formula(written, b.scope(d.in), kind)
	case what == "":
		return nil
	case !b.readable(key):
	case b.kinds[key] == spec.KindText && kind != spec.KindText:
		b.fail(b.declaration(key), "%s takes a number, and this %s is text", key, what)
	default:
		f.at, f.formula, b.used[key] = b.declaration(key), spec.Variable(key, b.kinds[key]), true
	}
	if f.formula != nil && kind == spec.KindText {
		name := f.formula.Canonical()
		if n, ok := b.constants[name]; ok && b.Constants[name].String() != n.Text() {
			b.fail(n, "%s is sent as text, and would go out as %s; quote it", n.Text(), b.Constants[name])
		}
	}
	return f
}

// declaration returns where an input or constant is written.
func (b *builder) declaration(key string) spec.Node {
	if in := b.input(key); in != nil {
		return in.node
	}
	return b.constants[key]
}

// repeatReading checks samples, until, for and every.
func (b *builder) repeatReading(d *draft, call *procedure.Call) {
	at := d.node.Get
	switch until := d.Until.Exists(); {
	case call.Samples < 1 || call.Samples > maxSamples:
		b.fail(at("samples"), "samples must be from 1 to %d", maxSamples)
	case until && d.Samples != nil:
		b.fail(at("samples"), "until and samples do not go together; wait in one task and take the samples in the next")
	case (until || d.Samples != nil) && call.Action.Repeat != hal.Reading:
		b.fail(d.Run, "%s is not a reading, so until and samples cannot repeat it", d.Run.Text())
	case !d.whole:
	case !until && at("for").Exists():
		b.fail(at("for"), "for goes with until")
	case !until && d.Samples == nil && at("every").Exists():
		b.fail(at("every"), "every goes with until or samples")
	case until && !at("timeout").Exists():
		b.fail(d.node, "until needs a timeout, so that the run cannot wait for ever")
	case until && at("every").Exists() && d.Every == 0:
		b.fail(at("every"), "every must be above 0")
	case d.Timeout > 0 && max(d.For.Seconds(), float64(call.Samples-1)*d.Every.Seconds()) >= d.Timeout.Seconds():
		b.fail(at("timeout"), "the readings cannot be finished within this timeout")
	}
	if d.Until.Exists() {
		call.Every = cmp.Or(call.Every, time.Second)
		call.Until = b.condition(d.Until, b.untilScope(d, call.Action))
	}
}

// untilScope also admits an action's results by their bare names.
func (b *builder) untilScope(d *draft, action hal.Action) spec.Scope {
	scope := b.scope(d.in)
	resolve := scope.Resolve
	scope.Resolve = func(written string) (string, error) {
		if !slices.ContainsFunc(action.Results, func(r hal.Result) bool { return r.Name == written }) {
			return resolve(written)
		}
		if what := b.given[written]; what != "" {
			return "", fmt.Errorf("%s is both a result of %s and the name of an input or constant; rename the %s", written, d.Run.Text(), what)
		}
		return resolve(d.Name + "." + written)
	}
	return scope
}
