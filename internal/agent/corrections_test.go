package agent_test

import (
	"fmt"
	"testing"

	"labagent/internal/agent"
	"labagent/journal"
	"labagent/spec"
)

func (a *running) says(id int, e agent.Entry) agent.Entered {
	a.t.Helper()
	entered, err := a.Enter("c", id, e)
	must(a.t, err)
	return entered
}

func TestAMarkIsUndoneWithTheValuesThatItHid(t *testing.T) {
	l := newLab(t, offline(t, 2, 2))
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting waiting")
	must(t, a.enter(1, map[string]float64{"area": 60, "purity": 95}))
	must(t, a.enter(2, map[string]float64{"purity": 99}))
	for id := range 2 {
		a.says(id+1, agent.Entry{Failed: "it gelled"})
		a.says(id+1, agent.Entry{Failed: "no, it boiled"})
	}
	l.await("c", journal.CampaignCompleted, "failed failed")
	equal(t, "best", a.best(), "[]")
	must(t, a.shutDown())

	a = l.serve()
	equal(t, "run 1", fmt.Sprint(a.says(1, agent.Entry{Unmark: true}).Outputs), "map[hplc.purity:95 result.yield:30]")
	equal(t, "run 2", fmt.Sprint(a.says(2, agent.Entry{Unmark: true}).Outputs), "map[hplc.purity:99]")
	l.await("c", journal.CampaignRunning, "completed waiting")
	equal(t, "best", a.best(), "[1]")
	_, err := a.Enter("c", 1, agent.Entry{Unmark: true})
	refused(t, err, agent.ErrConflict, "no mark")
	l.replays()
}

func TestUndoingAMarkMakesNoResultOfARunThatHadNone(t *testing.T) {
	l := newLab(t, edit(t, dosing, append(refusedDose(1), "wait: 1m", "manual: Stir it", "protocol: dosing}", "protocol: dosing, max_protocol_runs: 1}")...))
	a := l.serve()
	l.await("c", journal.CampaignRunning, "failed waiting")
	for id := range 2 {
		a.says(id+1, agent.Entry{Failed: "it gelled"})
	}
	l.await("c", journal.CampaignCompleted, "failed failed")
	equal(t, "the fault", a.says(1, agent.Entry{Unmark: true}).Blame, journal.BlameInstrument)
	equal(t, "the run cut short", a.says(2, agent.Entry{Unmark: true}).Status, journal.Discarded)
	l.await("c", journal.CampaignSuspended, "failed discarded")
}

func TestAComputedValueFollowsALaterEntry(t *testing.T) {
	l := newLab(t, offline(t, 1, 1))
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting")
	must(t, a.enter(1, map[string]float64{"area": 60, "purity": 95}))
	for _, step := range []struct {
		entry map[string]float64
		want  string
	}{
		{map[string]float64{"yield": 80}, "80 map[result.yield:30]"},
		{map[string]float64{"purity": 96, "area": 60}, "80 map[hplc.purity:95]"},
		{map[string]float64{"area": 90}, "45 map[hplc.area:60 result.yield:80]"},
		{map[string]float64{"area": 20, "yield": 7}, "7 map[hplc.area:90 result.yield:45]"},
	} {
		entered := a.says(1, agent.Entry{Values: values(step.entry)})
		equal(t, "the yield, and what was replaced", fmt.Sprint(entered.Outputs["result.yield"], entered.Replaced), step.want)
	}
	l.replays()
}

func TestACampaignGoesOnOnceTheResultThatEndedItIsCorrected(t *testing.T) {
	l := newLab(t, edit(t, outside, "seed: 1", "stop_when: y > 95"))
	a := l.serve()
	a.ask(1)
	mentions(t, a.says(1, agent.Entry{Values: values(map[string]float64{"y": 815})}).Sequel, "has ended", "y > 95")
	must(t, a.shutDown())
	a = l.serve()
	mentions(t, a.says(1, agent.Entry{Values: values(map[string]float64{"y": 81.5})}).Sequel, "goes on")
	equal(t, "points", len(a.ask(1)), 1)
	l.replays()
}

func TestACorrectionAloneMovesNothingOnTheBench(t *testing.T) {
	l := newLab(t, edit(t, dosing, "protocol: dosing}", "protocol: dosing, stop_when: probe.value < 15}"))
	a := l.serve()
	l.await("c", journal.CampaignCompleted, "completed")
	must(t, a.Exclude("c", 1, true, "a bubble"))
	l.await("c", journal.CampaignSuspended, "completed")
	must(t, a.Exclude("c", 1, false, ""))
	l.await("c", journal.CampaignCompleted, "completed")
	mentions(t, a.says(1, agent.Entry{Values: values(map[string]float64{"value": 100})}).Sequel, "labagent resume c")
	equal(t, "doses", l.requests("DOSE"), "DOSE 1.000")
	must(t, a.Resume("c"))
	l.await("c", journal.CampaignCompleted, "completed completed completed")
	l.replays()
}

func TestABoundIsKeptAsABound(t *testing.T) {
	l := newLab(t, edit(t, offline(t, 3, 3), "      - {name: result,", "      - {name: clean, check: hplc.purity > 50}\n      - {name: result,"))
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting waiting waiting")
	bounds := func(area, purity string) agent.Entry {
		return agent.Entry{Values: spec.Values{"area": spec.Text(area), "purity": spec.Text(purity)}}
	}
	run := a.says(1, bounds("< 5", ">=99"))
	equal(t, "run 1", fmt.Sprint(run.Status, run.Outputs, run.Bounds), "COMPLETEDmap[] map[hplc.purity:≥99 result.yield:≤2.5]")
	equal(t, "run 2", a.says(2, bounds("<5", "<10")).Blame, journal.BlameCondition)
	for purity, says := range map[string]string{"<70": "hplc.purity > 50", "trace": "must be a number"} {
		_, err := a.Enter("c", 3, bounds("<5", purity))
		refused(t, err, agent.ErrInvalid, says)
	}
	_, err := a.Enter("c", 3, bounds(">300", ">99"))
	refused(t, err, agent.ErrInvalid, "result.yield is ≥150")
	equal(t, "best", a.best(), "[]")
	must(t, a.enter(1, map[string]float64{"area": 4, "purity": 99.5}))
	equal(t, "best", a.best()+fmt.Sprint(l.runs("c")[0].Bounds), "[1]map[]")
	l.replays()
}
