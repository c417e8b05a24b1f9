package agent

import (
	"maps"

	"labagent/internal/config"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// Counts sums up a campaign's runs.
type Counts struct {
	Completed     int `json:"completed"`
	BadConditions int `json:"bad_conditions"`
	Pending       int `json:"pending"`
	Faults        int `json:"instrument_faults"`
	Dropped       int `json:"dropped" doc:"Discarded or cancelled."`
	Imported      int `json:"imported"`
}

// Spent is what counts against the budget.
func (n Counts) Spent() int { return n.Completed + n.BadConditions + n.Pending }

func (n *Counts) of(source string, s journal.State) *int {
	switch verdict := s.Verdict(); {
	case source == journal.SourceImported:
		return &n.Imported
	case verdict == journal.Completed:
		return &n.Completed
	case verdict == journal.Failed && s.Blame == journal.BlameCondition:
		return &n.BadConditions
	case verdict == journal.Failed:
		return &n.Faults
	case verdict == journal.Discarded || verdict == journal.Cancelled:
		return &n.Dropped
	}
	return &n.Pending
}

// ledger is all that is derived from a campaign's runs.
type ledger struct {
	counts  Counts
	lastID  int
	given   int // points of the submission that were made into runs
	best    *ranking
	meeting map[int]bool // the runs that meet stop_when
}

func (l *ledger) stopped() bool { return len(l.meeting) > 0 }

// enter adds a run that the ledger does not have.
func (l *ledger) enter(plan *config.Plan, r *journal.Run, result optimizer.Result) {
	l.lastID = max(l.lastID, r.ID)
	if r.Source == journal.SourceGiven {
		l.given++
	}
	l.count(plan, r, result)
}

// count adds a run's present state, in place of any earlier result of it.
func (l *ledger) count(plan *config.Plan, r *journal.Run, result optimizer.Result) {
	*l.counts.of(r.Source, r.State)++
	l.best.offer(r, result)
	delete(l.meeting, r.ID)
	if result.Status == optimizer.Measured && r.Source != journal.SourceImported && meetsStop(plan, r, l.counts.Completed) {
		l.meeting[r.ID] = true
	}
}

// meetsStop reports whether a run meets stop_when, with so many completed.
func meetsStop(plan *config.Plan, r *journal.Run, completed int) bool {
	if plan.Stop == nil {
		return false
	}
	values := spec.Values{"runs": spec.Number(float64(completed))}
	maps.Copy(values, plan.Constants)
	maps.Copy(values, r.Inputs)
	maps.Copy(values, r.Values)
	meets, _ := plan.Stop.Holds(values) // a value that is missing stops nothing
	return meets
}

// reportOf is what an optimizer hears of a run.
func reportOf(plan *config.Plan, r *journal.Run) optimizer.Result {
	result := resultOf(plan.Domain, r)
	for _, name := range plan.ExtraValues() {
		if value, ok := r.Values[name]; ok && result.Status == optimizer.Measured {
			result.Values = merged(result.Values, spec.Values{name: value})
		}
	}
	return result
}

func resultOf(d *domain.Domain, r *journal.Run) optimizer.Result {
	result := optimizer.Result{ID: r.ID, Status: optimizer.Withdrawn, Source: r.Source}
	var err error
	if result.Point, err = d.Point(r.Inputs); err != nil || r.Excluded {
		return result
	}
	switch r.Verdict() {
	case journal.Completed:
		result.Status, result.Outputs = optimizer.Measured, r.Outputs
	case journal.Failed:
		if r.Blame == journal.BlameCondition {
			result.Status, result.Reason = optimizer.Failed, r.Reason
		}
	case journal.Running, journal.Waiting, journal.Interrupted:
		result.Status, result.Outputs = optimizer.Pending, r.Outputs
	}
	if len(r.Actual) > 0 {
		actual := maps.Clone(r.Inputs)
		maps.Copy(actual, r.Actual)
		result.Actual, _ = d.Point(actual) // nil, if a formula gave text for a number
	}
	return result
}
