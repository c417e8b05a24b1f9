package results

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"labagent/internal/config"
	"labagent/journal"
	"labagent/spec"
)

// Breach says why a completed run of a control cannot be relied on: an output
// is outside its limits, or one that is needed has no value. It is empty for a good one.
func Breach(plan *config.Plan, r *journal.Run) string {
	control := plan.Control(r.Control)
	if control == nil {
		return ""
	}
	read, outputs := plan.Protocol.Reads(r.Control), r.Results()
	first := len(read) > 0 && r.Controls[r.Control] == 0 // it lacks what is calculated from the one before
	computed := func(key string) bool {
		return plan.Protocol.Computes(key) || slices.Contains(plan.Protocol.Computed(), key) // the latter also in loops
	}
	var breaches []string
	for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(read), maps.Keys(control.Limits))))) {
		value, known := outputs[key]
		switch breach := control.Limits[key].Breach(value); {
		case !known && (!first || slices.Contains(read, key) || !computed(key)):
			breaches = append(breaches, key+" has no value")
		case known && breach != "":
			breaches = append(breaches, fmt.Sprintf("%s is %s", key, breach))
		}
	}
	return spec.Readable(strings.Join(breaches, "; "))
}
