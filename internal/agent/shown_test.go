package agent_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"labagent/internal/agent"
	"labagent/internal/report"
	"labagent/internal/results"
	"labagent/journal"
)

// report returns the words of the campaign's report.
func (l *rig) report() string {
	var page strings.Builder
	l.read(func(r *journal.Reader) error {
		c, err := results.Report(l.t.Context(), r, l.Restore, "c", "test")
		if err != nil {
			return err
		}
		return report.Write(&page, c)
	})
	return strings.Join(strings.Fields(regexp.MustCompile(`(?s)<style>.*</style>|<[^>]*>`).ReplaceAllString(page.String(), " ")), " ")
}

func TestTheReportNamesTheRunsInDoubtAndTheRoutinesThatFailed(t *testing.T) {
	l := drifting(t, "[{name: std, every: 2, inputs: {dose.ml: 0.5}, limits: {probe.value: {min: 5, max: 10}}}], before: fine, standby: {do: idle, for: 1m}",
		"protocols:", "routines: {fine: {tasks: [{name: d, run: rig.drain}]}, idle: {tasks: [{name: g, run: rig.gauge}, {name: ok, check: g.bar > 99}]}}\nprotocols:")
	a := l.serve()
	for i, runs := range []int{7, 8} {
		if i > 0 {
			must(t, a.Resume("c"))
		}
		l.await("c", journal.CampaignSuspended, times(runs, "completed"))
	}
	eventually(func() bool { return strings.Contains(l.report(), "idle failed") })
	page := l.report()
	mentions(t, page, "completed 4 controls 4", "std runs 7, 8 probe.value is 12, and should be at most 10 run 4 runs 5, 6",
		"Drift of the control std", "The highest of 4 results is 46, from run 6", "1 completed control: std control 6 0.5", "standby idle failed ok: g.bar")
	if strings.Contains(page, "before fine") || strings.Contains(page, "passed over") {
		t.Errorf("the report lists a routine that was completed, or has a control compete: %s", page)
	}
}

// sampling takes vials in some way, and then waits for an area.
func sampling(t *testing.T, tasks string) (*rig, *running) {
	l := newLab(t, edit(t, once("["+tasks+", {name: hplc, manual: Inject, values: [area]}]", "=hplc.area + x"),
		"stock: {amount: 100}", "vials: {from: 101, to: 109}", "routines:", "routines:\n  draw: {tasks: [{name: vial, take: vials}, {name: push, run: rig.dose, with: {ml: 1}}]}",
		"values: [2]", "values: [2, 3]", "protocol: p}", "protocol: p, max_concurrent_protocol_runs: 2}"))
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting waiting")
	return l, a
}

func TestASheetFindsARunByAnyVialOfItsLoop(t *testing.T) {
	l, a := sampling(t, "{name: some, do: draw, times: 3}")
	eventually(func() bool { return l.have("some.vial.number") == "103 106" })
	upload := func(rows string) error {
		_, _, err := a.EnterTable("c", agent.Sheet{File: "hplc.csv", Data: []byte("some.vial.number,area\n" + rows), Key: "some.vial.number"})
		return err
	}
	refused(t, upload("101,5\n102,6\n"), agent.ErrInvalid, "row 3", "it is of run 1, as row 2 is")
	must(t, upload("105,7\n101,5\n"))
	equal(t, "areas", l.have("hplc.area"), "5 7")
}

func TestASheetAnswersNoTurnOfALoop(t *testing.T) {
	l, a := sampling(t, "{name: l, times: 2, tasks: [{name: look, manual: Look, values: [ph]}]}")
	filled, reading, err := a.EnterTable("c", agent.Sheet{File: "ph.csv", Data: []byte("id,ph,area\n1,6.1,\n2,6.2,40\n"), Key: "id"})
	must(t, err)
	mentions(t, reading.String(), "row 2 passed over: look.ph is asked in each turn", "row 3: look.ph is asked in each turn", "'look[1].ph=VALUE'")
	equal(t, "entered", fmt.Sprint(filled.Entered, l.runs("c")[1].Entered), "[2] map[hplc.area:40]")
}
