package agent_test

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"labagent/internal/agent"
	"labagent/internal/config"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/optimizer/grid"
)

func TestVerbs(t *testing.T) {
	l := newLab(t, edit(t, dosing, "[1, 2, 3]", "[2]", "      - {name: react, wait: 1m}", `
      - {name: mean, run: rig.read, samples: 3, every: 10s}
      - {name: steady, run: rig.read, until: value > 19, for: 30s, every: 2s, timeout: 5m}
      - {name: extra, run: rig.dose, with: {ml: 1}, if: dose.ml > 4, else: {ml: 0}}
      - name: both
        parallel: [{name: short, wait: 1m}, {name: long, wait: =60 * dose.ml}]
      - {name: sum, compute: {ml: =dose.ml + extra.ml, twice: =2 * sum.ml}}`))
	must(t, l.run())
	r := l.runs("c")[0]
	for name, want := range map[string]float64{"mean.value": 20, "mean.value_sd": 0, "steady.value": 20, "extra.ml": 0, "sum.twice": 4} {
		equal(t, name, r.Values[name].Float(), want)
	}
	equal(t, "doses", l.requests("DOSE"), "DOSE 2.000")
	equal(t, "virtual time, to 5 s", r.EndTime.Sub(r.StartTime).Truncate(5*time.Second), (20+30+120)*time.Second)
	l.replays()
}

func TestBadConditionsAreLearnedAndInstrumentFaultsAreNot(t *testing.T) {
	check := func(task string) *rig {
		return newLab(t, edit(t, dosing, "    cleanup:", "      - {name: ok, "+task+"}\n    cleanup:"))
	}
	l := check("check: probe.value != 20")
	must(t, l.run())
	equal(t, "runs", l.statuses("c"), "completed failed completed")
	failed := l.runs("c")[1]
	equal(t, "blame", failed.Blame, journal.BlameCondition)
	equal(t, "outputs", len(failed.Outputs), 0)
	mentions(t, failed.Reason, "probe.value = 20")
	l.replays()

	l = check("check: probe.value != 20, blame: instrument")
	refused(t, l.run(), agent.ErrNeedsPerson, "3 runs failed in a row")
	equal(t, "doses", l.requests("DOSE"), "DOSE 1.000, DOSE 2.000, DOSE 2.000, DOSE 2.000")
	equal(t, "most doses in the vessel", l.state("most"), 1)
	equal(t, "alerted", l.noticed("suspended"), true)
}

func TestAnImpossibleValueIsAnInstrumentFault(t *testing.T) {
	l := newLab(t, edit(t, dosing, "objective: maximize", "objective: maximize, valid: [0, 100]", "faults: []", "faults: [{device: rig, fault: wrong_value, match: READ, value: 500}]"))
	must(t, l.run())
	equal(t, "runs", l.statuses("c"), "failed completed completed completed")
	equal(t, "blame", l.runs("c")[0].Blame, journal.BlameInstrument)
}

func TestATimeoutEndsTheTaskAndCleansUp(t *testing.T) {
	l := newLab(t, edit(t, dosing, "run: rig.read}", "run: rig.read, until: value < 25, every: 1s, timeout: 1m}", "protocol: dosing}", "protocol: dosing, max_failures_in_a_row: 1}"))
	refused(t, l.run(), agent.ErrNeedsPerson, "value < 25", "1m0s")
	equal(t, "runs", l.statuses("c"), "completed completed failed")
	equal(t, "left in the vessel", l.state("ml"), 0)
}

func TestRetriesAreExact(t *testing.T) {
	l := newLab(t, edit(t, dosing, "run: rig.read}", "run: rig.read, retries: 4}", "protocol: dosing}", "protocol: dosing, max_failures_in_a_row: 1}",
		"faults: []", "faults: [{device: rig, fault: lost_reply, match: READ, chance: 1}]"))
	refused(t, l.run(), agent.ErrNeedsPerson)
	equal(t, "readings", strings.Count(l.requests("READ"), "READ"), 5)
}

func TestALimitIsCheckedBeforeTheFirstCommand(t *testing.T) {
	l := newLab(t, edit(t, dosing, "      - {name: heat", "      - {name: more, run: rig.dose, with: {ml: =2 * dose.ml}}\n      - {name: heat"))
	must(t, l.run())
	equal(t, "runs", l.statuses("c"), "completed completed failed")
	equal(t, "doses", l.requests("DOSE"), "DOSE 1.000, DOSE 2.000, DOSE 2.000, DOSE 4.000")
}

func TestWhatIsStoredIsWhatWasSent(t *testing.T) {
	l := newLab(t, edit(t, dosing, "type: discrete, values: [1, 2, 3]", "type: continuous, bounds: [0.1, 5], measured: =probe.value / 10 + 0.5",
		"type: grid", "type: random", "protocol: dosing}", "protocol: dosing, max_protocol_runs: 5}"))
	must(t, l.run())
	for i, request := range strings.Split(l.requests("DOSE"), ", ") {
		var sent float64
		_, err := fmt.Sscanf(request, "DOSE %g", &sent)
		must(t, err)
		r := l.runs("c")[i]
		equal(t, "stored", r.Inputs["dose.ml"].Float(), sent)
		equal(t, "measured", math.Abs(r.Actual["dose.ml"].Float()-sent-0.5) < 1e-9, true)
	}
}

func TestARunThatCannotBeSuppliedIsNotBegun(t *testing.T) {
	l := newLab(t, edit(t, dosing, "protocols:", "supplies: {vials: {from: 2, to: 3}, stock: {amount: 4}}\nprotocols:",
		"    tasks:", "    tasks:\n      - {name: vial, take: vials}", "      - {name: react", "      - {name: use, take: stock, amount: =dose.ml}\n      - {name: react"))
	a := l.serve()
	l.await("c", journal.CampaignSuspended, "completed completed")
	must(t, a.shutDown())
	a = l.serve()
	equal(t, "need", a.Overview().Needs[0].Supply, "vials")
	must(t, a.refill("vials", agent.Refill{}))
	l.await("c", journal.CampaignSuspended, "completed completed waiting")
	equal(t, "doses", l.requests("DOSE"), "DOSE 1.000, DOSE 2.000")
	refused(t, a.refill("stock", agent.Refill{Amount: new(5.0)}), agent.ErrInvalid, "at most 4")
	must(t, a.refill("stock", agent.Refill{Amount: new(3.0)}))
	l.await("c", journal.CampaignCompleted, "completed completed completed")
	equal(t, "vial", l.runs("c")[2].Values["vial.number"].Float(), 2)
}

func TestPriorityDecidesAndEqualsTakeTurns(t *testing.T) {
	l := newLab(t, dosing+`  - {name: d, protocol: dosing, max_protocol_runs: 2, meta: {optimizer_overrides: {descending: true}}}
  - {name: first, protocol: dosing, priority: 1, optimize: false, protocol_run_parameters: [{dose: {ml: 2}}, {dose: {ml: 2}}]}
`)
	must(t, l.run())
	equal(t, "doses", strings.NewReplacer("DOSE ", "", ".000", "").Replace(l.requests("DOSE")), "2, 2, 1, 3, 2, 2, 3")
	equal(t, "most doses in the vessel", l.state("most"), 1)
}

func TestCampaignsOnOtherDevicesRunSideBySide(t *testing.T) {
	l := newLab(t, edit(t, dosing, "devices:", "devices:\n  other: {driver: multiplier}", "campaigns:", `  slow:
    inputs: [{key: m.number, type: discrete, values: [1, 2, 3]}]
    tasks: [{name: w, wait: 1m}, {name: m, run: other.multiply, with: {factor: 2}}]
    outputs: [{key: m.product, objective: maximize}]
campaigns:
  - {name: beside, protocol: slow}`))
	began := l.Clock.Now()
	must(t, l.run())
	equal(t, "runs", l.statuses("c")+" "+l.statuses("beside"), "completed completed completed completed completed completed")
	equal(t, "virtual minutes", l.Clock.Now().Sub(began).Truncate(time.Minute), 3*time.Minute)
}

const square = `
protocols:
  p:
    inputs: [{key: a, type: discrete, values: [1, 2]}, {key: b, type: discrete, values: [1, 2]}]
    tasks: [{name: f, compute: {y: =10 * a + b}}]
    outputs: [{key: f.y, objective: maximize}]
    optimizer: {type: grid}
campaigns: [{name: c, protocol: p, seed: 1}]
`

func TestTheLastBatchMayBeShort(t *testing.T) {
	l := newLab(t, edit(t, square, "seed: 1", "max_concurrent_protocol_runs: 3"))
	must(t, l.run())
	var batches []int
	for _, r := range l.runs("c") {
		batches = append(batches, r.Batch)
	}
	equal(t, "batches", fmt.Sprint(batches), "[1 1 1 4]")
	equal(t, "status", l.campaign("c").Status, journal.CampaignCompleted)
	l.replays()
}

func TestStopWhen(t *testing.T) {
	l := newLab(t, edit(t, square, "seed: 1", "stop_when: f.y > 11"))
	must(t, l.run())
	must(t, l.run())
	equal(t, "runs", l.statuses("c"), "completed completed")
	mentions(t, l.campaign("c").Reason, "stop_when")
}

func TestTunedParametersOutlastARestartAndAResume(t *testing.T) {
	l := newLab(t, strings.Replace(square, "campaigns:", "#", 1))
	a := l.serve()
	s := config.Submission{Name: "c", Protocol: "p", MaxRuns: 2, Meta: map[string]any{"optimizer_overrides": map[string]any{"descending": true}}}
	must(t, a.Submit(s))
	l.await("c", journal.CampaignCompleted, "completed completed")
	refused(t, a.Submit(s), agent.ErrConflict)
	refused(t, a.Tune("c", optimizer.Params{"descending": false, "nonsense": 1.0}), agent.ErrInvalid, "nonsense")
	refused(t, a.Tune("c", optimizer.Params{"descending": "false"}), agent.ErrInvalid)
	must(t, a.Tune("c", optimizer.Params{"descending": false}))
	a.CutPower()
	_ = a.wait()

	s.Resume, s.MaxRuns = true, 3
	must(t, l.serve().Submit(s))
	l.await("c", journal.CampaignCompleted, "completed completed completed")
	var ys []float64
	for _, r := range l.runs("c") {
		ys = append(ys, r.Outputs["f.y"])
	}
	equal(t, "order", fmt.Sprint(ys), "[22 21 11]")
	l.replays()
}

// wayward is a grid that does something else first, and holds run 2 optimal.
type wayward struct {
	optimizer.Optimizer
	first func(context.Context)
}

func (w wayward) Sample(ctx context.Context, n int) ([]optimizer.Suggestion, error) {
	w.first(ctx)
	return w.Optimizer.Sample(ctx, n)
}

func (wayward) Optimal() []int { return []int{2} }

func waywardLab(t *testing.T, first func(context.Context)) *rig {
	l := newLab(t, edit(t, square, "type: grid", "type: own"))
	own := grid.Type()
	own.Name, own.New = "own", func(s optimizer.Setup) (optimizer.Optimizer, error) {
		inner, err := grid.Type().New(s)
		return wayward{inner, first}, err
	}
	l.Optimizers = append(l.Optimizers, own)
	return l
}

func TestAnOptimizersPanicSuspendsOnlyItsCampaign(t *testing.T) {
	calls := 0
	l := waywardLab(t, func(context.Context) {
		if calls++; calls == 2 {
			panic("its bug")
		}
	})
	a := l.serve()
	l.await("c", journal.CampaignSuspended, "completed")
	mentions(t, l.campaign("c").Reason, "its bug")
	must(t, a.Resume("c"))
	l.await("c", journal.CampaignCompleted, "completed completed completed completed")
	equal(t, "its say in what is optimal", eventually(func() bool {
		s, err := a.Summary("c")
		return err == nil && fmt.Sprint(s.Best) == "[2]"
	}), true)
}

func TestAnOptimizerThatHangsBlocksNothing(t *testing.T) {
	thinking, never := make(chan struct{}), make(chan struct{})
	defer close(never)
	l := waywardLab(t, func(context.Context) { close(thinking); <-never })
	a := l.serve()
	<-thinking
	must(t, a.Tune("c", optimizer.Params{"descending": true}))
	_, err := a.Summary("c")
	must(t, err)
	must(t, a.Cancel("c"))
	must(t, a.shutDown())
	equal(t, "status", l.campaign("c").Status, journal.CampaignCancelled)
}

func TestReplayNamesTheFirstDifference(t *testing.T) {
	for tamper, says := range map[string]string{
		`UPDATE runs SET inputs = '{"dose.ml":3}' WHERE id = 2`:                                "run 2: the optimizer now gives dose.ml = 2",
		`UPDATE runs SET outputs = '{"probe.value":7}' WHERE id = 3`:                           "run 3: its outputs",
		`UPDATE events SET data = '{"values":{"value":7}}' WHERE run = 1 AND task = 'probe'`:   "run 1: its tasks come to",
		`UPDATE events SET data = '{"values":{"ml":4}}' WHERE run = 2 AND task = 'dose'`:       "run 2: dose.ml comes to 2",
		`DELETE FROM runs WHERE id = 3`:                                                        "missing",
		`DELETE FROM events WHERE run = 1 AND kind = 'result' AND task IN ('probe', 'react') `: "run 1: it is completed, but",
	} {
		l := newLab(t, dosing)
		must(t, l.run())
		db, err := sql.Open("sqlite3", l.Path)
		must(t, err)
		_, err = db.Exec(tamper)
		must(t, err)
		must(t, db.Close())
		l.read(func(r *journal.Reader) error {
			_, err := agent.Replay(context.Background(), r, l.Restore, "c")
			refused(t, err, nil, says)
			return nil
		})
	}
}

func TestRawExchangesAreKeptWithinALimit(t *testing.T) {
	l := newLab(t, edit(t, dosing, "[1, 2, 3]", "[1]", "run: rig.read}", "run: rig.read, samples: 500}"))
	must(t, l.run())
	l.read(func(r *journal.Reader) error {
		events, err := r.RunEvents("c", 1)
		kept := map[string]journal.Data{}
		for _, e := range events {
			kept[e.Task] = e.Data
		}
		equal(t, "the dose", kept["dose"].Exchanges[0].Sent+kept["dose"].Exchanges[0].Received, `DOSE 1.000\nOK\n`)
		equal(t, "readings kept", len(kept["probe"].Exchanges), 24)
		equal(t, "readings left out", kept["probe"].Omitted, 476)
		return err
	})
}
