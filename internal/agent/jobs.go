package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"labagent/hal"
	"labagent/internal/config"
	"labagent/internal/procedure"
	"labagent/internal/safety"
	"labagent/journal"
	"labagent/spec"
)

// job is a routine, or one action, outside any run: a person's, in hand.go, or
// a campaign's, in routines.go. It has a run's interpreter, leases and rules.
type job struct {
	journal.Job
	agent     *Agent
	plan      *config.Job
	devices   []*hal.Named  // that it leases
	staySet   []*hal.Named  // those that do not go to their safe state, if all goes well
	hold      time.Duration // how long it keeps its devices after its last task
	live      procedure.Live
	reserved  reservation
	abort     context.CancelCauseFunc // set once it has begun
	aborted   error                   // why it was ended early, if it was
	safeCalls map[*hal.Named]int      // each device's count when it began
	// ended hears of its end, under the lock, and commits the events that are left.
	ended func(journal.Change) error
}

func (a *Agent) newJob(plan *config.Job, occasion journal.Occasion, devices []*hal.Named) *job {
	j := &job{agent: a, plan: plan, devices: devices, Name: plan.Name, Occasion: occasion, With: plan.With, safeCalls: map[*hal.Named]int{}}
	j.live = procedure.Live{Clock: a.clock, Go: a.workers.start, Record: &procedure.Record{}, Host: jobHost{job: j}, Commit: func(events []journal.Event) error {
		return a.writer.commit(journal.Change{Events: j.label(events)})
	}}
	j.live.Onlooks = func(d *hal.Named) bool { return !slices.Contains(j.devices, d) && a.safety.State(d).Used }
	return j
}

func (j *job) standsBy() bool { return j.Occasion == journal.CampaignStandby }

func (j *job) label(events []journal.Event) []journal.Event {
	for i := range events {
		events[i].Run = j.ID
	}
	return events
}

func jobEvent(kind journal.EventKind, j journal.Job) journal.Event {
	return journal.Event{Kind: kind, Run: j.ID, Job: &j}
}

// jobHost is the [procedure.Host] of a job, which has no task that asks a person.
type jobHost struct {
	procedure.Host
	job *job
}

func (h jobHost) Take(task string, s *procedure.Supply, amount float64, done func(spec.Values) []journal.Event) (spec.Values, error) {
	j := h.job
	taker := fmt.Sprintf("%s_%d_%s", j.Name, j.ID, task)
	return j.agent.take(&j.reserved, taker, s, amount, func(values spec.Values) []journal.Event { return j.label(done(values)) })
}

// reserve sets the job's supplies aside, or says what is lacking.
func (j *job) reserve() error {
	if short := j.agent.stock.shortOf(j.plan.Needs); short != nil {
		return fmt.Errorf("it %s", short)
	}
	if !j.standsBy() { // that gives way to any run
		j.agent.stock.reserve(&j.reserved, maps.Clone(j.plan.Needs))
	}
	return nil
}

// start gives the job its devices, has commit journal its beginning, and runs it in a
// goroutine. With a refusal it sends nothing, and is on record as failed.
func (j *job) start(commit func(journal.Change) error, refusal error) error {
	a := j.agent
	a.lastJob++
	j.ID, j.Status, j.StartTime = a.lastJob, journal.Running, a.now()
	parent := a.life // readings go out while the bench is stopped
	if len(j.devices) > 0 {
		parent = a.safety.Use(j.devices...)
	}
	ctx, abort := context.WithCancelCause(hal.WithFolder(parent, filepath.Join(a.journal.Path()+".jobs", strconv.Itoa(j.ID))))
	j.abort, a.jobs = abort, append(a.jobs, j)
	for _, d := range j.devices {
		a.leases[d.Name].job, j.safeCalls[d] = j, a.safety.State(d).Calls
		a.leases[d.Name].tasks.Store(&benchTasks{j.Campaign, abort})
	}
	if err := commit(journal.Change{Events: []journal.Event{jobEvent(journal.JobBegan, j.Job)}}); err != nil {
		abort(err)
		return err
	}
	a.workers.start(func() {
		defer abort(nil)
		unsaved, err := []journal.Event(nil), refusal
		if err == nil {
			unsaved, err = j.perform(ctx)
		}
		aborted := context.Cause(ctx)
		unsafe := j.makeSafe(err, aborted)
		values := j.values()
		_ = a.locked(func() error { // a failed commit ends the agent
			j.Values, j.EndTime, j.aborted = values, a.now(), context.Cause(ctx)
			j.Status, j.Reason = verdict(err, aborted, unsafe)
			j.release()
			return j.ended(journal.Change{Events: append(j.label(unsaved), jobEvent(journal.JobEnded, j.Job))})
		})
	})
	return nil
}

// errStandbyOver ends a standby with nothing wrong.
var errStandbyOver = errors.New("the devices are wanted again")

// perform runs the tasks, and then holds the devices as they are.
func (j *job) perform(ctx context.Context) (unsaved []journal.Event, err error) {
	a := j.agent
	if j.standsBy() {
		if !a.options.Unattended { // it lasts as long as a person takes
			ctx = hal.Routine(ctx)
		}
		a.workers.start(func() {
			if hal.Sleep(ctx, a.clock, j.plan.For) == nil {
				j.abort(timeIsUp(j.plan.For))
			}
		})
	}
	unsaved, err = j.live.Run(ctx, j.plan.Alone(j.devices), journal.OnBench, j.plan.Given())
	if err != nil || j.hold == 0 {
		return unsaved, err
	}
	if err := j.live.Commit(unsaved); err != nil {
		return nil, err
	}
	if err := hal.Sleep(ctx, a.clock, j.hold); !asked(err) {
		return nil, err
	}
	return nil, nil
}

type timeIsUp time.Duration

func (t timeIsUp) Error() string { return fmt.Sprintf("its %v are over", time.Duration(t)) }

// asked reports whether a job was ended because that was wanted.
func asked(cause error) bool {
	_, over := errors.AsType[timeIsUp](cause)
	return over || errors.Is(cause, errStandbyOver) || errors.Is(cause, errCancelled) || errors.Is(cause, errReleased)
}

// makeSafe does not wait for the agent's lock. Its error names each device that did not confirm.
func (j *job) makeSafe(err, aborted error) error {
	devices, priority := j.devices, hal.TaskPriority
	switch {
	case aborted != nil:
		priority = hal.SafetyPriority
	case err == nil:
		devices = procedure.Without(devices, j.staySet)
	}
	return j.agent.safety.PrepareSafe(devices, priority)()
}

// values returns an action's results, or all that a routine's tasks gave.
func (j *job) values() spec.Values {
	values := j.live.Record.Follow(j.plan.Tasks, j.plan.Given()).Values
	if !j.plan.Action {
		maps.DeleteFunc(values, func(name string, _ spec.Value) bool { _, given := j.With[name]; return given })
		return values
	}
	results, task := spec.Values{}, j.plan.Tasks[0]
	for _, result := range task.Verb.(*procedure.Call).Action.Results {
		if value, ok := values[task.Name+"."+result.Name]; ok {
			results[result.Name] = value
		}
	}
	return results
}

const mayHaveDosed = ". Its last dose may have happened, wholly or in part, and was not sent again"

// verdict is the status of a job whose tasks ended with err, and the reason for it.
func verdict(err, aborted, unsafe error) (journal.RunStatus, string) {
	trip, tripped := errors.AsType[*safety.Trip](aborted)
	reason, status := errors.Join(err, unsafe), journal.Failed
	switch {
	case tripped && err != nil:
		reason, status = errors.Join(errors.New("the bench was stopped: "+trip.Reason), unsafe), journal.Interrupted
	case reason == nil && aborted != nil:
		return journal.Completed, aborted.Error()
	case reason == nil:
		return journal.Completed, ""
	case err != nil && asked(aborted):
		reason, status = errors.Join(aborted, unsafe), journal.Cancelled
	case err != nil && errors.Is(aborted, ErrShutdown):
		reason, status = errors.Join(errors.New("labagent was ended in the middle of it"), unsafe), journal.Interrupted
	}
	if _, unconfirmed := errors.AsType[hal.Unconfirmed](err); unconfirmed {
		return status, reason.Error() + mayHaveDosed
	}
	return status, reason.Error()
}

func (j *job) release() {
	a := j.agent
	a.jobs = slices.DeleteFunc(a.jobs, func(other *job) bool { return other == j })
	a.stock.reserve(&j.reserved, nil)
	for _, d := range j.devices {
		l := a.leases[d.Name]
		l.job, l.lastUsed = nil, a.clock.Now()
		l.tasks.Store(nil)
	}
	a.wake.fire()
}

// endStandbys ends those that have any of some devices, and reports whether there are any.
func (a *Agent) endStandbys(devices []*hal.Named) (found bool) {
	for _, d := range devices {
		if j := a.leases[d.Name].job; j != nil && j.standsBy() {
			j.abort(errStandbyOver)
			found = true
		}
	}
	return found
}

func (a *Agent) logJob(j journal.Job) {
	log, what := a.log, fmt.Sprintf("%s: %s", j.Occasion, j.Name)
	if j.Campaign != "" {
		log = log.With("campaign", j.Campaign)
	}
	switch {
	case j.Status != journal.Completed:
		log.Warn(fmt.Sprintf("%s: %s: %s", what, strings.ToLower(string(j.Status)), j.Reason))
	case j.Reason != "":
		log.Info(what + " has ended: " + j.Reason)
	default:
		log.Info(what + " is done")
	}
}
