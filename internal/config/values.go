package config

import (
	"maps"
	"slices"

	"labagent/internal/procedure"
	"labagent/internal/table"
	"labagent/optimizer/domain"
)

// MatchKeys lists what can say which run a row of results is of, the likeliest first.
func (p *Protocol) MatchKeys() []string {
	keys := append(p.Labels(), "id")
	for _, name := range slices.Sorted(maps.Keys(p.results.Names)) {
		_, isConstant := p.Constants[name]
		isOutput := slices.ContainsFunc(p.space.outputs, func(o domain.Output) bool { return o.Key == name })
		if !isConstant && !isOutput && !slices.Contains(keys, name) {
			keys = append(keys, name)
		}
	}
	return keys
}

// ManualValues lists the full names of all that people enter.
func (p *Protocol) ManualValues() (names []string) {
	for manual, t := range procedure.Verbs[*procedure.Manual](p.Tasks...) {
		for _, name := range manual.Values {
			names = append(names, t.Name+"."+name)
		}
	}
	return names
}

// Labels lists the values that are written on a run's samples: the number and
// the name of each item that it takes from a numbered supply.
func (p *Protocol) Labels() []string {
	labels := []string{}
	for take, t := range procedure.Verbs[*procedure.Take](p.Tasks...) {
		if take.Supply.Numbered {
			labels = append(labels, t.Name+".number", t.Name+".name")
		}
	}
	return labels
}

// Computes reports whether a value follows from others by a formula.
func (p *Protocol) Computes(key string) bool {
	return slices.ContainsFunc(p.terms.Formulas, func(f table.Formula) bool { return f.Key == key })
}
