package spec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// List gives the named values, or all if names is nil, as "a = 1, b = 2".
func (vs Values) List(names []string) string {
	return strings.Join(vs.Equations(names, Value.String), ", ")
}

// ShortList is List with numbers to the digits that a person reads.
func (vs Values) ShortList(names []string) string {
	return strings.Join(vs.Equations(names, Value.Short), ", ")
}

// Equations gives each named value that there is, or all if names is nil, as "a = 1".
func (vs Values) Equations(names []string, format func(Value) string) []string {
	if names == nil {
		names = slices.Sorted(maps.Keys(vs))
	}
	var equations []string
	for _, name := range names {
		if value, ok := vs[name]; ok {
			equations = append(equations, name+" = "+format(value))
		}
	}
	return equations
}

// Short gives a number to the digits that a person reads.
func (v Value) Short() string {
	if v.IsText() || len(v.String()) <= 9 {
		return v.String()
	}
	return fmt.Sprintf("%.6g", v.Float())
}

// Counted gives a number with its noun, as "1 run" or "2 runs".
func Counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
