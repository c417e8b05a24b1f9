package config

import (
	"fmt"
	"slices"
	"strings"

	"labagent/optimizer/domain"
	"labagent/spec"
)

// space is what a protocol's Domain is made from, before constants are bound.
type space struct {
	inputs      []domain.Input
	outputs     []domain.Output
	constraints []domain.Constraint
	candidates  []domain.Point
}

// domain binds the constants, and narrows the fixed inputs to their one value.
func (s *space) domain(constants, fixed spec.Values) (*domain.Domain, error) {
	inputs, constraints, candidates := slices.Clone(s.inputs), slices.Clone(s.constraints), slices.Clone(s.candidates)
	for i, c := range constraints {
		if c.Condition != nil {
			constraints[i].Condition = c.Condition.Bind(constants)
		}
	}
	for j, in := range inputs {
		v, ok := fixed[in.Key]
		if !ok {
			continue
		}
		inputs[j] = domain.Input{Key: in.Key, Type: domain.Discrete, Values: []float64{v.Float()}, Fields: in.Fields, Unit: in.Unit, Column: in.Column}
		was, now := v.Float(), v.Float()
		if in.Type == domain.Categorical {
			inputs[j].Type, inputs[j].Values, inputs[j].Names = in.Type, nil, []string{v.String()}
			was, now = float64(slices.Index(in.Names, v.String())), 0
		}
		candidates = slices.DeleteFunc(candidates, func(p domain.Point) bool { return p[j] != was })
		for i, p := range candidates {
			candidates[i] = slices.Replace(slices.Clone(p), j, j+1, now)
		}
		if len(candidates) == 0 && len(s.candidates) > 0 {
			return nil, fmt.Errorf("no row of the candidates has %s", strings.Join(fixed.Equations(nil, spec.Value.String), " and "))
		}
	}
	return domain.New(inputs, s.outputs, constraints, candidates)
}

// searched returns the part of d that an optimizer chooses from. An output that
// is computed from inputs and constants alone needs no model: there its limits
// are constraints. People's own points and earlier data may still break them.
//
// If no point can keep those limits, it returns all of d beside the reason.
func (s *space) searched(d *domain.Domain, formulas map[string]*spec.Formula) (*domain.Domain, error) {
	outputs, constraints := slices.Clone(d.Outputs), slices.Clone(d.Constraints)
	for i, o := range outputs {
		if f := formulas[o.Key]; f != nil && len(f.Names()) > 0 && len(s.measurements(f)) == 0 {
			constraints = slices.Concat(constraints, limitOn(f, ">=", o.Min), limitOn(f, "<=", o.Max))
			outputs[i].Min, outputs[i].Max = nil, nil
		}
	}
	if len(constraints) == len(d.Constraints) {
		return d, nil
	}
	narrowed, err := domain.New(d.Inputs, outputs, constraints, d.Candidates)
	if err != nil {
		return d, err
	}
	return narrowed, nil
}

func limitOn(f *spec.Formula, relation string, limit *float64) []domain.Constraint {
	if limit == nil {
		return nil
	}
	scope := spec.Scope{Names: map[string]spec.Kind{"value": spec.KindNumber, "limit": spec.KindNumber}}
	condition, _ := spec.CompileCondition("value "+relation+" limit", scope) // it is always sound
	return []domain.Constraint{{Condition: condition.Inline(map[string]*spec.Formula{"value": f, "limit": spec.Literal(spec.Number(*limit))})}}
}
