package results

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"labagent/internal/config"
	"labagent/internal/procedure"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// MeetsStop reports whether a run meets stop_when, with so many completed.
func MeetsStop(plan *config.Plan, r *journal.Run, completed int) bool {
	if plan.Stop == nil {
		return false
	}
	values := spec.Values{"runs": spec.Number(float64(completed)), config.RunNumber: spec.Number(float64(r.ID))}
	if plan.Timed && r.Hours > 0 {
		values["hours"] = spec.Number(r.Hours)
	}
	maps.Copy(values, plan.Constants)
	maps.Copy(values, r.Inputs)
	maps.Copy(values, r.Values)
	meets, _ := plan.Stop.Holds(values) // a value that is missing stops nothing
	return meets
}

// ForOptimizer is what an optimizer hears of a run. Of its task values, the run
// needs only those of [config.Plan.ValuesRead].
func ForOptimizer(plan *config.Plan, r *journal.Run) optimizer.Result {
	result := Of(plan.Domain, r)
	if result.Status != optimizer.Measured {
		return result
	}
	values := taskValues(plan, r)
	addReadings(&result, plan, values)
	addErrors(&result, plan, r, values)
	for _, name := range plan.ExtraValues() {
		if value, ok := r.Values[name]; ok {
			result.Values = Merged(result.Values, spec.Values{name: value})
		}
	}
	return result
}

// Of is [ForOptimizer] without the readings, errors and task values, which need a plan.
func Of(d *domain.Domain, r *journal.Run) optimizer.Result {
	result := optimizer.Result{ID: r.ID, Status: optimizer.Withdrawn, Source: r.Source}
	if r.Source == journal.SourceControl { // with no point, so that it is not heard of at all
		return result
	}
	var err error
	if result.Point, err = d.Point(r.Inputs); err != nil || r.Excluded {
		return result
	}
	switch r.Verdict() {
	case journal.Completed:
		result.Status, result.Outputs, result.Bounds = optimizer.Measured, r.Outputs, r.Bounds
	case journal.Failed:
		if r.Blame == journal.BlameCondition {
			result.Status, result.Reason = optimizer.Failed, r.Reason
		}
	case journal.Running, journal.Waiting, journal.Interrupted:
		result.Status, result.Outputs, result.Bounds = optimizer.Pending, r.Outputs, r.Bounds
	}
	if len(r.Actual) > 0 {
		result.Actual, _ = d.Point(Merged(r.Inputs, r.Actual)) // nil, if a formula gave text for a number
	}
	return result
}

// Outputs picks the outputs from a run's values, as numbers and as bounds.
// The error is for the first that cannot be a measurement.
func Outputs(d *domain.Domain, values spec.Values) (outputs map[string]float64, bounds spec.Values, err error) {
	outputs = map[string]float64{}
	for _, o := range d.Outputs {
		value, known := values[o.Key]
		switch _, _, isBound := value.Bound(); {
		case isBound && o.Valid != nil && (value.Range().Lo > o.Valid[1] || value.Range().Hi < o.Valid[0]):
			err = cmp.Or(err, fmt.Errorf("%s is %v, outside its valid range %g to %g", o.Key, value, o.Valid[0], o.Valid[1]))
		case isBound:
			bounds = Merged(bounds, spec.Values{o.Key: value})
		case !known || value.IsText():
		case o.CheckValue(value.Float()) != nil:
			err = cmp.Or(err, o.CheckValue(value.Float()))
		default:
			outputs[o.Key] = value.Float()
		}
	}
	return outputs, bounds, err
}

// Unjudgeable returns why a formula leaves an objective or a limited output with
// no value, which makes a run a bad condition. Other outputs just stay empty.
func Unjudgeable(d *domain.Domain, undefined procedure.Undefined) error {
	for _, o := range d.Outputs {
		if err := undefined[o.Key]; err != nil && o.Judged() && !errors.Is(err, spec.ErrUnlisted) {
			return err
		}
	}
	return nil
}

// Merged returns a new map, since the old one may be shared with a reader.
func Merged[M ~map[string]V, V any](old, more M) M {
	all := make(M, len(old)+len(more))
	maps.Copy(all, old)
	maps.Copy(all, more)
	return all
}
