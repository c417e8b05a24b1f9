package results

import (
	"fmt"
	"slices"
	"strings"

	"labagent/internal/config"
	"labagent/internal/table"
	"labagent/journal"
	"labagent/spec"
)

// DataFile is a table of experiments.
type DataFile struct {
	Name string
	Data []byte
	// Earlier marks a campaign's own data, which uses none of its budget.
	Earlier bool
}

// Row is a run that only a table holds.
type Row struct {
	*journal.Run
	File    *DataFile
	reading *table.Reading
	line    int
}

func (r Row) Pending() bool { return r.Status == journal.Waiting }

// ReadRows reads tables as one list of runs.
func ReadRows(plan *config.Plan, files []DataFile) (rows []Row, readings []*table.Reading, err error) {
	for i, file := range files {
		results, runs, reading, err := ReadRuns(plan, file.Name, file.Data)
		if err != nil {
			return nil, readings, err
		}
		readings = append(readings, reading)
		for j := range runs {
			rows = append(rows, Row{&runs[j], &files[i], reading, results[j].Line})
		}
	}
	for later := range files {
		for earlier := range later {
			if err := checkVersions(rows, &files[earlier], &files[later]); err != nil {
				return nil, readings, err
			}
		}
	}
	if len(files) > 1 {
		rows = withoutOverlap(rows)
	}
	for i, row := range rows {
		row.ID = i + 1
	}
	return rows, readings, nil
}

// checkVersions refuses a table that repeats most of an earlier one but not all:
// adding them up would bring back what was corrected or excluded.
func checkVersions(rows []Row, earlier, later *DataFile) error {
	marks := func(row Row) (whole string, parts []string) {
		for key, value := range row.Results() {
			parts = append(parts, Fingerprint(row.Run, spec.Values{key: value}))
		}
		whole = Fingerprint(row.Run, row.Results())
		return whole, append(parts, whole)
	}
	wholes, parts := map[string]bool{}, map[string]bool{}
	for _, row := range rows {
		if row.File == later && !row.Pending() {
			whole, its := marks(row)
			for _, part := range its {
				wholes[whole], parts[part] = true, true
			}
		}
	}
	finished, repeated := 0, 0
	changed := RowsWhere(rows, func(row Row) bool {
		if row.File != earlier || row.Pending() {
			return false
		}
		whole, its := marks(row)
		if finished++; slices.ContainsFunc(its, func(part string) bool { return parts[part] }) {
			repeated++
		}
		return !wholes[whole]
	})
	if changed != "" && 2*repeated > finished {
		return fmt.Errorf("%s repeats most of %s, but differs in %s; give only the version that is right", later.Name, earlier.Name, changed)
	}
	return nil
}

// withoutOverlap counts an experiment once, however many tables have it: a table
// may be a copy of another, or that one with more rows and results. Equal rows
// within one table are replicates.
func withoutOverlap(rows []Row) []Row {
	type inFile struct {
		mark string
		file *DataFile
	}
	finished, finishedIn := map[string]*DataFile{}, map[inFile]bool{} // by inputs
	for _, row := range rows {
		if point := Fingerprint(row.Run, nil); !row.Pending() {
			finished[point], finishedIn[inFile{point, row.File}] = row.File, true
		}
	}
	kept, seen := map[string][]*DataFile{}, map[inFile]int{} // by inputs and results
	return slices.DeleteFunc(rows, func(row Row) bool {
		if point := Fingerprint(row.Run, nil); finished[point] != nil && !finishedIn[inFile{point, row.File}] {
			row.reading.PassOver(row.line, "the result is in "+finished[point].Name)
			return true
		}
		mark := string(row.Status) + Fingerprint(row.Run, row.Results())
		nth := seen[inFile{mark, row.File}]
		if seen[inFile{mark, row.File}]++; nth < len(kept[mark]) {
			row.reading.PassOver(row.line, "counted already in "+kept[mark][nth].Name)
			return true
		}
		kept[mark] = append(kept[mark], row.File)
		return false
	})
}

// RowsWhere names some rows, as "rows 2 to 5 of a.csv and row 3 of b.csv". It tests each, in order.
func RowsWhere(rows []Row, test func(Row) bool) string {
	var parts []string
	var lines []int
	for i, row := range rows {
		if test(row) {
			lines = append(lines, row.line)
		}
		if lines != nil && (i+1 == len(rows) || rows[i+1].File != row.File) {
			parts, lines = append(parts, table.Numbered("row", lines)+" of "+row.File.Name), nil
		}
	}
	return strings.Join(parts, " and ")
}
