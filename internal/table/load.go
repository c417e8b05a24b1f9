package table

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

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
	s := &sheet{source: name, separator: separator}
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
			if !s.add(fault.StartLine, cells) {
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
		if line, _ := r.FieldPos(0); !s.add(line, cells) {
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

func loadWorkbook(name string, data []byte) ([]*sheet, error) {
	// Equal limits keep the library from writing temporary files.
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: maxUnzipped, UnzipXMLSizeLimit: maxUnzipped})
	if err != nil {
		return nil, fmt.Errorf("%s: not a readable xlsx workbook of up to %d MB unpacked: %w", name, maxUnzipped>>20, err)
	}
	defer book.Close()
	if err := showEveryDigit(book); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var sheets []*sheet
	cells := 0
	for _, title := range book.GetSheetList() {
		if visible, _ := book.GetSheetVisible(title); !visible {
			continue
		}
		s := &sheet{source: fmt.Sprintf("%s, sheet %q", name, title), cells: cells}
		if err := s.fill(book, title); err != nil {
			return nil, fmt.Errorf("%s: %w", s.source, err)
		}
		if s.err != nil {
			return nil, s.err
		}
		sheets, cells = append(sheets, s), s.cells
	}
	if len(sheets) == 0 {
		return nil, fmt.Errorf("%s: no worksheet found; save it as .xlsx or CSV", name)
	}
	return sheets, nil
}

func (s *sheet) fill(book *excelize.File, title string) error {
	rows, err := book.Rows(title)
	if err != nil {
		return err
	}
	for line := 1; rows.Next(); line++ {
		cells, err := rows.Columns()
		if err != nil {
			return err
		}
		if !s.add(line, cells) {
			break
		}
	}
	return rows.Close()
}

// formatLiterals matches what a number format only prints or is styled with.
var formatLiterals = regexp.MustCompile(`(?i)"[^"]*"|[\\_*].|\[[^\]]*\]|general`)

// showEveryDigit drops the number formats that only round or decorate. Those
// of percentages and dates stay, because 85% is stored as 0.85, and a 1.5 that
// the spreadsheet took for the first of May as a count of days.
func showEveryDigit(book *excelize.File) error {
	if book.Styles.CellXfs == nil {
		return nil
	}
	style, err := book.NewStyle(&excelize.Style{CustomNumFmt: new("0.000000000000%")})
	if err != nil {
		return err
	}
	styles := book.Styles.CellXfs.Xf
	percentage := styles[style].NumFmtID
	codes := map[int]string{9: "%", 10: "%"} // built in, as are the ranges of dates below
	for _, format := range book.Styles.NumFmts.NumFmt {
		codes[format.NumFmtID] = strings.ToLower(formatLiterals.ReplaceAllString(format.FormatCode, ""))
	}
	for i := range styles {
		switch id := *cmp.Or(styles[i].NumFmtID, new(0)); {
		case strings.Contains(codes[id], "%"):
			styles[i].NumFmtID = percentage
		case strings.ContainsAny(codes[id], "ymdhs"), 14 <= id && id <= 22, 45 <= id && id <= 47:
		case 27 <= id && id <= 36, 50 <= id && id <= 58, 71 <= id && id <= 81:
			styles[i].NumFmtID = new(22) // the library shows no local date without being told the country
		default:
			styles[i].NumFmtID = new(-1) // no format at all: even General rounds
		}
	}
	return nil
}
