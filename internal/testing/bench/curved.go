package bench

import (
	"math"

	"labagent/optimizer/domain"
)

// curvedProblems are formulas of measurements that are far from linear.
func curvedProblems() []Problem {
	reactor := blackBox("kinetics").inputs
	yields := func(name, formula string, best float64) Problem {
		return Problem{Name: name, Budget: 30, inputs: reactor, outputs: maximize("score"), best: best, noise: gaussian(0.5),
			instance: fixed(consecutive), measured: []string{"product", "impurity"}, formulas: map[string]string{"score": formula}}
	}
	return calculated(
		yields("penalty", "product - 3*impurity - 2*catalyst - 0.05*minutes", 54.9207),
		yields("pure_rate", "product^2/(product + 5*impurity + 5)/(1 + minutes/60)/(1 + 0.1*equivalents)", 41.787),
		Problem{Name: "gel", Budget: 30, Log: true, inputs: box(4, 0, 1), outputs: minimize("miss"), noise: proportional(0.01),
			instance: mirrored(4, gel), measured: []string{"modulus", "swelling"},
			formulas: map[string]string{"miss": "abs(modulus/want_modulus - 1) + abs(swelling/want_swelling - 1)"},
			prepare:  func(l *laboratory) { l.want(uniform(l.rng, 4, 0.1, 0.9)) }},
		Problem{Name: "cell", Budget: 30, inputs: box(5, 0, 1), outputs: maximize("efficiency"), best: 16.7934, noise: proportional(0.01),
			instance: mirrored(5, solarCell), measured: []string{"volts", "amps", "fill"},
			formulas: map[string]string{"efficiency": "volts * amps * fill"}})
}

// gel sets past a threshold of crosslinker, and swells most at a middling pH.
func gel(x domain.Point) []float64 {
	links := logistic(8*(x[0]+0.5*x[1]-0.7)) + 0.05
	return []float64{100 * links * (0.3 + x[2]), (2 + 10*math.Exp(-square((x[3]-0.6)/0.3))) / (0.5 + links + 0.3*x[2])}
}

// solarCell has three factors, each with a peak in its own inputs.
func solarCell(x domain.Point) []float64 {
	return []float64{
		0.7 + 0.45*math.Exp(-square((x[0]-0.7)/0.35)-square((x[1]-0.3)/0.6)),
		24 * (1 - math.Exp(-0.3-3*x[2])) * (1 - 0.8*square(x[3]-0.25-0.3*x[0])),
		0.8 - 0.3*x[2]*x[2] - 0.4*(1-math.Exp(-square((x[4]-0.8+0.3*x[1])/0.3))),
	}
}
