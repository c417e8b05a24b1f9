package journal

import (
	"slices"
	"time"
)

// Acceptance is a person's word that a campaign's results stay comparable across some changes to its meaning.
type Acceptance struct {
	At      time.Time `json:"at"`
	Reason  string    `json:"reason"`
	Changes []Edit    `json:"changes"`
	// The runs that keep the plan from before are those up to LastRun, less the Unbegun, which are in order.
	LastRun int   `json:"last_run"`
	Unbegun []int `json:"unbegun,omitempty"`
}

// Edit is a change at one place of a campaign's meaning.
type Edit struct {
	Place  string  `json:"place"`
	Before *string `json:"before" doc:"Null if the place is new."`
	After  *string `json:"after" doc:"Null if the place is gone."`
}

// Follows reports whether the acceptance came after a run had begun. A run with no id yet has not.
func (a Acceptance) Follows(run int) bool {
	_, unbegun := slices.BinarySearch(a.Unbegun, run)
	return 1 <= run && run <= a.LastRun && !unbegun
}

// FromRun is the first run that has the changes.
func (a Acceptance) FromRun() int {
	if len(a.Unbegun) > 0 {
		return a.Unbegun[0]
	}
	return a.LastRun + 1
}
