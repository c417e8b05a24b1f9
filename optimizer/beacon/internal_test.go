package beacon

import (
	"testing"
	"time"

	"labagent/optimizer"
	"labagent/optimizer/domain"
)

func TestPausesGrowToALimit(t *testing.T) {
	var r backoff
	now := time.Now()
	for i, minutes := range []time.Duration{0, 0, 5, 10, 20, 40, 80, 120, 120} {
		if r.failed(now, "", 0); r.until.Sub(now) != minutes*time.Minute {
			t.Errorf("after failure %d the pause is %v", i+1, r.until.Sub(now))
		}
	}
}

func TestAMissingKeyIsNamedBeforeAnyRequest(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "")
	t.Setenv("ANTHROPIC_BASE_URL", "")
	if _, err := newChat("anthropic:m", nil, nil); err == nil || err.Error() != "ANTHROPIC_API_KEY is not set" {
		t.Errorf("got %v", err)
	}
}

func FuzzReadAnswer(f *testing.F) {
	d, err := domain.New([]domain.Input{{Key: "x", Type: domain.Continuous, Hi: 1, Step: 0.25}, {Key: "s", Type: domain.Categorical, Names: []string{"a", "b"}}},
		[]domain.Output{{Key: "y", Objective: domain.Minimize}}, nil, nil)
	if err != nil {
		f.Fatal(err)
	}
	b := &Beacon{setup: optimizer.Setup{Domain: d}}
	b.history = optimizer.NewHistory(b.setup)
	f.Add("```json\n" + `{"suggestions": [{"parameters": {"x": 0.5, "s": "a"}}], "journal_entry": ""}`)
	f.Fuzz(func(t *testing.T, reply string) {
		if batch, _, err := b.read(reply, 1); err == nil && (len(batch) != 1 || d.Check(batch[0].Point) != nil) {
			t.Errorf("took %v", batch)
		}
	})
}
