package agent

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"labagent/spec"
)

// Short gives a number to the digits that a person reads. Exports have them all.
func Short(v spec.Value) string {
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

// describe lists the named values, or all of them, as "a = 1, b = 2".
func describe(values spec.Values, names []string) string {
	return list(values, names, spec.Value.String)
}

func list(values spec.Values, names []string, word func(spec.Value) string) string {
	if names == nil {
		names = slices.Sorted(maps.Keys(values))
	}
	var parts []string
	for _, name := range names {
		if value, ok := values[name]; ok {
			parts = append(parts, name+" = "+word(value))
		}
	}
	return strings.Join(parts, ", ")
}
