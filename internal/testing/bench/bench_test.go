package bench

import (
	"encoding/xml"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"labagent/optimizer/domain"
	"labagent/optimizer/random"
)

func named(name string) Problem {
	all := Builtin()
	return all[slices.IndexFunc(all, func(p Problem) bool { return p.Name == name })]
}

func TestPublishedOptimaHaveNoRegret(t *testing.T) {
	for name, x := range map[string]domain.Point{
		"branin":         {math.Pi, 2.275},
		"hartmann6":      {0.20169, 0.150011, 0.476874, 0.275332, 0.311652, 0.6573},
		"multiplication": {16, 8, 8},
		"gramacy":        {0.195123, 0.404666},
	} {
		p := named(name)
		if regret := p.regret([][]float64{p.open(1).truth(x)}); math.Abs(regret) > 1e-5 {
			t.Errorf("%s: regret %v", name, regret)
		}
	}
}

func TestASearchReachesEachStatedOptimumAndNoBetter(t *testing.T) {
	calculable := append(unseenFormulaProblems(), named("colour"), named("margin"), named("coating"))
	for _, p := range slices.Concat(labProblems(), unseenProblems(), []Problem{named("ackley5")}, calculable, earlierProblems(), unseenEarlierProblems(), spoiledProblems()) {
		if p.reference == [2]float64{} {
			lab, rng, least := p.open(3), rand.New(rand.NewPCG(1, 1)), math.Inf(1)
			for range 4 {
				_, regret := lab.search(rng, 50, 25_000)
				least = min(least, regret)
			}
			if math.Abs(least) > 2e-4 {
				t.Errorf("%s: the least regret is %.5f", p.Name, least)
			}
		}
	}
}

func TestADenseGridApproachesEachStatedHypervolume(t *testing.T) {
	var plane, line, arc [][]float64
	for i := range 500 * 500 {
		plane = append(plane, braninCurrin(domain.Point{float64(i/500) / 499, float64(i%500) / 499}))
	}
	for i := range 1001 {
		u := float64(i) / 1000
		line = append(line, tradeoff(domain.Point{u, 0.15 + 0.3*u, 0.8}))
		arc = append(arc, washing(domain.Point{u, 0.9 - 0.5*u, 0.25, 0}))
	}
	if regret := named("branin_currin").regret(plane); regret < 0 || regret > 0.6 {
		t.Errorf("branin_currin: regret %v", regret)
	}
	if regret := named("tradeoff3").regret(line); regret < 0 || regret > 1e-3 {
		t.Errorf("tradeoff3: regret %v", regret)
	}
	if regret := named("purity4").regret(arc); regret < 0 || regret > 0.3 {
		t.Errorf("purity4: regret %v", regret)
	}
}

func TestCurvesFallAndDoNotDependOnTheWorkers(t *testing.T) {
	c := Contender{Name: Baseline, Type: random.Type()}
	for _, p := range Builtin() {
		one, many := must(Run(t.Context(), p.Untold(), c, 1, 3, 1)), must(Run(t.Context(), p.Untold(), c, 1, 3, 3))
		if !reflect.DeepEqual(one.Runs, many.Runs) || len(one.Mean) != p.Budget || one.Mean[0] < one.Mean[p.Budget-1] {
			t.Errorf("%s: %v on one worker, %v on three", p.Name, one.Mean, many.Mean)
		}
	}
}

func TestTheRatioComparesExperimentsAtEqualRegret(t *testing.T) {
	var fast, slow, flat []float64
	for n := 1.0; n <= 40; n++ {
		fast, slow, flat = append(fast, max(40-2*n, 0)), append(slow, 40-n), append(flat, 40)
	}
	// The levels are 16, 10 and 4: 24, 30 and 36 experiments, against 12, 15 and 18.
	if got := [3]float64{ratio(fast, slow, flat), ratio(slow, fast, flat), ratio(slow, slow, flat)}; got != [3]float64{2, 0.5, 1} {
		t.Errorf("got %v", got)
	}
}

func TestAMeasuredTableIsRunSavedReportedAndDrawn(t *testing.T) {
	dir := t.TempDir()
	rows := "solvent,celsius,yield\n"
	for i := range 10 {
		rows += fmt.Sprintf("s%d,%d,%d\n", i%2, 20+10*(i/2), 9*i)
	}
	for name, text := range map[string]string{"screen.csv": rows,
		"problems.json": `{"screen": {"inputs": {"solvent": "categorical", "celsius": "discrete"}, "output": "yield", "objective": "maximize", "budget": 10}}`} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	problems, curves, loaded := must(Tables(dir)), Curves{}, Curves{}
	for _, p := range problems {
		for _, name := range []string{"a<b", "peer", Baseline} {
			curves.Put(p.Name, name, must(Run(t.Context(), p, Contender{Type: random.Type()}, 1, 4, 2)))
		}
	}
	path := filepath.Join(dir, "curves.json")
	if err := curves.Save(path); err != nil || loaded.Load(path) != nil || !reflect.DeepEqual(curves, loaded) {
		t.Fatalf("the curves did not come back: %v", err)
	}
	var report strings.Builder
	Report(&report, problems, loaded, "a<b")
	for _, want := range []string{"/ 0 ± 0 (4)", "| screen  | 1.00", "| screen_batch5 | 4     | 81 ± 0"} {
		if !strings.Contains(report.String(), want) {
			t.Errorf("no %q in:\n%s", want, &report)
		}
	}
	var svg struct {
		Lines []struct{} `xml:"g>polyline"`
	}
	if err := xml.Unmarshal([]byte(Plot(problems, loaded, "a<b")), &svg); err != nil || len(svg.Lines) != 6 {
		t.Errorf("%d lines, %v", len(svg.Lines), err)
	}
}
