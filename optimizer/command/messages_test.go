package command

import (
	"encoding/json"
	"strings"
	"testing"

	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/spec"
)

func FuzzParseReply(f *testing.F) {
	d, err := domain.New([]domain.Input{{Key: "x", Type: domain.Continuous, Hi: 1}}, []domain.Output{{Key: "y", Objective: domain.Minimize}}, nil, nil)
	if err != nil {
		f.Fatal(err)
	}
	f.Add([]byte(`{"suggestions": [{"parameters": {"x": 0.5}, "predicted": {"y": {"mean": 1, "sd": 2}}, "note": "n"}]}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		if batch, err := parseReply(d, line); err == nil && (len(batch) == 0 || len(batch[0].Point) != 1) {
			t.Errorf("took %v", batch)
		}
	})
}

func TestMessagesCarryFormulasAndWhatTheyNeed(t *testing.T) {
	d, err := domain.New([]domain.Input{{Key: "x", Type: domain.Continuous, Hi: 1}}, []domain.Output{{Key: "y", Objective: domain.Minimize}}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	f, err := spec.Compile("a - want", spec.Scope{Names: map[string]spec.Kind{"a": spec.KindNumber, "want": spec.KindNumber}})
	if err != nil {
		t.Fatal(err)
	}
	known := optimizer.Knowledge{Formulas: map[string]*spec.Formula{"y": f.Bind(spec.Values{"want": spec.Number(3)})}}
	text, _ := json.Marshal([]any{newSetup(optimizer.Setup{Domain: d, Knowledge: known}), newResult(d, optimizer.Result{
		Point: domain.Point{1}, Readings: map[string]float64{"a": 2}, Bounds: spec.Values{"y": spec.Bound("≤", 5)}, SD: map[string]float64{"y": 0.5}})})
	for _, want := range []string{`"formulas":{"y":"a - 3"}`, `"readings":{"a":2}`, `"bounds":{"y":"≤5"}`, `"sd":{"y":0.5}`} {
		if !strings.Contains(string(text), want) {
			t.Errorf("%s is not in %s", want, text)
		}
	}
}
