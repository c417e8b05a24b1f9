package agent_test

import (
	"fmt"
	"strings"
	"testing"

	"labagent/internal/agent"
	"labagent/journal"
	"labagent/spec"
)

// once is a campaign of one run of some tasks, with a formula as its output.
func once(tasks, formula string) string {
	return dosingRig + `
supplies: {stock: {amount: 100}}
routines:
  give:
    parameters: {ml: {default: 1, max: 4}}
    tasks: [{name: push, run: rig.dose, with: {ml: =ml}}, {name: probe, run: rig.read}]
  thrice:
    parameters: {ml: {}}
    tasks: [{name: each, do: give, with: {ml: =ml / 2}, times: 3}, {name: all, compute: {ml: =sum(each.push.ml)}}]
protocols:
  p:
    inputs: [{key: x, type: discrete, values: [2]}]
    tasks: ` + tasks + `
    outputs: [{key: y, formula: "` + formula + `", objective: maximize}]
    optimizer: {type: grid}
campaigns: [{name: c, protocol: p}]
`
}

// The vessel reads ten times the millilitres in it.
func TestLoopsAndRoutinesComeToWhatIsWorkedOutByHand(t *testing.T) {
	for _, c := range []struct {
		tasks, formula, doses string
		want                  float64
	}{
		{`[{name: a, do: give}]`, "=a.ml + a.probe.value", "1", 11},
		{`[{name: a, do: give, with: {ml: =x}, times: 3}]`, "=a.probe.value + a.turns", "2 2 2", 63},
		{`[{name: a, do: give, with: {ml: =a.turns}, times: =x + 1}]`, "=sum(a.push.ml)", "1 2 3", 6},
		{`[{name: a, do: give, times: =x - 2}]`, "=sum(a.push.ml) + a.turns", "", 0},
		{`[{name: a, do: give, times: 2, if: x > 5}]`, "=sum(a.push.ml)", "", 0},
		{`[{name: a, do: give, until: a.probe.value > 25, at_most: 3}]`, "=sum(a.probe.value)", "1 1 1", 60},
		{`[{name: a, do: thrice, with: {ml: =x}, times: 2}]`, "=sum(a.each.push.ml) + a.all.ml", "1 1 1 1 1 1", 9},
		{`[{name: o, until: sum(i.ml) >= 4, at_most: 9, tasks: [{name: i, do: give, times: 2}, {name: part, compute: {ml: =sum(i.ml)}}]}]`, "=10 * o.turns + part.ml", "1 1 1 1", 22},
		{`[{name: l, times: 3, tasks: [{name: a, do: give, with: {ml: "=previous(a.ml, 4) / 2"}}]}]`, "=sum(a.ml)", "2 1 0.5", 3.5},
		{`[{name: l, times: 3, tasks: [{name: a, do: give, with: {ml: =1 + sum(a.ml)}}]}]`, "=a.ml", "1 2 4", 4},
		{`[{name: l, do: thrice, with: {ml: "=2 + sum(l.all.ml)"}, times: 2}]`, "=sum(l.ml)", "1 1 1 2.5 2.5 2.5", 7},
		{`[{name: l, times: 3, tasks: [{name: a, do: give, with: {ml: =l.turns % 3}}, {name: top, compute: {ml: "=max(a.ml, previous(top.ml, 0))"}}]}]`, "=top.ml", "1 2 0", 2},
		{`[{name: l, times: 4, tasks: [{name: a, do: give, if: l.turns % 2 == 0}]}]`, "=sum(a.probe.value)", "1 1", 30},
		{`[{name: l, until: abs(a.probe.value - previous(a.probe.value)) < 3, at_most: 9, tasks: [{name: a, do: give, with: {ml: =0.5 ^ l.turns}}]}]`, "=l.turns", "0.5 0.25", 2},
		{`[{name: a, do: give, until: a.ml == previous(a.ml) or a.probe.value > 5, at_most: 9}]`, "=a.turns", "1", 1},
		{`[{name: l, times: 2, parallel: [{name: a, do: give}, {name: w, wait: 1m}]}]`, "=sum(a.ml)", "1 1", 2},
		{`[{name: a, each: {p: {v: 1}, q: {v: 2}}, times: 2, tasks: [{name: b, do: give, with: {ml: $v}}]}]`, "=sum(b_q.ml) + a_p.turns", "1 1 2 2", 6},
		{`[{name: a, do: give, if: x > 5, else: {probe.value: 7}}]`, "=a.probe.value + run.number", "", 8},
		{`[{name: a, do: give}, {name: s, run: rig.read, samples: 3, until: value == previous(value) and value_sd == 0, timeout: 1m}]`, "=s.value", "1", 10},
	} {
		l := newLab(t, once(c.tasks, c.formula))
		must(t, l.run())
		var doses []string
		for dose := range strings.SplitSeq(l.requests("DOSE"), ", ") {
			var ml float64
			if _, err := fmt.Sscanf(dose, "DOSE %g", &ml); err == nil {
				doses = append(doses, fmt.Sprint(ml))
			}
		}
		run := l.runs("c")[0]
		equal(t, c.tasks, fmt.Sprint(run.Status, run.Reason, doses, run.Outputs["y"]), fmt.Sprint(journal.Completed, "", strings.Fields(c.doses), c.want))
		l.replays()
	}
}

func TestReachingAtMostIsABadCondition(t *testing.T) {
	l := newLab(t, once(`[{name: a, do: give, until: a.probe.value > 99, at_most: 3}]`, "=a.turns"))
	must(t, l.run())
	run := l.runs("c")[0]
	equal(t, "blame", run.Blame, journal.BlameCondition)
	equal(t, "reason", run.Reason, "a: a.probe.value > 99 still does not hold after 3 turns (a.probe.value = 30)")
	equal(t, "doses", l.state("doses"), 3)
}

func TestARoutinesLimitRefusesARunBeforeItsFirstDose(t *testing.T) {
	l := newLab(t, once(`[{name: a, do: give, with: {ml: =x * a.turns}, times: 3}]`, "=a.turns"))
	must(t, l.run())
	mentions(t, l.runs("c")[0].Reason, "a[3]: ml: 6 is above the maximum of 4")
	equal(t, "doses", l.requests("DOSE"), "")
}

func TestALoopBeginsOnlyWithSuppliesForAllItsTurns(t *testing.T) {
	l := newLab(t, once(`[{name: l, until: a.probe.value > 5, at_most: 30, tasks: [{name: s, take: stock, amount: 3}, {name: a, do: give}]}]`, "=s.left"))
	a := l.serve()
	l.await("c", journal.CampaignCompleted, "completed")
	equal(t, "left", l.runs("c")[0].Outputs["y"], 97)
	must(t, a.refill("stock", agent.Refill{Amount: new(89.0)}))
	_, err := a.Queue("c", nil, 1)
	must(t, err)
	l.await("c", journal.CampaignSuspended, "completed waiting")
	mentions(t, l.campaign("c").Reason, "needs 90 of stock, which has 89 left")
}

func TestSuppliesAreForeseenFromTheRunsNumberAndFromSums(t *testing.T) {
	for tasks, want := range map[string]string{
		`[{name: l, times: =run.number + 2, tasks: [{name: s, take: stock, amount: 40}, {name: a, do: give}]}]`:     "needs 120 of stock",
		`[{name: l, times: 3, tasks: [{name: s, take: stock, amount: =30 + 10 * sum(a.ml)}, {name: a, do: give}]}]`: "needs 120 of stock",
	} {
		l := newLab(t, once(tasks, "=l.turns"))
		refused(t, l.run(), agent.ErrNeedsPerson, want)
		equal(t, "doses", l.doses(), "")
	}
}

func TestALoopThatPeopleDoHasNoResultUntilItEndsAndKeepsItsTurns(t *testing.T) {
	l := newLab(t, once(`[{name: l, until: look.ph > 7, at_most: 9, tasks: [{name: look, manual: Look, values: [ph]}]}]`, "=l.turns"))
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting")
	for _, e := range []spec.Values{{"look[1].ph": spec.Number(5)}, {"look[2].ph": spec.Number(8)}, {"look[1].ph": spec.Number(7.5)}} {
		equal(t, "has a result", len(l.runs("c")[0].Outputs) > 0, l.statuses("c") == "completed")
		_, err := a.Enter("c", 1, agent.Entry{Values: e})
		must(t, err)
	}
	equal(t, "turns", l.runs("c")[0].Outputs["y"], 2)
}

func TestAManualStepAsksInEachTurnAndACorrectionKeepsTheTurns(t *testing.T) {
	l := newLab(t, once(`[{name: l, until: look.ph > 7, at_most: 9, tasks: [{name: a, do: give}, {name: look, manual: "So far {sum(a.ml)} mL", values: [ph]}]}]`, "=100 * l.turns + sum(look.ph)"))
	a := l.serve()
	enter := func(name string, ph float64) error {
		_, err := a.Enter("c", 1, agent.Entry{Values: spec.Values{name: spec.Number(ph)}})
		return err
	}
	asks := func(text string) {
		t.Helper()
		equal(t, text, eventually(func() bool { needs := a.Overview().Needs; return len(needs) == 1 && needs[0].Text == text }), true)
	}
	asks("So far 1 mL")
	must(t, enter("ph", 5))
	asks("So far 2 mL")
	refused(t, enter("ph", 5), agent.ErrInvalid, "look[2].ph")
	refused(t, enter("look.ph", 5), agent.ErrInvalid, "look[2].ph")
	must(t, enter("look[2].ph", 8))
	l.await("c", journal.CampaignCompleted, "completed")
	equal(t, "result", l.runs("c")[0].Outputs["y"], 213)
	must(t, enter("look[1].ph", 9))
	equal(t, "corrected", l.runs("c")[0].Outputs["y"], 217)
	l.replays()
}

func TestACorrectionCannotUndoTheDosesOfALoopThatFailed(t *testing.T) {
	l := newLab(t, once(`[{name: l, until: look.ph > 7, at_most: 2, tasks: [{name: a, do: give}, {name: look, manual: Look, values: [ph]}]}]`, "=sum(a.ml)"))
	a := l.serve()
	enter := func(name string, ph float64) bool {
		_, err := a.Enter("c", 1, agent.Entry{Values: spec.Values{name: spec.Number(ph)}})
		return err == nil
	}
	for _, name := range []string{"look[1].ph", "look[2].ph"} {
		eventually(func() bool { return enter(name, 5) })
	}
	l.await("c", journal.CampaignCompleted, "failed")
	equal(t, "corrected", enter("look[1].ph", 8), true)
	equal(t, "status", l.statuses("c"), "failed")
	equal(t, "corrected", enter("look[2].ph", 8), true)
	equal(t, "millilitres", l.runs("c")[0].Outputs["y"], 2)
}

func TestStopWhenKnowsTheHours(t *testing.T) {
	for condition, want := range map[string]int{"hours > 2.5": 3, "hours > 1.5 and y > 3": 4, "y > 99 or hours >= 1": 1} {
		l := newLab(t, edit(t, once(`[{name: a, do: give}, {name: w, wait: 1h}, {name: r, run: rig.read}]`, "=run.number"),
			"protocol: p}", "protocol: p, optimize: false, global_parameters: {x: 2}, stop_when: "+condition+"}"))
		must(t, l.run())
		equal(t, condition, l.statuses("c"), times(want, "completed"))
	}
}

func TestAProtocolsOwnHoursComeFirst(t *testing.T) {
	l := newLab(t, edit(t, once(`[{name: a, do: give}]`, "=hours"), "key: x, type: discrete, values: [2]", "key: hours, type: discrete, values: [1, 2, 3]",
		"protocol: p}", "protocol: p, stop_when: hours > 1}"))
	must(t, l.run())
	equal(t, "runs", l.statuses("c"), times(2, "completed"))
}
