package agent

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"labagent/internal/results"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/spec"
)

// startMark knows a run in an export, whatever has become of its results since.
func startMark(r *journal.Run, start time.Time) string {
	return fmt.Sprint(start.Unix(), results.Fingerprint(r, nil))
}

// twins finds the runs that imported rows repeat, each only once, so that
// replicates within one table all count.
type twins struct {
	ids      map[string][]int
	begun    map[string]bool // by startMark
	taken    map[int]bool
	dataFile []int
}

// fingerprints knows each run as it is now and, if imported, as it came.
func (c *campaign) fingerprints() (twins, error) {
	t := twins{ids: map[string][]int{}, begun: map[string]bool{}, taken: map[int]bool{}}
	for r, err := range c.agent.journal.Own().Runs(c.Name, 0, journal.All) {
		if err != nil {
			return t, err
		}
		if r.Origin == nil && !r.StartTime.IsZero() {
			t.begun[startMark(&r, r.StartTime)] = true
		}
		if r.Origin != nil && r.Origin.Fingerprint == "" {
			continue // its row had gone from the data file, and may come back
		}
		if r.Origin == nil && results.Of(c.plan.Domain, &r).Status == optimizer.Withdrawn && !r.Excluded {
			continue
		}
		mark := results.Fingerprint(&r, r.Results())
		t.ids[mark] = append(t.ids[mark], r.ID)
		if r.Origin != nil && r.Origin.Fingerprint != mark {
			t.ids[r.Origin.Fingerprint] = append(t.ids[r.Origin.Fingerprint], r.ID)
		}
		if r.Origin != nil && r.Origin.DataFile {
			t.dataFile = append(t.dataFile, r.ID)
		}
	}
	return t, nil
}

// take pairs a row with a run that came as it does, or has the outputs that it comes to or gives.
func (t twins) take(row *journal.Run) bool {
	outputs := row.Results()
	if t.takeMark(results.Fingerprint(row, row.Entered)) {
		return true
	} else if maps.Equal(outputs, row.Entered) {
		return false
	}
	given := maps.Clone(row.Entered)
	maps.DeleteFunc(given, func(name string, _ spec.Value) bool { _, isOutput := outputs[name]; return !isOutput })
	return t.takeMark(results.Fingerprint(row, outputs)) || len(given) > 0 && t.takeMark(results.Fingerprint(row, given))
}

func (t twins) takeMark(mark string) bool {
	for len(t.ids[mark]) > 0 {
		id := t.ids[mark][0]
		t.ids[mark] = t.ids[mark][1:]
		if !t.taken[id] {
			t.taken[id] = true
			return true
		}
	}
	return false
}

func (t twins) leftOfDataFile() []int {
	return slices.DeleteFunc(t.dataFile, func(id int) bool { return t.taken[id] })
}
