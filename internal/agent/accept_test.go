package agent_test

import (
	"fmt"
	"testing"

	"labagent/hal"
	"labagent/internal/agent"
	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/internal/testing/soak/lab"
	"labagent/journal"
	"labagent/spec"
)

// accept is `labagent accept` for campaign c.
func (l *rig) accept(reason string, places ...string) error {
	l.t.Helper()
	bench, err := config.Read(config.Source{Path: "bench.yaml", Text: []byte(l.Text)},
		config.Parts{Drivers: l.Drivers, Optimizers: l.Optimizers, Hardware: hal.NewBench(l.Clock)})
	must(l.t, err)
	j, err := journal.Open(l.Path, journal.Simulated)
	must(l.t, err)
	defer j.Close()
	_, err = agent.Accept(agent.Options{Bench: bench, Journal: j, Clock: l.Clock, Restore: l.Restore}, "c", places, reason)
	return err
}

func (l *rig) outputs(key string) string {
	var all []float64
	for _, r := range l.runs("c") {
		all = append(all, r.Outputs[key])
	}
	return fmt.Sprint(all)
}

func (a *running) enterArea(id int, area float64) {
	a.t.Helper()
	_, err := a.Enter("c", id, agent.Entry{Values: spec.Values{"area": spec.Number(area)}})
	must(a.t, err)
}

// assayed has a result of 2 × (10 ml) + area × 3, of which each factor can be recalibrated.
const assayed = dosingRig + `
protocols:
  assay:
    constants: {k: 3}
    inputs: [{key: dose.ml, type: discrete, values: [1, 2, 3, 4]}]
    tasks:
      - {name: dose, run: rig.dose}
      - {name: probe, run: rig.read}
      - {name: hplc, manual: Inject it, values: [area]}
      - {name: settle, wait: 1s}
      - {name: sum, compute: {y: =probe.twice + hplc.area * k}}
    cleanup: [{name: empty, run: rig.drain}]
    outputs: [{key: sum.y, objective: maximize}]
    optimizer: {type: grid}
campaigns:
  - {name: c, protocol: assay, max_protocol_runs: 2, max_concurrent_protocol_runs: 4}
`

func assayedLab(t *testing.T) *rig {
	return newLab(t, edit(t, assayed, "    timeout:", "    derive: {twice: =2 * value}\n    timeout:"))
}

func TestEachRunKeepsTheFileThatItHad(t *testing.T) {
	for _, change := range []struct{ place, old, now, want string }{
		{"constants.k", "k: 3", "k: 5", "[41 46 65]"},
		{"devices.rig.derive.twice", "=2 * value", "=4 * value", "[41 46 123]"},
		{"tasks.sum.compute.y", "area * k}", "area * k + 100}", "[41 46 163]"},
	} {
		t.Run(change.place, func(t *testing.T) {
			l := assayedLab(t)
			a := l.serve()
			l.await("c", journal.CampaignRunning, "waiting waiting")
			a.enterArea(1, 1)
			l.await("c", journal.CampaignRunning, "completed waiting")
			must(t, a.shutDown())

			l.Text = edit(t, l.Text, change.old, change.now, "runs: 2", "runs: 3")
			refused(t, l.run(), agent.ErrInvalid, "labagent accept bench.yaml c "+change.place+" --sim --journal ")
			must(t, l.accept("new standard", change.place))
			a = l.serve()
			l.await("c", journal.CampaignRunning, "completed waiting waiting")
			a.enterArea(1, 7)
			a.enterArea(2, 2)
			a.enterArea(3, 1)
			l.await("c", journal.CampaignCompleted, times(3, "completed"))
			equal(t, "results", l.outputs("sum.y"), change.want)
			equal(t, "first run with the change", l.campaign("c").Accepted[0].FromRun(), 3)
			l.replays()
		})
	}
}

func TestOnlyTheNamedChangesAreAccepted(t *testing.T) {
	l := assayedLab(t)
	refused(t, l.run(), agent.ErrNeedsPerson)
	first := l.Text
	refused(t, l.accept("why", "constants.k"), agent.ErrInvalid, "constants.k has not changed")

	l.Text = edit(t, first, "k: 3", "k: 5", "wait: 1s", "wait: 2s")
	for _, reason := range []string{"", " ", "...", "a\xff", times(600, "a")} {
		refused(t, l.accept(reason, "constants.k", "tasks.settle.wait"), agent.ErrInvalid, "reason")
	}
	refused(t, l.accept("why", "constants.k"), agent.ErrInvalid, "Name tasks.settle.wait too")
	refused(t, l.accept("why", "constants.k", "tasks.settle.wait", "constants"), agent.ErrInvalid, "constants has not changed")
	equal(t, "acceptances", len(l.campaign("c").Accepted), 0)

	l.Text = edit(t, first, "=2 * value", "=4 * value")
	must(t, l.accept("why", "devices.rig.derive.twice"))
	l.Text = edit(t, first, "=2 * value", "=5 * value")
	refused(t, l.run(), agent.ErrInvalid, `was "=4*value", is now "=5*value"`)
	l.Text = first
	refused(t, l.run(), agent.ErrInvalid, `was "=4*value", is now "=2*value"`)

	for says, pairs := range map[string][]string{
		"one protocol":                    {"  assay:", "  other:", "protocol: assay", "protocol: other"},
		"same inputs, in the same units":  {"type: discrete", "unit: L, type: discrete"},
		"same outputs, in the same units": {"maximize}", "maximize}, {key: hplc.area}"},
	} {
		l.Text = edit(t, first, pairs...)
		refused(t, l.run(), agent.ErrInvalid, "cannot be accepted", says)
		refused(t, l.accept("why", "inputs.dose.ml"), agent.ErrInvalid, "cannot be accepted", says)
	}
	l.Text = edit(t, first, "=2 * value", "=4 * value", "      - {name: settle, wait: 1s}\n", "")
	refused(t, l.accept("why", "tasks", "tasks.settle.wait"), agent.ErrConflict, "run 1 has steps left")
}

func TestARunThatStartsOverHasTheAcceptedChange(t *testing.T) {
	for restartable, from := range map[bool]int{true: 2, false: 3} {
		text := edit(t, dosing, "    cleanup:", fmt.Sprintf("    restartable: %v\n    cleanup:", restartable), "dosing}", "dosing, on_interrupt: retry}")
		l := cutAfter(t, text, "DOSE", 2)
		l.Text = edit(t, text, "wait: 1m", "wait: 2m")
		refused(t, l.accept("why", "tasks.react.wait"), agent.ErrConflict, "run 2 is still on the bench")
		l.Text = edit(t, text, "{ml:.3f}", "{ml:.1f}")
		must(t, l.accept("new firmware", "devices.rig.actions.dose.steps.1.send"))
		equal(t, "first run with the change", l.campaign("c").Accepted[0].FromRun(), from)
		must(t, l.run())
		equal(t, "doses", l.requests("DOSE"), "DOSE 2.0, DOSE 3.0")
		l.replays()
	}
}

const scaled = dosingRig + `
protocols:
  p:
    constants: {k: 3}
    inputs: [{key: dose.ml, type: continuous, bounds: [1, 4], step: 0.125}]
    tasks: [{name: dose, run: rig.dose}, {name: probe, run: rig.read}, {name: g, run: rig.gauge}]
    cleanup: [{name: empty, run: rig.drain}]
    outputs: [{key: y, formula: =probe.value * k, objective: maximize}, {key: g.bar, sd: =k / 100}]
    optimizer: {type: grid}
campaigns: [{name: c, protocol: p, max_protocol_runs: 1, on_interrupt: retry}]
`

func TestAcceptedChangesSurviveAPowerCutAtEveryWrite(t *testing.T) {
	text := edit(t, scaled, "type: continuous, bounds: [1, 4], step: 0.125", "type: discrete, values: [1, 2, 3]")
	for cut, writes := 1, 1; writes >= cut-1; cut++ {
		l := newLab(t, text)
		must(t, l.run())
		l.Text = edit(t, text, "k: 3", "k: 4", "runs: 1", "runs: 2")
		must(t, l.accept("first", "constants.k"))
		l.Text = edit(t, text, "k: 3", "k: 5", "runs: 1", "runs: 2")
		must(t, l.accept("second", "constants.k"))
		writes = 0
		l.OnCommit = func(a *lab.Life, _ journal.Change, _ bool) error {
			if writes++; writes == cut {
				a.CutPower()
			}
			return nil
		}
		_ = l.run()
		l.OnCommit = nil
		must(t, l.run())
		runs := l.runs("c")
		equal(t, fmt.Sprint("results after cut ", cut), [2]float64{runs[0].Outputs["y"], runs[len(runs)-1].Outputs["y"]}, [2]float64{30, 100})
		l.replays()
	}
}

func TestTheOptimizerHearsOfEachRunAsItWas(t *testing.T) {
	text := edit(t, scaled, "type: grid", "type: bayes", "runs: 1", "runs: 6")
	l := newLab(t, text)
	must(t, l.run())
	l.Text = edit(t, text, "k: 3", "k: 4", "runs: 6", "runs: 9")
	must(t, l.accept("new lamp", "constants.k"))
	a := l.serve()
	l.await("c", journal.CampaignCompleted, times(9, "completed"))
	plan, err := a.Plan("c")
	must(t, err)
	for _, r := range l.runs("c") {
		k, readings := 3.0, 0
		if r.ID > 6 {
			k, readings = 4, 1
		}
		heard := results.ForOptimizer(plan, &r)
		equal(t, "result", heard.Outputs["y"], 10*k*r.Inputs["dose.ml"].Float())
		equal(t, "error", heard.SD["g.bar"], k/100)
		equal(t, "readings", len(heard.Readings), readings)
	}
	l.replays()
}

func TestAChangeInASubmissionCannotBeAccepted(t *testing.T) {
	a := assayedLab(t).serve()
	s := config.Submission{Name: "c", Protocol: "assay", Resume: true, GlobalParameters: config.Parameters{"k": spec.Number(5)}}
	refused(t, a.Submit(s), agent.ErrConflict, `constants.k was "3", is now "5"`, "it comes from the submission")
}

func TestARunOffTheBenchDoesItsRemainingTasksAsTheyWere(t *testing.T) {
	l := assayedLab(t)
	l.Text = edit(t, l.Text, "{name: settle, wait: 1s}", "{name: vial, take: vials, amount: =k}", "protocols:", "supplies: {vials: {amount: 90}}\nprotocols:")
	refused(t, l.run(), agent.ErrNeedsPerson)
	l.Text = edit(t, l.Text, "k: 3", "k: 5", "amount: 90", "amount: 50")
	must(t, l.accept("why", "constants.k"))
	l.serve().enterArea(1, 1)
	l.await("c", journal.CampaignRunning, "completed waiting")
	equal(t, "left", l.runs("c")[0].Values["vial.left"].Float(), 50-3)
	l.replays()
}
