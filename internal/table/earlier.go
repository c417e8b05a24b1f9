package table

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"labagent/optimizer/domain"
	"labagent/spec"
)

// Related is a table of experiments that may lack some of a domain's columns.
type Related struct {
	// Rows have only the inputs that the table has.
	Rows    iter.Seq[Result]
	Reading *Reading
	// Doubts tells of unused headings that look like a column which the table lacks.
	Doubts []string
}

// ReadRelated is [Results] for a related experiment: any input or output may be
// missing. If all inputs are, there is a reading of the header and no rows.
func ReadRelated(name string, data []byte, d *domain.Domain, terms Terms) (Related, error) {
	want := slices.Concat(terms.inputColumns(d.Inputs), terms.valueColumns(d.Outputs))
	for i := range want {
		want[i].Optional = true
	}
	sheets, err := load(name, data)
	if err != nil {
		return Related{}, err
	}
	h, err := findHeader(sheets, want)
	if err != nil {
		return Related{}, err
	}
	found := func(key string) bool {
		return slices.ContainsFunc(h.fields, func(f field) bool { return f.Key == key })
	}
	had := &domain.Domain{
		Inputs:  slices.DeleteFunc(slices.Clone(d.Inputs), func(in domain.Input) bool { return !found(in.Key) }),
		Outputs: slices.Clone(d.Outputs),
	}
	for i := range had.Outputs {
		had.Outputs[i].Objective, had.Outputs[i].Min, had.Outputs[i].Max = "", nil, nil // so that it may be missing
	}
	var r Related
	if len(had.Inputs) == 0 {
		h.begin(sheets)
		h.noteColumns()
		r.Reading = h.reading
	} else if r.Rows, r.Reading, err = Results(name, data, had, terms); err != nil {
		return Related{}, err
	}
	for _, c := range want {
		if found(c.Key) || c.role == uncertainty {
			continue
		}
		if heading := nearestHeading(c, r.Reading.Unused); heading != "" {
			r.Doubts = append(r.Doubts, fmt.Sprintf("%s has no column for %s, and its column %.80q is not used; if they are the same, rename the heading, or give it as `column` in the bench file", name, c, heading))
		}
	}
	return r, nil
}

// nearestHeading returns a heading that is nearly one of a column's names, or has that among its words.
func nearestHeading(c Column, headings []string) string {
	var names []string
	for name := range indexNames([]Column{c}).names {
		names = append(names, name)
	}
	for _, heading := range headings {
		bare, _ := splitUnit(heading)
		among := func(name string) bool { return strings.Contains(" "+fold(heading)+" ", " "+name+" ") }
		if spec.Nearest(fold(heading), names) != "" || spec.Nearest(fold(bare), names) != "" || slices.ContainsFunc(names, among) {
			return heading
		}
	}
	return ""
}

// SameUnit reports whether two texts are spellings of one unit.
func SameUnit(a, b string) bool { return sameUnit(a, b) }
