package table

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Titles and export details may come first, but the header is within so many rows and cells.
const (
	headerWithin      = 1000
	headerWithinCells = 200_000
)

// A header is a row of a sheet, or two read as one, matched against the wanted columns.
type header struct {
	sheet    *sheet
	at       int // of its last row, in sheet.records
	headings []string
	wanted   *wanted
	fields   []field
	missing  []Column
	doubt    error
	reading  *Reading
}

// findHeader returns the row that names the most wanted columns.
func findHeader(sheets []*sheet, want []Column) (*header, error) {
	w := indexNames(want)
	var best, rival *header
	for _, s := range slices.Concat(sheets, plates(sheets, w)) {
		for at, cells := 0, 0; at < min(len(s.records), headerWithin) && cells < headerWithinCells; at++ {
			cells += len(s.records[at].cells)
			h := w.match(s, at, s.records[at].cells)
			switch {
			case best == nil || h.outranks(best):
				best, rival = h, nil
			case s.title != best.sheet.title && !best.outranks(h):
				rival = h
			}
		}
	}
	switch {
	case best == nil && sheets[0].err != nil:
		return nil, sheets[0].err
	case best == nil:
		return nil, fmt.Errorf("%v: the table is empty", sheets[0])
	case best.sheet.err != nil:
		return nil, best.sheet.err
	}
	best = best.withSecondRow()
	switch {
	case len(best.missing) > 0:
		return nil, best.missingError()
	case rival != nil:
		return nil, fmt.Errorf("%v has the wanted columns, and so has %v; hide or remove one of the two", best.sheet, rival.sheet)
	}
	return best, best.doubt
}

func (h *header) row() record { return h.sheet.records[h.at] }

func (h *header) outranks(other *header) bool {
	if lead := cmp.Or(len(h.fields)-len(other.fields), len(other.missing)-len(h.missing)); lead != 0 {
		return lead > 0
	}
	// With nothing to go by, the widest row makes the most helpful message.
	return len(h.fields) == 0 && h.row().filled() > other.row().filled()
}

// withSecondRow joins the header to the row above or below, if that names more
// columns, or names them more surely: "Product" over "Area" is "Product Area".
func (h *header) withSecondRow() *header {
	best := h
	for at := max(h.at, 1); at <= h.at+1 && at < len(h.sheet.records); at++ {
		joined := h.wanted.match(h.sheet, at, h.wanted.join(h.sheet.records[at-1], h.sheet.records[at]))
		if cmp.Or(len(joined.fields)-len(best.fields), best.ranks()-joined.ranks()) > 0 {
			best = joined
		}
	}
	return best
}

func (h *header) ranks() (sum int) {
	for _, f := range h.fields {
		sum += f.claim.rank
	}
	return sum
}

func (w *wanted) join(upper, lower record) []string {
	headings := make([]string, max(len(upper.cells), len(lower.cells)))
	group := "" // it stands in the first of its columns only
	for i := range headings {
		group = cmp.Or(upper.cell(i), group)
		switch below := lower.cell(i); {
		case below == "":
			headings[i] = upper.cell(i)
		case isUnit(below):
			headings[i] = group + " (" + unbracketed(below) + ")"
		case w.answers(group+" "+below) || !w.answers(below):
			headings[i] = strings.TrimSpace(group + " " + below)
		default:
			headings[i] = below
		}
	}
	return headings
}

func (h *header) missingError() error {
	var keys []string
	for _, c := range h.missing {
		keys = append(keys, c.String())
	}
	return h.lacks(strings.Join(keys, ", "))
}

// lacks is the error for columns that the header does not name.
func (h *header) lacks(keys string) error {
	if h.sheet.plate {
		return fmt.Errorf("%v: no plate grid for %s; the grids' titles are %.400q; write the name in the grid's corner, or give its title as `column` in the bench file", h.sheet, keys, h.headings[1:])
	}
	found, advice := strings.Join(h.headings, ", "), "rename the heading, or give it as `column` in the bench file"
	switch {
	case len(h.missing) > 0 && h.missing[0].role == runLabel && h.missing[0].further != nil:
		advice = "rename the heading to " + h.missing[0].Key
	case garbled(found):
		advice = errEncoding.Error()
	}
	return fmt.Errorf("%v: no column for %s; row %d has %.400q; %s", h.sheet, keys, h.row().line, found, advice)
}
