package agent

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"labagent/internal/config"
	"labagent/journal"
)

// Enterable lists the names that people may give values for: first those of
// manual steps and of what a table gave, then the other outputs.
func Enterable(plan *config.Plan, r *journal.Run) []string {
	names, outputs := plan.Protocol.ManualValues(), plan.Domain.OutputKeys()
	for _, p := range r.Prompts { // in a loop they are of one turn, as ask[2].ph
		names = append(names, slices.DeleteFunc(slices.Clone(p.Values), func(name string) bool { return !strings.Contains(name, "[") })...)
	}
	given := slices.DeleteFunc(slices.Sorted(maps.Keys(r.Entered)), func(name string) bool { return slices.Contains(outputs, name) })
	for _, name := range slices.Concat(given, outputs) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func fullName(name string, known []string) (string, error) {
	if slices.Contains(known, name) {
		return name, nil
	}
	longer := slices.DeleteFunc(slices.Clone(known), func(full string) bool { return !strings.HasSuffix(full, "."+name) })
	if len(longer) == 1 {
		return longer[0], nil
	}
	return "", fmt.Errorf("%q is not one of %s", name, strings.Join(known, ", "))
}
