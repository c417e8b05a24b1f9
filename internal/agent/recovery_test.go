package agent_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"labagent/internal/agent"
	"labagent/internal/config"
	"labagent/internal/testing/soak/lab"
	"labagent/journal"
	"labagent/sim"
)

// TestPowerCutAtEveryStep cuts a campaign just before and just after each
// journal write and each request, one after another.
func TestPowerCutAtEveryStep(t *testing.T) {
	retry := edit(t, dosing, "protocol: dosing}", "protocol: dosing, on_interrupt: retry}")
	for name, text := range map[string]string{
		"retry":       retry,
		"restartable": edit(t, dosing, "    cleanup:", "    restartable: true\n    cleanup:"),
		"supplied":    edit(t, retry, "    tasks:", "    tasks:\n      - {name: vial, take: vials}", "protocols:", "supplies: {vials: {from: 1, to: 9}}\nprotocols:"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cut := 1
			for ; cutAt(t, text, cut); cut++ {
			}
			if cut < 60 {
				t.Fatalf("only %d steps were cut", cut)
			}
		})
	}
}

// cutAt reports whether the campaign has that many steps.
func cutAt(t *testing.T, text string, cut int) bool {
	l := newLab(t, text)
	steps, acknowledged := 0, map[int]float64{}
	step := func(a *lab.Life) {
		if steps++; steps == cut {
			a.CutPower()
		}
	}
	l.onSend = func(a *lab.Life, _ string, _ bool) { step(a) }
	l.OnCommit = func(a *lab.Life, c journal.Change, written bool) error {
		for _, r := range c.Runs {
			if y, ok := r.Outputs["probe.value"]; ok && written {
				acknowledged[r.ID] = y
			}
		}
		step(a)
		return nil
	}
	_ = l.run()
	if steps < cut {
		return false
	}
	at := fmt.Sprintf("cut at step %d (%s)", cut, l.requests(""))
	if err := l.run(); err != nil {
		t.Fatalf("%s: %v", at, err)
	}
	equal(t, at+": most doses in the vessel", l.state("most"), 1)
	equal(t, at+": heater", l.state("hot"), 0)
	equal(t, at+": left in the vessel", l.state("ml"), 0)
	equal(t, at+": status", l.campaign("c").Status, journal.CampaignCompleted)
	measured, vials := map[float64]bool{}, map[float64]bool{}
	for _, r := range l.runs("c") {
		if y, ok := acknowledged[r.ID]; ok {
			equal(t, at+": acknowledged result", r.Outputs["probe.value"], y)
		}
		if vial, ok := r.Values["vial.number"]; ok {
			equal(t, at+": vial used before", vials[vial.Float()], false)
			vials[vial.Float()] = true
		}
		if ml := r.Inputs["dose.ml"].Float(); r.Status == journal.Completed {
			equal(t, at+": result", r.Outputs["probe.value"], 10*ml)
			measured[ml] = true
		}
	}
	equal(t, at+": points measured", len(measured), 3)
	equal(t, at+": completed runs", strings.Count(l.statuses("c"), "completed"), 3)
	l.replays()
	return true
}

func cutAfter(t *testing.T, text, request string, nth int) *rig {
	t.Helper()
	l := newLab(t, text)
	l.when(request, nth, (*lab.Life).CutPower)
	_ = l.run()
	l.sent = nil
	return l
}

func TestKilledAfterADoseNothingIsDosedUnasked(t *testing.T) {
	for decision, then := range map[agent.Decision]string{agent.Retry: journal.SourceRetry, agent.Discard: "grid"} {
		l := cutAfter(t, dosing, "DOSE", 2)
		refused(t, l.run(), agent.ErrNeedsPerson, "run 2 was interrupted", "labagent resolve c 2")
		a := l.serve()
		l.await("c", journal.CampaignSuspended, "completed interrupted")
		equal(t, "sent while interrupted", l.requests("DOSE", "HEAT", "DRAIN"), "")
		refused(t, a.Resume("c"), agent.ErrConflict, "resolve")
		refused(t, a.resolve(1, decision), agent.ErrConflict)

		must(t, a.resolve(2, decision))
		l.await("c", journal.CampaignCompleted, "completed discarded completed completed")
		equal(t, "requests", l.requests("DOSE", "DRAIN"), "DRAIN, DOSE 2.000, DRAIN, DOSE 3.000, DRAIN")
		equal(t, "source of the next run", l.runs("c")[2].Source, then)
		l.replays()
	}
}

func TestARunOfReadingsStartsOverUnderItsID(t *testing.T) {
	l := cutAfter(t, edit(t, dosing, "    tasks:", "    tasks:\n      - {name: blank, run: rig.read}"), "READ?", 3)
	must(t, l.run())
	equal(t, "runs", l.statuses("c"), "completed completed completed")
	mentions(t, l.requests("STOP", "DRAIN", "READ", "DOSE"), "STOP, DRAIN, READ?, DOSE 2.000")
}

func TestACutCleanupKeepsItsMeasurementsAndNeverRepeatsADose(t *testing.T) {
	text := edit(t, dosing, "[{name: empty, run: rig.drain}]", "[{name: wash, run: rig.rinse}, {name: empty, run: rig.drain}]",
		"protocol: dosing}", "protocol: dosing, on_interrupt: retry}")

	l := cutAfter(t, text, "DRAIN", 1)
	must(t, l.run())
	mentions(t, l.requests("STOP", "RINSE", "DRAIN", "DOSE"), "STOP, DRAIN, DOSE 2.000")
	equal(t, "runs", l.statuses("c"), "completed completed completed")

	l = cutAfter(t, text, "RINSE", 1)
	a := l.serve()
	l.await("c", journal.CampaignSuspended, "interrupted")
	equal(t, "measurement", l.runs("c")[0].Outputs["probe.value"], 10)
	equal(t, "sent before a person has looked", l.requests("RINSE", "DRAIN", "DOSE"), "")
	must(t, a.resolve(1, agent.Discard))
	l.await("c", journal.CampaignCompleted, "completed completed completed")
	equal(t, "requests", l.requests("RINSE", "DRAIN"), "DRAIN, RINSE, DRAIN, RINSE, DRAIN")
	l.replays()
}

func TestAnUncleanedSampleBlocksEveryCampaign(t *testing.T) {
	l := cutAfter(t, dosing, "DOSE", 1)
	a := l.serve()
	must(t, a.Submit(config.Submission{Name: "urgent", Protocol: "dosing", Priority: 9, MaxRuns: 1}))
	l.await("urgent", journal.CampaignSuspended, "")
	mentions(t, l.campaign("urgent").Reason, "blocked", "campaign c")
	must(t, a.Cancel("c"))
	l.await("urgent", journal.CampaignCompleted, "completed")
	equal(t, "requests", l.requests("DOSE", "DRAIN"), "DRAIN, DOSE 1.000, DRAIN")
	equal(t, "the cancelled run", l.statuses("c"), "cancelled")
}

func TestALostReplyInterruptsAndALateOneShiftsNothing(t *testing.T) {
	l := newLab(t, edit(t, dosing, "faults: []", "faults: [{device: rig, fault: lost_reply, match: DOSE, nth: 2}]"))
	refused(t, l.run(), agent.ErrNeedsPerson)
	equal(t, "runs", l.statuses("c"), "completed interrupted")
	equal(t, "doses", l.requests("DOSE"), "DOSE 1.000, DOSE 2.000")

	for _, fault := range []string{"late_reply, match: READ, for: 700ms", "garbled_reply, match: READ"} {
		l = newLab(t, edit(t, dosing, "faults: []", "faults: [{device: rig, fault: "+fault+"}]"))
		must(t, l.run())
		equal(t, fault, l.statuses("c"), "completed completed completed")
		for _, r := range l.runs("c") {
			equal(t, fault, r.Outputs["probe.value"], 10*r.Inputs["dose.ml"].Float())
		}
	}
}

func TestAFailingJournalStopsTheBenchAndNoActionGoesOutUnrecorded(t *testing.T) {
	l := newLab(t, edit(t, dosing, "      - {name: dose, run: rig.dose}\n      - {name: heat, run: rig.heat}", "      - {name: heat, run: rig.heat}\n      - {name: dose, run: rig.dose}"))
	full := errors.New("database or disk is full")
	l.OnCommit = func(*lab.Life, journal.Change, bool) error {
		if l.requests("HEAT") != "" {
			return full
		}
		return nil
	}
	refused(t, l.run(), full)
	equal(t, "doses", l.requests("DOSE"), "")
	equal(t, "heater", l.state("hot"), 0)
	equal(t, "alerted", l.noticed("failed"), true)
}

func TestTheDateMayJumpBetweenAgents(t *testing.T) {
	l := cutAfter(t, edit(t, dosing, "protocol: dosing}", "protocol: dosing, on_interrupt: retry}"), "HEAT", 2)
	l.Clock, l.Physics = sim.NewClock(time.Unix(0, 0), 0), nil
	must(t, l.run())
	equal(t, "runs", l.statuses("c"), "completed discarded completed completed")
	for _, r := range l.runs("c")[2:] {
		equal(t, "the wait was whole", r.EndTime.Sub(r.StartTime) >= time.Minute, true)
	}
	l.replays()
}

func TestAChangedFileResumesOnlyIfResultsKeepTheirMeaning(t *testing.T) {
	start := edit(t, dosing, "protocol: dosing}", "protocol: dosing, max_protocol_runs: 1}")
	l := newLab(t, start)
	must(t, l.run())

	for _, change := range [][]string{{"wait: 1m", "wait: 2m", "react"}, {"{ml:.3f}", "{ml:.3f} FAST", "FAST"}} {
		l.Text = edit(t, start, change[:2]...)
		refused(t, l.run(), agent.ErrInvalid, change[2], "new name")
	}
	equal(t, "doses", l.requests("DOSE"), "DOSE 1.000")

	l.Text = edit(t, start, "max_protocol_runs: 1", "max_protocol_runs: 9", "500ms", "2s", "[1, 2, 3]", "[2, 4]")
	must(t, l.run())
	equal(t, "doses", l.requests("DOSE"), "DOSE 1.000, DOSE 2.000, DOSE 4.000")
	mentions(t, l.campaign("c").Reason, "exhausted")
	l.replays()
}

func TestARenamedCampaignDoesNotGoOnUnasked(t *testing.T) {
	l := cutAfter(t, dosing, "DRAIN", 1)
	l.Text = edit(t, dosing, "{name: c, protocol: dosing}", "{name: d, protocol: dosing, max_protocol_runs: 1}")
	must(t, l.run())
	equal(t, "requests", l.requests("DOSE", "DRAIN"), "DRAIN, DOSE 1.000, DRAIN")
	a := l.serve()
	l.await("c", journal.CampaignSuspended, "completed")
	must(t, a.Resume("c"))
	l.await("c", journal.CampaignCompleted, "completed completed completed")
}

func TestACancelledCampaignIsCleanedUpAfterAHarmlessEdit(t *testing.T) {
	l := newLab(t, edit(t, dosing, "wait: 1m", "manual: Stir it", "  - {name: c, protocol: dosing}", "  []"))
	acknowledged := make(chan struct{})
	l.onSend = func(a *lab.Life, request string, _ bool) {
		if request == "STOP" && l.requests("HEAT") != "" {
			<-acknowledged
			a.CutPower()
		}
	}
	a := l.serve()
	must(t, a.Submit(config.Submission{Name: "c", Protocol: "dosing"}))
	l.await("c", journal.CampaignRunning, "waiting")
	must(t, a.Cancel("c"))
	close(acknowledged)
	_ = a.wait()
	l.Text, l.onSend = edit(t, l.Text, "500ms", "2s"), nil
	l.serve()
	l.await("c", journal.CampaignCancelled, "cancelled")
	equal(t, "left in the vessel", l.state("ml"), 0)
}

func TestASampleOfAVanishedProtocolIsCleanedByHand(t *testing.T) {
	l := cutAfter(t, dosing, "DOSE", 1)
	l.Text = edit(t, dosing, "{name: c,", "{name: d,", "wait: 1m", "wait: 2m")
	a := l.serve()
	l.await("d", journal.CampaignSuspended, "")
	must(t, a.resolve(1, agent.Discard))
	mentions(t, a.Overview().Needs[0].Text, "see that the bench is clean")
	must(t, a.resolve(1, agent.Discard))
	l.await("d", journal.CampaignCompleted, "completed completed completed")
}

func TestARestartChangesNoSuggestion(t *testing.T) {
	const text = `
protocols:
  p:
    inputs: [{key: x, type: continuous, bounds: [-5, 5]}, {key: y, type: continuous, bounds: [-5, 5]}]
    tasks: [{name: f, compute: {z: =(x^2 + y - 11)^2 + (x + y^2 - 7)^2}}]
    outputs: [{key: f.z, objective: minimize}]
campaigns: [{name: c, protocol: p, seed: 7, max_protocol_runs: 60}]
`
	whole, halves := newLab(t, text), newLab(t, edit(t, text, "60", "30"))
	must(t, whole.run())
	must(t, halves.run())
	halves.Text = text
	must(t, halves.run())
	got := halves.runs("c")
	for i, want := range whole.runs("c") {
		equal(t, "inputs", fmt.Sprint(got[i].Inputs), fmt.Sprint(want.Inputs))
	}
	halves.replays()
}
