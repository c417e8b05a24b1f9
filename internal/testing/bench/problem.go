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
	// prepare, if set, completes the instance: what is known of it, or its truth.
	prepare func(*laboratory)

	// measured names what the instance returns, if that is not the outputs.
	measured []string
	// formulas gives the outputs that are not measured.
	formulas map[string]string
	// series, if set, supplies earlier campaigns.
	series *series
	// spoil, if set, turns a measurement into what is reported of it.
	spoil func(rng *rand.Rand, y float64) spec.Value
	// sd, if set, draws the known size of a measurement's error.
	sd func(*rand.Rand) float64
	// untold hides all but the outputs from the optimizer.
	untold bool
	// Plain, unless empty, says that the problem is judged against its Control.
	// Problems with the same Plain have the same control.
	Plain string
	// group, unless empty, gathers the problems of a family that share a target.
	group string
	// enough, unless 0, is the regret at which a problem with Log counts as solved.
	enough float64
}

// Untold returns the problem as a black box.
func (p Problem) Untold() Problem {
	p.untold = true
	return p
}

// Control returns the problem as a black box, unspoiled and one point at a time.
func (p Problem) Control() Problem {
	p.spoil, p.Batch = nil, 0
	return p.Untold()
}

// variant returns a copy of the problem that is judged against the original.
func (p Problem) variant(suffix string) Problem {
	p.Plain, p.Name = cmp.Or(p.Plain, p.Name), p.Name+"_"+suffix
	p.group = suffix
	return p
}

type truth func(domain.Point) []float64

// The families of problems.
const (
	Standard = "standard" // test functions and measured tables
	Lab      = "lab"      // shapes met on a bench
	Unseen   = "unseen"   // more of those, on which nothing is tuned
	Formulas = "formulas" // objectives calculated from measurements
	Curved   = "curved"   // the same, from measurements that are far from linear
	Earlier  = "earlier"  // with related campaigns to learn from
	Beliefs  = "beliefs"  // with a person's expectations, right or wrong
	Spoiled  = "spoiled"  // with bad numbers among the results
	Plates   = "plates"   // in batches of 8
)

// Builtin returns the problems that need no table.
func Builtin() []Problem {
	return slices.Concat(family(Standard, standardProblems()), family(Lab, labProblems()), family(Unseen, unseenProblems()),
		family(Formulas, formulaProblems()), family(Curved, curvedProblems()), family(Earlier, earlierProblems()), family(Beliefs, beliefProblems()),
		family(Spoiled, spoiledProblems()), family(Plates, plateProblems()),
		family(Unseen+"_"+Formulas, unseenFormulaProblems()), family(Unseen+"_"+Earlier, unseenEarlierProblems()),
		family(Unseen+"_"+Beliefs, unseenBeliefProblems()), family(Unseen+"_"+Spoiled, unseenSpoiledProblems()))
}

// blackBox returns a standard, lab or unseen problem.
func blackBox(name string) Problem {
	all := slices.Concat(standardProblems(), labProblems(), unseenProblems())
	return all[slices.IndexFunc(all, func(p Problem) bool { return p.Name == name })]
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
	regret := max(p.regret(ys), 0)
	switch {
	case p.Log:
		return math.Log10(max(regret, 1e-3))
	case p.series != nil: // its members differ in scale
		return 100 * regret / p.best
	}
	return regret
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
	return domain.Constraint{Condition: must(spec.CompileCondition(sum+" == 1", scope))}
}

// must is for errors that only a slip in this package's own problems can cause.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func uniform(rng *rand.Rand, n int, lo, hi float64) []float64 {
	draws := make([]float64, n)
	for i := range draws {
		draws[i] = lo + (hi-lo)*rng.Float64()
	}
	return draws
}

func square(x float64) float64 { return x * x }
