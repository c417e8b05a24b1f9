package agent

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestNewResultsAreSeldomTakenForLeftovers(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for kind, draw := range map[string]func() float64{
		"whole yields": func() float64 { return float64(rng.IntN(101)) },
		"purities":     func() float64 { return math.Round(10*min(100, 99+0.5*rng.NormFloat64())) / 10 },
		"peak areas":   func() float64 { return math.Round(100*math.Exp(5+2*rng.NormFloat64())) / 100 },
		"mostly zero":  func() float64 { return math.Round(10*max(0, 30*rng.NormFloat64()-10)) / 10 },
	} {
		for _, n := range []int{3, 24, 96} {
			const tables = 1000
			doubted := 0
			for range tables {
				pairs := make([]valuePair, n)
				for i := range pairs {
					pairs[i] = valuePair{old: draw(), now: draw()}
				}
				if unlikelyRepeats(pairs, 0.01) != nil {
					doubted++
				}
			}
			if doubted > tables/50 {
				t.Errorf("%d of %d tables of %d new %s were doubted", doubted, tables, n, kind)
			}
		}
	}
}
