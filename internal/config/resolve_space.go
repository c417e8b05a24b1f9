package config

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"labagent/internal/procedure"
	"labagent/internal/table"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// space resolves the inputs, outputs and constraints in s, the scope after the
// last task. Those that are sound make up the protocol's space.
func (r resolver) space(s *scope, clean func() bool) {
	p := r.protocol
	p.terms.Words = map[string]table.Words{}
	places := map[string][]spec.Node{} // of the space's parts, by domain.Fault's Part and Index
	r.measured(s)
	for _, out := range r.outputs(s) {
		p.space.outputs, places["outputs"] = append(p.space.outputs, out.Output), append(places["outputs"], out.node)
		p.terms.Words[out.Key] = out.words
	}
	r.fields(s)
	for a := range p.arguments() {
		if in := r.draft.input(a.formula.Canonical()); in != nil && in.sound {
			in.sound = r.ok(in.node, a.fit(in, p.Constants))
		}
	}
	constraintScope := s.beforeTheRun("a constraint reads inputs and constants, and min or max limit an output")
	for _, in := range r.draft.inputs {
		if in.sound {
			p.space.inputs, places["inputs"] = append(p.space.inputs, in.Input), append(places["inputs"], in.node)
			if p.terms.Words[in.Key] = in.words; in.expected != nil {
				p.expected[in.Key] = *in.expected
			}
		} else {
			constraintScope.values[in.Key] = value{given: "input", err: errFollowOn}
		}
	}
	for _, c := range r.draft.constraints {
		if r.constraint(&c, constraintScope) {
			p.space.constraints, places["constraints"] = append(p.space.constraints, c.Constraint), append(places["constraints"], c.node)
		}
	}
	if n := r.draft.file.Candidates; n.Exists() && !s.incomplete && len(p.space.inputs) == len(r.draft.inputs) {
		r.readTable(n, func(name string, data []byte) (reading *table.Reading, err error) {
			p.space.candidates, reading, err = table.Candidates(name, data, p.space.inputs, p.terms)
			return reading, err
		})
	}
	r.domain(places, clean() && !s.incomplete)
}

// domain makes the space a Domain. Unless the protocol is complete, that is only
// to find the faults of its sound parts: it cannot be faulted for what it lacks.
func (r resolver) domain(places map[string][]spec.Node, complete bool) {
	d, err := r.protocol.space.domain(r.protocol.Constants, nil)
	for _, fault := range spec.Split(err) {
		if part, ok := errors.AsType[*domain.Fault](fault); !ok {
			r.ok(r.draft.node, fault)
		} else if nodes := places[part.Part]; part.Index >= 0 && part.Index < len(nodes) {
			r.fail(nodes[part.Index], "%s", part.Message)
		} else if complete {
			r.fail(r.draft.node.Get(part.Part), "%s", part.Message)
		}
	}
	if complete && err == nil {
		r.protocol.Domain = d
	}
}

func (r resolver) measured(s *scope) {
	for _, in := range r.draft.inputs {
		switch n := in.node.Get("measured"); {
		case !n.Exists() || in.Type == domain.Categorical:
		case len(r.draft.file.Tasks) == 0 && !s.incomplete:
			r.fail(n, "measured needs tasks to measure with")
		case !n.IsFormula():
			r.fail(n, "measured is a formula, such as =weigh.grams")
		default:
			r.protocol.Measured = append(r.protocol.Measured, procedure.Assignment{Name: in.Key, Formula: r.formula(n, s, spec.KindNumber)})
		}
	}
}

// constraint compiles a condition, or finds the inputs that any other constraint names.
func (r resolver) constraint(c *constraintDraft, s *scope) (sound bool) {
	switch {
	case c.SameInBatch != "":
		return r.ok(c.node.Get("same_in_batch"), r.findInputs(s, c.SameInBatch))
	case c.Choose != nil:
		return r.ok(c.node.Get("choose"), r.findInputs(s, c.Choose.Keys...))
	}
	c.Condition = r.condition(c.node, s.formulas())
	return c.Condition != nil
}

func (r resolver) findInputs(s *scope, keys ...string) error {
	var faults []error
	for _, key := range keys {
		in, err := named("input", key, r.draft.inputs, func(in *inputDraft) string { return in.Key })
		if err != nil && s.incomplete || err == nil && !in.sound {
			err = errFollowOn
		}
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}

// terms finds what the outputs are computed from, and gives all that is measured the protocol's words.
func (r resolver) terms() {
	p, t := r.protocol, &r.protocol.terms
	t.Formulas = r.dependencies()
	needed := map[string]bool{}
	for _, o := range p.space.outputs {
		needed[o.Key] = true
	}
	measured := slices.Concat(p.ManualValues(), slices.Collect(maps.Keys(needed)))
	need := func(names []string) {
		for _, name := range names {
			if !needed[name] && p.results.Names[name] == spec.KindNumber {
				t.Sources = append(t.Sources, name)
			}
			needed[name] = true
		}
	}
	for _, key := range slices.Sorted(maps.Keys(p.sd)) {
		need(r.notGiven(p.sd[key].Names()))
	}
	for _, f := range slices.Backward(t.Formulas) {
		if needed[f.Key] {
			need(f.From)
		}
	}
	t.Whole = slices.DeleteFunc(slices.Clone(t.Sources), func(name string) bool {
		return !slices.Contains(p.OfCampaign, name) && !strings.HasSuffix(name, ")") // as sum(add.ml)
	})
	for _, key := range slices.Concat(measured, t.Sources) {
		words := maps.Clone(r.draft.words)
		maps.Copy(words, t.Words[key])
		t.Words[key] = words
	}
}

// dependencies lists the values that formulas give, each with the values of tasks
// that its formula and its task's conditions read.
func (r resolver) dependencies() (formulas []table.Formula) {
	for t := range procedure.All(r.protocol.Tasks...) {
		if g, isGroup := t.Verb.(*procedure.Group); t.InLoop || isGroup && g.Loop != nil {
			continue // a table does not have the turns that its last value follows from
		}
		var conditions []string
		for _, condition := range t.Conditions {
			conditions = append(conditions, condition.Names()...)
		}
		for _, a := range t.Assignments() {
			if a.Formula == nil {
				continue // it has a fault
			}
			formulas = append(formulas, table.Formula{Key: t.Name + "." + a.Name, From: r.notGiven(conditions, a.Formula.Names())})
		}
	}
	for _, a := range r.protocol.Calculated {
		formulas = append(formulas, table.Formula{Key: a.Name, From: r.notGiven(a.Formula.Names())})
	}
	return formulas
}

// notGiven returns the names that are neither inputs nor constants.
func (r resolver) notGiven(names ...[]string) []string {
	return slices.DeleteFunc(slices.Concat(names...), func(name string) bool { return r.draft.given[name].what != "" })
}
