package procedure

import (
	"cmp"
	"fmt"
	"slices"

	"labagent/spec"
)

// Calculate adds the outputs that have a formula to a run's values, as far as
// those allow. An output that was entered stays. The error is for the first
// formula that has all it reads, and still no value.
func (p *Procedure) Calculate(values spec.Values) (err error) {
	in := interpreter{values: values}
	lacks := func(name string) bool { _, known := values[name]; return !known }
	for _, a := range p.Calculated {
		if !lacks(a.Name) || slices.ContainsFunc(a.Formula.Names(), lacks) {
			continue
		}
		if failure := in.assign(step{}, "", []Assignment{a}); failure != nil {
			err = cmp.Or(err, fmt.Errorf("%s: %w", a.Name, failure))
		}
	}
	return err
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
