package agent

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"labagent/hal"
	"labagent/internal/config"
	"labagent/internal/procedure"
	"labagent/journal"
)

// This file runs a campaign's before, standby and after.

// dueBefore returns the before, if it must precede the next run: this agent has
// not yet run it as it is now, or a setting that it left for the runs is lost.
func (c *campaign) dueBefore() *config.Job {
	before := c.plan.Jobs[journal.BeforeCampaign]
	if before == nil || c.protocolChanged { // then its devices may be none of this bench's
		return nil
	}
	done := c.prepared != nil && c.prepared.Name == before.Name && maps.Equal(c.prepared.With, before.With)
	if done && !slices.ContainsFunc(c.plan.Prepared, func(d *hal.Named) bool { return c.agent.preparedFor(d) != c }) {
		return nil
	}
	return before
}

// preparedFor returns the campaign whose before has left a setting on a device, if that still stands.
func (a *Agent) preparedFor(d *hal.Named) *campaign {
	if l := a.leases[d.Name]; l.preparedAt == a.safety.State(d).Calls {
		return l.preparedFor
	}
	return nil
}

// nextDevices lists what the campaign needs to go on.
func (c *campaign) nextDevices() []*hal.Named {
	job := c.dueAfter()
	if job == nil {
		job = c.dueBefore()
	}
	if job == nil {
		return c.plan.Devices
	}
	return procedure.Union(c.plan.Devices, job.Devices())
}

// clearBench reports whether the devices that a campaign has been granted are ready
// for it. If not, it ends its standby and any other on them, and has what another
// campaign's before has set undone.
func (c *campaign) clearBench(devices []*hal.Named) bool {
	a := c.agent
	if c.job != nil && c.job.standsBy() {
		c.job.abort(errStandbyOver)
	}
	setForOthers := slices.DeleteFunc(slices.Clone(devices), func(d *hal.Named) bool { return a.preparedFor(d) == nil || a.preparedFor(d) == c })
	a.startMakingSafe(setForOthers)
	return !a.endStandbys(devices) && c.job == nil && len(setForOthers) == 0
}

// prepare reports whether a run that has been granted its devices may begin now. If not, it sees to that.
func (c *campaign) prepare() (ready bool, err error) {
	devices := c.nextDevices()
	if !c.clearBench(devices) {
		return false, nil
	}
	before := c.dueBefore()
	if before == nil {
		return true, nil
	}
	j := c.agent.newJob(before, journal.BeforeCampaign, devices)
	j.staySet = c.plan.Devices
	if c.StartTime.IsZero() {
		c.StartTime = c.agent.now()
	}
	c.takeBench()
	return false, c.startJob(j)
}

// takeBench notes that the campaign begins to use the bench.
func (c *campaign) takeBench() {
	if c.plan.Jobs[journal.AfterCampaign] != nil {
		c.After = journal.AfterDue
	}
}

// leaveBench lets a standby follow the work that began at some count of stops.
func (c *campaign) leaveBench(stops int) { c.leftBench, c.leftAtStop = c.agent.clock.Now(), stops }

func (c *campaign) owesAfter() bool {
	return c.After != "" && c.plan.Jobs[journal.AfterCampaign] != nil
}

// hasRunsLeft reports whether any run is still to use the bench, as things stand.
func (c *campaign) hasRunsLeft() bool {
	waits := slices.ContainsFunc(c.open, func(r *run) bool { return r.Stage == journal.Queued || r.HoldsDevices() })
	return waits || !c.Status.Ended() && (c.sampling || c.satisfied() == "" || c.dueControl() != nil)
}

// dueAfter returns the after, if it may run now. It waits for a person who has paused,
// and whose hands may be in the bench, but not because runs have failed.
func (c *campaign) dueAfter() *config.Job {
	paused := strings.HasPrefix(c.Paused, pausedByHand) && !c.Status.Ended() || c.Paused != "" && c.After == journal.AfterFailed
	held := paused || c.Halted || c.agent.safety.Latch() != nil || c.whyNotRun != ""
	if !c.owesAfter() || held || c.hasRunsLeft() {
		return nil
	}
	return c.plan.Jobs[journal.AfterCampaign]
}

// waitsForMore reports whether the campaign will use the bench again, other than for an after that is due now.
func (c *campaign) waitsForMore() bool {
	return c.hasRunsLeft() || c.owesAfter() && c.dueAfter() == nil
}

// finish starts the after, and ends a standby that no run will follow.
func (c *campaign) finish() error {
	if c.job != nil && !c.waitsForMore() {
		c.clearBench(nil)
	}
	if c.protocolChanged && c.Status.Ended() && c.owesAfter() {
		c.noteJobEnd(journal.Job{Name: c.plan.Jobs[journal.AfterCampaign].Name, Occasion: journal.AfterCampaign, Status: journal.Failed, Reason: c.whyNotRun}, false)
	}
	after := c.dueAfter()
	if after == nil || !c.agent.request(after.Devices()) || !c.clearBench(after.Devices()) {
		return nil
	}
	c.After, c.prepared = journal.AfterDue, nil
	return c.startJob(c.agent.newJob(after, journal.AfterCampaign, after.Devices()))
}

// dueStandby returns the standby, if the campaign has come from the bench and has to wait.
// After a stop or a restart it has not, so the devices stay safe.
func (c *campaign) dueStandby() *config.Job {
	a, standby := c.agent, c.plan.Jobs[journal.CampaignStandby]
	if standby == nil || c.leftBench.IsZero() || c.leftAtStop != a.safety.Stops() || c.job != nil || c.onBench() || !c.waitsForMore() {
		return nil
	}
	taken := slices.ContainsFunc(standby.Devices(), func(d *hal.Named) bool {
		l := a.leases[d.Name]
		return l.holder != nil || l.job != nil || l.keep != nil
	})
	if waits := c.blocker() != nil || c.waitsForPeople() || a.clock.Now().Sub(c.leftBench) >= keepSetpoints; !waits || taken {
		return nil
	}
	return standby
}

// standBy starts the standby once its devices are safe, so that nothing of the last run's stays on.
func (c *campaign) standBy() error {
	a, standby := c.agent, c.dueStandby()
	if standby == nil || !a.safety.Ready(standby.Devices()) || slices.ContainsFunc(standby.Devices(), func(d *hal.Named) bool { return a.safety.State(d).Used }) {
		return nil
	}
	j := a.newJob(standby, journal.CampaignStandby, standby.Devices())
	j.hold = hal.Forever
	return c.startJob(j)
}

// aboutToStartJob reports whether an after or a standby will begin by itself, whatever holds the campaign up.
func (c *campaign) aboutToStartJob() bool {
	for _, job := range []*config.Job{c.dueAfter(), c.dueStandby()} {
		if job != nil {
			b := c.agent.deviceBlocker(job.Devices())
			return b == nil || b.temporary
		}
	}
	return false
}

func (c *campaign) startJob(j *job) error {
	a, stops := c.agent, c.agent.safety.Stops()
	c.job, c.leftBench, j.Campaign = j, time.Time{}, c.Name
	j.ended = func(change journal.Change) error {
		c.job = nil
		a.logJob(j.Job)
		c.noteJobEnd(j.Job, j.live.Record.Dosed(j.plan.Tasks))
		if j.Occasion == journal.BeforeCampaign && j.Status == journal.Completed {
			c.prepared = j.plan
			c.leaveBench(stops)
			for _, d := range c.plan.Prepared { // a stop since it began shows in the count
				a.leases[d.Name].preparedFor, a.leases[d.Name].preparedAt = c, j.safeCalls[d]
			}
		}
		if errors.Is(j.aborted, errCancelled) && !c.Status.Ended() { // Cancel is still waiting for the lock
			_ = c.cancel() // a failed commit fails the next one too
		}
		return c.save(change)
	}
	if j.standsBy() {
		a.log.Info(fmt.Sprintf("standby: %s, for at most %v", j.Name, j.plan.For), "campaign", c.Name)
	}
	return j.start(func(change journal.Change) error { return c.save(change) }, j.reserve())
}

// noteJobEnd decides what follows from the end of one of the campaign's jobs.
// One that was cut runs again, from its first task, unless it had dosed.
func (c *campaign) noteJobEnd(j journal.Job, dosed bool) {
	why := fmt.Sprintf("its %s routine %s did not complete (%s)", j.Occasion, j.Name, j.Reason)
	isAfter := j.Occasion == journal.AfterCampaign
	if j.Occasion == journal.BeforeCampaign {
		c.prepared = nil
	}
	switch {
	case j.Status == journal.Interrupted && (!dosed || c.plan.OnInterrupt == string(Retry) || j.Occasion == journal.CampaignStandby):
		return
	case j.Status == journal.Completed || j.Status == journal.Cancelled:
	case j.Occasion == journal.CampaignStandby || c.Status.Ended():
		c.tell(why)
	default:
		if c.pause(why + ", and is not run again unasked"); isAfter {
			c.After = journal.AfterFailed
		}
		return
	}
	if isAfter {
		c.After = ""
	}
}
