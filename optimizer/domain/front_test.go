package domain_test

import (
	"maps"
	"slices"
	"testing"

	"labagent/optimizer/domain"
)

var scores = []domain.Output{
	{Key: "purity", Min: new(1.0)},
	{Key: "cost", Objective: domain.Minimize},
	{Key: "yield", Objective: domain.Maximize},
	{Key: "ph", Objective: domain.Target, Target: 3},
}

func TestFrontAgreesWithComparingAllPairs(t *testing.T) {
	rng := seeded()
	for objectives := 1; objectives <= 3; objectives++ {
		front, results := domain.NewFront(&domain.Domain{Outputs: scores[:1+objectives]}), map[int]map[string]float64{}
		beats := func(a, b map[string]float64) bool {
			off := func(r map[string]float64) float64 { return max(r["ph"]-3, 3-r["ph"]) }
			gains := []float64{b["cost"] - a["cost"], a["yield"] - b["yield"], off(b) - off(a)}[:objectives]
			return slices.Min(gains) >= 0 && slices.Max(gains) > 0
		}
		for range 600 {
			id, outputs := 50*rng.IntN(40), map[string]float64{} // most are corrections, over several blocks
			for _, o := range scores {
				outputs[o.Key] = float64(rng.IntN(7))
			}
			if rng.IntN(10) == 0 {
				delete(outputs, "cost")
			}
			front.Add(id, outputs)
			if results[id] = outputs; len(outputs) < len(scores) || outputs["purity"] < 1 {
				delete(results, id)
			}
			want := slices.DeleteFunc(slices.Sorted(maps.Keys(results)), func(id int) bool {
				return slices.ContainsFunc(slices.Collect(maps.Values(results)), func(r map[string]float64) bool { return beats(r, results[id]) })
			})
			if got := front.IDs(); !slices.Equal(got, want) {
				t.Fatalf("%d objectives: got %v, want %v", objectives, got, want)
			}
		}
	}
}

func BenchmarkFrontOf100000(b *testing.B) {
	for b.Loop() {
		front, rng := domain.NewFront(&domain.Domain{Outputs: scores[1:3]}), seeded()
		for id := range 100_000 {
			y := float64(rng.IntN(1000)) // nothing is beaten, and most are tied
			front.Add(id, map[string]float64{"cost": y, "yield": y})
		}
		front.IDs()
	}
}

func BenchmarkTakingBackTheBestOf100000(b *testing.B) {
	front, rng := domain.NewFront(&domain.Domain{Outputs: scores[1:4]}), seeded()
	result := func() map[string]float64 {
		return map[string]float64{"cost": rng.Float64(), "yield": rng.Float64(), "ph": rng.Float64()}
	}
	for id := range 100_000 {
		front.Add(id, result())
	}
	for b.Loop() {
		front.Add(front.IDs()[0], result())
	}
}
