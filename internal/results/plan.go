package results

import (
	"encoding/json"
	"fmt"

	"labagent/internal/config"
	"labagent/journal"
)

// Restorer loads a bench file that the journal has kept, connected to nothing.
type Restorer func(journal.Bench) (*config.Bench, error)

// PlanOf returns the plan that a campaign had under some terms, and their bench file.
func PlanOf(r *journal.Reader, restore Restorer, terms journal.Terms) (*config.Plan, *config.Bench, error) {
	source, err := r.Bench(terms.Bench)
	if err != nil {
		return nil, nil, err
	}
	bench, err := restore(source)
	if err != nil {
		return nil, nil, fmt.Errorf("the campaign's bench file, as the journal kept it: %w", err)
	}
	plan, err := PlanOn(bench, terms)
	return plan, bench, err
}

// PlanOn returns the plan that the submission in some terms has on a bench.
func PlanOn(bench *config.Bench, terms journal.Terms) (*config.Plan, error) {
	var s config.Submission
	if err := json.Unmarshal(terms.Submission, &s); err != nil {
		return nil, err
	}
	return bench.Plan(s)
}
