package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"labagent/optimizer/domain"
	"labagent/spec"
)

// scope is a part of a protocol, with the values that formulas there can read.
// It sees those of its parent, and passes its own to its parent when it ends.
// Values go by their full names, which are the keys of a run's one flat table.
//
// Each kind of scope is a constructor below, which sets what differs from that.
type scope struct {
	*protocolNames
	parent *scope
	values map[string]value // defined here, or passed by inner scopes that have ended

	shortNames map[string]string // the full names of tasks, by those that are written here
	fields     map[string]string // of each
	condition  string            // an if that holds here, in canonical form

	loop      *loop   // set in the scope of a loop's turn
	ahead     []tally // what its tasks have read of later ones
	turnEnded bool    // its until is being resolved

	hide func(name string) error          // why a value of a task outside cannot be read here, if so
	pass func(name string, v value) value // what becomes of one of its values when it ends
}

// value is what a scope knows of a name.
type value struct {
	kind  spec.Kind
	given string // "input", "constant" or "parameter"; empty if a task gives it
	err   error  // why it cannot be read; nil if it can
	under string // a condition under which it can be read all the same
	// skipped says that it cannot be read only because an if may skip its task.
	skipped    bool
	ofCampaign bool // the run's number, or a control's output
}

// hidden returns v as one that cannot be read at all. It keeps an earlier reason.
func (v value) hidden(why error) value { return value{kind: v.kind, err: cmp.Or(v.err, why)} }

// protocolNames is what all scopes of a protocol share.
type protocolNames struct {
	choices map[string][]string    // of categorical inputs
	lookups map[string]spec.Lookup // their fields
	used    map[string]bool        // the names that something reads
	pending map[string]bool        // the tasks that are still to come
	current spec.Node              // the task that is being resolved
	around  map[string][]loop      // by task: the loops that it is in, or is, outermost first
	sums    map[string]bool        // the names of the sums that something reads
	// Faults hide names. Nothing is said of the values of a faulty task, nor,
	// if the names are incomplete, of any name that cannot be read.
	faulty     map[string]bool
	incomplete bool
}

// protocolScope returns the outermost scope, which begins with the inputs and constants.
func protocolScope(d *protocolDraft) *scope {
	s := &scope{values: map[string]value{}, protocolNames: &protocolNames{
		choices: map[string][]string{}, lookups: d.lookups(), used: map[string]bool{}, pending: map[string]bool{}, faulty: map[string]bool{},
		around: map[string][]loop{}, sums: map[string]bool{}, incomplete: d.incomplete,
	}}
	for name := range d.byName {
		s.pending[name] = true
	}
	for name, declared := range d.given {
		s.values[name] = value{given: declared.what, err: errFollowOn} // unless its kind is known
	}
	for name, v := range d.constants {
		s.values[name] = value{given: "constant", kind: v.Kind()}
	}
	for _, in := range d.inputs {
		if in.Type != "" {
			s.values[in.Key] = value{given: "input", kind: kindOf(in.Type == domain.Categorical)}
		}
		if in.sound && in.Type == domain.Categorical {
			s.choices[in.Key] = in.Names
		}
	}
	return s
}

// open returns inner as a scope inside s.
func (s *scope) open(inner scope) *scope {
	inner.protocolNames, inner.parent, inner.values = s.protocolNames, s, map[string]value{}
	return &inner
}

// end passes the scope's values to its parent.
func (s *scope) end() {
	for name, v := range s.values {
		if s.pass != nil {
			v = s.pass(name, v)
		}
		s.parent.values[name] = v
	}
}

// repetition opens one entry of an each. Its tasks have short names inside it,
// and it passes their values under the full ones.
func (s *scope) repetition(r *repetition) *scope {
	return s.open(scope{shortNames: r.tasks, fields: r.fields})
}

// insideIf opens a task that has an if, which is nil if at fault. It passes
// values that can be read only under the same if.
func (s *scope) insideIf(task string, condition *spec.Formula) *scope {
	inner := s.open(scope{})
	if condition != nil {
		inner.condition = condition.Canonical()
	}
	inner.pass = func(name string, v value) value {
		if v.err != nil {
			v.under = ""
			return v
		}
		err := fmt.Errorf("%s has no value when %s is skipped; give it one in that task's else, or read it under the same if", name, task)
		return value{kind: v.kind, err: err, under: inner.condition, skipped: true}
	}
	return inner
}

// branch opens one task of a parallel group, whose scope is s. It passes its
// values to the group, where no other branch can read them.
func (s *scope) branch(group string) *scope {
	return s.open(scope{hide: func(name string) error {
		if _, sibling := s.values[name]; sibling {
			return fmt.Errorf("%s comes from a task that runs at the same time; read it after the group %s", name, group)
		}
		return nil
	}})
}

// cleanup opens a cleanup. It reads no value of the tasks, and passes none that can be read.
func (s *scope) cleanup() *scope {
	return s.open(scope{
		hide: func(name string) error {
			if s.values[name].ofCampaign {
				return nil
			}
			return fmt.Errorf("cleanup cannot read %s, since it also follows a run that failed before that; use inputs and constants", name)
		},
		pass: func(name string, v value) value {
			return v.hidden(fmt.Errorf("%s is a value of the cleanup, which is no part of a run's results", name))
		},
	})
}

// beforeTheRun opens a formula that reads no value of the tasks, as a rule explains. It defines none.
func (s *scope) beforeTheRun(rule string) *scope {
	return s.open(scope{hide: func(name string) error {
		return fmt.Errorf("%s is known only after the run; %s", name, rule)
	}})
}

// define adds a task's value.
func (s *scope) define(name string, kind spec.Kind) error {
	if what := s.given(name); what != "" {
		return fmt.Errorf("this task's value %s is also the name of an input or constant; rename the %s", name, what)
	}
	s.values[name] = value{kind: kind}
	return nil
}

// lookup finds a value by its full name, here or further out.
func (s *scope) lookup(name string) (v value, found bool) {
	if v, found = s.values[name]; found || s.parent == nil {
		return v, found
	}
	if v, found = s.parent.lookup(name); found && v.given == "" && s.hide != nil {
		if why := s.hide(name); why != nil {
			v = v.hidden(why)
		}
	}
	return v, found
}

// given returns "input" or "constant" for a name that is one.
func (s *scope) given(name string) string {
	v, _ := s.lookup(name)
	return v.given
}

// kind returns the kind of a value, and whether it can be read here.
func (s *scope) kind(name string) (kind spec.Kind, readable bool) {
	v, found := s.lookup(name)
	readable = found && v.err == nil
	for in := s; in != nil && v.under != ""; in = in.parent {
		readable = readable || in.condition == v.under
	}
	return v.kind, readable
}

// readable returns the kinds of all values that can be read here.
func (s *scope) readable() map[string]spec.Kind {
	kinds := map[string]spec.Kind{}
	for in := s; in != nil; in = in.parent {
		for name := range in.values {
			if kind, ok := s.kind(name); ok {
				kinds[name] = kind
			}
		}
	}
	return kinds
}

// whyUnreadable is nil for a name that can be read, and for one that is simply unknown.
func (s *scope) whyUnreadable(name string) error {
	v, _ := s.lookup(name)
	task, _, dotted := strings.Cut(name, ".")
	switch _, readable := s.kind(name); {
	case readable, name == "pi":
		return nil
	case s.incomplete, dotted && s.faulty[task]:
		return errFollowOn
	case v.err == nil && dotted && s.pending[task]:
		return fmt.Errorf("%s is not known yet: the task %s has not run at this point", name, task)
	}
	return v.err
}

// fullName returns the full name of a task's value that is written here.
func (s *scope) fullName(written string) string {
	task, rest, dotted := strings.Cut(written, ".")
	for in := s; in != nil && dotted; in = in.parent {
		if full, ok := in.shortNames[task]; ok {
			return full + "." + rest
		}
	}
	return written
}

// resolve returns the full name of what a formula reads, or why it cannot read it.
func (s *scope) resolve(written string) (string, error) {
	name := s.fullName(written)
	if v, found := s.lookup(name); (!found || v.err != nil) && s.given(written) != "" {
		name = written
	}
	s.used[name] = true
	_, readable := s.kind(name)
	field := strings.TrimPrefix(written, "each.")
	for in := s; in != nil && !readable; in = in.parent {
		if _, ok := in.fields[field]; ok {
			return name, fmt.Errorf("a field of each starts with $, as in $%s", field)
		}
	}
	return name, s.whyUnreadable(name)
}

// formulas returns the scope as the compiler of formulas takes it. Its Names are
// filled in as they are read, since listing all for each formula takes quadratic time.
func (s *scope) formulas() spec.Scope {
	kinds := map[string]spec.Kind{}
	return spec.Scope{Names: kinds, Choices: s.choices, Lookups: s.lookups, Turns: s.turns, Resolve: func(written string) (string, error) {
		name, err := s.resolve(written)
		if kind, ok := s.kind(name); ok {
			kinds[name] = kind
		} else if err == nil && name != "pi" {
			maps.Copy(kinds, s.readable()) // to suggest the nearest
		}
		return name, err
	}}
}

// find resolves one name as a formula would.
func find(scope spec.Scope, written string) (*spec.Formula, error) {
	name, err := scope.Resolve(written)
	if err != nil {
		return nil, err
	}
	kind, ok := scope.Names[name]
	if !ok {
		return nil, unknown("value", written, scope.Names)
	}
	return spec.Variable(name, kind), nil
}

func unknown[V any](what, name string, known map[string]V) error {
	return errors.New(spec.Unknown(what, name, slices.Collect(maps.Keys(known))))
}
