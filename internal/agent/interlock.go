package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"labagent/hal"
	"labagent/internal/safety"
	"labagent/spec"
)

// wrongAnswers is how many garbled or impossible readings in a row trip an
// interlock. They are asked for without a pause.
const wrongAnswers = 3

// watch is an interlock's latest look.
type watch struct {
	seen   bool
	at     time.Time
	values spec.Values
	fault  error
}

// watch starts a goroutine for each interlock and each instrument's watchdog.
// news hears of each look that fails or that changes an interlock's verdict.
func (g *guard) watch(workers *crew, news func(*trip), starved func(*hal.Named, error)) {
	for i := range g.bench.Interlocks {
		workers.start(func() { g.patrol(i, news) })
	}
	for _, d := range named(g.bench.Devices) {
		if keeper, ok := d.Device.(hal.Keeper); ok && keeper.KeepAliveEvery() > 0 {
			workers.start(func() { g.feed(d, keeper, starved) })
		}
	}
}

func (g *guard) patrol(i int, news func(*trip)) {
	lock := g.bench.Interlocks[i]
	good, holding := g.clock.Now(), false
	for {
		began := g.clock.Now()
		deadline := good.Add(lock.MaxAge)
		if !holding {
			deadline = began.Add(lock.MaxAge)
		}
		err := g.look(i, deadline)
		switch {
		case g.life.Err() != nil:
			return
		case err != nil:
			holding = false
			news(&trip{reason: err.Error(), sensor: lock.Device, blamesPoint: lock.BlamesPoint && errors.Is(err, errViolated)})
		case !holding:
			holding = true
			news(nil)
		}
		good = g.clock.Now()
		if hal.Sleep(hal.Routine(g.life), g.clock, max(lock.Every-good.Sub(began), lock.Every/10)) != nil {
			return
		}
	}
}

// errViolated marks a good reading that breaks an interlock's condition.
var errViolated = errors.New("does not hold")

// look reads an interlock's sensor by the deadline, and says why it fails, if it does.
func (g *guard) look(i int, deadline time.Time) error {
	lock := g.bench.Interlocks[i]
	values, err := g.readBy(lock, deadline)
	if err == nil {
		var holds bool
		if holds, err = lock.Require.Holds(values); err == nil && !holds {
			err = fmt.Errorf("%s %w (%s)", lock.Require, errViolated, values.List(lock.Require.Names()))
		}
	}
	if err != nil {
		err = fmt.Errorf("interlock %s: %w", lock.Name, err)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.watches[i] = watch{seen: true, at: g.clock.Now(), values: values, fault: err}
	return err
}

// readBy reads in a goroutine of its own, so that a bus that hangs and
// ignores its context cannot hold up the trip.
func (g *guard) readBy(lock *safety.Interlock, deadline time.Time) (spec.Values, error) {
	ctx, cancel := context.WithCancel(hal.WithPriority(g.life, hal.InterlockPriority))
	defer cancel()
	var values spec.Values
	var err error
	var silence atomic.Pointer[error]
	done := hal.Start(g.clock, func() {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("its driver panicked: %v", cause)
			}
		}()
		values, err = g.read(ctx, lock, &silence)
	})
	if inTime, _ := g.clock.Wait(g.life, done, max(0, deadline.Sub(g.clock.Now()))); !inTime {
		stale := fmt.Errorf("no reading from %s within its max_age of %v", lock.Device.Name, lock.MaxAge)
		if last := silence.Load(); last != nil {
			stale = fmt.Errorf("%w (%w)", stale, *last)
		}
		return nil, stale
	}
	return values, err
}

// read sits out silence until ctx ends, and notes the latest, but not wrong answers.
func (g *guard) read(ctx context.Context, lock *safety.Interlock, silence *atomic.Pointer[error]) (spec.Values, error) {
	for wrong := 0; ; {
		values, err := lock.Device.Perform(ctx, lock.Action, lock.With)
		switch {
		case err == nil:
			return values, nil
		case errors.Is(err, hal.ErrNoAnswer):
			silence.Store(&err)
			if err := hal.Sleep(ctx, g.clock, lock.Every/10); err != nil {
				return nil, err
			}
		default:
			if wrong++; wrong == wrongAnswers {
				return nil, fmt.Errorf("no usable reading: %w", err)
			}
		}
	}
}

// recheck looks at every interlock now, and returns those that fail.
func (g *guard) recheck() error {
	faults := make([]error, len(g.bench.Interlocks))
	var done []<-chan struct{}
	for i, lock := range g.bench.Interlocks {
		done = append(done, hal.Start(g.clock, func() { faults[i] = g.look(i, g.clock.Now().Add(lock.MaxAge)) }))
	}
	hal.Join(g.clock, done...)
	return errors.Join(faults...)
}

// clear reports whether the bench may act: it is not latched, and every
// interlock held when it was last read.
func (g *guard) clear() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.latch == nil && !slices.ContainsFunc(g.watches, func(w watch) bool { return !w.seen || w.fault != nil })
}

// feed keeps an instrument's own watchdog content, except while latched.
func (g *guard) feed(d *hal.Named, keeper hal.Keeper, starved func(*hal.Named, error)) {
	for {
		if permit := g.use(nil); permit.Err() == nil {
			if err := g.feedOnce(hal.WithPriority(permit, hal.InterlockPriority), keeper); err != nil && permit.Err() == nil {
				starved(d, fmt.Errorf("the watchdog of %s could not be fed: %w", d.Name, err))
			}
		}
		every, watch := keeper.KeepAliveEvery(), hal.NewStopwatch(g.clock)
		if hal.Sleep(hal.Routine(g.life), g.clock, every) != nil {
			return
		}
		if err := hal.OnTime(every, watch.Elapsed(), max(2*every, actionGrace)); err != nil {
			starved(d, fmt.Errorf("the pause between two feeds of the watchdog of %s %w", d.Name, err))
		}
	}
}

// feedOnce keeps trying until the next feed would be due: a watchdog outlasts three of those spells.
func (g *guard) feedOnce(ctx context.Context, keeper hal.Keeper) error {
	every := keeper.KeepAliveEvery()
	for giveUp := g.clock.Now().Add(every); ; {
		err := keeper.KeepAlive(ctx)
		if !worthRetrying(ctx, err) || !g.clock.Now().Before(giveUp) {
			return err
		}
		if err := hal.Sleep(ctx, g.clock, every/10); err != nil {
			return err
		}
	}
}
