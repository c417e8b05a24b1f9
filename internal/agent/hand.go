package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"labagent/hal"
	"labagent/internal/config"
	"labagent/internal/procedure"
	"labagent/journal"
	"labagent/spec"
)

// Request is a routine or an action that a person asks for.
type Request struct {
	Routine *procedure.Routine
	With    spec.Values
	// Keep is how long its devices stay the person's afterwards, as they were set.
	Keep time.Duration
	// Wait is how long it may wait for a run to leave its devices.
	Wait time.Duration
	// Trace, if set, hears each exchange as it happens.
	Trace func(hal.Exchange)
}

const (
	// briefWait is the Wait of a request that gives none. Nobody expects a pump to start much later.
	briefWait = 3 * time.Second
	// MaxWait is the longest Wait.
	MaxWait = 24 * time.Hour
	// maxHandJobs is how many may be under way or waiting at once.
	maxHandJobs = 100
)

// ErrJobFailed comes with a job that began, and did not complete.
var ErrJobFailed = errors.New("the job did not complete")

type handJob struct {
	*job
	Request
	stops   int
	refusal error
	done    chan struct{}
}

// newHandJob leases only the devices that it acts on or keeps: any device may be read.
func (a *Agent) newHandJob(r Request) (*handJob, error) {
	plan, err := config.NewJob(r.Routine, r.With)
	switch {
	case err != nil:
		return nil, refuse(ErrInvalid, "%w", err)
	case r.Keep < 0 || r.Keep > config.MaxKeep:
		return nil, refuse(ErrInvalid, "devices can be kept for up to 7 days")
	case r.Wait < 0 || r.Wait > MaxWait:
		return nil, refuse(ErrInvalid, "a request can wait for up to 24 hours")
	}
	devices := procedure.Devices(plan.Tasks, func(c *procedure.Call) bool { return c.Acts() || r.Keep > 0 })
	h := &handJob{job: a.newJob(plan, journal.ByHand, devices), Request: r, stops: a.safety.Stops(), done: make(chan struct{})}
	h.live.Trace = r.Trace
	h.ended = func(change journal.Change) error {
		defer close(h.done)
		a.keepAfter(h)
		if h.refusal = a.commit(change); len(devices) > 0 {
			a.logJob(h.Job)
		}
		return h.refusal
	}
	return h, nil
}

// Do does a routine or an action by hand, and returns once it has ended. It goes
// ahead of the campaigns' next runs. If ctx ends while it waits, it is not done;
// once begun, only a stop or [Agent.Release] ends it early.
func (a *Agent) Do(ctx context.Context, r Request) (journal.Job, error) {
	h, err := a.newHandJob(r)
	if err != nil {
		return journal.Job{}, err
	}
	if err := a.locked(func() error { return a.enqueue(h) }); err != nil {
		return journal.Job{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(r.Wait, briefWait)) // a person's patience, so by no simulated clock
	defer cancel()
	defer context.AfterFunc(a.life, cancel)()
	select {
	case <-h.done:
	case <-ctx.Done():
		_ = a.locked(func() error { // it cannot fail
			a.turnAway(h, cmp.Or(a.shuttingDown(), refuse(ErrConflict, "%s was not done: %s", h.Name, a.whyBusy(h))))
			return nil
		})
		<-h.done
	}
	return h.outcome()
}

func (h *handJob) outcome() (journal.Job, error) {
	if h.refusal == nil && h.Status != journal.Completed {
		return h.Job, refuse(ErrJobFailed, "%s did not complete: %s", h.Name, h.Reason)
	}
	return h.Job, h.refusal
}

func (a *Agent) shuttingDown() error {
	if a.life.Err() != nil {
		return ErrShutdown
	}
	return nil
}

// enqueue refuses a device that another request has or waits for, so that a double click is no second dose.
func (a *Agent) enqueue(h *handJob) error {
	others := slices.Clone(a.jobs)
	for _, other := range a.requests {
		others = append(others, other.job)
	}
	for _, other := range others {
		if shared := procedure.Shared(h.devices, other.devices); len(shared) > 0 && other.Occasion == journal.ByHand {
			return refuse(ErrConflict, "%s was not done: %s is already being done by hand on %s. `labagent release` ends it", h.Name, other.Name, shared[0].Name)
		}
	}
	if len(others) >= maxHandJobs {
		return refuse(ErrConflict, "%s was not done: %d jobs are under way already", h.Name, len(others))
	}
	a.requests = append(a.requests, h)
	a.wake.fire()
	return nil
}

// turnAway ends a request, unless it has begun.
func (a *Agent) turnAway(h *handJob, why error) {
	if i := slices.Index(a.requests, h); i >= 0 {
		a.requests, h.refusal = slices.Delete(a.requests, i, i+1), why
		close(h.done)
		a.wake.fire()
	}
}

// advanceHand lets a keep lapse, and starts the requests whose devices are free.
func (a *Agent) advanceHand() error {
	a.letKeepsLapse()
	for _, h := range slices.Clone(a.requests) {
		why := a.whyNot(h)
		if why == nil && !a.requestForHand(h.devices) {
			continue
		}
		if why == nil {
			why = h.reserve()
		}
		if why != nil {
			a.turnAway(h, refuse(ErrConflict, "%s was not done: %w", h.Name, why))
			continue
		}
		h.staySet = slices.DeleteFunc(slices.Clone(h.devices), func(d *hal.Named) bool { return h.Keep == 0 && a.leases[d.Name].keep == nil })
		if err := h.start(a.commit, nil); err != nil {
			return err
		}
		a.requests = slices.DeleteFunc(a.requests, func(other *handJob) bool { return other == h })
	}
	return nil
}

// whyNot says why it is no use for a request to wait.
func (a *Agent) whyNot(h *handJob) error {
	switch latch := a.safety.Latch(); {
	case len(h.devices) == 0:
	case latch != nil:
		return fmt.Errorf("the bench is stopped and latched (%s), so only readings go out: when it is safe, `labagent reset`", latch.Reason)
	case h.stops != a.safety.Stops():
		return errors.New("the bench was stopped while it waited")
	}
	for _, d := range h.devices {
		if r := a.leases[d.Name].holder; r != nil && h.Wait == 0 && !r.busy() && !r.is(cleaning) {
			return errors.New(a.whyBusy(h))
		}
	}
	return nil
}

// requestForHand is request for a person. What a run or a standby has left set is made safe first.
func (a *Agent) requestForHand(devices []*hal.Named) bool {
	free := len(devices) == 0 || a.safety.Ready(devices)
	for _, d := range devices {
		l := a.leases[d.Name]
		free = free && l.holder == nil && l.job == nil && (l.keep != nil || !a.safety.State(d).Used)
		l.requested = true
	}
	a.endStandbys(devices)
	return free
}

func (a *Agent) whyBusy(h *handJob) string {
	for _, d := range h.devices {
		switch l := a.leases[d.Name]; {
		case l.holder != nil:
			why := fmt.Sprintf("run %d of campaign %s has its sample on %s, which can only be read meanwhile", l.holder.ID, l.holder.campaign.Name, d.Name)
			if l.holder.needsDecision() {
				return why + "; " + l.holder.interruption()
			}
			return why + ". To go next, give it time to wait, as with --wait 30m"
		case l.job != nil:
			return fmt.Sprintf("campaign %s is running %s on %s. To go next, give it time to wait, as with --wait 30m", l.job.Campaign, l.job.Name, d.Name)
		case a.safety.Unconfirmed(d) != nil:
			return a.safety.Unconfirmed(d).Error()
		}
	}
	return "its devices were not yet safe, or an interlock had not yet been read"
}

var errReleased = errors.New("a person ended it")

// Release ends all that is being done by hand, and gives up the kept devices,
// which go to their safe state. It says what it has ended.
func (a *Agent) Release() string {
	for _, l := range a.leases { // before the lock, so that nothing keeps it from the devices
		if tasks := l.tasks.Load(); tasks != nil && tasks.campaign == "" {
			tasks.abort(errReleased)
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	var said []string
	for _, h := range slices.Clone(a.requests) {
		a.turnAway(h, refuse(ErrConflict, "%s was not done: %w", h.Name, errReleased))
		said = append(said, h.Name+" is withdrawn")
	}
	for _, j := range a.jobs {
		if j.Occasion == journal.ByHand {
			j.abort(errReleased)
			said = append(said, j.Name+" is ended")
		}
	}
	if kept := a.endKeeps(func(*lease) bool { return true }); len(kept) > 0 {
		said = append(said, "no longer kept, and going to the safe state: "+names(kept))
	}
	return cmp.Or(strings.Join(said, "; "), "nothing was kept, or being done by hand")
}

// End is [Agent.Release] for one request, which is known by its Routine: give each
// a copy of its own. Other people's go on. It reports whether any device was kept for it.
func (a *Agent) End(r Request) (kept bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, h := range slices.Clone(a.requests) {
		if h.Routine == r.Routine {
			a.turnAway(h, refuse(ErrConflict, "%s was not done: %w", h.Name, errReleased))
		}
	}
	for _, j := range a.jobs {
		if j.Occasion == journal.ByHand && j.plan.Routine == r.Routine {
			j.abort(errReleased)
		}
	}
	for _, l := range a.leases {
		if l.keep != nil && l.keep.by == r.Routine {
			l.keep.until, kept = a.clock.Now(), true // it lapses once any job on it has ended
		}
	}
	a.endKeeps(func(l *lease) bool { return l.keep.by == r.Routine && l.job == nil })
	return kept
}

func names(devices []*hal.Named) string {
	var all []string
	for _, d := range devices {
		all = append(all, d.Name)
	}
	return strings.Join(all, ", ")
}
