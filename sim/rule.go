package sim

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"labagent/spec"
)

// rule is how a scripted device answers one kind of request.
type rule struct {
	match     *regexp.Regexp
	text      []string
	at        spec.Node
	condition formula
	set       []assignment
	takes     func(local spec.Values) time.Duration
	reply     *spec.Template // nil for silence
	results   []assignment
}

// rule compiles a rule whose formulas may also use the names in local.
func (c *compiler) rule(d *device, text ruleText, local map[string]spec.Kind) *rule {
	r := &rule{match: c.pattern(text.Node.Get("match"), text.Match), text: text.Text, at: text.Node}
	groups := slices.DeleteFunc(slices.Clone(r.match.SubexpNames()), func(name string) bool { return name == "" })
	for _, name := range groups {
		local[name] = spec.KindNumber
	}
	for _, name := range text.Text {
		if c.oneOf(text.Node.Get("text"), name, groups, "group") {
			local[name] = spec.KindText
		}
	}
	s := c.scope(d.noise, local)
	if text.If.Exists() {
		r.condition = c.condition(text.If, s)
	}
	r.set = c.assignments(text.Set, s)
	r.takes = c.duration(d.world, text.Takes, s)
	if text.Reply.Exists() {
		r.reply = c.reply(text.Reply, s)
	}
	for _, e := range text.Results {
		r.results = append(r.results, assignment{e.Key, c.formula(e.Value, s)})
	}
	return r
}

// duration compiles "2s", or a formula for seconds.
func (c *compiler) duration(w *world, n spec.Node, s spec.Scope) func(spec.Values) time.Duration {
	if strings.HasPrefix(n.Text(), "=") {
		f := c.typed(n, s, spec.KindNumber)
		return func(local spec.Values) time.Duration { return seconds(w.value(f, local).Float()) }
	}
	var fixed time.Duration
	if n.Exists() {
		c.check(n.Decode(&fixed))
	}
	return func(spec.Values) time.Duration { return fixed }
}

// applyRule applies the first rule that fits a request, adding its groups to
// local. It returns the rule, if any, and the time until the answer is due.
func (d *device) applyRule(rules []*rule, request string, local spec.Values) (*rule, time.Duration) {
	w := d.world
	for _, r := range rules {
		groups := r.match.FindStringSubmatch(request)
		if groups == nil {
			continue
		}
		w.fail(r.capture(groups, request, local))
		w.update()
		if r.condition.Formula != nil && !w.holds(r.condition, local) {
			for _, name := range r.match.SubexpNames() {
				delete(local, name)
			}
			continue
		}
		takes := r.takes(local)
		if len(r.set) > 0 && !d.hasFault(ignored) {
			w.assign(r.set, local)
			w.react()
		}
		return r, takes
	}
	return nil, 0
}

// capture adds the named groups of a match to local. It fails if a word stands where a number should.
func (r *rule) capture(groups []string, request string, local spec.Values) (err error) {
	for i, found := range groups {
		name := r.match.SubexpNames()[i]
		switch x, ok := number(strings.TrimSpace(found)); {
		case name == "":
		case slices.Contains(r.text, name):
			local[name] = spec.Text(found)
		case ok:
			local[name] = spec.Number(x)
		case err == nil:
			err = r.at.Errorf("%s is %q in %q, which is no number: add text: [%[1]s] to the rule", name, found, request)
		}
	}
	return err
}

// lacksRule is the fault of a description that leaves a request unanswered.
func (d *device) lacksRule(request string) error {
	return d.Options.Errorf("%s cannot be simulated: no rule under sim.devices.%[1]s.rules fits %q", d.Name, request)
}

// reply compiles a template whose places hold formulas.
func (c *compiler) reply(n spec.Node, s spec.Scope) *spec.Template {
	var source string
	c.check(n.Decode(&source))
	if n.IsFormula() && !strings.Contains(source, "{") {
		source = "{" + source[1:] + "}"
	}
	t, err := spec.TemplateSyntax{Escapes: true, Compile: func(src string) (*spec.Formula, error) {
		f, err := spec.Compile(src, s)
		if err != nil {
			return nil, fmt.Errorf("in {%s}: %w", src, err)
		}
		return f, nil
	}}.Parse(source)
	for _, fault := range spec.Split(err) {
		c.check(n.Errorf("%v", fault))
	}
	return &t
}

// measure works out a value of an answer. Numbers count as measurements, which
// faults can freeze or spoil.
func (d *device) measure(f formula, local spec.Values) spec.Value {
	v := d.world.value(f, local)
	switch {
	case v.IsText():
		return v
	case d.readsInvalid():
		return spec.Text("nan")
	}
	return d.applySensorFaults(f.String(), v)
}

// render fills in a rule's reply.
func (d *device) render(r *rule, local spec.Values) string {
	d.world.update()
	return r.reply.Render(func(p spec.Place) string { return p.Format(d.measure(formula{p.Value, r.at.Get("reply")}, local)) })
}
