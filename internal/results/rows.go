package results

import (
	"fmt"
	"slices"
	"strings"

	"labagent/internal/config"
	"labagent/internal/table"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/spec"
)

// DataFile is a table of experiments.
type DataFile struct {
	Name string
	Data []byte
	// Earlier marks a campaign's own data, which uses none of its budget.
	Earlier bool
	reading *table.Reading
}

// Row is a run that only a table holds. It keeps no more of it than a suggestion needs.
type Row struct {
	optimizer.Result
	File *DataFile
	line int
	// Fingerprints of its inputs alone, with all its results, and with each of them.
	point, whole string
	parts        []string
	forStop      spec.Values // what stop_when reads
}

// Pending reports whether the row has no result yet.
func (r Row) Pending() bool { return r.Status == optimizer.Pending }

// MeetsStop reports whether the row meets stop_when, with so many runs completed.
func (r Row) MeetsStop(plan *config.Plan, completed int) bool {
	return r.Status == optimizer.Measured && MeetsStop(plan, &journal.Run{Values: r.forStop}, completed)
}

// ReadRows reads tables as one list of runs.
func ReadRows(plan *config.Plan, files []DataFile) (rows []Row, readings []*table.Reading, err error) {
	for i := range files {
		file := &files[i]
		file.reading, err = ReadRuns(plan, file.Name, file.Data, func(from table.Result, r *journal.Run) {
			row := Row{Result: ForOptimizer(plan, r), File: file, line: from.Line}
			if len(files) > 1 {
				row.point, row.whole = Fingerprint(r, nil), Fingerprint(r, r.Results())
				row.parts = []string{row.whole}
				for key, value := range r.Results() {
					row.parts = append(row.parts, Fingerprint(r, spec.Values{key: value}))
				}
			}
			if plan.Stop != nil {
				row.forStop = plan.Forecast(r.Inputs, r.Entered).Values
			}
			rows = append(rows, row)
		})
		if err != nil {
			return nil, readings, err
		}
		readings = append(readings, file.reading)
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
	for i := range rows {
		rows[i].ID = i + 1
	}
	return rows, readings, nil
}

// checkVersions refuses a table that repeats most of an earlier one but not all:
// adding them up would bring back what was corrected or excluded.
func checkVersions(rows []Row, earlier, later *DataFile) error {
	wholes, parts := map[string]bool{}, map[string]bool{}
	for _, row := range rows {
		if row.File == later && !row.Pending() {
			for _, part := range row.parts {
				wholes[row.whole], parts[part] = true, true
			}
		}
	}
	finished, repeated := 0, 0
	changed := RowsWhere(rows, func(row Row) bool {
		if row.File != earlier || row.Pending() {
			return false
		}
		if finished++; slices.ContainsFunc(row.parts, func(part string) bool { return parts[part] }) {
			repeated++
		}
		return !wholes[row.whole]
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
		if !row.Pending() {
			finished[row.point], finishedIn[inFile{row.point, row.File}] = row.File, true
		}
	}
	kept, seen := map[string][]*DataFile{}, map[inFile]int{} // by inputs and results
	return slices.DeleteFunc(rows, func(row Row) bool {
		if finished[row.point] != nil && !finishedIn[inFile{row.point, row.File}] {
			row.File.reading.PassOver(row.line, "the result is in "+finished[row.point].Name)
			return true
		}
		mark := fmt.Sprint(row.Status, row.whole)
		nth := seen[inFile{mark, row.File}]
		if seen[inFile{mark, row.File}]++; nth < len(kept[mark]) {
			row.File.reading.PassOver(row.line, "counted already in "+kept[mark][nth].Name)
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
