package bench

import (
	"math/rand/v2"
	"slices"

	"labagent/optimizer"
	"labagent/optimizer/domain"
)

// beliefProblems add a person's expectations to black-box problems.
func beliefProblems() (problems []Problem) {
	for _, name := range []string{"kinetics", "hartmann6_noisy", "plateau4", "ridge4", "catalysts"} {
		problems = append(problems, blackBox(name).expecting("right", nearby), blackBox(name).expecting("wrong", elsewhere))
	}
	// The right kinetics has its rates off by up to a half, and knows of no poisoning or decomposition.
	// The right Hartmann has the deepest well alone, a little out of place.
	const warmth = "(1/363 - 1/(celsius + 273))/0.008314"
	kinetics, hartmann := blackBox("kinetics"), noisyHartmann()
	return append(problems,
		kinetics.modelled("rough_right", "100 * (1 - exp(-0.06*exp(60*"+warmth+")*catalyst*equivalents*minutes)) * exp(-0.006*exp(60*"+warmth+")*(1 + 0.4*catalyst)*equivalents*minutes)"),
		kinetics.modelled("rough_wrong", "100 * (1 - exp(-0.002*exp(30*"+warmth+")*catalyst*equivalents*minutes))"),
		hartmann.modelled("rough_right", "-3 * exp(-6*(x1 - 0.3)^2 - 3*(x2 - 0.2)^2 - 2*(x3 - 0.4)^2 - 7*(x4 - 0.35)^2 - 10*(x5 - 0.25)^2 - 6*(x6 - 0.6)^2)"),
		hartmann.modelled("rough_wrong", "-3 * exp(-6*(x1 - 0.8)^2 - 3*(x2 - 0.3)^2 - 2*(x3 - 0.9)^2 - 7*(x4 - 0.8)^2 - 10*(x5 - 0.75)^2 - 6*(x6 - 0.2)^2)"))
}

// fifth is the width of an expected range, as a share of the input's.
const fifth = 0.2

// nearby returns the start of a fifth that holds the best value, anywhere within it.
func nearby(rng *rand.Rand, best float64) float64 {
	return min(max(best-fifth*rng.Float64(), 0), 1-fifth)
}

// elsewhere returns the start of a fifth that is a fifth or more from the best value.
func elsewhere(rng *rand.Rand, best float64) float64 {
	for {
		if start := (1 - fifth) * rng.Float64(); start > best+fifth || start < best-2*fifth {
			return start
		}
	}
}

// expecting gives every input an expected range, or the names that it touches.
func (p Problem) expecting(suffix string, start func(rng *rand.Rand, best float64) float64) Problem {
	p.prepare = func(l *laboratory) {
		best := l.optimum()
		from, to := make([]float64, len(best)), make([]float64, len(best))
		for j := range best {
			from[j] = start(l.aside, best[j])
			to[j] = from[j] + fifth
		}
		lo, hi := l.domain.FromUnit(from), l.domain.FromUnit(to)
		l.known.Expected = map[string]optimizer.Expected{}
		for j, in := range l.inputs {
			expected := optimizer.Expected{Lo: lo[j], Hi: hi[j]}
			if in.Type == domain.Categorical {
				expected = optimizer.Expected{Names: in.Names[int(lo[j]) : int(hi[j])+1]}
			}
			l.known.Expected[in.Key] = expected
		}
	}
	return p.variant(suffix)
}

// modelled gives the objective a rough model.
func (p Problem) modelled(suffix, formula string) Problem {
	p.prepare = func(l *laboratory) { l.known.Rough = l.compile(map[string]string{l.outputs[0].Key: formula}) }
	return p.variant(suffix)
}

// optimum returns its place in the unit cube. Large crowds agree on the broadest
// peak, so it takes small ones until one finds the highest.
func (l *laboratory) optimum() []float64 {
	for range 500 {
		if best, regret := l.search(l.aside, 12, 2000); regret < 0.002 {
			return best
		}
	}
	panic("no search reaches the stated optimum of " + l.Name)
}

// search is differential evolution in the unit cube. It returns the best place that
// it finds, and its regret. Any constraint is taken to be that of a mixture.
func (l *laboratory) search(rng *rand.Rand, size, trials int) (best []float64, least float64) {
	regret := func(u []float64) float64 {
		x := l.domain.FromUnit(u)
		if len(l.constraints) > 0 {
			sum := 1e-300
			for _, share := range x {
				sum += share
			}
			for i := range x {
				x[i] /= sum
			}
		}
		return l.regret([][]float64{l.truth(x)})
	}
	crowd, regrets := make([][]float64, size), make([]float64, size)
	for i := range crowd {
		crowd[i] = uniform(rng, len(l.inputs), 0, 1)
		regrets[i] = regret(crowd[i])
	}
	for trial := range trials {
		i, a, b, c := trial%size, crowd[rng.IntN(size)], crowd[rng.IntN(size)], crowd[rng.IntN(size)]
		u := slices.Clone(crowd[i])
		for j := range u {
			if rng.Float64() < 0.9 {
				u[j] = min(max(a[j]+0.6*(b[j]-c[j]), 0), 1-1e-12)
			}
		}
		if r := regret(u); r <= regrets[i] {
			crowd[i], regrets[i] = u, r
		}
	}
	least = slices.Min(regrets)
	return crowd[slices.Index(regrets, least)], least
}
