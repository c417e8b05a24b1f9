package bench

import (
	"context"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/optimizer/random"
)

func TestAFormulaProblemScoresAsItsBlackBoxDoes(t *testing.T) {
	for _, name := range []string{"multiplication", "blend8"} {
		plain, told := must(named(name).open(5).scatter(20)), must(named(name+"_formula").open(5).scatter(20))
		for i, r := range told {
			if math.Abs(r.Outputs["loss"]-plain[i].Outputs["loss"]) > 1e-12 || len(r.Readings) == 0 {
				t.Errorf("%s: %+v, and as a black box %+v", name, r, plain[i])
			}
		}
	}
}

func TestAControlIsToldOnlyTheOutputs(t *testing.T) {
	for _, p := range Builtin() {
		lab := p.Control().open(1)
		r := must(lab.scatter(1))[0]
		if known := must(lab.setup(t.Context())).Knowledge; !reflect.DeepEqual(known, optimizer.Knowledge{}) ||
			len(r.Readings)+len(r.Bounds)+len(r.SD) > 0 || len(r.Outputs) != len(p.outputs) {
			t.Errorf("%s: %+v, %+v", p.Name, known, r)
		}
	}
}

func TestOneResultInTwelveDiffersFromTheControls(t *testing.T) {
	for _, name := range []string{"dome3_zero", "dome3_wild"} {
		spoiled, clean := must(named(name).open(1).scatter(2400)), must(named(name).Control().open(1).scatter(2400))
		differing := 0
		for i := range clean {
			if spoiled[i].Outputs["yield"] != clean[i].Outputs["yield"] {
				differing++
			}
		}
		if differing < 160 || differing > 240 {
			t.Errorf("%s: %d of 2400 differ", name, differing)
		}
	}
}

func TestARightBeliefHoldsTheOptimumAndAWrongOneDoesNot(t *testing.T) {
	optimum := map[string]float64{"x1": 0.20169, "x2": 0.150011, "x3": 0.476874, "x4": 0.275332, "x5": 0.311652, "x6": 0.6573}
	for seed := range uint64(20) {
		right, wrong := named("hartmann6_noisy_right").open(seed).known.Expected, named("hartmann6_noisy_wrong").open(seed).known.Expected
		for key, x := range optimum {
			if r, w := right[key], wrong[key]; x < r.Lo-0.03 || x > r.Hi+0.03 || math.Abs(r.Hi-r.Lo-0.2) > 1e-9 || x > w.Lo-0.17 && x < w.Hi+0.17 {
				t.Errorf("seed %d: %s is best at %v; right is %v, and wrong %v", seed, key, x, r, w)
			}
		}
	}
}

func TestEarlierCampaignsAreOtherMembersOfTheRound(t *testing.T) {
	p := named("hill4_close").series.cold
	p.Budget = 5
	var names []string
	for _, campaign := range must(p.learning(11).open(14).earlier(t.Context())) {
		names = append(names, strings.TrimPrefix(campaign.Name, "seed "))
	}
	if slices.Sort(names); strings.Join(names, " ") != "13 15 16 17 18 19 20 21 22 23 24" {
		t.Errorf("got %v", names)
	}
}

func TestKeptColdCampaignsAreNotPlayedAgain(t *testing.T) {
	folder := t.TempDir()
	learn := func(ctx context.Context) []optimizer.Earlier {
		p := named("second_colour")
		p.KeepColdIn(folder)
		return must(p.open(1).earlier(ctx))
	}
	over, cancel := context.WithCancel(t.Context())
	cancel()
	if played, kept := learn(t.Context()), learn(over); !reflect.DeepEqual(played, kept) {
		t.Errorf("played %v, and kept %v", played, kept)
	}
}

func TestASecondColourMeasuresTheFirstAgainstItsOwnTarget(t *testing.T) {
	lab := named("second_colour").open(1)
	for _, r := range must(lab.earlier(t.Context()))[0].Results {
		if want := lab.truth(r.Point)[0]; math.Abs(r.Outputs["distance"]-want) > 2 {
			t.Errorf("a distance of %v is given as %v", want, r.Outputs["distance"])
		}
	}
}

func TestTheFiguresOfTheTargets(t *testing.T) {
	if got := lateRatio([]float64{9, 9, 9, 9, 4, 2}, []float64{1, 1, 1, 1, 1, 1}); got != 3 {
		t.Errorf("late regret: %v", got)
	}
	if got := (Curve{Runs: [][]float64{{5, 5, 5}, {5, 2, 2}, {2, 2, 2}, {5, 5, 2}}}).medianRuns(3); got != 2.5 {
		t.Errorf("median runs: %v", got)
	}
	var batch []optimizer.Suggestion
	for _, x := range []domain.Point{{0.5, 0.5, 1}, {0.54, 0.46, 1}, {0.5, 0.5, 2}, {0.5, 0.6, 1}} {
		batch = append(batch, optimizer.Suggestion{Point: x})
	}
	if got := nearCopies(named("catalysts").open(1).domain, batch); got != 2 {
		t.Errorf("near-copies: %v", got)
	}
}

func TestEachFamilyIsReportedWithItsOwnFigure(t *testing.T) {
	problems, curves := []Problem{named("colour"), named("dome3_zero"), named("bowl5_zero"), named("face5_batch8")}, Curves{}
	for _, p := range problems {
		for _, name := range []string{"ours", Control, Baseline} {
			curves.Put(p.Name, name, must(Run(t.Context(), p, Contender{Type: random.Type()}, 1, 3, 1)))
		}
	}
	var report strings.Builder
	Report(&report, problems, curves, "ours")
	for _, want := range []string{"| over 30", "| late regret", "| geometric mean: zero | 1.00", "| face5_batch8 | 0%"} {
		if !strings.Contains(report.String(), want) {
			t.Errorf("no %q in:\n%s", want, &report)
		}
	}
}
