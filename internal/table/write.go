package table

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"

	"labagent/spec"
)

// Write writes a table as "csv" or "xlsx". A nil cell is blank. Text stays
// text: a spreadsheet never runs it as a formula.
func Write(w io.Writer, format string, header []string, rows iter.Seq[[]*spec.Value]) error {
	switch format {
	case "csv":
		return writeCSV(w, header, rows)
	case "xlsx":
		return writeWorkbook(w, header, rows)
	}
	return fmt.Errorf("a table is written as csv or xlsx, not %q", format)
}

// looksLikeFormula reports whether text needs an apostrophe before it in a CSV
// file. Text that has one already gets another, so that reading can drop one.
func looksLikeFormula(text string) bool {
	return strings.IndexAny(strings.TrimLeft(text, "' \t\r\n"), "=+-@") == 0
}

func writeCSV(w io.Writer, header []string, rows iter.Seq[[]*spec.Value]) error {
	asText := func(text string) string {
		if looksLikeFormula(text) {
			return "'" + text
		}
		return text
	}
	var buffer bytes.Buffer
	out := csv.NewWriter(&buffer)
	cells := make([]string, len(header))
	for i, heading := range header {
		cells[i] = asText(heading)
	}
	_ = out.Write(cells) // a buffer cannot fail
	for row := range rows {
		clear(cells)
		for i, value := range row {
			switch {
			case value == nil:
			case value.IsText():
				cells[i] = asText(value.String())
			default:
				cells[i] = value.String()
			}
		}
		_ = out.Write(cells)
	}
	out.Flush()
	// Excel needs a byte-order mark to read µ and °, but it trips up scripts,
	// so plain ASCII goes without.
	if utf8.RuneCount(buffer.Bytes()) != buffer.Len() {
		if _, err := io.WriteString(w, "\uFEFF"); err != nil {
			return err
		}
	}
	_, err := buffer.WriteTo(w)
	return err
}

func writeWorkbook(w io.Writer, header []string, rows iter.Seq[[]*spec.Value]) error {
	book := excelize.NewFile()
	defer book.Close()
	out, err := startSheet(book, header)
	if err != nil {
		return err
	}
	line := 1
	for row := range rows {
		cells := make([]any, len(row))
		for i, value := range row {
			switch {
			case value == nil:
			case value.IsText():
				cells[i] = value.String()
			default:
				cells[i] = value.Float()
			}
		}
		line++
		if err := out.SetRow(fmt.Sprint("A", line), cells); err != nil {
			return err
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return book.Write(w)
}

// startSheet writes a bold header that stays in view, over columns that fit it.
func startSheet(book *excelize.File, header []string) (*excelize.StreamWriter, error) {
	out, err := book.NewStreamWriter(book.GetSheetName(0))
	if err != nil {
		return nil, err
	}
	bold, err := book.NewStyle(&excelize.Style{Font: &excelize.Font{Bold: true}})
	if err != nil {
		return nil, err
	}
	cells := make([]any, len(header))
	for i, heading := range header {
		cells[i] = excelize.Cell{StyleID: bold, Value: heading}
		if err := out.SetColWidth(i+1, i+1, float64(min(max(len(heading)+3, 12), 40))); err != nil {
			return nil, err
		}
	}
	if err := out.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}); err != nil {
		return nil, err
	}
	return out, out.SetRow("A1", cells)
}
