package config

import (
	"maps"
	"slices"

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
