package agent_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"labagent/hal"
	"labagent/internal/agent"
	"labagent/internal/testing/soak/lab"
	"labagent/journal"
	"labagent/optimizer"
)

// pass lets some of the lab's time go by.
func (l *rig) pass(d time.Duration) {
	<-hal.Start(l.Clock, func() { _ = hal.Sleep(context.Background(), l.Clock, d) })
}

func (l *rig) movesNothing() {
	l.t.Helper()
	before := l.requests("DOSE", "HEAT", "DRAIN")
	l.pass(time.Hour)
	equal(l.t, "sent", l.requests("DOSE", "HEAT", "DRAIN"), before)
}

func (a *running) stop() {
	a.t.Helper()
	unsafe, err := a.Stop("by hand")
	must(a.t, unsafe)
	must(a.t, err)
}

func TestAResetMovesNothingUntilAResume(t *testing.T) {
	for _, onInterrupt := range []string{"ask", "retry"} {
		l := newLab(t, edit(t, dosing, "wait: 1m", "manual: Stir it", "protocol: dosing}", "protocol: dosing, on_interrupt: "+onInterrupt+"}"))
		a := l.serve()
		l.await("c", journal.CampaignRunning, "waiting")
		a.stop()
		l.await("c", journal.CampaignSuspended, "interrupted")
		halted, err := a.Reset(false)
		must(t, err)
		equal(t, "halted", strings.Join(halted, " "), "c")
		must(t, a.resolve(1, agent.Retry))
		l.movesNothing()

		must(t, a.shutDown())
		a = l.serve()
		l.movesNothing()
		mentions(t, l.campaign("c").Reason, "labagent resume c")
		must(t, a.Resume("c"))
		l.await("c", journal.CampaignRunning, "discarded waiting")
		equal(t, "most doses in the vessel", l.state("most"), 1)
	}
}

func TestTheCleanupOfACancelledCampaignAwaitsAResumeAndBlocksOthers(t *testing.T) {
	l := newLab(t, edit(t, dosing, "wait: 1m", "manual: Stir it")+"  - {name: d, protocol: dosing}\n")
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting")
	a.stop()
	l.await("c", journal.CampaignSuspended, "interrupted")
	must(t, a.Cancel("c"))
	must(t, a.reset(false))
	must(t, a.Resume("d"))
	l.movesNothing()
	mentions(t, l.campaign("d").Reason, "labagent resume c")
	equal(t, "the first need", a.Overview().Needs[0].Campaign, "c")
	must(t, a.Resume("c"))
	l.await("c", journal.CampaignCancelled, "cancelled")
	l.await("d", journal.CampaignRunning, "waiting")
	refused(t, a.Resume("c"), agent.ErrConflict, "has ended")
}

func TestResetAndResumeLeavesAPersonsPause(t *testing.T) {
	l, a := held(t)
	must(t, a.Pause("c"))
	_, err := a.Enter("c", 1, agent.Entry{})
	must(t, err)
	l.await("c", journal.CampaignSuspended, "completed")
	a.stop()
	must(t, a.reset(true))
	l.movesNothing()
	mentions(t, l.campaign("c").Reason, "paused")
}

func TestABackupOpensStopped(t *testing.T) {
	l := newLab(t, edit(t, dosing, "protocol: dosing}", "protocol: dosing, max_protocol_runs: 1}"))
	must(t, l.run())
	l.read(func(r *journal.Reader) error { return r.Backup(l.Path + ".copy") })
	must(t, os.Rename(l.Path+".copy", l.Path))
	l.Text = dosing
	a := l.serve()
	l.movesNothing()
	mentions(t, a.Overview().Latch.Reason, "backup")
	must(t, a.reset(true))
	l.await("c", journal.CampaignCompleted, "completed completed completed")
	l.replays()
}

func TestAnUnconfirmedStopShowsForAsLongAsItIsTrue(t *testing.T) {
	l := newLab(t, edit(t, dosing, "wait: 1m", "manual: Stir it", "faults: []", "faults: [{device: rig, fault: hang, match: STOP, at: 1m, nth: 1, for: 1h}]"))
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting")
	l.pass(2 * time.Minute)
	unsafe, _ := a.Stop("by hand")
	refused(t, unsafe, nil, "rig")
	equal(t, "state", a.Overview().Devices[0].State, "unconfirmed")
	l.pass(2 * time.Hour)
	equal(t, "state", a.Overview().Devices[0].State, "blocked")
}

// hanging gives one point, and then waits by the lab's clock for as long as it is let.
type hanging struct {
	optimizer.Optimizer
	clock hal.Clock
	asked bool
}

func (h *hanging) Sample(ctx context.Context, n int) ([]optimizer.Suggestion, error) {
	if h.asked {
		return nil, hal.Sleep(hal.Routine(ctx), h.clock, hal.Forever)
	}
	h.asked = true
	return h.Optimizer.Sample(ctx, n)
}

func TestIdleDevicesGoSafeWhileTheOptimizerHangs(t *testing.T) {
	l := newLab(t, dosing)
	grid := l.Optimizers[1].New
	l.Optimizers[1].New = func(s optimizer.Setup) (optimizer.Optimizer, error) {
		o, err := grid(s)
		return &hanging{Optimizer: o, clock: l.Clock}, err
	}
	hot := make(chan float64, 1)
	l.when("DRAIN", 1, func(*lab.Life) {
		l.Clock.Go(func() {
			_ = hal.Sleep(context.Background(), l.Clock, 15*time.Second)
			hot <- l.state("hot")
		})
	})
	l.serve()
	equal(t, "the heater, 15 simulated seconds after the run", <-hot, 0)
}
