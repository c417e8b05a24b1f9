package gp

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"labagent/optimizer/domain"
)

var mixed = NewSpace([]domain.Input{
	{Type: domain.Continuous, Lo: -2, Hi: 6},
	{Type: domain.Continuous, Lo: 0.01, Hi: 10, Log: true},
	{Type: domain.Discrete, Values: []float64{1, 2, 3, 4}},
	{Type: domain.Categorical, Names: []string{"a", "b", "c"}},
	{Type: domain.Categorical, Names: []string{"p", "q", "r", "s"}, Descriptors: [][]float64{{1, 9}, {2, 3}, {3, 7}, {8, 4}}},
})

func mixedPoint(rng *rand.Rand) domain.Point {
	return domain.Point{8*rng.Float64() - 2, 0.01 * math.Pow(1000, rng.Float64()), float64(1 + rng.IntN(4)), float64(rng.IntN(3)), float64(rng.IntN(4))}
}

func mixedData(n int, rng *rand.Rand) (data Dataset) {
	for range n {
		p := mixedPoint(rng)
		data.Add(p, 9+math.Sin(p[0])+0.4*math.Log(p[1])+p[2]*p[3]/4+0.05*rng.NormFloat64())
	}
	return data
}

func randomHyper(s *Space, rng *rand.Rand) Hyper {
	h := make(Hyper, s.kernelSize())
	for i := range h {
		h[i] = 0.7 * rng.NormFloat64()
	}
	return h
}

func fit(t testing.TB, s *Space, e Ensemble, data Dataset, o Options) *Model {
	t.Helper()
	m, err := s.Fit(e, data, o, nil)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*(1+math.Abs(want))) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func heldOut(m Posterior, data Dataset) (means, sds []float64) {
	for i, p := range data.Points {
		mean, sd := m.HeldOut(data.Details[i].Run, p).Moments()
		means, sds = append(means, mean), append(sds, sd)
	}
	return means, sds
}

// textbook is the same process with dense matrices and an explicit inverse.
type textbook struct {
	settings
	data                     Dataset
	inverse                  mat.Dense
	residual                 *mat.VecDense
	mean, variance, evidence float64
}

func (b *textbook) covariance(p, q domain.Point) float64 {
	var r2, along float64
	for j, f := range mixed.features {
		x, _ := f.at(p)
		y, _ := f.at(q)
		if f.nominal && x != y {
			x, y = 0, 1
		}
		r2 += b.weights[j] * (x - y) * (x - y)
		along += b.tilt[j] * (x - y)
	}
	r2 += along * along
	r := math.Sqrt(r2)
	return b.rough*(1+math.Sqrt(5)*r+5*r*r/3)*math.Exp(-math.Sqrt(5)*r) + (1-b.rough)*math.Pow(1+r2/16, -8)
}

func newTextbook(t *testing.T, h Hyper, data Dataset, o Options) *textbook {
	b, n := &textbook{settings: mixed.settings(h, o), data: data}, len(data.Y)
	k := mat.NewDense(n, n, nil)
	for i, p := range data.Points {
		for j, q := range data.Points {
			k.Set(i, j, b.covariance(p, q))
		}
		k.Set(i, i, k.At(i, i)+b.noise)
	}
	if err := b.inverse.Inverse(k); err != nil {
		t.Fatal(err)
	}
	z := make([]float64, n)
	m := fit(t, mixed, Ensemble{Members: []Hyper{h}}, data, o)
	for i, y := range data.Y {
		z[i] = m.Warped(y)[0]
		b.evidence += math.Log(fd.Derivative(func(y float64) float64 { return m.Warped(y)[0] }, y, &fd.Settings{Formula: fd.Central}))
	}
	b.mean = o.Pessimism * map[float64]float64{1: slices.Min(z), -1: slices.Max(z)}[o.Better]
	floats.AddConst(-b.mean, z)
	b.residual = mat.NewVecDense(n, z)
	b.variance = (1 + mat.Inner(b.residual, &b.inverse, b.residual)) / (1 + float64(n))
	logDet, _ := mat.LogDet(k)
	b.evidence -= logDet/2 + (1+float64(n))/2*math.Log(b.variance)
	return b
}

func (b *textbook) at(p domain.Point) (mean, sd float64) {
	k := mat.NewVecDense(len(b.data.Y), nil)
	for i, q := range b.data.Points {
		k.SetVec(i, b.covariance(p, q))
	}
	return b.mean + mat.Inner(k, &b.inverse, b.residual), math.Sqrt(b.variance * (b.covariance(p, p) - mat.Inner(k, &b.inverse, k)))
}

func TestPosteriorAndLikelihoodAgreeWithDenseAlgebra(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for n := 2; n < 40; n += 3 {
		data, o := mixedData(n, rng), Options{Better: float64(n%4%3 - 1), Pessimism: 1.4, Warp: n%2 == 0}
		e := Ensemble{Members: []Hyper{randomHyper(mixed, rng), randomHyper(mixed, rng)}}
		p, l := mixedPoint(rng), newLikelihood(mixed, data, o)
		belief := fit(t, mixed, e, data, o).At(p)
		var offsets []float64
		for i, h := range e.Members {
			book := newTextbook(t, h, data, o)
			mean, sd := book.at(p)
			near(t, "mean", belief.Members()[i].Mean, mean, 1e-8)
			near(t, "deviation", belief.Members()[i].SD, sd, 1e-8)
			offsets = append(offsets, l.at(h)-book.evidence)
		}
		near(t, "the likelihood's constant", offsets[0], offsets[1], 1e-6)
	}
}

func TestLikelihoodGradientAgreesWithDifferences(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for n := 5; n < 60; n += 7 {
		data, o, h := mixedData(n, rng), Options{Better: 1, Pessimism: 1, Warp: n%2 == 0, Smooth: n%3 == 0}, randomHyper(mixed, rng)
		if n%4 < 2 {
			o.Guides = []Guide{wave(1), wave(2)}
		}
		if n > 25 {
			data.Details[3].SD = 0.3
		}
		for len(h) < mixed.hyperSize(data, o) {
			h = append(h, rng.Float64()-0.8)
		}
		l := newLikelihood(mixed, data, o)
		h[atTilt] = -1
		want := fd.Gradient(nil, func(x []float64) float64 { return l.at(x) }, h, &fd.Settings{Formula: fd.Central})
		got := make([]float64, len(h))
		l.at(h)
		l.gradient(h, got)
		if !floats.EqualApprox(got, want, 1e-4) {
			t.Errorf("%d results: gradient %v, want %v", n, got, want)
		}
	}
}

func TestMomentGradientAgreesWithDifferences(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	data, o := mixedData(23, rng), Options{Better: -1, Warp: true}
	e := mixed.Learn(Ensemble{}, data, o, 1)
	e.Members[0][atTilt] = 1
	m := fit(t, mixed, e, data, o).Assume([]domain.Point{mixedPoint(rng)})
	for range 10 {
		p := mixedPoint(rng)
		want := fd.Gradient(nil, func(x []float64) float64 {
			mean, sd := Predict(m, append(slices.Clone(x), p[3:]...))
			return 2*mean - 3*sd
		}, p[:3], &fd.Settings{Formula: fd.Central, Step: 1e-6})
		b, got := m.At(p), make([]float64, len(p))
		mean, sd := b.Moments()
		b.AddMomentGradient(got, Normal{Mean: mean, SD: sd, ByMean: 2, BySD: -3})
		if !floats.EqualApprox(got, append(want, 0, 0), 1e-4) {
			t.Errorf("gradient %v, want %v", got, want)
		}
	}
}

func TestGrownModelEqualsFreshOneBitForBit(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	data, o := mixedData(41, rng), Options{Better: 1, Warp: true}
	e := Ensemble{Members: []Hyper{randomHyper(mixed, rng)}}
	e.Members[0][atTilt] = 1
	earlier := fit(t, mixed, e, data.Pick(spread(30, 30)), o)
	data.Points[17] = mixedPoint(rng) // corrected
	grown, err := mixed.Fit(e, data, o, earlier)
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(grown.members, fit(t, mixed, e, data, o).members) {
		t.Error("the models differ")
	}
}

func TestLearningIgnoresTheNumberOfCores(t *testing.T) {
	data := mixedData(20, rand.New(rand.NewPCG(5, 5)))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := mixed.Learn(Ensemble{}, data, Options{}, 7)
	runtime.GOMAXPROCS(4)
	if four := mixed.Learn(Ensemble{}, data, Options{}, 7); !reflect.DeepEqual(one, four) {
		t.Errorf("%v on one core, %v on four", one, four)
	}
	if again := mixed.Learn(one, data, Options{}, 7); !reflect.DeepEqual(one, again) {
		t.Error("the same data changed the ensemble")
	}
	data.Y[3]++
	if corrected := mixed.Learn(one, data, Options{}, 7); reflect.DeepEqual(one.Members, corrected.Members) {
		t.Error("a correction left the ensemble as it was")
	}
}

func TestSamplerAgreesWithImportanceSampling(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	l := newLikelihood(mixed, mixedData(10, rng), Options{})
	var drawn, weights, chain []float64
	h := randomHyper(mixed, rng)
	for range 4000 {
		prior := randomHyper(mixed, rng)
		floats.Scale(1/0.7, prior)
		drawn, weights = append(drawn, prior[atShared]), append(weights, math.Exp(l.at(prior)))
		h = l.sample(h, 1, rng)
		chain = append(chain, h[atShared])
	}
	near(t, "posterior mean", stat.Mean(chain, nil), stat.Mean(drawn, weights), 0.1)
}

func TestResamplingFollowsTheLikelihoodAndLosesNoFairShare(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 8))
	members := []Hyper{{0.55}, {0.3}, {0.15}, {1e-300}} // each holds its own share
	counts := map[float64]float64{}
	for range 2000 {
		drawn := resample(members, 4, func(h Hyper) float64 { return 900 - math.Log(h[0]) }, rng)
		if drawn[1][0] != 0.55 {
			t.Fatalf("drew %v, though the first is owed two places", drawn)
		}
		for _, h := range drawn {
			counts[h[0]] += 1.0 / 8000
		}
	}
	for _, h := range members {
		near(t, "share", counts[h[0]], h[0], 0.01)
	}
}

func TestLearnsTheDirectionOfARidge(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 9))
	s := NewSpace(slices.Repeat([]domain.Input{{Type: domain.Continuous, Hi: 1}}, 3))
	var data Dataset
	var e Ensemble
	for range 30 {
		p := domain.Point{rng.Float64(), rng.Float64(), rng.Float64()}
		data.Add(p, math.Sin(5*(p[0]-p[1]+0.5*p[2])))
		e = s.Learn(e, data, Options{}, 1)
	}
	across := []float64{1, -1, 0.5}
	for _, mb := range fit(t, s, e, data, Options{}).members {
		if cosine := dot(mb.tilt, across) / (floats.Norm(mb.tilt, 2) * 1.5); !(math.Abs(cosine) > 0.97) {
			t.Errorf("tilt %.2f, want a multiple of %v", mb.tilt, across)
		}
	}
}

func TestLearnsNoiseAndWhichInputsMatter(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 7))
	s := NewSpace(slices.Repeat([]domain.Input{{Type: domain.Continuous, Hi: 1}}, 3))
	for _, n := range []int{60, 150} { // draws, and the mode
		var data Dataset
		for range n {
			p := domain.Point{rng.Float64(), rng.Float64(), rng.Float64()}
			data.Add(p, math.Sin(7*p[0])+0.1*rng.NormFloat64())
		}
		m := fit(t, s, s.Learn(Ensemble{}, data, Options{}, 1), data, Options{})
		if l := m.Lengthscales(); l[1] < 3*l[0] || l[2] < 3*l[0] {
			t.Errorf("%d results: lengthscales %v, though only the first input matters", n, l)
		}
		_, sd := heldOut(m, data)
		near(t, "held-out deviation", stat.Mean(sd, nil), 0.11, 0.04)
	}
}

func TestHeldOutAgreesWithLeavingOneOut(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 8))
	data, h := mixedData(15, rng), randomHyper(mixed, rng)
	m := fit(t, mixed, Ensemble{Members: []Hyper{h}}, data, Options{})
	mean, sd := heldOut(m, data)
	whole := newTextbook(t, h, data, Options{})
	for i, p := range data.Points {
		others := slices.Delete(spread(15, 15), i, i+1)
		rest := newTextbook(t, h, data.Pick(others), Options{})
		rest.mean, rest.variance = whole.mean, whole.variance
		for k, other := range others {
			rest.residual.SetVec(k, whole.residual.AtVec(other))
		}
		z, zSD := rest.at(p)
		y, slope := m.members[0].warp.invert(z)
		near(t, "mean", mean[i], y, 1e-7)
		near(t, "deviation", sd[i], slope*math.Sqrt(zSD*zSD+whole.variance*whole.noise), 1e-7)
	}
}

func TestAssumingKeepsTheMeanAndDrawsFollowThePosterior(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 9))
	m := fit(t, mixed, Ensemble{Members: []Hyper{randomHyper(mixed, rng)}}, mixedData(12, rng), Options{})
	p, q := mixedPoint(rng), mixedPoint(rng)
	mean, sd := Predict(m, p)
	assumedMean, assumedSD := Predict(m.Assume([]domain.Point{q, p}), p)
	near(t, "assumed mean", assumedMean, mean, 1e-9)
	near(t, "share of the doubt left", assumedSD/sd, 0, 0.02)
	draws := make([]float64, 3000)
	for i := range draws {
		y, _ := Predict(m.Draw([]domain.Point{q, p}, rng), p)
		draws[i] = (y - mean) / sd
	}
	near(t, "mean of the draws", stat.Mean(draws, nil), 0, 0.06)
	near(t, "deviation of the draws", stat.StdDev(draws, nil), 1, 0.03)
}

func TestUnitsOfTheOutputDoNotMatter(t *testing.T) {
	rng := rand.New(rand.NewPCG(10, 10))
	data, p, o := mixedData(15, rng), mixedPoint(rng), Options{Better: 1, Warp: true}
	e := Ensemble{Members: []Hyper{randomHyper(mixed, rng)}}
	mean, sd := Predict(fit(t, mixed, e, data, o), p)
	for _, unit := range []float64{1e-30, 1e30} {
		scaled := Dataset{Points: data.Points, Y: floats.ScaleTo(make([]float64, 15), unit, data.Y)}
		scaledMean, scaledSD := Predict(fit(t, mixed, e, scaled, o), p)
		near(t, "mean", scaledMean/unit, mean, 1e-9)
		near(t, "deviation", scaledSD/unit, sd, 1e-9)
	}
	data.Y[0], data.Y[1] = math.MaxFloat64, -math.MaxFloat64
	if _, err := mixed.Fit(mixed.Learn(Ensemble{}, data, o, 1), data, o, nil); !errors.Is(err, ErrFit) {
		t.Errorf("the largest numbers gave %v", err)
	}
}

func TestCoreKeepsTheBestAndTheLatest(t *testing.T) {
	data := mixedData(5000, rand.New(rand.NewPCG(11, 11)))
	core := data.Core(300, Options{Better: -1})
	if len(core) > 300 || !slices.Contains(core, floats.MinIdx(data.Y)) || !slices.Contains(core, 4999) {
		t.Errorf("kept %v", core)
	}
}

func TestLevelsChosenByRatioAreSpacedByRatio(t *testing.T) {
	for want, values := range map[float64][]float64{0.5: {1, 10, 100}, 0.25: {10, 20, 30, 40, 50}} {
		f := numeric(0, domain.Input{Type: domain.Discrete, Values: values})
		got, _ := f.at(domain.Point{values[1]})
		near(t, fmt.Sprint("the second of ", values), got, want, 1e-12)
	}
}

func BenchmarkAt(b *testing.B) {
	for _, n := range []int{25, 50, 200, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			rng := rand.New(rand.NewPCG(1, 1))
			m, p := fit(b, mixed, Ensemble{Members: []Hyper{randomHyper(mixed, rng)}}, mixedData(n, rng), Options{}), mixedPoint(rng)
			b.ReportAllocs()
			for b.Loop() {
				m.At(p).Release()
			}
		})
	}
}
