package acquire

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"

	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/optimizer/gp"
)

var (
	lowCost   = domain.Output{Key: "cost", Objective: domain.Minimize}
	highYield = domain.Output{Key: "yield", Objective: domain.Maximize}
	neutralPH = domain.Output{Key: "ph", Objective: domain.Target, Target: 7}
	lowWaste  = domain.Output{Key: "waste", Objective: domain.Minimize}
	narrowGap = domain.Output{Key: "gap", Min: new(-0.5), Max: new(0.6)}
)

func reaction(p domain.Point) map[string]float64 {
	a, b := p[0], p[1]
	return map[string]float64{"cost": 1 + a*a + math.Sin(5*b), "yield": 40 + 30*math.Sin(4*a)*b, "ph": 4 + 5*a*b + 2*b, "waste": 2 + math.Cos(6*a*b), "gap": a - b}
}

// evidenceOf models n random runs of the reaction.
func evidenceOf(t *testing.T, n int, outputs ...domain.Output) Evidence {
	t.Helper()
	d, err := domain.New([]domain.Input{{Key: "a", Type: domain.Continuous, Hi: 1}, {Key: "b", Type: domain.Continuous, Hi: 1}}, outputs, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	e := Evidence{Domain: d, Data: map[string]gp.Dataset{}, Models: map[string]gp.Posterior{}}
	rng, space := rand.New(rand.NewPCG(1, 2)), gp.NewSpace(d.Inputs)
	for id := range n {
		p := domain.Point{rng.Float64(), rng.Float64()}
		e.Results = append(e.Results, optimizer.Result{ID: id + 1, Point: p, Outputs: reaction(p)})
	}
	for _, o := range outputs {
		var data gp.Dataset
		for _, r := range e.Results {
			data.Add(r.Point, r.Outputs[o.Key])
		}
		options := gp.Options{Warp: o.Objective == domain.Minimize}
		e.Data[o.Key] = data
		if e.Models[o.Key], err = space.Fit(space.Learn(gp.Ensemble{}, data, options, 1), data, options, nil); err != nil {
			t.Fatal(err)
		}
	}
	return e
}

func closeTo(t *testing.T, what string, got, want, relative float64) {
	t.Helper()
	if !(math.Abs(got-want) <= relative*math.Abs(want)) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func TestTailsAgreeWithIntegrationFarBelowUnderflow(t *testing.T) {
	for _, z := range []float64{3, 0, -1, -4.99, -5.01, -8, -40, -1e3, -1e6} {
		// φ(t − z) = φ(z)·exp(tz − t²/2), which takes the tiny factor out.
		integral := func(power float64) float64 {
			f := func(t float64) float64 { return math.Pow(t, power) * math.Exp(t*z-t*t/2) }
			return logDensity(z) + math.Log(quad.Fixed(f, 0, 40/max(-z, 2), 200, nil, 0))
		}
		closeTo(t, fmt.Sprint("ln EI at ", z), logExcess(z, 1, 0).log, integral(1), 1e-10)
		closeTo(t, fmt.Sprint("ln PI at ", z), logAbove(z, 1, 0).log, integral(0), 1e-10)
	}
}

func TestImprovementAgreesWithSampling(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, o := range []domain.Output{lowCost, highYield, neutralPH} {
		for _, mean := range []float64{6.2, 7.5} {
			const draws, sd = 200000, 0.8
			loss, gain, chance := o.Loss(6.6), 0.0, 0.0
			for range draws {
				if better := loss - o.Loss(mean+sd*rng.NormFloat64()); better > 0 {
					gain, chance = gain+better/draws, chance+1.0/draws
				}
			}
			closeTo(t, "EI of "+o.Key, math.Exp(logGain(o, mean, sd, loss).log), gain, 0.02)
			closeTo(t, "PI of "+o.Key, math.Exp(logBeats(o, mean, sd, loss).log), chance, 0.02)
		}
	}
	closeTo(t, "a narrow target", logCloser(1, 1, 0, 0.999e-3).log, logCloser(1, 1, 0, 1.001e-3).log, 1e-3)
}

func TestHypervolumeImprovementAgreesWithSampling(t *testing.T) {
	all := []domain.Output{lowCost, highYield, neutralPH, lowWaste}
	rng := rand.New(rand.NewPCG(2, 2))
	for m := 2; m <= 4; m++ {
		f, _ := evidenceOf(t, 14, all[:m]...).frontier(State{})
		n, floor, volume := make([]gp.Normal, m), make([]float64, m), 1.0
		for i, o := range f.objectives {
			middle := (2*f.ideal[i] + f.reference[i]) / 3
			n[i] = gp.Normal{Mean: o.Target + middle, SD: (f.reference[i] - f.ideal[i]) / 4}
			if o.Objective == domain.Maximize {
				n[i].Mean = -middle
			}
			floor[i] = middle - 4*n[i].SD
			volume *= f.reference[i] - floor[i]
		}
		// The chance that a random spot is gained by a random outcome.
		const draws = 400000
		gained, spot, outcome := 0.0, make([]float64, m), make([]float64, m)
		for range draws {
			for i, o := range f.objectives {
				spot[i], outcome[i] = floor[i]+rng.Float64()*(f.reference[i]-floor[i]), o.Loss(n[i].Mean+n[i].SD*rng.NormFloat64())
			}
			if domain.NoWorse(outcome, spot) && !slices.ContainsFunc(f.losses, func(l []float64) bool { return domain.NoWorse(l, spot) }) {
				gained += volume / draws
			}
		}
		levels, cells := f.partition()
		closeTo(t, fmt.Sprint("EHVI of ", m), math.Exp(f.logEHVI(n, levels, cells)), gained, 0.05)
	}
}

func TestALimitOnAnObjectiveIsItsReferencePoint(t *testing.T) {
	cost, yield := lowCost, highYield
	cost.Max, yield.Min = new(2.5), new(35.0)
	e := evidenceOf(t, 14, cost, yield)
	for range margins {
		e.Tried = append(e.Tried, domain.Point{0, 0})
		if f, _ := e.frontier(State{}); !slices.Equal(f.reference, []float64{2.5, -35}) {
			t.Errorf("the reference point is %v", f.reference)
		}
	}
}

func TestParEGOAgreesWithSampling(t *testing.T) {
	e := evidenceOf(t, 6, lowCost, highYield)
	a, _ := ParEGO(e, State{})
	f, _ := e.frontier(State{})
	levels, units := f.ray(e.rand("direction"))
	rng, p := rand.New(rand.NewPCG(3, 3)), domain.Point{0.5, 0.5}
	for range 200 {
		if q := (domain.Point{rng.Float64(), rng.Float64()}); a(q, nil) > a(p, nil) {
			p = q
		}
	}
	cost, costSD := gp.Predict(e.Models["cost"], p)
	yield, yieldSD := gp.Predict(e.Models["yield"], p)
	const draws = 200000
	want := 0.0
	for range draws {
		want += max(0, min((levels[0]-cost-costSD*rng.NormFloat64())/units[0], (levels[1]+yield+yieldSD*rng.NormFloat64())/units[1])) / draws
	}
	closeTo(t, "ParEGO", math.Exp(a(p, nil)), want, 0.03)
}

func TestGradientsAgreeWithDifferences(t *testing.T) {
	one, target := evidenceOf(t, 7, lowCost, narrowGap), evidenceOf(t, 7, neutralPH)
	three := evidenceOf(t, 7, lowCost, highYield, neutralPH)
	risky := one
	risky.Success = one.Models["cost"]
	crowded := one
	crowded.UnderWay = []domain.Point{{0.1, 0.8}, {0.5, 0.4}, {0.55, 0.35}}
	optimism := func(o domain.Output) Step[Acquisition] { return Map(LCB(o, 2), Negate) }
	for name, c := range map[string]struct {
		step Step[Acquisition]
		e    Evidence
	}{
		"EI": {EI(lowCost), one}, "PI": {PI(lowCost), one}, "EI of a target": {EI(neutralPH), target}, "PI of a target": {PI(neutralPH), target},
		"constrained EI": {Reduce(Product, EI(lowCost), PoF(narrowGap)), one}, "safe EI": {Safely(EI(lowCost)), risky}, "EI apart": {Apart(EI(lowCost)), crowded},
		"a lower limit": {PoF(domain.Output{Key: "gap", Min: new(0.1)}), one}, "an upper limit": {PoF(domain.Output{Key: "gap", Max: new(0.1)}), one},
		"negative LCB": {optimism(lowCost), one}, "Thompson": {Thompson(lowCost), one}, "advance": {Advance(optimism), three},
		"EHVI": {EHVI, three}, "ParEGO": {ParEGO, three}, "ParEGO's PI": {ParEGOPI, three}, "predicted": {Predicted, three},
	} {
		a, _ := c.step(c.e, State{})
		for _, p := range []domain.Point{{0.13, 0.81}, {0.52, 0.37}, {0.95, 0.9}} {
			want := fd.Gradient(nil, func(x []float64) float64 { return a(x, nil) }, p, &fd.Settings{Formula: fd.Central, Step: 1e-5})
			got := []float64{99, 99}
			if value := a(p, got); value != a(p, nil) || !floats.EqualApprox(got, want, 1e-3) {
				t.Errorf("%s at %v: gradient %v, want %v", name, p, got, want)
			}
		}
	}
}

func TestCarriedParetoSetAgreesWithBruteForce(t *testing.T) {
	whole := evidenceOf(t, 40, lowCost, highYield, narrowGap)
	var s State
	for n := 1; n <= 40; n++ {
		e := whole
		e.Results = whole.Results[:n]
		if n%10 == 0 { // a member turns out to have been mistyped
			e.Results[s.Pareto.IDs[0]-1].Outputs["cost"] += 9
		}
		_, s = Pareto(e, s)
		front := domain.NewFront(e.Domain)
		for _, r := range e.Results {
			front.Add(r.ID, r.Outputs)
		}
		if !slices.Equal(s.Pareto.IDs, front.IDs()) {
			t.Fatalf("after %d results the set is %v, want %v", n, s.Pareto.IDs, front.IDs())
		}
	}
	s.Pareto.IDs = s.Pareto.IDs[:1]
	if set, _ := Pareto(whole, s); len(set) != 1 {
		t.Error("the set was computed anew, and not taken from the state")
	}
}

func TestTrustRegionsFollowSuccessAndFailure(t *testing.T) {
	e := evidenceOf(t, 12, lowCost)
	byCost := slices.Clone(e.Results)
	slices.SortFunc(byCost, func(a, b optimizer.Result) int { return int(1e6 * (a.Outputs["cost"] - b.Outputs["cost"])) })
	improving := slices.Clone(byCost)
	slices.Reverse(improving)
	for name, c := range map[string]struct {
		step  Step[Region]
		order []optimizer.Result
		want  Trust
	}{
		"TREGO failing":   {TREGO, byCost[:4], Trust{Radius: 0.35, Local: true}},
		"TREGO improving": {TREGO, improving[:4], Trust{Radius: 0.5}},
		"TuRBO failing":   {TuRBO, byCost[:5], Trust{Radius: 0.2}},
		"TuRBO improving": {TuRBO, improving[:4], Trust{Radius: 0.8}},
	} {
		var s State
		for n := range c.order {
			e.Results = c.order[:n+1]
			_, s = c.step(e, s)
			_, s = c.step(e, s) // no news, no change
		}
		if math.Abs(s.Trust.Radius-c.want.Radius) > 1e-12 || s.Trust.Local != c.want.Local {
			t.Errorf("%s: %+v, want %+v", name, s.Trust, c.want)
		}
	}
}
