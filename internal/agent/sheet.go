package agent

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"labagent/internal/procedure"
	"labagent/internal/table"
	"labagent/journal"
	"labagent/spec"
)

// Sheet is a table of results for a campaign's own runs.
type Sheet struct {
	File string
	Data []byte
	// Key, "id" or the name of a value, says which run each row is of.
	Key string
	// Replace names the runs that take their rows even over what they have.
	Replace []int
	DryRun  bool
	// Preview, unless empty, is what a dry run gave as [Filled.Preview].
	Preview string
}

// Filled says what a table of results did or, in a dry run, would do.
type Filled struct {
	Entered   []int     `json:"entered" doc:"The runs that took values."`
	Unchanged int       `json:"unchanged" doc:"Rows that said nothing new."`
	Waiting   int       `json:"waiting" doc:"Runs that still wait for a person."`
	Taken     []Pairing `json:"taken" doc:"The rows that runs took values from."`
	Kept      []Pairing `json:"kept" doc:"The rows whose runs keep something else, until replace names them."`
	Repeats   string    `json:"repeats,omitempty" doc:"The earlier results that the table repeats, if newer runs have its labels."`
	Preview   string    `json:"preview" doc:"Stands for the runs that the rows are of, as they were. Send it back to enter only what a dry run showed."`
}

// Pairing is a row's values beside those of its run.
type Pairing struct {
	Row    int         `json:"row"`
	Label  spec.Value  `json:"label" doc:"What it was matched by."`
	Run    int         `json:"run"`
	Values spec.Values `json:"values" doc:"The row's."`
	Had    spec.Values `json:"run_values,omitempty" doc:"The run's, where the row would change them."`
	Why    string      `json:"why,omitempty" doc:"Why the run has no result: a decision or a failure."`
}

// EnterTable gives runs the values that they lack. If any row is refused, none is entered.
func (a *Agent) EnterTable(name string, s Sheet) (Filled, *table.Reading, error) {
	a.uploading.Lock() // each table is matched in the light of those before it
	defer a.uploading.Unlock()
	f := tableFill{Entered: []int{}, Taken: []Pairing{}, Kept: []Pairing{}}
	err := a.withTables(name, func(c *campaign) error {
		rows, digest, err := f.match(c, s)
		if err != nil {
			return err
		}
		checked, err := f.check(c, s, rows, digest)
		if err == nil && !s.DryRun {
			f.Entered, f.Taken = f.Entered[:0], f.Taken[:0]
			err = c.commitTable(checked, &f)
		}
		return cmp.Or(err, a.view(name, f.countWaiting))
	})
	return f.Filled, f.reading, err
}

// tableFill gathers what the rows of a sheet do to their runs.
type tableFill struct {
	Filled
	reading *table.Reading
}

// matchedRow is a row of a sheet, with the run that it is of.
type matchedRow struct {
	Pairing
	Replace   bool `json:"replace,omitempty"`
	abandoned bool // the run started over with another sample
}

// match reads a sheet and finds each row's run. It gives the sheet's digest unless the campaign has had it before.
func (f *tableFill) match(c *campaign, s Sheet) (matched []matchedRow, newDigest string, err error) {
	labels, err := readLabels(c.agent.journal.Spare, c.plan, s.Key)
	if err != nil {
		return nil, "", err
	}
	var rows []table.Match
	if rows, f.reading, err = c.plan.ReadMatches(s.File, s.Data, s.Key, labels.names(), labels.ofRuns(c.controlRuns())); err != nil {
		return nil, "", refuse(ErrInvalid, "%w", err)
	}
	rows = f.withoutTurns(c, rows)
	if s.Key == "id" {
		labels.addIDs(rows, c.countRuns())
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %s", s.File, s.Key, s.Data)))
	users, err := c.agent.journal.Spare.UploadedTo(digest)
	if err != nil {
		return nil, "", err
	}
	samples, repeats, err := labels.match(rows, digest)
	other := slices.IndexFunc(users, func(name string) bool { return name != c.Name })
	if err == nil && other >= 0 && slices.Contains(c.plan.Protocol.Labels(), s.Key) { // as where two campaigns use one rack
		err = fmt.Errorf("it was entered for campaign %s; if it is of this one's runs, save it under another name", users[other])
	}
	if err != nil {
		return nil, "", refuse(ErrInvalid, "%s: %w; nothing was entered", s.File, err)
	}
	for i, row := range rows {
		p := Pairing{Row: row.Line, Label: row.Key, Run: samples[i].run, Values: row.Values}
		matched = append(matched, matchedRow{p, slices.Contains(s.Replace, p.Run), samples[i].abandoned})
	}
	if f.Repeats = repeats; slices.Contains(users, c.Name) {
		digest = ""
	}
	return matched, digest, nil
}

// controlRuns lists the ids of the runs of controls, in order. It is for callers without the lock.
func (c *campaign) controlRuns() (ids []int) {
	c.agent.mu.Lock()
	defer c.agent.mu.Unlock()
	for _, r := range c.controls {
		ids = append(ids, r.ID)
	}
	return ids
}

// withoutTurns drops the values of manual steps inside loops, since a row does not say which turn it is of.
func (f *tableFill) withoutTurns(c *campaign, rows []table.Match) []table.Match {
	return slices.DeleteFunc(rows, func(row table.Match) bool {
		var whys []string
		for _, name := range slices.Sorted(maps.Keys(row.Values)) {
			if task := procedure.TaskOf(name); inLoop(c.plan, name) {
				delete(row.Values, name)
				whys = append(whys, fmt.Sprintf("%s is asked in each turn of a loop, so no table gives it; enter it by its turn, as in `labagent result %s RUN '%s[1]%s=VALUE'`", name, c.Name, task, name[len(task):]))
			}
		}
		tell := f.reading.Remark
		if len(row.Values) == 0 {
			tell = f.reading.PassOver
		}
		for _, why := range whys {
			tell(row.Line, why)
		}
		return len(row.Values) == 0
	})
}

// check judges every row and changes no run. It takes the lock for one slice at a time.
func (f *tableFill) check(c *campaign, sheet Sheet, rows []matchedRow, newDigest string) (*slicer, error) {
	s, seen := &slicer{File: sheet.File}, sha256.New()
	for left := rows; len(left) > 0; s.cut() {
		upload := &journal.Upload{Digest: newDigest}
		err := c.agent.with(c.Name, func(c *campaign) error {
			for ; len(left) > 0 && !s.full(); left = left[1:] {
				row := left[0]
				r, err := c.run(row.Run)
				if err != nil {
					return err
				}
				fmt.Fprintln(seen, row.Row, r.ID, r.Entered, r.failure())
				apply, err := f.judge(r, row)
				if err != nil {
					return refuse(ErrInvalid, "%s: row %d, %s %v: %w; nothing was entered", sheet.File, row.Row, sheet.Key, row.Label, err)
				}
				if apply != nil {
					s.Entries = append(s.Entries, matchedRow{Pairing: f.Taken[len(f.Taken)-1], Replace: row.Replace})
				}
				upload.Rows = append(upload.Rows, journal.UploadedRow{Run: r.ID, Values: row.Values})
				s.cost += entryCost + costPerValue*(len(r.Inputs)+len(r.Values))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if newDigest != "" {
			s.Upload = upload
		} else if s.Entries == nil {
			s.cost = 0
		}
	}
	if f.Preview = fmt.Sprintf("%x", seen.Sum(nil)[:8]); sheet.Preview != "" && sheet.Preview != f.Preview {
		return nil, refuse(ErrConflict, "the runs have changed since the preview; nothing was entered")
	}
	for _, id := range sheet.Replace {
		if !slices.ContainsFunc(rows, func(row matchedRow) bool { return row.Run == id }) {
			return nil, refuse(ErrInvalid, "no row of %s is matched to run %d; --dry-run shows where each goes, and matching by id reaches any run. Nothing was entered", sheet.File, id)
		}
	}
	return s, nil
}

// enter gives a slice's entries to their runs. It judges each again, since a
// person or the bench may have changed its run after the check.
func (f *tableFill) enter(c *campaign, s slice) (runs []*run, err error) {
	for _, row := range s.Entries {
		r, err := c.run(row.Run)
		if err != nil {
			return nil, err
		}
		switch apply, refusal := f.judge(r, row); {
		case refusal != nil:
			f.reading.PassOver(row.Row, refusal.Error())
			c.agent.log.Warn(fmt.Sprintf("%s, row %d is passed over: %v", s.File, row.Row, refusal), "campaign", c.Name)
		case apply != nil:
			taken := &f.Taken[len(f.Taken)-1]
			r.log(journal.RowEntered, journal.Data{Text: fmt.Sprintf("%s, row %d", s.File, row.Row), Values: taken.Values})
			apply()
			taken.Why, runs = r.failure(), append(runs, r)
		}
	}
	return runs, nil
}

// judge notes what becomes of a row. If its run takes values, they are the last of Taken, and apply enters them.
func (f *tableFill) judge(r *run, row matchedRow) (apply func(), err error) {
	p := row.Pairing
	_, replaced, refusal := r.admit(Entry{Values: p.Values})
	known := len(replaced) == 0 && len(r.lacks(p.Values)) == 0
	switch failure := r.failure(); {
	case row.abandoned:
		f.reading.PassOver(p.Row, fmt.Sprintf("run %d started over with another sample", r.ID))
	case refusal != nil && failure != "":
		f.reading.PassOver(p.Row, fmt.Sprintf("run %d %s", r.ID, failure))
	case refusal != nil && r.Verdict() == journal.Cancelled:
		f.reading.PassOver(p.Row, fmt.Sprintf("run %d was cancelled", r.ID))
	case refusal != nil:
		return nil, refusal
	case failure != "" && r.Marked == nil && !known && r.failsWith(p.Values):
		f.reading.PassOver(p.Row, fmt.Sprintf("run %d %s", r.ID, failure))
	case row.Replace:
		p.Had = replaced
		return f.take(r, p)
	case known:
		f.Unchanged++
	default:
		return f.fillGaps(r, p, replaced)
	}
	return nil, nil
}

// fillGaps enters what a run lacks, unless its row contradicts it: such a row may be of another sample.
func (f *tableFill) fillGaps(r *run, p Pairing, replaced spec.Values) (apply func(), err error) {
	kept := p
	kept.Had, kept.Why = replaced, r.failure()
	if kept.Why == "" && len(replaced) == 0 {
		return f.take(r, p)
	}
	corrected := kept.Why == ""
	for name := range replaced {
		value, given := p.Values[name]
		corrected = corrected && given && r.onceHad(name, value)
	}
	if !corrected {
		f.Kept = append(f.Kept, kept)
		return nil, nil
	}
	kept.Why = "was corrected after it had the table's value"
	f.Kept = append(f.Kept, kept)
	p.Values = r.lacks(p.Values)
	if _, replaced, _ := r.admit(Entry{Values: p.Values}); len(p.Values) == 0 || len(replaced) > 0 {
		return nil, nil
	}
	return f.take(r, p)
}

func (f *tableFill) take(r *run, p Pairing) (apply func(), err error) {
	if apply, _, err = r.admit(Entry{Values: p.Values}); err == nil {
		f.Entered, f.Taken = append(f.Entered, r.ID), append(f.Taken, p)
	}
	return apply, err
}

func (f *tableFill) countWaiting(c *campaign) {
	for _, r := range c.open {
		if len(r.Prompts) > 0 {
			f.Waiting++
		}
	}
}

// lacks returns those of some values that the run has none for.
func (r *run) lacks(values spec.Values) spec.Values {
	lacking := maps.Clone(values)
	maps.DeleteFunc(lacking, func(name string, _ spec.Value) bool { _, has := r.Values[name]; return has })
	return lacking
}

// failure says why a run has no result and waits for none, if that is so.
func (r *run) failure() string {
	switch verdict := r.Verdict(); {
	case r.Marked != nil:
		return "was marked as a bad condition: " + r.Reason
	case verdict == journal.Failed && r.Blame == journal.BlameCondition:
		return "was a bad condition: " + r.Reason
	case verdict == journal.Failed:
		return "had an instrument fault: " + r.Reason
	case verdict == journal.Discarded || verdict == journal.Interrupted:
		return "was " + strings.ToLower(string(verdict)) + ": " + r.Reason
	}
	return ""
}
