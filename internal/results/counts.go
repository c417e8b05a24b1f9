// Package results reads the runs of a campaign or a table: their outputs, the
// best of them, summaries, analysis and exports. Commands and routes both call it.
package results

import "labagent/journal"

// Counts sums up a campaign's runs.
type Counts struct {
	Completed     int `json:"completed"`
	BadConditions int `json:"bad_conditions"`
	Pending       int `json:"pending"`
	Faults        int `json:"instrument_faults"`
	Dropped       int `json:"dropped" doc:"Discarded or cancelled."`
	Imported      int `json:"imported"`
	Controls      int `json:"controls,omitempty" doc:"Runs of blanks and standards, however they ended."`
	// unfinishedControls counts towards nothing.
	unfinishedControls int
}

// Spent is what counts against the budget.
func (n Counts) Spent() int { return n.Completed + n.BadConditions + n.Pending }

// Of returns the count that a run of this source and state belongs to.
func (n *Counts) Of(source string, s journal.State) *int {
	switch verdict := s.Verdict(); {
	case source == journal.SourceImported:
		return &n.Imported
	case source == journal.SourceControl && s.Stage != "":
		return &n.unfinishedControls
	case source == journal.SourceControl:
		return &n.Controls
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
