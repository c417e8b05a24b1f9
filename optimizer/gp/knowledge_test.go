package gp

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"labagent/optimizer/domain"
	"labagent/spec"
)

// wave guides by a sine of the first input.
func wave(frequency float64) Guide {
	return Guide{Mean: 9, SD: 0.7, At: func(p domain.Point, weight float64, grad []float64) float64 {
		if grad != nil {
			grad[0] += weight * frequency * math.Cos(frequency*p[0])
		}
		return 9 + math.Sin(frequency*p[0])
	}}
}

var (
	plane  = []domain.Input{{Key: "a", Type: domain.Continuous, Hi: 1}, {Key: "b", Type: domain.Continuous, Hi: 1}}
	square = NewSpace(plane)
)

func sampled(n int, rng *rand.Rand, f func(a, b float64) float64) (data Dataset) {
	for range n {
		a, b := rng.Float64(), rng.Float64()
		data.Add(domain.Point{a, b}, f(a, b))
	}
	return data
}

func learned(t testing.TB, data Dataset, o Options) *Model {
	t.Helper()
	return fit(t, square, square.Learn(Ensemble{}, data, o, 1), data, o)
}

func formula(t *testing.T, source string) *spec.Formula {
	t.Helper()
	f, err := spec.Compile(source, spec.Scope{Names: map[string]spec.Kind{"a": spec.KindNumber, "b": spec.KindNumber, "u": spec.KindNumber, "v": spec.KindNumber}})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func checkGradient(t *testing.T, posterior Posterior, p domain.Point) {
	t.Helper()
	want := fd.Gradient(nil, func(x []float64) (score float64) {
		b := posterior.At(x)
		mean, sd := b.Moments()
		return 2*mean - 3*sd + b.Members()[0].Mean + 5*b.Members()[0].SD
	}, p, &fd.Settings{Formula: fd.Central, Step: 1e-5})
	b, got := posterior.At(p), make([]float64, len(p))
	b.Members()[0].ByMean, b.Members()[0].BySD = 1, 5
	b.AddGradient(got)
	mean, sd := b.Moments()
	if b.AddMomentGradient(got, Normal{Mean: mean, SD: sd, ByMean: 2, BySD: -3}); !floats.EqualApprox(got, want, 1e-3) {
		t.Errorf("gradient %v, want %v", got, want)
	}
}

func TestAFormulaCarriesTheMomentsOfItsMeasurements(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	one := func(f func(a, b float64) float64) *Model {
		return fit(t, square, Ensemble{Members: []Hyper{randomHyper(square, rng)}}, sampled(6, rng, f), Options{})
	}
	u, v := one(func(a, b float64) float64 { return 3 + math.Sin(5*a*b) }), one(func(a, b float64) float64 { return 2 + a - b })
	p := domain.Point{0.9, 0.1}
	uMean, uSD := Predict(u, p)
	vMean, vSD := Predict(v, p)
	var means, variances []float64
	for range 200 {
		mean, sd := Predict(NewCalculated(domain.Output{}, formula(t, "u * v - 4 * a"), plane, []Measurement{{"u", u}, {"v", v}}, nil, rng), p)
		means, variances = append(means, mean), append(variances, sd*sd)
	}
	near(t, "mean", stat.Mean(means, nil), uMean*vMean-3.6, 1e-3)
	near(t, "share of the variance", stat.Mean(variances, nil)/(uSD*uSD*(vSD*vSD+vMean*vMean)+vSD*vSD*uMean*uMean), 1, 0.03)

	exact, sd := Predict(NewCalculated(domain.Output{}, formula(t, "a / b"), plane, nil, nil, rng), p)
	near(t, "an exact value", exact+sd, 9, 1e-12)
	undefined, _ := Predict(NewCalculated(domain.Output{Objective: domain.Maximize}, formula(t, "sqrt(b - a)"), plane, nil, []float64{5, 2, 3}, rng), p)
	near(t, "where it has no value", undefined, 2, 0)
}

func TestGradientsThroughFormulasAndGuides(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	bump := func(a, b float64) float64 { return 9 + math.Sin(2*a) + 0.4*math.Cos(7*b) + 0.05*rng.NormFloat64() }
	guides := []Guide{wave(2), learned(t, sampled(15, rng, bump), Options{Warp: true}).Guide()}
	u := learned(t, sampled(8, rng, bump), Options{Smooth: true, Warp: true, Guides: guides})
	v := learned(t, sampled(8, rng, bump), Options{Better: 1, Pessimism: 1, Warp: true, Guides: guides})
	calculated := NewCalculated(domain.Output{}, formula(t, "sqrt((u - 9)^2 + v * a) / (1 + b)"), plane, []Measurement{{"u", u}, {"v", v}}, nil, rng)
	for _, posterior := range []Posterior{u, v, calculated, calculated.Assume([]domain.Point{{0.4, 0.4}})} {
		checkGradient(t, posterior, domain.Point{0.3, 0.6})
	}
}

func TestSmoothReadingsAreExtrapolated(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for name, f := range map[string]func(a, b float64) float64{
		"a plane": func(a, b float64) float64 { return 20 + 30*a - 15*b }, "Beer-Lambert": func(a, b float64) float64 { return 100 * math.Exp(-a-1.5*b) },
	} {
		got, _ := Predict(learned(t, sampled(8, rng, f), Options{Smooth: true, Warp: true}), domain.Point{0, 1})
		if want := f(0, 1); math.Abs(got-want) > 1.5 {
			t.Errorf("%s: %v in a corner, want %v", name, got, want)
		}
	}
}

func TestTheRightGuideIsTrustedAndAWrongOneIsNot(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	data := sampled(15, rng, func(a, _ float64) float64 { return 9 + math.Sin(14*a) + 0.05*rng.NormFloat64() })
	for _, o := range []Options{{Better: 1}, {Smooth: true}} {
		o.Guides = []Guide{wave(31), wave(14)}
		if trust := learned(t, data, o).Trust(); trust[0] > 0.15 || trust[1] < 0.7 {
			t.Errorf("%+v: trust %v, and only the second is right", o, trust)
		}
		o.Guides = o.Guides[:1]
		if trust := learned(t, data, o).Trust(); trust[0] > 0.1 {
			t.Errorf("%+v: trust %v in a wrong guide", o, trust)
		}
	}
}

func TestABoundCutsTheBeliefOffAsSamplingDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	data := sampled(6, rng, func(a, b float64) float64 { return 5 + 3*math.Sin(4*a)*b })
	p, h := domain.Point{1, 1}, make(Hyper, square.kernelSize())
	h[atNoise] = -4
	for _, side := range []float64{-1, 1} {
		bounded := data.Pick(spread(6, 6))
		bounded.AddDetailed(p, 5, Detail{Run: 7, Side: side})
		m := fit(t, square, Ensemble{Members: []Hyper{h}}, bounded, Options{})
		before, after := m.heldOut(7, p).members[0], m.at(p).members[0]
		before.SD = math.Sqrt(before.SD*before.SD - m.members[0].variance*m.members[0].noises[6])
		var kept []float64
		for range 200000 {
			if z := before.Mean + before.SD*rng.NormFloat64(); side*(z-m.Warped(5)[0]) > 0 {
				kept = append(kept, z)
			}
		}
		near(t, "mean", after.Mean, stat.Mean(kept, nil), 0.01)
		near(t, "deviation", after.SD, stat.StdDev(kept, nil), 0.01)
	}
}

func TestKnownErrorsWeighReplicates(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	data, p := sampled(10, rng, func(a, b float64) float64 { return 50 * a * b }), domain.Point{1, 0}
	data.AddDetailed(p, 1, Detail{Run: 11, SD: 0.2})
	data.AddDetailed(p, -7, Detail{Run: 12, SD: 8})
	mean, sd := Predict(learned(t, data, Options{}), p)
	if math.Abs(mean-1) > 0.3 || sd < 0.15 || sd > 0.6 {
		t.Errorf("%v ± %v, want about 1 ± 0.2", mean, sd)
	}
}

func TestScreeningFindsBadNumbersAndOnlyThose(t *testing.T) {
	hill := func(a, b float64) float64 { return 90 * math.Exp(-4*(a-0.6)*(a-0.6)-5*(b-0.5)*(b-0.5)) }
	o, missed, accused := Options{Better: 1, Pessimism: 1.4, Warp: true}, 0, 0
	for seed := range uint64(10) {
		rng := rand.New(rand.NewPCG(seed, 7))
		data := sampled(25+int(seed*seed*2), rng, func(a, b float64) float64 { return hill(a, b) + rng.NormFloat64() })
		accused += len(square.Screen(Ensemble{}, data, o).Suspects)
		data.Y[3], data.Y[9], data.Y[16], data.Points[16] = 1000, -400, 0, domain.Point{0.6, 0.5}
		found := square.Screen(Ensemble{}, data, o)
		if !slices.Equal(found.Suspects, []int{4, 10, 17}) {
			missed++
			t.Logf("%d results: suspects %v", len(data.Y), found.Suspects)
		}
		data.Y[3], data.Details[9].Believed = hill(data.Points[3][0], data.Points[3][1]), true
		if again := square.Screen(found, data, o).Suspects; slices.Contains(again, 4) || slices.Contains(again, 10) {
			t.Errorf("suspects %v, after run 4 was corrected and run 10 believed", again)
		}
	}
	if missed > 1 || accused > 1 {
		t.Errorf("of 10 sets, %d were misjudged when spoiled, and %d clean runs were suspected", missed, accused)
	}
}

func TestANeighbourClearsASuspect(t *testing.T) {
	data := sampled(30, rand.New(rand.NewPCG(8, 8)), func(a, b float64) float64 { return 10 + a + b })
	data.Add(domain.Point{0.5, 0.5}, 30)
	e := square.Screen(Ensemble{}, data, Options{})
	data.Add(domain.Point{0.505, 0.5}, 29)
	if after := square.Screen(e, data, Options{}); !slices.Equal(e.Suspects, []int{31}) || len(after.Suspects) > 0 {
		t.Errorf("suspects %v alone, and %v once confirmed", e.Suspects, after.Suspects)
	}
}
