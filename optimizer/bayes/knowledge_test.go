package bayes

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// formulas compiles pairs of a key and a formula, in which any name is a number.
func formulas(t testing.TB, pairs ...string) map[string]*spec.Formula {
	t.Helper()
	scope, compiled := spec.Scope{Names: map[string]spec.Kind{}}, map[string]*spec.Formula{}
	scope.Resolve = func(name string) (string, error) {
		scope.Names[name] = spec.KindNumber
		return name, nil
	}
	for pair := range slices.Chunk(pairs, 2) {
		var err error
		if compiled[pair[0]], err = spec.Compile(pair[1], scope); err != nil {
			t.Fatal(err)
		}
	}
	return compiled
}

func (c *campaign) knowing(k optimizer.Knowledge) *campaign {
	c.setup.Knowledge = k
	c.bayes = newBayes(c.setup)
	return c
}

func (c *campaign) analyze() *Analysis {
	c.Helper()
	state, _ := c.State()
	a, err := Analyze(context.Background(), c.setup, state, c.runs)
	if err != nil {
		c.Fatal(err)
	}
	return a
}

func (c *campaign) least() float64 { return c.front()[0].Outputs["loss"] }

func scattered(n int, seed uint64, measure func(domain.Point) outputs) (results []optimizer.Result) {
	rng := rand.New(rand.NewPCG(seed, seed))
	for id := range n {
		p := domain.Point{rng.Float64(), rng.Float64()}
		results = append(results, optimizer.Result{ID: id + 1, Status: optimizer.Measured, Point: p, Outputs: measure(p)})
	}
	return results
}

func (c *campaign) importing(results []optimizer.Result) *campaign {
	c.runs = append(c.runs, results...)
	c.Report(results...)
	return c
}

const distance = "sqrt((u - 40)^2 + (v - 55)^2)"

func tint(p domain.Point) outputs {
	u, v := 100*math.Exp(-1.5*p[0]-0.3*p[1]), 100*math.Exp(-0.2*p[0]-p[1])
	return outputs{"u": u, "v": v, "loss": math.Hypot(u-40, v-55)}
}

func matching(t testing.TB, params optimizer.Params, earlier ...optimizer.Earlier) *campaign {
	return start(t, cube(2, 0, 1), loss, params).knowing(optimizer.Knowledge{Formulas: formulas(t, "loss", distance), Earlier: earlier})
}

func TestEveryRuleProfitsFromAFormula(t *testing.T) {
	for _, params := range []optimizer.Params{nil, {"acquisition": "ucb"}, {"acquisition": "pi"}, {"acquisition": "thompson"}, {"trust_region": "turbo"}} {
		c := matching(t, params)
		if c.play(10, tint); c.least() > 0.3 && params["acquisition"] != "pi" || c.least() > 5 { // pi takes small steps
			t.Errorf("%v: still %v away after 10 runs", params, c.least())
		}
		if from := c.analyze().Outputs[0].From; !slices.Equal(from, []string{"u", "v"}) {
			t.Errorf("%v: calculated from %v", params, from)
		}
	}
}

func TestAFormulaAsALimitBesideAnExactObjective(t *testing.T) {
	c := start(t, cube(2, 0, 1), []domain.Output{{Key: "cost", Objective: domain.Minimize}, {Key: "ratio", Min: new(2.0)}}, nil)
	c.knowing(optimizer.Knowledge{Formulas: formulas(t, "cost", "x0 + x1", "ratio", "u / v")})
	last := c.play(12, func(p domain.Point) outputs { // the ratio is 2 at (0.5, 0)
		return outputs{"cost": p[0] + p[1], "u": 1 + 2*p[0], "v": 1 - 0.2*p[1], "ratio": (1 + 2*p[0]) / (1 - 0.2*p[1])}
	})
	if cost := c.front()[0].Outputs["cost"]; cost > 0.52 {
		t.Errorf("the least cost is %v, want 0.5", cost)
	}
	if want := (optimizer.Prediction{Mean: last.Point[0] + last.Point[1]}); last.Predicted["cost"] != want || c.fitted["cost"] != nil {
		t.Errorf("the cost is predicted as %v, want exactly %v, with no model", last.Predicted["cost"], want)
	}
}

func TestTheDirectModelIsUsedWhereItPredictsBetter(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for name, measure := range map[string]func(domain.Point) outputs{
		"a lamp that drifts": func(p domain.Point) outputs {
			lamp := math.Exp(rng.NormFloat64())
			return outputs{"u": lamp * (1 + bowl(p)["loss"]), "v": lamp, "loss": 1 + bowl(p)["loss"]}
		},
		"rows with only the score": func(p domain.Point) outputs {
			if p[0] < 0.85 {
				return outputs{"loss": 1 + bowl(p)["loss"]}
			}
			return outputs{"u": 1 + bowl(p)["loss"], "v": 1, "loss": 1 + bowl(p)["loss"]}
		},
	} {
		c := start(t, cube(2, 0, 1), loss, nil).knowing(optimizer.Knowledge{Formulas: formulas(t, "loss", "u / v")})
		if out := c.importing(scattered(25, 1, measure)).analyze().Outputs[0]; out.From != nil || out.R2 < 0.95 {
			t.Errorf("%s: calculated from %v, with R² %v", name, out.From, out.R2)
		}
	}
}

func TestAScoreThatWasCorrectedOverrulesItsReadings(t *testing.T) {
	c := matching(t, nil)
	for score, kept := range map[float64]bool{1.4142: true, 1: true, 30: false, 0.5: false, 0: false, 2: false} {
		c.Report(optimizer.Result{ID: 1, Status: optimizer.Measured, Point: domain.Point{0, 0}, Outputs: outputs{"loss": score}, Readings: outputs{"u": 41, "v": 56}})
		if data := c.newRecord(c.Results()).data; len(data["u"].Y) == 1 != kept || data["loss"].Y[0] != score {
			t.Errorf("a score of %v for a distance of √2 gives %v", score, data)
		}
	}
}

func TestANewTargetStartsFromTheEarlierModel(t *testing.T) {
	first := scattered(12, 1, tint)
	for _, r := range first {
		delete(r.Outputs, "loss")
	}
	c := matching(t, nil, optimizer.Earlier{Name: "first", Results: first})
	if c.play(2, tint); c.least() > 1 {
		t.Errorf("still %v away after 2 runs", c.least())
	}
	c.play(4, tint)
	for _, s := range c.analyze().Sources {
		if s.Name != "first" || s.Trust < 0.8 {
			t.Errorf("%+v, though it is the same rig", s)
		}
	}
}

func TestEarlierCampaignsAreWeighed(t *testing.T) {
	ripple := func(p domain.Point) float64 { return math.Sin(7*p[0]) + 0.2*p[1] }
	related := scattered(30, 1, func(p domain.Point) outputs { return outputs{"loss": 500 + 80*ripple(domain.Point{p[0], 0})} })
	for _, r := range related {
		r.Point[1] = math.NaN()
	}
	unrelated := scattered(30, 2, func(p domain.Point) outputs { return outputs{"loss": math.Cos(9 * p[1])} })
	c := start(t, cube(2, 0, 1), loss, nil).knowing(optimizer.Knowledge{Earlier: []optimizer.Earlier{{Name: "other", Results: unrelated}, {Name: "kin", Results: related}}})
	c.importing(scattered(14, 3, func(p domain.Point) outputs { return outputs{"loss": 3 + ripple(p)} }))
	if s := c.analyze().Sources; len(s) != 2 || s[0].Trust > 0.2 || s[1].Trust < 0.6 {
		t.Errorf("%+v, though only kin is related", s)
	}
}

func TestExpectationsHelpAndAreOutgrown(t *testing.T) {
	for name, k := range map[string]struct {
		optimizer.Knowledge
		runs int
	}{
		"right inputs":  {optimizer.Knowledge{Expected: map[string]optimizer.Expected{"x0": {Lo: 0.2, Hi: 0.4}, "x1": {Lo: 0.32, Hi: 0.32}}}, 1},
		"a right model": {optimizer.Knowledge{Rough: formulas(t, "loss", "5 + 9 * ((x0 - 0.32)^2 + (x1 - 0.3)^2)")}, 1},
		"wrong inputs":  {optimizer.Knowledge{Expected: map[string]optimizer.Expected{"x0": {Lo: 0.9, Hi: 1}, "x1": {Lo: 0.8, Hi: 0.8}}}, 15},
		"a wrong model": {optimizer.Knowledge{Rough: formulas(t, "loss", "-x0 - x1")}, 15},
	} {
		c := start(t, cube(2, 0, 1), loss, nil).knowing(k.Knowledge)
		if c.play(k.runs, bowl); c.least() > 0.003 {
			t.Errorf("%s: a loss of %v after %d runs", name, c.least(), k.runs)
		}
	}
}

func TestOneBadNumberIsNamedAndDoesNoHarm(t *testing.T) {
	hill := func(p domain.Point) outputs { return outputs{"loss": -90 * math.Exp(-10*bowl(p)["loss"])} }
	for name, bad := range map[string]struct {
		at domain.Point
		y  float64
	}{"a botched run at the peak": {domain.Point{0.32, 0.28}, 0}, "a wild reading": {domain.Point{0.9, 0.1}, 1000}, "a wild best": {domain.Point{0.9, 0.1}, -1000}} {
		c := start(t, cube(2, 0, 1), loss, nil).importing(scattered(18, 4, hill))
		c.add(bad.at, optimizer.Measured, outputs{"loss": bad.y})
		last := c.play(8, hill)
		best := slices.MinFunc(c.runs[19:], func(a, b optimizer.Result) int { return int(1000 * (a.Outputs["loss"] - b.Outputs["loss"])) })
		if s := c.analyze().Suspects; best.Outputs["loss"] > -88 || len(s) != 1 || s[0].ID != 19 || !slices.Equal(last.Suspects, []int{19}) {
			t.Errorf("%s: best %v, suspects %+v and %v", name, best.Outputs, s, last.Suspects)
		}
	}
}

func TestARealSharpPeakIsClimbed(t *testing.T) {
	needle := func(p domain.Point) outputs {
		return outputs{"loss": bowl(p)["loss"] - 5*math.Exp(-(square(p[0]-0.8)+square(p[1]-0.7))/square(0.04))}
	}
	c := start(t, cube(2, 0, 1), loss, nil)
	c.add(domain.Point{0.82, 0.68}, optimizer.Pending, nil)
	c.finish(needle)
	for _, r := range scattered(25, 5, needle) {
		c.add(r.Point, r.Status, r.Outputs)
	}
	if c.play(14, needle); c.least() > -4.2 || len(c.analyze().Suspects) > 0 {
		t.Errorf("the least loss is %v of −4.59, with suspects %+v", c.least(), c.analyze().Suspects)
	}
}

func TestBoundsShowWhereNotToGo(t *testing.T) {
	c := start(t, cube(2, 0, 1), loss, nil)
	for _, r := range scattered(30, 6, bowl) {
		if r.Outputs["loss"] > 0.2 {
			r.Outputs, r.Bounds = nil, spec.Values{"loss": spec.Bound(">", 0.2)}
		}
		c.importing([]optimizer.Result{r})
	}
	f, err := c.newFit(context.Background(), c.newRecord(c.runs), domain.Output.Judged)
	if err != nil {
		t.Fatal(err)
	}
	if far := f.predict(domain.Point{0.9, 0.9})["loss"]; far.Mean < 0.21 || len(f.pending) > 0 {
		t.Errorf("%+v among the bounds, with %d runs pending", far, len(f.pending))
	}
}

func TestChartsShowTheModelThatChooses(t *testing.T) {
	c := matching(t, nil, optimizer.Earlier{Name: "first", Results: scattered(12, 1, tint)})
	c.play(7, tint)
	effect := c.analyze().Outputs[0].Effects[0]
	through := slices.Clone(c.analyze().Best.Point)
	through[0] = effect.At[3]
	c.restart()
	f, err := c.newFit(context.Background(), c.newRecord(c.runs), domain.Output.Judged)
	if err != nil {
		t.Fatal(err)
	}
	if got := f.predict(through)["loss"]; got.Mean != effect.Mean[3] || got.SD != effect.SD[3] {
		t.Errorf("the optimizer has %+v, and the chart %v ± %v", got, effect.Mean[3], effect.SD[3])
	}
}

func TestRestartsChangeNothingThatIsKnown(t *testing.T) {
	var played [2][]optimizer.Result
	for i := range played {
		c := matching(t, nil, optimizer.Earlier{Name: "first", Results: scattered(12, 1, tint)})
		for run := range 14 {
			if c.play(1, func(p domain.Point) outputs {
				if run == 9 {
					return outputs{"u": 900, "v": 0, "loss": math.Hypot(860, 55)}
				}
				return tint(p)
			}); i == 1 {
				c.restart()
			}
		}
		played[i] = c.runs
	}
	if !reflect.DeepEqual(played[0], played[1]) {
		t.Error("the campaigns differ")
	}
}

func TestABatchOnASmoothPeakHasNoNearCopies(t *testing.T) {
	c := start(t, cube(2, 0, 1), loss, nil).importing(scattered(30, 7, bowl))
	c.ask(8)
	if gap, first := closestPair(c.runs[30:]), bowl(c.runs[30].Point)["loss"]; gap < 0.08 || first > 1e-3 {
		t.Errorf("two points are %v apart, and the first has a loss of %v", gap, first)
	}
}

func TestAFirstPlateCoversTheRangesAndTheNames(t *testing.T) {
	ligand := domain.Input{Key: "ligand", Type: domain.Categorical, Names: strings.Split("abcdefghijkl", "")}
	base := domain.Input{Key: "base", Type: domain.Categorical, Names: strings.Split("wxyz", "")}
	pairs, ligands, lo, hi := map[[2]float64]int{}, map[float64]int{}, 1.0, 0.0
	for i, s := range start(t, append(cube(1, 0, 1), ligand, base), loss, nil).ask(96) {
		pairs[[2]float64(s.Point[1:])]++
		lo, hi = min(lo, s.Point[0]), max(hi, s.Point[0])
		if ligands[s.Point[1]]++; i == 11 && len(ligands) != 12 {
			t.Errorf("12 wells try %d ligands", len(ligands))
		}
	}
	if lo > 0.03 || hi < 0.97 || len(pairs) < 46 {
		t.Errorf("96 wells span %v to %v, and try %d of 48 pairs", lo, hi, len(pairs))
	}
}

func BenchmarkSixMeasurements(b *testing.B) {
	dyes := func(p domain.Point) outputs {
		measured, squares := outputs{}, 0.0
		for i, x := range p {
			y := 100*math.Exp(-x-0.4*p[(i+1)%6]*p[(i+2)%6]) + 0.3*math.Sin(1e6*x)
			measured[string(rune('a'+i))], squares = y, squares+square(y-60)
		}
		measured["loss"] = math.Sqrt(squares)
		return measured
	}
	c := start(b, cube(6, 0, 1), loss, nil)
	c.knowing(optimizer.Knowledge{Formulas: formulas(b, "loss", "sqrt((a-60)^2 + (b-60)^2 + (c-60)^2 + (d-60)^2 + (e-60)^2 + (f-60)^2)")})
	c.ask(40)
	c.finish(dyes)
	c.play(1, dyes)
	for b.Loop() {
		c.play(1, dyes)
	}
}

func BenchmarkLongFront(b *testing.B) {
	for _, n := range []int{100, 1000, 10000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			opposed := func(p domain.Point) outputs {
				return outputs{"loss": p[0] + 0.1*p[1], "cost": math.Exp(-p[0] - 0.1*p[1])}
			}
			c := start(b, cube(2, 0, 1), append(loss, domain.Output{Key: "cost", Objective: domain.Minimize}), nil).importing(scattered(n, 1, opposed))
			c.play(1, opposed)
			for b.Loop() {
				c.play(1, opposed)
			}
		})
	}
}

func TestRealFeaturesAreNotSuspect(t *testing.T) {
	titration := start(t, cube(1, 0, 10), []domain.Output{{Key: "ph", Objective: domain.Target, Target: 7}}, nil)
	censored := start(t, cube(1, 0, 10), loss, nil)
	screen := start(t, []domain.Input{{Key: "ligand", Type: domain.Categorical, Names: strings.Split("abcdefghijk", "")}}, []domain.Output{{Key: "yield", Objective: domain.Maximize}}, nil)
	for i, ph := range []float64{2, 2.1, 2.2, 2.35, 2.5, 2.8, 3.5, 11.84, 12.2, 12.35, 12.45} {
		x := float64(i)
		titration.add(domain.Point{x}, optimizer.Measured, outputs{"ph": ph})
		screen.add(domain.Point{x}, optimizer.Measured, outputs{"yield": min(x, 1) * (80 + math.Sin(x))})
		r := optimizer.Result{ID: i + 1, Status: optimizer.Measured, Point: domain.Point{x}, Outputs: outputs{"loss": 0.05 * math.Exp(x/3)}}
		if r.Outputs["loss"] < 0.2 {
			r.Outputs, r.Bounds = nil, spec.Values{"loss": spec.Bound("<", 0.2)}
		}
		censored.importing([]optimizer.Result{r})
	}
	for name, c := range map[string]*campaign{"a titration's step": titration, "a rise beside bounds": censored, "a dead ligand": screen} {
		if s := c.analyze().Suspects; len(s) > 0 {
			t.Errorf("%s: suspects %+v", name, s)
		}
	}
}

func TestAWildScoreWithoutReadingsIsSuspect(t *testing.T) {
	c := matching(t, nil).importing(scattered(25, 1, tint))
	c.add(domain.Point{0.5, 0.5}, optimizer.Measured, outputs{"loss": 1788})
	if a := c.analyze(); len(a.Suspects) != 1 || a.Suspects[0].ID != 26 || a.Outputs[0].From == nil {
		t.Errorf("suspects %+v, calculated from %v", a.Suspects, a.Outputs[0].From)
	}
}

func TestWildRowsOfALongTableAreLeftOut(t *testing.T) {
	rows := scattered(5000, 1, func(p domain.Point) outputs { return outputs{"loss": bowl(p)["loss"] + 0.01*math.Sin(1e6*p[0])} })
	for i := 7; i < len(rows); i += 50 {
		rows[i].Outputs["loss"] += float64(i%100-30) / 2
	}
	c := start(t, cube(2, 0, 1), loss, nil).importing(rows)
	c.play(2, bowl)
	if a := c.analyze(); len(a.Suspects) != 100 || bowl(a.Best.Point)["loss"] > 0.002 {
		t.Errorf("%d suspects of 100, and the best at %v", len(a.Suspects), a.Best.Point)
	}
}

func TestARunThatLacksAnOutputFencesNothingOff(t *testing.T) {
	c := start(t, cube(2, 0, 1), append(loss, domain.Output{Key: "x", Max: new(9.0)}), nil)
	c.add(domain.Point{0.32, 0.32}, optimizer.Measured, bowl(domain.Point{0.32, 0.32}))
	if c.play(15, func(p domain.Point) outputs { return outputs{"loss": bowl(p)["loss"], "x": p[0]} }); c.least() > 2e-4 {
		t.Errorf("the least loss is %v", c.least())
	}
}

func TestASourceServesWhateverItsFaults(t *testing.T) {
	wild, gappy, failing := scattered(40, 1, bowl), scattered(40, 2, bowl), scattered(60, 3, func(p domain.Point) outputs { return outputs{"loss": p[0]} })
	wild[5].Point, wild[5].Outputs = domain.Point{0.9, 0.9}, outputs{"loss": -65}
	gappy[9].Point[1] = math.NaN()
	for i, r := range failing {
		if r.Point[0] < 0.25 {
			failing[i].Status = optimizer.Failed
		}
	}
	for name, results := range map[string][]optimizer.Result{"a wild best": wild, "a row that lacks an input": gappy, "bad conditions": failing} {
		c := start(t, cube(2, 0, 1), loss, optimizer.Params{"num_initial_samples": 0}).knowing(optimizer.Knowledge{Earlier: []optimizer.Earlier{{Results: results}}})
		if p := c.ask(2)[0].Point; p[0] < 0.22 || p[0] > 0.45 {
			t.Errorf("%s: the first point is %v", name, p)
		}
	}
}

func TestALimitIsBrokenWhereItsFormulaHasNoValue(t *testing.T) {
	c := start(t, cube(2, 0, 1), append(loss, domain.Output{Key: "root", Max: new(5.0)}), nil).knowing(optimizer.Knowledge{Formulas: formulas(t, "root", "sqrt(u)")})
	c.importing(scattered(20, 1, func(p domain.Point) outputs {
		measured := outputs{"loss": bowl(p)["loss"], "u": p[0] - 0.5}
		if p[0] > 0.5 {
			measured["root"] = math.Sqrt(p[0] - 0.5)
		}
		return measured
	}))
	if p := c.ask(1)[0].Point; p[0] < 0.48 {
		t.Errorf("%v has no root", p)
	}
}
