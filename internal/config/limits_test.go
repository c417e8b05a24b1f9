package config

import (
	"fmt"
	"strings"
	"testing"

	"labagent/optimizer/domain"
	"labagent/spec"
)

func costed(outputs string) *Bench {
	return must(Read(Source{Path: "b.yaml", Text: []byte(`
protocols:
  p:
    constants: {price: 3}
    inputs:
      - {key: a, type: continuous, bounds: [0, 10], step: 1}
      - {key: b, type: continuous, bounds: [0, 10], step: 1}
      - {key: grade, type: categorical, values: [plain, pure]}
    tasks:
      - {name: c, compute: {parts: =price*a + b, cost: '=grade == "pure" ? 2*parts : parts'}}
      - {name: m, manual: Measure, values: [gloss]}
      - {name: d, compute: {ratio: =m.gloss / (1 + a)}}
    outputs: [{key: m.gloss, objective: maximize}, ` + outputs + `]
`)}, stockParts()))
}

func TestAnExactLimitBindsOnlyTheOptimizer(t *testing.T) {
	dear := Parameters{"a": spec.Number(10), "b": spec.Number(10), "grade": spec.Text("pure")}
	plan := must(costed("{key: c.cost, min: 2, max: 12}, {key: d.ratio, max: 5}").Plan(Submission{
		Name: "c", Protocol: "p", GlobalParameters: Parameters{"price": spec.Number(4)}, RunParameters: []Parameters{dear},
	}))
	for i := range 11 * 11 * 2 {
		a, b, grade := i%11, i/11%11, i/121
		cost, p := (4*a+b)*(1+grade), domain.Point{float64(a), float64(b), float64(grade)}
		equal(t, fmt.Sprint(p, " may be suggested"), plan.Setup.Domain.Feasible(p), 2 <= cost && cost <= 12)
		equal(t, fmt.Sprint(p, " may be queued"), plan.Domain.Feasible(p), true)
	}
	equal(t, "a measured limit is still modelled", plan.Setup.Domain.Outputs[2].Max, new(5.0))
}

func TestAnImpossibleLimitIsAWarning(t *testing.T) {
	b := costed("{key: c.parts, min: 41}")
	if text := fmt.Sprint(b.Warnings); !strings.Contains(text, "no point can keep the limits") {
		t.Errorf("warnings: %s", text)
	}
	must(b.Plan(Submission{Name: "c", Protocol: "p"}))
}
