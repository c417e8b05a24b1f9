package bench

import (
	"math"
	"math/rand/v2"
	"slices"

	"labagent/optimizer/domain"
)

// unseenProblems judge the defaults, and must never guide them: once a change
// is made for the sake of one of these, it belongs with the lab problems. Most
// draw a new instance for each seed, with its optimum anywhere in the ranges.
func unseenProblems() []Problem {
	flow := []domain.Input{between("minutes", 0.5, 10), between("equivalents", 1, 4), between("molar", 0.05, 1), between("celsius", 20, 140)}
	assay := []domain.Input{between("ph", 4, 10), between("celsius", 15, 75), between("substrate", 0.1, 100), between("salt", 0, 1)}
	assay[2].Log = true
	wells := []domain.Input{categories("catalyst", 8), categories("additive", 6), categories("solvent", 5), wholeNumbers("heat", 1, 3)}
	mixed := append(box(3, 0, 1), categories("metal", 4), categories("support", 3))
	shares, yield := box(6, 0, 1), maximize("yield")
	return []Problem{
		{Name: "substitution", Budget: 25, Log: true, inputs: flow, outputs: yield, best: 80.1824, instance: fixed(substitution)},
		{Name: "enzyme", Budget: 30, inputs: assay, outputs: maximize("activity"), best: 100, noise: proportional(0.04), instance: enzyme},
		{Name: "solvents6", Budget: 30, Log: true, inputs: shares, outputs: maximize("solubility"), best: 40, instance: solvents,
			constraints: []domain.Constraint{sumToOne(shares)}},
		{Name: "cliff3", Budget: 30, inputs: box(3, 0, 1), outputs: yield, best: 74.2926, noise: gaussian(1), instance: mirrored(3, cliff)},
		{Name: "spikes4", Budget: 35, inputs: box(4, 0, 1), outputs: yield, best: 90, noise: heavyTailed, instance: hill(4)},
		{Name: "sparse10", Budget: 35, inputs: box(10, 0, 1), outputs: yield, best: 90, noise: gaussian(1), instance: hill(4)},
		{Name: "edges5", Budget: 25, inputs: box(5, 0, 1), outputs: yield, best: 84.3037, noise: gaussian(0.5), instance: mirrored(5, edges)},
		{Name: "ripples3", Budget: 35, inputs: box(3, 0, 1), outputs: minimize("loss"), best: 12, instance: ripples},
		{Name: "screen720", Budget: 35, inputs: wells, outputs: yield, best: 96, instance: screen},
		{Name: "supported", Budget: 35, inputs: mixed, outputs: yield, best: 92, noise: gaussian(1), instance: supported},
		{Name: "pressure4", Budget: 25, Log: true, inputs: box(4, 0, 1), outputs: append(maximize("rate"), atMost("bar", 6)), best: 41.4869, unmet: 50,
			instance: mirrored(4, packedBed)},
		{Name: "purity4", Budget: 30, Log: true, inputs: box(4, 0, 1), outputs: minimize("lost", "impure"),
			best: 60*12 - 50*10*(1-math.Pi/4), reference: [2]float64{60, 12}, instance: mirrored(4, washing)},
	}
}

func proportional(share float64) func(*rand.Rand, float64) float64 {
	return func(rng *rand.Rand, y float64) float64 { return y * (1 + share*rng.NormFloat64()) }
}

// heavyTailed adds Student's t with two degrees of freedom.
func heavyTailed(rng *rand.Rand, y float64) float64 {
	return y + 2*rng.NormFloat64()/math.Sqrt(rng.ExpFloat64())
}

// substitution is a second-order reaction with a wrong isomer beside it and a
// second substitution after it. Excess reagent and dilution count against the yield.
func substitution(x domain.Point) []float64 {
	const steps = 400
	warmth := (1/353.15 - 1/(x[3]+273.15)) / 8.314e-3 // mol/kJ, from 80 °C
	wanted, isomer, second := 2*math.Exp(36*warmth), 0.15*math.Exp(50*warmth), 0.08*math.Exp(58*warmth)
	start, product, reagent := x[2], 0.0, x[1]*x[2]
	for range steps { // implicit in each species, which keeps all of them positive
		dt := x[0] / steps
		dose := reagent * dt / (1 + dt*((wanted+isomer)*start+second*product))
		used, spoiled := start*(1-1/(1+(wanted+isomer)*dose)), product*(1-1/(1+second*dose))
		start, product, reagent = start-used, product+used*wanted/(wanted+isomer)-spoiled, reagent-used-spoiled
	}
	return []float64{100*product/x[2] - 4*(x[1]-1) - 0.5/x[2] - 0.8*x[0]}
}

func enzyme(rng *rand.Rand) truth {
	at := uniform(rng, 4, 0, 1)
	return func(x domain.Point) []float64 { return []float64{activity(at, x)} }
}

// activity has a bell in pH, an Arrhenius rise that denaturation ends, and
// inhibition by its substrate. Salt moves the best pH. at places the optimum.
func activity(at []float64, x domain.Point) float64 {
	ph, celsius, substrate, salt := 4.8+4.4*at[0], 28+40*at[1], 0.5*math.Pow(120, at[2]), at[3]
	acid, heat, load := x[0]-ph-0.8*(x[3]-salt), x[1]-celsius, x[2]/substrate
	bell := 1.1 / (1 + 0.1*math.Cosh(math.Ln10*acid))
	warm := 5 * math.Exp(0.05*heat) / (4 + math.Exp(0.25*heat))
	return 100 * bell * warm * 7 / (5 + load + 1/load) / (1 + square(x[3]-salt))
}

// solvents dissolve best when their mean solubility parameters match those of
// the solute, which lie near a blend of two or three of them.
func solvents(rng *rand.Rand) truth {
	parameters, blend := uniform(rng, 3*6, 0, 1), make([]float64, 6)
	parts := [3]float64{rng.ExpFloat64(), rng.ExpFloat64(), 0.3 * rng.ExpFloat64()}
	for k, i := range rng.Perm(6)[:3] {
		blend[i] = parts[k] / (parts[0] + parts[1] + parts[2])
	}
	return func(x domain.Point) []float64 { return []float64{40 * math.Exp(-8*mismatch(parameters, x, blend))} }
}

// cliff is a crystallisation: nothing below saturation, then more and more, until
// the product oils out.
func cliff(u domain.Point) []float64 {
	drive := 0.6*u[0] + 0.5*u[1] + 0.2*u[0]*u[2]
	return []float64{100 * max(1-math.Exp(-3*(drive-0.35)), 0) * logistic(40*(0.92-drive)) * (1 - 0.5*square(u[1]-0.85) - 0.6*square(u[2]-0.2))}
}

// hill is one tilted peak with long flanks, in the first n inputs.
func hill(n int) func(*rand.Rand) truth {
	return func(rng *rand.Rand) truth {
		top, steepness, tilt := uniform(rng, n, 0.03, 0.97), uniform(rng, n, 1, 3), uniform(rng, n, -0.6, 0.6)
		return func(x domain.Point) []float64 {
			var distance float64
			for i := range n {
				next := (i + 1) % n
				distance += square(steepness[i] * (x[i] - top[i] + tilt[i]*(x[next]-top[next])))
			}
			return []float64{10 + 80/(1+distance)}
		}
	}
}

// edges is best with three inputs at a bound, on which the other two's optima depend.
func edges(u domain.Point) []float64 {
	conversion := 1 - math.Exp(-0.3-1.2*u[0]-0.9*u[1]*(0.4+u[0]))
	return []float64{90*conversion*math.Exp(-2*square(u[3]-0.9+0.6*u[0])-1.5*square(u[4]-0.2-0.6*u[1]))*(1-0.3*u[2]*u[2]) - 5*u[2]}
}

// ripples is a bowl with a side valley every third of each range.
func ripples(rng *rand.Rand) truth {
	bottom := uniform(rng, 3, 0.03, 0.97)
	return func(x domain.Point) []float64 {
		y := 12.0
		for i, at := range bottom {
			y += 30*square(x[i]-at) + 1.5*(1-math.Cos(6*math.Pi*(x[i]-at)))
		}
		return []float64{y}
	}
}

// screen gives each name two hidden traits. Names work together as far as their
// traits agree, and a well fails outright if its rate is too low.
func screen(rng *rand.Rand) truth {
	type name struct{ effect, a, b float64 }
	names := func(n int, sd float64) []name {
		drawn := make([]name, n)
		for i := range drawn {
			drawn[i] = name{sd * rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()}
		}
		return drawn
	}
	catalysts, additives, solvents := names(8, 0.9), names(6, 0.6), names(5, 0.6)
	var rates []float64
	for _, c := range catalysts {
		for _, a := range additives {
			for _, s := range solvents {
				for heat := -1.0; heat <= 1; heat++ {
					fit := 0.35*(c.a*a.a+c.b*s.b+a.b*s.a) + heat*(0.3+0.25*c.a) - 0.2*heat*heat
					rates = append(rates, c.effect+a.effect+s.effect+fit+0.2*rng.NormFloat64())
				}
			}
		}
	}
	fastest := slices.Max(rates)
	return func(x domain.Point) []float64 {
		behind := fastest - rates[int(((x[0]*6+x[1])*5+x[2])*3+x[3]-1)]
		return []float64{96 * max(1-behind/4.5, 0)}
	}
}

// supported has one hill, whose height and place depend on a metal and its support.
func supported(rng *rand.Rand) truth {
	top, shifts, heights := uniform(rng, 3, 0.15, 0.85), uniform(rng, 3*7, -0.075, 0.075), uniform(rng, 12, 0.7, 1)
	metals, supports := uniform(rng, 4, 0.3, 1), uniform(rng, 3, 0.6, 1)
	for i := range heights {
		heights[i] *= metals[i/3] * supports[i%3]
	}
	return func(x domain.Point) []float64 {
		metal, support := int(x[3]), int(x[4])
		var distance float64
		for i, at := range top {
			distance += square(x[i] - at - shifts[3*metal+i] - shifts[3*(4+support)+i])
		}
		return []float64{92 * heights[3*metal+support] / slices.Max(heights) * math.Exp(-3*distance)}
	}
}

// packedBed gives the rate of production and the pressure, from the flow, the
// grain size, the bed's length and its temperature.
func packedBed(u domain.Point) []float64 {
	flow, grain, length, heat := 0.2+1.8*u[0], 0.3+0.9*u[1], 0.5+1.5*u[2], u[3]
	conversion := 1 - math.Exp(-0.35*math.Exp(1.5*heat)*length/(flow*grain))
	return []float64{40 * flow * conversion * (1 - 0.7*math.Pow(heat, 4)), 1 + 2*flow*length*math.Exp(-0.6*heat)/(grain*grain)}
}

// washing trades lost product against impurity, along a quarter of an ellipse.
func washing(u domain.Point) []float64 {
	sin, cos := math.Sincos(math.Pi / 2 * u[0])
	off := square(u[1]-0.9+0.5*u[0]) + 2*square(u[2]-0.25) + 0.3*u[3]*(1+u[1])
	return []float64{50*(1-cos) + 40*off, 10*(1-sin) + 12*off}
}
