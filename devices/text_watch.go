package devices

import (
	"slices"
	"time"

	"labagent/hal"
)

// markWatchable says when each reading may be watched. The scripts are those of the actions.
func markWatchable(actions []hal.Action, scripts [][]*step) {
	// Firmware that is left to work may answer nothing meanwhile, and a missed reply puts the line out of step.
	goesDeaf := slices.ContainsFunc(slices.Concat(scripts...), func(s *step) bool { return s.listens() || s.wait > 0 })
	lingers := func(s *step) bool { return s.every > 0 || s.timeout > 0 || s.wait > time.Second }
	// A request that returns no value may select a channel or a range, between two steps of a run's own reading.
	selects := func(s *step) bool { return s.request != nil && len(s.groups) == 0 }
	for i, script := range scripts {
		switch a := &actions[i]; {
		case a.Repeat != hal.Reading || slices.ContainsFunc(script, lingers):
		case goesDeaf || len(a.Parameters) > 0 || slices.ContainsFunc(script, selects):
			a.Watch = hal.WatchIdle
		default:
			a.Watch = hal.WatchAnytime
		}
	}
}
