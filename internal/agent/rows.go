package agent

import (
	"fmt"
	"slices"
	"strings"

	"labagent/internal/config"
	"labagent/internal/table"
	"labagent/journal"
	"labagent/spec"
)

// tableRow is a run that only a table holds.
type tableRow struct {
	*journal.Run
	file    *DataFile
	reading *table.Reading
	line    int
}

func (r tableRow) pending() bool { return r.Status == journal.Waiting }

// readRows reads tables as one list of runs.
func readRows(plan *config.Plan, files []DataFile) (rows []tableRow, readings []*table.Reading, err error) {
	for i, file := range files {
		results, runs, reading, err := ReadRuns(plan, file.Name, file.Data)
		if err != nil {
			return nil, readings, err
		}
		readings = append(readings, reading)
		for j := range runs {
			rows = append(rows, tableRow{&runs[j], &files[i], reading, results[j].Line})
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
func checkVersions(rows []tableRow, earlier, later *DataFile) error {
	marks := func(row tableRow) (whole string, parts []string) {
		for key, value := range row.Results() {
			parts = append(parts, fingerprint(row.Run, spec.Values{key: value}))
		}
		whole = fingerprint(row.Run, row.Results())
		return whole, append(parts, whole)
	}
	wholes, parts := map[string]bool{}, map[string]bool{}
	for _, row := range rows {
		if row.file == later && !row.pending() {
			whole, its := marks(row)
			for _, part := range its {
				wholes[whole], parts[part] = true, true
			}
		}
	}
	finished, repeated := 0, 0
	changed := rowsWhere(rows, func(row tableRow) bool {
		if row.file != earlier || row.pending() {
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
func withoutOverlap(rows []tableRow) []tableRow {
	type inFile struct {
		mark string
		file *DataFile
	}
	finished, finishedIn := map[string]*DataFile{}, map[inFile]bool{} // by inputs
	for _, row := range rows {
		if point := fingerprint(row.Run, nil); !row.pending() {
			finished[point], finishedIn[inFile{point, row.file}] = row.file, true
		}
	}
	kept, seen := map[string][]*DataFile{}, map[inFile]int{} // by inputs and results
	return slices.DeleteFunc(rows, func(row tableRow) bool {
		if point := fingerprint(row.Run, nil); finished[point] != nil && !finishedIn[inFile{point, row.file}] {
			row.reading.PassOver(row.line, "the result is in "+finished[point].Name)
			return true
		}
		mark := string(row.Status) + fingerprint(row.Run, row.Results())
		nth := seen[inFile{mark, row.file}]
		if seen[inFile{mark, row.file}]++; nth < len(kept[mark]) {
			row.reading.PassOver(row.line, "counted already in "+kept[mark][nth].Name)
			return true
		}
		kept[mark] = append(kept[mark], row.file)
		return false
	})
}

// rowsWhere names some rows, as "rows 2 to 5 of a.csv and row 3 of b.csv". It tests each, in order.
func rowsWhere(rows []tableRow, test func(tableRow) bool) string {
	var parts []string
	var lines []int
	for i, row := range rows {
		if test(row) {
			lines = append(lines, row.line)
		}
		if lines != nil && (i+1 == len(rows) || rows[i+1].file != row.file) {
			parts, lines = append(parts, table.Numbered("row", lines)+" of "+row.file.Name), nil
		}
	}
	return strings.Join(parts, " and ")
}
