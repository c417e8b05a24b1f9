package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"labagent/hal"
	"labagent/journal"
)

// ErrNeedsPerson ends an unattended agent that could only wait.
var ErrNeedsPerson = errors.New("a person is needed")

// minFreeSpace is what the journal's disk must have left for a run to begin,
// so that a run rarely meets a full disk halfway.
const minFreeSpace = 16 << 20

// keepSetpoints is how long devices stay as they are for a next point that is
// still being chosen. They are made safe at most a tick later.
const keepSetpoints = 8 * time.Second

// pass is one look at the bench, in which campaigns have their pick in turn.
type pass struct {
	holders map[string]*run
	// claimed devices are waited for by a campaign that comes first.
	claimed map[*hal.Named]bool
	// wanted devices are about to be used, so they keep their setpoints.
	wanted map[*hal.Named]bool
}

// schedule starts all that can be started, and returns what to wait on before looking again.
func (a *Agent) schedule() (<-chan struct{}, error) {
	free, err := a.journal.FreeSpace()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.life.Err() != nil {
		return nil, context.Cause(a.life)
	}
	a.lowDisk = err == nil && free < minFreeSpace
	if err := a.recordIdentities(); err != nil {
		return nil, err
	}
	wake := a.wake.listen()
	p := pass{holders: a.holders(), claimed: map[*hal.Named]bool{}, wanted: map[*hal.Named]bool{}}
	for _, c := range a.inTurn() {
		if err := c.advance(&p); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(a.reviewAll(), a.finished()); err != nil {
		return nil, err
	}
	a.rest(&p)
	return wake, nil
}

// inTurn lists the campaigns with work left by priority. Equals take turns.
func (a *Agent) inTurn() []*campaign {
	order := slices.DeleteFunc(slices.Clone(a.campaigns), func(c *campaign) bool { return c.Status.Ended() && len(c.open) == 0 })
	slices.SortStableFunc(order, func(x, y *campaign) int {
		return cmp.Or(cmp.Compare(y.plan.Priority, x.plan.Priority), cmp.Compare(x.lastRun, y.lastRun))
	})
	return order
}

// holders returns, by device, the run whose sample is on it.
func (a *Agent) holders() map[string]*run {
	holders := map[string]*run{}
	for _, c := range a.campaigns {
		if c.plan == nil || c.drivenFromOutside() && !c.foreign { // no plan: not yet taken up
			continue
		}
		for _, r := range c.open {
			for _, name := range r.Devices {
				holders[name] = r
			}
		}
	}
	return holders
}

func (c *campaign) advance(p *pass) error {
	if c.drivenFromOutside() {
		return nil
	}
	for _, r := range slices.Clone(c.open) {
		if err := r.advance(); err != nil {
			return err
		}
	}
	for !c.Status.Ended() && c.hold() == nil {
		queued, sample := c.next()
		if queued == nil && sample == 0 || c.shortFor(queued, sample) != nil || !c.claim(p) {
			break
		}
		if queued == nil {
			c.startSampling(sample)
			break
		}
		if err := queued.begin(); err != nil {
			return err
		}
		p.holders = c.agent.holders()
		if c.usesBench() {
			break
		}
	}
	var heldUp []*run
	for _, r := range c.open {
		if r.Stage == journal.Queued && r.Status == journal.Running {
			r.Status, heldUp = journal.Waiting, append(heldUp, r)
		}
	}
	return c.save(journal.Change{}, heldUp...)
}

// claim reports whether the campaign may use its devices now. If not, those
// after it in this pass may not either.
func (c *campaign) claim(p *pass) bool {
	devices := c.plan.Protocol.OnBench.Devices
	free := len(devices) == 0 || c.agent.ready(devices)
	for _, d := range devices {
		free = free && p.holders[d.Name] == nil && !p.claimed[d]
	}
	for _, d := range devices {
		p.claimed[d], p.wanted[d] = true, p.wanted[d] || free
	}
	return free
}

// ready reports whether devices may be acted on.
func (a *Agent) ready(devices []*hal.Named) bool {
	return a.guard.clear() && !slices.ContainsFunc(devices, func(d *hal.Named) bool {
		s := a.guard.safetyOf(d)
		return s.settling > 0 || s.fault != nil
	})
}

// rest makes safe the devices that no run is using or about to use.
func (a *Agent) rest(p *pass) {
	var idle []*hal.Named
	for _, d := range a.devices() {
		soon := p.wanted[d] && a.clock.Now().Sub(a.idleSince[d]) < keepSetpoints
		if r := p.holders[d.Name]; soon || r != nil && r.abort != nil {
			continue
		}
		s := a.guard.safetyOf(d)
		if s.used && s.settling == 0 && (s.fault == nil || a.clock.Now().Sub(s.tried) >= tick/2) {
			idle = append(idle, d)
		}
	}
	if len(idle) > 0 {
		makeSafe := a.guard.book(idle, hal.TaskPriority)
		a.workers.start(func() {
			_ = makeSafe() // the guard logs a fault, and it holds up the campaigns
			a.rouse()
		})
	}
}

// finished returns why an agent that does not serve should end now, if it should.
func (a *Agent) finished() error {
	if a.options.Serve {
		return nil
	}
	var stuck []error
	for _, c := range a.campaigns {
		if c.sampling || slices.ContainsFunc(c.open, (*run).atWork) || c.aboutToClean() {
			return nil
		}
		why, passing := c.unfinishedBecause()
		if passing {
			return nil
		}
		if why != "" {
			stuck = append(stuck, fmt.Errorf("campaign %s: %s", c.Name, why))
		}
	}
	switch {
	case len(stuck) == 0:
		return errDone
	case a.options.Unattended:
		return fmt.Errorf("%w, and nobody can reach an agent that does not listen; start it again with --listen\n%w", ErrNeedsPerson, errors.Join(stuck...))
	}
	return nil
}

// aboutToClean reports whether a cleanup will begin by itself, whatever holds the campaign up.
func (c *campaign) aboutToClean() bool {
	due := slices.ContainsFunc(c.open, func(r *run) bool { return r.Stage == journal.Cleanup && !r.needsDecision() })
	if !due || c.Halted || c.agent.guard.latched() != nil {
		return false
	}
	h := c.deviceHold()
	return h == nil || h.passing
}

// unfinishedBecause says what a campaign of the file waits for, or that it will go on by itself.
func (c *campaign) unfinishedBecause() (why string, passing bool) {
	if !c.inFile || c.Status.Ended() && !c.onBench() {
		return "", false
	}
	if h := c.hold(); h != nil {
		return h.text, h.passing
	}
	if c.drivenFromOutside() {
		return "its protocol has no tasks, so it waits for ask and result", false
	}
	if c.waitsForPeople() {
		return c.owed(), false
	}
	return "", true
}

// saveProposed shows the runs that are about to begin as running, so that
// nobody takes them for runs that wait for a result.
func (c *campaign) saveProposed(change journal.Change, runs []*run) error {
	for i, r := range runs {
		if r.Stage == journal.Queued && (i == 0 || !c.usesBench()) {
			r.Status = journal.Running
		}
	}
	return c.save(change, runs...)
}

func (c *campaign) startSampling(n int) {
	if c.sampling {
		return
	}
	c.sampling = true
	a, ctx := c.agent, c.agent.life
	if c.usesBench() {
		ctx = a.guard.use(nil)
	}
	a.workers.start(func() {
		_, _ = c.propose(ctx, n) // a failure shows in the campaign's status
		a.mu.Lock()
		defer a.mu.Unlock()
		c.sampling = false
		a.wake.fire()
	})
}
