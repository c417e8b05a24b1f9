package agent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"labagent/internal/config"
	"labagent/internal/table"
	"labagent/journal"
	"labagent/optimizer/domain"
	"labagent/spec"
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
	runs, err := runsOf(plan, rows, reading)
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
	rows, runs, reading, err := ReadRuns(c.plan, k.DataName, k.Data)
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
		c.agent.Log.Info(fmt.Sprintf("earlier results: %d added, %d withdrawn. %v", imported.Added, len(changed)-imported.Added, reading), "campaign", c.Name)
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
			if imported.Added++; !c.plan.Domain.Contains(resultOf(c.plan.Domain, &r).Point) {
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
		r.Origin = &journal.Origin{Fingerprint: fingerprint(&from, from.Entered), DataFile: dataFile}
		runs[i] = r
	}
	return runs
}

// ReadRuns reads a table of experiments, and gives each row as a run too.
func ReadRuns(plan *config.Plan, name string, data []byte) (rows []table.Result, runs []journal.Run, reading *table.Reading, err error) {
	if rows, reading, err = plan.ReadResults(name, data); err == nil {
		runs, err = runsOf(plan, rows, reading)
	}
	return rows, runs, reading, err
}

// runsOf returns the rows of a table as runs, which no journal holds, with the
// outputs that are computed from them. A row without values is waiting. The
// reading hears what is worth knowing of them.
func runsOf(plan *config.Plan, rows []table.Result, reading *table.Reading) ([]journal.Run, error) {
	const mostFaults = 20
	runs := make([]journal.Run, len(rows))
	var faults []error
	for i, row := range rows {
		r := &runs[i]
		r.ID, r.Source, r.Inputs, r.Actual, r.Entered = i+1, journal.SourceImported, row.Inputs, row.Actual, row.Values
		point, err := plan.Domain.Point(row.Inputs)
		if err = cmp.Or(err, completeImported(plan, r)); err != nil {
			if faults = append(faults, fmt.Errorf("%s, row %d: %w", reading.File, row.Line, err)); len(faults) == mostFaults {
				break
			}
			continue
		}
		switch {
		case row.Failed != "":
			r.State = journal.State{Status: journal.Failed, Blame: journal.BlameCondition, Reason: row.Failed, Actual: row.Actual, Outputs: map[string]float64{}}
		case row.Pending || len(row.Values) == 0:
			r.Status = journal.Waiting
			continue
		default:
			remarkOnMissing(plan.Domain, r, row.Line, reading)
			remarkOnOverrides(plan, r, row.Line, reading)
		}
		if why := plan.Domain.Outside(point); why != "" {
			reading.Remark(row.Line, "learned from, but never named best: "+why)
		}
	}
	return runs, errors.Join(faults...)
}

func remarkOnMissing(d *domain.Domain, r *journal.Run, line int, reading *table.Reading) {
	for _, o := range d.Outputs {
		_, given := r.Entered[o.Key]
		if _, known := r.Outputs[o.Key]; o.Judged() && !known && !given {
			reading.Remark(line, "no number for "+o.Key+", so never named best")
		}
	}
}

// remarkOnOverrides tells where a row gives an output that its formula puts
// elsewhere, by more than rounding explains.
func remarkOnOverrides(plan *config.Plan, r *journal.Run, line int, reading *table.Reading) {
	const rounding = 0.05
	for _, o := range plan.Domain.Outputs {
		key := o.Key
		given, entered := r.Entered[key]
		if !entered || given.IsText() || !plan.Protocol.Computes(key) {
			continue
		}
		others := maps.Clone(r.Entered)
		delete(others, key)
		if computed, known := foreseeGiven(plan, r.Inputs, others).values[key]; known && !computed.IsText() && math.Abs(computed.Float()-given.Float()) > rounding*math.Abs(given.Float()) {
			reading.Remark(line, "the table's "+key+" is taken, though its formula gives another value")
		}
	}
}

// completeImported gives an imported run the outputs that were entered for it, or are computed from those.
func completeImported(plan *config.Plan, r *journal.Run) (err error) {
	r.Status, r.Blame, r.Reason, r.Values = journal.Completed, "", "", r.Entered
	if len(plan.Protocol.Tasks) > 0 {
		known := foreseeGiven(plan, r.Inputs, r.Entered).values
		outputs := outputKeys(plan.Domain)
		maps.DeleteFunc(known, func(name string, _ spec.Value) bool { return !slices.Contains(outputs, name) })
		r.Values = merged(known, r.Entered)
	}
	r.Outputs, r.Bounds, err = outputsIn(plan.Domain, r.Values)
	return err
}
