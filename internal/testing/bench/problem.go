// Package bench measures optimizers: how many experiments they need on seeded
// problems, and how much time and memory they take. Each problem is defined here
// alone; peers written in Python meet it as optimizers of type command.
package bench

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"labagent/optimizer/domain"
	"labagent/spec"
)

// Problem is a kind of campaign, of which each seed draws one instance.
type Problem struct {
	Name   string
	Family string
	Budget int
	Batch  int // 0 means one at a time
	// Log averages log10 of the regret, for problems that get solved to many digits.
	Log bool

	inputs      []domain.Input
	outputs     []domain.Output
	constraints []domain.Constraint
	candidates  []domain.Point
	// best is the best value of the objective, or the largest hypervolume.
	best float64
	// reference bounds the hypervolume of two minimised objectives.
	reference [2]float64
	// unmet is the regret until a point keeps the limits.
	unmet float64
	// instance returns the noise-free outputs as a function of the point.
	instance func(*rand.Rand) truth
	// noise, if set, turns a true output into a measurement.
	noise func(rng *rand.Rand, y float64) float64
}

type truth func(domain.Point) []float64

// The families of problems.
const (
	Standard = "standard" // test functions and measured tables
	Lab      = "lab"      // shapes met on a bench
	Unseen   = "unseen"   // more of those, on which nothing is tuned
)

// Builtin returns the problems that need no table.
func Builtin() []Problem {
	return slices.Concat(family(Standard, standardProblems()), family(Lab, labProblems()), family(Unseen, unseenProblems()))
}

func family(name string, problems []Problem) []Problem {
	for i := range problems {
		problems[i].Family = name
	}
	return problems
}

func (p Problem) domain() (*domain.Domain, error) {
	return domain.New(p.inputs, p.outputs, p.constraints, p.candidates)
}

// regret is how far the best of the noise-free outputs ys is from the optimum.
func (p Problem) regret(ys [][]float64) float64 {
	if len(p.outputs) == 2 && p.outputs[1].Objective != "" {
		return p.best - hypervolume(ys, p.reference)
	}
	least := math.Inf(1)
rows:
	for _, y := range ys {
		for i, out := range p.outputs {
			if !out.Keeps(y[i]) {
				continue rows
			}
		}
		least = min(least, p.outputs[0].Loss(y[0])-p.outputs[0].Loss(p.best))
	}
	if math.IsInf(least, 1) {
		return p.unmet
	}
	return least
}

// score is the regret on the scale on which it is averaged.
func (p Problem) score(ys [][]float64) float64 {
	if p.Log {
		return math.Log10(max(p.regret(ys), 1e-3))
	}
	return max(p.regret(ys), 0)
}

// hypervolume is the area that two minimised outputs dominate, up to reference.
// It shares nothing with the optimizer that it judges.
func hypervolume(ys [][]float64, reference [2]float64) (area float64) {
	ceiling := reference[1]
	for _, y := range slices.SortedFunc(slices.Values(ys), func(a, b []float64) int { return cmp.Compare(a[0], b[0]) }) {
		if y[0] < reference[0] && y[1] < ceiling {
			area += (reference[0] - y[0]) * (ceiling - y[1])
			ceiling = y[1]
		}
	}
	return area
}

// fixed is the instance of a problem that is the same for every seed.
func fixed(f truth) func(*rand.Rand) truth { return func(*rand.Rand) truth { return f } }

func gaussian(sd float64) func(*rand.Rand, float64) float64 {
	return func(rng *rand.Rand, y float64) float64 { return y + sd*rng.NormFloat64() }
}

func between(key string, lo, hi float64) domain.Input {
	return domain.Input{Key: key, Type: domain.Continuous, Lo: lo, Hi: hi}
}

func box(n int, lo, hi float64) []domain.Input {
	inputs := make([]domain.Input, n)
	for i := range inputs {
		inputs[i] = between(fmt.Sprint("x", i+1), lo, hi)
	}
	return inputs
}

func wholeNumbers(key string, from, to int) domain.Input {
	in := domain.Input{Key: key, Type: domain.Discrete}
	for k := from; k <= to; k++ {
		in.Values = append(in.Values, float64(k))
	}
	return in
}

func categories(key string, n int) domain.Input {
	in := domain.Input{Key: key, Type: domain.Categorical}
	for k := range n {
		in.Names = append(in.Names, fmt.Sprint(key, k+1))
	}
	return in
}

func minimize(keys ...string) (outputs []domain.Output) {
	for _, key := range keys {
		outputs = append(outputs, domain.Output{Key: key, Objective: domain.Minimize})
	}
	return outputs
}

func maximize(key string) []domain.Output {
	return []domain.Output{{Key: key, Objective: domain.Maximize}}
}

func atMost(key string, limit float64) domain.Output { return domain.Output{Key: key, Max: &limit} }

func keys(inputs []domain.Input) (names []string) {
	for _, in := range inputs {
		names = append(names, in.Key)
	}
	return names
}

// sumToOne is the constraint that makes the inputs shares of a mixture.
func sumToOne(inputs []domain.Input) domain.Constraint {
	scope, sum := spec.Scope{Names: map[string]spec.Kind{}}, "0"
	for _, in := range inputs {
		scope.Names[in.Key] = spec.KindNumber
		sum += " + " + in.Key
	}
	condition, err := spec.CompileCondition(sum+" == 1", scope)
	if err != nil {
		panic(err) // the keys are this package's own
	}
	return domain.Constraint{Condition: condition}
}

func uniform(rng *rand.Rand, n int, lo, hi float64) []float64 {
	draws := make([]float64, n)
	for i := range draws {
		draws[i] = lo + (hi-lo)*rng.Float64()
	}
	return draws
}

func square(x float64) float64 { return x * x }
