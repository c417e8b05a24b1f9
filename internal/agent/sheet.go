package agent

import (
	"errors"
	"fmt"
	"strings"

	"labagent/internal/table"
	"labagent/journal"
	"labagent/spec"
)

// Filled says what a table of results did.
type Filled struct {
	Entered   []int `json:"entered" doc:"The runs that took new or corrected values."`
	Unchanged int   `json:"unchanged" doc:"Rows that said nothing new."`
	Waiting   int   `json:"waiting" doc:"Runs that still wait for a person."`
}

// EnterTable records a table of results, all or none. Its column key, "id" or
// the name of a task value, says which run each row is of.
func (a *Agent) EnterTable(name, file string, data []byte, key string) (filled Filled, err error) {
	plan, err := a.Plan(name)
	if err != nil {
		return filled, err
	}
	labels, column, err := a.labels(name, key)
	if err != nil {
		return filled, err
	}
	rows, _, err := plan.ReadMatches(file, data, key, column.Names)
	if err != nil {
		return filled, refuse(ErrInvalid, "%w", err)
	}
	err = a.with(name, func(c *campaign) error {
		filled, err = c.fill(file, key, rows, labels)
		return err
	})
	return filled, err
}

// labels returns the ids of the runs that have each value of key.
func (a *Agent) labels(name, key string) (map[spec.Value][]int, table.Column, error) {
	if strings.ContainsAny(key, `"\`) {
		return nil, table.Column{}, refuse(ErrInvalid, "%q is no name of a value", key)
	}
	labels, column := map[spec.Value][]int{}, table.Column{Key: key}
	for r, err := range a.Journal.Results(name, key) {
		if err != nil {
			return nil, column, err
		}
		label, has := r.Values[key]
		if key == "id" {
			label, has = spec.Number(float64(r.ID)), true
		}
		if has && (key == "id" || r.Verdict() != journal.Discarded && r.Blame != journal.BlameInstrument) {
			if labels[label] = append(labels[label], r.ID); label.IsText() && len(labels[label]) == 1 {
				column.Text, column.Names = true, append(column.Names, label.String())
			}
		}
	}
	if len(labels) == 0 {
		return nil, column, refuse(ErrInvalid, "no run of campaign %s has a value %q to match rows by", name, key)
	}
	return labels, column, nil
}

func (c *campaign) fill(file, key string, rows []table.Match, labels map[spec.Value][]int) (Filled, error) {
	filled := Filled{Entered: []int{}}
	var runs []*run
	var applies []func()
	for _, row := range rows {
		r, err := c.match(row, labels[row.Key])
		var apply func()
		if err == nil && r != nil {
			apply, err = r.admit(Entry{Values: row.Values})
		}
		switch {
		case err != nil:
			return filled, refuse(ErrInvalid, "%s: row %d, %s %v: %w; nothing was entered", file, row.Line, key, row.Key, err)
		case r == nil:
			filled.Unchanged++
		default:
			runs, applies, filled.Entered = append(runs, r), append(applies, apply), append(filled.Entered, r.ID)
		}
	}
	for _, apply := range applies {
		apply()
	}
	err := c.save(journal.Change{}, runs...)
	for _, r := range c.open {
		if len(r.Prompts) > 0 {
			filled.Waiting++
		}
	}
	return filled, err
}

// match picks the run that a row is of, or none if the row is known already.
// Labels come round again after a refill: then the run that still waits is
// meant, unless the row is what an earlier run was given.
func (c *campaign) match(row table.Match, ids []int) (*run, error) {
	var all, waiting []*run
	for _, id := range ids {
		r, err := c.run(id)
		if err != nil {
			return nil, err
		}
		if r.has(row.Values) {
			return nil, nil
		}
		if all = append(all, r); r.Stage != "" {
			waiting = append(waiting, r)
		}
	}
	switch {
	case len(all) == 0:
		return nil, errors.New("no run has it")
	case len(all) == 1:
		return all[0], nil
	case len(waiting) == 1:
		return waiting[0], nil
	}
	return nil, fmt.Errorf("runs %v all have it: match by id", ids)
}

func (r *run) has(values spec.Values) bool {
	for name, value := range values {
		if known, ok := r.Values[name]; !ok || known != value {
			return false
		}
	}
	return true
}
