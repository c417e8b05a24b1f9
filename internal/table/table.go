// Package table reads CSV, TSV and xlsx tables as people save them, and writes
// tables that spreadsheets open safely.
//
// A table gives either the values of its clean form or an error that names the
// row, the column and the cause. Nothing is returned in part, and a [Reading]
// says what was taken for what.
package table

import (
	"errors"
	"fmt"
	"maps"

	"github.com/xuri/excelize/v2"

	"labagent/spec"
)

// Limits on one table, far above a year of experiments.
const (
	MaxBytes    = 32 << 20
	maxUnzipped = 128 << 20
	maxRows     = 200_000
	maxColumns  = 2_000
	maxRowBytes = 1 << 20
	maxCells    = 5_000_000
	maxFaults   = 10
)

// CheckSize holds results to the limits of a table, in whatever form they come.
func CheckSize(rows, columns, cells int) error {
	if rows > maxRows || columns > maxColumns || cells > maxCells {
		return fmt.Errorf("a table may have up to %d rows, %d columns and %d cells; split it", maxRows, maxColumns, maxCells)
	}
	return nil
}

// Column is a column that the caller wants.
type Column struct {
	Key      string
	Alias    string // what the table may call it instead
	Unit     string
	Text     bool     // names, not numbers
	Names    []string // the known names, whose spelling a cell takes on
	Words    Words
	Optional bool // the column may be absent, and its cells blank
	// Outside says why the row with a certain number is of no run, if it is of none.
	Outside func(float64) string
	// Controls holds the labels of the campaign's own blanks and standards, whose rows are wanted.
	Controls []spec.Value

	role      role
	check     func(float64) error
	mayBeZero bool
	further   []string // other names to look for, in place of the key's last part
}

func (c Column) String() string {
	if c.Alias == "" {
		return c.Key
	}
	return c.Key + " (" + c.Alias + ")"
}

// A role is what a column is to an experiment.
type role int

const (
	condition   role = iota + 1 // an input
	measurement                 // it may be a bound
	uncertainty                 // the standard deviation of a measurement
	runLabel                    // it says which run a row is of
)

// Row is one row of values.
type Row struct {
	Line   int         // as a spreadsheet or editor numbers it
	Values spec.Values // by key; blanks are absent
}

// Read finds the wanted columns in a CSV, TSV or xlsx file. The name is only
// used in messages.
func Read(name string, data []byte, want []Column) ([]Row, error) {
	h, records, err := locate(name, data, want)
	if err != nil {
		return nil, err
	}
	rows := []Row{}
	if err := h.scan(records, func(row Row) { rows = append(rows, Row{row.Line, maps.Clone(row.Values)}) }); err != nil {
		return nil, err
	}
	return rows, nil
}

// locate finds the header that has the wanted columns, and the experiments below it.
func locate(name string, data []byte, want []Column) (*header, []record, error) {
	sheets, err := load(name, data)
	if err != nil {
		return nil, nil, err
	}
	h, err := findHeader(sheets, want)
	if err != nil {
		return nil, nil, err
	}
	h.begin(sheets)
	records, err := h.body()
	return h, records, err
}

// begin readies a header that has been chosen among some sheets.
func (h *header) begin(sheets []*sheet) {
	h.reading = &Reading{File: h.sheet.file, Sheet: h.sheet.title}
	for _, s := range sheets {
		if s.title != h.sheet.title && len(s.records) > 0 {
			h.reading.UnusedSheets = append(h.reading.UnusedSheets, s.title)
		}
	}
	for i, f := range h.fields {
		h.fields[i].vocabulary = newVocabulary(f.Names, f.Words)
	}
}

// scan lends each sound row to use. All rows share one map, since a map for each
// would take many times the size of the file.
func (h *header) scan(records []record, use func(Row)) error {
	h.sheet.learnNotation(records, h.fields)
	values := make(spec.Values, len(h.fields))
	var bad faults
	for _, r := range records {
		clear(values)
		sound := true
		for i := range h.fields {
			f := &h.fields[i]
			switch value, err := f.parse(r, h.reading); {
			case err == nil:
				if values[f.Key] = value; value.IsText() && !f.Text {
					h.reading.Remark(r.line, f.Key+" is a bound, and is stored as one")
				}
			case !f.Optional || !errors.Is(err, errBlank):
				bad.at(h.sheet, r, f, err)
				sound = false
			}
		}
		if sound {
			use(Row{r.line, values})
		}
	}
	h.noteColumns()
	return bad.err()
}

func (h *header) noteColumns() {
	for _, f := range h.fields {
		source := Source{Key: f.Key, Column: columnLetter(f.index), Heading: f.heading, Unit: f.Unit}
		if h.sheet.plate {
			source.Column = ""
		}
		h.reading.Columns = append(h.reading.Columns, source)
	}
	for _, i := range h.unused() {
		h.reading.Unused = append(h.reading.Unused, h.headings[i])
	}
}

func columnLetter(index int) string {
	letter, _ := excelize.ColumnNumberToName(index + 1) // maxColumns keeps it in range
	return letter
}

func columnName(index int, heading string) string {
	return fmt.Sprintf("column %s (%.60s)", columnLetter(index), heading)
}

// faults keeps the first few of a table's errors and counts the rest.
type faults struct {
	first []error
	more  int
}

func (f *faults) addf(format string, args ...any) {
	if len(f.first) == maxFaults {
		f.more++
		return
	}
	f.first = append(f.first, fmt.Errorf(format, args...))
}

// at notes an error, if there is one, in a cell.
func (f *faults) at(s *sheet, r record, in *field, err error) {
	switch {
	case err == nil:
	case s.plate:
		f.addf("%v, well %s of %.60q: %w", s, r.cell(0), in.heading, err)
	default:
		f.addf("%v, row %d, %s: %w", s, r.line, columnName(in.index, in.heading), err)
	}
}

func (f *faults) err() error {
	if f.more > 0 {
		return errors.Join(append(f.first, fmt.Errorf("and %d more", f.more))...)
	}
	return errors.Join(f.first...)
}
