package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/journal"
	"labagent/spec"
)

// live is the real world of one run, for one of its stages.
//
// A task's result is written with whatever is journaled next, which is always
// before the run acts or waits again. That halves the disk syncs.
type live struct {
	*run
	stage journal.Stage
}

// unlessAborted calls f under the lock. Whoever has aborted the run
// has decided what becomes of it, and it must not be changed again.
func (l live) unlessAborted(ctx context.Context, f func() error) error {
	return l.agent.locked(func() error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return f()
	})
}

// retryPause lets whatever upset an instrument pass.
const retryPause = 500 * time.Millisecond

func (l live) attempt(ctx context.Context, t *procedure.Task, work step) error {
	for try := 0; ; try++ {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		err := l.within(ctx, t, work)
		if _, isGroup := t.Verb.(*procedure.Group); err != nil && !isGroup && !unfinished(err) && l.blunder(t, err) {
			return nil
		}
		if t.Retries == nil || try >= *t.Retries || !worthRetrying(ctx, err) {
			return err
		}
		if err := hal.Sleep(ctx, l.agent.clock, retryPause); err != nil {
			return err
		}
	}
}

func (l live) within(ctx context.Context, t *procedure.Task, work step) error {
	if t.Timeout == 0 {
		return work(ctx)
	}
	timed := ctx
	if _, isManual := t.Verb.(*procedure.Manual); isManual {
		timed = hal.Routine(ctx)
	}
	timed, cancel := hal.WithTimeout(timed, l.agent.clock, t.Timeout)
	defer cancel()
	return work(timed)
}

func worthRetrying(ctx context.Context, err error) bool {
	final := errors.Is(err, hal.ErrBadCondition) || errors.Is(err, hal.ErrRestarted) || errors.Is(err, hal.ErrOverran)
	return err != nil && ctx.Err() == nil && !unfinished(err) && !final
}

// errSentBefore keeps a `never` action from going out twice in a run.
var errSentBefore = fmt.Errorf("it was begun once and never confirmed, and is not sent twice: %w", hal.ErrOutcomeUnknown)

// blunder journals a task's failure, and reports whether the run may pass over
// it: a cleanup task that cannot be tried again is skipped once a person has
// been told of it and has resolved the run.
func (l live) blunder(t *procedure.Task, err error) (skip bool) {
	l.agent.mu.Lock()
	defer l.agent.mu.Unlock()
	_, noValue := errors.AsType[formulaError](err)
	if l.stage == journal.Cleanup && l.record.excused[t.Name] && (noValue || errors.Is(err, errSentBefore)) {
		return true
	}
	data := l.traces.take(t.Name)
	data.Text = err.Error()
	l.log(journal.TaskFailed, t.Name, data)
	return false
}

// together ends all branches when one fails. The timing goes on from the one that ended last.
func (l live) together(ctx context.Context, branches []step) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	errs := make([]error, len(branches))
	done := make([]<-chan struct{}, len(branches))
	var first sync.Once
	var failure error
	parent := timingOf(ctx)
	start := parent.fork()
	for i, branch := range branches {
		own := start.fork()
		done[i] = l.agent.workers.start(func() {
			errs[i] = ErrShutdown // stands if the branch panics
			if errs[i] = branch(withTiming(ctx, own)); errs[i] == nil {
				errs[i] = l.agent.locked(func() error {
					parent.follow(own)
					return l.flush()
				})
			}
			if errs[i] != nil && !unfinished(errs[i]) {
				first.Do(func() { failure = errs[i] })
				cancel(errors.New("a parallel task failed"))
			}
		})
	}
	hal.Join(l.agent.clock, done...)
	return gravest(append([]error{failure}, errs...))
}

func (l live) call(ctx context.Context, t *procedure.Task, c *procedure.Call, with spec.Values, known func() spec.Values) (spec.Values, error) {
	sent, err := c.Action.Prepare(with)
	if err != nil {
		return nil, badPoint{err}
	}
	defer timingOf(ctx).restart(l.agent.clock)
	var earlier spec.Values
	var done bool
	err = l.unlessAborted(ctx, func() error {
		if c.Action.Repeat == hal.Never && l.record.sent[t.Name] {
			if earlier, done = l.record.results[t.Name]; !done {
				return errSentBefore
			}
			return nil
		}
		if c.Action.Repeat != hal.Reading {
			l.log(journal.Intent, t.Name, journal.Data{Text: c.Device.Name + "." + c.Action.Name, Values: sent})
		}
		return l.flush()
	})
	if err != nil || done {
		return earlier, err
	}

	results, late, err := l.send(ctx, t, c, sent, known)
	if err != nil && !errors.As(err, new(hal.Unconfirmed)) {
		_ = l.agent.locked(func() error { l.refused = append(l.refused, t); return nil })
	}
	if err := cmp.Or(err, late); err != nil {
		return nil, err
	}
	values := maps.Clone(results)
	if values == nil {
		values = spec.Values{}
	}
	maps.Copy(values, sent)
	l.done(t, values)
	return values, nil
}

func (l live) done(t *procedure.Task, values spec.Values) {
	l.agent.mu.Lock()
	defer l.agent.mu.Unlock()
	data := l.traces.take(t.Name)
	data.Values = values
	l.log(journal.TaskDone, t.Name, data)
}

// earlier returns the result of a task that a run off the bench has behind it.
func (l live) earlier(t *procedure.Task) (spec.Values, bool) {
	l.agent.mu.Lock()
	defer l.agent.mu.Unlock()
	values, done := l.record.results[t.Name]
	return values, done && l.stage == journal.OffBench
}

func (l live) wait(ctx context.Context, t *procedure.Task, d time.Duration) error {
	if _, done := l.earlier(t); done {
		return nil
	}
	if err := l.unlessAborted(ctx, func() error { l.letOthersDraw(); return l.flush() }); err != nil {
		return err
	}
	clock, timing := l.agent.clock, timingOf(ctx)
	left := timing.add(t.Name, d)
	watch := hal.NewStopwatch(clock)
	if err := hal.Sleep(ctx, clock, max(0, left)); err != nil {
		return err
	}
	if err := timing.check(clock.Now(), agentGrace); err != nil {
		return err
	}
	l.done(t, spec.Values{"seconds": spec.Number((d - left + watch.Elapsed()).Round(time.Millisecond).Seconds())})
	return nil
}

func (l live) take(ctx context.Context, t *procedure.Task, s *procedure.Supply, amount float64) (values spec.Values, err error) {
	if values, done := l.earlier(t); done {
		return values, nil
	}
	err = l.unlessAborted(ctx, func() error {
		var supply journal.Supply
		if values, supply, err = l.agent.draw(s, amount); err != nil {
			return err
		}
		if s.Numbered { // the number comes round again after a refill, and the name never
			values["name"] = spec.Text(fmt.Sprintf("%s_%d_%s%v", l.campaign.Name, l.ID, t.Name, values["number"]))
		}
		if l.reserved != nil {
			l.reserved[s] = max(0, l.reserved[s]-amount)
		}
		l.log(journal.TaskDone, t.Name, journal.Data{Values: values})
		return l.agent.commit(journal.Change{Supplies: []journal.Supply{supply}, Events: l.drain()})
	})
	return values, err
}

// ask keeps its goroutine only while the bench or a timeout needs one.
func (l live) ask(ctx context.Context, t *procedure.Task, p journal.Prompt) (values spec.Values, err error) {
	defer timingOf(ctx).restart(l.agent.clock)
	isThis := func(other journal.Prompt) bool { return other.Task == p.Task }
	for asked := false; ; asked = true {
		var answered bool
		var news <-chan struct{}
		err := l.unlessAborted(ctx, func() error {
			values, answered = answer(l.State, p)
			news = l.answers.listen()
			switch {
			case answered && asked:
				l.log(journal.TaskDone, t.Name, journal.Data{Values: values})
				if l.Prompts = slices.DeleteFunc(slices.Clone(l.Prompts), isThis); len(l.Prompts) == 0 {
					l.Status = journal.Running
				}
				return l.save()
			case answered || asked:
				return nil
			case l.stage == journal.OffBench && t.Timeout == 0:
				return errParked
			}
			l.letOthersDraw()
			// A person may do as told and never say so: it counts as an action begun.
			l.log(journal.Intent, t.Name, journal.Data{Text: p.Text})
			l.Status, l.Prompts = journal.Waiting, append(slices.DeleteFunc(slices.Clone(l.Prompts), isThis), p)
			l.refresh()
			return l.save()
		})
		if err != nil || answered {
			return values, err
		}
		if _, err := l.agent.clock.Wait(hal.Routine(ctx), news, hal.Forever); err != nil {
			return nil, err
		}
	}
}
