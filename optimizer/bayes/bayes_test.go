package bayes

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/pruning"
)

type outputs = map[string]float64

var loss = []domain.Output{{Key: "loss", Objective: domain.Minimize}}

func cube(n int, lo, hi float64) (inputs []domain.Input) {
	for i := range n {
		inputs = append(inputs, domain.Input{Key: fmt.Sprint("x", i), Type: domain.Continuous, Lo: lo, Hi: hi})
	}
	return inputs
}

func square(x float64) float64 { return x * x }

// bowl is least where every input is 0.3.
func bowl(p domain.Point) outputs {
	sum := 0.0
	for _, x := range p {
		sum += square(x - 0.3)
	}
	return outputs{"loss": sum}
}

// campaign drives the optimizer as the agent does.
type campaign struct {
	testing.TB
	*bayes
	setup optimizer.Setup
	runs  []optimizer.Result
}

func start(t testing.TB, inputs []domain.Input, outs []domain.Output, changes optimizer.Params) *campaign {
	t.Helper()
	d, err := domain.New(inputs, outs, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	params, err := Type().Params.Apply(Type().Params.Defaults(), changes)
	if err != nil {
		t.Fatal(err)
	}
	c := &campaign{TB: t, setup: optimizer.Setup{Domain: d, Seed: 1, Params: params}}
	c.bayes = newBayes(c.setup)
	return c
}

func (c *campaign) restart() {
	saved, err := c.State()
	c.bayes = newBayes(c.setup)
	if err = errors.Join(err, c.Restore(saved)); err != nil {
		c.Fatal(err)
	}
	for _, r := range slices.Backward(c.runs) {
		c.Report(r)
	}
}

func (c *campaign) add(p domain.Point, status optimizer.Status, measured outputs) {
	c.runs = append(c.runs, optimizer.Result{ID: len(c.runs) + 1, Status: status, Point: p, Outputs: measured})
	c.Report(c.runs[len(c.runs)-1])
}

// ask leaves the points pending.
func (c *campaign) ask(n int) []optimizer.Suggestion {
	c.Helper()
	batch, err := c.Sample(context.Background(), n)
	if err != nil || len(batch) != n {
		c.Fatalf("asked for %d and got %d: %v", n, len(batch), err)
	}
	for _, s := range batch {
		if err := c.domain.Check(s.Point); err != nil || c.Taken(c.domain.Tidy(s.Point)) {
			c.Fatalf("%v is taken or infeasible: %v", s.Point, err)
		}
		c.add(s.Point, optimizer.Pending, nil)
	}
	return batch
}

// finish measures the pending runs. No outputs means that a run failed.
func (c *campaign) finish(measure func(domain.Point) outputs) {
	for i := range c.runs {
		if r := &c.runs[i]; r.Status == optimizer.Pending {
			if r.Status, r.Outputs = optimizer.Measured, measure(r.Point); r.Outputs == nil {
				r.Status = optimizer.Failed
			}
			c.Report(*r)
		}
	}
}

func (c *campaign) play(n int, measure func(domain.Point) outputs) (last optimizer.Suggestion) {
	c.Helper()
	for range n {
		last = c.ask(1)[0]
		c.finish(measure)
	}
	return last
}

// front returns the best runs.
func (c *campaign) front() (best []optimizer.Result) {
	front := domain.NewFront(c.domain)
	for _, r := range c.runs {
		front.Add(r.ID, r.Outputs)
	}
	for _, id := range front.IDs() {
		best = append(best, c.runs[id-1])
	}
	return best
}

func closestPair(runs []optimizer.Result) float64 {
	closest := math.Inf(1)
	for i, a := range runs {
		for _, b := range runs[:i] {
			closest = min(closest, floats.Distance(a.Point, b.Point, 2))
		}
	}
	return closest
}

func TestEveryRuleFindsTheMinimum(t *testing.T) {
	for _, p := range []optimizer.Params{
		nil, {"acquisition": "ucb"}, {"acquisition": "pi"}, {"acquisition": "thompson"}, {"acquisition": "ehvi"}, {"acquisition": "parego"},
		{"trust_region": "off"}, {"trust_region": "trego"}, {"trust_region": "turbo"},
		{"initial_sampling_method": "lhs", "num_initial_samples": 8}, {"initial_sampling_method": "uniform", "num_initial_samples": 0},
	} {
		c := start(t, cube(2, 0, 1), loss, p)
		last := c.play(20, bowl)
		if best := c.front()[0].Outputs["loss"]; best > 1e-3 || last.Note != "" {
			t.Errorf("%v reached %v, noting %q", p, best, last.Note)
		}
		if predicted := last.Predicted["loss"]; !(math.Abs(predicted.Mean-bowl(last.Point)["loss"]) < 5*predicted.SD) {
			t.Errorf("%v predicted %+v for %v", p, predicted, bowl(last.Point))
		}
	}
}

func TestTargetOnALogScaleWithinALimit(t *testing.T) {
	inputs := []domain.Input{{Key: "acid", Type: domain.Continuous, Lo: 1e-9, Hi: 1, Log: true}, {Key: "salt", Type: domain.Continuous, Hi: 1}}
	c := start(t, inputs, []domain.Output{{Key: "ph", Objective: domain.Target, Target: 7.4}, {Key: "salinity", Min: new(8.0), Max: new(9.0)}}, nil)
	c.play(18, func(p domain.Point) outputs { return outputs{"ph": p[1] - math.Log10(p[0]), "salinity": 10 * p[1]} })
	if best := c.front(); len(best) == 0 || math.Abs(best[0].Outputs["ph"]-7.4) > 0.03 {
		t.Errorf("the best is %v", best)
	}
}

func TestSeveralObjectivesSpreadAlongTheFront(t *testing.T) {
	for _, k := range []struct {
		objectives  int
		acquisition string
	}{{2, "ei"}, {2, "parego"}, {2, "ucb"}, {2, "pi"}, {2, "thompson"}, {4, "ehvi"}, {5, "ei"}} {
		var outs []domain.Output
		for i := range k.objectives {
			outs = append(outs, domain.Output{Key: fmt.Sprint("y", i), Objective: domain.Minimize})
		}
		c := start(t, cube(2, 0, 1), outs, optimizer.Params{"acquisition": k.acquisition})
		c.play(20, func(p domain.Point) outputs { // the front is the line x1 = 0.8
			measured := outputs{}
			for i, o := range outs {
				measured[o.Key] = square(p[0]-float64(i)/float64(len(outs)-1)) + 2*square(p[1]-0.8)
			}
			return measured
		})
		var along []float64
		for _, r := range c.front() {
			if math.Abs(r.Point[1]-0.8) < 0.1 {
				along = append(along, r.Point[0])
			}
		}
		if len(along) < 8 || slices.Max(along)-slices.Min(along) < 0.3 {
			t.Errorf("%v: the points on the front are at %.2f", k, along)
		}
	}
}

func TestDescriptorsLeadToAnUntriedName(t *testing.T) {
	ligand := domain.Input{Key: "ligand", Type: domain.Categorical}
	for _, size := range rand.New(rand.NewPCG(1, 1)).Perm(60) {
		ligand.Names, ligand.Descriptors = append(ligand.Names, fmt.Sprint("L", size)), append(ligand.Descriptors, []float64{float64(size)})
	}
	c := start(t, []domain.Input{ligand}, loss, nil)
	c.play(12, func(p domain.Point) outputs { return outputs{"loss": math.Abs(ligand.Descriptors[int(p[0])][0] - 41)} })
	if best := c.front()[0].Outputs["loss"]; best > 0 {
		t.Errorf("missed by %v", best)
	}
}

func TestSmallGridIsUsedUpWithoutRepeats(t *testing.T) {
	inputs := cube(3, 1, 5)
	for i := range inputs {
		inputs[i] = domain.Input{Key: inputs[i].Key, Type: domain.Discrete, Values: []float64{1, 2, 3, 4, 5}}
	}
	c := start(t, inputs, loss, nil)
	c.play(60, bowl) // ask refuses a repeat
	c.ask(65)
	if _, err := c.Sample(context.Background(), 1); !errors.Is(err, optimizer.ErrExhausted) {
		t.Errorf("after all 125 points: %v", err)
	}
}

func TestOnePointReportedThirtyTimes(t *testing.T) {
	c := start(t, cube(2, 0, 1), loss, nil)
	for range 30 {
		c.add(domain.Point{0.5, 0.5}, optimizer.Measured, bowl(domain.Point{0.5, 0.5}))
	}
	if last := c.play(3, bowl); last.Note != "" || last.Predicted == nil {
		t.Errorf("the model is not in use: %+v", last)
	}
}

func TestNoSignalSpreadsOutAndSaysSo(t *testing.T) {
	for _, measured := range []outputs{{"loss": 0}, nil} {
		c := start(t, cube(2, 0, 1), loss, nil)
		last := c.play(20, func(domain.Point) outputs { return measured })
		if !strings.Contains(last.Note, "no signal yet") || closestPair(c.runs) < 0.1 {
			t.Errorf("points %v apart, noting %q", closestPair(c.runs), last.Note)
		}
	}
}

func TestNothingButAbsurdResultsSpreadsOutAndSaysSo(t *testing.T) {
	c := start(t, cube(2, 0, 1), loss, nil)
	last := c.play(8, func(p domain.Point) outputs {
		return outputs{"loss": math.Copysign(math.MaxFloat64, p[0]-0.5)}
	})
	if !strings.Contains(last.Note, "too large to learn from") || closestPair(c.runs) < 0.01 {
		t.Errorf("noted %q", last.Note)
	}
	c.restart()
}

func TestAnAbsurdResultIsPassedOverAndNamed(t *testing.T) {
	c := start(t, cube(1, 0, 1), loss, nil)
	c.play(1, func(domain.Point) outputs { return outputs{"loss": -1e300} })
	last := c.play(10, func(p domain.Point) outputs { return outputs{"loss": p[0]} })
	if _, modelled := last.Predicted["loss"]; !modelled || !strings.Contains(last.Note, "run 1 is too large") {
		t.Errorf("predicted %v, noting %q", last.Predicted, last.Note)
	}
}

func TestOptimumOnABoundIsReachedExactly(t *testing.T) {
	c := start(t, cube(1, 0.1, 0.32121), loss, nil)
	c.play(12, func(p domain.Point) outputs { return outputs{"loss": -p[0]} })
	if best := c.front()[0].Point[0]; best != 0.32121 {
		t.Errorf("the best is %v", best)
	}
}

func TestLearnsToStayOutOfARegionThatFails(t *testing.T) {
	const campaigns = 5
	failed := 0
	for seed := range uint64(campaigns) {
		c := start(t, cube(2, 20, 160), []domain.Output{{Key: "yield", Objective: domain.Maximize}}, nil)
		c.setup.Seed = seed
		c.restart()
		c.play(40, func(p domain.Point) outputs {
			if p[0] > 120 {
				return nil
			}
			return outputs{"yield": p[0]/2 - square(p[1]-70)/200}
		})
		for _, r := range c.runs[20:] {
			if r.Status == optimizer.Failed {
				failed++
			}
		}
		if best := c.front()[0].Outputs["yield"]; best < 56 {
			t.Errorf("seed %d: the best is %v of 60", seed, best)
		}
	}
	if failed > 4*campaigns {
		t.Errorf("%d of %d late runs failed", failed, 20*campaigns)
	}
}

func TestPartialResultsAreUsedAndCompletedLater(t *testing.T) {
	c := start(t, cube(2, 0, 1), append(loss, domain.Output{Key: "purity", Min: new(60.0)}), nil)
	if last := c.play(15, bowl); len(last.Predicted) != 1 || !slices.ContainsFunc(c.runs, func(r optimizer.Result) bool { return r.Outputs["loss"] < 0.005 }) {
		t.Errorf("the losses alone were not used: %+v", last)
	}
	for i := range c.runs {
		c.runs[i].Status = optimizer.Pending
	}
	both := func(p domain.Point) outputs { return outputs{"loss": bowl(p)["loss"], "purity": 100 * p[0]} }
	c.finish(both)
	c.play(10, both)
	if best := c.front(); len(best) == 0 || best[0].Outputs["loss"] > 0.1 {
		t.Errorf("the best is %v, and could be 0.09", best)
	}
}

func TestEarlierDataOutsideTheBoundsIsLearnedFrom(t *testing.T) {
	c := start(t, cube(1, 50, 65), loss, nil)
	for _, x := range []float64{0, 15, 30, 45, 70, 85, 100} {
		c.add(domain.Point{x}, optimizer.Measured, outputs{"loss": x})
	}
	if s := c.ask(1)[0]; s.Point[0] > 55 || math.Abs(s.Predicted["loss"].Mean-s.Point[0]) > 3 {
		t.Errorf("suggested %+v", s)
	}
	if a, err := Analyze(context.Background(), optimizer.Setup{Domain: c.domain}, nil, c.runs); err != nil || a.Best.Point[0] != 50 {
		t.Errorf("named %+v best: %v", a, err)
	}
}

func TestWhatWasReallyWeighedIsLearnedFrom(t *testing.T) {
	c := start(t, cube(1, 0, 1), loss, nil)
	for i := range 9 {
		made := domain.Point{float64(i) / 8}
		c.Report(optimizer.Result{ID: 100 + i, Status: optimizer.Measured, Point: domain.Point{made[0] * 0.6}, Actual: made, Outputs: bowl(made)})
	}
	if p := c.ask(1)[0].Point; math.Abs(p[0]-0.3) > 0.05 {
		t.Errorf("suggested %v", p)
	}
}

func TestPendingRunsAreKeptClearOf(t *testing.T) {
	together, singly := start(t, cube(3, 0, 1), loss, nil), start(t, cube(3, 0, 1), loss, nil)
	together.play(7, bowl)
	together.ask(5)
	singly.play(7, bowl)
	for range 5 {
		singly.ask(1)
		singly.restart()
	}
	if a, b := closestPair(together.runs[7:]), closestPair(singly.runs[7:]); min(a, b) < 0.03 {
		t.Errorf("a batch's points are %v apart, and those asked singly %v", a, b)
	}
}

func TestRestartsAndCoresChangeNoSuggestion(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	two := append(loss, domain.Output{Key: "cost", Objective: domain.Minimize})
	measure := func(p domain.Point) outputs { return outputs{"loss": bowl(p)["loss"], "cost": math.Sin(9 * p[0])} }
	for _, k := range []struct {
		outputs       []domain.Output
		region        string
		earlier, runs int
	}{{loss, "auto", 0, 60}, {loss, "turbo", 135, 20}, {two, "trego", 0, 20}} {
		var played [2][]optimizer.Result
		for i := range played {
			runtime.GOMAXPROCS(1 + 2*i)
			c, rng := start(t, cube(2, 0, 1), k.outputs, optimizer.Params{"trust_region": k.region}), rand.New(rand.NewPCG(1, 1))
			for range k.earlier {
				c.add(domain.Point{rng.Float64(), rng.Float64()}, optimizer.Pending, nil)
			}
			c.finish(measure)
			for run := range k.runs {
				if c.play(1, measure); i == 1 && run%3 == 2 {
					c.restart()
				}
			}
			played[i] = c.runs
		}
		if !reflect.DeepEqual(played[0], played[1]) {
			t.Errorf("%s: the campaigns differ", k.region)
		}
	}
}

func TestTuningTakesHoldAtOnce(t *testing.T) {
	c := start(t, cube(2, 0, 1), loss, optimizer.Params{"acquisition": "ucb", "beta": 0, "trust_region": "off"})
	c.play(6, bowl)
	timid, _ := c.Sample(context.Background(), 1)
	params, err := Type().Params.Apply(c.params, optimizer.Params{"beta": 50})
	if err = errors.Join(err, c.Tune(params)); err != nil {
		t.Fatal(err)
	}
	if bold := c.ask(1)[0]; bold.Predicted["loss"].SD <= timid[0].Predicted["loss"].SD {
		t.Errorf("beta 50 gave %+v, and beta 0 %+v", bold, timid[0])
	}
}

func TestDesignsPutOnePointInEachSlice(t *testing.T) {
	for _, method := range []string{"sobol", "lhs"} {
		batch := start(t, cube(30, 0, 16), loss, optimizer.Params{"initial_sampling_method": method, "num_initial_samples": 16}).ask(16)
		for j := range 30 {
			filled := map[int]bool{}
			for _, s := range batch {
				filled[int(s.Point[j])] = true
			}
			if len(filled) != 16 {
				t.Errorf("%s fills %d of the 16 slices of input %d", method, len(filled), j)
			}
		}
	}
}

func TestAnalysisFindsTheOptimumAndWhatMatters(t *testing.T) {
	for _, n := range []int{40, 5000} {
		c, rng := start(t, cube(2, 0, 1), loss, nil), rand.New(rand.NewPCG(2, 2))
		if _, err := Analyze(context.Background(), optimizer.Setup{Domain: c.domain}, nil, nil); !errors.Is(err, errTooFew) {
			t.Errorf("without results: %v", err)
		}
		for range n {
			p := domain.Point{rng.Float64(), rng.Float64()}
			c.add(p, optimizer.Measured, outputs{"loss": 1 + bowl(p[:1])["loss"] + 0.01*rng.NormFloat64()})
		}
		a, err := Analyze(context.Background(), optimizer.Setup{Domain: c.domain}, nil, c.runs)
		if err != nil {
			t.Fatal(err)
		}
		out := a.Outputs[0]
		if math.Abs(a.Best.Point[0]-0.3) > 0.07 || out.R2 < 0.95 || out.Coverage < 0.85 {
			t.Errorf("%d results: best %+v, R² %v, coverage %v", n, a.Best, out.R2, out.Coverage)
		}
		swing := func(e Effect) float64 { return slices.Max(e.Mean) - slices.Min(e.Mean) }
		if first, second := swing(out.Effects[0]), swing(out.Effects[1]); math.Abs(first-0.49) > 0.08 || second > 0.05 {
			t.Errorf("%d results: effects of %v and %v, want 0.49 and 0", n, first, second)
		}
		if held := out.HeldOut[7]; c.runs[held.ID-1].Outputs["loss"] != held.Measured {
			t.Errorf("%+v is not run %d", held, held.ID)
		}
	}
}

// BenchmarkStep times one result and the next point in six inputs.
func BenchmarkStep(b *testing.B) {
	for _, n := range []int{50, 200, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			c, rng := start(b, cube(6, 0, 1), loss, nil), rand.New(rand.NewPCG(1, 1))
			noisy := func(p domain.Point) outputs {
				return outputs{"loss": -math.Exp(-3*bowl(p)["loss"]) + 0.03*rng.NormFloat64()}
			}
			steps := max(10, n/10) // long enough to include a refit
			for b.Loop() {
				b.StopTimer()
				c.runs, c.bayes = nil, newBayes(c.setup)
				c.ask(n - steps/2)
				c.finish(noisy)
				c.play(1, noisy)
				b.StartTimer()
				c.play(steps, noisy)
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*steps), "ms/step")
		})
	}
}

func TestEveryNameIsTriedEarly(t *testing.T) {
	ligand := domain.Input{Key: "ligand", Type: domain.Categorical, Names: strings.Fields("a b c d e f g h i j")}
	c := start(t, append(cube(3, 0, 1), ligand), loss, nil)
	c.play(16, func(p domain.Point) outputs { return outputs{"loss": bowl(p[:3])["loss"] + 0.1*math.Sin(5*p[3])} })
	tried := map[float64]bool{}
	for _, r := range c.runs {
		tried[r.Point[3]] = true
	}
	if len(tried) != len(ligand.Names) {
		t.Errorf("tried only %v", tried)
	}
}

func TestNoisyOptimumInACornerIsNeverRepeated(t *testing.T) {
	c, rng := start(t, cube(4, 0, 1), loss, nil), rand.New(rand.NewPCG(3, 3))
	c.play(40, func(p domain.Point) outputs {
		return outputs{"loss": p[0] + p[1] - p[2] - p[3] + 0.05*rng.NormFloat64()}
	})
	if !slices.ContainsFunc(c.runs, func(r optimizer.Result) bool { return slices.Equal(r.Point, domain.Point{0, 0, 1, 1}) }) {
		t.Error("the corner was not tried")
	}
}

// BenchmarkBatch times a plate of 96 after 300 results.
func BenchmarkBatch(b *testing.B) {
	c := start(b, cube(6, 0, 1), loss, nil)
	c.ask(300)
	c.finish(bowl)
	for b.Loop() {
		if _, err := c.Sample(context.Background(), 96); err != nil {
			b.Fatal(err)
		}
	}
}

func TestPruningParamsStartAtTheDefaults(t *testing.T) {
	if got := pruningOptions(schema().Defaults()); got != pruning.Defaults() {
		t.Errorf("got %+v, want %+v", got, pruning.Defaults())
	}
}
