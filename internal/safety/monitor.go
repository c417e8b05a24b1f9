// Package safety stops a bench and keeps it stopped. It holds the latch, reads
// the interlocks, feeds the instruments' watchdogs and puts devices in their
// safe states. It uses neither campaigns nor the journal, so neither can delay it.
package safety

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"labagent/hal"
	"labagent/journal"
)

// Bench is what a [Monitor] looks after.
type Bench struct {
	Devices    []*hal.Named
	Order      []*hal.Named // made safe one after another; all others at once
	Interlocks []*Interlock
}

// Monitor is the safety of one bench. It is safe for concurrent use.
type Monitor struct {
	Bench
	clock hal.Clock
	log   *slog.Logger
	life  context.Context

	mu    sync.Mutex
	latch *journal.Latch
	stops int // also those that found it latched
	// permit is the parent of every action's context. A trip ends it.
	permit   context.Context
	revoke   context.CancelCauseFunc
	states   map[string]*DeviceState
	readings []Reading // by interlock
}

// Trip is the cause of a stop.
type Trip struct {
	Reason string
	Sensor *hal.Named // nil for a stop by hand
	// BlamesPoint marks a good reading that the running point is to blame for.
	BlamesPoint bool
}

func (t *Trip) Error() string { return t.Reason }

// New returns a monitor that works until life ends. latch is nil unless the bench is stopped.
func New(life context.Context, bench Bench, clock hal.Clock, log *slog.Logger, latch *journal.Latch) *Monitor {
	m := &Monitor{Bench: bench, clock: clock, log: log, life: life, states: map[string]*DeviceState{}}
	for _, d := range bench.Devices {
		m.states[d.Name] = &DeviceState{Used: true}
	}
	for _, lock := range bench.Interlocks {
		m.readings = append(m.readings, Reading{Interlock: lock})
	}
	m.permit, m.revoke = context.WithCancelCause(life)
	if m.latch = latch; latch != nil {
		m.revoke(&Trip{Reason: latch.Reason})
	}
	return m
}

// Stop latches and ends every action, and returns what makes the bench safe.
// That is nil if an interlock finds it latched already.
func (m *Monitor) Stop(t *Trip) (makeSafe func() error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stops++
	switch {
	case m.latch == nil:
		m.latch = &journal.Latch{Reason: t.Reason, At: m.clock.Now().UTC()}
		m.revoke(t)
	case t.Sensor != nil:
		return nil
	}
	return m.prepareSafeLocked(m.Devices, hal.SafetyPriority)
}

// Stops counts the calls of Stop so far.
func (m *Monitor) Stops() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stops
}

// Reset clears the latch, unless there have been more stops than these.
func (m *Monitor) Reset(stops int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stops != stops {
		return false
	}
	m.latch = nil
	m.permit, m.revoke = context.WithCancelCause(m.life)
	return true
}

// Latch returns why the bench is stopped, or nil.
func (m *Monitor) Latch() *journal.Latch {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.latch
}

// Use returns a context that a stop ends, for acting on devices. They are then no longer known to be safe.
func (m *Monitor) Use(devices ...*hal.Named) context.Context {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, d := range devices {
		m.states[d.Name].Used = true
	}
	return m.permit
}

// Ready reports whether devices may be acted on: the bench is not latched, every
// interlock held when last read, and none of them is being made safe or has failed to be.
func (m *Monitor) Ready(devices []*hal.Named) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.latch == nil &&
		!slices.ContainsFunc(m.readings, func(r Reading) bool { return !r.OK() }) &&
		!slices.ContainsFunc(devices, func(d *hal.Named) bool { return m.states[d.Name].Pending > 0 || m.states[d.Name].Fault != nil })
}
