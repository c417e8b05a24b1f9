package agent

import (
	"context"
	"slices"
	"sync"
	"time"

	"labagent/hal"
	"labagent/internal/config"
	"labagent/internal/safety"
	"labagent/spec"
)

const (
	// readEvery is a little under a page's second, so that each of its polls has a new reading taken.
	readEvery = 900 * time.Millisecond
	// restAfterFault keeps a silent instrument, whose every timeout holds its port, from being asked often.
	restAfterFault = 15 * time.Second
	// briefReading is the longest that a reading may keep a run or an interlock waiting.
	briefReading = 250 * time.Millisecond
	// firstLook is how long Read waits for readings that nobody has been watching.
	firstLook = 2 * time.Second
)

// LiveReading is the latest live reading of an instrument.
type LiveReading struct {
	Name   string      `json:"name" doc:"DEVICE.ACTION"`
	Values spec.Values `json:"values,omitempty"`
	At     time.Time   `json:"at,omitzero"`
	Error  string      `json:"error,omitempty"`
	Paused bool        `json:"paused,omitempty" doc:"It is not being taken now, since that could disturb the instrument's work."`
}

// Readings is the live readings that all onlookers share. The zero value is ready.
type Readings struct {
	mu  sync.Mutex
	all []*watched
}

type watched struct {
	LiveReading
	device *config.Device
	action hal.Action
	with   spec.Values

	due     time.Time     // by the real clock, as the onlookers are
	slow    bool          // the last one failed, or was not brief
	pending chan struct{} // while it is being taken
}

// watchable lists the readings that may be taken unasked. A device's `read` stands
// for all its others, which repeat it or, on a multimeter, switch what is measured.
func watchable(devices []*config.Device) []*watched {
	all := []*watched{}
	for _, d := range devices {
		actions := d.Actions()
		if i := slices.IndexFunc(actions, func(a hal.Action) bool { return a.Name == "read" }); i >= 0 {
			actions = actions[i : i+1]
		}
		for _, action := range actions {
			if with, err := action.Prepare(nil); err == nil && action.Repeat == hal.Reading && action.Watch != hal.WatchNever {
				all = append(all, &watched{Name: d.Name + "." + action.Name, device: d, action: action, with: with})
			}
		}
	}
	return all
}

// Read returns the latest live readings, and has those taken again that are a second
// old. They are not journaled, take no lease, and go out while the bench is stopped.
func (a *Agent) Read(ctx context.Context, shared *Readings) []LiveReading {
	ctx, cancel := context.WithTimeout(ctx, firstLook)
	defer cancel()
	for _, pending := range a.refresh(shared) {
		select {
		case <-pending:
		case <-ctx.Done():
		}
	}
	shared.mu.Lock()
	defer shared.mu.Unlock()
	latest := []LiveReading{}
	for _, w := range shared.all {
		latest = append(latest, w.LiveReading)
	}
	return latest
}

// refresh starts the readings that are due, and returns those that are worth waiting for.
func (a *Agent) refresh(shared *Readings) (awaited []chan struct{}) {
	busy := a.atWork()
	shared.mu.Lock()
	defer shared.mu.Unlock()
	if shared.all == nil {
		shared.all = watchable(a.bench.Devices)
	}
	for _, w := range shared.all {
		lock, guarded := a.interlockOf(w)
		if guarded { // it is being read already
			w.Values, w.At = lock.Values, lock.At.UTC()
			continue
		}
		w.Paused = a.life.Err() != nil || a.safety.Unconfirmed(w.device.Named) != nil ||
			(w.action.Watch == hal.WatchIdle || w.slow) && slices.ContainsFunc(busy, w.meets)
		if w.Paused || w.pending != nil || time.Now().Before(w.due) {
			continue
		}
		if w.pending = make(chan struct{}); time.Since(w.due) > firstLook {
			awaited = append(awaited, w.pending)
		}
		w.due = time.Now().Add(readEvery)
		a.workers.start(func() { a.takeReading(shared, w) })
	}
	return awaited
}

func (a *Agent) takeReading(shared *Readings, w *watched) {
	began := a.clock.Now()
	values, err := w.device.Perform(hal.Routine(hal.WithPriority(a.life, hal.OnlookerPriority)), w.action, w.with)
	shared.mu.Lock()
	defer shared.mu.Unlock()
	w.Values, w.At, w.Error = values, a.now(), ""
	if w.slow = err != nil || a.clock.Now().Sub(began) > briefReading; err != nil {
		w.Error, w.due = err.Error(), time.Now().Add(restAfterFault)
	}
	close(w.pending)
	w.pending = nil
}

// interlockOf returns the last check of an interlock that takes the same reading.
func (a *Agent) interlockOf(w *watched) (safety.Reading, bool) {
	for _, r := range a.safety.Readings() {
		if r.Device == w.device.Named && r.Action.Name == w.action.Name {
			return r, true
		}
	}
	return safety.Reading{}, false
}

// meets reports whether the reading is of a device, or goes over its port.
func (w *watched) meets(d *hal.Named) bool {
	return d == w.device.Named || w.action.Port != "" && slices.ContainsFunc(d.Actions(), func(a hal.Action) bool { return a.Port == w.action.Port })
}

// atWork lists the devices that a run, a job or an interlock uses, or is about to.
func (a *Agent) atWork() (devices []*hal.Named) {
	for _, r := range a.safety.Readings() {
		devices = append(devices, r.Device)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, j := range a.jobs {
		devices = append(devices, j.plan.Devices()...)
	}
	for _, d := range a.safety.Devices {
		if l := a.leases[d.Name]; l.holder != nil || l.granted || a.safety.State(d).Pending > 0 {
			devices = append(devices, d)
		}
	}
	return devices
}

// Pulse returns the time by the agent's clock, and the id of the latest job.
func (a *Agent) Pulse() (now time.Time, lastJob int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.now(), a.lastJob
}
