package agent

import (
	"cmp"
	"fmt"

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
func (a *Agent) Import(name string, rows []table.Result, reading *table.Reading, dryRun bool) (imported Imported, err error) {
	plan, err := a.Plan(name)
	if err != nil {
		return imported, err
	}
	runs, err := results.RunsOf(plan, rows, reading)
	if err != nil {
		return imported, refuse(ErrInvalid, "%w\nnothing was imported", err)
	}
	err = a.with(name, func(c *campaign) error {
		twins, err := c.fingerprints()
		if err != nil {
			return err
		}
		if runs, imported, err = c.unknownRows(twins, rows, runs, reading); err != nil || dryRun {
			return err
		}
		return c.save(journal.Change{}, c.admitImported(runs, false)...)
	})
	return imported, err
}

// importData brings the campaign in line with its `data` file. A row that has
// gone is excluded: that is how a correction in the file arrives.
func (c *campaign) importData(k config.Campaign) error {
	if k.Data == nil {
		return nil
	}
	rows, runs, reading, err := results.ReadRuns(c.plan, k.DataName, k.Data)
	if err != nil {
		return refuse(ErrInvalid, "%w", err)
	}
	twins, err := c.fingerprints()
	if err != nil {
		return err
	}
	runs, imported, err := c.unknownRows(twins, rows, runs, reading)
	if err != nil {
		return err
	}
	changed := c.admitImported(runs, true)
	for _, id := range twins.leftOfDataFile() {
		r, err := c.run(id)
		if err != nil {
			return err
		}
		const why = "its row is no longer in the data file"
		r.Excluded, r.WhyExcluded, r.Origin = true, cmp.Or(r.WhyExcluded, why), &journal.Origin{}
		r.log(journal.Remarked, "", journal.Data{Text: why})
		changed = append(changed, r)
	}
	if len(changed) > 0 {
		c.agent.log.Info(fmt.Sprintf("earlier results: %d added, %d withdrawn. %v", imported.Added, len(changed)-imported.Added, reading), "campaign", c.Name)
	}
	return c.save(journal.Change{}, changed...)
}

// unknownRows keeps the runs of those rows that have a result and that the campaign lacks.
func (c *campaign) unknownRows(twins twins, rows []table.Result, runs []journal.Run, reading *table.Reading) ([]journal.Run, Imported, error) {
	var imported Imported
	kept := runs[:0]
	for i, r := range runs {
		switch {
		case r.Status == journal.Waiting:
			imported.Blank++
			reading.PassOver(rows[i].Line, "no result yet")
		case twins.take(&r):
			imported.Known++
			reading.PassOver(rows[i].Line, "the campaign has the result already")
		case !rows[i].Started.IsZero() && twins.begun[startMark(&r, rows[i].Started)]:
			imported.Known++
			reading.PassOver(rows[i].Line, "a run of this campaign, which keeps what it has now; to give it the row's values, match by id")
		default:
			kept = append(kept, r)
			if imported.Added++; !c.plan.Domain.Contains(results.Of(c.plan.Domain, &r).Point) {
				imported.Outside++
			}
		}
	}
	if c.lastID+len(kept) > MaxRuns {
		return nil, imported, refuse(ErrInvalid, "a campaign holds at most %d runs", MaxRuns)
	}
	return kept, imported, nil
}

// admitImported gives imported runs their place in the campaign.
func (c *campaign) admitImported(imported []journal.Run, dataFile bool) []*run {
	runs := make([]*run, len(imported))
	for i, from := range imported {
		r := c.newRun(journal.SourceImported, from.Inputs)
		r.State, r.Values, r.EndTime = from.State, from.Values, r.CreatedAt
		r.Origin = &journal.Origin{Fingerprint: results.Fingerprint(&from, from.Entered), DataFile: dataFile}
		runs[i] = r
	}
	return runs
}
