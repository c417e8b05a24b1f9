package table

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Reading says how a table was understood, for a person to check.
type Reading struct {
	File         string      `json:"file"`
	Sheet        string      `json:"sheet,omitempty" doc:"The worksheet, in a workbook."`
	UnusedSheets []string    `json:"unused_sheets,omitempty" doc:"The other worksheets that are neither empty nor hidden."`
	Columns      []Source    `json:"columns,omitempty" doc:"Which column served each key."`
	Unused       []string    `json:"unused_columns,omitempty" doc:"The headings of the other columns."`
	Respelled    []Respelled `json:"respelled,omitempty" doc:"Names and words that were read as something else."`
	PassedOver   []Remark    `json:"passed_over,omitempty" doc:"Rows that gave nothing, by reason."`
	Remarks      []Remark    `json:"remarks,omitempty" doc:"Whatever else a person should know of some rows."`
}

// Source is the column that served a key.
type Source struct {
	Key     string `json:"key"`
	Column  string `json:"column" doc:"Its letter. A plate grid has none."`
	Heading string `json:"heading"`
	Unit    string `json:"unit,omitempty" doc:"What its numbers are taken to be in."`
}

func (s Source) String() string {
	text := fmt.Sprintf("%s from column %s, %.80q", s.Key, s.Column, s.Heading)
	if s.Column == "" {
		text = fmt.Sprintf("%s from the plate grid, %.80q", s.Key, s.Heading)
	}
	if !strings.Contains(s.Heading, s.Unit) {
		text += ", in " + s.Unit
	}
	return text
}

// Respelled is a cell's text that was read as another name, or as a value.
type Respelled struct {
	Key  string `json:"key"`
	From string `json:"from"`
	To   string `json:"to"`
}

// Remark is one thing that is true of some rows.
type Remark struct {
	Text string `json:"text"`
	Rows []int  `json:"rows" doc:"As a spreadsheet or editor numbers them."`
}

// MarshalJSON adds the rows in words, as "where".
func (r Remark) MarshalJSON() ([]byte, error) {
	type fields Remark
	return json.Marshal(struct {
		fields
		Where string `json:"where"`
	}{fields(r), Numbered("row", r.Rows)})
}

// maxRemarks is how many different things a reading says of rows, in each of its lists.
const maxRemarks = 100

// PassOver notes why a row gave nothing.
func (r *Reading) PassOver(line int, why string) { r.PassedOver = addRemark(r.PassedOver, line, why) }

// Remark notes something else about a row.
func (r *Reading) Remark(line int, text string) { r.Remarks = addRemark(r.Remarks, line, text) }

func (r *Reading) respell(line int, s Respelled) {
	switch {
	case slices.Contains(r.Respelled, s):
	case len(r.Respelled) < maxRemarks:
		r.Respelled = append(r.Respelled, s)
	default:
		r.Remark(line, "more names are respelled")
	}
}

func addRemark(remarks []Remark, line int, text string) []Remark {
	find := func() int { return slices.IndexFunc(remarks, func(r Remark) bool { return r.Text == text }) }
	if len(remarks) >= maxRemarks && find() < 0 {
		text = "more of the same kind"
	}
	i := find()
	if i < 0 {
		return append(remarks, Remark{text, []int{line}})
	}
	remarks[i].Rows = append(remarks[i].Rows, line)
	return remarks
}

// String gives the reading as lines for a terminal.
func (r *Reading) String() string {
	lines := []string{r.File + " was read as:"}
	if r.Sheet != "" {
		lines[0] = fmt.Sprintf("%s, sheet %q, was read as:", r.File, r.Sheet)
	}
	for _, c := range r.Columns {
		lines = append(lines, c.String())
	}
	if len(r.Unused) > 0 {
		lines = append(lines, fmt.Sprintf("columns not used: %.400s", strings.Join(r.Unused, ", ")))
	}
	if len(r.UnusedSheets) > 0 {
		lines = append(lines, fmt.Sprintf("sheets not used: %.400s", strings.Join(r.UnusedSheets, ", ")))
	}
	for _, s := range r.Respelled {
		lines = append(lines, fmt.Sprintf("%s: %.80q is read as %s", s.Key, s.From, s.To))
	}
	for _, p := range r.PassedOver {
		lines = append(lines, fmt.Sprintf("%s passed over: %s", Numbered("row", p.Rows), p.Text))
	}
	for _, p := range r.Remarks {
		lines = append(lines, fmt.Sprintf("%s: %s", Numbered("row", p.Rows), p.Text))
	}
	return strings.Join(lines, "\n  ")
}

// Numbered lists rows or runs briefly, as "row 3" or "rows 2 to 9, 12".
func Numbered(noun string, numbers []int) string {
	const mostRanges = 10
	numbers = slices.Compact(slices.Sorted(slices.Values(numbers)))
	if len(numbers) != 1 {
		noun += "s"
	}
	var ranges []string
	for len(numbers) > 0 && len(ranges) < mostRanges {
		n := 1
		for n < len(numbers) && numbers[n] == numbers[0]+n {
			n++
		}
		if n < 3 {
			n, ranges = 1, append(ranges, fmt.Sprint(numbers[0]))
		} else {
			ranges = append(ranges, fmt.Sprintf("%d to %d", numbers[0], numbers[n-1]))
		}
		numbers = numbers[n:]
	}
	text := noun + " " + strings.Join(ranges, ", ")
	if len(numbers) > 0 {
		text += fmt.Sprintf(" and %d more", len(numbers))
	}
	return text
}
