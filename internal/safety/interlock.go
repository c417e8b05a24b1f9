package safety

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"labagent/hal"
	"labagent/spec"
)

// Interlock is a condition on a reading that must hold at all times.
type Interlock struct {
	Name          string
	Device        *hal.Named
	Action        hal.Action
	With          spec.Values   // prepared
	Require       *spec.Formula // over the action's bare result names
	Every, MaxAge time.Duration
	// BlamesPoint (blame: condition) has a trip mark the running point as a bad condition.
	BlamesPoint bool
}

// Reading is the latest check of an interlock.
type Reading struct {
	*Interlock
	At     time.Time // zero before the first
	Values spec.Values
	Fault  error
}

// OK reports whether the interlock was read, and held.
func (r Reading) OK() bool { return !r.At.IsZero() && r.Fault == nil }

// Readings returns the latest check of each interlock.
func (m *Monitor) Readings() []Reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.readings)
}

// Listener hears what [Monitor.Watch] finds. Its functions must not block.
type Listener struct {
	// Tripped hears of each trip that has latched the bench, and must call makeSafe.
	Tripped func(makeSafe func() error)
	// Holds hears of an interlock that holds, and did not before.
	Holds func()
	// WatchdogMissed hears that a device's watchdog may have switched it off.
	WatchdogMissed func(*hal.Named, error)
}

// Watch starts a goroutine for each interlock and each instrument's watchdog.
func (m *Monitor) Watch(start func(func()) <-chan struct{}, l Listener) {
	for i := range m.Interlocks {
		start(func() { m.poll(i, l) })
	}
	for _, d := range m.Devices {
		if keeper, ok := d.Device.(hal.Keeper); ok && keeper.KeepAliveEvery() > 0 {
			start(func() { m.feedWatchdog(d, keeper, l) })
		}
	}
}

func (m *Monitor) poll(i int, l Listener) {
	lock := m.Interlocks[i]
	lastRead, holding := m.clock.Now(), false
	for {
		began := m.clock.Now()
		deadline := lastRead.Add(lock.MaxAge)
		if !holding {
			deadline = began.Add(lock.MaxAge)
		}
		err := m.check(i, deadline)
		switch {
		case m.life.Err() != nil:
			return
		case err != nil:
			trip := &Trip{Reason: err.Error(), Sensor: lock.Device, BlamesPoint: lock.BlamesPoint && errors.Is(err, errViolated)}
			if makeSafe := m.Stop(trip); makeSafe != nil {
				l.Tripped(makeSafe)
			}
		case !holding:
			l.Holds()
		}
		lastRead, holding = m.clock.Now(), err == nil
		if hal.Sleep(hal.Routine(m.life), m.clock, max(lock.Every-lastRead.Sub(began), lock.Every/10)) != nil {
			return
		}
	}
}

// CheckInterlocks reads every interlock now, and returns those that fail.
func (m *Monitor) CheckInterlocks() error {
	faults := make([]error, len(m.Interlocks))
	var done []<-chan struct{}
	for i, lock := range m.Interlocks {
		done = append(done, hal.Start(m.clock, func() { faults[i] = m.check(i, m.clock.Now().Add(lock.MaxAge)) }))
	}
	hal.Join(m.clock, done...)
	return errors.Join(faults...)
}

// errViolated marks a good reading that breaks an interlock's condition.
var errViolated = errors.New("does not hold")

// check reads an interlock's sensor by the deadline, and says why it fails, if it does.
func (m *Monitor) check(i int, deadline time.Time) error {
	lock := m.Interlocks[i]
	values, err := m.readBy(lock, deadline)
	if err == nil {
		var holds bool
		if holds, err = lock.Require.Holds(values); err == nil && !holds {
			err = fmt.Errorf("%s %w (%s)", lock.Require, errViolated, values.List(lock.Require.Names()))
		}
	}
	if err != nil {
		err = fmt.Errorf("interlock %s: %w", lock.Name, err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.readings[i] = Reading{lock, m.clock.Now(), values, err}
	return err
}

// readBy reads in a goroutine of its own, so that a bus that hangs and
// ignores its context cannot hold up the trip.
func (m *Monitor) readBy(lock *Interlock, deadline time.Time) (spec.Values, error) {
	ctx, cancel := context.WithCancel(hal.WithPriority(m.life, hal.InterlockPriority))
	defer cancel()
	var values spec.Values
	var err error
	var noAnswer atomic.Pointer[error]
	done := hal.Start(m.clock, func() {
		err = callDriver(func() (err error) {
			values, err = m.read(ctx, lock, &noAnswer)
			return err
		})
	})
	if inTime, _ := m.clock.Wait(m.life, done, max(0, deadline.Sub(m.clock.Now()))); !inTime {
		stale := fmt.Errorf("no reading from %s within its max_age of %v", lock.Device.Name, lock.MaxAge)
		if last := noAnswer.Load(); last != nil {
			stale = fmt.Errorf("%w (%w)", stale, *last)
		}
		return nil, stale
	}
	return values, err
}

// wrongAnswers is how many garbled or impossible readings in a row trip an
// interlock. They are asked for without a pause.
const wrongAnswers = 3

// read asks a silent sensor again until ctx ends, and keeps the latest such error in noAnswer.
func (m *Monitor) read(ctx context.Context, lock *Interlock, noAnswer *atomic.Pointer[error]) (spec.Values, error) {
	for wrong := 0; ; {
		values, err := lock.Device.Perform(ctx, lock.Action, lock.With)
		switch {
		case err == nil:
			return values, nil
		case errors.Is(err, hal.ErrNoAnswer):
			noAnswer.Store(&err)
			if err := hal.Sleep(ctx, m.clock, lock.Every/10); err != nil {
				return nil, err
			}
		default:
			if wrong++; wrong == wrongAnswers {
				return nil, fmt.Errorf("no usable reading: %w", err)
			}
		}
	}
}
