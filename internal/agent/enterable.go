package agent

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"labagent/internal/config"
	"labagent/internal/procedure"
	"labagent/journal"
)

// Enterable lists the names that people may give values for: first those of
// manual steps and of what a table gave, then the other outputs. In a loop each
// turn has its own, as look[2].ph, so that a repeated command answers no later turn.
func Enterable(plan *config.Plan, r *journal.Run) (names []string) {
	for manual, t := range procedure.Verbs[*procedure.Manual](plan.Protocol.Tasks...) {
		for _, value := range manual.Values {
			if !t.InLoop {
				names = append(names, t.Name+"."+value)
			}
		}
	}
	outputs := plan.Domain.OutputKeys()
	given := slices.DeleteFunc(slices.Sorted(maps.Keys(r.Entered)), func(name string) bool { return slices.Contains(outputs, name) })
	for _, p := range r.Prompts {
		if task := procedure.TaskOfStep(p.Task); task != p.Task { // it is in a loop
			names = append(names, p.Values...)
			outputs = slices.DeleteFunc(outputs, func(key string) bool { return procedure.TaskOf(key) == task })
		}
	}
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
