package sim

import (
	"fmt"
	"math"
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
	reply   template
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
		r.reply = c.template(text.Reply, s)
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

// template is a reply: each part is literal text, then perhaps a formatted formula.
type template []templatePart

type templatePart struct {
	literal string
	formula
	format string // as for Printf, without the %
}

var (
	templateField = regexp.MustCompile(`\{\{|\}\}|\{[^{}]*\}`)
	fieldFormat   = regexp.MustCompile(`:(\+?\d{0,2}(?:d|(?:\.\d{1,2})?[feEg]))\s*$`)
)

func (c *compiler) template(n spec.Node, s spec.Scope) template {
	var source string
	c.check(n.Decode(&source))
	if n.IsFormula() && !strings.Contains(source, "{") {
		source = "{" + source[1:] + "}"
	}
	var t template
	done := 0
	for _, span := range templateField.FindAllStringIndex(source, -1) {
		part, field := templatePart{literal: source[done:span[0]]}, source[span[0]:span[1]]
		done = span[1]
		if field == "{{" || field == "}}" {
			t = append(t, templatePart{literal: part.literal + field[:1]})
			continue
		}
		field = field[1 : len(field)-1]
		if m := fieldFormat.FindStringSubmatch(field); m != nil {
			field, part.format = strings.TrimSuffix(field, m[0]), m[1]
		}
		f, err := spec.Compile(field, s)
		if err != nil {
			c.check(n.Errorf("in {%s}: %v", field, err))
		}
		part.formula = formula{f, n}
		t = append(t, part)
	}
	return append(t, templatePart{literal: source[done:]})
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

// render fills a template in.
func (d *device) render(t template, local spec.Values) []byte {
	d.world.settle()
	var out []byte
	for _, part := range t {
		out = append(out, part.literal...)
		if part.Formula == nil {
			continue
		}
		switch v := d.measure(part.formula, local); {
		case v.IsText() || part.format == "":
			out = append(out, v.String()...)
		case strings.HasSuffix(part.format, "d"):
			out = fmt.Appendf(out, "%"+part.format, int64(math.Round(v.Float())))
		default:
			out = fmt.Appendf(out, "%"+part.format, v.Float())
		}
	}
	return out
}
