package table

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var controlTitle = regexp.MustCompile(`(?i)^\[?(blanks?|standards?|calibration|qc)( (\d+|curve|table))?[\]:]?$`)

// ownSections keeps the rows that belong under the header. Instruments follow
// their results with further sections, while people part one table with empty
// rows and titles, or join tables end to end.
func (h *header) ownSections(records []record) ([]record, error) {
	var own []record
	above := ""
	if h.at > 0 && h.sheet.records[h.at-1].filled() == 1 {
		above = h.sheet.records[h.at-1].text()
	}
	// Another table lasts until the header comes again, and blanks or standards until the next title.
	inOther, title := false, ""
	inControls := controlTitle.MatchString(above) && slices.ContainsFunc(records, h.repeatedBy)
	for len(records) > 0 {
		first := records[0]
		n := 1
		if h.isTitle(first) {
			title, records = first.text(), records[1:]
			inControls = controlTitle.MatchString(title)
			h.reading.PassOver(first.line, "a title or a remark")
			continue
		}
		if h.repeatedBy(first) {
			if inOther, inControls = false, controlTitle.MatchString(title); !inControls && isBracketed(title) && own != nil {
				return nil, h.secondTable(first)
			}
			title, records = "", records[1:]
			h.reading.PassOver(first.line, "the header again")
			continue
		}
		for n < len(records) && !records[n].afterGap && !h.isTitle(records[n]) && !h.repeatedBy(records[n]) {
			n++
		}
		section := records[:n]
		headed := own != nil && (title != "" || first.afterGap) && h.isHeader(first)
		if headed && !inControls && len(h.wanted.match(h.sheet, h.at, first.cells).fields) >= len(h.fields) {
			return nil, h.secondTable(first)
		}
		// Square brackets mark an instrument's sections, but people also write [Ni] over some experiments.
		marked := isBracketed(title) && !inControls && (isBracketed(above) || !slices.ContainsFunc(section, h.complete))
		inOther = inOther || own != nil && marked || headed && (title != "" || h.sharesHeading(first))
		if inOther || inControls || (headed || title != "" && own != nil) && !slices.ContainsFunc(section, h.fits) {
			for _, r := range section {
				h.reading.PassOver(r.line, "another section of the file")
			}
		} else {
			own = append(own, section...)
		}
		title, records = "", records[n:]
	}
	return own, nil
}

func (h *header) secondTable(r record) error {
	return fmt.Errorf("%v: rows %d and %d each begin a table with the wanted columns; remove one, or join them under one header", h.sheet, h.row().line, r.line)
}

func isBracketed(title string) bool {
	return strings.HasPrefix(title, "[") && strings.HasSuffix(title, "]")
}

// isTitle reports whether a row is a remark that is set off from the rows above.
func (h *header) isTitle(r record) bool {
	return (r.afterGap || isBracketed(r.text())) && h.isRemark(r)
}

// isRemark reports whether a row is one cell of text, at the left, and no start of an experiment.
func (h *header) isRemark(r record) bool {
	return r.filled() == 1 && r.first() <= h.row().first() && h.row().filled() > 1 && !isNumeric(r.text()) && !h.fits(r)
}

func (h *header) repeatedBy(r record) bool {
	for i := range max(len(r.cells), len(h.row().cells)) {
		if r.cell(i) != h.row().cell(i) {
			return false
		}
	}
	return true
}

// isHeader reports whether a row could head a table: several cells, and no value among them.
func (h *header) isHeader(r record) bool {
	return r.filled() > 1 && !slices.ContainsFunc(r.cells, isNumeric) && !h.fits(r)
}

func (h *header) sharesHeading(r record) bool {
	return slices.ContainsFunc(h.fields, func(f field) bool { return slices.Contains(r.cells, f.heading) })
}
