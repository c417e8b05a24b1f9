package bench

import (
	"math"
	"math/rand/v2"

	"labagent/optimizer/domain"
	"labagent/spec"
)

// spoiledProblems have bad numbers among their results, or seem to.
func spoiledProblems() (problems []Problem) {
	kinetics := blackBox("kinetics")
	kinetics.Name, kinetics.Log = "reactor4", false
	dome := Problem{Name: "dome3", Budget: 30, inputs: box(3, 0, 1), outputs: maximize("yield"), best: 90, noise: gaussian(1), instance: shaped(3, oneHill)}
	decoy := Problem{Name: "decoy5", Budget: 40, inputs: box(5, 0, 1), outputs: maximize("yield"), best: 90, noise: gaussian(1), instance: shaped(5, hillAndDecoy)}
	bowl := Problem{Name: "bowl5", Budget: 35, inputs: box(5, 0, 1), outputs: minimize("loss"), best: 5, noise: gaussian(0.1),
		instance: mirrored(5, func(u domain.Point) []float64 { return []float64{5 + face(u)[0]} })}
	for _, p := range []Problem{kinetics, dome, decoy} {
		problems = append(problems, p.spoiling("zero", zeroed), p.spoiling("wild", wild(100)))
	}
	unequal := dome
	unequal.Name, unequal.noise, unequal.sd = "unequal3", nil, func(rng *rand.Rand) float64 { return []float64{0.5, 0.5, 2, 10}[rng.IntN(4)] }
	sharp := dome
	sharp.Name, sharp.instance = "sharp3", shaped(3, needle)
	return append(problems, bowl.spoiling("zero", zeroed), bowl.spoiling("wild", wild(20)),
		blackBox("plateau4").spoiling("censored", below(5)), unequal.variant("sd"), sharp)
}

// shaped draws a shape's traits anew for each seed. It rises from 10 to 90.
func shaped(n int, shape func(traits []float64, x domain.Point) float64) func(*rand.Rand) truth {
	return func(rng *rand.Rand) truth {
		traits := uniform(rng, 3*n, 0.05, 0.95)
		return func(x domain.Point) []float64 { return []float64{10 + 80*shape(traits, x)} }
	}
}

// needle is a real, narrow peak on the shoulder of a hill half as high.
func needle(traits []float64, x domain.Point) float64 {
	var distance float64
	for i := range x {
		distance += square(x[i] - traits[i] - 0.2*(0.5-traits[i]))
	}
	return 1 - (1-0.5*oneHill(traits, x))*(1-math.Exp(-distance/square(0.09)))
}

func (p Problem) spoiling(suffix string, spoil func(*rand.Rand, float64) spec.Value) Problem {
	p.spoil = spoil
	return p.variant(suffix)
}

func zeroed(rng *rand.Rand, y float64) spec.Value {
	if rng.IntN(12) == 0 {
		y = 0
	}
	return spec.Number(y)
}

// wild moves one result in twelve up or down, by a half to three times the span of true values.
func wild(span float64) func(*rand.Rand, float64) spec.Value {
	return func(rng *rand.Rand, y float64) spec.Value {
		if rng.IntN(12) == 0 {
			y += math.Copysign(span*(0.5+2.5*rng.Float64()), rng.NormFloat64())
		}
		return spec.Number(y)
	}
}

func below(limit float64) func(*rand.Rand, float64) spec.Value {
	return func(_ *rand.Rand, y float64) spec.Value {
		if y < limit {
			return spec.Bound("<", limit)
		}
		return spec.Number(y)
	}
}
