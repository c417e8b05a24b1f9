package results

import (
	"slices"

	"labagent/internal/config"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/spec"
)

// addReadings gives a result the readings that its plan's formulas need.
func addReadings(result *optimizer.Result, plan *config.Plan, values spec.Values) {
	for _, name := range plan.Readings {
		value, known := values[name]
		if _, _, isBound := value.Bound(); isBound {
			result.Bounds = Merged(result.Bounds, spec.Values{name: value})
		} else if known && !value.IsText() {
			if result.Readings == nil {
				result.Readings = make(map[string]float64, len(plan.Readings))
			}
			result.Readings[name] = value.Float()
		}
	}
}

// taskValues returns at least those of a run's values that the plan wants. An
// imported run does not keep what is calculated on the way to its outputs.
func taskValues(plan *config.Plan, r *journal.Run) spec.Values {
	switch {
	case r.Source != journal.SourceImported:
		return r.Values
	case slices.ContainsFunc(plan.Readings, plan.Protocol.Computes):
		return plan.Forecast(r.Inputs, r.Entered).Values
	}
	return r.Entered
}
