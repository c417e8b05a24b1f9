package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A sheet is one reading of a file as cells: a worksheet, or text split at one
// of the separators that it might use.
type sheet struct {
	file, title string // the title is a worksheet's
	separator   rune   // 0 in a workbook
	plate       bool   // the records are the wells of its plate grids
	records     []record
	err         error // what ended the reading early
	cells       int
	nextLine    int // after the last record
}

func (s *sheet) String() string {
	if s.title == "" {
		return s.file
	}
	return fmt.Sprintf("%s, sheet %q", s.file, s.title)
}

// A record is a row that is not empty.
type record struct {
	line             int
	cells            []string
	afterGap, hidden bool
}

func (r record) cell(i int) string {
	if i < len(r.cells) {
		return r.cells[i]
	}
	return ""
}

// first returns the place of the first cell that is not empty, or -1.
func (r record) first() int {
	return slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" })
}

// text returns that cell.
func (r record) text() string { return r.cells[r.first()] }

func (r record) filled() (n int) {
	for _, cell := range r.cells {
		n += min(len(cell), 1)
	}
	return n
}

// add keeps a row unless it is empty, and reports whether there is room for more.
func (s *sheet) add(r record) bool {
	next := r.line + 1
	for i, cell := range r.cells {
		if r.cells[i] = strings.TrimFunc(cell, invisible); s.separator != 0 {
			next += strings.Count(cell, "\n")
		}
	}
	if r.first() >= 0 {
		r.afterGap, s.nextLine = r.line > s.nextLine, next
		s.records = append(s.records, r)
	}
	s.cells += len(r.cells)
	if err := CheckSize(len(s.records), len(r.cells), s.cells); err != nil {
		s.err = fmt.Errorf("%v: %w", s, err)
	}
	return s.err == nil
}

// load returns every way to read a file as cells. The header decides among them.
func load(name string, data []byte) ([]*sheet, error) {
	switch {
	case len(data) > MaxBytes:
		return nil, fmt.Errorf("%s: a table may be up to %d MB; split it", name, MaxBytes>>20)
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return loadWorkbook(name, data)
	case bytes.HasPrefix(data, []byte("\xD0\xCF\x11\xE0")):
		return nil, fmt.Errorf("%s: this is an old .xls workbook, or one with a password; save it as plain .xlsx or CSV", name)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	text := strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n")
	var sheets []*sheet
	for _, separator := range ",;\t" {
		if separator == ',' || strings.ContainsRune(text, separator) {
			sheets = append(sheets, split(name, text, separator))
		}
	}
	return sheets, nil
}

func split(name, text string, separator rune) *sheet {
	s := &sheet{file: name, separator: separator}
	source := &io.LimitedReader{R: strings.NewReader(text)}
	r := csv.NewReader(source)
	r.Comma, r.FieldsPerRecord = separator, -1
	r.TrimLeadingSpace = separator != '\t' // which would swallow empty cells
	for {
		start := r.InputOffset()
		source.N = maxRowBytes // a row is split whole, which takes many times its size
		cells, err := r.Read()
		if source.N == 0 {
			s.err = fmt.Errorf("%s, row %d: a row may be up to %d MB and %d columns; is a line end or a closing quotation mark missing?",
				name, 1+strings.Count(text[:start], "\n"), maxRowBytes>>20, maxColumns)
			return s
		}
		if fault, ok := errors.AsType[*csv.ParseError](err); ok {
			// A stray quote within a line is harmless, as in `2" wafer`. One
			// that is never closed would swallow the rows after it.
			raw := strings.Trim(text[start:r.InputOffset()], "\n")
			if cells, err = splitLoosely(raw, r); err != nil {
				s.err = fmt.Errorf("%s, row %d: a quotation mark is opened and not closed", name, fault.StartLine)
				return s
			}
			if !s.add(record{line: fault.StartLine, cells: cells}) {
				return s
			}
			continue
		}
		if err != nil {
			return s
		}
		for i, cell := range cells {
			if strings.HasPrefix(cell, "'") && looksLikeFormula(cell) {
				cells[i] = cell[1:]
			}
		}
		if line, _ := r.FieldPos(0); !s.add(record{line: line, cells: cells}) {
			return s
		}
	}
}

// splitLoosely reads one line in which quotes may stand inside unquoted cells.
func splitLoosely(line string, like *csv.Reader) ([]string, error) {
	r := csv.NewReader(strings.NewReader(line + "\n"))
	r.Comma, r.TrimLeadingSpace, r.LazyQuotes = like.Comma, like.TrimLeadingSpace, true
	cells, err := r.Read()
	if strings.Contains(strings.Join(cells, ""), "\n") {
		return nil, io.ErrUnexpectedEOF
	}
	return cells, err
}
