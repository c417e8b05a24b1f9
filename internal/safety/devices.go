package safety

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"labagent/hal"
)

const (
	// safeTimeout is how long a device has to confirm its safe state.
	safeTimeout = 15 * time.Second
	// safeOverdue is how long it may take before people are shown that it has not.
	safeOverdue = 5 * time.Second
	// safeTurn is how long a device in the declared order holds up the next.
	safeTurn = 2 * time.Second
)

// DeviceState says whether a device is known to be in its safe state.
type DeviceState struct {
	Used       bool  // since it last confirmed its safe state
	Pending    int   // calls of Safe under way
	Calls      int   // of Safe, begun so far
	Fault      error // of the last call
	FaultSince time.Time
	LastTried  time.Time

	pendingSince time.Time
}

// State returns what is known of a device.
func (m *Monitor) State(d *hal.Named) DeviceState {
	m.mu.Lock()
	defer m.mu.Unlock()
	return *m.states[d.Name]
}

// Unconfirmed says why a device cannot be taken for safe, although it was told to be.
func (m *Monitor) Unconfirmed(d *hal.Named) error {
	s := m.State(d)
	if s.Fault == nil && s.Pending > 0 && m.clock.Now().Sub(s.pendingSince) > safeOverdue {
		return fmt.Errorf("device %s has not confirmed its safe state yet", d.Name)
	}
	return s.Fault
}

// MakeSafe puts every device of a bench in its safe state, with no agent and
// no journal. The error names each device that did not confirm.
func MakeSafe(bench Bench, clock hal.Clock) (err error) {
	m := New(context.Background(), bench, clock, slog.New(slog.DiscardHandler), nil)
	<-hal.Start(clock, func() { err = m.MakeSafe(bench.Devices...) })
	return err
}

// MakeSafe puts devices in their safe state, ahead of all other traffic.
func (m *Monitor) MakeSafe(devices ...*hal.Named) error {
	return m.PrepareSafe(devices, hal.SafetyPriority)()
}

// PrepareSafe keeps runs off the devices from now until the returned function has made them safe.
func (m *Monitor) PrepareSafe(devices []*hal.Named, priority hal.Priority) (makeSafe func() error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.prepareSafeLocked(devices, priority)
}

func (m *Monitor) prepareSafeLocked(devices []*hal.Named, priority hal.Priority) func() error {
	for _, d := range devices {
		s := m.states[d.Name]
		s.Calls++
		if s.Pending++; s.Pending == 1 {
			s.pendingSince = m.clock.Now()
		}
	}
	return func() error { return m.makeSafe(devices, priority) }
}

// makeSafe is the one path to the safe states. Devices of the declared order
// take turns, all others go at once, and none waits long for another. The
// error names each device that did not confirm.
func (m *Monitor) makeSafe(devices []*hal.Named, priority hal.Priority) error {
	deadline := m.clock.Now().Add(safeTimeout + time.Second)
	done := map[*hal.Named]<-chan struct{}{}
	for _, d := range devices {
		if !slices.Contains(m.Order, d) {
			done[d] = m.startSafe(d, priority)
		}
	}
	for _, d := range m.Order {
		if slices.Contains(devices, d) {
			done[d], deadline = m.startSafe(d, priority), deadline.Add(safeTurn)
			_, _ = m.clock.Wait(context.Background(), done[d], safeTurn) // its verdict is awaited below
		}
	}
	var faults []error
	for _, d := range devices {
		fault := fmt.Errorf("device %s has not confirmed its safe state: it hangs", d.Name)
		if ended, _ := m.clock.Wait(context.Background(), done[d], max(0, deadline.Sub(m.clock.Now()))); ended {
			fault = m.State(d).Fault
		}
		faults = append(faults, fault)
	}
	return errors.Join(faults...)
}

// startSafe starts to make one device safe.
func (m *Monitor) startSafe(d *hal.Named, priority hal.Priority) <-chan struct{} {
	return hal.Start(m.clock, func() {
		ctx, cancel := hal.WithTimeout(hal.WithPriority(context.Background(), priority), m.clock, safeTimeout)
		defer cancel()
		err := callDriver(func() error { return d.Safe(ctx) })
		if err != nil {
			err = fmt.Errorf("device %s has not confirmed its safe state: %w", d.Name, err)
		}
		if m.recordSafe(d, err) {
			m.log.Error(err.Error())
		}
	})
}

// recordSafe notes how a call of Safe ended, and reports whether a fault is new.
func (m *Monitor) recordSafe(d *hal.Named, fault error) (isNew bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.states[d.Name]
	s.Pending--
	s.LastTried = m.clock.Now()
	if isNew = s.Fault == nil && fault != nil; isNew {
		s.FaultSince = s.LastTried
	}
	s.Used, s.Fault = fault != nil, fault
	return isNew
}

// callDriver turns a driver's panic into an error, so that the other devices are still looked after.
func callDriver(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its driver panicked: %v", cause)
		}
	}()
	return call()
}
