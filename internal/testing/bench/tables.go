package bench

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"labagent/internal/table"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// tableEntry describes NAME.csv in a folder's problems.json.
type tableEntry struct {
	Inputs    spec.Map[string] `yaml:"inputs,required"` // column: categorical or discrete
	Output    string           `yaml:"output,required"`
	Objective string           `yaml:"objective,required" enum:"minimize,maximize"`
	Budget    int              `yaml:"budget,required"`
}

// Batches is the family of the measured tables when run in batches of 5.
const Batches = "batches"

// Tables returns a problem for each measured table that dir's problems.json
// names, and NAME_batch5 for the same in batches. If dir has amination.csv, its
// halides are a series of campaigns.
func Tables(dir string) ([]Problem, error) {
	path := filepath.Join(dir, "problems.json")
	src, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	node, err := spec.Parse(path, src, nil)
	if err != nil {
		return nil, err
	}
	var entries spec.Map[tableEntry]
	if err := node.Decode(&entries); err != nil {
		return nil, err
	}
	var problems []Problem
	for _, e := range entries {
		single, err := e.Value.load(filepath.Join(dir, e.Key+".csv"))
		if err != nil {
			return nil, err
		}
		single.Name, single.Family = e.Key, Standard
		batched := single
		batched.Name, batched.Family, batched.Batch = e.Key+"_batch5", Batches, 5
		problems = append(problems, single, batched)
	}
	halides, err := amination(filepath.Join(dir, "amination.csv"))
	if errors.Is(err, fs.ErrNotExist) {
		return problems, nil
	}
	return append(problems, family(Earlier, halides)...), err
}

// load makes the table's rows the candidates, and its output column the truth.
func (e tableEntry) load(path string) (Problem, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Problem{}, err
	}
	want := []table.Column{{Key: e.Output}}
	for _, in := range e.Inputs {
		want = append(want, table.Column{Key: in.Key, Text: in.Value == string(domain.Categorical)})
	}
	rows, err := table.Read(path, data, want)
	if err != nil {
		return Problem{}, err
	}
	if e.Budget < warmUp || len(rows) < e.Budget {
		return Problem{}, fmt.Errorf("%s: the budget must lie between %d and its %d rows", path, warmUp, len(rows))
	}
	out := domain.Output{Key: e.Output, Objective: domain.Objective(e.Objective)}
	p := Problem{Budget: e.Budget, outputs: []domain.Output{out}, best: rows[0].Values[e.Output].Float()}
	for _, column := range want[1:] {
		p.inputs = append(p.inputs, levels(column, rows))
	}
	d, err := p.domain()
	if err != nil {
		return Problem{}, fmt.Errorf("%s: %w", path, err)
	}
	measured := map[string]float64{}
	for _, row := range rows {
		y := row.Values[e.Output].Float()
		delete(row.Values, e.Output)
		x, err := d.Point(row.Values)
		if _, twice := measured[x.Key()]; twice {
			err = errors.New("its inputs repeat an earlier row's; average the replicates first")
		}
		if err != nil {
			return Problem{}, fmt.Errorf("%s:%d: %w", path, row.Line, err)
		}
		if out.Loss(y) < out.Loss(p.best) {
			p.best = y
		}
		measured[x.Key()], p.candidates = y, append(p.candidates, x)
	}
	p.instance = fixed(func(x domain.Point) []float64 { return []float64{measured[x.Key()]} })
	return p, nil
}

// levels returns the input that takes the column's distinct values.
func levels(column table.Column, rows []table.Row) domain.Input {
	var names []string
	var values []float64
	for _, row := range rows {
		names, values = append(names, row.Values[column.Key].String()), append(values, row.Values[column.Key].Float())
	}
	slices.Sort(names)
	slices.Sort(values)
	if column.Text {
		return domain.Input{Key: column.Key, Type: domain.Categorical, Names: slices.Compact(names)}
	}
	return domain.Input{Key: column.Key, Type: domain.Discrete, Values: slices.Compact(values)}
}
