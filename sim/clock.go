package sim

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"labagent/hal"
)

// Clock is virtual time, and a cooperative scheduler. The goroutines that Go
// starts run one at a time, in an order that depends only on what they do, and
// time moves only when all of them wait. It then jumps to the earliest
// deadline, unless every deadline is [hal.Routine]: an idle bench lives at the
// real pace.
type Clock struct {
	start   time.Time
	speed   float64
	elapsed atomic.Int64
	wakeUp  chan struct{} // tells a sleeping scheduler about a new goroutine

	mu      sync.Mutex
	waiters []*waiter     // oldest first
	taken   bool          // some goroutine is running, or choosing the next
	owed    time.Duration // real time that a paced clock has yet to let pass
}

// waiter is a goroutine that is not running.
type waiter struct {
	signal, done <-chan struct{}
	deadline     time.Duration
	routine      bool
	resume       chan struct{}
}

// NewClock returns a clock that runs speed times faster than real time, or as
// fast as it can if speed is 0.
func NewClock(start time.Time, speed float64) *Clock {
	return &Clock{start: start, speed: speed, wakeUp: make(chan struct{}, 1)}
}

// Now implements [hal.Clock].
func (c *Clock) Now() time.Time { return c.start.Add(c.age()) }

func (c *Clock) age() time.Duration { return time.Duration(c.elapsed.Load()) }

// Go implements [hal.Clock].
func (c *Clock) Go(f func()) {
	w := &waiter{deadline: c.age(), resume: make(chan struct{}, 1)}
	c.mu.Lock()
	if c.taken {
		c.waiters = append(c.waiters, w)
		select {
		case c.wakeUp <- struct{}{}:
		default:
		}
	} else {
		c.taken = true
		w.resume <- struct{}{}
	}
	c.mu.Unlock()
	go func() {
		<-w.resume
		defer func() { go c.yield(nil) }() // a panic must not wait for the next turn
		f()
	}()
}

// Wait implements [hal.Clock].
func (c *Clock) Wait(ctx context.Context, signal <-chan struct{}, d time.Duration) (bool, error) {
	if !closed(signal) && ctx.Err() == nil {
		w := &waiter{
			signal: signal, done: ctx.Done(), deadline: later(c.age(), d),
			routine: hal.IsRoutine(ctx), resume: make(chan struct{}, 1),
		}
		c.yield(w)
		<-w.resume
	}
	if closed(signal) {
		return true, nil
	}
	return false, context.Cause(ctx)
}

// yield gives up the turn, with w (if any) joining those that wait for one.
func (c *Clock) yield(w *waiter) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w != nil {
		c.waiters = append(c.waiters, w)
	}
	for len(c.waiters) > 0 {
		now := c.age()
		earliest, urgent := hal.Forever, false
		for i, w := range c.waiters {
			if w.deadline <= now || closed(w.signal) || closed(w.done) {
				c.waiters = slices.Delete(c.waiters, i, i+1)
				w.resume <- struct{}{}
				return
			}
			earliest = min(earliest, w.deadline)
			urgent = urgent || (!w.routine && w.deadline != hal.Forever)
		}
		switch {
		case !urgent:
			c.pass(earliest-now, 1)
		case c.speed > 0:
			c.pass(earliest-now, c.speed)
		default:
			c.elapsed.Store(int64(earliest))
		}
	}
	c.taken = false
}

// pass lets up to d go by at the given speed. Timers overshoot, so short
// waits are owed and long ones are credited, which keeps the mean pace.
func (c *Clock) pass(d time.Duration, speed float64) {
	const longest = time.Hour // keeps the arithmetic far from overflow
	d = min(d, longest)
	c.owed += time.Duration(float64(d) / speed)
	if c.owed >= time.Millisecond {
		c.owed -= c.sleep(c.owed)
		if c.owed > 0 { // woken early
			d = max(0, d-time.Duration(float64(c.owed)*speed))
			c.owed = 0
		}
	}
	c.elapsed.Add(int64(d))
}

// sleep waits for d of real time, or until a goroutine outside the clock gives
// a waiter reason to run. It returns the time slept.
func (c *Clock) sleep(d time.Duration) time.Duration {
	began := time.Now()
	timer := time.NewTimer(d)
	defer timer.Stop()
	receive := func(ch reflect.Value) reflect.SelectCase {
		return reflect.SelectCase{Dir: reflect.SelectRecv, Chan: ch}
	}
	cases := []reflect.SelectCase{receive(reflect.ValueOf(timer.C)), receive(reflect.ValueOf(c.wakeUp))}
	for _, w := range c.waiters {
		cases = append(cases, receive(reflect.ValueOf(w.signal)), receive(reflect.ValueOf(w.done)))
	}
	c.mu.Unlock()
	defer c.mu.Lock()
	reflect.Select(cases)
	return time.Since(began)
}

func closed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

// later returns t + d, stopping at [hal.Forever].
func later(t, d time.Duration) time.Duration { return t + min(max(d, 0), hal.Forever-t) }
