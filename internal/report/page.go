package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"labagent/journal"
	"labagent/spec"
)

//go:embed page.html
var pageTemplate string

// Bounds on the page's tables. An export has every run.
const (
	maxBestRows = 25
	maxRunRows  = 500
	maxListed   = 200
)

// Write writes the report as one HTML page that loads nothing and runs nothing.
func Write(w io.Writer, c Campaign) error {
	page, err := template.New("report").Funcs(template.FuncMap{
		"css":      func() template.CSS { return template.CSS(Stylesheet) },
		"svg":      func(drawn string) template.HTML { return template.HTML(drawn) },
		"lower":    func(v any) string { return strings.ToLower(fmt.Sprint(v)) },
		"plural":   spec.Counted,
		"readable": spec.Readable,
		"time":     func(t time.Time) string { return t.Format("2 Jan 2006, 15:04 MST") },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	best, findings := c.bestSet(), c.Findings()
	return page.Execute(w, struct {
		Campaign
		Tally             []fact
		BestRuns, AllRuns runTable
		AnyCompleted      bool
		HasObjective      bool
		Recommended       []fact
		Findings          Findings
		Suspects          listing[Suspect]
		Charts            []Chart
		Failures          listing[failure]
		Doubts            listing[Doubt]
		Jobs              listing[journal.Job]
		Changes           listing[change]
	}{
		Campaign:     c,
		Tally:        c.tally(),
		BestRuns:     c.table(maxBestRows, func(r *journal.Run) bool { return best[r.ID] }),
		AllRuns:      c.table(maxRunRows, func(*journal.Run) bool { return true }),
		HasObjective: len(c.Domain.Objectives()) > 0,
		AnyCompleted: slices.ContainsFunc(c.Runs, func(r journal.Run) bool { return r.Verdict() == journal.Completed && r.Control == "" }),
		Recommended:  c.recommended(),
		Findings:     findings,
		Suspects:     list(findings.Suspects, maxListed),
		Charts:       Charts(c),
		Failures:     list(c.failures(), maxListed),
		Doubts:       list(c.doubts(), maxListed),
		Jobs:         list(c.FailedJobs, maxListed),
		Changes:      list(c.changes(), maxListed),
	})
}

// A listing is the first of many items, and how many more there are.
type listing[T any] struct {
	Items []T
	More  int
}

func list[T any](items []T, limit int) listing[T] {
	return listing[T]{head(items, limit), max(len(items)-limit, 0)}
}

type fact struct{ Name, Value string }

// outcome is what became of a run, in a word or two.
func outcome(r *journal.Run) string {
	switch {
	case r.Excluded:
		return "excluded"
	case r.Verdict() == journal.Failed && r.Blame == journal.BlameCondition:
		return "bad condition"
	case r.Verdict() == journal.Failed:
		return "instrument fault"
	}
	return strings.ToLower(string(r.Verdict()))
}

// reason is why a run was excluded, or else why it failed.
func reason(r *journal.Run) string { return cmp.Or(r.WhyExcluded, spec.Readable(r.Reason)) }

func (c Campaign) tally() []fact {
	count := map[string]int{}
	for i := range c.Runs {
		switch r := &c.Runs[i]; {
		case r.Control != "":
			count["controls"]++
		case r.Source == journal.SourceImported && !r.Excluded:
			count["imported"]++
		default:
			count[outcome(r)]++
		}
	}
	var facts []fact
	for _, name := range []string{"completed", "imported", "running", "waiting", "bad condition", "instrument fault", "interrupted", "discarded", "cancelled", "excluded", "controls"} {
		if count[name] > 0 || name == "completed" {
			facts = append(facts, fact{Name: name, Value: strconv.Itoa(count[name])})
		}
	}
	if start, end := c.Record.StartTime, c.Record.EndTime; !start.IsZero() && end.After(start) {
		facts = append(facts, fact{Name: "from start to end", Value: duration(end.Sub(start))})
	}
	return facts
}

func duration(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return number(d.Seconds(), 2) + " s"
	case d < 2*time.Hour:
		return number(d.Minutes(), 2) + " min"
	}
	return number(d.Hours(), 2) + " h"
}

type runTable struct {
	Header  []string
	Remarks bool // some row has one
	listing[runRow]
}

type runRow struct {
	ID                      int
	Outcome, Source, Remark string
	Control                 string
	Suspect                 bool
	Cells                   []string
}

func (c Campaign) table(limit int, listed func(*journal.Run) bool) runTable {
	var t runTable
	suspicions := c.suspicions()
	for _, o := range c.Domain.Outputs {
		t.Header = append(t.Header, withUnit(o.Key, o.Unit))
	}
	for _, in := range c.Domain.Inputs {
		t.Header = append(t.Header, withUnit(in.Key, in.Unit))
	}
	for i := range c.Runs {
		switch r := &c.Runs[i]; {
		case !listed(r):
		case len(t.Items) == limit:
			t.More++
		default:
			row := c.row(r)
			row.Suspect = suspicions[r.ID] != ""
			t.Items, t.Remarks = append(t.Items, row), t.Remarks || row.Remark != ""
		}
	}
	return t
}

func (c Campaign) row(r *journal.Run) runRow {
	row := runRow{ID: r.ID, Outcome: outcome(r), Source: r.Source, Control: r.Control}
	switch {
	case !isValid(r):
		row.Remark = reason(r)
	case c.Breaches[r.ID] != "":
		row.Remark = "outside its limits: " + c.Breaches[r.ID]
	case r.Control == "" && !c.mayBeBest(r) && len(r.Outputs)+len(r.Bounds) > 0:
		row.Remark = "passed over: " + c.PassedOver[r.ID]
	}
	values := r.Results()
	for _, o := range c.Domain.Outputs {
		cell := ""
		if v, ok := values[o.Key]; ok {
			cell = shown(v)
		}
		row.Cells = append(row.Cells, cell)
	}
	for _, in := range c.Domain.Inputs {
		row.Cells = append(row.Cells, shown(r.Inputs[in.Key]))
	}
	return row
}

// recommended lists the inputs that the model expects to be best.
func (c Campaign) recommended() []fact {
	if c.Analysis == nil || c.Analysis.Best == nil {
		return nil
	}
	var facts []fact
	for i, in := range c.Domain.Inputs {
		x := c.Analysis.Best.Point[i]
		value := strings.TrimSpace(number(x, readDigits) + " " + in.Unit)
		if len(in.Names) > 0 {
			value = in.Names[int(x)]
		}
		facts = append(facts, fact{Name: in.Key, Value: value})
	}
	return facts
}
