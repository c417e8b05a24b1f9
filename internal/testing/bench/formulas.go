package bench

import (
	"math"
	"math/rand/v2"

	"labagent/optimizer/domain"
	"labagent/spec"
)

// formulaProblems calculate their objectives from measurements.
func formulaProblems() []Problem {
	product := blackBox("multiplication").variant("formula")
	product.measured, product.formulas = []string{"product"}, map[string]string{"loss": "abs(product - 1024)"}
	product.instance = fixed(func(x domain.Point) []float64 { return []float64{x[0] * x[1] * x[2]} })

	blended := blend8().variant("formula")
	blended.measured = []string{"d1", "d2", "d3", "d4", "d5", "d6"}
	blended.formulas = map[string]string{"loss": "sqrt(d1^2 + d2^2 + d3^2 + d4^2 + d5^2 + d6^2)"}
	blended.instance = func(rng *rand.Rand) truth {
		t, recipe := hiddenBlend(rng)
		return func(x domain.Point) []float64 { return offsets(t, x, recipe) }
	}

	return calculated(colour(), product, blended,
		Problem{Name: "margin", Budget: 30, inputs: box(4, 0, 1), outputs: maximize("margin"), best: 60.471, noise: gaussian(0.5),
			instance: fixed(intermediate), measured: []string{"percent"},
			formulas: map[string]string{"margin": "percent - 18*x3 - 12*x4 - 20*x2 - 8*x1^2"}},
		Problem{Name: "coating", Budget: 30, inputs: box(5, 0, 1), outputs: maximize("score"), best: 0.649923, noise: gaussian(0.3),
			instance: fixed(coating), measured: []string{"gloss", "hardness", "drying"},
			formulas: map[string]string{"score": "min((gloss - 50)/30, (hardness - 40)/30, (70 - drying)/25)"}})
}

// calculated has each problem judged against itself as a black box.
func calculated(problems ...Problem) []Problem {
	for i := range problems {
		problems[i].Plain, problems[i].group = problems[i].Name, ""
	}
	return problems
}

func colour() Problem {
	return Problem{Name: "colour", Budget: 30, Log: true, enough: 3, inputs: box(3, 0, 1), outputs: minimize("distance"), noise: gaussian(0.3),
		instance: fixed(dyes), measured: []string{"r", "g", "b"},
		formulas: map[string]string{"distance": "sqrt((r - want_r)^2 + (g - want_g)^2 + (b - want_b)^2)"},
		prepare:  func(l *laboratory) { l.want(uniform(l.rng, 3, 0.1, 0.9)) }}
}

// want makes each measurement at x a constant, named want_KEY.
func (l *laboratory) want(x domain.Point) {
	for i, y := range l.read(x) {
		l.constants["want_"+l.measured[i]] = spec.Number(y)
	}
}

// dyes gives the light that three dyes let through, by Beer's law.
func dyes(x domain.Point) (light []float64) {
	for _, a := range [3][3]float64{{0.03, 0.015, 0.9}, {0.75, 0.06, 0.21}, {0.36, 0.9, 0.03}} {
		light = append(light, 255*math.Pow(10, -a[0]*x[0]-a[1]*x[1]-a[2]*x[2]))
	}
	return light
}

// intermediate is the percentage of B in A -> B -> C.
func intermediate(x domain.Point) []float64 {
	k := 0.15 * math.Exp(3.2*(x[0]-0.5)) * math.Pow(0.2+1.8*x[2], 0.7) * (1 + 2*x[3]) / (2 + 2*x[3])
	l, t := 0.006*math.Exp(5.5*(x[0]-0.5)), 2+58*x[1]
	return []float64{100 * k / (k - l) * (math.Exp(-l*t) - math.Exp(-k*t))}
}

func coating(x domain.Point) []float64 {
	return []float64{
		40 + 50*x[0]*(1-0.6*x[2]) + 15*math.Sin(3*x[3]) - 10*x[4]*x[4],
		20 + 60*x[1]*math.Exp(-x[0]/2) + 25*x[2]*x[4],
		80 - 40*x[3] + 30*x[0]*x[1] + 25*square(x[4]-0.4) - 15*x[2],
	}
}
