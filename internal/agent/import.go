package agent

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/internal/table"
	"labagent/journal"
)

// MaxRuns is the most runs that a campaign takes by import.
const MaxRuns = 1_000_000

// Imported says what became of the rows of earlier data.
type Imported struct {
	Added   int `json:"added"`
	Known   int `json:"already_known" doc:"Rows that the campaign had already."`
	Blank   int `json:"without_outputs" doc:"Rows passed over for having no result."`
	Outside int `json:"outside_domain" doc:"Added rows that are learned from, but never proposed or named best."`
}

// Import adds earlier results, all or none. Rows that the campaign has already
// add nothing. The reading hears what became of the rows, also in a dry run,
// which stores nothing.
func (a *Agent) Import(name string, rows iter.Seq[table.Result], reading *table.Reading, dryRun bool) (imported Imported, err error) {
	err = a.withTables(name, func(c *campaign) error {
		var s slicer
		if imported, err = c.checkImport(rows, reading, newDuplicates(c), &s); err != nil || dryRun {
			return err
		}
		return c.commitTable(&s, &tableFill{})
	})
	return imported, err
}

// importData brings the campaign in line with its `data` file. A row that has
// gone is excluded: that is how a correction in the file arrives.
func (c *campaign) importData(k config.Campaign) error {
	if k.Data == nil {
		return nil
	}
	rows, reading, err := c.plan.ReadResults(k.DataName, k.Data)
	if err != nil {
		return refuse(ErrInvalid, "%w", err)
	}
	known, s := newDuplicates(c), slicer{DataFile: true}
	if err := known.add(c.agent.journal.Runs(c.Name, 0, journal.All)); err != nil {
		return err
	}
	imported, err := c.checkImport(rows, reading, known, &s)
	if err == nil {
		err = c.commitTable(&s, &tableFill{})
	}
	if err != nil {
		return err
	}
	var gone []*run
	for _, id := range slices.DeleteFunc(known.dataFile, func(id int) bool { return known.taken[id] }) {
		r, err := c.run(id)
		if err != nil {
			return err
		}
		const why = "its row is no longer in the data file"
		r.Excluded, r.WhyExcluded, r.Origin = true, cmp.Or(r.WhyExcluded, why), &journal.Origin{}
		r.log(journal.Remarked, journal.Data{Text: why})
		gone = append(gone, r)
	}
	if imported.Added+len(gone) > 0 {
		c.agent.log.Info(fmt.Sprintf("earlier results: %d added, %d withdrawn. %v", imported.Added, len(gone), reading), "campaign", c.Name)
	}
	return c.save(journal.Change{}, gone...)
}

// checkImport gives s the rows that have a result and that the campaign lacks.
func (c *campaign) checkImport(rows iter.Seq[table.Result], reading *table.Reading, known *duplicates, s *slicer) (imported Imported, err error) {
	faults := results.EachRun(c.plan, rows, reading, func(row table.Result, r *journal.Run) {
		switch err = cmp.Or(err, known.readPoint(r)); {
		case r.Status == journal.Waiting:
			imported.Blank++
			reading.PassOver(row.Line, "no result yet")
		case known.take(r):
			imported.Known++
			reading.PassOver(row.Line, "the campaign has the result already")
		case !row.Started.IsZero() && known.started[startKey(r, row.Started)]:
			imported.Known++
			reading.PassOver(row.Line, "a run of this campaign, which keeps what it has now; to give it the row's values, match by id")
		default:
			if imported.Added++; !c.plan.Domain.Contains(results.Of(c.plan.Domain, r).Point) {
				imported.Outside++
			}
			s.New = append(s.New, row)
			if s.cost += newRunCost + costPerValue*(len(r.Inputs)+len(r.Values)); s.full() {
				s.cut()
			}
		}
	})
	if faults != nil {
		return Imported{}, refuse(ErrInvalid, "%w\nnothing was imported", faults)
	}
	if c.countRuns()+imported.Added > MaxRuns {
		return imported, refuse(ErrInvalid, "a campaign holds at most %d runs", MaxRuns)
	}
	return imported, err
}

// countRuns is for callers without the lock.
func (c *campaign) countRuns() int {
	c.agent.mu.Lock()
	defer c.agent.mu.Unlock()
	return c.lastID
}

// importedRuns makes runs of a slice's new rows.
func (c *campaign) importedRuns(s slice) (runs []*journal.Run) {
	for _, row := range s.New {
		r, err := results.RunOf(c.plan, row)
		if err != nil { // it was checked with its table, but a restart may have brought another bench file
			c.agent.log.Warn(fmt.Sprintf("row %d is imported without a value: %v", row.Line, err), "campaign", c.Name)
		}
		r.Origin = &journal.Origin{Fingerprint: results.Fingerprint(r, r.Entered), DataFile: s.DataFile}
		runs = append(runs, r)
	}
	return runs
}

// addImported gives imported runs their place in the campaign.
func (c *campaign) addImported(imported []*journal.Run) (runs []*run) {
	for _, from := range imported {
		r := c.newRun(journal.SourceImported, from.Inputs)
		r.State, r.Values, r.Origin, r.EndTime = from.State, from.Values, from.Origin, r.CreatedAt
		runs = append(runs, r)
	}
	return runs
}
