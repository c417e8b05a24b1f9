package beacon_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"labagent/optimizer"
	"labagent/optimizer/beacon"
	"labagent/optimizer/domain"
	"labagent/optimizer/grid"
	"labagent/optimizer/random"
	"labagent/spec"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // the stacks of deliberate panics
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func line(top float64) *domain.Domain {
	return must(domain.New([]domain.Input{{Key: "x", Type: domain.Continuous, Hi: top, Step: 1}},
		[]domain.Output{{Key: "y", Objective: domain.Minimize}}, nil, nil))
}

// counter proposes from + 0, 1, 2, ... and keeps its place as state. It is not Tunable.
type counter struct {
	from, next float64
	heard      []optimizer.Result
	during     func(*counter)
}

func (c *counter) Sample(context.Context, int) ([]optimizer.Suggestion, error) {
	c.next++
	c.during(c)
	return []optimizer.Suggestion{{Point: domain.Point{c.from + c.next - 1}, Note: fmt.Sprint("heard ", len(c.heard))}}, nil
}
func (c *counter) Report(results ...optimizer.Result)  { c.heard = append(c.heard, results...) }
func (c *counter) State() (json.RawMessage, error)     { return json.Marshal(c.next) }
func (c *counter) Restore(state json.RawMessage) error { return json.Unmarshal(state, &c.next) }

func counterType(during func(*counter)) optimizer.Type {
	return optimizer.Type{
		Name: "counter",
		Params: optimizer.Schema{
			{Key: "from", Type: optimizer.Number, Default: 0, Runtime: true},
			{Key: "script", Type: optimizer.Text, FileOnly: true, Runtime: true},
		},
		New: func(s optimizer.Setup) (optimizer.Optimizer, error) {
			if s.Params.Float("from") < 0 {
				return nil, errors.New("from is negative")
			}
			return &counter{from: s.Params.Float("from"), during: during}, nil
		},
	}
}

func calm(*counter) {}

// step samples one point and reports it as run id, first pending and then measured.
func step(t *testing.T, b *beacon.Beacon, id int) optimizer.Suggestion {
	t.Helper()
	batch, err := b.Sample(t.Context(), 1)
	if err != nil {
		t.Fatal(err)
	}
	r := optimizer.Result{ID: id, Status: optimizer.Pending, Point: batch[0].Point, Source: batch[0].Source}
	b.Report(r)
	r.Status, r.Outputs = optimizer.Measured, map[string]float64{"y": float64(id)}
	b.Report(r)
	return batch[0]
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(err), part) {
			t.Errorf("no %q in the error: %v", part, err)
		}
	}
}

func TestOneProbabilitySetsTheOther(t *testing.T) {
	kind := random.Type()
	params := must(beacon.Decode(kind, must(spec.Parse("f", []byte("{p_ai: 0.7, ai_model: 'ollama:m:8b'}"), nil))))
	if params.Float("p_bayesian") != 0.3 {
		t.Errorf("p_bayesian is %v", params["p_bayesian"])
	}
	if changed := must(beacon.Change(kind, params, optimizer.Params{"p_bayesian": 1})); changed.Float("p_ai") != 0 || params.Float("p_ai") != 0.7 {
		t.Errorf("changed to %v from %v", changed, params)
	}
	_, err := beacon.Change(kind, params, optimizer.Params{"p_bayesian": 0.5, "p_ai": 0.6})
	wantError(t, err, "must sum to 1")
	_, err = beacon.Decode(kind, must(spec.Parse("f", []byte("p_ai: 0.5"), nil)))
	wantError(t, err, "f:1:7", "no ai_model")
}

func TestRequestsCannotReachEveryParameter(t *testing.T) {
	kind := counterType(calm)
	_, err := beacon.Change(kind, nil, optimizer.Params{"script": "x", "ai_model": "openai:m", "ai_retries": 1})
	wantError(t, err, "script can only be set in the bench file", "ai_model cannot change", "ai_retries cannot change")
	_, err = beacon.Override(kind, nil, optimizer.Params{"script": "x", "ai_model": "elsewhere:m", "ai_model_settings": map[string]any{"base_url": "x"}})
	wantError(t, err, "script can only", "provider:name", `"base_url"`)
}

func TestANameOfBeaconsIsRefused(t *testing.T) {
	_, err := beacon.Schema(optimizer.Type{Name: "mine", Params: optimizer.Schema{{Key: "p_ai", Type: optimizer.Number}}})
	wantError(t, err, "mine", "p_ai", "clashes")
}

func TestAnOptimizerWithoutTuneIsRebuiltWithItsStateAndReports(t *testing.T) {
	b := must(beacon.New(counterType(calm), optimizer.Setup{Domain: line(100)}))
	step(t, b, 1)
	step(t, b, 2)
	wantError(t, b.Tune(optimizer.Params{"from": -1.0}), "negative")
	if s := step(t, b, 3); s.Point[0] != 2 || s.Source != "counter" || s.External {
		t.Errorf("after a refused change: %+v", s)
	}
	if err := b.Tune(optimizer.Params{"from": 50.0}); err != nil {
		t.Fatal(err)
	}
	if s := step(t, b, 4); s.Point[0] != 53 || s.Note != "heard 3" {
		t.Errorf("after the change: %+v", s)
	}
}

func TestARestartContinuesFromTheState(t *testing.T) {
	first := must(beacon.New(counterType(calm), optimizer.Setup{Domain: line(9)}))
	step(t, first, 1)
	second := must(beacon.Resume(counterType(calm), optimizer.Setup{Domain: line(9)}, must(first.State())))
	if s := step(t, second, 2); s.Point[0] != 1 {
		t.Errorf("got %v", s.Point)
	}
}

func TestAPanicIsAnErrorAndLeavesNoTrace(t *testing.T) {
	broken := false
	b := must(beacon.New(counterType(func(*counter) {
		if broken {
			panic("index out of range")
		}
	}), optimizer.Setup{Domain: line(9)}))
	step(t, b, 1)
	broken = true
	_, err := b.Sample(t.Context(), 1)
	wantError(t, err, "counter", "panicked: index out of range")
	broken = false
	if s := step(t, b, 2); s.Point[0] != 1 || s.Note != "heard 1" {
		t.Errorf("after the panic: %+v", s)
	}
}

func TestAHungOptimizerIsAbandoned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hang := make(chan time.Duration, 1)
		hang <- time.Hour
		close(hang)
		b := must(beacon.New(counterType(func(*counter) { time.Sleep(<-hang) }), optimizer.Setup{Domain: line(9)}))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		if _, err := b.Sample(ctx, 1); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
		if s := step(t, b, 1); s.Point[0] != 0 {
			t.Errorf("after the hang: %+v", s)
		}
		time.Sleep(time.Hour)
	})
}

// fixedBatch always proposes the same.
type fixedBatch []optimizer.Suggestion

func (f fixedBatch) Sample(context.Context, int) ([]optimizer.Suggestion, error) { return f, nil }
func (f fixedBatch) Report(...optimizer.Result)                                  {}
func (f fixedBatch) Optimal() []int                                              { return []int{7} }

func around(batch fixedBatch) *beacon.Beacon {
	kind := optimizer.Type{Name: "fixed", New: func(optimizer.Setup) (optimizer.Optimizer, error) { return batch, nil }}
	return must(beacon.New(kind, optimizer.Setup{Domain: line(9)}))
}

func TestEveryPointIsChecked(t *testing.T) {
	at := func(x ...float64) optimizer.Suggestion { return optimizer.Suggestion{Point: x} }
	for want, batch := range map[string]fixedBatch{
		"gave 0 suggestions":      nil,
		"gave 3 suggestions":      {at(1), at(2), at(3)},
		"2 values for 1 inputs":   {at(1, 2)},
		"suggestion 2: x":         {at(1), at(10)},
		"suggestion 1: x":         {at(1.5)},
		`2: {"x":1} repeats`:      {at(1), at(1)},
		`1: {"x":5} repeats a po`: {at(5 + 1e-15)},
	} {
		b := around(batch)
		b.Report(optimizer.Result{ID: 1, Status: optimizer.Failed, Point: domain.Point{5}})
		_, err := b.Sample(t.Context(), 2)
		wantError(t, err, want)
	}
}

func TestAPointReturnsIfWithdrawnOrMeantAsAReplicate(t *testing.T) {
	b := around(fixedBatch{{Point: domain.Point{5}}, {Point: domain.Point{5}, Replicate: true}})
	b.Report(optimizer.Result{ID: 1, Status: optimizer.Pending, Point: domain.Point{5}}, optimizer.Result{ID: 1, Status: optimizer.Withdrawn, Point: domain.Point{5}})
	if batch, err := b.Sample(t.Context(), 2); len(batch) != 2 {
		t.Errorf("got %v, %v", batch, err)
	}
}

func TestOnlyAJudgeSaysWhatIsOptimal(t *testing.T) {
	if ids, ok := around(nil).Optimal(); !ok || !slices.Equal(ids, []int{7}) {
		t.Errorf("a judge gave %v, %v", ids, ok)
	}
	if _, ok := must(beacon.New(counterType(calm), optimizer.Setup{Domain: line(9)})).Optimal(); ok {
		t.Error("a counter is no judge")
	}
}

func TestAFiniteSpaceIsSpentWithItsLastPoint(t *testing.T) {
	b := must(beacon.New(random.Type(), optimizer.Setup{Domain: line(2)}))
	var spent []bool
	for id := range 3 {
		step(t, b, id)
		spent = append(spent, b.Spent())
	}
	if _, err := b.Sample(t.Context(), 1); !errors.Is(err, optimizer.ErrExhausted) || !reflect.DeepEqual(spent, []bool{false, false, true}) {
		t.Errorf("spent %v, then %v", spent, err)
	}
}

func BenchmarkSampleAndReport(b *testing.B) {
	for _, runs := range []int{100, 100_000} {
		b.Run(fmt.Sprint(runs), func(b *testing.B) {
			o := must(beacon.New(counterType(func(c *counter) { c.heard = nil }), optimizer.Setup{Domain: line(1e9)}))
			next := func(id int) {
				o.Report(optimizer.Result{ID: id, Status: optimizer.Measured, Point: must(o.Sample(b.Context(), 1))[0].Point})
			}
			for id := range runs {
				next(id)
			}
			for b.Loop() {
				next(runs)
			}
		})
	}
}

func Example() {
	d, _ := domain.New([]domain.Input{{Key: "ml", Type: domain.Discrete, Values: []float64{1, 2, 3}}},
		[]domain.Output{{Key: "yield", Objective: domain.Maximize}}, nil, nil)
	b, _ := beacon.New(grid.Type(), optimizer.Setup{Domain: d})
	defer b.Close()

	params, _ := beacon.Change(grid.Type(), nil, optimizer.Params{"descending": true})
	_ = b.Tune(params)
	batch, _ := b.Sample(context.Background(), 1)
	fmt.Println(batch[0].Source, d.Values(batch[0].Point))
	// Output: grid map[ml:3]
}
