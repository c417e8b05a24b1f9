package agent

import (
	"fmt"
	"slices"
	"time"

	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/journal"
)

// keep is a person's hold on a device between jobs, so that its settings last.
type keep struct {
	until time.Time
	by    *procedure.Routine // of the request that asked for it
	stops int                // the bench's count by then
}

// keepAfter settles which of a job's devices the person keeps. One that was made safe has lost its settings.
func (a *Agent) keepAfter(h *handJob) {
	intact := h.Status == journal.Completed && h.aborted == nil && h.stops == a.safety.Stops()
	var left []*hal.Named
	for _, d := range h.devices {
		l := a.leases[d.Name]
		switch {
		case !intact || !slices.Contains(h.staySet, d):
			l.keep = nil
		case h.Keep > 0:
			l.keep = &keep{a.clock.Now().Add(h.Keep), h.Routine, h.stops}
		}
		if l.keep == nil && a.safety.State(d).Used {
			left = append(left, d)
		}
	}
	a.startMakingSafe(left)
}

// letKeepsLapse lets a job by hand finish first, since a valve that turned under it would send its dose astray.
func (a *Agent) letKeepsLapse() {
	busy := slices.ContainsFunc(a.jobs, func(j *job) bool { return j.Occasion == journal.ByHand && len(j.devices) > 0 })
	lapsed := a.endKeeps(func(l *lease) bool {
		return l.keep.stops != a.safety.Stops() || !busy && !a.clock.Now().Before(l.keep.until)
	})
	if len(lapsed) > 0 {
		a.log.Info("no longer kept, and so made safe: " + names(lapsed))
	}
}

// endKeeps gives up some of the kept devices, and returns them. They are made safe before anyone else has them.
func (a *Agent) endKeeps(which func(*lease) bool) (ended []*hal.Named) {
	for _, d := range a.safety.Devices {
		if l := a.leases[d.Name]; l.keep != nil && which(l) {
			l.keep, ended = nil, append(ended, d)
		}
	}
	a.startMakingSafe(ended)
	return ended
}

// untilKeepLapses returns how long the loop may sleep, up to a limit.
func (a *Agent) untilKeepLapses(limit time.Duration) time.Duration {
	now := a.clock.Now()
	for _, l := range a.leases {
		if l.keep != nil && l.keep.until.After(now) {
			limit = min(limit, l.keep.until.Sub(now))
		}
	}
	return limit
}

// whyKept says which of some devices a person keeps, if any.
func (a *Agent) whyKept(devices []*hal.Named) string {
	kept := slices.DeleteFunc(slices.Clone(devices), func(d *hal.Named) bool { l := a.leases[d.Name]; return l == nil || l.keep == nil })
	if len(kept) == 0 {
		return ""
	}
	return fmt.Sprintf("it waits while a person keeps %s; `labagent release` ends that", names(kept))
}
