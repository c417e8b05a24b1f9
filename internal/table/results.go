package table

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"labagent/journal"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// Result is one experiment in a table of results. The journal holds it as JSON while it is imported.
type Result struct {
	Line int `json:"-"`
	// Inputs holds every input. It may lie outside the domain.
	Inputs spec.Values `json:"inputs"`
	// Actual holds the inputs whose measured value the table also gives.
	Actual spec.Values `json:"actual,omitempty"`
	// Values holds its outputs, and the task values that outputs are computed
	// from. Each is a number or a [spec.Bound].
	Values spec.Values `json:"values,omitempty"`
	// Failed says why the experiment was a bad condition, if it was.
	// Then it has no Values.
	Failed string `json:"failed,omitempty"`
	// Pending marks an experiment that is still under way, or has no outputs yet.
	Pending bool `json:"-"`
	// Started is when the run began, in an export.
	Started time.Time `json:"-"`
}

// Results reads experiments: earlier data, or an export. It leaves out the rows
// that say nothing about their point: controls, instrument faults, and runs that were
// excluded, interrupted, discarded or cancelled.
//
// The whole table is checked at once. The sequence parses each row again as it
// is wanted, since the maps of all rows would take forty times the size of the file.
func Results(name string, data []byte, d *domain.Domain, terms Terms) (iter.Seq[Result], *Reading, error) {
	values := terms.valueColumns(d.Outputs)
	want := slices.Concat(terms.inputColumns(d.Inputs), values)
	for _, in := range d.Inputs {
		if in.Type != domain.Categorical {
			want = append(want, Column{Key: measuredKey(in.Key), Unit: in.Unit, Optional: true, further: []string{}})
		}
	}
	own := ownColumns(d)
	for _, key := range []string{own.status, own.blame, own.reason, own.excluded, own.failed, own.started} {
		want = append(want, Column{Key: key, Text: true, Optional: true})
	}
	h, records, err := locate(name, data, want)
	if err == nil {
		err = h.checkOutputs(d.Outputs, terms)
	}
	if err != nil {
		return nil, nil, err
	}
	var bad faults
	err = h.scan(records, func(row Row) {
		r := newResult(row, d.Inputs, values)
		switch leftOut, err := own.judge(row.Values, &r); {
		case err != nil:
			bad.addf("%v, row %d: %w", h.sheet, row.Line, err)
		case leftOut != "":
			h.reading.PassOver(row.Line, leftOut)
		case r.Failed != "":
			h.reading.Remark(row.Line, "learned from as a bad condition")
		}
	})
	if err = cmp.Or(err, bad.err()); err != nil {
		return nil, nil, err
	}
	return func(yield func(Result) bool) {
		again, wanted := *h, true
		again.reading = &Reading{}
		_ = again.scan(records, func(row Row) { // it had no fault
			r := newResult(row, d.Inputs, values)
			if leftOut, _ := own.judge(row.Values, &r); wanted && leftOut == "" {
				wanted = yield(r)
			}
		})
	}, h.reading, nil
}

// checkOutputs refuses a table that lacks an objective or a limited output and
// has columns left over, since it has probably misnamed it.
func (h *header) checkOutputs(outputs []domain.Output, terms Terms) error {
	known, from := map[string]bool{}, map[string][]string{}
	for _, f := range h.fields {
		known[f.Key] = true
	}
	for _, f := range terms.Formulas {
		from[f.Key] = slices.DeleteFunc(slices.Clone(f.From), func(name string) bool { return known[name] })
		known[f.Key] = known[f.Key] || len(from[f.Key]) == 0
	}
	var missing []string
	for _, o := range outputs {
		if !o.Judged() || known[o.Key] {
			continue
		}
		if missing = append(missing, terms.outputColumn(o).String()); from[o.Key] != nil {
			missing = append(missing, "or for "+strings.Join(from[o.Key], " and ")+" to compute it from")
		}
	}
	if missing == nil || h.unused() == nil && !h.sheet.plate {
		return nil
	}
	return h.lacks(strings.Join(missing, ", "))
}

func newResult(row Row, inputs []domain.Input, values []Column) Result {
	r := Result{Line: row.Line, Inputs: make(spec.Values, len(inputs)), Values: spec.Values{}}
	for _, in := range inputs {
		r.Inputs[in.Key] = row.Values[in.Key]
		if actual, ok := row.Values[measuredKey(in.Key)]; ok {
			if r.Actual == nil {
				r.Actual = spec.Values{}
			}
			r.Actual[in.Key] = actual
		}
	}
	for _, c := range values {
		if y, ok := row.Values[c.Key]; ok {
			r.Values[c.Key] = y
		}
	}
	return r
}

func measuredKey(input string) string { return "measured_" + input }

// ownKeys holds the headings of the columns that are about the run itself.
type ownKeys struct{ id, status, source, control, blame, reason, excluded, failed, started, ended, note string }

// ownColumns puts "run_" before any heading that an input or output answers to.
func ownColumns(d *domain.Domain) ownKeys {
	w := indexNames(slices.Concat(Terms{}.inputColumns(d.Inputs), Terms{}.valueColumns(d.Outputs)))
	free := func(key string) string {
		for w.answers(key) {
			key = "run_" + key
		}
		return key
	}
	return ownKeys{free("id"), free("status"), free("source"), free("control"), free("blame"), free("reason"),
		free("excluded"), free("failed"), free("started"), free("ended"), free("note")}
}

// judge says what became of a row's experiment, and why it is left out if it is.
func (own ownKeys) judge(row spec.Values, r *Result) (leftOut string, err error) {
	text := func(key string) string {
		if v, ok := row[key]; ok && !isBlank(v.String()) {
			return v.String()
		}
		return ""
	}
	r.Started, _ = time.Parse(time.RFC3339, text(own.started)) // other tables have other times, or none
	status, blame := journal.RunStatus(strings.ToUpper(text(own.status))), journal.Blame(strings.ToLower(text(own.blame)))
	switch {
	case affirms(text(own.excluded)):
		return "excluded", nil
	case blame == journal.BlameInstrument:
		return "an instrument fault", nil
	case status == journal.Interrupted, status == journal.Discarded, status == journal.Cancelled:
		return strings.ToLower(string(status)), nil
	case affirms(text(own.failed)):
		r.Failed = text(own.failed)
	case blame == journal.BlameCondition:
		r.Failed = cmp.Or(text(own.reason), "a bad condition")
	case status == journal.Failed:
		return "", fmt.Errorf("the run failed, but through whose fault? Write condition or instrument in a column %s", own.blame)
	default:
		r.Pending = len(r.Values) == 0 || status == journal.Running || status == journal.Waiting
	}
	if r.Failed != "" {
		clear(r.Values) // often a 0 that stands for the failure
	}
	return "", nil
}

func affirms(cell string) bool {
	return !slices.Contains([]string{"", "no", "n", "false", "0", "ok", "none"}, strings.ToLower(cell))
}
