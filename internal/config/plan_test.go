package config

import (
	"encoding/json"
	"strings"
	"testing"

	"labagent/optimizer/domain"
	"labagent/spec"
)

func submit(b *Bench, fields string) (*Plan, error) {
	s := Submission{Name: "c", Protocol: "blend"}
	if err := json.Unmarshal([]byte("{"+fields+"}"), &s); err != nil {
		return nil, err
	}
	return b.Plan(s)
}

func TestPlanFillsDefaults(t *testing.T) {
	p := must(submit(fullBench(), `"meta": {"note": 1, "optimizer_overrides": {"ai_history_size": 7}}, "stop_when": "runs > total"`))
	equal(t, "defaults", []any{*p.Optimize, p.MaxConcurrentRuns, p.MaxFailuresInARow, p.OnInterrupt}, []any{true, 1, 3, "ask"})
	equal(t, "override", p.Setup.Params.Int("ai_history_size"), 7)
	equal(t, "the protocol's own", p.Protocol.Params.Int("ai_history_size"), 50)
	equal(t, "stop", must(p.Stop.Holds(spec.Values{"runs": spec.Number(7)})), true)
	equal(t, "words", strings.Contains(p.Setup.Protocol, "Salts in a solvent.") && strings.Contains(p.Setup.Protocol, "dose_kcl: run rig.dose"), true)
}

func TestGlobalParametersReplaceConstantsInConstraints(t *testing.T) {
	b := fullBench()
	p := must(submit(b, `"global_parameters": {"total": 2, "rinse": {"ml": 3}}`))
	equal(t, "constants", p.Constants, spec.Values{"total": spec.Number(2), "rinse.ml": spec.Number(3)})
	point := domain.Point{2, 1, 50, 0, 1}
	equal(t, "feasible in the plan", p.Domain.Check(point) == nil, false)
	equal(t, "feasible in the protocol", b.Protocol("blend").Domain.Check(point), nil)
}

func TestGlobalParametersFixInputs(t *testing.T) {
	b := fullBench()
	p := must(submit(b, `"global_parameters": {"solvent": "010", "nacl": 0, "heat.celsius": 85.04}, "protocol_run_parameters": [{"kcl": 0.7000000000000001, "minutes": 5}]`))
	equal(t, "first", p.Domain.Values(p.First[0]).Equations(nil, spec.Value.String), []string{"heat.celsius = 85", "kcl = 0.7", "minutes = 5", "nacl = 0", "solvent = 010"})

	p = must(submit(b, `"protocol": "outside", "global_parameters": {"base": "DBU"}`))
	equal(t, "candidates", p.Domain.Candidates, []domain.Point{{2, 0}, {3, 0}})
	equal(t, "the protocol's candidates", b.Protocol("outside").Domain.Candidates, []domain.Point{{1, 0}, {2, 1}, {3, 1}})
}

func TestWithoutOptimizingOnlyGivenPointsRun(t *testing.T) {
	const fixed = `"protocol": "outside", "optimize": false, "global_parameters": {"x": 2, "base": "DBU"}`
	p := must(submit(fullBench(), fixed))
	equal(t, "repeated", []any{p.Repeat, len(p.First)}, []any{true, 1})

	p = must(submit(fullBench(), fixed+`, "protocol_run_parameters": [{"x": 3}, {}]`))
	equal(t, "a run's own value wins", []any{p.Repeat, p.First}, []any{false, []domain.Point{{3, 0}, {2, 0}}})
}

func TestACategoryInTheFileKeepsItsSpelling(t *testing.T) {
	b := restored(t, "seed:", "global_parameters: {solvent: 010}\n    seed:")
	equal(t, "names", must(b.Plan(b.Campaigns[0].Submission)).Domain.Inputs[3].Names, []string{"010"})
}

func TestBadSubmissionsAreRefused(t *testing.T) {
	b := fullBench()
	for fields, want := range map[string]string{
		`"name": ""`:                           "cannot name a campaign",
		`"name": ".."`:                         "cannot name a campaign",
		`"name": "a b"`:                        "cannot name a campaign",
		`"name": "a?b"`:                        "cannot name a campaign",
		`"protocol": "blnd"`:                   `did you mean "blend"`,
		`"max_protocol_runs": -1`:              "negative",
		`"max_concurrent_protocol_runs": 1001`: "from 1 to 1000",
		`"on_interrupt": "never"`:              "ask or retry",
		`"stop_when": "rinse.x > 1"`:           "stop_when",
		`"optimize": false`:                    "must give every input",

		`"global_parameters": {"totl": 1}`:                      `did you mean "total"`,
		`"global_parameters": {"total": "x"}`:                   "must be a number",
		`"global_parameters": {"total": true}`:                  "neither a number nor text",
		`"global_parameters": {"total": 0.1}`:                   "nacl + kcl <= total",
		`"global_parameters": {"rinse": {"ml": 6}}`:             "above the maximum",
		`"global_parameters": {"heat": {"celsius": 95}}`:        "heat.celsius",
		`"global_parameters": {"solvent": "oil"}`:               "solvent",
		`"global_parameters": {"a": {"b": 1}, "a.b": 1}`:        "given twice",
		`"global_parameters": []`:                               "are written",
		`"protocol_run_parameters": [{"nacl": 1}]`:              "entry 1: kcl is missing",
		`"meta": {"optimizer_overrides": 3}`:                    "parameters by name",
		`"meta": {"optimizer_overrides": {"descending": true}}`: "unknown parameter",

		`"meta": {"optimizer_overrides": {"ai_additional_parameters": ["x"]}}`:                                          "unknown value",
		`"protocol": "outside", "global_parameters": {"x": 1, "base": "DBU"}`:                                           "no row of the candidates",
		`"protocol_run_parameters": [{"nacl": 4, "kcl": 4, "heat": {"celsius": 50}, "solvent": "water", "minutes": 1}]`: "nacl + kcl <= total",
	} {
		if _, err := submit(b, fields); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", fields, err, want)
		}
	}
}

func TestSubmissionSurvivesJSON(t *testing.T) {
	s := fullBench().Campaigns[0].Submission
	s.GlobalParameters = Parameters{"a": spec.Number(1), "a.b": spec.Text("010"), "t.p.q": spec.Number(2), "t.r": spec.Number(3)}
	s.RunParameters = []Parameters{{"t.p": spec.Number(0.1)}}
	equal(t, "written", string(must(json.Marshal(s.GlobalParameters))), `{"a":1,"a.b":"010","t":{"p.q":2,"r":3}}`)
	var back Submission
	if err := json.Unmarshal(must(json.Marshal(s)), &back); err != nil {
		t.Fatal(err)
	}
	equal(t, "submission", back, s)
}
