package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"labagent/internal/config"
	"labagent/internal/procedure"
	"labagent/internal/results"
	"labagent/journal"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// record is what the journal says of a run's tasks since it last began.
type record struct {
	sent    map[string]bool        // an intent is on disk
	results map[string]spec.Values // the task is done
	failed  map[string]bool
	spoilt  string // why the run does not count, although its tasks may all be done
	// confirmed says that a person has confirmed a step, also before the run started over.
	confirmed bool
	// excused holds the tasks that had gone wrong when a person last resolved the run.
	excused map[string]bool
	// entered holds each version of what people have entered.
	entered []spec.Values
}

func newRecord(events []journal.Event) *record {
	r := &record{}
	r.add(journal.Event{Kind: journal.RunBegan})
	for _, e := range events {
		r.add(e)
	}
	return r
}

func (r *record) add(e journal.Event) {
	switch e.Kind {
	case journal.RunBegan:
		*r = record{sent: map[string]bool{}, results: map[string]spec.Values{}, failed: map[string]bool{}, confirmed: r.confirmed}
	case journal.Intent:
		r.sent[e.Task] = true
	case journal.TaskDone:
		r.results[e.Task] = e.Values
	case journal.TaskFailed:
		if r.failed[e.Task] = true; e.Task == "" {
			r.spoilt = e.Text
		}
	case journal.RunChanged:
		r.confirmed = r.confirmed || len(e.State.Confirmed) > 0
		if len(e.State.Entered) > 0 {
			r.entered = append(r.entered, e.State.Entered)
		}
	case journal.Resolved:
		r.excused = maps.Clone(r.failed)
	}
}

func (r *run) onceHad(name string, value spec.Value) bool {
	return slices.ContainsFunc(r.record.entered, func(entered spec.Values) bool { old, had := entered[name]; return had && alike(old, value) })
}

// recorded is the world of a record. Walking it does nothing, and never waits.
type recorded struct {
	*record
	state   journal.State
	prompts []journal.Prompt
	// differs is the first parameter that would now be sent otherwise than it was.
	differs error
}

func (*recorded) attempt(ctx context.Context, _ *procedure.Task, work step) error { return work(ctx) }

func (*recorded) together(ctx context.Context, branches []step) error {
	errs := make([]error, len(branches))
	for i, branch := range branches {
		errs[i] = branch(ctx)
	}
	return gravest(errs)
}

func (r *recorded) result(t *procedure.Task) (spec.Values, error) {
	values, done := r.results[t.Name]
	if !done {
		return nil, errNotYet
	}
	return values, nil
}

func (r *recorded) call(_ context.Context, t *procedure.Task, c *procedure.Call, with spec.Values, _ func() spec.Values) (spec.Values, error) {
	values, err := r.result(t)
	if err != nil || r.differs != nil {
		return values, err
	}
	sent, _ := c.Action.Prepare(with) // limits may have been narrowed since: then nothing is compared
	for _, p := range c.Action.Parameters {
		if value, ok := sent[p.Name]; ok && value != values[p.Name] {
			r.differs = fmt.Errorf("%s.%s comes to %v, but the journal has %v", t.Name, p.Name, value, values[p.Name])
		}
	}
	return values, nil
}

func (r *recorded) wait(_ context.Context, t *procedure.Task, _ time.Duration) error {
	_, err := r.result(t)
	return err
}

func (r *recorded) take(_ context.Context, t *procedure.Task, _ *procedure.Supply, _ float64) (spec.Values, error) {
	return r.result(t)
}

func (r *recorded) ask(_ context.Context, t *procedure.Task, p journal.Prompt) (spec.Values, error) {
	values, answered := answer(r.state, p)
	if answered {
		return values, nil
	}
	r.prompts = append(r.prompts, p)
	if t.Timeout > 0 {
		return nil, errNotYet // somebody has to watch the clock
	}
	return nil, errParked
}

// answer returns what a person has entered for a prompt, if that is all of it.
func answer(s journal.State, p journal.Prompt) (spec.Values, bool) {
	values := spec.Values{}
	for _, name := range p.Values {
		if value, ok := s.Entered[name]; ok {
			values[strings.TrimPrefix(name, p.Task+".")] = value
		}
	}
	return values, len(values) == len(p.Values) && (len(values) > 0 || slices.Contains(s.Confirmed, p.Task))
}

// derivation is all that follows from a run's inputs, its record and what people entered.
type derivation struct {
	values  spec.Values
	outputs map[string]float64
	bounds  spec.Values
	actual  spec.Values
	prompts []journal.Prompt
	differs error
	// err is nil if every task is done and every output is possible.
	err error
}

func derive(plan *config.Plan, tasks []*procedure.Task, run *journal.Run, rec *record) derivation {
	world := &recorded{record: rec, state: run.State}
	w := newWalk(world, plan, run.Inputs, run.Entered)
	err := w.tasks(context.Background(), tasks)
	if rec.spoilt != "" {
		err = errors.New(rec.spoilt)
	}
	d := derivation{values: w.values, prompts: world.prompts, differs: world.differs, err: err}

	if d.outputs, d.bounds, err = results.Outputs(plan.Domain, d.values); err != nil && (d.err == nil || unfinished(d.err)) {
		d.err = impossibleOutput{err}
	}
	missing := func(o domain.Output) bool { _, known := d.values[o.Key]; return o.Judged() && !known }
	if len(plan.Protocol.Tasks) == 0 && d.err == nil && (len(run.Entered) == 0 || slices.ContainsFunc(plan.Domain.Outputs, missing)) {
		d.err = errParked
		d.prompts = []journal.Prompt{{Text: "The results of this point", Values: results.OutputKeys(plan.Domain)}}
	}
	d.actual = actualInputs(plan, run.Inputs, d.values)
	return d
}

// deriveBench is derive for the tasks before the cleanup.
func deriveBench(plan *config.Plan, run *journal.Run, rec *record) derivation {
	onBench := plan.Protocol.OnBench.Tasks
	return derive(plan, onBench, run, rec)
}

// leftUndone reports whether a run's entries call for a task that the bench has not done.
func leftUndone(plan *config.Plan, run *journal.Run, rec *record) bool {
	return errors.Is(deriveBench(plan, run, rec).err, errNotYet)
}

// impossibleOutput is a value outside its output's valid range: the instrument's fault, or a typing error.
type impossibleOutput struct{ error }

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

// checkDerived fails if a run is not what its events come to.
func checkDerived(plan *config.Plan, r *journal.Run, events []journal.Event) error {
	d := derive(plan, plan.Protocol.Tasks, r, newRecord(events))
	_, narrowed := errors.AsType[impossibleOutput](d.err) // `valid` may have changed since
	switch {
	case d.differs != nil && len(r.Entered) == 0: // an entry may have been corrected after it was acted on
		return d.differs
	case r.Status != journal.Completed || narrowed:
		return nil
	case d.err != nil:
		return fmt.Errorf("it is completed, but its tasks come to: %w", d.err)
	case !maps.Equal(d.outputs, r.Outputs):
		return fmt.Errorf("its tasks come to %v, but the journal has %v", d.outputs, r.Outputs)
	}
	return nil
}
