package results

import (
	"maps"
	"math"
	"slices"

	"labagent/internal/config"
	"labagent/internal/table"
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

// taskValues returns at least those of a run's values that the plan wants. It leaves out
// readings from before their formula was changed, which would now come to another result.
func taskValues(plan *config.Plan, r *journal.Run) spec.Values {
	had := plan.OfRun(r.ID)
	values := valuesUnder(had, r)
	if had != plan {
		values = maps.Clone(values)
		for _, name := range plan.Recalibrated(had) {
			delete(values, name)
		}
	}
	return values
}

// valuesUnder returns a run's values. An imported run does not keep what is calculated on the way to its outputs.
func valuesUnder(plan *config.Plan, r *journal.Run) spec.Values {
	switch {
	case r.Source != journal.SourceImported:
		return r.Values
	case slices.ContainsFunc(plan.Sources, plan.Protocol.Computes):
		return plan.Forecast(r.Inputs, r.Entered).Values
	}
	return r.Entered
}

// addErrors gives a result the known errors of its outputs. One that was given
// with the result comes before that of the bench file which the run had.
func addErrors(result *optimizer.Result, plan *config.Plan, r *journal.Run, values spec.Values) {
	if had := plan.OfRun(r.ID); had != plan {
		plan, values = had, valuesUnder(had, r)
	}
	if len(plan.SD) > 0 {
		values = Merged(Merged(values, r.Inputs), r.Results())
	}
	for _, o := range plan.Domain.Outputs {
		if _, measured := r.Outputs[o.Key]; !measured && !r.Bounds[o.Key].IsText() {
			continue
		}
		var sd float64
		if plan.Protocol.TakesSD(o.Key) {
			sd = r.Entered[table.SDKey(o.Key)].Float()
		}
		if f := plan.SD[o.Key]; f != nil && (sd <= 0 || math.IsNaN(sd)) {
			sd, _ = f.Number(values) // unknown, if the formula has no value for this run
		}
		if sd > 0 {
			result.SD = Merged(result.SD, map[string]float64{o.Key: sd})
		}
	}
}
