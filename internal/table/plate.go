package table

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

var wellName = regexp.MustCompile(`^[A-Pa-p]\d\d?$`)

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
		if grids := findGrids(s.records); grids != nil && len(grids) < maxColumns {
			table := &sheet{file: s.file, title: s.title, separator: s.separator, plate: true, err: s.err}
			table.addWells(grids, w, w.columns[wells].Key)
			tables = append(tables, table)
		}
	}
	return tables
}

// A grid is a row of the numbers 1, 2, 3… over rows that begin with A, B, C…
type grid struct {
	above   []record // back to the grid before
	head    record
	rows    []record
	letters int // the column that holds them
	width   int
}

func findGrids(records []record) (grids []grid) {
	from := 0
	for at := 0; at+1 < len(records); at++ {
		g := grid{above: records[from:at], head: records[at]}
		g.letters = slices.IndexFunc(g.head.cells, func(cell string) bool { return cell == "1" || cell == "01" }) - 1
		if g.letters < 0 {
			continue
		}
		for n, _ := strconv.Atoi(g.head.cell(g.letters + 1)); n == g.width+1; n, _ = strconv.Atoi(g.head.cell(g.letters + g.width + 1)) {
			g.width++
		}
		for _, r := range records[at+1:] {
			letter := r.cell(g.letters)
			if len(letter) != 1 || letter < "A" || letter > "P" || g.rows != nil && letter <= g.rows[len(g.rows)-1].cell(g.letters) {
				break
			}
			g.rows = append(g.rows, r)
		}
		if g.width > 1 && g.rows != nil {
			at += len(g.rows)
			grids, from = append(grids, g), at+1
		}
	}
	return grids
}

// overflows reports whether a row has numbers beyond the last column. A label
// there, such as a wavelength, stands in every row.
func (g grid) overflows(r record) bool {
	end := g.letters + g.width + 1
	return isNumeric(r.cell(end)) && (r.cell(end+1) != "" || slices.ContainsFunc(g.rows, func(other record) bool { return other.cell(end) != r.cell(end) }))
}

// title returns the nearest text that names a wanted column, or else the nearest:
// in the corner, to the right of the first row, or above.
func (g grid) title(w *wanted, wells string) string {
	texts := []string{g.head.cell(g.letters), g.rows[0].cell(g.letters + g.width + 1)}
	for _, r := range slices.Backward(g.above) {
		texts = append(texts, r.cells...)
	}
	texts = slices.DeleteFunc(texts, func(text string) bool { return text == "" || fold(text) == fold(wells) })
	if i := slices.IndexFunc(texts, w.answers); i >= 0 {
		return texts[i]
	}
	return append(texts, "")[0]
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
				well, cell := fmt.Sprint(r.cell(g.letters), n), r.cell(g.letters+n)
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
