package agent

import (
	"cmp"
	"encoding/json"
	"fmt"

	"labagent/hal"
	"labagent/internal/table"
	"labagent/journal"
)

// slice is as much of a table as one commit takes, so that the lock and the
// journal's writer are held for milliseconds however large the table is.
//
// A table is checked whole, and its slices are stored in the journal. Each is
// then applied in a commit that removes it. A restart drops a table that was
// not stored whole, and applies what is left of one that was.
type slice struct {
	New      []table.Result `json:"new,omitempty"`
	DataFile bool           `json:"data_file,omitempty"` // New is of the campaign's `data`

	File    string          `json:"file,omitempty"`
	Entries []matchedRow    `json:"entries,omitempty"`
	Upload  *journal.Upload `json:"upload,omitempty"`
}

// What rows cost under the lock, in about a microsecond of a desktop computer.
const (
	sliceCost    = 3000
	newRunCost   = 20
	entryCost    = 80
	costPerValue = 3
)

// slicer gathers slices as JSON, which takes a tenth of the memory of their maps.
type slicer struct {
	slice
	cost    int
	encoded [][]byte
	err     error
}

func (s *slicer) full() bool { return s.cost >= sliceCost }

// cut ends a slice, unless it is empty.
func (s *slicer) cut() {
	if s.cost > 0 {
		data, err := json.Marshal(s.slice)
		s.encoded, s.err = append(s.encoded, data), cmp.Or(s.err, err)
		s.New, s.Entries, s.Upload, s.cost = nil, nil, nil, 0
	}
}

// withTables calls f without the agent's lock, while no other table is entered
// into a campaign, its plan stays as it is, and its optimizer is told nothing.
func (a *Agent) withTables(name string, f func(*campaign) error) error {
	var c *campaign
	if err := a.with(name, func(found *campaign) error { c = found; return nil }); err != nil {
		return err
	}
	c.tables.Lock()
	defer c.tables.Unlock()
	return f(c)
}

// commitTable stores a table's slices and applies them. It tells f what became of any entries.
func (c *campaign) commitTable(s *slicer, f *tableFill) error {
	if s.cut(); s.err != nil {
		return s.err
	}
	parts := journal.NewParts(c.Name, s.encoded)
	if len(parts) < 2 {
		return c.applySlices(parts, f)
	}
	if err := c.agent.storeParts(parts); err != nil {
		return err
	}
	if err := c.applySlices(parts, f); err != nil {
		return fmt.Errorf("%w; the table is stored, and the next start enters the rest of it", err)
	}
	return nil
}

// finishTable applies the slices that an earlier agent left. That takes
// seconds, and it may have died with a pump on, so the devices are made safe first.
func (c *campaign) finishTable() error {
	parts, err := c.agent.journal.Parts(c.Name)
	if len(parts) == 0 || len(c.plan.Domain.Inputs) == 0 { // nothing is known of its protocol
		return err
	}
	a := c.agent
	<-hal.Start(a.clock, func() { _ = a.safety.MakeSafe(a.safety.Devices...) }) // Run asks again, and reports a fault
	a.log.Info("entering the rest of a table that was interrupted", "campaign", c.Name)
	return c.applySlices(parts, &tableFill{reading: &table.Reading{}})
}

func (c *campaign) applySlices(parts []journal.Part, f *tableFill) error {
	for _, part := range parts {
		var s slice
		err := json.Unmarshal(part.Data, &s)
		imported := c.importedRuns(s)
		err = c.agent.with(c.Name, func(c *campaign) error {
			var filled []*run
			if err == nil {
				filled, err = f.enter(c, s)
			}
			if err != nil {
				return c.agent.breakDown(err)
			}
			c.entering = part.Remaining > 0
			change := journal.Change{Parts: []journal.Part{{Of: part.Of, Remaining: part.Remaining}}}
			if s.Upload != nil {
				change.Events = []journal.Event{c.event(journal.Uploaded, journal.Data{Text: s.File, Upload: s.Upload})}
			}
			return c.save(change, append(filled, c.addImported(imported)...)...)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// storeParts commits parts, a few at a time, without the lock.
func (a *Agent) storeParts(parts []journal.Part) error {
	from, size := 0, 0
	for i, part := range parts {
		if size += len(part.Data); size < journal.PartSize && part.Remaining > 0 {
			continue
		}
		if err := a.writer.commit(journal.Change{Parts: parts[from : i+1]}); err != nil {
			return err
		}
		from, size = i+1, 0
	}
	return nil
}
