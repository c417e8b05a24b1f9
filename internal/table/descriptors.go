package table

import (
	"fmt"
	"slices"
	"strings"
)

// Descriptors reads a row of numbers for each name, in the order of names. The
// names may stand in any column. Rows for other names, columns without a
// number, and a column without a heading (a row count) are passed over.
func Descriptors(name string, data []byte, key string, names []string, words Words) ([][]float64, *Reading, error) {
	sheets, err := load(name, data)
	if err != nil {
		return nil, nil, err
	}
	best, known := namedRows{sheet: sheets[0]}, newVocabulary(names, words)
	for _, s := range sheets {
		if found := findNames(s, known); len(found.rows) > len(best.rows) {
			best = found
		}
	}
	records, err := best.inOrder(names)
	if err != nil {
		return nil, nil, err
	}
	h := best.numberColumns(records)
	numbers := h.fields
	if len(numbers) == 0 {
		return nil, nil, fmt.Errorf("%v: no column of numbers beside the names", best.sheet)
	}
	h.fields = append([]field{{Key: key, Text: true, Names: names, Words: words, index: best.column, heading: h.headings[best.column]}}, numbers...)
	h.begin(sheets)
	used := map[int]bool{}
	for _, r := range records {
		used[r.line] = true
	}
	for _, r := range best.sheet.records {
		if !used[r.line] && slices.ContainsFunc(numbers, func(f field) bool { return isNumeric(r.cell(f.index)) }) {
			h.reading.PassOver(r.line, "not among the values of "+key)
		}
	}
	var descriptors [][]float64
	err = h.scan(records, func(row Row) {
		described := make([]float64, len(numbers))
		for i, f := range numbers {
			described[i] = row.Values[f.Key].Float()
		}
		descriptors = append(descriptors, described)
	})
	if err != nil {
		return nil, nil, err
	}
	return descriptors, h.reading, nil
}

// namedRows is a column of a sheet, with the records in which each name stands.
type namedRows struct {
	sheet  *sheet
	column int
	rows   map[string][]record
}

// findNames returns the first of the columns that hold the most names.
func findNames(s *sheet, known *vocabulary) namedRows {
	var columns []map[string][]record
	for _, r := range s.records {
		for i, cell := range r.cells {
			if v, _, _ := known.meaning(cell); v != nil {
				for len(columns) <= i {
					columns = append(columns, map[string][]record{})
				}
				columns[i][v.String()] = append(columns[i][v.String()], r)
			}
		}
	}
	best := namedRows{sheet: s}
	for i, rows := range columns {
		if len(rows) > len(best.rows) {
			best.column, best.rows = i, rows
		}
	}
	return best
}

func (n namedRows) inOrder(names []string) ([]record, error) {
	if n.sheet.err != nil {
		return nil, n.sheet.err
	}
	var records []record
	var bad faults
	for _, name := range names {
		switch rows := n.rows[name]; {
		case len(rows) == 0:
			bad.addf("%v: no row for %q", n.sheet, name)
		case len(rows) > 1:
			bad.addf("%v, row %d: %q is also in row %d; keep one of the two", n.sheet, rows[1].line, name, rows[0].line)
		default:
			records = append(records, rows[0])
		}
	}
	for _, r := range records {
		if n.sheet.separator != 0 && len(r.cells) != len(records[0].cells) {
			bad.addf("%v, row %d: %d cells, but row %d has %d", n.sheet, r.line, len(r.cells), records[0].line, len(records[0].cells))
		}
	}
	return records, bad.err()
}

func (n namedRows) numberColumns(records []record) *header {
	isNumber := func(cell string) bool {
		read := readNumber(cell)
		return cell == uncalculated || cell == struck || read.unit == "" && strings.ContainsAny(read.withPoint+read.withComma, "0123456789")
	}
	// The header is the fullest row above the first row of numbers.
	var head record
	filled, width := 0, 0
	for _, r := range n.sheet.records {
		if slices.ContainsFunc(r.cells, isNumber) {
			break
		}
		if count := len(slices.DeleteFunc(slices.Clone(r.cells), isBlank)); count > filled {
			head, filled = r, count
		}
	}
	for _, r := range records {
		width = max(width, len(r.cells))
	}
	h := &header{sheet: n.sheet, headings: make([]string, width)}
	copy(h.headings, head.cells)
	for i, heading := range h.headings {
		rowCount := i < n.column && filled > 1 && heading == ""
		if i != n.column && !rowCount && slices.ContainsFunc(records, func(r record) bool { return isNumber(r.cell(i)) }) {
			h.fields = append(h.fields, field{Key: fmt.Sprint("descriptor ", len(h.fields)+1), index: i, heading: heading})
		}
	}
	return h
}
