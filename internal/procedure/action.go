package procedure

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"gonum.org/v1/gonum/stat"

	"labagent/hal"
	"labagent/spec"
)

// tries is how often an action that is harmless to repeat is sent before it
// counts as failed, unless its task has retries of its own.
const tries = 3

// act carries out a task's device action: once, as a mean, or until a condition holds.
func act(ctx context.Context, clock hal.Clock, s step, c *Call, sent spec.Values, known func() spec.Values) (spec.Values, error) {
	read := func() (results spec.Values, err error) {
		once := func() error {
			results, err = c.Device.Perform(ctx, c.Action, sent)
			return err
		}
		if c.Doses() || s.Retries != nil {
			_ = once() // it sets err
			return results, err
		}
		err = retry(ctx, clock, once)
		return results, err
	}
	if c.Samples > 1 {
		single := read
		read = func() (spec.Values, error) { return average(ctx, clock, s, c, single) }
	}
	if c.Until != nil {
		return until(ctx, clock, s, c, read, known())
	}
	return read()
}

// retry repeats something harmless until it works, a few times.
func retry(ctx context.Context, clock hal.Clock, once func() error) error {
	for try := 1; ; try++ {
		err := once()
		if try == tries || !hal.Retryable(ctx, err) {
			return err
		}
		if err := hal.Sleep(ctx, clock, time.Duration(try-1)*retryPause); err != nil {
			return err
		}
	}
}

// average gives each number's mean, and its standard deviation as name_sd. Text is the last one read.
func average(ctx context.Context, clock hal.Clock, s step, c *Call, read func() (spec.Values, error)) (spec.Values, error) {
	series := map[string][]float64{}
	means := spec.Values{}
	for i := range c.Samples {
		if i > 0 {
			if err := s.timing.pause(ctx, clock, c.Every); err != nil {
				return nil, err
			}
		}
		results, err := read()
		if err != nil {
			return nil, err
		}
		for name, value := range results {
			if means[name] = value; !value.IsText() {
				series[name] = append(series[name], value.Float())
			}
		}
	}
	for name, xs := range series {
		mean, sd := stat.MeanStdDev(xs, nil)
		if math.IsNaN(sd) || math.IsInf(sd, 0) {
			return nil, fmt.Errorf("the readings of %s are too large to average", name)
		}
		means[name], means[name+"_sd"] = spec.Number(mean), spec.Number(sd)
	}
	return means, nil
}

// until reads until the condition has held, at every reading, for c.For.
func until(ctx context.Context, clock hal.Clock, s step, c *Call, read func() (spec.Values, error), values spec.Values) (spec.Values, error) {
	var since time.Time
	for _, result := range c.Action.Results { // of a loop around it
		delete(values, Tally(spec.Previous, s.Name+"."+result.Name))
	}
	for {
		results, err := read()
		if err != nil {
			return nil, fmt.Errorf("waiting for %s: %w", c.Until, err)
		}
		for name, value := range results {
			values[s.Name+"."+name] = value
		}
		holds, err := c.Until.HoldsWithout(values, isPrevious)
		switch {
		case err != nil:
			return nil, noValue(c.Until, values, err)
		case !holds:
			since = time.Time{}
		case since.IsZero():
			since = clock.Now()
		}
		if holds && clock.Now().Sub(since) >= c.For {
			return results, nil
		}
		for name, value := range results {
			values[Tally(spec.Previous, s.Name+"."+name)] = value
		}
		if err := s.timing.pause(ctx, clock, c.Every); err != nil {
			return nil, fmt.Errorf("waiting for %s (last %s): %w", c.Until, results.List(nil), err)
		}
	}
}

// send carries out an action whose intent is on disk, unless a wait has
// overrun. late says that it was done, but not in time.
func (l *Live) send(ctx context.Context, s step, c *Call, sent spec.Values, known func() spec.Values) (results spec.Values, late, err error) {
	clock, timing := l.Clock, s.timing
	if err := timing.checkBefore(clock.Now(), commitGrace); err != nil {
		return nil, nil, err
	}
	if l.Onlooks != nil && l.Onlooks(c.Device) {
		ctx = hal.WithPriority(ctx, hal.OnlookerPriority)
	}
	var first arrival
	frozen := timing.watchForFreezes(clock)
	results, err = act(hal.WithTrace(ctx, func(e hal.Exchange) {
		l.traces.add(s.key(), e)
		if l.Trace != nil {
			l.Trace(e)
		}
		first.add(e)
	}), clock, s, c, sent, known)
	if lost := frozen(); lost > actionGrace {
		return results, fmt.Errorf("%w: labagent stood still for %v", hal.ErrOverran, lost.Round(time.Millisecond)), err
	}
	if first.at.IsZero() {
		return results, nil, err
	}
	grace := actionGrace
	if !c.Acts() {
		grace = readingGrace
	}
	if late = timing.checkBefore(first.at, grace); late != nil && first.missed != nil {
		late = fmt.Errorf("%w, after %s", late, first.missed.Error())
	}
	return results, late, err
}

// arrival is when an action first reached its instrument.
type arrival struct {
	mu     sync.Mutex
	at     time.Time
	missed error // what went wrong before that
}

func (a *arrival) add(e hal.Exchange) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case !a.at.IsZero():
	case errors.Is(e.Err, hal.ErrNoAnswer):
		a.missed = e.Err
	default:
		a.at = e.At
	}
}
