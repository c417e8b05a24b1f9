package agent_test

import (
	"fmt"
	"strings"
	"testing"

	"labagent/internal/agent"
	"labagent/journal"
	"labagent/spec"
)

// drifting reads 10 per millilitre, and 1 more with each run.
func drifting(t *testing.T, controls string, pairs ...string) *rig {
	return newLab(t, edit(t, edit(t, dosing, "hot: 0}", "hot: 0, drift: 0}", "set: {hot: 1}", "set: {hot: 1, drift: =drift + 1}", "10 * ml", "10 * ml + drift",
		"[1, 2, 3]", "[1, 2, 3, 4, 5]", "protocol: dosing}", "protocol: dosing, max_protocol_runs: 5, controls: "+controls+"}"), pairs...))
}

// column lists one output of each run, with a control's name before it.
func (l *rig) column(key string) string {
	var all []string
	for _, r := range l.runs("c") {
		if all = append(all, r.Control); r.Results()[key] != (spec.Value{}) {
			all[len(all)-1] += "=" + r.Results()[key].String()
		}
	}
	return strings.Join(all, " ")
}

const blankEvery2 = "[{name: blank, every: 2, inputs: {dose.ml: 0}}]"

func TestLaterRunsReadTheLatestBlankWhichIsNoResult(t *testing.T) {
	l := drifting(t, blankEvery2, "{key: probe.value, objective: maximize}",
		"{key: probe.value}, {key: net, formula: =probe.value - blank.probe.value, objective: minimize}, {key: per_ml, formula: =net / dose.ml, max: 99}")
	must(t, l.run())
	equal(t, "readings", l.column("probe.value"), "blank=1 =12 =23 blank=4 =35 =46 blank=7 =58")
	equal(t, "net", l.column("net"), "blank =11 =22 blank=3 =31 =42 blank=3 =51")
	s, err := l.serve().Summary("c")
	must(t, err)
	equal(t, "summary", fmt.Sprint(s.Counts.Completed, s.Counts.Controls, s.Best), "5 3 [2]")
	l.replays()
}

func TestControlsChangeNoSuggestion(t *testing.T) {
	points := func(controls string) string {
		l := drifting(t, controls, "ml + drift", "ml", "discrete, values: [1, 2, 3, 4, 5]", "continuous, bounds: [1, 5]", "{type: grid}", "{type: bayes}", "runs: 5", "runs: 8, seed: 3")
		must(t, l.run())
		l.replays()
		return strings.ReplaceAll(l.requests("DOSE"), "DOSE 0.000, ", "")
	}
	equal(t, "points", points(blankEvery2), points("[]"))
}

func TestAControlOutsideItsLimitsSuspendsAndNamesTheRunsInDoubt(t *testing.T) {
	l := drifting(t, "[{name: std, every: 2, inputs: {dose.ml: 0.5}, limits: {probe.value: {min: 5, max: 10}}}]")
	refused(t, l.run(), agent.ErrNeedsPerson, "std is outside its limits in run 7 (probe.value is 12, and should be at most 10)", "last good in run 4", "runs 5, 6")
	a := l.serve()
	must(t, a.Resume("c"))
	l.await("c", journal.CampaignSuspended, times(8, "completed"))
	mentions(t, l.campaign("c").Reason, "in run 8", "runs 5, 6")
	must(t, a.shutDown())

	l.Physics = nil // the drift is mended
	must(t, l.serve().Resume("c"))
	l.await("c", journal.CampaignCompleted, times(11, "completed"))
	equal(t, "readings", l.column("probe.value"), "std=6 =12 =23 std=9 =35 =46 std=12 std=13 std=6 =52 std=8")
}

func TestAFailedControlIsRunAgainBeforeAnySample(t *testing.T) {
	l := drifting(t, blankEvery2, "runs: 5", "runs: 1", "{name: heat,", "{name: ok, check: run.number > 1, blame: instrument}\n      - {name: heat,")
	must(t, l.run())
	equal(t, "runs", l.statuses("c"), "failed completed completed")
	equal(t, "doses", l.doses(), "0 0 1")
}

func TestTheBlankGoesBeforeAStandardThatNeedsIt(t *testing.T) {
	l := drifting(t, "[{name: std, every: 9, inputs: {dose.ml: 1}, limits: {net: {min: 10}}}, {name: blank, every: 9, inputs: {dose.ml: 0}}]", "runs: 5", "runs: 1",
		"{name: heat,", "{name: ok, check: run.number > 1, blame: instrument}\n      - {name: heat,",
		"{key: probe.value, objective: maximize}", "{key: probe.value}, {key: net, formula: =probe.value - blank.probe.value, objective: maximize}")
	must(t, l.run())
	equal(t, "net", l.column("net"), "blank std=11 blank =12 std=13")
}

func TestARunThatIsQueuedAfterTheGoalGetsOneBlank(t *testing.T) {
	l := drifting(t, "[{name: blank, every: 1, inputs: {dose.ml: 0}}], stop_when: runs >= 1, before: wait, after: wait", "protocols:", "routines: {wait: {tasks: [{name: w, wait: 1h}]}}\nprotocols:")
	a := l.serve()
	l.await("c", journal.CampaignCompleted, times(2, "completed"))
	_, err := a.Queue("c", nil, 2)
	must(t, err)
	l.await("c", journal.CampaignCompleted, times(4, "completed"))
	equal(t, "doses", l.doses(), "0 1 0 1")
}

func TestABlankIsRunAgainAfterAnAcceptedChangeAndBeforeAStandardThatWasOut(t *testing.T) {
	l := drifting(t, "[{name: blank, every: 9, inputs: {dose.ml: 0}}, {name: std, every: 9, inputs: {dose.ml: 1}, limits: {net: {max: 12}}}]", "runs: 5", "runs: 1",
		"{key: probe.value, objective: maximize}", "{key: probe.value}, {key: net, formula: =probe.value - blank.probe.value, objective: maximize}")
	refused(t, l.run(), agent.ErrNeedsPerson, "net is 13")
	a := l.serve()
	must(t, a.Resume("c"))
	l.await("c", journal.CampaignCompleted, times(6, "completed"))
	must(t, a.shutDown())
	equal(t, "net", l.column("net"), "blank std=11 =12 std=13 blank=4 std=11")

	l.Text = edit(t, l.Text, "runs: 1", "runs: 2", "wait: 1m", "wait: 2m", "max: 12", "max: 19")
	must(t, l.accept("it needs longer", "tasks.react.wait"))
	must(t, l.run())
	equal(t, "net after the change", l.column("net"), "blank std=11 =12 std=13 blank=4 std=11 blank=2 std=11 =22 std=13")
}

func TestRunsWaitForABlankAndFollowItsCorrection(t *testing.T) {
	l := drifting(t, blankEvery2, "runs: 5", "runs: 2, max_concurrent_protocol_runs: 5", "{name: probe, run: rig.read}", "{name: probe, manual: Read it, values: [value]}",
		"{key: probe.value, objective: maximize}", "{key: probe.value}, {key: net, formula: =probe.value - blank.probe.value, objective: maximize}")
	a := l.serve()
	enter := func(id int, value float64) {
		_, err := a.Enter("c", id, agent.Entry{Values: spec.Values{"probe.value": spec.Number(value)}})
		must(t, err)
	}
	l.await("c", journal.CampaignRunning, "waiting")
	enter(1, 30)
	l.await("c", journal.CampaignRunning, "completed waiting waiting")
	enter(2, 50)
	enter(1, 3)
	enter(3, 60)
	l.await("c", journal.CampaignCompleted, times(3, "completed"))
	equal(t, "net", l.column("net"), "blank =47 =57")
	l.replays()
}
