package agent

import (
	"fmt"
	"hash/crc32"
	"iter"
	"maps"
	"time"

	"labagent/internal/results"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/spec"
)

// pointKey is the same for all runs with the same inputs, and seldom for others.
func pointKey(r *journal.Run) uint32 { return crc32.ChecksumIEEE([]byte(results.Fingerprint(r, nil))) }

// startKey identifies a run in an export, whatever has become of its results since.
func startKey(r *journal.Run, start time.Time) string {
	return fmt.Sprint(start.Unix(), results.Fingerprint(r, nil))
}

// duplicates finds the runs that imported rows repeat, each only once, so that
// replicates within one table all count. It reads only the runs that have a row's
// inputs, and does so without the agent's lock.
type duplicates struct {
	campaign *campaign
	ids      map[string][]int // by fingerprint
	started  map[string]bool  // by startKey
	read     map[int]bool
	taken    map[int]bool
	dataFile []int // the runs that came from the campaign's `data`
}

func newDuplicates(c *campaign) *duplicates {
	return &duplicates{campaign: c, ids: map[string][]int{}, started: map[string]bool{}, read: map[int]bool{}, taken: map[int]bool{}}
}

// readPoint adds the runs that have a row's inputs.
func (d *duplicates) readPoint(row *journal.Run) error {
	c, key := d.campaign, pointKey(row)
	c.agent.mu.Lock()
	ids := c.byPoint[key]
	c.agent.mu.Unlock()
	if len(ids) == 0 || d.read[ids[0]] {
		return nil
	}
	return d.add(c.agent.journal.Spare.RunsByID(c.Name, ids))
}

// add notes each run as it is now and, if imported, as it came.
func (d *duplicates) add(runs iter.Seq2[journal.Run, error]) error {
	for r, err := range runs {
		if err != nil {
			return err
		}
		if d.read[r.ID] = true; r.Origin == nil && !r.StartTime.IsZero() {
			d.started[startKey(&r, r.StartTime)] = true
		}
		if r.Control != "" {
			continue // a row like it is another experiment
		}
		if r.Origin != nil && r.Origin.Fingerprint == "" {
			continue // its row had gone from the data file, and may come back
		}
		if r.Origin == nil && results.Of(d.campaign.plan.Domain, &r).Status == optimizer.Withdrawn && !r.Excluded {
			continue
		}
		now := results.Fingerprint(&r, r.Results())
		d.ids[now] = append(d.ids[now], r.ID)
		if r.Origin != nil && r.Origin.Fingerprint != now {
			d.ids[r.Origin.Fingerprint] = append(d.ids[r.Origin.Fingerprint], r.ID)
		}
		if r.Origin != nil && r.Origin.DataFile {
			d.dataFile = append(d.dataFile, r.ID)
		}
	}
	return nil
}

// take pairs a row with a run that came as it does, or has the outputs that it comes to or gives.
func (d *duplicates) take(row *journal.Run) bool {
	outputs := row.Results()
	if d.takeWith(row, row.Entered) {
		return true
	} else if maps.Equal(outputs, row.Entered) {
		return false
	}
	given := maps.Clone(row.Entered)
	maps.DeleteFunc(given, func(name string, _ spec.Value) bool { _, isOutput := outputs[name]; return !isOutput })
	return d.takeWith(row, outputs) || len(given) > 0 && d.takeWith(row, given)
}

func (d *duplicates) takeWith(row *journal.Run, values spec.Values) bool {
	for key := results.Fingerprint(row, values); len(d.ids[key]) > 0; {
		id := d.ids[key][0]
		d.ids[key] = d.ids[key][1:]
		if !d.taken[id] {
			d.taken[id] = true
			return true
		}
	}
	return false
}
