package agent

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	"labagent/internal/config"
	"labagent/internal/table"
	"labagent/journal"
	"labagent/optimizer"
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

// Import adds earlier results, all or none. Rows that the campaign has already add nothing.
func (a *Agent) Import(name string, rows []table.Result) (imported Imported, err error) {
	err = a.with(name, func(c *campaign) error {
		imported, err = c.importRows(rows, false)
		return err
	})
	return imported, err
}

// ImportTable is Import for the bytes of a table.
func (a *Agent) ImportTable(name, file string, data []byte) (Imported, error) {
	plan, err := a.Plan(name)
	if err != nil {
		return Imported{}, err
	}
	rows, _, err := plan.ReadResults(file, data)
	if err != nil {
		return Imported{}, refuse(ErrInvalid, "%w", err)
	}
	return a.Import(name, rows)
}

// importData brings the campaign in line with its `data` file.
func (c *campaign) importData(k config.Campaign) error {
	if k.Data == nil {
		return nil
	}
	rows, _, err := c.plan.ReadResults(k.DataName, k.Data)
	if err != nil {
		return refuse(ErrInvalid, "%w", err)
	}
	imported, err := c.importRows(rows, true)
	if imported.Added > 0 {
		c.agent.Log.Info(fmt.Sprintf("%d earlier results from %s, %d of them outside the domain", imported.Added, k.DataName, imported.Outside), "campaign", c.Name)
	}
	return err
}

// importRows pairs each row with a run that is like it, so that replicates
// within one table all count. Of a data file, a row that has gone is excluded:
// that is how a correction in the file arrives.
func (c *campaign) importRows(rows []table.Result, dataFile bool) (Imported, error) {
	var imported Imported
	if c.lastID+len(rows) > MaxRuns {
		return imported, refuse(ErrInvalid, "a campaign holds at most %d runs", MaxRuns)
	}
	var faults []error
	for _, row := range rows {
		if err := checkRow(c.plan.Domain, row); err != nil {
			if faults = append(faults, fmt.Errorf("result %d: %w", row.Line, err)); len(faults) == 20 {
				break
			}
		}
	}
	if err := errors.Join(faults...); err != nil {
		return imported, refuse(ErrInvalid, "%w\nnothing was imported", err)
	}
	twins, err := c.fingerprints()
	if err != nil {
		return imported, err
	}

	var runs []*run
	for _, row := range rows {
		mark := fingerprint(row.Inputs, numbers(row.Values), row.Failed != "")
		switch {
		case row.Failed == "" && (row.Pending || len(row.Values) == 0):
			imported.Blank++
		case twins.take(mark):
			imported.Known++
		default:
			r := c.importedRun(row, &journal.Origin{Fingerprint: mark, DataFile: dataFile})
			runs = append(runs, r)
			if imported.Added++; !c.plan.Domain.Contains(resultOf(c.plan.Domain, &r.Run).Point) {
				imported.Outside++
			}
		}
	}
	if dataFile {
		for _, id := range twins.leftOfDataFile() {
			r, err := c.run(id)
			if err != nil {
				return imported, err
			}
			const why = "its row is no longer in the data file"
			r.Excluded, r.WhyExcluded, r.Origin = true, cmp.Or(r.WhyExcluded, why), &journal.Origin{}
			r.log(journal.Remarked, "", journal.Data{Text: why})
			runs = append(runs, r)
		}
	}
	return imported, c.save(journal.Change{}, runs...)
}

func checkRow(d *domain.Domain, row table.Result) error {
	if _, err := d.Point(row.Inputs); err != nil {
		return err
	}
	if row.Failed != "" && len(row.Values) > 0 {
		return errors.New("it has both outputs and a reason why it failed")
	}
	for _, key := range slices.Sorted(maps.Keys(row.Values)) {
		i := slices.IndexFunc(d.Outputs, func(o domain.Output) bool { return o.Key == key })
		if i < 0 {
			return errors.New(spec.Unknown("output", key, outputKeys(d)))
		}
		if err := d.Outputs[i].CheckValue(row.Values[key].Float()); err != nil {
			return err
		}
	}
	return nil
}

func (c *campaign) importedRun(row table.Result, origin *journal.Origin) *run {
	r := c.newRun(journal.SourceImported, row.Inputs)
	r.Origin, r.Actual, r.Entered = origin, row.Actual, row.Values
	if r.correctImport(); row.Failed != "" {
		r.fail(badPoint{errors.New(row.Failed)})
	}
	return r
}

// correctImport gives an imported run the outputs that were entered for it.
func (r *run) correctImport() {
	r.Blame, r.Values, r.Outputs = "", r.Entered, map[string]float64{}
	for _, o := range r.campaign.plan.Domain.Outputs {
		if value, given := r.Entered[o.Key]; given {
			r.Outputs[o.Key] = value.Float()
		}
	}
	r.finish(journal.Completed, "")
}

func numbers(values spec.Values) map[string]float64 {
	all := map[string]float64{}
	for key, value := range values {
		all[key] = value.Float()
	}
	return all
}

// fingerprint knows a row by 12 digits, which survive a spreadsheet's 15.
func fingerprint(inputs spec.Values, outputs map[string]float64, failed bool) string {
	hash := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(inputs)) {
		if value := inputs[key]; value.IsText() {
			fmt.Fprintf(hash, "%s=%q,", key, value)
		} else {
			fmt.Fprintf(hash, "%s=%.12g,", key, value.Float())
		}
	}
	if !failed {
		for _, key := range slices.Sorted(maps.Keys(outputs)) {
			fmt.Fprintf(hash, "%s=%.12g,", key, outputs[key])
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// twins finds the runs that a row repeats, each only once.
type twins struct {
	ids      map[string][]int
	taken    map[int]bool
	dataFile []int
}

// fingerprints knows each run as it is now and, if imported, as it came.
func (c *campaign) fingerprints() (twins, error) {
	t := twins{ids: map[string][]int{}, taken: map[int]bool{}}
	for r, err := range c.agent.Journal.Own().Runs(c.Name, 0, journal.All) {
		if err != nil {
			return t, err
		}
		if r.Origin != nil && r.Origin.Fingerprint == "" {
			continue // its row had gone from the data file, and may come back
		}
		mark := fingerprint(r.Inputs, r.Outputs, r.Blame == journal.BlameCondition)
		if r.Origin == nil && resultOf(c.plan.Domain, &r).Status == optimizer.Withdrawn && !r.Excluded {
			continue
		}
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

func (t twins) take(mark string) bool {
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

// RunsOf returns the rows of a table as runs, which no journal holds. A row
// without outputs is pending. The reading hears what is worth knowing of them.
func RunsOf(plan *config.Plan, rows []table.Result, reading *table.Reading) []journal.Run {
	runs := make([]journal.Run, len(rows))
	for i, row := range rows {
		r := journal.Run{ID: i + 1, Source: journal.SourceImported, Inputs: row.Inputs}
		r.State = journal.State{Status: journal.Completed, Outputs: numbers(row.Values), Actual: row.Actual, Reason: row.Failed}
		switch {
		case row.Failed != "":
			r.Status, r.Blame = journal.Failed, journal.BlameCondition
		case row.Pending:
			r.Status = journal.Waiting
		}
		if !plan.Domain.Contains(resultOf(plan.Domain, &r).Point) {
			reading.Remark(row.Line, "outside the search space")
		}
		runs[i] = r
	}
	return runs
}
