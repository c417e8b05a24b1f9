package config

import (
	"cmp"
	"fmt"

	"labagent/internal/procedure"
	"labagent/optimizer"
	"labagent/optimizer/beacon"
	"labagent/spec"
)

const defaultOptimizer = "bayes"

// resolver is the second pass. It finds what each name stands for: a device, a
// supply, an optimizer, or a value in scope. A formula that is at fault is nil.
type resolver struct {
	*loader
	draft    *protocolDraft
	protocol *Protocol
}

// resolveProtocol gives the protocol a Domain only while clean holds. It also
// returns the names that something reads.
func (l *loader) resolveProtocol(d *protocolDraft, clean func() bool) (p *Protocol, used map[string]bool) {
	p = &Protocol{Name: d.name, Restartable: d.file.Restartable, Constants: d.constants, description: d.file.Description,
		sd: map[string]*spec.Formula{}, rough: map[string]*spec.Formula{}, expected: map[string]optimizer.Expected{}}
	r, s := resolver{l, d, p}, protocolScope(d)

	settleCampaignValues := r.campaignValues(s)
	tasks, cleanupScope := r.tasks(d.tasks, s), s.cleanup()
	p.Procedure = procedure.Compile(tasks, r.tasks(d.cleanup, cleanupScope))
	cleanupScope.end()

	r.space(s, clean)
	r.optimizer()
	settleCampaignValues()
	for name := range s.sums {
		s.values[name] = value{}
	}
	p.taskNames = s.pending
	p.results = spec.Scope{Names: s.readable(), Choices: s.choices, Lookups: s.lookups, Resolve: func(name string) (string, error) { return name, s.whyUnreadable(name) }}
	p.kinds = map[string]spec.Kind{}
	for name, v := range s.values {
		p.kinds[name] = v.kind
	}
	if r.terms(); p.Domain != nil {
		r.uncertainties()
	}
	return p, s.used
}

func (r resolver) optimizer() {
	p, n, name := r.protocol, r.draft.file.Optimizer, defaultOptimizer
	if n.Exists() && !n.IsMap() {
		r.fail(n, "expected keys and values, as in optimizer: {type: %s}", cmp.Or(n.Text(), name))
		return
	}
	if !r.decode(n.Get("type"), &name) {
		return
	}
	var err error
	written := r.draft.node.Get("optimizer") // it has a position even if it is absent
	p.Optimizer, err = named("optimizer", name, r.parts.Optimizers, func(t optimizer.Type) string { return t.Name })
	if !r.ok(written.Get("type"), err) {
		return
	}
	if params, err := beacon.Decode(p.Optimizer, n.Without("type")); r.ok(written, orMisspelt(err, n, "type")) {
		p.Params = params
	}
}

func (r resolver) condition(n spec.Node, scope spec.Scope) *spec.Formula {
	f, err := n.Condition(scope)
	r.ok(n, err)
	return f
}

// formula reads a value of the given kind, or a formula for one.
func (r resolver) formula(n spec.Node, s *scope, kind spec.Kind) *spec.Formula {
	if !n.IsFormula() {
		v, err := literal(n, kind)
		if err == nil {
			return spec.Literal(v)
		}
		r.ok(n, cmp.Or(s.forgottenEquals(n, s.formulas()), err))
		return nil
	}
	f, err := n.Formula(s.formulas())
	if err == nil && f.Kind() == spec.KindText && kind != spec.KindText {
		err = fmt.Errorf("%s is text, and a number is needed", f)
	}
	if !r.ok(n, err) {
		return nil
	}
	return f
}

// forgottenEquals refuses plain text that reads as a formula.
func (s *scope) forgottenEquals(n spec.Node, scope spec.Scope) error {
	defer func(was bool) { s.incomplete = was }(s.incomplete)
	s.incomplete = true // most text is no formula, so no time goes into finding the nearest name
	if f, err := spec.Compile(n.Text(), scope); err == nil && (len(f.Names()) > 0 || f.Kind() == spec.KindNumber) {
		return n.Errorf("a formula starts with =, as in =%s", f)
	}
	return nil
}
