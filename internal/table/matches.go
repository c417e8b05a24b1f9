package table

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"labagent/optimizer/domain"
	"labagent/spec"
)

// Match is a row of late results, with the value that says which run it is for.
type Match struct {
	Line   int
	Key    spec.Value
	Values spec.Values // never empty
}

// Matches reads the key column, such as vial.number, with whichever of the
// outputs the table has. Rows without values are passed over, as are
// blanks and standards but for the key's Controls, and two rows with one key are refused.
func Matches(name string, data []byte, key Column, outputs []domain.Output, terms Terms) ([]Match, *Reading, error) {
	key.role, key.further, key.mayBeZero = runLabel, labelNames(key.Key), false
	terms.Sources = nil
	values := slices.DeleteFunc(terms.valueColumns(outputs), func(c Column) bool { return c.Key == key.Key })
	h, records, err := locate(name, data, append([]Column{key}, values...))
	if err != nil {
		return nil, nil, err
	}
	if len(h.fields) < 2 {
		h.missing = slices.DeleteFunc(values, func(c Column) bool { return c.role == uncertainty })
		return nil, nil, h.missingError()
	}
	var matches []Match
	var bad faults
	lines := map[spec.Value]int{}
	err = h.scan(records, func(row Row) {
		m := Match{row.Line, row.Values[key.Key], maps.Clone(row.Values)}
		delete(m.Values, key.Key)
		for _, name := range terms.dropCalculated(m.Values) {
			h.reading.Remark(m.Line, name+" is calculated, and not taken from the table")
		}
		if len(m.Values) == 0 {
			h.reading.PassOver(m.Line, "no result yet")
			return
		}
		if first, doubled := lines[m.Key]; doubled {
			bad.addf("%v, row %d: %s %v is also in row %d; keep one of the two", h.sheet, m.Line, key.Key, m.Key, first)
		}
		lines[m.Key] = m.Line
		matches = append(matches, m)
	})
	if err = cmp.Or(err, bad.err()); err != nil {
		return nil, nil, err
	}
	return matches, h.reading, nil
}

// dropCalculated removes the values that follow from a row's others, and returns their
// keys. In a sheet that was corrected in part, they would hide the correction.
func (t Terms) dropCalculated(values spec.Values) (dropped []string) {
	follows := map[string]bool{}
	for _, f := range t.Formulas {
		follows[f.Key] = !slices.ContainsFunc(f.From, func(name string) bool { _, given := values[name]; return !given && !follows[name] })
		if _, given := values[f.Key]; given && follows[f.Key] {
			delete(values, f.Key)
			dropped = append(dropped, f.Key)
		}
	}
	return dropped
}

// labelNames lists what instruments call a label's column, the likeliest first.
// A column "Vial" is vial.number, but a column "Number" could count anything.
func labelNames(key string) []string {
	task, last, _ := strings.CutLast(key, ".")
	switch task = task[strings.LastIndex(task, ".")+1:]; { // in a routine it is draw.vial
	case key == "id":
		return []string{"run id", "run"}
	case last == "number":
		return []string{task + " no", task + " nr", task + " #", task + "#", task}
	case last == "well":
		return []string{"well", "well id", "well position", "position", task}
	case last == "name":
		return []string{"sample name", "samplename", "injection name", "name", "sample", "sample id", task}
	}
	return nil
}
