package agent

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"labagent/internal/config"
	"labagent/journal"
	"labagent/spec"
)

// Entry is what a person has to say of a run: values, a bad condition or, with
// neither, that its manual step is done.
type Entry struct {
	Values spec.Values
	Failed string
	// Task names the step to confirm. It is needed wherever another could be meant.
	Task string
}

// Enter records a result. It may be late or partial, and replaces an earlier one.
func (a *Agent) Enter(name string, id int, e Entry) (saved journal.Run, err error) {
	err = a.withRun(name, id, func(r *run) error {
		apply, err := r.admit(e)
		if err != nil {
			return err
		}
		apply()
		saved = r.Run
		return r.save()
	})
	return saved, err
}

// admit checks an entry, and returns what records it. Until then nothing is changed.
func (r *run) admit(e Entry) (apply func(), err error) {
	switch {
	case e.Failed != "" && len(e.Values) > 0:
		return nil, refuse(ErrInvalid, "a run has either outputs or a reason why it failed, not both")
	case r.Stage == journal.Queued || r.Status == journal.Interrupted || r.Verdict() == journal.Discarded || r.Outcome != "":
		return nil, refuse(ErrConflict, "run %d takes no result: it is %s", r.ID, r.condition())
	case e.Failed != "":
		return func() {
			cause := badPoint{errors.New(e.Failed)}
			r.interfere(cause)
			r.Entered = nil
			r.refresh()
			r.fail(cause)
		}, nil
	}
	trial := r.Run
	if trial.Entered, err = r.entered(e.Values); err != nil {
		return nil, refuse(ErrInvalid, "run %d: %w", r.ID, err)
	}
	if len(e.Values) == 0 {
		task, err := r.toConfirm(e.Task)
		if err != nil {
			return nil, err
		}
		trial.Confirmed = append(slices.Clip(r.Confirmed), task)
	}
	if err := r.tryOut(&trial); err != nil {
		return nil, err
	}
	return func() {
		r.Entered, r.Confirmed, r.told = trial.Entered, trial.Confirmed, ""
		r.answers.fire()
		switch {
		case r.Source == journal.SourceImported:
			r.correctImport()
		case r.abort != nil || r.HoldsDevices():
			r.refresh()
		default:
			r.settle()
		}
	}, nil
}

// toConfirm returns the manual step that a confirmation is of. One with no name
// may be a repeat of an earlier one, so it serves only for a run's first.
func (r *run) toConfirm(named string) (string, error) {
	var waiting, choices []string
	for _, p := range r.Prompts {
		if p.Task != "" && len(p.Values) == 0 && !slices.Contains(r.Confirmed, p.Task) {
			waiting, choices = append(waiting, p.Task), append(choices, fmt.Sprintf("%s (%q)", p.Task, p.Text))
		}
	}
	switch {
	case slices.Contains(waiting, named):
		return named, nil
	case slices.Contains(r.Confirmed, named):
		return "", refuse(ErrInvalid, "step %s of run %d is confirmed already, and nothing was changed", named, r.ID)
	case len(waiting) == 0:
		return "", refuse(ErrInvalid, "run %d has no step to confirm: give outputs, or why it failed", r.ID)
	case named == "" && len(waiting) == 1 && !r.record.confirmed:
		return waiting[0], nil
	}
	return "", refuse(ErrInvalid, "nothing was confirmed: run %d waits for %s. Name the step that is done, as in `labagent result %s %d --task %s`",
		r.ID, strings.Join(choices, " and "), r.campaign.Name, r.ID, waiting[0])
}

func (r *run) condition() string {
	if r.Stage == journal.Queued {
		return "not yet begun"
	}
	return string(r.Verdict())
}

// tryOut refuses entries that the run could not be finished with.
func (r *run) tryOut(trial *journal.Run) error {
	if r.Source == journal.SourceImported {
		return nil
	}
	plan := r.campaign.plan
	d := derive(plan, plan.Protocol.Tasks, trial, r.record)
	if _, impossible := errors.AsType[impossibleOutput](d.err); impossible {
		return refuse(ErrInvalid, "run %d: %w", r.ID, d.err)
	}
	if r.record.spoilt != "" || r.Stage != journal.OnBench && leftUndone(plan, trial, r.record) || r.Stage == "" && errors.Is(d.err, errNotYet) {
		return refuse(ErrConflict, "run %d takes no such result: it did not get through its tasks (%w)", r.ID, d.err)
	}
	return nil
}

// entered returns the run's entries with some more, which may go by their short names.
func (r *run) entered(values spec.Values) (spec.Values, error) {
	plan := r.campaign.plan
	known := enterable(plan)
	more := spec.Values{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		full, err := fullName(name, known)
		if err != nil {
			return nil, err
		}
		if _, twice := more[full]; twice {
			return nil, fmt.Errorf("%s is given twice", full)
		}
		if more[full] = values[name]; !finite(values[name].Float()) {
			return nil, fmt.Errorf("%s must be a number, not %q", full, values[name])
		}
	}
	for _, o := range plan.Domain.Outputs {
		if value, given := more[o.Key]; given {
			if err := o.CheckValue(value.Float()); err != nil {
				return nil, err
			}
		}
	}
	return merged(r.Entered, more), nil
}

// enterable lists the names that people may give values for.
func enterable(plan *config.Plan) []string {
	names := append(plan.Protocol.ManualValues(), outputKeys(plan.Domain)...)
	slices.Sort(names)
	return slices.Compact(names)
}

func fullName(name string, known []string) (string, error) {
	if slices.Contains(known, name) {
		return name, nil
	}
	longer := slices.DeleteFunc(slices.Clone(known), func(full string) bool { return !strings.HasSuffix(full, "."+name) })
	if len(longer) == 1 {
		return longer[0], nil
	}
	return "", fmt.Errorf("%q is not one of %s", name, strings.Join(known, ", "))
}

// merged returns a new map, since the old one may be shared with a reader.
func merged[M ~map[string]V, V any](old, more M) M {
	all := make(M, len(old)+len(more))
	maps.Copy(all, old)
	maps.Copy(all, more)
	return all
}
