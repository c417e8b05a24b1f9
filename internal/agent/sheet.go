package agent

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strings"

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

// EnterTable gives runs the values that they lack, from all rows or none.
func (a *Agent) EnterTable(name string, s Sheet) (filled Filled, reading *table.Reading, err error) {
	a.uploading.Lock() // each table is matched in the light of those before it
	defer a.uploading.Unlock()
	plan, err := a.Plan(name)
	if err != nil {
		return filled, nil, err
	}
	labels, err := readLabels(a.journal.Reader, plan, s.Key)
	if err != nil {
		return filled, nil, err
	}
	rows, reading, err := plan.ReadMatches(s.File, s.Data, s.Key, labels.names())
	if err != nil {
		return filled, nil, refuse(ErrInvalid, "%w", err)
	}
	upload := &journal.Upload{Digest: fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %s", s.File, s.Key, s.Data)))}
	samples, repeats, err := labels.match(rows, upload.Digest)
	if err == nil && slices.Contains(plan.Protocol.Labels(), s.Key) {
		err = checkUnused(a.journal.Reader, name, upload.Digest)
	}
	if err != nil {
		return filled, nil, refuse(ErrInvalid, "%s: %w; nothing was entered", s.File, err)
	}
	err = a.with(name, func(c *campaign) error {
		f := filling{Sheet: s, reading: reading, seen: sha256.New(), Filled: Filled{Entered: []int{}, Taken: []Pairing{}, Kept: []Pairing{}, Repeats: repeats}}
		for i, row := range rows {
			upload.Rows = append(upload.Rows, journal.UploadedRow{Run: samples[i].run, Values: row.Values})
			if err := f.add(c, row, samples[i]); err != nil {
				return refuse(ErrInvalid, "%s: row %d, %s %v: %w; nothing was entered", s.File, row.Line, s.Key, row.Key, err)
			}
		}
		if labels.uploads[upload.Digest] != nil {
			upload = nil
		}
		err := f.finish(c, upload)
		filled = f.Filled
		return err
	})
	return filled, reading, err
}

// checkUnused refuses a table that has filled another campaign's runs, as may happen where two use one rack.
func checkUnused(j *journal.Reader, name, digest string) error {
	campaigns, err := j.Campaigns()
	for _, c := range slices.DeleteFunc(campaigns, func(c journal.Campaign) bool { return c.Name == name }) {
		for e, err := range j.Events(c.Name, journal.Uploaded) {
			if err != nil {
				return err
			}
			if e.Upload.Digest == digest {
				return fmt.Errorf("it was entered for campaign %s; if it is of this one's runs, save it under another name", c.Name)
			}
		}
	}
	return err
}

// filling gathers what the rows of a sheet do to their runs, before any is changed.
type filling struct {
	Sheet
	Filled
	reading *table.Reading
	runs    []*run
	applies []func()
	paired  []int
	seen    hash.Hash // of the paired runs
}

func (f *filling) add(c *campaign, row table.Match, s *sample) error {
	r, err := c.run(s.run)
	if err != nil {
		return err
	}
	f.paired = append(f.paired, r.ID)
	fmt.Fprintln(f.seen, row.Line, r.ID, r.Entered, r.failure())
	p := Pairing{Row: row.Line, Label: row.Key, Run: r.ID, Values: row.Values}
	_, replaced, refusal := r.admit(Entry{Values: row.Values})
	known := len(replaced) == 0 && len(r.lacks(row.Values)) == 0
	switch failure := r.failure(); {
	case s.abandoned:
		f.reading.PassOver(row.Line, fmt.Sprintf("run %d started over with another sample", r.ID))
	case refusal != nil && failure != "":
		f.reading.PassOver(row.Line, fmt.Sprintf("run %d %s", r.ID, failure))
	case refusal != nil && r.Verdict() == journal.Cancelled:
		f.reading.PassOver(row.Line, fmt.Sprintf("run %d was cancelled", r.ID))
	case refusal != nil:
		return refusal
	case failure != "" && r.Marked == nil && !known && r.failsWith(row.Values):
		f.reading.PassOver(row.Line, fmt.Sprintf("run %d %s", r.ID, failure))
	case slices.Contains(f.Replace, r.ID):
		p.Had = replaced
		return f.take(r, p)
	case known:
		f.Unchanged++
	default:
		return f.fillGaps(r, p, replaced)
	}
	return nil
}

// fillGaps enters what a run lacks, unless its row contradicts it: such a row may be of another sample.
func (f *filling) fillGaps(r *run, p Pairing, replaced spec.Values) error {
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
		return nil
	}
	kept.Why = "was corrected after it had the table's value"
	f.Kept = append(f.Kept, kept)
	p.Values = r.lacks(p.Values)
	if _, replaced, _ := r.admit(Entry{Values: p.Values}); len(p.Values) == 0 || len(replaced) > 0 {
		return nil
	}
	return f.take(r, p)
}

func (f *filling) take(r *run, p Pairing) error {
	apply, _, err := r.admit(Entry{Values: p.Values})
	f.Entered, f.Taken = append(f.Entered, r.ID), append(f.Taken, p)
	f.runs, f.applies = append(f.runs, r), append(f.applies, apply)
	return err
}

// finish stores the values, and the upload if it is a new one.
func (f *filling) finish(c *campaign, upload *journal.Upload) (err error) {
	if f.Filled.Preview = fmt.Sprintf("%x", f.seen.Sum(nil)[:8]); f.Sheet.Preview != "" && f.Sheet.Preview != f.Filled.Preview {
		return refuse(ErrConflict, "the runs have changed since the preview; nothing was entered")
	}
	for _, id := range f.Replace {
		if !slices.Contains(f.paired, id) {
			return refuse(ErrInvalid, "no row of %s is matched to run %d; --dry-run shows where each goes, and matching by id reaches any run. Nothing was entered", f.File, id)
		}
	}
	if !f.DryRun {
		var change journal.Change
		if upload != nil {
			change.Events = []journal.Event{c.event(journal.Uploaded, journal.Data{Text: f.File, Upload: upload})}
		}
		for i, p := range f.Taken {
			f.runs[i].log(journal.RowEntered, "", journal.Data{Text: fmt.Sprintf("%s, row %d", f.File, p.Row), Values: p.Values})
			f.applies[i]()
		}
		err = c.save(change, f.runs...)
		for i, r := range f.runs {
			f.Taken[i].Why = r.failure()
		}
	}
	for _, r := range c.open {
		if len(r.Prompts) > 0 {
			f.Waiting++
		}
	}
	return err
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
