package acquire

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/optimizer/gp"
	"labagent/pruning"
)

// blendCase is the log expected improvement after 50 random runs of a mixture of
// at most k of n ingredients, whose quality is a random quadratic blending model.
func blendCase(t testing.TB, k, n int, step float64, seed uint64) (Search, Acquisition) {
	t.Helper()
	d := blendSpace(t, domain.Input{Lo: 5, Hi: 100, Step: step, AllowZero: true}, 0, k, n)
	rng, effects := rand.New(rand.NewPCG(seed, uint64(n))), make([]float64, n*n)
	for i := range effects {
		effects[i] = rng.NormFloat64()
		if seed%4 >= 2 { // all pairs help, so the best mixture would hold everything
			effects[i] = 1 + effects[i]/3
		}
	}
	e := Evidence{Domain: d}
	var data gp.Dataset
	for id := range 50 {
		p, err := d.Draw(rng, nil)
		if err != nil {
			t.Fatal(err)
		}
		y := 0.02 * rng.NormFloat64()
		for i, a := range p {
			y += effects[i*n+i] * a / 100
			for j, b := range p[:i] {
				y += 4 * effects[i*n+j] * a / 100 * b / 100
			}
		}
		data.Add(p, y)
		e.Results = append(e.Results, optimizer.Result{ID: id + 1, Point: p, Outputs: map[string]float64{"y": y}})
	}
	space := gp.NewSpace(d.Inputs)
	model, err := space.Fit(space.Learn(gp.Ensemble{}, data, gp.Options{}, 1), data, gp.Options{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	e.Data, e.Models = map[string]gp.Dataset{"y": data}, map[string]gp.Posterior{"y": model}
	s := Search{Domain: d, Seed: seed, Pruning: pruning.Defaults()}
	leaders, _ := Leaders(e, State{})
	for _, r := range leaders {
		s.Around = append(s.Around, r.Point)
	}
	a, _ := EI(d.Outputs[0])(e, State{})
	return s, a
}

// bestOfAllSupports gives every set of at most k ingredients a search of its own.
func bestOfAllSupports(t testing.TB, d *domain.Domain, a Acquisition, k int) float64 {
	t.Helper()
	best := math.Inf(-1)
	for support := uint(1); support < 1<<len(d.Inputs); support++ {
		if bits.OnesCount(support) > k {
			continue
		}
		s := Search{Domain: d, Samples: 30, Starts: 3, Fixed: map[int]float64{}}
		for j := range d.Inputs {
			if support>>j&1 == 0 {
				s.Fixed[j] = 0
			}
		}
		best = max(best, mustFind(t, s, a).Value)
	}
	return best
}

func processorTime(t testing.TB) time.Duration {
	t.Helper()
	var used syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
		t.Fatal(err)
	}
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// BenchmarkPruning times one search by each strategy, over as many cases as
// -benchtime=100x asks for. It reports how often the expected improvement comes
// within 1% of the best from all supports or, where those are too many, from any
// strategy.
func BenchmarkPruning(b *testing.B) {
	type variant struct {
		name     string
		strategy pruning.Strategy
		swap     bool
	}
	variants := []variant{
		{"auto", pruning.Auto, true}, {"greedy", pruning.Greedy, false}, {"greedy+swap", pruning.Greedy, true},
		{"beam+swap", pruning.Beam, true}, {"branch_and_bound+swap", pruning.BranchAndBound, true},
	}
	type blend struct {
		search      Search
		acquisition Acquisition
		best        float64
	}
	value := func(c blend, v variant) float64 {
		c.search.Pruning.Strategy, c.search.Pruning.Swap = v.strategy, v.swap
		return mustFind(b, c.search, c.acquisition).Value
	}
	for _, size := range [][2]int{{3, 8}, {3, 12}, {4, 12}, {5, 30}} {
		k, n := size[0], size[1]
		var cases []blend
		extend := func() {
			c := blend{best: math.Inf(-1)}
			c.search, c.acquisition = blendCase(b, k, n, float64(len(cases)%2), uint64(len(cases)))
			if n <= 12 {
				c.best = bestOfAllSupports(b, c.search.Domain, c.acquisition, k)
			} else {
				for _, v := range variants {
					c.best = max(c.best, value(c, v))
				}
			}
			cases = append(cases, c)
		}
		for _, v := range variants {
			b.Run(fmt.Sprintf("%dof%d/%s", k, n, v.name), func(b *testing.B) {
				for len(cases) < b.N {
					extend()
				}
				b.ResetTimer()
				within, share, began := 0.0, 0.0, processorTime(b)
				for _, c := range cases[:b.N] {
					ratio := min(math.Exp(value(c, v)-c.best), 1)
					if share += ratio; ratio >= 0.99 {
						within++
					}
				}
				b.ReportMetric((processorTime(b)-began).Seconds()*1000/float64(b.N), "cpu-ms/op")
				b.ReportMetric(100*within/float64(b.N), "%within1%")
				b.ReportMetric(100*share/float64(b.N), "%ofbest")
			})
		}
	}
}
