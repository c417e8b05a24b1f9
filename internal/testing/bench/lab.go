package bench

import (
	"math"
	"math/rand/v2"

	"labagent/optimizer/domain"
)

// labProblems have the shapes that chemistry has and test functions lack. Their
// optima are off-centre. Seeds only mirror or relabel a problem, so that curves
// from different seeds stay comparable.
func labProblems() []Problem {
	reactor := []domain.Input{between("celsius", 30, 150), between("minutes", 1, 120), between("catalyst", 0.1, 5), between("equivalents", 1, 3)}
	reactor[1].Log, reactor[2].Log = true, true
	shares, yield, loss := box(5, 0, 1), maximize("yield"), minimize("loss")
	screen := []domain.Input{categories("ligand", 10), categories("base", 4), categories("solvent", 4), wholeNumbers("heat", 1, 4)}
	return []Problem{
		{Name: "kinetics", Budget: 30, Log: true, inputs: reactor, outputs: yield, best: 81.8832, noise: gaussian(0.5),
			instance: fixed(func(x domain.Point) []float64 { return consecutive(x)[:1] })},
		{Name: "impurity", Budget: 30, inputs: reactor, outputs: append(maximize("yield"), atMost("impurity", 3)), best: 64.1448, unmet: 100, instance: fixed(consecutive)},
		{Name: "mixture5", Budget: 30, Log: true, inputs: shares, outputs: maximize("strength"), best: 60.4291, instance: mixture,
			constraints: []domain.Constraint{sumToOne(shares)}},
		{Name: "plateau4", Budget: 40, inputs: box(4, 0, 1), outputs: yield, best: 93.6922, noise: gaussian(1), instance: mirrored(4, plateau)},
		{Name: "outliers3", Budget: 40, inputs: box(3, 0, 1), outputs: yield, best: 91.0484, noise: blockedNeedle, instance: mirrored(3, twoPeaks)},
		{Name: "irrelevant12", Budget: 40, inputs: box(12, 0, 1), outputs: yield, best: 91.0484, noise: gaussian(1), instance: mirrored(12, twoPeaks)},
		{Name: "corner6", Budget: 25, inputs: box(6, 0, 1), outputs: yield, best: 100, noise: gaussian(1), instance: mirrored(6, corner)},
		{Name: "face5", Budget: 35, Log: true, inputs: box(5, 0, 1), outputs: loss, instance: mirrored(5, face)},
		{Name: "ridge4", Budget: 40, Log: true, inputs: box(4, 0, 1), outputs: loss, instance: mirrored(4, ridge)},
		{Name: "catalysts", Budget: 40, inputs: append(box(2, 0, 1), categories("catalyst", 6)), outputs: yield, best: 95, noise: gaussian(1), instance: catalysts},
		{Name: "coupling", Budget: 40, inputs: screen, outputs: yield, best: 94.3227, instance: coupling},
		{Name: "tradeoff3", Budget: 25, Log: true, inputs: box(3, 0, 1), outputs: minimize("cost", "waste"),
			best: 1.5*1.5 - 1.0/3, reference: [2]float64{1.5, 1.5}, instance: mirrored(3, tradeoff)},
	}
}

// mirrored shuffles and flips the axes of a function on the unit cube.
func mirrored(n int, f truth) func(*rand.Rand) truth {
	return func(rng *rand.Rand) truth {
		order, flips := rng.Perm(n), rng.Uint64()
		return func(x domain.Point) []float64 {
			u := make(domain.Point, n)
			for i, from := range order {
				if u[i] = x[from]; flips>>i&1 == 1 {
					u[i] = 1 - u[i]
				}
			}
			return f(u)
		}
	}
}

func logistic(z float64) float64 { return 1 / (1 + math.Exp(-z)) }

// consecutive gives the percentages of product and impurity for first-order steps
// A -> product -> impurity, with Arrhenius rates. Excess reagent speeds both.
func consecutive(x domain.Point) []float64 {
	minutes, catalyst, equivalents := x[1], x[2], x[3]
	warmth := (1/363.15 - 1/(x[0]+273.15)) / 8.314e-3 // mol/kJ, from 90 °C
	k1 := 0.09 * math.Exp(70*warmth) * catalyst / (1 + square(catalyst/2.2)) * equivalents
	k2 := 0.004 * math.Exp(45*warmth) * (1 + 0.4*catalyst) * (1 + square(equivalents-1))
	k2 += 0.002 * math.Exp(130*warmth) // decomposition takes over when hot
	left := math.Exp(-k1 * minutes)
	product := k1 / (k2 - k1) * (left - math.Exp(-k2*minutes))
	return []float64{100 * product, 100 * (1 - left - product)}
}

// mixture is a Scheffé model with synergies, antagonisms and one ternary term.
func mixture(rng *rand.Rand) truth {
	at := rng.Perm(5)
	return func(x domain.Point) []float64 {
		a, b, c, d, e := x[at[0]], x[at[1]], x[at[2]], x[at[3]], x[at[4]]
		return []float64{42*a + 30*b + 18*c + 55*d + 35*e + 70*a*b + 35*a*c - 60*a*d - 45*b*d + 25*d*e - 30*c*e + 420*a*b*c}
	}
}

// plateau gives nothing until two thresholds are passed, and then a gentle hill.
func plateau(u domain.Point) []float64 {
	hill := math.Exp(-2*square(u[0]-0.7) - 3*square(u[1]-0.2) - 5*square(u[2]-0.8) - 4*square(u[3]-0.35))
	return []float64{95 * logistic(25*(u[0]+0.4*u[2]-0.85)) * logistic(20*(0.45-u[1])) * hill}
}

// twoPeaks has a narrow, tilted best peak and a broad decoy, in three inputs.
func twoPeaks(u domain.Point) []float64 {
	best := math.Exp(-9*square(u[0]-0.78) - 14*square(u[1]-0.25-0.5*(u[0]-0.78)) - 5*square(u[2]-0.68))
	decoy := math.Exp(-5*square(u[0]-0.2) - 4*square(u[1]-0.7) - 3*square(u[2]-0.3))
	return []float64{88*best + 55*decoy}
}

// blockedNeedle loses most of one reading in ten.
func blockedNeedle(rng *rand.Rand, y float64) float64 {
	if rng.Float64() < 0.1 {
		y *= 0.3 * rng.Float64()
	}
	return y + 1.5*rng.NormFloat64()
}

// corner rises towards (1, ..., 1) along every input but the first, which only
// helps once the second is high.
func corner(u domain.Point) []float64 {
	y := 100 * (1 - 0.25*(1-u[0])*u[1]) * (1 - (1-u[1])*(0.3+0.3*u[0]))
	for i, weight := range []float64{0.5, 0.35, 0.2, 0.1} {
		y *= 1 - weight*math.Pow(1-u[2+i], 1.5)
	}
	return []float64{y}
}

// face is a tilted bowl whose least value, 0, lies on two faces of the cube.
func face(u domain.Point) []float64 {
	a, b, c := u[2]-0.3-0.4*u[0], u[3]-0.82+0.3*(1-u[1]), u[4]-0.15
	return []float64{2*u[0] + 3*(1-u[1])*(1+u[0]) + 12*square(a+0.6*b) + 6*square(b-0.5*c) + 4*c*c}
}

// ridge is a narrow, curved valley with its least value, 0, near one end.
func ridge(u domain.Point) []float64 {
	return []float64{math.Log1p(60*square(u[1]-u[0]*u[0]) + 25*square(u[2]-1+0.9*u[1]) + 4*square(u[0]-0.85) + 3*square(u[3]-0.2))}
}

// catalysts each have their own best temperature, and share a best loading. The
// best catalyst has the narrowest window.
func catalysts(rng *rand.Rand) truth {
	label := rng.Perm(6)
	height := [6]float64{95, 80, 72, 55, 40, 15}
	warmest := [6]float64{0.8, 0.55, 0.3, 0.7, 0.45, 0.6}
	narrowness := [6]float64{16, 8, 6, 8, 5, 5}
	return func(x domain.Point) []float64 {
		k := label[int(x[2])]
		return []float64{height[k] * math.Exp(-narrowness[k]*square(x[0]-warmest[k])-3*square(x[1]-0.28))}
	}
}

// coupling is a full screen whose log-odds of yield have main effects, pairwise
// interactions and a little of each well's own.
func coupling(rng *rand.Rand) truth {
	table := rand.New(rand.NewPCG(1, 2))
	effects := func(n int, sd float64) []float64 {
		draws := make([]float64, n)
		for i := range draws {
			draws[i] = sd * table.NormFloat64()
		}
		return draws
	}
	ligand, base, solvent := effects(10, 1.2), effects(4, 0.6), effects(4, 0.5)
	ligandBase, baseSolvent, ligandHeat, well := effects(40, 0.6), effects(16, 0.6), effects(10, 0.35), effects(640, 0.2)
	ligands, bases, solvents := rng.Perm(10), rng.Perm(4), rng.Perm(4)
	return func(x domain.Point) []float64 {
		l, b, s, heat := ligands[int(x[0])], bases[int(x[1])], solvents[int(x[2])], x[3]-2.5
		z := ligand[l] + base[b] + solvent[s] + ligandBase[4*l+b] + baseSolvent[4*b+s] + (0.3+ligandHeat[l])*heat - 0.2*heat*heat
		return []float64{100 * logistic(z-2+well[64*l+16*b+4*s+int(x[3])-1])}
	}
}

// tradeoff has the front waste = 1 - sqrt(cost), along a slanted line of the cube.
func tradeoff(u domain.Point) []float64 {
	off := 3*square(u[1]-0.15-0.3*u[0]) + 2*square(u[2]-0.8)
	return []float64{u[0] + off/2, 1 - math.Sqrt(u[0]) + off}
}
