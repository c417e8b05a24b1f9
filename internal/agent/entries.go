package agent

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"labagent/internal/config"
	"labagent/internal/procedure"
	"labagent/internal/results"
	"labagent/internal/table"
	"labagent/journal"
	"labagent/spec"
)

// Entry is what a person has to say of a run: values, a bad condition, that it
// is none after all or, with none of these, that its manual step is done.
type Entry struct {
	Values spec.Values // numbers or bounds
	Failed string
	Unmark bool
	// Task names the step to confirm. It is needed wherever another could be meant.
	Task string
}

// Entered is a run after an entry.
type Entered struct {
	journal.Run
	// Replaced holds the values that it had in place of the entry's, and those
	// entered by hand that follow their formulas again.
	Replaced spec.Values
	// Sequel says if the entry has ended the campaign, or undone its end.
	Sequel string
}

// Enter records a result. It may be late or partial, and replaces an earlier one.
func (a *Agent) Enter(name string, id int, e Entry) (entered Entered, err error) {
	err = a.withRun(name, id, func(r *run) error {
		apply, replaced, err := r.admit(e)
		if err != nil {
			return err
		}
		apply()
		before := r.campaign.Status
		err = r.save()
		entered = Entered{r.Run, replaced, r.campaign.sequel(before)}
		return err
	})
	return entered, err
}

// sequel says if the campaign has ended since it had some status, or no longer has.
func (c *campaign) sequel(before journal.CampaignStatus) string {
	switch {
	case before.Ended() == c.Status.Ended():
		return ""
	case c.Status.Ended():
		return fmt.Sprintf("Campaign %s has ended: %s", c.Name, c.Reason)
	case c.Status == journal.CampaignSuspended:
		return fmt.Sprintf("Campaign %s is suspended: %s", c.Name, c.Reason)
	}
	return fmt.Sprintf("Campaign %s had ended, and now goes on", c.Name)
}

// admit checks an entry, and returns what records it and the values that this
// will replace. Until then nothing is changed.
func (r *run) admit(e Entry) (apply func(), replaced spec.Values, err error) {
	switch {
	case e.Failed != "" && len(e.Values) > 0:
		return nil, nil, refuse(ErrInvalid, "a run has either outputs or a reason why it failed, not both")
	case e.Unmark && (e.Failed != "" || len(e.Values) > 0):
		return nil, nil, refuse(ErrInvalid, "undo the mark by itself, with no values and no reason")
	case r.Stage == journal.Queued || r.Status == journal.Interrupted || r.Verdict() == journal.Discarded || r.deferred() != "":
		return nil, nil, refuse(ErrConflict, "run %d takes no result: it is %s", r.ID, r.condition())
	case e.Failed != "":
		return func() { r.mark(e.Failed) }, nil, nil
	case e.Unmark && r.Marked == nil:
		return nil, nil, refuse(ErrConflict, "run %d has no mark to undo; to correct it, enter its values", r.ID)
	case e.Unmark:
		return r.unmark, nil, nil
	}
	trial := r.Run
	if trial.Entered, replaced, err = r.entered(e.Values); err != nil {
		return nil, nil, refuse(ErrInvalid, "run %d: %w", r.ID, err)
	}
	if len(e.Values) == 0 {
		task, err := r.toConfirm(e.Task)
		if err != nil {
			return nil, nil, err
		}
		trial.Confirmed = append(slices.Clip(r.Confirmed), task)
	}
	return func() {
		r.Entered, r.Confirmed = trial.Entered, trial.Confirmed
		r.rederive()
	}, replaced, r.tryOut(&trial)
}

// rederive has a run follow what people have entered.
func (r *run) rederive() {
	r.Marked, r.logged = nil, ""
	r.answers.fire()
	switch {
	case r.Source == journal.SourceImported:
		trial := r.Run
		_ = results.CompleteImported(r.plan(), &trial) // tried out before
		r.Values, r.Outputs, r.Bounds, r.Blame, r.Reason = trial.Values, trial.Outputs, trial.Bounds, "", ""
		if r.on(reassess); trial.Status == journal.Failed {
			r.fail(procedure.BadCondition(errors.New(trial.Reason)))
		} else {
			r.on(complete)
		}
	case r.abort != nil || r.HoldsDevices():
		r.refresh()
	default:
		r.reassess()
	}
}

// mark makes a bad condition of a run, and keeps all that is needed to undo that.
func (r *run) mark(why string) {
	if r.Marked == nil {
		r.Marked = &journal.Standing{Status: r.Status, Stage: r.Stage, Blame: r.Blame, Reason: r.Reason}
	}
	cause := procedure.BadCondition(errors.New(why))
	r.abortTasks(cause)
	if r.Source != journal.SourceImported {
		r.refresh()
	}
	r.fail(cause)
}

func (r *run) unmark() {
	was := r.Marked
	switch r.Marked, r.Blame = nil, was.Blame; {
	case was.Stage == journal.OnBench:
		r.end(discard, "it was cut short by a mark as a bad condition, which was undone")
	case was.Status == journal.Failed:
		r.end(fail, was.Reason)
	case was.Status == journal.Cancelled:
		r.end(cancel, was.Reason)
	default:
		if r.rederive(); r.Stage != "" {
			r.EndTime = time.Time{}
		}
	}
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
	case named == "" && len(waiting) == 1 && !r.everConfirmed:
		return waiting[0], nil
	}
	return "", refuse(ErrInvalid, "nothing was confirmed: run %d waits for %s. Name the step that is done, as in `labagent result %s %d --task %s`",
		r.ID, strings.Join(choices, " and "), r.campaign.Name, r.ID, waiting[0])
}

func (r *run) condition() string {
	if r.Stage == journal.Queued {
		return "not yet begun"
	}
	if r.deferred() != "" {
		return "being cleaned up; try again once that is done"
	}
	return string(r.Verdict())
}

// tryOut refuses entries that the run could not be finished with.
func (r *run) tryOut(trial *journal.Run) error {
	plan := r.plan()
	if r.Source == journal.SourceImported {
		if err := results.CompleteImported(plan, trial); err != nil {
			return refuse(ErrInvalid, "run %d: %w", r.ID, err)
		}
		return nil
	}
	d := derive(plan, trial, &r.record)
	if _, impossible := errors.AsType[impossibleOutput](d.Err); impossible || errors.Is(d.Err, spec.ErrBound) {
		return refuse(ErrInvalid, "run %d: %w", r.ID, d.Err)
	}
	if r.record.Invalid() != nil || r.Stage != journal.OnBench && r.benchLeftUndone(trial) || r.Stage == "" && errors.Is(d.Err, procedure.ErrNotDone) {
		return refuse(ErrConflict, "run %d takes no such result: it did not get through its tasks (%w)", r.ID, d.Err)
	}
	return nil
}

// entered returns the run's entries with some more, and the values that give way to them.
func (r *run) entered(values spec.Values) (all, replaced spec.Values, err error) {
	more, err := Measurements(r.plan(), &r.Run, values)
	if err == nil {
		_, _, err = results.Outputs(r.plan().Domain, more)
	}
	if err != nil {
		return nil, nil, err
	}
	all, replaced = results.Merged(r.Entered, more), spec.Values{}
	for name, value := range more {
		if old, had := r.Values[name]; had && !alike(old, value) {
			replaced[name] = old
		}
	}
	for _, name := range r.outdated(more) {
		replaced[name] = all[name]
		delete(all, name)
	}
	return all, replaced, nil
}

// outdated lists the values that were entered in place of a formula's, and whose
// formulas come to something else with more entries. The later entry decides.
func (r *run) outdated(more spec.Values) (names []string) {
	without := maps.Clone(r.Entered)
	for _, name := range r.plan().Protocol.Computed() {
		_, anew := more[name]
		if _, before := without[name]; before && !anew {
			names = append(names, name)
			delete(without, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	before, after := r.valuesWith(without), r.valuesWith(results.Merged(without, more))
	return slices.DeleteFunc(names, func(name string) bool {
		old, had := before[name]
		now, has := after[name]
		return !has || had && alike(old, now)
	})
}

// valuesWith returns the values that the run would have with other entries.
func (r *run) valuesWith(entered spec.Values) spec.Values {
	plan, trial := r.plan(), r.Run
	if trial.Entered = entered; r.Source == journal.SourceImported {
		return plan.Forecast(r.Inputs, entered).Values
	}
	return derive(plan, &trial, &r.record).Values
}

// Measurements checks that values are numbers or bounds, and gives each its full name
// among those that a run takes: the enterable, and the outputs' errors.
func Measurements(plan *config.Plan, r *journal.Run, values spec.Values) (spec.Values, error) {
	checked, known, sdKeys := make(spec.Values, len(values)), Enterable(plan, r), plan.Protocol.SDKeys()
	for _, name := range sdKeys {
		if !slices.Contains(known, name) {
			known = append(known, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		full, err := fullName(name, known)
		if err == nil && slices.Contains(sdKeys, full) {
			err = table.CheckSD(full, values[name].Float())
		}
		if err != nil {
			return nil, err
		}
		_, twice := checked[full]
		switch sign, limit, isBound := values[name].Bound(); {
		case twice:
			return nil, fmt.Errorf("%s is given twice", full)
		case isBound:
			checked[full] = spec.Bound(sign, limit)
		case finite(values[name].Float()):
			checked[full] = values[name]
		default:
			return nil, fmt.Errorf("%s must be a number, or a bound such as <0.1, not %.40q", full, values[name])
		}
	}
	return checked, nil
}

// onceHad reports whether a value was entered for the run at some time.
func (r *run) onceHad(name string, value spec.Value) bool {
	return slices.ContainsFunc(r.entries, func(entered spec.Values) bool { old, had := entered[name]; return had && alike(old, value) })
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// alike compares values by 12 digits, which survive a spreadsheet's 15.
func alike(a, b spec.Value) bool {
	return a == b || math.Abs(a.Float()-b.Float()) <= 1e-12*math.Abs(a.Float())
}

// failsWith reports whether a run has no result even with more entries.
func (r *run) failsWith(values spec.Values) bool {
	plan, trial := r.plan(), r.Run
	trial.Entered = results.Merged(r.Entered, values)
	if r.Source == journal.SourceImported {
		return results.CompleteImported(plan, &trial) == nil && trial.Status == journal.Failed
	}
	err := derive(plan, &trial, &r.record).Err
	return err != nil && !errors.Is(err, procedure.ErrNotDone)
}
