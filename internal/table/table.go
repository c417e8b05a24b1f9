// Package table reads CSV, TSV and xlsx tables as people save them, and writes
// tables that spreadsheets open safely.
//
// A table gives either the values of its clean form or an error that names the
// row, the column and the cause. Nothing is guessed, and nothing is returned
// in part.
package table

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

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
	Optional bool     // the column may be absent, and its cells blank

	check    func(float64) error
	expected bool   // optional, but a table with columns left over has probably misnamed it
	short    string // a last name to look for, in place of the key's last part
}

// Table holds the wanted columns of a table.
type Table struct {
	Keys []string // of the columns that were found
	Rows []Row

	source string // for messages
}

// Row is one row that is not empty.
type Row struct {
	Line   int         // as a spreadsheet or editor numbers it
	Values spec.Values // by key; blanks are absent
}

// Read finds the wanted columns in a CSV, TSV or xlsx file. The name is only
// used in messages.
func Read(name string, data []byte, want []Column) (*Table, error) {
	h, records, err := locate(name, data, want)
	if err != nil {
		return nil, err
	}
	return h.sheet.read(records, h.fields)
}

// locate finds the header that has the wanted columns, and the rows below it.
func locate(name string, data []byte, want []Column) (*header, []record, error) {
	sheets, err := load(name, data)
	if err != nil {
		return nil, nil, err
	}
	h, err := findHeader(sheets, want)
	if err != nil {
		return nil, nil, err
	}
	records, err := h.body()
	return h, records, err
}

// A sheet is one reading of a file as cells: a worksheet, or text split at one
// of the separators that it might use.
type sheet struct {
	source    string // the file's name, and the worksheet's
	separator rune   // 0 in a workbook
	records   []record
	err       error // what ended the reading early
	cells     int
}

type record struct {
	line  int
	cells []string
}

func (r record) cell(i int) string {
	if i < len(r.cells) {
		return r.cells[i]
	}
	return ""
}

// add keeps a row unless it is empty, and reports whether there is room for more.
func (s *sheet) add(line int, cells []string) bool {
	empty := true
	for i, cell := range cells {
		cells[i] = strings.TrimFunc(cell, invisible)
		empty = empty && cells[i] == ""
	}
	if !empty {
		s.records = append(s.records, record{line, cells})
	}
	s.cells += len(cells)
	if err := CheckSize(len(s.records), len(cells), s.cells); err != nil {
		s.err = fmt.Errorf("%s: %w", s.source, err)
	}
	return s.err == nil
}

// A field is a wanted column at its place in a sheet.
type field struct {
	Column
	index   int
	heading string
}

func (f field) String() string {
	letter, _ := excelize.ColumnNumberToName(f.index + 1)
	return fmt.Sprintf("column %s (%.60s)", letter, f.heading)
}

// read turns the fields' cells into values.
func (s *sheet) read(records []record, fields []field) (*Table, error) {
	t := &Table{source: s.source}
	for _, f := range fields {
		t.Keys = append(t.Keys, f.Key)
	}
	keep := func(row Row) { t.Rows = append(t.Rows, Row{row.Line, maps.Clone(row.Values)}) }
	if err := s.scan(records, fields, keep); err != nil {
		return nil, err
	}
	return t, nil
}

// scan lends each row to use, faulty ones too. All rows share one map, since a
// map for each would take many times the size of the file.
func (s *sheet) scan(records []record, fields []field, use func(Row)) error {
	parsers, values := s.parsers(records, fields), make(spec.Values, len(fields))
	var bad faults
	for _, r := range records {
		clear(values)
		if !slices.ContainsFunc(fields, func(f field) bool { return r.cell(f.index) != "" }) {
			continue // a remark beside or below the table
		}
		for i, f := range fields {
			value, err := parsers[i](r.cell(f.index))
			switch {
			case err == nil:
				values[f.Key] = value
			case !f.Optional || !errors.Is(err, errBlank):
				bad.addf("%s, row %d, %v: %w", s.source, r.line, f, err)
			}
		}
		use(Row{r.line, values})
	}
	return bad.err()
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

func (f *faults) err() error {
	if f.more > 0 {
		return errors.Join(append(f.first, fmt.Errorf("and %d more", f.more))...)
	}
	return errors.Join(f.first...)
}
