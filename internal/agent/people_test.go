package agent_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"labagent/internal/agent"
	"labagent/internal/table"
	"labagent/journal"
	"labagent/spec"
)

func values(pairs map[string]float64) spec.Values {
	all := spec.Values{}
	for name, x := range pairs {
		all[name] = spec.Number(x)
	}
	return all
}

func (a *running) enter(id int, pairs map[string]float64) error {
	_, err := a.Enter("c", id, agent.Entry{Values: values(pairs)})
	return err
}

func (a *running) importTable(text string) (agent.Imported, error) {
	plan, err := a.Plan("c")
	must(a.t, err)
	rows, reading, err := plan.ReadResults("old.csv", []byte(text))
	must(a.t, err)
	return a.Import("c", rows, reading, false)
}

func (a *running) best() string {
	s, err := a.Summary("c")
	must(a.t, err)
	return fmt.Sprint(s.Best)
}

func offline(t *testing.T, vials, budget int) string {
	return edit(t, dosing, "protocols:", fmt.Sprintf("supplies: {vials: {from: 101, to: %d}}\nprotocols:", 100+vials),
		"type: discrete, values: [1, 2, 3]", "type: continuous, bounds: [0.1, 5]", "    optimizer: {type: grid}\n", "",
		"    tasks:", "    tasks:\n      - {name: vial, take: vials}",
		"    cleanup:", `      - {name: hplc, manual: "HPLC of vial {vial.number}", values: [area, purity]}
      - {name: result, compute: {yield: =hplc.area / 2}}
    cleanup:`,
		"[{key: probe.value, objective: maximize}]", "[{key: result.yield, objective: maximize, valid: [0, 100]}, {key: hplc.purity, min: 90}]",
		"protocol: dosing}", fmt.Sprintf("protocol: dosing, seed: 1, max_concurrent_protocol_runs: %d, max_protocol_runs: %d}", vials, budget))
}

func TestResultsComeInPartsAndAreCorrected(t *testing.T) {
	l := newLab(t, offline(t, 2, 2))
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting waiting")
	must(t, a.enter(2, map[string]float64{"purity": 99}))
	equal(t, "known so far", fmt.Sprint(l.runs("c")[1].Outputs), "map[hplc.purity:99]")
	refused(t, a.enter(2, map[string]float64{"area": 900}), agent.ErrInvalid, "result.yield")
	refused(t, a.enter(2, map[string]float64{"aera": 90}), agent.ErrInvalid, "hplc.area")
	must(t, a.enter(2, map[string]float64{"area": 90}))
	must(t, a.enter(1, map[string]float64{"hplc.area": 60, "hplc.purity": 95}))
	l.await("c", journal.CampaignCompleted, "completed completed")
	equal(t, "best", a.best(), "[2]")

	must(t, a.enter(2, map[string]float64{"area": 9}))
	equal(t, "computed again", l.runs("c")[1].Outputs["result.yield"], 4.5)
	equal(t, "best after a correction", a.best(), "[1]")
	must(t, a.Exclude("c", 1, true, "dirty vial"))
	equal(t, "best after an exclusion", a.best(), "[2]")
	must(t, a.Exclude("c", 1, false, ""))
	equal(t, "best again", a.best(), "[1]")
	l.read(func(r *journal.Reader) error {
		events, err := r.RunEvents("c", 2)
		history := ""
		for _, e := range events {
			if e.State != nil && e.State.Status == journal.Completed {
				history += fmt.Sprint(e.State.Outputs["result.yield"], " ")
			}
		}
		equal(t, "history", history, "45 4.5 ")
		return err
	})
	l.replays()
}

func TestAPersonsPointIsCheckedAndRunAlsoAfterTheEnd(t *testing.T) {
	l := newLab(t, dosing)
	a := l.serve()
	l.await("c", journal.CampaignCompleted, "completed completed completed")
	_, err := a.Queue("c", values(map[string]float64{"dose.ml": 2.5}), 0)
	refused(t, err, agent.ErrInvalid, "dose.ml")
	_, err = a.Queue("c", nil, 2)
	must(t, err)
	l.await("c", journal.CampaignCompleted, "completed completed completed completed")
	equal(t, "the replicate", l.runs("c")[3].Outputs["probe.value"], 20)
	l.replays()
}

func TestAManualStepMayTimeOut(t *testing.T) {
	l := newLab(t, edit(t, square, "tasks: [", "tasks: [{name: look, manual: Look, timeout: 10ms}, ", "seed: 1", "max_failures_in_a_row: 1"))
	l.serve()
	l.await("c", journal.CampaignSuspended, "failed")
}

var outside = strings.NewReplacer("    tasks: [{name: f, compute: {y: =10 * a + b}}]\n", "", "f.y", "y").Replace(square)

func (a *running) ask(count int) []journal.Run {
	runs, err := a.Ask(context.Background(), "c", count)
	must(a.t, err)
	return runs
}

func TestAskedPointsStayPendingOverARestart(t *testing.T) {
	l := newLab(t, outside)
	a := l.serve()
	equal(t, "first batch", len(a.ask(3)), 3)
	a.CutPower()
	_ = a.wait()
	a = l.serve()
	equal(t, "runs", l.statuses("c"), "waiting waiting waiting")
	last := a.ask(3)
	equal(t, "second batch", fmt.Sprint(len(last), last[0].ID, last[0].Inputs), "1 4 map[a:2 b:2]")
	equal(t, "third batch", len(a.ask(1)), 0)

	_, err := a.Enter("c", 3, agent.Entry{Failed: "it clogged"})
	must(t, err)
	for _, id := range []int{4, 1, 2} {
		must(t, a.enter(id, map[string]float64{"y": 5}))
	}
	l.await("c", journal.CampaignCompleted, "completed completed failed completed")
	equal(t, "tied best", a.best(), "[1 2 4]")
	must(t, a.enter(3, map[string]float64{"y": 6}))
	equal(t, "best", a.best(), "[3]")
	l.replays()
}

func TestEarlierDataIsLearnedFromButNamedBestOnlyInside(t *testing.T) {
	l := newLab(t, edit(t, outside, "seed: 1", "max_protocol_runs: 2"))
	a := l.serve()
	const sheet = "a,b,y\n1,1,5\n1,1,5\n9,9,100\n2,2,\n"
	imported, err := a.importTable(sheet)
	must(t, err)
	equal(t, "imported", imported, agent.Imported{Added: 3, Blank: 1, Outside: 1})
	must(t, a.enter(2, map[string]float64{"y": 4}))
	imported, err = a.importTable(sheet)
	must(t, err)
	equal(t, "imported again", imported, agent.Imported{Known: 3, Blank: 1})

	_, err = a.Import("c", slices.Values([]table.Result{
		{Inputs: values(map[string]float64{"a": 2, "b": 1}), Values: values(map[string]float64{"y": 1})},
		{Line: 2, Inputs: values(map[string]float64{"a": 2}), Values: values(map[string]float64{"y": 1})},
	}), &table.Reading{File: "results"}, false)
	refused(t, err, agent.ErrInvalid, "results, row 2")
	equal(t, "runs", l.statuses("c"), "completed completed completed")
	equal(t, "best", a.best(), "[1]")
	asked := a.ask(9)
	equal(t, "the budget counts no import, and no point repeats", fmt.Sprint(len(asked), asked[0].Inputs), "2 map[a:1 b:2]")
	l.replays()
}

func TestARepeatedConfirmationDoesNotConfirmTheNextStep(t *testing.T) {
	l := newLab(t, edit(t, dosing, "    tasks:", "    tasks:\n      - {name: load, manual: Load the vial}\n      - {name: lid, manual: Close the shield}"))
	a := l.serve()
	confirm := func(task string) error {
		_, err := a.Enter("c", 1, agent.Entry{Task: task})
		return err
	}
	l.await("c", journal.CampaignRunning, "waiting")
	refused(t, confirm("lid"), agent.ErrInvalid, "waits for load")
	must(t, confirm(""))
	eventually(func() bool { needs := a.Overview().Needs; return len(needs) > 0 && needs[0].Task == "lid" })
	refused(t, confirm(""), agent.ErrInvalid, "--task lid")
	refused(t, confirm("load"), agent.ErrInvalid, "confirmed already")
	equal(t, "doses", l.requests("DOSE"), "")
	must(t, confirm("lid"))
	l.await("c", journal.CampaignRunning, "completed waiting")
}

func TestStepsThatWaitTogetherMustBeNamed(t *testing.T) {
	l := newLab(t, edit(t, dosing, "    tasks:", "    tasks:\n      - {name: both, parallel: [{name: load, manual: Load}, {name: lid, manual: Close}]}"))
	a := l.serve()
	eventually(func() bool { return len(a.Overview().Needs) == 2 })
	_, err := a.Enter("c", 1, agent.Entry{})
	refused(t, err, agent.ErrInvalid, `load ("Load")`, `lid ("Close")`)
}

func TestARefillSaysWhichItemIsNext(t *testing.T) {
	a := newLab(t, "supplies: {vials: {from: 1, to: 24}, sea: {amount: 1e300, unit: mL}}").serve()
	for says, r := range map[string]agent.Refill{
		"24 left, from number 1, which is next, to 24":  {},
		"14 left, from number 11, which is next, to 24": {Amount: new(14.0)},
		"20 left, from number 5, which is next, to 24":  {Next: new(5)},
		"14 left, from number 1, which is next, to 14":  {Amount: new(14.0), Next: new(1)},
		"3 left, from number 7, which is next, to 9":    {Amount: new(3.0), Next: new(7)},
	} {
		said, err := a.Refill("vials", r)
		must(t, err)
		equal(t, "said", said, "vials is refilled: "+says)
		mentions(t, says, fmt.Sprintf("%g left, from number %d,", a.Overview().Supplies[0].Left, *a.Overview().Supplies[0].Next))
	}
	refused(t, a.refill("vials", agent.Refill{Next: new(25)}), agent.ErrInvalid, "from 1 to 24")
	refused(t, a.refill("vials", agent.Refill{Amount: new(14.0), Next: new(20)}), agent.ErrInvalid, "at most 5")
	refused(t, a.refill("vials", agent.Refill{Amount: new(-1.0)}), agent.ErrInvalid, "no amount")
	refused(t, a.refill("sea", agent.Refill{Next: new(1)}), agent.ErrInvalid, "not numbered")
	equal(t, "left", a.Overview().Supplies[1].Left, 1e300)
}
