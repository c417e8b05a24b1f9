package config

import (
	"maps"
	"slices"

	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/optimizer/domain"
	"labagent/spec"
)

const (
	longestFormula  = 10_000 // characters; a chain of formulas can double at each step
	maxMeasurements = 32     // behind the objectives and limits, since each needs a model
)

// formulas returns the chains that an optimizer is given.
func (p *Protocol) formulas(constants spec.Values) map[string]*spec.Formula {
	formulas := p.chains(constants)
	p.space.limitMeasurements(formulas)
	return formulas
}

// chains gives each calculated output in terms of inputs and measurements.
//
// A chain stops at the first output that it passes on its way up from the
// instruments: a reading over its blank is smoother than either of the two.
// It also stops at a value that cannot be followed.
func (p *Protocol) chains(constants spec.Values) map[string]*spec.Formula {
	known, formulas := map[string]*spec.Formula{}, map[string]*spec.Formula{}
	for name, v := range constants {
		known[name] = spec.Literal(v)
	}
	for _, in := range p.space.inputs {
		known[in.Key] = spec.Variable(in.Key, kindOf(in.Type == domain.Categorical))
	}
	isOutput := p.space.isOutput
	for _, a := range p.assignments() {
		if known[a.Name] != nil { // an input or constant that feeds the parameter of its name
			continue
		}
		f := a.Formula.Inline(known)
		if len(f.String()) > longestFormula {
			continue
		}
		from := p.space.measurements(f)
		if slices.ContainsFunc(from, func(name string) bool { return p.kinds[name] == spec.KindText }) {
			continue
		}
		// A blank takes out a drift that its own model, as noise about a constant, would put back.
		if slices.ContainsFunc(from, func(name string) bool { return slices.Contains(p.OfCampaign, name) }) {
			continue
		}
		stops := isOutput(a.Name) && len(from) > 0 && !slices.ContainsFunc(from, isOutput)
		if !stops {
			known[a.Name] = f
		}
		if renames := stops && f.String() == from[0]; isOutput(a.Name) && !renames {
			formulas[a.Name] = f
		}
	}
	for _, f := range maps.Clone(formulas) {
		for _, name := range f.Names() {
			delete(formulas, name)
		}
	}
	return formulas
}

// CalculatedFrom gives, by output, the values that its formula reads, itself or through other formulas.
func (p *Protocol) CalculatedFrom() map[string][]string {
	from := map[string][]string{}
	for _, o := range p.space.outputs {
		read := map[string]bool{}
		for _, f := range slices.Backward(p.terms.Formulas) {
			if f.Key == o.Key || read[f.Key] {
				for _, name := range f.From {
					read[name] = true
				}
			}
		}
		from[o.Key] = slices.Sorted(maps.Keys(read))
	}
	return from
}

// assignments lists, in order and by full name, the values that one formula gives in every run.
func (p *Protocol) assignments() (all []procedure.Assignment) {
	for t := range procedure.All(p.Tasks...) {
		add := func(name string, f *spec.Formula) {
			if len(t.Conditions) == 0 && !t.InLoop {
				all = append(all, procedure.Assignment{Name: t.Name + "." + name, Formula: f})
			}
		}
		switch verb := t.Verb.(type) {
		case *procedure.Group:
			for _, a := range verb.With {
				if verb.Loop == nil {
					add(a.Name, a.Formula)
				}
			}
		case *procedure.Compute:
			for _, a := range verb.Values {
				add(a.Name, a.Formula)
			}
		case *procedure.Take:
			add("amount", verb.Amount)
		case *procedure.Call:
			for _, parameter := range verb.Action.Parameters {
				if f := echoOf(verb, parameter); f != nil {
					add(parameter.Name, f)
				}
			}
		}
	}
	return append(all, p.Calculated...)
}

// echoOf returns the formula for the value that a task has under a parameter's
// name, or nil if that is not simply what was sent.
func echoOf(call *procedure.Call, p hal.Parameter) (f *spec.Formula) {
	if i := slices.IndexFunc(call.With, func(a procedure.Assignment) bool { return a.Name == p.Name }); i >= 0 {
		f = call.With[i].Formula
	} else if p.Default != nil {
		f = spec.Literal(*p.Default)
	}
	if f == nil || f.Kind() != kindOf(p.Text) || slices.ContainsFunc(call.Action.Results, func(r hal.Result) bool { return r.Name == p.Name }) {
		return nil
	}
	return f
}

// limitMeasurements drops the formulas of the objectives and limits that need
// too many measurements. Those that need the fewest are kept.
func (s *space) limitMeasurements(formulas map[string]*spec.Formula) {
	judged := slices.DeleteFunc(slices.Clone(s.outputs), func(o domain.Output) bool { return !o.Judged() || formulas[o.Key] == nil })
	slices.SortStableFunc(judged, func(a, b domain.Output) int {
		return len(s.measurements(formulas[a.Key])) - len(s.measurements(formulas[b.Key]))
	})
	var taken []string
	for _, o := range judged {
		if with := distinct(taken, s.measurements(formulas[o.Key])); len(with) <= maxMeasurements {
			taken = with
		} else {
			delete(formulas, o.Key)
		}
	}
}

// measurements lists what a formula reads beside inputs, once its constants are bound.
func (s *space) measurements(f *spec.Formula) []string {
	return slices.DeleteFunc(f.Names(), s.isInput)
}

// readings lists the measurements that formulas read, and that are no outputs.
func (s *space) readings(formulas map[string]*spec.Formula) (names []string) {
	for _, f := range formulas {
		names = append(names, s.measurements(f)...)
	}
	return slices.DeleteFunc(distinct(names), s.isOutput)
}

func (s *space) isInput(key string) bool {
	return slices.ContainsFunc(s.inputs, func(in domain.Input) bool { return in.Key == key })
}

func (s *space) isOutput(key string) bool {
	return slices.ContainsFunc(s.outputs, func(o domain.Output) bool { return o.Key == key })
}

// distinct returns each name in some lists once, sorted.
func distinct(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
