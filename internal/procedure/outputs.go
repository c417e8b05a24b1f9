package procedure

import (
	"fmt"
	"slices"

	"labagent/spec"
)

// Undefined says, by output, why its formula has no value for a run: it has all
// that it reads and fails, as 1/0 does, or it reads one that fails.
type Undefined map[string]error

// Calculate adds the outputs that have a formula to a run's values, as far as
// those allow. An output that was entered stays.
func (p *Procedure) Calculate(values spec.Values) Undefined {
	in, undefined := interpreter{table: table{values: values}}, Undefined{}
	lacks := func(name string) bool { _, known := values[name]; return !known }
	for _, a := range p.Calculated {
		if !lacks(a.Name) {
			continue
		}
		if names := a.Formula.Names(); slices.ContainsFunc(names, lacks) {
			if i := slices.IndexFunc(names, func(name string) bool { return undefined[name] != nil }); i >= 0 {
				undefined[a.Name] = undefined[names[i]]
			}
		} else if err := in.assign(step{}, "", []Assignment{a}); err != nil {
			undefined[a.Name] = fmt.Errorf("%s: %w", a.Name, err)
		}
	}
	return undefined
}

// Computed lists the values of compute tasks, and the outputs that have a formula.
func (p *Procedure) Computed() (names []string) {
	for compute, t := range Verbs[*Compute](p.Tasks...) {
		for _, a := range compute.Values {
			names = append(names, t.Name+"."+a.Name)
		}
	}
	for _, a := range p.Calculated {
		names = append(names, a.Name)
	}
	return names
}

// Calculates reports whether an output has a formula of its own.
func (p *Procedure) Calculates(key string) bool {
	return slices.ContainsFunc(p.Calculated, func(a Assignment) bool { return a.Name == key })
}
