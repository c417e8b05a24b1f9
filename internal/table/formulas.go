package table

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/xuri/excelize/v2"
)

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
