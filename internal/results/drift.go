package results

import (
	"slices"

	"labagent/internal/config"
	"labagent/internal/report"
	"labagent/internal/table"
	"labagent/journal"
)

// drifts returns how each control has fared in some runs, and the [Breach] of each run that has one.
func drifts(plan *config.Plan, runs []journal.Run) (controls []report.Control, breaches map[int]string) {
	breaches = map[int]string{}
	for _, k := range plan.Controls {
		shown := report.Control{Name: k.Name, Outputs: tellingFirst(plan, k), Limits: map[string]report.Limit{}}
		for key, limit := range k.Limits {
			shown.Limits[key] = report.Limit(limit)
		}
		for i := range runs {
			if r := &runs[i]; r.Control == k.Name && r.Status == journal.Completed && !r.Excluded {
				shown.Runs = append(shown.Runs, r)
				if breach := Breach(plan, r); breach != "" {
					breaches[r.ID] = breach
				}
			}
		}
		shown.Doubts = doubts(shown, breaches, runs)
		controls = append(controls, shown)
	}
	return controls, breaches
}

// tellingFirst lists the outputs that a control has limits for, then those that formulas read of it, then the rest.
func tellingFirst(plan *config.Plan, k config.Control) []string {
	var limited, read, rest []string
	for _, key := range plan.Domain.OutputKeys() {
		switch _, hasLimit := k.Limits[key]; {
		case hasLimit:
			limited = append(limited, key)
		case slices.Contains(plan.Protocol.Reads(k.Name), key):
			read = append(read, key)
		default:
			rest = append(rest, key)
		}
	}
	return slices.Concat(limited, read, rest)
}

// doubts finds each spell of bad runs of a control, with the other runs that followed it since it was last good.
func doubts(k report.Control, breaches map[int]string, runs []journal.Run) (found []report.Doubt) {
	followers := map[int][]int{} // by a run of the control
	var followed []int
	for i := range runs {
		if id, ok := runs[i].Controls[k.Name]; ok && runs[i].Control == "" {
			followers[id], followed = append(followers[id], runs[i].ID), append(followed, id)
		}
	}
	followed = slices.Compact(slices.Sorted(slices.Values(followed)))
	var good int
	var bad []int
	for i, r := range k.Runs {
		if breaches[r.ID] == "" {
			good, bad = r.ID, nil
			continue
		}
		if bad = append(bad, r.ID); i+1 < len(k.Runs) && breaches[k.Runs[i+1].ID] != "" {
			continue
		}
		d := report.Doubt{Control: k.Name, Outside: table.Numbered("run", bad), Why: breaches[bad[0]], LastGood: good}
		from, _ := slices.BinarySearch(followed, good)
		to, _ := slices.BinarySearch(followed, r.ID+1)
		var ids []int
		for _, id := range followed[from:to] {
			ids = append(ids, followers[id]...)
		}
		if ids != nil {
			d.InDoubt = table.Numbered("run", ids)
		}
		found = append(found, d)
	}
	return found
}
