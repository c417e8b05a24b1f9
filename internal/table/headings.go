package table

import (
	"fmt"
	"slices"
	"strings"
)

// wanted holds the columns that a caller wants, by the names that they answer to.
type wanted struct {
	columns []Column
	names   map[string][]naming // by folded name
}

// A naming is a name for a wanted column. The one with the lowest tier is preferred.
type naming struct {
	column int
	name   string
	tier   int
}

// unaskedTier is that of a column which the bench file does not name, and which gives way to all that it does.
const unaskedTier = 10

func indexNames(want []Column) *wanted {
	w := &wanted{want, map[string][]naming{}}
	for i, c := range want {
		names := append([]string{c.Key}, c.further...)
		if c.Alias != "" {
			names = []string{c.Alias, c.Key}
		} else if c.further == nil {
			names = append(names, c.Key[strings.LastIndex(c.Key, ".")+1:])
		}
		for tier, name := range names {
			if c.role == uncertainty && c.Alias == "" {
				tier += unaskedTier
			}
			w.names[fold(name)] = append(w.names[fold(name)], naming{i, name, tier})
		}
	}
	return w
}

// A claim is one way in which a heading names a wanted column.
type claim struct {
	naming
	index int
	unit  string
	rank  int // the lowest is the surest
}

// How a heading stands to its column's unit, surest first.
const (
	unitConfirmed = iota
	unitAbsent
	unitOther
	unitWays
)

// claims lists the wanted columns that a heading may name, as it is or with a unit after the name.
func (w *wanted) claims(index int, heading string) (claims []claim) {
	add := func(name, unit string) {
		for _, n := range w.names[fold(name)] {
			c, way, loose := w.columns[n.column], unitAbsent, 1
			switch {
			case unit != "" && !c.takes(unit), keyCaseMatters(n.name, name):
				continue
			case unit != "" && sameUnit(unit, c.Unit):
				way = unitConfirmed
			case unit != "":
				way = unitOther
			}
			if name == n.name {
				loose = 0
			}
			rank := 1 + 2*(n.tier*unitWays+way) + loose
			if heading == n.name && n.tier == 0 {
				rank = 0
			}
			claims = append(claims, claim{n, index, unit, rank})
		}
	}
	if heading != "" {
		add(heading, "")
	}
	if strings.ContainsAny(heading, ")]/,% ") {
		if name, unit := splitUnit(heading); unit != "" {
			add(name, unit)
		}
	}
	// Without brackets a letter could be anything, as in "Pump A", so there the bench file must name the unit.
	if at := strings.LastIndexAny(heading, " _"); at > 0 {
		name, unit := heading[:at], heading[at+1:]
		if strings.ContainsAny(unit, "°µμ/") || slices.ContainsFunc(w.names[fold(name)], func(n naming) bool { return sameUnit(unit, w.columns[n.column].Unit) }) {
			add(name, unit)
		}
	}
	if name, found := strings.CutPrefix(heading, "%"); found {
		add(name, "%")
	}
	return claims
}

func (w *wanted) answers(heading string) bool { return len(w.claims(0, heading)) > 0 }

// keyCaseMatters is caseMatters for a heading. Keys are mostly written in small
// letters, which then say nothing: mn is Mn, and t_res is T_res.
func keyCaseMatters(key, heading string) bool {
	return (key != strings.ToLower(key) || isSymbol(key) || isChemical(key)) && caseMatters(key, heading)
}

// match pairs headings with columns, the surest pairs first.
func (w *wanted) match(s *sheet, at int, headings []string) *header {
	h := &header{sheet: s, at: at, headings: headings, wanted: w}
	var claims []claim
	for i, heading := range headings {
		claims = append(claims, w.claims(i, heading)...)
	}
	slices.SortStableFunc(claims, func(a, b claim) int { return a.rank - b.rank })
	byColumn, byIndex := map[int]claim{}, map[int]claim{}
	for _, c := range claims {
		first, placed := byColumn[c.column]
		other, used := byIndex[c.index]
		switch {
		case !placed && !used:
			byColumn[c.column], byIndex[c.index] = c, c
			h.fields = append(h.fields, field{Column: w.columns[c.column], index: c.index, heading: headings[c.index], claim: c})
		case !used && first.rank == c.rank:
			h.doubt = h.twoColumns(first, c.index)
		case !placed && other.rank == c.rank:
			byColumn[c.column] = c
			h.doubt = fmt.Errorf("%v, row %d, %s: this could be %s or %s; write the whole key", s, h.row().line, columnName(c.index, headings[c.index]), w.columns[other.column].Key, w.columns[c.column].Key)
		}
	}
	for i, c := range w.columns {
		if _, placed := byColumn[i]; !placed && !c.Optional {
			h.missing = append(h.missing, c)
		}
	}
	slices.SortFunc(h.fields, func(a, b field) int { return a.index - b.index })
	return h
}

func (h *header) twoColumns(first claim, second int) error {
	key := h.wanted.columns[first.column].Key
	if h.sheet.plate {
		return fmt.Errorf("%v: two plate grids could be %s; give them different titles", h.sheet, key)
	}
	a, b := min(first.index, second), max(first.index, second)
	return fmt.Errorf("%v, row %d: %s could be %s or %s; rename one, or give the right heading as `column` in the bench file",
		h.sheet, h.row().line, key, columnName(a, h.headings[a]), columnName(b, h.headings[b]))
}

// unused lists the places of the headings that serve nothing.
func (h *header) unused() (indexes []int) {
	used := map[int]bool{}
	for _, f := range h.fields {
		used[f.index] = true
		for _, i := range f.unitColumns {
			used[i] = true
		}
	}
	for i, heading := range h.headings {
		if heading != "" && !used[i] {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// checkRivals refuses a heading with a unit that the bench file does not confirm,
// while another has the name too: "Yield (mg)" beside "Isolated yield (%)".
func (h *header) checkRivals(rows []record) error {
	unused := h.unused()
	for _, f := range h.fields {
		if f.claim.unit == "" || h.wanted.columns[f.claim.column].Unit != "" {
			continue
		}
		name := " " + fold(f.claim.name) + " "
		for _, i := range unused {
			other := " " + fold(h.headings[i]) + " "
			if strings.Contains(other, name) && !aboutAnother.MatchString(strings.Replace(other, name, " ", 1)) &&
				(f.Text || slices.ContainsFunc(rows, func(r record) bool { return isNumeric(r.cell(i)) })) {
				return h.twoColumns(f.claim, i)
			}
		}
	}
	return nil
}
