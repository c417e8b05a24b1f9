package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"labagent/journal"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// Result is one experiment in a table of results.
type Result struct {
	Line int
	// Inputs holds every input. It may lie outside the domain.
	Inputs spec.Values
	// Actual holds the inputs whose measured value the table also gives.
	Actual spec.Values
	// Values holds its outputs, and the task values that outputs are computed
	// from. Each is a number or a [spec.Bound].
	Values spec.Values
	// Failed says why the experiment was a bad condition, if it was.
	// Then it has no Values.
	Failed string
	// Pending marks an experiment that is still under way, or has no outputs yet.
	Pending bool
}

// Results reads experiments: earlier data, or an export. It leaves out the rows
// that say nothing about their point: instrument faults, and runs that were
// excluded, interrupted, discarded or cancelled.
func Results(name string, data []byte, d *domain.Domain) ([]Result, *Reading, error) {
	want := inputColumns(d.Inputs)
	for _, in := range d.Inputs {
		if key := measuredKey(in.Key); in.Type != domain.Categorical {
			want = append(want, Column{Key: key, Unit: in.Unit, Optional: true, short: key})
		}
	}
	for _, o := range d.Outputs {
		c := OutputColumn(o)
		c.expected = o.Objective != "" || o.Min != nil || o.Max != nil
		want = append(want, c)
	}
	own := ownColumns(d)
	for _, key := range []string{own.status, own.blame, own.reason, own.excluded, own.failed} {
		want = append(want, Column{Key: key, Text: true, Optional: true, short: key})
	}
	t, err := Read(name, data, want)
	if err != nil {
		return nil, nil, err
	}
	var results []Result
	var bad faults
	for _, row := range t.Rows {
		r := newResult(row, d)
		if keep, err := own.judge(row.Values, &r); err != nil {
			bad.addf("%s, row %d: %w", t.source, row.Line, err)
		} else if keep {
			results = append(results, r)
		}
	}
	if err := bad.err(); err != nil {
		return nil, nil, err
	}
	return results, &Reading{File: name}, nil
}

func newResult(row Row, d *domain.Domain) Result {
	r := Result{Line: row.Line, Inputs: make(spec.Values, len(d.Inputs)), Values: spec.Values{}}
	for _, in := range d.Inputs {
		r.Inputs[in.Key] = row.Values[in.Key]
		if actual, ok := row.Values[measuredKey(in.Key)]; ok {
			if r.Actual == nil {
				r.Actual = spec.Values{}
			}
			r.Actual[in.Key] = actual
		}
	}
	for _, o := range d.Outputs {
		if y, ok := row.Values[o.Key]; ok {
			r.Values[o.Key] = y
		}
	}
	return r
}

func measuredKey(input string) string { return "measured_" + input }

func inputColumns(inputs []domain.Input) []Column {
	columns := make([]Column, len(inputs))
	for i, in := range inputs {
		columns[i] = Column{Key: in.Key, Alias: in.Column, Unit: in.Unit, Text: in.Type == domain.Categorical, Names: in.Names}
	}
	return columns
}

// OutputColumn is the optional column of an output. It refuses values outside
// the output's valid range.
func OutputColumn(o domain.Output) Column {
	return Column{Key: o.Key, Alias: o.Column, Unit: o.Unit, Optional: true, check: o.CheckValue}
}

// ownKeys holds the headings of the columns that are about the run itself.
type ownKeys struct{ id, status, source, blame, reason, excluded, failed, started, ended, note string }

// ownColumns puts "run_" before any heading that an input or output answers to.
func ownColumns(d *domain.Domain) ownKeys {
	want := inputColumns(d.Inputs)
	for _, o := range d.Outputs {
		want = append(want, OutputColumn(o))
	}
	names := indexNames(want)
	free := func(key string) string {
		for len(names[naming{loosely, fold(key)}])+len(names[naming{byShortName, fold(key)}]) > 0 {
			key = "run_" + key
		}
		return key
	}
	return ownKeys{free("id"), free("status"), free("source"), free("blame"), free("reason"),
		free("excluded"), free("failed"), free("started"), free("ended"), free("note")}
}

// judge says what became of a row's experiment, and whether to learn from it.
func (own ownKeys) judge(row spec.Values, r *Result) (keep bool, err error) {
	text := func(key string) string {
		if v, ok := row[key]; ok && !isBlank(v.String()) {
			return v.String()
		}
		return ""
	}
	status, blame := journal.RunStatus(strings.ToUpper(text(own.status))), journal.Blame(strings.ToLower(text(own.blame)))
	switch {
	case affirms(text(own.excluded)), blame == journal.BlameInstrument,
		status == journal.Interrupted, status == journal.Discarded, status == journal.Cancelled:
		return false, nil
	case affirms(text(own.failed)):
		r.Failed = text(own.failed)
	case blame == journal.BlameCondition:
		r.Failed = cmp.Or(text(own.reason), "a bad condition")
	case status == journal.Failed:
		return false, fmt.Errorf("the run failed, but through whose fault? Write condition or instrument in a column %s", own.blame)
	default:
		r.Pending = len(r.Values) == 0 || status == journal.Running || status == journal.Waiting
	}
	if r.Failed != "" {
		clear(r.Values) // often a 0 that stands for the failure
	}
	return true, nil
}

func affirms(cell string) bool {
	return !slices.Contains([]string{"", "no", "n", "false", "0", "ok", "none"}, strings.ToLower(cell))
}

// Match is a row of late results, with the value that says which run it is for.
type Match struct {
	Line   int
	Key    spec.Value
	Values spec.Values // never empty
}

// Matches reads the key column, such as vial.number, with whichever of the
// value columns the table has. Rows without values are left out, and two rows
// with one key are refused.
func Matches(name string, data []byte, key Column, values []Column) ([]Match, *Reading, error) {
	// A column "Vial" is vial.number. A column "Number" could count anything.
	if task, last, _ := strings.Cut(key.Key, "."); last == "number" {
		key.short = task
	} else if key.Key == "id" {
		key.short = "run"
	}
	want := []Column{key}
	var keys []string
	for _, c := range values {
		if c.Key != key.Key && !slices.Contains(keys, c.Key) {
			c.Optional = true
			want, keys = append(want, c), append(keys, c.Key)
		}
	}
	t, err := Read(name, data, want)
	if err != nil {
		return nil, nil, err
	}
	if len(t.Keys) < 2 {
		return nil, nil, fmt.Errorf("%s: no column for any of %s", t.source, strings.Join(keys, ", "))
	}
	var matches []Match
	var bad faults
	lines := map[spec.Value]int{}
	for _, row := range t.Rows {
		m := Match{row.Line, row.Values[key.Key], row.Values}
		if delete(m.Values, key.Key); len(m.Values) == 0 {
			continue
		}
		if first, doubled := lines[m.Key]; doubled {
			bad.addf("%s, row %d: %s %v is also in row %d; keep one of the two", t.source, m.Line, key.Key, m.Key, first)
		}
		lines[m.Key] = m.Line
		matches = append(matches, m)
	}
	if err := bad.err(); err != nil {
		return nil, nil, err
	}
	return matches, &Reading{File: name}, nil
}

// Candidates reads one point a row. A name that its input does not list has
// the index -1, which no domain allows.
func Candidates(name string, data []byte, inputs []domain.Input) ([]domain.Point, error) {
	h, records, err := locate(name, data, inputColumns(inputs))
	if err != nil {
		return nil, err
	}
	points := make([]domain.Point, 0, len(records))
	err = h.sheet.scan(records, h.fields, func(row Row) {
		p := make(domain.Point, len(inputs))
		for i, in := range inputs {
			if v := row.Values[in.Key]; v.IsText() {
				p[i] = float64(slices.Index(in.Names, v.String()))
			} else {
				p[i] = v.Float()
			}
		}
		points = append(points, p)
	})
	if err != nil {
		return nil, err
	}
	if len(points) == 0 {
		return nil, errors.New(h.sheet.source + ": no rows below the header")
	}
	return points, nil
}
