package config

import (
	"slices"

	"labagent/journal"
)

// Former is the plan that a campaign had until a person accepted some changes.
type Former struct {
	Plan  *Plan
	Until journal.Acceptance
}

// Succeed has a plan that is not yet in use follow others, oldest first.
func (p *Plan) Succeed(former []Former) {
	p.former = former
	for _, f := range former {
		p.Sources = distinct(p.Sources, f.Plan.Sources)
	}
}

// OfRun returns the plan by which a run's values are derived: the one that it began with.
func (p *Plan) OfRun(id int) *Plan {
	had := p
	for _, f := range slices.Backward(p.former) {
		if !f.Until.Follows(id) {
			break
		}
		had = f.Plan
	}
	return had
}

// Recalibrated lists the values that the plan's formulas read otherwise than an earlier plan's did.
func (p *Plan) Recalibrated(earlier *Plan) (names []string) {
	for key, f := range p.Setup.Knowledge.Formulas {
		if was := earlier.Setup.Knowledge.Formulas[key]; was == nil || was.Canonical() != f.Canonical() {
			names = append(names, f.Names()...)
		}
	}
	return names
}
