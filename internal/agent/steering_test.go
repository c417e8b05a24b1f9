package agent_test

import (
	"strings"
	"testing"

	"labagent/internal/agent"
	"labagent/journal"
)

func TestEveryDecisionOnACutCleanupSaysThatTheResultIsKept(t *testing.T) {
	for _, decision := range []agent.Decision{"", agent.Retry, agent.Discard} {
		l := cutAfter(t, edit(t, dosing, "{name: empty, run: rig.drain}", "{name: wash, run: rig.rinse}"), "RINSE", 1)
		a := l.serve()
		l.await("c", journal.CampaignSuspended, "interrupted")
		need := a.Overview().Needs[0]
		equal(t, "in its cleanup", need.InCleanup, true)
		mentions(t, need.Text, "keeps what it has measured", "`labagent resolve c 1`")
		said, err := a.Resolve("c", 1, decision)
		must(t, err)
		mentions(t, said, "keeps what it has measured", string(decision))
		l.await("c", journal.CampaignCompleted, "completed completed completed")
		equal(t, "the result", l.runs("c")[0].Outputs["probe.value"], 10)
	}
}

func TestARunCutBeforeItsCleanupNeedsADecision(t *testing.T) {
	l := cutAfter(t, dosing, "DOSE", 1)
	a := l.serve()
	refused(t, a.resolve(1, ""), agent.ErrInvalid, "retry or discard")
	l.await("c", journal.CampaignSuspended, "interrupted")
}

func TestAPauseShowsAndIsUndoneWhileTheBenchIsStopped(t *testing.T) {
	l, a := held(t)
	a.stop()
	must(t, a.Pause("c"))
	mentions(t, l.campaign("c").Reason, "paused", "the bench is stopped")
	must(t, a.Resume("c"))
	equal(t, "paused", l.campaign("c").Paused, "")
	refused(t, a.Resume("c"), agent.ErrConflict, "the bench is stopped")
	must(t, a.reset(false))
	l.movesNothing()
}

const batched = `
protocols:
  p:
    inputs: [{key: celsius, type: discrete, values: [20, 30]}, {key: dose.ml, type: discrete, values: [1, 2, 3]}]
    constraints: [{same_in_batch: celsius}]
    tasks: [{name: load, manual: Load}, {name: dose, run: rig.dose}, {name: probe, run: rig.read}]
    outputs: [{key: probe.value, objective: maximize}]
    optimizer: {type: grid}
campaigns: [{name: c, protocol: p, max_concurrent_protocol_runs: 3, max_protocol_runs: 4}]
`

func TestAQueuedRunSaysWhereItStandsAndStaysWithdrawn(t *testing.T) {
	l := newLab(t, dosingRig+batched)
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting waiting waiting")
	_, err := a.Queue("c", nil, 1)
	must(t, err)
	equal(t, "place", a.Place("c", 4), "2 queued runs go before it")
	equal(t, "place of the run on the bench", a.Place("c", 1), "")
	refused(t, a.Withdraw("c", 1), agent.ErrConflict, "not queued")
	must(t, a.Withdraw("c", 2))
	must(t, a.Withdraw("c", 3))
	must(t, a.Pause("c"))
	mentions(t, a.Place("c", 4), "next run", "paused")
	must(t, a.Withdraw("c", 4))
	refused(t, a.enter(4, map[string]float64{"probe.value": 1}), agent.ErrConflict)

	a.CutPower()
	_ = a.wait()
	a = l.serve()
	equal(t, "withdrawn", strings.SplitN(l.statuses("c"), " ", 2)[1], "discarded discarded discarded")
	s, err := a.Summary("c")
	must(t, err)
	equal(t, "budget used", s.Counts.Spent(), 1)
	l.replays()
}

func TestAPointHandedOutIsWithdrawnUntilItHasAResult(t *testing.T) {
	l := newLab(t, edit(t, outside, "seed: 1", "max_protocol_runs: 2"))
	a := l.serve()
	a.ask(2)
	must(t, a.enter(1, map[string]float64{"y": 5}))
	refused(t, a.Withdraw("c", 1), agent.ErrConflict)
	must(t, a.Withdraw("c", 2))
	equal(t, "points left in the budget", len(a.ask(9)), 1)
}

const acid = `
supplies: {acid: {amount: 50, unit: mL}}
protocols:
  p:
    inputs: [{key: ml, type: discrete, values: [30, 40, 60]}]
    tasks: [{name: pour, take: acid, amount: =ml}, {name: f, compute: {y: =ml}}]
    outputs: [{key: f.y, objective: maximize}]
campaigns: [{name: c, protocol: p, optimize: false, protocol_run_parameters: [{ml: 30}, {ml: 40}, {ml: 60}]}]
`

func TestAShortageNamesItsAmountsAndAsksOnlyForARefillThatHelps(t *testing.T) {
	l := newLab(t, acid)
	a := l.serve()
	l.await("c", journal.CampaignSuspended, "completed waiting")
	need := a.Overview().Needs[0]
	equal(t, "need", need.Kind+": "+need.Text, "supply: run 2 needs 40 mL of acid, which has 20 mL left: fill it, then `labagent refill acid`")

	must(t, a.refill("acid", agent.Refill{}))
	l.await("c", journal.CampaignSuspended, "completed completed waiting")
	need = a.Overview().Needs[0]
	mentions(t, need.Kind+": "+need.Text, "blocked: run 3 needs 60 mL of acid, which holds only 50 mL", "`labagent withdraw c 3`")
	_, err := a.Queue("c", nil, 3)
	refused(t, err, agent.ErrInvalid, "holds only 50 mL")
	must(t, a.Withdraw("c", 3))
	l.await("c", journal.CampaignCompleted, "completed completed discarded")
}

func TestASupplyTooSmallForEveryRunSaysSo(t *testing.T) {
	l := newLab(t, edit(t, acid, "amount: =ml}", "amount: 35}, {name: again, take: acid, amount: 35}"))
	l.serve()
	l.await("c", journal.CampaignSuspended, "")
	mentions(t, l.campaign("c").Reason, "the next run needs 70 mL of acid", "no refill can help")
}
