package agent

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"labagent/hal"
)

// leases says, by device name, who has each device of the bench and who is next.
// The map itself never changes.
type leases map[string]*lease

type lease struct {
	holder *run  // its sample is on the device, from its first task to the end of its cleanup
	job    *job  // or else a job has it
	keep   *keep // a person keeps it, also between jobs
	// preparedFor is the campaign whose before has left a setting on it, after so many calls of Safe.
	preparedFor *campaign
	preparedAt  int
	// requested is set, for one pass of the loop, by the first campaign that asks
	// for the device; granted if that campaign may have all its devices.
	requested, granted bool
	lastUsed           time.Time
	// tasks is set while a job's or the holder's bench tasks run. It is read without the agent's lock.
	tasks atomic.Pointer[benchTasks]
}

type benchTasks struct {
	campaign string
	abort    context.CancelCauseFunc
}

func newLeases(devices []*hal.Named) leases {
	all := leases{}
	for _, d := range devices {
		all[d.Name] = &lease{}
	}
	return all
}

// update gives a run the devices that it names, and frees any others that it had.
func (ls leases) update(r *run) {
	for name, l := range ls {
		if slices.Contains(r.Devices, name) {
			l.holder = r
		} else if l.holder == r {
			l.holder = nil
		}
	}
}

// leased returns the devices that a run holds.
func (r *run) leased() []*hal.Named {
	return slices.DeleteFunc(slices.Clone(r.agent.safety.Devices), func(d *hal.Named) bool { return !slices.Contains(r.Devices, d.Name) })
}

// clearRequests begins a pass of the loop.
func (ls leases) clearRequests() {
	for _, l := range ls {
		l.requested, l.granted = false, false
	}
}

// request reports whether a campaign may have its devices now: all of them or
// none, so that runs never deadlock. Either way, those after it in this pass may not.
// A standby is no obstacle, but must be ended before they are used.
func (a *Agent) request(devices []*hal.Named) bool {
	free := len(devices) == 0 || a.safety.Ready(devices)
	for _, d := range devices {
		l := a.leases[d.Name]
		free = free && l.holder == nil && l.keep == nil && !l.requested && (l.job == nil || l.job.standsBy())
	}
	for _, d := range devices {
		l := a.leases[d.Name]
		l.requested, l.granted = true, l.granted || free
	}
	return free
}

// mendTime is how long a device may fail before it takes a person to mend it.
const mendTime = time.Minute

// deviceBlocker says why some devices will not be free once the run on them has ended.
func (a *Agent) deviceBlocker(devices []*hal.Named) *blocker {
	for _, d := range devices {
		switch r, s := a.leases[d.Name].holder, a.safety.State(d); {
		case r != nil && r.needsDecision():
			return &blocker{kind: "blocked", text: fmt.Sprintf("device %s is blocked: in campaign %s, %s", d.Name, r.campaign.Name, r.interruption())}
		case r != nil && r.campaign.Halted:
			return &blocker{kind: "blocked", text: fmt.Sprintf("device %s is blocked: campaign %s has a sample on it, and %s", d.Name, r.campaign.Name, r.campaign.whyPaused())}
		case s.Fault != nil:
			return &blocker{
				kind:      "blocked",
				text:      fmt.Sprintf("device %s has not confirmed its safe state, and is being asked again: check its power and cable", d.Name),
				temporary: a.clock.Now().Sub(s.FaultSince) < mendTime,
			}
		}
	}
	return nil
}

// keepSetpoints is how long devices stay as they are for a next point that is
// still being chosen. They are made safe at most a tick later.
const keepSetpoints = 8 * time.Second

// makeIdleSafe makes safe the devices that no run is using or about to use.
func (a *Agent) makeIdleSafe() {
	now := a.clock.Now()
	idle := slices.DeleteFunc(slices.Clone(a.safety.Devices), func(d *hal.Named) bool {
		l, s := a.leases[d.Name], a.safety.State(d)
		inUse := l.holder != nil && l.holder.abort != nil || l.job != nil || l.keep != nil || l.granted && now.Sub(l.lastUsed) < keepSetpoints
		justFailed := s.Fault != nil && now.Sub(s.LastTried) < tick/2
		return inUse || !s.Used || s.Pending > 0 || justFailed
	})
	a.startMakingSafe(idle)
}

// startMakingSafe keeps all others off some devices until they are safe.
func (a *Agent) startMakingSafe(devices []*hal.Named) {
	if len(devices) > 0 {
		makeSafe := a.safety.PrepareSafe(devices, hal.TaskPriority)
		a.workers.start(func() {
			_ = makeSafe() // the monitor logs a fault, and it blocks the campaigns
			a.wakeLoop()
		})
	}
}

// soleHolder returns the run that has a device or, if none has, the only user of the bench.
func (ls leases) soleHolder(d *hal.Named) (only *run) {
	if holder := ls[d.Name].holder; holder != nil {
		return holder
	}
	for _, l := range ls {
		if l.holder != nil && only != nil && l.holder != only {
			return nil
		} else if l.holder != nil {
			only = l.holder
		}
		if l.job != nil || l.keep != nil { // the trip may be its doing
			return nil
		}
	}
	return only
}
