package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"labagent/hal"
	"labagent/internal/config"
	"labagent/journal"
)

const (
	// safeTimeout is how long a device has to confirm its safe state.
	safeTimeout = 15 * time.Second
	// safeDoubt is how long it may take before people are shown that it has not.
	safeDoubt = 5 * time.Second
	// safeTurn is how long a device in the declared order holds up the next.
	safeTurn = 2 * time.Second
)

// guard stops the bench and keeps it stopped. It knows nothing of campaigns
// or of the journal, so neither can delay it.
type guard struct {
	bench *config.Bench
	clock hal.Clock
	log   *slog.Logger
	life  context.Context

	mu    sync.Mutex
	latch *journal.Latch
	stops int // also those that found it latched
	// permit is the parent of every action's context. A trip ends it.
	permit  context.Context
	revoke  context.CancelCauseFunc
	devices map[string]*deviceState
	watches []watch // by interlock
}

// deviceState is what is known about a device's state.
type deviceState struct {
	used     bool // since it last confirmed its safe state
	settling int  // calls of Safe under way
	fault    error
	since    time.Time // of the first fault in a row
	tried    time.Time
	asked    time.Time // when the calls under way began
}

// doubt says why the device cannot be taken for safe, although it was told to be.
func (s deviceState) doubt(name string, now time.Time) error {
	if s.fault == nil && s.settling > 0 && now.Sub(s.asked) > safeDoubt {
		return fmt.Errorf("device %s has not confirmed its safe state yet", name)
	}
	return s.fault
}

// trip is the cause of a stop.
type trip struct {
	reason string
	// blamesPoint marks a good reading of sensor that the running point is to blame for.
	blamesPoint bool
	sensor      *hal.Named // nil for a stop by hand
}

func (t *trip) Error() string { return t.reason }

func newGuard(life context.Context, bench *config.Bench, clock hal.Clock, log *slog.Logger, latch *journal.Latch) *guard {
	g := &guard{bench: bench, clock: clock, log: log, life: life, devices: map[string]*deviceState{}, watches: make([]watch, len(bench.Interlocks))}
	for _, d := range bench.Devices {
		g.devices[d.Name] = &deviceState{used: true}
	}
	g.permit, g.revoke = context.WithCancelCause(life)
	if g.latch = latch; latch != nil {
		g.revoke(&trip{reason: latch.Reason})
	}
	return g
}

// engage latches and ends every action, and returns what makes the bench safe.
// That is nil if an interlock finds it latched already.
func (g *guard) engage(t *trip) (makeSafe func() error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stops++
	switch {
	case g.latch == nil:
		g.latch = &journal.Latch{Reason: t.reason, At: g.clock.Now().UTC()}
		g.revoke(t)
	case t.sensor != nil:
		return nil
	}
	return g.bookLocked(named(g.bench.Devices), hal.SafetyPriority)
}

func (g *guard) stopsSoFar() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.stops
}

// release clears the latch, unless there have been more stops than these.
func (g *guard) release(stops int) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.stops != stops {
		return false
	}
	g.latch = nil
	g.permit, g.revoke = context.WithCancelCause(g.life)
	return true
}

func (g *guard) latched() *journal.Latch {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.latch
}

// use returns a context for acting on devices, which are then no longer known to be safe.
func (g *guard) use(devices []*hal.Named) context.Context {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, d := range devices {
		g.devices[d.Name].used = true
	}
	return g.permit
}

func (g *guard) safetyOf(d *hal.Named) deviceState {
	g.mu.Lock()
	defer g.mu.Unlock()
	return *g.devices[d.Name]
}

// makeSafe puts devices in their safe state, ahead of all other traffic.
func (g *guard) makeSafe(devices []*hal.Named) error {
	return g.book(devices, hal.SafetyPriority)()
}

// book keeps runs off the devices from now until the returned function has made them safe.
func (g *guard) book(devices []*hal.Named, priority hal.Priority) func() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.bookLocked(devices, priority)
}

func (g *guard) bookLocked(devices []*hal.Named, priority hal.Priority) func() error {
	for _, d := range devices {
		s := g.devices[d.Name]
		if s.settling++; s.settling == 1 {
			s.asked = g.clock.Now()
		}
	}
	return func() error { return g.settleAll(devices, priority) }
}

// settleAll is the one path to the safe states. Devices of the declared order
// take turns, all others go at once, and none waits long for another. The
// error names each device that did not confirm.
func (g *guard) settleAll(devices []*hal.Named, priority hal.Priority) error {
	deadline := g.clock.Now().Add(safeTimeout + time.Second)
	done := map[*hal.Named]<-chan struct{}{}
	for _, d := range devices {
		if !slices.Contains(named(g.bench.SafeOrder), d) {
			done[d] = g.settle(d, priority)
		}
	}
	for _, d := range named(g.bench.SafeOrder) {
		if slices.Contains(devices, d) {
			done[d], deadline = g.settle(d, priority), deadline.Add(safeTurn)
			waitFor(g.clock, done[d], safeTurn)
		}
	}
	var faults []error
	for _, d := range devices {
		fault := fmt.Errorf("device %s has not confirmed its safe state: it hangs", d.Name)
		if waitFor(g.clock, done[d], max(0, deadline.Sub(g.clock.Now()))) {
			fault = g.safetyOf(d).fault
		}
		faults = append(faults, fault)
	}
	return errors.Join(faults...)
}

// settle starts to make one device safe.
func (g *guard) settle(d *hal.Named, priority hal.Priority) <-chan struct{} {
	return hal.Start(g.clock, func() {
		err := g.callSafe(d, priority)
		if err != nil {
			err = fmt.Errorf("device %s has not confirmed its safe state: %w", d.Name, err)
		}
		if g.settled(d, err) {
			g.log.Error(err.Error())
		}
	})
}

// settled notes how a call of Safe ended, and reports whether a fault is new.
func (g *guard) settled(d *hal.Named, fault error) (isNew bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.devices[d.Name]
	s.settling--
	s.tried = g.clock.Now()
	if isNew = s.fault == nil && fault != nil; isNew {
		s.since = s.tried
	}
	s.used, s.fault = fault != nil, fault
	return isNew
}

func (g *guard) callSafe(d *hal.Named, priority hal.Priority) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its driver panicked: %v", cause)
		}
	}()
	ctx, cancel := hal.WithTimeout(hal.WithPriority(context.Background(), priority), g.clock, safeTimeout)
	defer cancel()
	return d.Safe(ctx)
}

// MakeSafe puts every device of a bench in its safe state, with no agent and
// no journal. The error names each device that did not confirm.
func MakeSafe(bench *config.Bench, clock hal.Clock) (err error) {
	g := newGuard(context.Background(), bench, clock, slog.New(slog.DiscardHandler), nil)
	<-hal.Start(clock, func() { err = g.makeSafe(named(bench.Devices)) })
	return err
}

func (a *Agent) devices() []*hal.Named { return named(a.bench.Devices) }

func named(devices []*config.Device) (all []*hal.Named) {
	for _, d := range devices {
		all = append(all, d.Named)
	}
	return all
}
