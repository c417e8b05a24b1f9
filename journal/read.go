package journal

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"labagent/spec"
)

// ErrNotFound means that the journal has no such campaign or run.
var ErrNotFound = errors.New("not found")

// query runs a statement and yields each row as scanned. An error ends it.
func query[T any](r *Reader, scan func(*sql.Rows) (T, error), statement string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		rows, err := r.view.Query(statement, args...)
		if err != nil {
			yield(none, r.explain(err))
			return
		}
		defer rows.Close()
		for rows.Next() {
			item, err := scan(rows)
			if !yield(item, r.explain(err)) || err != nil {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(none, r.explain(err))
		}
	}
}

// Collect gathers the rows of a listing into a slice, which is never nil.
func Collect[T any](rows iter.Seq2[T, error]) ([]T, error) {
	all := []T{}
	for item, err := range rows {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

// one returns the first row, or ErrNotFound.
func one[T any](rows iter.Seq2[T, error], what string) (T, error) {
	for item, err := range rows {
		return item, err
	}
	var none T
	return none, fmt.Errorf("%s: %w", what, ErrNotFound)
}

func (r *Reader) scanCampaign(rows *sql.Rows) (c Campaign, err error) {
	err = rows.Scan(&c.Name, &c.Protocol, &c.Status, &c.Reason, jsonColumn{&c})
	err = cmp.Or(err, r.attach(&c.Terms.Submission), r.attach(&c.FromFile))
	return c, err
}

// Campaigns returns all campaigns, oldest first.
func (r *Reader) Campaigns() ([]Campaign, error) {
	return Collect(query(r, r.scanCampaign, `SELECT * FROM campaigns ORDER BY rowid`))
}

// Campaign returns one campaign.
func (r *Reader) Campaign(name string) (Campaign, error) {
	return one(query(r, r.scanCampaign, `SELECT * FROM campaigns WHERE name = ?`, name), fmt.Sprintf("campaign %q in %s", name, r.path))
}

const wholeRuns = `SELECT id, status, source, inputs, outputs, state, task_values, detail FROM runs WHERE campaign = ? `

func scanRun(rows *sql.Rows) (Run, error) {
	r := Run{Inputs: spec.Values{}, Outputs: map[string]float64{}}
	err := rows.Scan(&r.ID, (*string)(&r.Status), &r.Source, valuesColumn(&r.Inputs), numbersColumn(&r.Outputs),
		jsonColumn{&r.State}, valuesColumn(&r.Values), jsonColumn{&r.Detail})
	return r, err
}

// Occupant is a run whose sample may still be on its devices.
type Occupant struct {
	Campaign string
	Run      int
	Devices  []string
}

// OnBench lists the runs of all campaigns that hold devices.
func (r *Reader) OnBench() ([]Occupant, error) {
	return Collect(query(r, func(rows *sql.Rows) (o Occupant, err error) {
		err = rows.Scan(&o.Campaign, &o.Run, jsonColumn{&o.Devices})
		return o, err
	}, `SELECT campaign, id, detail -> 'devices' FROM runs WHERE status IN (?, ?, ?) AND state ->> 'stage' IN (?, ?)`,
		Running, Waiting, Interrupted, OnBench, Cleanup))
}

// All is a limit that leaves nothing out.
const All = -1

// Runs lists up to limit of a campaign's runs with ids above after, in order.
func (r *Reader) Runs(campaign string, after, limit int) iter.Seq2[Run, error] {
	return query(r, scanRun, wholeRuns+`AND id > ? ORDER BY id LIMIT ?`, campaign, after, limit)
}

// Results lists all of a campaign's runs in order, several times quicker than
// Runs: each comes without its Detail, and with only the named Values.
func (r *Reader) Results(campaign string, values ...string) iter.Seq2[Run, error] {
	return r.results(values, `campaign = ?`, campaign)
}

// Begun is Results for the runs that have begun their tasks. It reads no imported run.
func (r *Reader) Begun(campaign string, values ...string) iter.Seq2[Run, error] {
	return r.results(values, `campaign = ? AND id IN (SELECT run FROM events INDEXED BY events_by_kind WHERE campaign = ? AND kind = ?)`, campaign, campaign, RunBegan)
}

// mostNamedValues keeps within SQLite's limit on a function's arguments. Beyond it, all values are read.
const mostNamedValues = 60

func (r *Reader) results(values []string, where string, whereArgs ...any) iter.Seq2[Run, error] {
	var args []any
	for _, name := range values {
		args = append(args, name, `$."`+name+`"`)
	}
	// The -> operator keeps a number's digits, and json_patch drops what is missing.
	some := `json_patch('{}', json_object(` + placeholders("?, task_values -> ?", len(values)) + `))`
	if len(values) > mostNamedValues {
		some, args = "task_values", nil
	}
	return readAhead(query(r, scanRun, `SELECT id, status, source, inputs, outputs, state, `+some+`, '' FROM runs WHERE `+where+` ORDER BY id`,
		append(args, whereArgs...)...))
}

// readAhead reads a listing on another core, a little before it is used.
func readAhead[T any](rows iter.Seq2[T, error]) iter.Seq2[T, error] {
	type row struct {
		item T
		err  error
	}
	return func(yield func(T, error) bool) {
		read, stop := make(chan row, 1024), make(chan struct{})
		defer close(stop)
		go func() {
			defer close(read)
			for item, err := range rows {
				select {
				case read <- row{item, err}:
				case <-stop:
					return
				}
			}
		}()
		for r := range read {
			if !yield(r.item, r.err) {
				return
			}
		}
	}
}

func placeholders(mark string, n int) string {
	return strings.Join(slices.Repeat([]string{mark}, n), ", ")
}

// RunsByID lists the runs with the given ids, in order.
func (r *Reader) RunsByID(campaign string, ids []int) iter.Seq2[Run, error] {
	list, _ := json.Marshal(ids) // integers always encode
	return query(r, scanRun, wholeRuns+`AND id IN (SELECT value FROM json_each(?)) ORDER BY id`, campaign, string(list))
}

// ChangedRuns lists the runs that have changed since an event, in order.
func (r *Reader) ChangedRuns(campaign string, seq int64) iter.Seq2[Run, error] {
	return query(r, scanRun, wholeRuns+`AND id IN (SELECT run FROM events INDEXED BY events_by_kind WHERE campaign = ? AND kind = ? AND seq > ?) ORDER BY id`,
		campaign, campaign, RunChanged, seq)
}

// Run returns one run.
func (r *Reader) Run(campaign string, id int) (Run, error) {
	return one(query(r, scanRun, wholeRuns+`AND id = ?`, campaign, id), fmt.Sprintf("run %d of campaign %q", id, campaign))
}

func (r *Reader) scanEvent(rows *sql.Rows) (e Event, err error) {
	var at string
	if err := rows.Scan(&e.Seq, &at, &e.Kind, &e.Campaign, &e.Run, &e.Task, jsonColumn{&e.Data}); err != nil {
		return e, err
	}
	if e.At, err = time.Parse(timeLayout, at); err == nil && e.Terms != nil {
		err = r.attach(&e.Terms.Submission)
	}
	return e, err
}

// RunEvents returns the history of one run.
func (r *Reader) RunEvents(campaign string, run int) ([]Event, error) {
	return Collect(query(r, r.scanEvent, `SELECT * FROM events WHERE campaign = ? AND run = ? ORDER BY seq`, campaign, run))
}

// Events lists a campaign's events of the given kinds, in order. The bench's
// own events belong to the campaign "".
func (r *Reader) Events(campaign string, kinds ...EventKind) iter.Seq2[Event, error] {
	args := []any{campaign}
	for _, kind := range kinds {
		args = append(args, kind)
	}
	return query(r, r.scanEvent, `SELECT * FROM events WHERE campaign = ? AND kind IN (`+placeholders("?", len(kinds))+`) ORDER BY seq`, args...)
}

// TaskResults lists what one task gave in each of a campaign's runs, in order.
func (r *Reader) TaskResults(campaign, task string) iter.Seq2[Event, error] {
	return query(r, r.scanEvent, `SELECT * FROM events WHERE campaign = ? AND kind = ? AND task = ? ORDER BY seq`, campaign, TaskDone, task)
}

// Latest lists a campaign's last events of one kind, in order.
func (r *Reader) Latest(campaign string, kind EventKind, limit int) iter.Seq2[Event, error] {
	return query(r, r.scanEvent, `SELECT * FROM (SELECT * FROM events WHERE campaign = ? AND kind = ? ORDER BY seq DESC LIMIT ?) ORDER BY seq`,
		campaign, kind, limit)
}

func scanText(rows *sql.Rows) (text string, err error) {
	err = rows.Scan(&text)
	return text, err
}

// UploadedTo lists the campaigns that have had the [Upload] with a digest.
func (r *Reader) UploadedTo(digest string) ([]string, error) {
	return Collect(query(r, scanText, `SELECT DISTINCT campaign FROM events WHERE kind = 'upload' AND json_extract(data, '$.upload.digest') = ?`, digest))
}

// OptimizerState returns the state after a campaign's last sample, if any.
func (r *Reader) OptimizerState(campaign string) (OptimizerState, error) {
	var s OptimizerState
	err := r.view.QueryRow(`SELECT type, state FROM optimizer_states WHERE campaign = ?`, campaign).Scan(&s.Type, (*[]byte)(&s.State))
	if errors.Is(err, sql.ErrNoRows) {
		return s, nil
	}
	return s, r.explain(err)
}

// Supplies returns every supply that has been drawn on or filled.
func (r *Reader) Supplies() ([]Supply, error) {
	return Collect(query(r, func(rows *sql.Rows) (s Supply, err error) {
		err = rows.Scan(&s.Name, &s.Used, &s.FilledTo)
		return s, err
	}, `SELECT * FROM supplies`))
}

// Latch returns why the bench is stopped, or nil.
func (r *Reader) Latch() (*Latch, error) {
	var latch *Latch
	err := r.view.QueryRow(`SELECT latch FROM journal`).Scan(jsonColumn{&latch})
	return latch, r.explain(err)
}

// Bench returns the bench file with the given digest.
func (r *Reader) Bench(digest string) (Bench, error) {
	b := Bench{Files: map[string][]byte{}}
	if err := r.view.QueryRow(`SELECT path, text FROM benches WHERE digest = ?`, digest).Scan(&b.Path, &b.Text); err != nil {
		return b, r.explain(err)
	}
	_, err := Collect(query(r, func(rows *sql.Rows) (path string, err error) {
		var content []byte
		err = rows.Scan(&path, &content)
		b.Files[path] = content
		return path, err
	}, `SELECT path, content FROM bench_files WHERE bench = ?`, digest))
	return b, err
}
