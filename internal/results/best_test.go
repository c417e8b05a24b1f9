package results_test

import (
	"slices"
	"sync"
	"testing"

	"labagent/internal/results"
	"labagent/journal"
	"labagent/optimizer/domain"
	"labagent/spec"
)

func TestWhichRunsMayBeBest(t *testing.T) {
	d, err := domain.New([]domain.Input{{Key: "temp", Type: domain.Continuous, Lo: 20, Hi: 100, Step: 5}},
		[]domain.Output{{Key: "yield", Objective: domain.Maximize}, {Key: "tar", Max: new(0.3)}, {Key: "colour"}}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	number, bound := spec.Number, spec.Bound
	done, waiting := journal.State{Status: journal.Completed}, journal.State{Status: journal.Waiting, Stage: journal.OffBench}
	run := func(id int, temp float64, state journal.State, yield, tar spec.Value) journal.Run {
		state.Outputs, state.Bounds = map[string]float64{}, spec.Values{}
		for key, v := range (spec.Values{"yield": yield, "tar": tar}) {
			if !v.IsText() {
				state.Outputs[key] = v.Float()
			} else if v.String() != "" {
				state.Bounds[key] = v
			}
		}
		return journal.Run{ID: id, Inputs: spec.Values{"temp": number(temp)}, State: state}
	}
	const beats = "Better than the best measured, but known only as a bound: run 2 (yield >80)."
	for _, c := range []struct {
		rival     journal.Run
		why, note string
	}{
		{run(2, 60, waiting, number(90), number(0)), "", ""},
		{run(2, 60, done, number(90), number(0.30000000000000004)), "", ""},
		{run(2, 60, done, number(90), bound("<", 0.1)), "", ""},
		{run(2, 60, done, number(90), bound("<", 0.5)), "tar is known only as a bound", ""},
		{run(2, 60, done, number(90), bound(">", 0.1)), "tar is known only as a bound", ""},
		{run(2, 60, done, number(90), number(0.31)), "tar does not keep its limit", ""},
		{run(2, 60, waiting, number(90), spec.Text("")), "tar has no value", ""},
		{run(2, 60, journal.State{Status: journal.Waiting, Stage: journal.OnBench}, number(90), number(0)), "it has not finished", ""},
		{run(2, 60, journal.State{Status: journal.Completed, Excluded: true}, bound(">", 80), number(0)), "it has no result that counts", ""},
		{run(2, 62, done, number(90), number(0)), "temp is off its step of 5", ""},
		{run(2, 60, done, bound(">", 80), number(0)), "yield is known only as a bound", beats},
		{run(2, 60, done, bound("≥", 80), number(0)), "yield is known only as a bound", ""},
		{run(2, 60, done, bound("<", 99), number(0)), "yield is known only as a bound", ""},
		{run(2, 60, done, bound(">", 80), number(1)), "tar does not keep its limit", ""},
	} {
		ranking, first, best := results.NewRanking(d), run(1, 20, done, number(80), number(0)), 1
		ranking.Offer(&first, results.Of(d, &first))
		why := ranking.Offer(&c.rival, results.Of(d, &c.rival))
		if c.why == "" {
			best = 2
		}
		if ids, note := ranking.Best(); len(ids) != 1 || ids[0] != best || why != c.why || note != c.note {
			t.Errorf("with %+v: best %v, passed over %q, note %q", c.rival.State, ids, why, note)
		}
	}
}

func TestNoOfferIsLostWhileTheBestAreRead(t *testing.T) {
	const runs = 2000
	d, err := domain.New([]domain.Input{{Key: "x", Type: domain.Continuous, Hi: 1}}, []domain.Output{{Key: "yield", Objective: domain.Maximize}}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	ranking := results.NewRanking(d)
	offer := func(id int, excluded bool) {
		state := journal.State{Status: journal.Completed, Outputs: map[string]float64{"yield": 1}, Excluded: excluded}
		r := &journal.Run{ID: id, Inputs: spec.Values{"x": spec.Number(0)}, State: state}
		ranking.Offer(r, results.Of(d, r))
	}
	var reader sync.WaitGroup
	reader.Go(func() {
		for range runs {
			ranking.Best()
		}
	})
	var want []int
	for id := 1; id <= runs; id++ {
		if offer(id, false); id%2 == 0 {
			offer(id, true)
		} else {
			want = append(want, id)
		}
	}
	reader.Wait()
	if got, _ := ranking.Best(); !slices.Equal(got, want) {
		t.Errorf("%d runs are tied best, and not the %d odd ones", len(got), len(want))
	}
}
