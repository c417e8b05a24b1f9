package agent_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"labagent/hal"
	"labagent/internal/agent"
	"labagent/internal/config"
	"labagent/internal/testing/soak/lab"
	"labagent/journal"
)

// atOnce makes requests between which no task, interlock or loop gets a turn.
func (l *rig) atOnce(requests func() error) {
	l.t.Helper()
	var err error
	<-hal.Start(l.Clock, func() { err = requests() })
	must(l.t, err)
}

// hangAt has the first commit that it picks hang, in real time, until the test
// lets it go. hung is closed once it does.
func (l *rig) hangAt(picks func(journal.Change) bool) (hung <-chan struct{}, letGo func()) {
	reached, stuck := make(chan struct{}), make(chan struct{})
	hang := sync.OnceFunc(func() { close(reached); <-stuck })
	l.Clock = hal.WallClock{}
	l.OnCommit = func(_ *lab.Life, c journal.Change, _ bool) error {
		if picks(c) {
			hang()
		}
		return nil
	}
	return reached, sync.OnceFunc(func() { close(stuck) })
}

func TestStoppingNeedsNoJournal(t *testing.T) {
	for name, stop := range map[string]func(*running){
		"emergency stop": func(a *running) { _, _ = a.Stop("by hand") },
		"signal":         (*running).Shutdown,
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, edit(t, dosing, "wait: 1m", "manual: Stir it"))
			hung, letGo := l.hangAt(func(journal.Change) bool { return l.requests("HEAT") != "" })
			defer letGo()
			a := l.serve()
			<-hung
			equal(t, "heater", l.state("hot"), 1)
			go stop(a)
			equal(t, "heater off", eventually(func() bool { return l.state("hot") == 0 }), true)
		})
	}
}

func TestAStopDuringAResetStands(t *testing.T) {
	l := newLab(t, edit(t, dosing, "wait: 1m", "manual: Stir it"))
	hung, letGo := l.hangAt(func(c journal.Change) bool { return len(c.Events) > 0 && c.Events[0].Kind == journal.LatchReset })
	defer letGo()
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting")
	_, err := a.Stop("first")
	must(t, err)
	l.await("c", journal.CampaignSuspended, "interrupted")

	var both sync.WaitGroup
	both.Go(func() { _ = a.reset(true) })
	<-hung
	stops := l.requests("STOP")
	both.Go(func() { _, _ = a.Stop("second") })
	equal(t, "stop sent", eventually(func() bool { return l.requests("STOP") != stops }), true)
	letGo()
	both.Wait()
	equal(t, "latched", a.Overview().Latch != nil, true)
	l.read(func(r *journal.Reader) error {
		latch, err := r.Latch()
		equal(t, "latch recorded", latch != nil, true)
		return err
	})
}

func TestATripThatAPersonHasHeardOfOutlastsAPowerCut(t *testing.T) {
	l := newLab(t, edit(t, dosing, "protocols:", pressureLock, "max_age: 5s", "max_age: 5s, blame: condition"))
	var a *running
	ready := make(chan struct{})
	l.Notify = func(n agent.Notice) {
		if <-ready; n.Event == "tripped" {
			a.CutPower()
		}
	}
	a = l.serve()
	close(ready)
	_ = a.wait()
	equal(t, "latched after the cut", l.serve().Overview().Latch != nil, true)
}

func TestACancelRightAfterAnAnswerEndsTheRun(t *testing.T) {
	l := newLab(t, edit(t, square, "tasks: [", "tasks: [{name: look, manual: Look, timeout: 1h}, "))
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting")
	equal(t, "asked", eventually(func() bool {
		var events []journal.Event
		l.read(func(r *journal.Reader) (err error) {
			events, err = journal.Collect(r.Events("c", journal.Intent))
			return err
		})
		return len(events) > 0
	}), true)
	l.atOnce(func() error {
		if _, err := a.Enter("c", 1, agent.Entry{}); err != nil {
			return err
		}
		return a.Cancel("c")
	})
	l.atOnce(func() error { return nil })
	must(t, a.shutDown())
	equal(t, "runs", l.statuses("c"), "cancelled")
}

func TestACancelInTheCleanupLeavesNoRunWaiting(t *testing.T) {
	l := newLab(t, offline(t, 2, 2))
	l.when("DRAIN", 1, func(a *lab.Life) { _ = a.Cancel("c") })
	a := l.serve()
	l.await("c", journal.CampaignCancelled, "cancelled")
	must(t, a.enter(1, map[string]float64{"area": 60, "purity": 95}))
	equal(t, "a result that comes all the same", l.runs("c")[0].Outputs["result.yield"], 30)
}

func TestFailuresOffTheBenchCountInARow(t *testing.T) {
	for _, tasks := range []string{
		"{name: dry, wait: 1m}\n      - {name: sane, check: probe.value < 0, blame: instrument}",
		"{name: look, manual: Look, timeout: 1ms}",
	} {
		l := newLab(t, edit(t, dosing, "    cleanup:", "      - "+tasks+"\n    cleanup:"))
		l.when("DOSE", 4, (*lab.Life).CutPower)
		l.serve()
		l.await("c", journal.CampaignSuspended, "failed failed failed")
	}
}

func TestAnEntryThatContradictsTheBenchFailsTheRun(t *testing.T) {
	l := newLab(t, edit(t, dosing, "{name: heat, run: rig.heat}", "{name: look, manual: Look, values: [cold]}\n      - {name: heat, run: rig.heat, if: look.cold > 0}",
		"wait: 1m", "manual: Stir it", "protocol: dosing}", "protocol: dosing, max_failures_in_a_row: 1}"))
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting")
	must(t, a.enter(1, map[string]float64{"cold": 0}))
	equal(t, "asked to stir", eventually(func() bool { p := l.runs("c")[0].Prompts; return len(p) > 0 && p[0].Task == "react" }), true)
	must(t, a.enter(1, map[string]float64{"cold": 1}))
	_, err := a.Enter("c", 1, agent.Entry{})
	must(t, err)
	l.await("c", journal.CampaignSuspended, "failed")
	mentions(t, l.runs("c")[0].Reason, "heat")
	must(t, a.enter(1, map[string]float64{"cold": 0}))
	equal(t, "corrected again", l.statuses("c"), "completed")
}

func TestACorrectionDuringAWaitIsWhatGetsChecked(t *testing.T) {
	l := newLab(t, edit(t, square, "tasks: [", "tasks: [{name: look, manual: Look, values: [v]}, {name: dry, wait: 1h}, {name: sane, check: look.v < 9}, ",
		"seed: 1", "max_protocol_runs: 1"))
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting")
	l.atOnce(func() error {
		_ = a.enter(1, map[string]float64{"v": 50})
		_ = hal.Sleep(context.Background(), l.Clock, time.Minute)
		return a.enter(1, map[string]float64{"v": 5})
	})
	l.await("c", journal.CampaignCompleted, "completed")
}

func TestAnAskThatNewTermsOvertakeIsNotTakenForTheEnd(t *testing.T) {
	thinking := make(chan struct{})
	l := waywardLab(t, func(ctx context.Context) { close(thinking); <-ctx.Done() })
	l.Text = edit(t, outside, "type: grid", "type: own")
	a := l.serve()
	go func() {
		<-thinking
		_ = a.Submit(config.Submission{Name: "c", Protocol: a.Bench.Protocols[0].Name, Resume: true})
	}()
	_, err := a.Ask(context.Background(), "c", 1)
	refused(t, err, agent.ErrConflict, "ask again")
}

func TestReplayAgreesWhileTheAgentWrites(t *testing.T) {
	l := newLab(t, outside)
	a := l.serve()
	a.ask(1)
	l.read(func(r *journal.Reader) error {
		replayed, err := agent.Replay(context.Background(), r, func(b journal.Bench) (*config.Bench, error) {
			must(t, a.enter(1, map[string]float64{"y": 1}))
			a.ask(1)
			return l.Restore(b)
		}, "c")
		equal(t, "replayed", fmt.Sprint(replayed.Runs, err), "1 <nil>")
		return nil
	})
}

func TestReadersThatStallHoldUpNoCampaign(t *testing.T) {
	l := newLab(t, outside)
	a := l.serve()
	a.ask(1)
	must(t, a.enter(1, map[string]float64{"y": 1}))
	for range 4 { // all that the journal admits
		_, release, err := a.Journal.Snapshot()
		must(t, err)
		defer release()
	}
	go func() { _ = a.Exclude("c", 1, true, "") }()
	equal(t, "excluded", eventually(func() bool { return l.runs("c")[0].Excluded }), true)
}

func TestACampaignResumedRightAfterACancelGoesOn(t *testing.T) {
	for place, bench := range map[string]string{
		"on the bench":  edit(t, dosing, "wait: 1m", "manual: Stir it"),
		"off the bench": edit(t, dosing, "    cleanup:", "      - {name: look, manual: Look, timeout: 100h}\n    cleanup:"),
	} {
		t.Run(place, func(t *testing.T) {
			l := newLab(t, bench)
			a := l.serve()
			l.await("c", journal.CampaignRunning, "waiting")
			equal(t, "asked", eventually(func() (asked bool) {
				l.read(func(r *journal.Reader) error {
					intents, err := journal.Collect(r.Events("c", journal.Intent))
					asked = slices.ContainsFunc(intents, func(e journal.Event) bool { return e.Task == "react" || e.Task == "look" })
					return err
				})
				return asked
			}), true)
			l.atOnce(func() error {
				return errors.Join(a.Cancel("c"), a.Submit(config.Submission{Name: "c", Protocol: "dosing", Resume: true}))
			})
			l.await("c", journal.CampaignRunning, "cancelled waiting")
		})
	}
}

func TestAMarkIsUndoneAfterACancel(t *testing.T) {
	l := newLab(t, edit(t, dosing, "wait: 1m", "manual: Stir it"))
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting")
	l.atOnce(func() error {
		_, err := a.Enter("c", 1, agent.Entry{Failed: "foam"})
		return errors.Join(err, a.Cancel("c"))
	})
	l.await("c", journal.CampaignCancelled, "cancelled")
	_, err := a.Enter("c", 1, agent.Entry{Unmark: true})
	must(t, err)
	equal(t, "runs", l.statuses("c"), "discarded")
}

func TestNothingIsTakenAfterAStop(t *testing.T) {
	l := newLab(t, edit(t, dosing, "protocols:", "supplies: {vials: {to: 9}}\nprotocols:",
		"{name: heat, run: rig.heat}", "{name: both, parallel: [{name: one, take: vials}, {name: two, take: vials}]}"))
	hung, letGo := l.hangAt(func(c journal.Change) bool { return len(c.Supplies) > 0 })
	defer letGo()
	a := l.serve()
	<-hung
	stops := l.requests("STOP")
	go func() { _, _ = a.Stop("by hand") }()
	equal(t, "stop sent", eventually(func() bool { return l.requests("STOP") != stops }), true)
	letGo()
	l.await("c", journal.CampaignSuspended, "interrupted")
	equal(t, "vials used", a.Overview().Supplies[0].Used, 1)
}

func TestStalledReadersDoNotHoldUpAnOptimizer(t *testing.T) {
	a := newLab(t, twoOutputs).serve()
	must(t, a.Cancel("c"))
	for range 4 {
		_, release, err := a.Journal.Snapshot()
		must(t, err)
		defer release()
	}
	must(t, a.Submit(config.Submission{Name: "c", Protocol: "p", Resume: true}))
	runs, err := a.Ask(t.Context(), "c", 1)
	must(t, err)
	equal(t, "runs", len(runs), 1)
}
