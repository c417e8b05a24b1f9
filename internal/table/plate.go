package table

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A plate has up to 52 by 72 wells. A sheet with very many grids is a time course, and no table of results.
const maxGrids, maxPlateWidth = 200, 72

var wellName = regexp.MustCompile(`^[Aa]?[A-Za-z]\d\d?$`)

// plates returns the plate grids of each sheet as a table, with a row for each
// well and a column for each grid. It needs a wanted column whose names are wells.
func plates(sheets []*sheet, w *wanted) (tables []*sheet) {
	wells := slices.IndexFunc(w.columns, func(c Column) bool {
		return !c.Optional && len(c.Names) > 0 && !slices.ContainsFunc(c.Names, func(name string) bool { return !wellName.MatchString(name) })
	})
	if wells < 0 {
		return nil
	}
	for _, s := range sheets {
		if grids := findGrids(s.records); grids != nil && len(grids) < maxGrids {
			table := &sheet{file: s.file, title: s.title, separator: s.separator, plate: true, err: s.err}
			table.addWells(grids, w, w.columns[wells].Key)
			tables = append(tables, table)
		}
	}
	return tables
}

// A grid is a row of the numbers 1, 2, 3… over rows that begin with A, B, C…
type grid struct {
	above   []record // back to the grids before
	head    record
	rows    []gridRow
	letters int // the column that holds them
	width   int
	// from and to are the columns in which its title may stand.
	from, to int
}

type gridRow struct {
	record
	letter string
}

// end is the column after the last well, which may label the row.
func (g grid) end() int { return g.letters + g.width + 1 }

func findGrids(records []record) (grids []grid) {
	after := 0
	for at := 0; at+1 < len(records) && len(grids) < maxGrids; at++ {
		var beside []grid
		height := 0
		for i, cell := range records[at].cells {
			if i == 0 || cell != "1" && cell != "01" {
				continue
			}
			if g := readGrid(records[at:], i-1); g.width > 1 && g.rows != nil {
				g.above, g.to, height = records[after:at], maxColumns, max(height, len(g.rows))
				if n := len(beside); n > 0 {
					beside[n-1].to, g.from = g.letters, g.letters
				}
				beside = append(beside, g)
			}
		}
		for _, g := range beside {
			grids, after = append(grids, g.byLabel()...), at+height+1
		}
		at += height
	}
	return grids
}

func readGrid(records []record, letters int) grid {
	g := grid{head: records[0], letters: letters}
	for n, _ := strconv.Atoi(g.head.cell(g.end())); n == g.width+1 && n <= maxPlateWidth; n, _ = strconv.Atoi(g.head.cell(g.end())) {
		g.width++
	}
	const mostRows = 52 * 20 // the letters of a plate, each with several readings
	last := ""
	for _, r := range records[1:min(len(records), 1+mostRows)] {
		switch letter := r.cell(letters); {
		case follows(letter, last):
			last = letter
		case letter != "" || last == "" || r.afterGap || r.cell(g.end()) == "":
			return g
		}
		g.rows = append(g.rows, gridRow{r, last})
	}
	return g
}

// follows reports whether a row of a plate may come after another. Rows up to P
// may be left out; a later letter out of turn is more likely a label, such as T.
func follows(letter, last string) bool {
	switch {
	case len(last) < 2 && last < "P":
		return len(letter) == 1 && "A" <= letter && letter <= "P" && letter > last
	case last == "Z":
		return letter == "AA"
	}
	end := len(last) - 1
	return last != "AZ" && letter == last[:end]+string(rune(last[end]+1))
}

// byLabel parts a grid that has several lines for each letter, such as one for each wavelength.
func (g grid) byLabel() (parts []grid) {
	if len(g.rows) < 2 || g.rows[1].letter != g.rows[0].letter {
		return []grid{g}
	}
	for _, r := range g.rows {
		i := slices.IndexFunc(parts, func(p grid) bool { return p.rows[0].cell(g.end()) == r.cell(g.end()) })
		if i < 0 || parts[i].rows[len(parts[i].rows)-1].letter == r.letter {
			i, parts = len(parts), append(parts, g)
			parts[i].rows = nil
		}
		parts[i].rows = append(parts[i].rows, r)
	}
	return parts
}

// overflows reports whether a row has numbers beyond the last column. A label
// there, such as a wavelength, stands in every row.
func (g grid) overflows(r gridRow) bool {
	end := g.end()
	return isNumeric(r.cell(end)) && (end+1 < g.to && r.cell(end+1) != "" || slices.ContainsFunc(g.rows, func(other gridRow) bool { return other.cell(end) != r.cell(end) }))
}

// title returns what the grid holds: the text in its corner, to its right or just
// above it. Only a grid with none of these goes by a setting such as "Label: OD".
func (g grid) title(w *wanted, wells string) string {
	keep := func(texts ...string) []string {
		return slices.DeleteFunc(texts, func(text string) bool { return !strings.ContainsFunc(text, inWord) || fold(text) == fold(wells) })
	}
	own := keep(g.head.cell(g.letters))
	if g.end() < g.to {
		own = append(own, keep(g.rows[0].cell(g.end()))...)
	}
	var settings []string
	for i, r := range slices.Backward(g.above) {
		switch texts := keep(slices.Clone(r.cells[min(g.from, len(r.cells)):min(g.to, len(r.cells))])...); {
		case len(texts) == 1 && i == len(g.above)-1 && !strings.Contains(texts[0], ":"):
			own = append(own, texts[0])
		case len(texts) == 1 || len(texts) == 2:
			settings = append(settings, texts[len(texts)-1])
		}
	}
	if len(own) == 0 {
		own = settings
	}
	for _, text := range own {
		for _, title := range []string{text, strings.TrimSpace(text[strings.LastIndex(text, ":")+1:])} {
			if w.answers(title) {
				return title
			}
		}
	}
	return append(own, "")[0]
}

func (s *sheet) addWells(grids []grid, w *wanted, key string) {
	s.records = []record{{line: grids[0].head.line, cells: []string{key}}}
	places := map[string]int{}
	for i, g := range grids {
		s.records[0].cells = append(s.records[0].cells, g.title(w, key))
		for _, r := range g.rows {
			if s.separator == ',' && g.overflows(r) {
				s.err = fmt.Errorf("%v, row %d: more values than the plate has columns; put quotes around any number with a decimal comma", s, r.line)
			}
			for n := 1; n <= g.width; n++ {
				well, cell := fmt.Sprint(r.letter, n), r.cell(g.letters+n)
				if cell == "" {
					continue
				}
				if places[well] == 0 {
					places[well] = len(s.records)
					s.records = append(s.records, record{line: r.line, cells: append([]string{well}, make([]string, len(grids))...)})
				}
				s.records[places[well]].cells[1+i] = cell
			}
		}
	}
}
