package domain_test

import (
	"fmt"
	"math"
	"testing"

	"labagent/optimizer/domain"
)

// Each share is the exact chance of an event under an even draw from the region.
func TestDrawsSpreadEvenlyInsideTheRegion(t *testing.T) {
	unit := domain.Input{Hi: 1}
	for name, c := range map[string]struct {
		d     *domain.Domain
		event func(Point) bool
		share float64
	}{
		"four fractions of at most 1": {build(t, amounts(4, unit), sum(4)+" <= 1"),
			func(p Point) bool { return p[0]+p[1]+p[2]+p[3] < 0.8 }, math.Pow(0.8, 4)},
		"ten fractions of at most 1": {build(t, amounts(10, unit), sum(10)+" <= 1"),
			func(p Point) bool { return p[3] > 0.1 }, math.Pow(0.9, 10)},
		"a mixture of twenty": {build(t, amounts(20, unit), sum(20)+" == 1"),
			func(p Point) bool { return p[0] > 0.05 }, math.Pow(0.95, 19)},
		"a mixture on steps": {build(t, amounts(3, domain.Input{Hi: 1, Step: 0.1}), sum(3)+" == 1"),
			func(p Point) bool { return p[0] == 0 }, 11.0 / 66},
		"two equalities": {build(t, amounts(4, unit), sum(4)+" == 1", "x0 == 2 * x1"),
			func(p Point) bool { return p[0] > 1.0/3 }, 0.25},
		"uneven values": {build(t, amounts(2, domain.Input{Type: domain.Discrete, Values: []float64{1, 10, 100, 1000}}), "x0 + x1 <= 110"),
			func(p Point) bool { return p[0] == 100 }, 2.0 / 8},
		"a small disc": {build(t, amounts(2, unit), "(x0 - 0.5)^2 + (x1 - 0.5)^2 <= 0.01"),
			func(p Point) bool { return math.Hypot(p[0]-0.5, p[1]-0.5) < 0.05 }, 0.25},
		"a circle": {build(t, amounts(2, domain.Input{Lo: -1, Hi: 1}), "x0^2 + x1^2 == 0.5"),
			func(p Point) bool { return p[0] > 0 && p[1] > 0 }, 0.25},
		"logic": {build(t, append(amounts(1, unit), solvent), `not (solvent == "water" and x0 > 0.5)`),
			func(p Point) bool { return p[1] == 0 }, 0.2},
		"a log scale": {build(t, amounts(1, domain.Input{Lo: 1e-6, Hi: 1, Log: true})),
			func(p Point) bool { return p[0] < 1e-4 }, 1.0 / 3},
		"nanomolar amounts": {build(t, amounts(3, domain.Input{Hi: 1e-9}), sum(3)+" == 1e-9"),
			func(p Point) bool { return p[0] > 0.5e-9 }, 0.25},
	} {
		const n = 1500
		hits := 0.0
		for _, p := range draws(t, c.d, n) {
			if c.event(p) {
				hits++
			}
		}
		if sd := math.Sqrt(c.share * (1 - c.share) / n); math.Abs(hits/n-c.share) > 4*sd {
			t.Errorf("%s: share %.3f, want %.3f", name, hits/n, c.share)
		}
	}
}

func TestSupportsAreEquallyLikely(t *testing.T) {
	ins := amounts(5, domain.Input{Lo: 0.1, Hi: 0.6, Step: 0.05, AllowZero: true})
	for supports, d := range map[int]*domain.Domain{
		1 + 5 + 10: build(t, ins, choose(0, 5, 0, 2)),
		10 + 10:    build(t, ins, choose(0, 5, 0, 3), sum(5)+" == 1"), // no single part reaches 1
		3*3 + 1:    build(t, ins, choose(0, 3, 0, 1), choose(2, 5, 0, 1)),
	} {
		const each = 200
		counts := map[string]float64{}
		for _, p := range draws(t, d, each*supports) {
			counts[fmt.Sprint(p[0] > 0, p[1] > 0, p[2] > 0, p[3] > 0, p[4] > 0)]++
		}
		for support, n := range counts {
			if len(counts) != supports || math.Abs(n-each) > 4*math.Sqrt(each) {
				t.Errorf("%v: of %d supports, %s came %v times", d.Constraints, len(counts), support, n)
			}
		}
	}
}

func TestRareSupportsAreStillFoundAndVaried(t *testing.T) {
	d := build(t, amounts(30, domain.Input{Lo: 30, Hi: 100, AllowZero: true}), sum(30)+" == 100")
	used := map[int]bool{}
	for _, p := range draws(t, d, 100) {
		for j, x := range p {
			if x > 0 {
				used[j] = true
			}
		}
	}
	if len(used) < 28 {
		t.Errorf("only %d of 30 ingredients were ever used", len(used))
	}
}

func BenchmarkRecipes(b *testing.B) {
	additive := domain.Input{Lo: 5, Hi: 60, Step: 0.5, AllowZero: true}
	for name, d := range map[string]*domain.Domain{
		"box":          build(b, amounts(6, domain.Input{Hi: 1})),
		"10 fractions": build(b, amounts(10, domain.Input{Hi: 1}), sum(10)+" <= 1"),
		"3 of 8":       build(b, amounts(8, additive), choose(0, 8, 0, 3), sum(8)+" == 100"),
		"5 of 30":      build(b, amounts(30, additive), choose(0, 30, 0, 5), sum(30)+" == 100"),
	} {
		rng, u := seeded(), make([]float64, len(d.Inputs))
		b.Run("draw/"+name, func(b *testing.B) {
			for b.Loop() {
				if _, err := d.Draw(rng, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run("round/"+name, func(b *testing.B) {
			for b.Loop() {
				for j := range u {
					u[j] = rng.Float64()
				}
				d.Nearest(d.FromUnit(u), nil)
			}
		})
	}
}
