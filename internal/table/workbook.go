package table

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/xuri/excelize/v2"
)

// These stand for what is in a workbook's cell.
const (
	uncalculated = "#UNCALCULATED" // a formula that has no value yet
	struck       = "#STRUCK"       // anything that is struck through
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
	markSuperscripts(book)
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
	boundFormat      = regexp.MustCompile(`^["\\]?([<>≤≥])[^;]*$`)
	paddedPercentage = regexp.MustCompile(`^-?\d+\.\d{12}%$`)
)

// showEveryDigit drops the number formats that only round or decorate. Bounds,
// percentages, dates and times each get one that shows what they are, because
// 85% is stored as 0.85, and 20 minutes or the first of May as a count of days.
func showEveryDigit(book *excelize.File) error {
	if book.Styles.CellXfs == nil {
		return nil
	}
	codes := map[int]string{9: "%", 10: "%"} // built in, as are the ranges of times and dates in plainFormat
	if book.Styles.NumFmts != nil {
		for _, format := range book.Styles.NumFmts.NumFmt {
			codes[format.NumFmtID] = format.FormatCode
		}
	}
	ids := map[string]*int{"": new(-1)} // no format at all: even General rounds
	var plain []*int
	for _, style := range book.Styles.CellXfs.Xf {
		id, font := *cmp.Or(style.NumFmtID, new(0)), *cmp.Or(style.FontID, new(0))
		code := plainFormat(id, codes[id])
		if fonts := book.Styles.Fonts; fonts != nil && 0 <= font && font < len(fonts.Font) {
			if strike := fonts.Font[font].Strike; strike != nil && *cmp.Or(strike.Val, new(true)) {
				code = strings.Repeat(`"`+struck+`";`, 3) + `"` + struck + `"`
			}
		}
		if ids[code] == nil {
			added, err := book.NewStyle(&excelize.Style{CustomNumFmt: &code})
			if err != nil {
				return err
			}
			ids[code] = book.Styles.CellXfs.Xf[added].NumFmtID
		}
		plain = append(plain, ids[code])
	}
	for i, id := range plain { // only now, since NewStyle would take a style of -1 for any format that is new
		book.Styles.CellXfs.Xf[i].NumFmtID = id
	}
	return nil
}

// plainFormat returns the format that shows what a cell is, with every digit.
func plainFormat(id int, code string) string {
	sign := ""
	if m := boundFormat.FindStringSubmatch(code); m != nil {
		sign = `"` + m[1] + `"`
	}
	switch code = formatLiterals.ReplaceAllString(elapsed.ReplaceAllString(strings.ToLower(code), "h"), ""); {
	case strings.Contains(code, "%"):
		return sign + "0.000000000000%"
	case strings.ContainsAny(code, "hs") && !strings.ContainsAny(code, "yd"), 18 <= id && id <= 21, 45 <= id && id <= 47:
		return "[h]:mm:ss"
	case strings.ContainsAny(code, "ymd"), 14 <= id && id <= 22, 27 <= id && id <= 36, 50 <= id && id <= 58, 71 <= id && id <= 81:
		return "yyyy-mm-dd"
	case sign != "":
		return sign + "0.000000000000"
	}
	return ""
}

// superscript matches the XML before raised text.
var superscript = regexp.MustCompile(`(?s)<vertAlign val="superscript" ?/>.*?<t( [^>]*)?>`)

// markSuperscripts writes ^ before raised text, or an 8 with a footnote 1 would be 81.
func markSuperscripts(book *excelize.File) {
	for name, content := range book.Pkg.Range {
		if part, _ := content.([]byte); name != "xl/styles.xml" && bytes.Contains(part, []byte(`"superscript"`)) {
			book.Pkg.Store(name, superscript.ReplaceAll(part, []byte("$0^")))
		}
	}
}
