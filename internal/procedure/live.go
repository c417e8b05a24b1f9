package procedure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"labagent/hal"
	"labagent/journal"
	"labagent/spec"
)

// Host is what a run needs of a campaign: its supplies and its people.
type Host interface {
	// Take draws on a supply, and commits that together with the events that done makes of the step's values.
	Take(task string, s *Supply, amount float64, done func(spec.Values) []journal.Event) (spec.Values, error)
	// Answer returns a prompt's answer, if it has one already.
	Answer(journal.Prompt) (spec.Values, bool)
	// Ask shows a prompt, and waits for its answer.
	Ask(context.Context, journal.Prompt) (spec.Values, error)
	// Idle hears that a run off the bench is about to wait.
	Idle()
}

// Live runs the tasks of one run on the bench. Between a wait and the action
// after it, it calls only Commit and Host.Take, so nothing else can make it late.
//
// A step's result is written with whatever is committed next, which is always
// before the run acts or waits again. That halves the disk syncs.
type Live struct {
	Clock hal.Clock
	// Go starts a parallel branch, and closes the channel when it ends.
	Go func(func()) <-chan struct{}
	// Commit returns once the events are on disk.
	Commit func([]journal.Event) error
	Record *Record
	Host   Host               // nil if no task takes or asks
	Trace  func(hal.Exchange) // nil, or it hears each exchange with a device
	// Prepared is devices that were set for the run before it began, and must keep those settings too.
	Prepared []*hal.Named
	// Onlooks, if set, reports whether a device is at work for somebody else.
	Onlooks func(*hal.Named) bool

	stage  journal.Stage
	traces traces

	mu      sync.Mutex // held across Commit, so that no branch acts while another writes its intent
	unsaved []journal.Event
}

// Run runs the tasks of a stage, or the cleanup. It returns the events that are
// not yet committed, for the caller to commit with what follows from them.
//
// A cleanup always runs from its first task, since a safe state may have undone
// its setpoints; a `never` action that was done is passed over.
func (l *Live) Run(ctx context.Context, p *Procedure, stage journal.Stage, g Given) (unsaved []journal.Event, err error) {
	l.stage = stage
	asBegun := g
	asBegun.Entered = nil
	in := newInterpreter(l, asBegun)
	switch stage {
	case journal.OnBench:
		forgetSettings(Without(p.OnBench.Devices, l.Prepared))
		err = in.sequence(ctx, step{timing: newTiming(l.Clock, p.OnBench.Tasks)}, p.OnBench.Tasks)
		err = l.verifySettings(ctx, Union(p.OnBench.Devices, l.Prepared), err)
	case journal.Cleanup:
		forgetSettings(Without(p.OnBench.Devices, l.Prepared))
		err = in.sequence(ctx, step{}, p.OnBench.Cleanup)
	default:
		in.values, in.given = l.Record.Follow(p.OnBench.Tasks, g).Values, g
		err = in.sequence(ctx, step{}, p.OffBench.Tasks)
	}
	return l.drain(), err
}

// log notes an event, to be written with the next commit.
func (l *Live) log(kind journal.EventKind, key string, data journal.Data) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.logLocked(kind, key, data)
}

func (l *Live) logLocked(kind journal.EventKind, key string, data journal.Data) {
	e := journal.Event{At: l.Clock.Now(), Kind: kind, Task: key, Data: data}
	l.Record.Add(e)
	l.unsaved = append(l.unsaved, e)
}

// drain hands over the unsaved events. Parallel branches call it with the lock held.
func (l *Live) drain() []journal.Event {
	events := l.unsaved
	l.unsaved = nil
	return events
}

// flush commits the unsaved events, unless the run was aborted.
func (l *Live) flush(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return l.Commit(l.drain())
}

// intend returns once a step's intent is on disk.
func (l *Live) intend(ctx context.Context, s step, data journal.Data) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	l.log(journal.Intent, s.key(), data)
	return l.flush(context.Background())
}

func (l *Live) done(s step, values spec.Values) {
	data := l.traces.take(s.key())
	data.Values = values
	l.log(journal.TaskDone, s.key(), data)
}

// retryPause is the time between two tries of a task.
const retryPause = 500 * time.Millisecond

func (l *Live) attempt(ctx context.Context, s step, work func(context.Context) error) error {
	for try := 0; ; try++ {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		err := l.withTimeout(ctx, s, work)
		if err == nil || Unfinished(err) {
			return err
		}
		_, isGroup := s.Verb.(*Group)
		if own, _ := errors.AsType[groupFailure](err); !isGroup || own.key == s.key() {
			if l.excused(s, err) {
				return nil
			}
			data := l.traces.take(s.key())
			data.Text = err.Error()
			l.log(journal.TaskFailed, s.key(), data)
		}
		if s.Retries == nil || try >= *s.Retries || !hal.Retryable(ctx, err) {
			return err
		}
		if err := hal.Sleep(ctx, l.Clock, retryPause); err != nil {
			return err
		}
	}
}

func (l *Live) withTimeout(ctx context.Context, s step, work func(context.Context) error) error {
	if s.Timeout == 0 {
		return work(ctx)
	}
	if _, isManual := s.Verb.(*Manual); isManual {
		ctx = hal.Routine(ctx)
	}
	ctx, cancel := hal.WithTimeout(ctx, l.Clock, s.Timeout)
	defer cancel()
	return work(ctx)
}

// errSentBefore keeps a `never` action from going out twice in a step.
var errSentBefore = fmt.Errorf("it was begun once and never confirmed, and is not sent twice: %w", hal.ErrOutcomeUnknown)

// excused reports whether a failed step is passed over. That is a cleanup task
// that cannot be tried again, once a person has been told and has resolved the run.
func (l *Live) excused(s step, err error) bool {
	_, noValue := errors.AsType[formulaError](err)
	_, ofGroup := errors.AsType[groupFailure](err)
	return l.stage == journal.Cleanup && l.Record.of(s).excused && (noValue || ofGroup || errors.Is(err, errSentBefore))
}

// parallel ends all branches when one fails. The timing goes on from the one that ended last.
func (l *Live) parallel(ctx context.Context, s step, g *Group, run func(context.Context, step) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	errs := make([]error, len(g.Tasks))
	done := make([]<-chan struct{}, len(g.Tasks))
	var mu sync.Mutex
	var failure error
	start := s.timing.fork()
	for i, t := range g.Tasks {
		branch := step{Task: t, turn: s.turn, timing: start.fork()}
		done[i] = l.Go(func() {
			errs[i] = errors.New("a parallel task did not return") // this stands if it panics
			if errs[i] = run(ctx, branch); errs[i] == nil {
				errs[i] = l.flush(context.Background())
			}
			mu.Lock()
			defer mu.Unlock()
			if errs[i] == nil {
				s.timing.follow(branch.timing)
			} else if !Unfinished(errs[i]) && failure == nil {
				failure = errs[i]
				cancel(errors.New("a parallel task failed"))
			}
		})
	}
	hal.Join(l.Clock, done...)
	return cmp.Or(failure, groupError(errs))
}

func (l *Live) call(ctx context.Context, s step, c *Call, with spec.Values, known func() spec.Values) (spec.Values, error) {
	sent, err := c.Action.Prepare(with)
	if err != nil {
		return nil, BadCondition(err)
	}
	defer s.timing.restart(l.Clock)
	switch earlier := l.Record.of(s); {
	case !c.Doses() || !earlier.sent:
		err = l.perform(ctx, s, c, sent, known)
	case !earlier.done:
		err = errSentBefore
	}
	if err != nil {
		return nil, err
	}
	return l.Record.of(s).values, nil
}

// perform commits an action's intent, sends it, and logs its results beside what was sent.
func (l *Live) perform(ctx context.Context, s step, c *Call, sent spec.Values, known func() spec.Values) (err error) {
	if !c.Acts() {
		err = l.flush(ctx)
	} else {
		err = l.intend(ctx, s, journal.Data{Text: c.Device.Name + "." + c.Action.Name, Values: sent})
	}
	if err != nil {
		return err
	}
	results, late, err := l.send(ctx, s, c, sent, known)
	if err != nil && !errors.As(err, new(hal.Unconfirmed)) {
		l.Record.refuse(s)
	}
	if err := cmp.Or(err, late); err != nil {
		return err
	}
	values := spec.Values{}
	maps.Copy(values, results)
	maps.Copy(values, sent)
	l.done(s, values)
	return nil
}

func (*Live) refuse(_ step, cause error) error { return BadCondition(cause) }

func (l *Live) afterTurn(s step, n int, over bool) verdict {
	if l.doneBefore(s) {
		return l.Record.turnsOf(s, n)
	}
	if over {
		l.done(s, spec.Values{"turns": spec.Number(float64(n))})
	}
	return undecided
}

// Off the bench, a run goes on from where it was, so it passes over the waits and takes that it has done.
func (l *Live) doneBefore(s step) bool { return l.stage == journal.OffBench && l.Record.of(s).done }

func (l *Live) wait(ctx context.Context, s step, d time.Duration) error {
	if l.doneBefore(s) {
		return nil
	}
	if err := l.flush(ctx); err != nil {
		return err
	}
	if l.stage == journal.OffBench {
		l.Host.Idle()
	}
	left := s.timing.add(s.key(), d)
	watch := hal.NewStopwatch(l.Clock)
	if err := hal.Sleep(ctx, l.Clock, max(0, left)); err != nil {
		return err
	}
	if err := s.timing.check(l.Clock.Now(), commitGrace); err != nil {
		return err
	}
	l.done(s, spec.Values{"seconds": spec.Number((d - left + watch.Elapsed()).Round(time.Millisecond).Seconds())})
	return nil
}

func (l *Live) take(ctx context.Context, s step, supply *Supply, amount float64) (spec.Values, error) {
	if l.doneBefore(s) {
		return l.Record.of(s).values, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return l.Host.Take(s.Name, supply, amount, func(values spec.Values) []journal.Event {
		l.logLocked(journal.TaskDone, s.key(), journal.Data{Values: values})
		return l.drain()
	})
}

// ask waits only while the bench or a timeout needs it to.
func (l *Live) ask(ctx context.Context, s step, m *Manual, known func() spec.Values) (spec.Values, error) {
	defer s.timing.restart(l.Clock)
	p := prompt(s, m, known())
	if values, answered := l.Host.Answer(p); answered {
		return values, nil
	}
	if l.stage == journal.OffBench && s.Timeout == 0 {
		return nil, ErrUnanswered
	}
	// A person may do as told and never say so: it counts as an action begun.
	if err := l.intend(ctx, s, journal.Data{Text: p.Text}); err != nil {
		return nil, err
	}
	values, err := l.Host.Ask(ctx, p)
	if err == nil {
		l.done(s, values)
	}
	return values, err
}
