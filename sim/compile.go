package sim

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"labagent/spec"
)

// compiler turns a description into formulas, and collects all its faults.
type compiler struct {
	names  map[string]spec.Kind // every variable
	state  map[string]spec.Kind // those that can be set
	faults []error
}

func (c *compiler) check(err error) bool {
	if err != nil {
		c.faults = append(c.faults, err)
	}
	return err == nil
}

// oneOf checks that word is a known example of what.
func (c *compiler) oneOf(at spec.Node, word string, known []string, what string) bool {
	return slices.Contains(known, word) || c.check(at.Errorf("%s", spec.Unknown(what, word, known)))
}

// scope offers all variables, those of one request, and noise(sd) if there is
// a source of it. Rates and derived variables have none: the solver may work
// them out any number of times.
func (c *compiler) scope(noise *rand.Rand, local map[string]spec.Kind) spec.Scope {
	s := spec.Scope{Names: maps.Clone(c.names)}
	maps.Copy(s.Names, local)
	if noise != nil {
		s.Funcs = map[string]func(float64) float64{"noise": func(sd float64) float64 {
			return sd * noise.NormFloat64()
		}}
	}
	return s
}

func (c *compiler) formula(n spec.Node, s spec.Scope) formula {
	f, err := n.Formula(s)
	c.check(err)
	return formula{f, n}
}

// typed compiles a formula that must give the one kind of value.
func (c *compiler) typed(n spec.Node, s spec.Scope, want spec.Kind) formula {
	f := c.formula(n, s)
	switch {
	case f.Formula == nil || f.Kind() == want:
	case want == spec.KindText:
		c.check(n.Errorf("expected text, but this is a number"))
	default:
		c.check(n.Errorf("expected a number, but this is text (a formula starts with =)"))
	}
	return f
}

func (c *compiler) condition(n spec.Node, s spec.Scope) formula {
	f, err := n.Condition(s)
	c.check(err)
	return formula{f, n}
}

func (c *compiler) pattern(at spec.Node, source string) *regexp.Regexp {
	re, err := regexp.Compile(source)
	if err != nil {
		c.check(at.Errorf("%v", err))
		return regexp.MustCompile("")
	}
	return re
}

// assignments compiles formulas whose keys must be state variables.
func (c *compiler) assignments(set spec.Map[spec.Node], s spec.Scope) []assignment {
	var all []assignment
	for _, e := range set {
		if c.oneOf(e.At, e.Key, slices.Sorted(maps.Keys(c.state)), "sim.state variable") {
			all = append(all, assignment{e.Key, c.typed(e.Value, s, c.state[e.Key])})
		}
	}
	return all
}

func (c *compiler) declare(at spec.Node, name string, kind spec.Kind) {
	if _, taken := c.names[name]; taken {
		c.check(at.Errorf("the simulation already has a variable %q", name))
	}
	c.names[name] = kind
}

// physics adds the description's variables, rates and events to a world that
// already holds what the devices publish.
func (c *compiler) physics(w *world, d description, noise *rand.Rand) {
	c.names, c.state = map[string]spec.Kind{}, map[string]spec.Kind{}
	for name := range w.values {
		c.names[name] = spec.KindNumber
	}
	for _, e := range d.State {
		c.state[e.Key] = e.Value.Kind()
		if strings.HasPrefix(e.Value.String(), "=") {
			c.check(e.At.Errorf("state variables start from plain values: put this formula under sim.derived"))
		}
		c.declare(e.At, e.Key, c.state[e.Key])
		w.values[e.Key] = e.Value
	}
	for _, e := range d.Derived {
		f, kind := c.formula(e.Value, c.scope(nil, nil)), spec.KindNumber
		if f.Formula != nil {
			kind = f.Kind()
		}
		c.declare(e.At, e.Key, kind)
		w.derived = append(w.derived, assignment{e.Key, f})
	}
	w.rates = c.assignments(d.Rates, c.scope(nil, nil))
	for _, r := range w.rates {
		if c.state[r.name] == spec.KindText {
			c.check(r.at.Errorf("%s is text, and cannot have a rate", r.name))
		}
	}
	for _, e := range d.Events {
		w.events = append(w.events, c.event(e, noise))
	}
}

func (c *compiler) event(text eventText, noise *rand.Rand) *event {
	e := &event{set: c.assignments(text.Set, c.scope(noise, nil))}
	switch {
	case text.When.Exists() == text.Changes.Exists():
		c.check(text.Node.Errorf("an event needs either when or changes"))
	case text.When.Exists():
		e.when = c.condition(text.When, c.scope(nil, nil))
	default:
		e.changes = text.Changes.Text()
		c.oneOf(text.Changes, e.changes, slices.Sorted(maps.Keys(c.names)), "variable")
	}
	return e
}
