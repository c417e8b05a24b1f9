package agent

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"labagent/internal/config"
	"labagent/internal/procedure"
	"labagent/internal/results"
	"labagent/journal"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// derivation is all that follows from a run's inputs, its record and what people
// entered. Its Err is nil if every task is done and every output is possible.
type derivation struct {
	procedure.Progress
	outputs map[string]float64
	bounds  spec.Values
}

// impossibleOutput is a value outside its output's valid range: the instrument's fault, or a typing error.
type impossibleOutput struct{ error }

// undefinedOutput is an objective or a limited output whose formula has no value: a bad condition.
type undefinedOutput struct{ error }

func (u undefinedOutput) Unwrap() error { return u.error }

func derive(plan *config.Plan, r *journal.Run, record *procedure.Record) derivation {
	d := derivation{Progress: record.Follow(plan.Protocol.Tasks, givenTo(plan, r))}
	failure := results.Unjudgeable(plan.Domain, plan.Protocol.Calculate(d.Values))
	var err error
	if d.outputs, d.bounds, err = results.Outputs(plan.Domain, d.Values); err != nil && (d.Err == nil || procedure.Unfinished(d.Err)) {
		d.Err = impossibleOutput{err}
	}
	missing := func(o domain.Output) bool { _, known := d.Values[o.Key]; return o.Judged() && !known }
	if len(plan.Protocol.Tasks) == 0 && d.Err == nil && (len(r.Entered) == 0 || failure == nil && slices.ContainsFunc(plan.Domain.Outputs, missing)) {
		d.Err = procedure.ErrUnanswered
		d.Prompts = []journal.Prompt{{Text: "The results of this point", Values: slices.DeleteFunc(plan.Domain.OutputKeys(), plan.Protocol.Calculates)}}
	}
	if d.Err == nil && failure != nil && r.Control == "" {
		d.Err = undefinedOutput{failure}
	}
	return d
}

// refresh brings the run's values and outputs up to date with its record.
func (r *run) refresh() derivation {
	plan := r.plan()
	d := derive(plan, &r.Run, &r.record)
	r.Values, r.Outputs, r.Bounds, r.Actual = d.Values, d.outputs, d.bounds, actualInputs(plan, r.Inputs, d.Values)
	if r.deferred() != "" {
		r.dropOutputs()
	}
	return d
}

// benchLeftUndone reports whether the entries of a trial of the run call for a task that the bench has not done.
func (r *run) benchLeftUndone(trial *journal.Run) bool {
	plan := r.plan()
	return errors.Is(r.record.Follow(plan.Protocol.OnBench.Tasks, givenTo(plan, trial)).Err, procedure.ErrNotDone)
}

// actualInputs returns the inputs that were measured, or sent, otherwise than requested.
func actualInputs(plan *config.Plan, inputs, values spec.Values) spec.Values {
	actual := spec.Values{}
	for key := range inputs {
		actual[key] = values[key]
	}
	for _, m := range plan.Protocol.Measured {
		if value, err := m.Formula.Value(values); err == nil {
			actual[m.Name] = value
		}
	}
	maps.DeleteFunc(actual, func(key string, value spec.Value) bool { return value == inputs[key] })
	return actual
}

// deriveFrom is derive for a run that only the journal holds.
func deriveFrom(plan *config.Plan, r *journal.Run, events []journal.Event) derivation {
	return derive(plan, r, recordOf(events))
}

// checkDerived fails if a run is not what its events come to.
func checkDerived(plan *config.Plan, r *journal.Run, events []journal.Event) error {
	d := deriveFrom(plan, r, events)
	_, narrowed := errors.AsType[impossibleOutput](d.Err) // `valid` may have changed since
	_, undefined := errors.AsType[undefinedOutput](d.Err) // the output may have been only recorded then
	switch {
	case d.Differs != nil && len(r.Entered) == 0: // an entry may have been corrected after it was acted on
		return d.Differs
	case r.Status != journal.Completed || narrowed || undefined:
		return nil
	case d.Err != nil:
		return fmt.Errorf("it is completed, but its tasks come to: %w", d.Err)
	case !maps.Equal(d.outputs, r.Outputs):
		return fmt.Errorf("its tasks come to %v, but the journal has %v", d.outputs, r.Outputs)
	}
	return nil
}
