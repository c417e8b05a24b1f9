package table

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// body returns the rows of experiments. It settles each field's unit on the
// way, and tells the reading of every other row below the header.
func (h *header) body() ([]record, error) {
	var bad faults
	for i := range h.fields {
		f := &h.fields[i]
		bad.at(h.sheet, h.row(), f, f.adoptUnit(f.headingUnit()))
	}
	records := h.sheet.records[h.at+1:]
	for ; len(records) > 0 && h.describes(records[0]); records = records[1:] {
		h.reading.PassOver(records[0].line, "it describes the columns")
		for i := range h.fields {
			bad.at(h.sheet, records[0], &h.fields[i], h.readDescription(records[0], &h.fields[i]))
		}
	}
	records, err := h.ownSections(records)
	if err != nil {
		return nil, err
	}
	records = h.experiments(records)
	h.findUnitColumns()
	for _, r := range records {
		if h.sheet.separator != 0 && overflows(r, len(h.headings), records[0]) {
			bad.addf("%v, row %d: %d cells under a header of %d; put quotes around any cell that holds a %q, such as a number with a decimal comma",
				h.sheet, r.line, len(r.cells), len(h.headings), h.sheet.separator)
		}
		if r.hidden {
			h.reading.Remark(r.line, "hidden in the workbook, but read")
		}
		for i := range h.fields {
			f := &h.fields[i]
			for _, column := range f.unitColumns {
				if unit := r.cell(column); !isBlank(r.cell(f.index)) && !isBlank(unit) {
					bad.at(h.sheet, r, f, f.adoptUnit(unit))
				}
			}
		}
	}
	if err := h.checkRivals(records); err != nil {
		return nil, err
	}
	return records, bad.err()
}

// overflows reports whether a row has more cells than it should, which shifts
// values into the wrong columns. Some programs end every row with a separator.
func overflows(r record, width int, first record) bool {
	return len(r.cells) > width && (len(r.cells) != len(first.cells) || strings.Join(r.cells[width:], "") != "")
}

// headingUnit returns the unit in the field's heading, also where that is part of its name.
func (f *field) headingUnit() string {
	if _, unit := splitUnit(f.heading); f.claim.unit == "" && isUnit(unit) {
		return unit
	}
	return f.claim.unit
}

var typeWord = regexp.MustCompile(`(?i)^(-|–|units?|type|(meta)?data|number|numeric|float\d*|double|int\d*|integer|text|str|string|categorical|category|continuous|discrete|input|output|objective)$`)

func unbracketed(cell string) string {
	if n := len(cell) - 1; n > 0 && (cell[0] == '(' && cell[n] == ')' || cell[0] == '[' && cell[n] == ']') {
		return cell[1:n]
	}
	return cell
}

// describes reports whether a row under the header is about the columns: it has
// types or units at most where an experiment has its inputs, and no result.
func (h *header) describes(r record) bool {
	said := false
	for _, f := range h.fields {
		cell := r.cell(f.index)
		switch text := unbracketed(cell); {
		case cell == "":
		case f.vocabulary.knows(cell), f.holdsNumber(cell):
			return false
		case typeWord.MatchString(text):
			said = true
		case f.takes(text), text != cell, f.Optional:
			said = said || !f.Text
		default:
			return false
		}
	}
	return said
}

// readDescription takes a field's unit from a row that describes the columns,
// and passes over conditions such as "450 nm".
func (h *header) readDescription(r record, f *field) error {
	cell, next := r.cell(f.index), f.index+1
	switch text := unbracketed(cell); {
	case cell == "" || f.Text || typeWord.MatchString(text):
	case r.cell(next) != "" && h.row().cell(next) == "":
		return fmt.Errorf("the heading stands over %.40q and %.40q; in the bench file, give `column: %[3]s %[1]s` or `column: %[3]s %[2]s`", cell, r.cell(next), f.heading)
	case f.takes(text):
		return f.adoptUnit(text)
	case aboutAnother.MatchString(fold(text)):
		return fmt.Errorf("%.40q says that the column does not hold %s itself", cell, f.Key)
	case !isNumeric(text) && strings.ContainsAny(cell, "/(["):
		return f.adoptUnit(text)
	}
	return nil
}

// findUnitColumns finds the columns that give a field's unit row by row:
// "Conc. units" anywhere, or plain "Units" beside it.
func (h *header) findUnitColumns() {
	for _, i := range h.unused() {
		words := strings.Fields(fold(h.headings[i]))
		rest := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "unit" || word == "units" || word == "uom" })
		if len(rest) == len(words) {
			continue
		}
		of := strings.TrimPrefix(strings.Join(rest, " "), "of ")
		served := slices.IndexFunc(h.fields, func(f field) bool {
			if of != "" {
				return !f.Text && (of == fold(f.claim.name) || of == fold(f.heading))
			}
			afterNames := i == 0 || slices.ContainsFunc(h.fields, func(left field) bool { return left.Text && left.index == i-1 })
			return !f.Text && (f.index == i-1 || f.index == i+1 && afterNames)
		})
		if served >= 0 {
			h.fields[served].unitColumns = append(h.fields[served].unitColumns, i)
		}
	}
}
