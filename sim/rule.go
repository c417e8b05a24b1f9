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
	match   *regexp.Regexp
	text    []string
	at      spec.Node
	guard   formula
	set     []assignment
	takes   func(local spec.Values) time.Duration
	reply   *spec.Template // nil for silence
	results []assignment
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
		r.guard = c.condition(text.If, s)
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

// follow applies the first rule that fits a request, adding its groups to
// local. It returns the rule, if any, and the time until the answer is due.
func (d *device) follow(rules []*rule, request string, local spec.Values) (*rule, time.Duration) {
	w := d.world
	for _, r := range rules {
		groups := r.match.FindStringSubmatch(request)
		if groups == nil {
			continue
		}
		for i, name := range r.match.SubexpNames() {
			if x, ok := number(strings.TrimSpace(groups[i])); slices.Contains(r.text, name) {
				local[name] = spec.Text(groups[i])
			} else if name != "" && ok {
				local[name] = spec.Number(x)
			} else if name != "" {
				w.fail(r.noNumber(name, groups[i], request))
			}
		}
		w.settle()
		if r.guard.Formula != nil && !w.holds(r.guard, local) {
			for _, name := range r.match.SubexpNames() {
				delete(local, name)
			}
			continue
		}
		takes := r.takes(local)
		if len(r.set) > 0 && !d.suffers(ignored) {
			w.assign(r.set, local)
			w.react()
		}
		return r, takes
	}
	return nil, 0
}

func (r *rule) noNumber(group, found, request string) error {
	return r.at.Errorf("%s is %q in %q, which is no number: add text: [%[1]s] to the rule", group, found, request)
}

// misreads names the rules that would take a word for a number, in the
// requests that are known before any run.
func (t *textDevice) misreads() (faults []error) {
	requests := knownRequests(t.setting("identify"), t.setting("keepalive"), t.setting("challenge"), t.setting("setup"), t.setting("safe"), t.setting("actions"))
	for _, r := range t.rules {
		var fault error
		requests = slices.DeleteFunc(requests, func(request string) bool {
			groups := r.match.FindStringSubmatch(request)
			for i, found := range groups {
				name := r.match.SubexpNames()[i]
				if _, ok := number(strings.TrimSpace(found)); !ok && name != "" && !slices.Contains(r.text, name) {
					fault = r.noNumber(name, found, request)
				}
			}
			return groups != nil
		})
		faults = append(faults, fault)
	}
	return faults
}

// knownRequests finds what steps send, with an example for each parameter that has a list of values.
func knownRequests(nodes ...spec.Node) (requests []string) {
	for _, n := range nodes {
		requests = append(append(requests, n.Get("send").Text()), knownRequests(n.Items()...)...)
		for _, action := range n.Entries() {
			for _, step := range action.Value.Get("steps").Items() {
				request := step.Get("send").Text()
				for _, p := range action.Value.Get("parameters").Entries() {
					if values := p.Value.Get("values").Items(); len(values) > 0 {
						request = strings.ReplaceAll(request, "{"+p.Key+"}", values[0].Text())
					}
				}
				requests = append(requests, request)
			}
		}
	}
	return slices.DeleteFunc(requests, func(request string) bool { return request == "" || strings.Contains(request, "{") })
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
	case d.talksNonsense():
		return spec.Text("nan")
	}
	return d.distort(f.String(), v)
}

// render fills in a rule's reply.
func (d *device) render(r *rule, local spec.Values) string {
	d.world.settle()
	return r.reply.Render(func(p spec.Place) string { return p.Format(d.measure(formula{p.Value, r.at.Get("reply")}, local)) })
}
