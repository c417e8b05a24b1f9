package agent_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"labagent/internal/agent"
	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/optimizer/grid"
	"labagent/spec"
)

// The probe reads ten times the dose. The campaign c comes first, and would have the bench first.
const twoTargets = dosingRig + `
protocols:
  dosing:
    constants: {want: 10}
    inputs: [{key: dose.ml, type: discrete, values: [1, 2, 3]}]
    tasks:
      - {name: dose, run: rig.dose}
      - {name: probe, run: rig.read}
      - {name: score, compute: {miss: =abs(probe.value - want)}}
    cleanup: [{name: empty, run: rig.drain}]
    outputs: [{key: score.miss, objective: minimize}, {key: probe.value}]
    optimizer: {type: pupil}
  outside:
    inputs: [{key: dose.ml, type: discrete, values: [1, 2, 3]}]
    outputs: [{key: probe.value, objective: maximize}]
    optimizer: {type: pupil}
  other:
    inputs: [{key: x, type: discrete, values: [1, 2]}]
    outputs: [{key: y, objective: maximize}]
campaigns:
  - {name: c, protocol: dosing, priority: 9, global_parameters: {want: 30}, learn_from: [first], max_protocol_runs: 2}
  - {name: first, protocol: dosing, max_protocol_runs: 3}
`

// pupil is a grid that goes backwards if it knows of three earlier runs, so that
// a replay with other lessons would differ.
type pupil struct {
	optimizer.Optimizer
	note func()
}

func (p pupil) Sample(ctx context.Context, n int) ([]optimizer.Suggestion, error) {
	p.note()
	return p.Optimizer.Sample(ctx, n)
}

// school returns a lab, and a function that gives the earlier runs behind the last sample that had any.
func school(t *testing.T, text string) (*rig, func() string) {
	var mu sync.Mutex
	var last string
	kind := optimizer.Type{Name: "pupil", ModelBased: true, New: func(s optimizer.Setup) (optimizer.Optimizer, error) {
		earlier := s.Knowledge.Earlier
		s.Params = optimizer.Params{"descending": len(earlier) > 0 && len(earlier[0].Results) == 3}
		inner, err := grid.Type().New(s)
		return pupil{inner, func() {
			mu.Lock()
			defer mu.Unlock()
			if len(earlier) > 0 {
				last = inWords(earlier)
			}
		}}, err
	}}
	l := newLab(t, text)
	l.Optimizers = append(l.Optimizers, kind)
	return l, func() string {
		mu.Lock()
		defer mu.Unlock()
		return last
	}
}

func inWords(earlier []optimizer.Earlier) string {
	var words []string
	for _, e := range earlier {
		words = append(words, e.Name)
		for _, r := range e.Results {
			words = append(words, fmt.Sprintf("%v:%v", r.Point[0], r.Outputs["score.miss"]))
		}
	}
	return strings.Join(words, " ")
}

func TestASecondCampaignWaitsAndLearnsWithItsOwnConstants(t *testing.T) {
	l, learned := school(t, twoTargets)
	must(t, l.run())
	equal(t, "doses", l.requests("DOSE"), "DOSE 1.000, DOSE 2.000, DOSE 3.000, DOSE 3.000, DOSE 2.000")
	equal(t, "learned", learned(), "first 1:20 2:10 3:0")
	equal(t, "its own runs", l.statuses("c"), times(2, "completed"))
	equal(t, "an alert for waiting", l.noticed("suspended"), false)
	l.replays()
}

func TestWhatWasLearnedStandsUntilTheListChanges(t *testing.T) {
	l, learned := school(t, twoTargets)
	must(t, l.run())
	a := l.serve()
	must(t, a.Exclude("first", 2, true, "bubbles"))
	must(t, a.shutDown())

	l.Text = edit(t, l.Text, "max_protocol_runs: 2", "max_protocol_runs: 3")
	must(t, l.run())
	equal(t, "runs", l.statuses("c"), times(3, "completed"))
	equal(t, "after a correction and a restart", learned(), "first 1:20 2:10 3:0")

	l.Text = edit(t, l.Text, "values: [1, 2, 3]", "values: [1, 2, 3, 4]")
	a = l.serve()
	must(t, a.Submit(config.Submission{Name: "hand", Protocol: "outside"}))
	_, err := a.Ask(context.Background(), "hand", 2)
	must(t, err)
	_, err = a.Enter("hand", 1, agent.Entry{Values: spec.Values{"probe.value": spec.Number(12)}})
	must(t, err)
	must(t, a.Submit(config.Submission{
		Name: "c", Protocol: "dosing", Resume: true, MaxRuns: 4,
		GlobalParameters: config.Parameters{"want": spec.Number(30)}, LearnFrom: []string{"first", "hand"},
	}))
	l.await("c", journal.CampaignCompleted, times(4, "completed"))
	equal(t, "with another list", learned(), "first 1:20 3:0 hand 1:18")
	l.replays()

	plan, err := a.Plan("c")
	must(t, err)
	setup, err := results.SetupOf(a.Journal.Reader, "c", plan)
	must(t, err)
	equal(t, "for the charts", inWords(setup.Knowledge.Earlier), "first 1:20 3:0 hand 1:18")
}

func TestASuspendedSourceIsWaitedForAndSaysSo(t *testing.T) {
	l, learned := school(t, edit(t, twoTargets,
		"      - {name: dose,", "      - {name: vial, take: vials}\n      - {name: dose,", "protocols:", "supplies: {vials: {to: 2}}\nprotocols:"))
	refused(t, l.run(), agent.ErrNeedsPerson, "campaign first")
	a := l.serve()
	must(t, a.Pause("first"))
	must(t, a.refill("vials", agent.Refill{}))
	eventually(func() bool { return l.campaign("c").Status == journal.CampaignCreated })
	mentions(t, l.campaign("c").Reason, "first, which is suspended", "`labagent cancel first`")
	must(t, a.Cancel("first"))
	l.await("c", journal.CampaignCompleted, times(2, "completed"))
	equal(t, "learned", learned(), "first 1:20 2:10")
}

func TestSourcesThatCannotTeachAreRefused(t *testing.T) {
	l, _ := school(t, twoTargets)
	a := l.serve()
	must(t, a.Submit(config.Submission{Name: "unrelated", Protocol: "other"}))
	for source, says := range map[string]string{
		"frist":     `unknown campaign "frist"; did you mean "first"?`,
		"unrelated": "shares no input with this one: it has x, and this one has dose.ml",
		"new":       "cannot learn from itself",
		"old.csv":   "only the campaign's own entry in the bench file",
		"data/old":  "only the campaign's own entry in the bench file",
	} {
		refused(t, a.Submit(config.Submission{Name: "new", Protocol: "dosing", LearnFrom: []string{source}}), agent.ErrInvalid, "learn_from", says)
	}
	refused(t, a.Submit(config.Submission{Name: "first", Protocol: "dosing", Resume: true, LearnFrom: []string{"c"}}),
		agent.ErrInvalid, "first learns from c, which learns from first")
	equal(t, "on offer", fmt.Sprint(a.Related("outside")), "[c first]")

	l, _ = school(t, edit(t, twoTargets, "learn_from: [first]", "learn_from: [frist]"))
	refused(t, l.run(), agent.ErrInvalid, `campaign c: learn_from: unknown campaign "frist"; did you mean "first"?`)
	equal(t, "sent", l.requests("DOSE"), "")
}
