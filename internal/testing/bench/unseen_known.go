package bench

import (
	"math"
	"math/rand/v2"
	"slices"

	"labagent/optimizer/domain"
)

// Like unseenProblems, all in this file judge the defaults and must never guide them.

func unseenFormulaProblems() []Problem {
	flask := []domain.Input{between("celsius", -10, 80), between("minutes", 5, 240), between("equivalents", 1, 3), between("acid", 0, 1)}
	flask[1].Log = true
	stocks := []domain.Input{between("citric", 2, 50), between("phosphate", 2, 50), between("alkali", 0, 120), between("salt", 0, 100)}
	tube := []domain.Input{between("minutes", 1, 20), between("molar", 0.1, 1), between("celsius", 40, 140), between("equivalents", 1, 2.5)}
	vial := []domain.Input{between("palladium", 0.2, 5), between("ligand", 1, 4), between("boronate", 1, 2), between("celsius", 40, 110)}
	return calculated(
		Problem{Name: "selectivity", Budget: 25, inputs: flask, outputs: maximize("score"), best: 53.8063, noise: proportional(0.015),
			instance: fixed(nitration), measured: []string{"para", "ortho", "twice", "standard"},
			formulas: map[string]string{"score": "100 * para/standard * para/(para + ortho + twice)"}},
		Problem{Name: "buffer", Budget: 25, Log: true, inputs: stocks, outputs: minimize("miss"), noise: gaussian(0.01),
			instance: fixed(buffer), measured: []string{"ph", "conductivity"},
			formulas: map[string]string{"miss": "abs(ph - want_ph) + abs(conductivity - want_conductivity)/4"},
			prepare: func(l *laboratory) {
				u := uniform(l.rng, 4, 0.15, 0.85)
				x := l.domain.FromUnit(u)
				x[2] = min(u[2]*(3*x[0]+2*x[1]), 120)
				l.want(x)
			}},
		Problem{Name: "throughput", Budget: 25, inputs: tube, outputs: append(maximize("rate"), atMost("impure", 4)), best: 14.8803, unmet: 15, noise: proportional(0.01),
			instance: fixed(flowTube), measured: []string{"product", "dimer"},
			formulas: map[string]string{"rate": "product * molar/(minutes + 2)", "impure": "100 * dimer/(product + dimer)"}},
		Problem{Name: "yield_cost", Budget: 25, Log: true, inputs: vial, outputs: minimize("lost", "cost"), best: 1026.7, reference: [2]float64{70, 30}, noise: gaussian(0.7),
			instance: fixed(suzuki), measured: []string{"yield"},
			formulas: map[string]string{"lost": "100 - yield", "cost": "palladium * (3 + 1.2*ligand) + 4*boronate"}},
		Problem{Name: "chiral", Budget: 30, inputs: append(box(3, 0, 1), categories("ligand", 5)), outputs: maximize("worth"), best: 61.9882, noise: gaussian(0.5),
			instance: fixed(hydrogenation), measured: []string{"r", "s"},
			formulas: map[string]string{"worth": `r - 3*s - (2 + 10*x1) * (ligand == "ligand2" ? 3 : 1)`}},
		Problem{Name: "dots", Budget: 25, inputs: box(5, 0, 1), outputs: maximize("merit"), best: 96.7263, noise: gaussian(0.5),
			instance: mirrored(5, quantumDots), measured: []string{"peak", "width", "brightness"},
			formulas: map[string]string{"merit": "brightness * exp(-((peak - 590)/15)^2) * 30/width"}})
}

// arrhenius is the factor by which a rate grows from one temperature to another.
func arrhenius(kilojoules, from, to float64) float64 {
	return math.Exp(kilojoules / 8.314e-3 * (1/(from+273.15) - 1/(to+273.15)))
}

// nitration gives peak areas: two isomers, what reacted twice, and a standard.
func nitration(x domain.Point) []float64 {
	strength := x[2] * math.Exp(2*(x[3]-0.5))
	first, second := 0.012*arrhenius(50, 25, x[0])*strength, 0.0006*arrhenius(38, 25, x[0])*strength*x[2]*(1+4*square(x[3]-0.35))
	left := math.Exp(-first * x[1])
	once := first / (second - first) * (left - math.Exp(-second*x[1]))
	para := logistic(2.2 - 0.018*x[0] - 3*square(x[3]-0.7))
	return []float64{800 * once * para, 800*once*(1-para) + 2, 800*(1-left-once) + 2, 800}
}

// buffer solves the charge balance of citric and phosphoric acid with alkali, all in mM.
func buffer(x domain.Point) []float64 {
	charge := func(ph float64, pks ...float64) (z float64) {
		for _, pk := range pks {
			z += logistic(math.Ln10 * (ph - pk))
		}
		return z
	}
	var ph, citrate, phosphate, water float64
	for lo, hi := 0.0, 14.0; hi-lo > 1e-9; {
		ph = (lo + hi) / 2
		citrate, phosphate = x[0]*charge(ph, 3.13, 4.76, 6.4), x[1]*charge(ph, 2.15, 7.2, 12.35)
		water = 1000 * (math.Pow(10, ph-14) - math.Pow(10, -ph))
		if citrate+phosphate+water > x[2] {
			hi = ph
		} else {
			lo = ph
		}
	}
	dilute := 0.05*x[2] + 0.06*citrate + 0.045*phosphate + 0.126*x[3] + max(0.2*water, -0.35*water)
	return []float64{ph, dilute * (1 - 0.04*math.Sqrt(dilute))}
}

// flowTube gives the percentages of a product and of its dimer.
func flowTube(x domain.Point) []float64 {
	made := 100 * (1 - math.Exp(-0.35*arrhenius(45, 90, x[2])*math.Sqrt(x[1])*x[3]*x[0]))
	paired := 1 - math.Exp(-0.02*arrhenius(70, 90, x[2])*x[1]*math.Sqrt(x[0])*(1+2*square(x[3]-1.3))-0.015*x[1]*x[1])
	return []float64{made * (1 - paired), made * paired}
}

// suzuki loses its catalyst when hot or short of ligand, and its boronate when hot.
func suzuki(x domain.Point) []float64 {
	alive := 1 / (1 + arrhenius(90, 95, x[3])*4/square(x[1]))
	rate := 1.6 * x[0] * alive * arrhenius(40, 80, x[3]) / (1 + square(x[1]/3))
	return []float64{97 * (1 - math.Exp(-rate)) * math.Tanh(1.5*x[2]/(1+0.4*arrhenius(50, 80, x[3])))}
}

// hydrogenation gives two enantiomers from loading, heat, pressure and ligand.
func hydrogenation(x domain.Point) []float64 {
	k := int(x[3])
	speed, choice, pressure := [5]float64{3, 2, 0.9, 5, 1.5}[k], [5]float64{2.2, 4.4, 4, 1.2, 3}[k], [5]float64{0.3, 0.6, 0.75, 0.5, 0.2}[k]
	made := 100 * (1 - math.Exp(-speed*(0.15+x[0])*math.Exp(2.5*(x[1]-0.3))*(0.4+x[2])))
	share := logistic(choice * (1 - 0.45*x[1]) * (1 - 0.8*square(x[2]-pressure)))
	return []float64{made * share, made * (1 - share)}
}

// quantumDots gives the wavelength, width and brightness of an emission.
func quantumDots(u domain.Point) []float64 {
	growth := (0.15 + u[0]) * math.Exp(1.6*(u[1]-0.5)) * (1.3 - 0.7*u[2])
	return []float64{
		480 + 150*(1-math.Exp(-1.4*growth)) + 20*u[3],
		24 + 14*square(growth-0.5) + 16*square(u[2]-0.7) + 10*u[4]*(1-u[1]),
		85 * (1 - 0.7*math.Exp(-3*u[3])) * math.Exp(-2.5*square(u[4]-0.25-0.3*u[3])-1.2*square(u[1]-0.75)),
	}
}

// unseenEarlierProblems are an enzyme's variants and unrelated enzymes, and
// catalysts on related substrates.
func unseenEarlierProblems() []Problem {
	variants := func(name, group string, shift float64) Problem {
		p := blackBox("enzyme")
		p.Name, p.group, p.instance = name, group, nil
		p.prepare = func(l *laboratory) {
			round, _ := place(l.seed)
			at := uniform(rand.New(rand.NewPCG(round, 1)), 4, 0, 1)
			for i := range at {
				at[i] += shift * (l.rng.Float64() - at[i])
			}
			l.best = 100 * math.Exp(0.5*l.rng.NormFloat64())
			l.read = func(x domain.Point) []float64 { return []float64{l.best / 100 * activity(at, x)} }
		}
		return p.learning(3)
	}
	substrates := blackBox("supported")
	substrates.Name, substrates.group, substrates.Budget, substrates.instance = "substrates", "close", 30, nil
	substrates.prepare = func(l *laboratory) {
		round, _ := place(l.seed)
		common, shift, power := supported(rand.New(rand.NewPCG(round, 2))), uniform(l.rng, 3, -0.075, 0.075), 0.6+l.rng.Float64()
		l.best = 50 + 45*l.rng.Float64()
		l.read = func(x domain.Point) []float64 {
			moved := slices.Clone(x)
			for i, by := range shift {
				moved[i] += by
			}
			return []float64{l.best * math.Pow(common(moved)[0]/92, power)}
		}
	}
	return []Problem{variants("mutants", "close", 0.2), substrates.learning(3), variants("strangers", "unrelated", 1)}
}

func unseenBeliefProblems() (problems []Problem) {
	for _, name := range []string{"enzyme", "supported"} {
		problems = append(problems, blackBox(name).expecting("right", nearby), blackBox(name).expecting("wrong", elsewhere))
	}
	return problems
}

func unseenSpoiledProblems() (problems []Problem) {
	for _, name := range []string{"enzyme", "supported"} {
		problems = append(problems, blackBox(name).spoiling("zero", zeroed), blackBox(name).spoiling("wild", wild(90)))
	}
	return problems
}
