package table

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"regexp"
	"strings"

	"github.com/xuri/excelize/v2"
)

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
	markUncalculated(book)
	var sheets []*sheet
	cells := 0
	for _, title := range book.GetSheetList() {
		if visible, _ := book.GetSheetVisible(title); !visible {
			continue
		}
		s := &sheet{file: name, title: title, cells: cells}
		if err := s.fill(book); err != nil {
			return nil, fmt.Errorf("%v: %w", s, err)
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

func (s *sheet) fill(book *excelize.File) error {
	rows, err := book.Rows(s.title)
	if err != nil {
		return err
	}
	for line := 1; rows.Next(); line++ {
		hidden := rows.GetRowOpts().Hidden
		cells, err := rows.Columns()
		if err != nil {
			return err
		}
		for i, cell := range cells {
			if strings.HasSuffix(cell, "0%") && paddedPercentage.MatchString(cell) {
				cells[i] = strings.TrimSuffix(strings.TrimRight(cell, "0%"), ".") + "%"
			}
		}
		if !s.add(record{line: line, cells: cells, hidden: hidden}) {
			break
		}
	}
	return rows.Close()
}

var (
	// formatLiterals matches what a number format only prints or is styled with.
	formatLiterals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general`)
	// elapsed matches the brackets that are no styling: [h], [mm] and [s] count a duration.
	elapsed          = regexp.MustCompile(`\[(h+|m+|s+)\]`)
	paddedPercentage = regexp.MustCompile(`^-?\d+\.\d{12}%$`)
)

// showEveryDigit drops the number formats that only round or decorate.
// Percentages, dates and times each get one that shows what they are, because
// 85% is stored as 0.85, and 20 minutes or the first of May as a count of days.
func showEveryDigit(book *excelize.File) error {
	if book.Styles.CellXfs == nil {
		return nil
	}
	var percentage, date, time *int
	for code, id := range map[string]**int{"0.000000000000%": &percentage, "yyyy-mm-dd": &date, "[h]:mm:ss": &time} {
		style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &code})
		if err != nil {
			return err
		}
		*id = book.Styles.CellXfs.Xf[style].NumFmtID
	}
	codes := map[int]string{9: "%", 10: "%"} // built in, as are the ranges of times and dates below
	for _, format := range book.Styles.NumFmts.NumFmt {
		codes[format.NumFmtID] = formatLiterals.ReplaceAllString(elapsed.ReplaceAllString(strings.ToLower(format.FormatCode), "h"), "")
	}
	styles := book.Styles.CellXfs.Xf
	for i := range styles {
		switch id := *cmp.Or(styles[i].NumFmtID, new(0)); {
		case strings.Contains(codes[id], "%"):
			styles[i].NumFmtID = percentage
		case strings.ContainsAny(codes[id], "hs") && !strings.ContainsAny(codes[id], "yd"), 18 <= id && id <= 21, 45 <= id && id <= 47:
			styles[i].NumFmtID = time
		case strings.ContainsAny(codes[id], "ymd"), 14 <= id && id <= 22, 27 <= id && id <= 36, 50 <= id && id <= 58, 71 <= id && id <= 81:
			styles[i].NumFmtID = date
		default:
			styles[i].NumFmtID = new(-1) // no format at all: even General rounds
		}
	}
	return nil
}

// uncalculated stands in a cell for a formula that has no value yet.
const uncalculated = "#UNCALCULATED"

// markUncalculated rewrites the cells whose formulas have no value, because the
// library's stream of rows does not tell them from empty cells or zeros.
//
// A script saves a formula with no value, or with 0, and asks for a calculation
// on opening. LibreOffice keeps those zeros and drops the request. So in their
// workbooks a column's formulas count as uncalculated if all of them give 0.
func markUncalculated(book *excelize.File) {
	made, _ := book.GetAppProps()
	calculation, _ := book.GetCalcProps()
	doubtZeros := made != nil && strings.HasPrefix(made.Application, "LibreOffice") || *cmp.Or(calculation.FullCalcOnLoad, new(false))
	for name, content := range book.Pkg.Range {
		if part, _ := content.([]byte); strings.HasPrefix(fmt.Sprint(name), "xl/worksheets/") && bytes.Contains(part, []byte("f>")) {
			book.Pkg.Store(name, withMarks(part, doubtZeros))
		}
	}
}

func withMarks(worksheet []byte, doubtZeros bool) []byte {
	type cell struct {
		Place    string  `xml:"r,attr"`
		Type     string  `xml:"t,attr"`
		Formula  *string `xml:"f"`
		Value    *string `xml:"v"`
		from, to int64
		zero     bool
	}
	column := func(c cell) string { return strings.TrimRight(c.Place, "0123456789") }
	var doubted []cell
	calculated := map[string]bool{}
	for decoder := xml.NewDecoder(bytes.NewReader(worksheet)); ; {
		c := cell{from: decoder.InputOffset()}
		token, err := decoder.Token()
		if err != nil {
			break // what is wrong with the XML is for the library to say
		}
		if start, _ := token.(xml.StartElement); start.Name.Local != "c" || decoder.DecodeElement(&c, &start) != nil || c.Formula == nil {
			continue
		}
		c.to, c.zero = decoder.InputOffset(), c.Value != nil && *c.Value == "0"
		switch {
		case c.Value == nil, *c.Value == "" && c.Type != "str", c.zero && doubtZeros:
			doubted = append(doubted, c)
		default:
			calculated[column(c)] = true
		}
	}
	var marked []byte
	done := int64(0)
	for _, c := range doubted {
		if !c.zero || !calculated[column(c)] {
			marked, done = fmt.Appendf(append(marked, worksheet[done:c.from]...), `<c r=%q t="str"><v>%s</v></c>`, c.Place, uncalculated), c.to
		}
	}
	return append(marked, worksheet[done:]...)
}
