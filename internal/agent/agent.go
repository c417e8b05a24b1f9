// Package agent is the loop: it samples points, runs their tasks on the bench,
// journals every step, watches the interlocks and recovers after a crash.
//
// One mutex guards all campaigns and runs. It is held across a commit, and
// never across a wait, so under it the journal is read only through
// [journal.Journal.Own]. Neither a running procedure nor a stop needs it.
package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"labagent/hal"
	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/internal/safety"
	"labagent/journal"
)

// Options is what an agent is built from.
type Options struct {
	Bench   *config.Bench
	Journal *journal.Journal
	// Commit replaces Journal.Commit, for tests that cut the agent at a write.
	Commit func(journal.Change) error
	Clock  hal.Clock
	Log    *slog.Logger
	// Restore loads an earlier bench file from the journal.
	Restore results.Restorer
	Version string
	// Seed replaces the seeds of the file's campaigns.
	Seed *uint64
	// Serve keeps the agent up, and lets it take submissions. Otherwise it
	// runs the file's campaigns and returns.
	Serve bool
	// Unattended says that nobody can reach the agent, so that it returns
	// where it would wait for a person.
	Unattended bool
	// Notify hears what a person should know. It must not block.
	Notify func(Notice)
	// Alive is called by the control loop at least once a tick.
	Alive func()
}

// Notice is news for a person who may be far away.
type Notice struct {
	Event    string // ended, suspended, needs_person, tripped or failed
	Campaign string
	Text     string
}

// Errors from the agent's methods wrap one of these, or [journal.ErrNotFound],
// when they are the caller's mistake.
var (
	ErrInvalid  = errors.New("invalid request")
	ErrConflict = errors.New("conflict")
)

// ErrShutdown means that the agent is stopping, or has stopped.
var ErrShutdown = errors.New("the agent is shutting down")

// refusal is a caller's mistake, of a kind that its message does not repeat.
type refusal struct {
	error
	kind error
}

func (r refusal) Unwrap() []error { return []error{r.error, r.kind} }

func refuse(kind error, format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), kind}
}

// Agent runs one bench. Its methods are safe for concurrent use.
type Agent struct {
	options Options
	bench   *config.Bench
	journal *journal.Journal
	clock   hal.Clock
	log     *slog.Logger
	digest  string // of the bench file
	safety  *safety.Monitor
	writer  *writer
	stock   *stock
	workers workers
	// life ends when the agent begins to shut down, for whatever cause.
	life context.Context
	end  context.CancelCauseFunc

	uploading, creating sync.Mutex // one sheet, and one submission, at a time; taken before mu

	mu         sync.Mutex
	campaigns  []*campaign // oldest first
	leases     leases
	jobs       []*job // under way, oldest first
	lastJob    int
	requests   []*handJob // that wait for their devices
	lowDisk    bool
	turns      int
	identities map[string]hal.Identity // by device, as last journaled
	wake       signal
}

// New reads the journal, takes on the file's campaigns and decides what
// becomes of runs that were cut. It sends devices nothing but their safe state.
func New(o Options) (*Agent, error) {
	a, err := assemble(o)
	if err != nil {
		return nil, err
	}
	if err := a.recover(); err != nil {
		a.end(err)
		return nil, err
	}
	return a, nil
}

// assemble returns an agent that knows the bench as the journal left it, and no campaign.
func assemble(o Options) (*Agent, error) {
	latch, err := o.Journal.Latch()
	if err != nil {
		return nil, err
	}
	if o.Commit == nil {
		o.Commit = o.Journal.Commit
	}
	a := &Agent{options: o, bench: o.Bench, journal: o.Journal, clock: o.Clock, log: o.Log}
	a.life, a.end = context.WithCancelCause(context.Background())
	a.workers = workers{clock: o.Clock, onPanic: a.end}
	a.safety = safety.New(a.life, o.Bench.Safety(), o.Clock, o.Log, latch)
	a.writer = &writer{save: o.Commit, clock: o.Clock, safety: a.safety, latch: latch, onLatch: a.reportLatch, onFailure: a.end}
	a.leases = newLeases(a.safety.Devices)
	supplies, err := a.journal.Supplies()
	if err == nil {
		a.stock = newStock(a.bench.Supplies, supplies)
		a.identities, err = readIdentities(a.journal.Reader)
	}
	if err == nil {
		a.lastJob, err = a.journal.LastJob()
	}
	return a, err
}

// Run makes the devices safe and works until ctx ends or, unless it serves,
// until the file's campaigns have. However it returns, devices were told to
// go to their safe state, and the error names any that did not confirm it.
func (a *Agent) Run(ctx context.Context) (err error) {
	defer context.AfterFunc(ctx, a.Shutdown)()
	<-hal.Start(a.clock, func() {
		// The loop may be stuck in a commit, and the safe states must not wait for it.
		a.workers.start(func() { a.end(a.work()) })
		hal.Join(a.clock, a.life.Done())
		err = a.shutDown()
	})
	return err
}

// Shutdown has Run return, as the end of its context does. It does not wait.
func (a *Agent) Shutdown() { a.end(ErrShutdown) }

var (
	errDone     = fmt.Errorf("%w: its work is done", ErrShutdown)
	errNotBegun = errors.New("nothing was run, because a device could not be made safe at the start")
)

func (a *Agent) work() error {
	unsafe := errors.Join(a.safety.MakeSafe(a.safety.Devices...), a.askTwinsAgain())
	// Instruments that have changed places are made safe first. Asked again, they are refused.
	if errors.Join(unsafe, a.safety.MakeSafe(a.recall()...)) != nil && !a.options.Serve {
		return errNotBegun
	}
	a.watchSafety()
	for {
		if a.options.Alive != nil {
			a.options.Alive()
		}
		wake, pause, err := a.schedule()
		if err != nil {
			return err
		}
		if _, err := a.clock.Wait(hal.Routine(a.life), wake, pause); err != nil {
			return err
		}
	}
}

const (
	// tick is the longest that the control loop sleeps.
	tick = 5 * time.Second
	// shutdownTimeout is how long a shutdown waits for work that ignores its context.
	shutdownTimeout = 20 * time.Second
)

func (a *Agent) shutDown() error {
	unsafe := a.safety.MakeSafe(a.safety.Devices...)
	a.workers.wait(shutdownTimeout)
	cause := context.Cause(a.life)
	if errors.Is(cause, ErrShutdown) {
		cause = nil
	}
	err := errors.Join(cause, unsafe)
	if err != nil && !errors.Is(err, ErrNeedsPerson) {
		a.notify(Notice{Event: "failed", Text: "labagent has stopped: " + err.Error()})
	}
	a.mu.Lock()
	if errors.Is(cause, errPanic) {
		a.countPanic()
	}
	a.writer.close()
	campaigns := a.campaigns
	a.mu.Unlock()
	for _, c := range campaigns {
		c.advisor.close()
	}
	return err
}

// countPanic keeps a service that restarts from spending sample after sample on the same bug.
func (a *Agent) countPanic() {
	for _, c := range a.campaigns {
		if c.onBench() {
			c.countFailure("labagent itself failed")
			_ = c.save(journal.Change{}) // the panic is what gets reported
		}
	}
}

// commit writes a change and, unless it is empty, has the loop look again.
func (a *Agent) commit(change journal.Change) error {
	if !isEmpty(change) {
		a.wake.fire()
	}
	return a.writer.commit(change)
}

// breakDown has the agent make the bench safe and end, with nothing more written.
func (a *Agent) breakDown(err error) error { return a.writer.fail(err) }

// wakeLoop has the loop look again.
func (a *Agent) wakeLoop() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.wake.fire()
}

// now is the time of day, as the journal keeps it.
func (a *Agent) now() time.Time { return a.clock.Now().UTC().Truncate(time.Millisecond) }

func (a *Agent) notify(n Notice) {
	if a.options.Notify != nil {
		a.options.Notify(n)
	}
}

// with calls f on a campaign, under the lock.
func (a *Agent) with(name string, f func(*campaign) error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.writer.err(); err != nil {
		return err
	}
	c := a.find(name)
	if c == nil {
		return refuse(journal.ErrNotFound, "there is no campaign %q", name)
	}
	return f(c)
}

func (a *Agent) find(name string) *campaign {
	for _, c := range a.campaigns {
		if c.Name == name {
			return c
		}
	}
	return nil
}

// locked calls f under the lock, which a panic in f does not leave held.
func (a *Agent) locked(f func() error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return f()
}

// view calls f on a campaign, also once the agent has ended in good order.
func (a *Agent) view(name string, f func(*campaign)) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.find(name)
	switch err := a.writer.err(); {
	case err != nil && err != ErrShutdown: //nolint:errorlint // only a failed commit leaves memory ahead of the journal
		return err
	case c == nil:
		return refuse(journal.ErrNotFound, "there is no campaign %q", name)
	}
	f(c)
	return nil
}
