package bench

import (
	"math"
	"math/rand/v2"
	"slices"

	"labagent/optimizer/domain"
)

func standardProblems() []Problem {
	loss := minimize("loss")
	return []Problem{
		{Name: "branin", Budget: 30, Log: true, inputs: []domain.Input{between("x1", -5, 10), between("x2", 0, 15)}, outputs: loss, best: 0.397887,
			instance: fixed(func(x domain.Point) []float64 { return []float64{branin(x[0], x[1])} })},
		{Name: "hartmann6", Budget: 60, inputs: box(6, 0, 1), outputs: loss, best: -3.32237, instance: fixed(hartmann6)},
		noisyHartmann(),
		{Name: "ackley5", Budget: 60, inputs: box(5, -5, 5), outputs: loss, instance: shiftedAckley},
		{Name: "multiplication", Budget: 40, outputs: loss,
			inputs:   []domain.Input{wholeNumbers("a", 2, 33), wholeNumbers("b", 2, 17), wholeNumbers("c", 2, 17)},
			instance: fixed(func(x domain.Point) []float64 { return []float64{math.Abs(x[0]*x[1]*x[2] - 1024)} })},
		{Name: "gramacy", Budget: 30, Log: true, inputs: box(2, 0, 1), best: 0.599788, unmet: 2,
			outputs: append(minimize("sum"), atMost("wave", 0), atMost("disc", 0)), instance: fixed(gramacy)},
		{Name: "branin_currin", Budget: 35, Log: true, inputs: box(2, 0, 1), outputs: minimize("branin", "currin"),
			best: 59.3602, reference: [2]float64{18, 6}, instance: fixed(braninCurrin)},
		blend8(),
	}
}

func blend8() Problem {
	shares := box(8, 0.1, 1)
	for i := range shares {
		shares[i].AllowZero = true
	}
	return Problem{Name: "blend8", Budget: 40, Log: true, inputs: shares, outputs: minimize("loss"), instance: blend,
		constraints: []domain.Constraint{sumToOne(shares), {Choose: &domain.Choose{Keys: keys(shares), Min: 1, Max: 3}}}}
}

func noisyHartmann() Problem {
	return Problem{Name: "hartmann6_noisy", Budget: 60, inputs: box(6, 0, 1), outputs: minimize("loss"), best: -3.32237,
		instance: fixed(hartmann6), noise: gaussian(0.1)}
}

func branin(a, b float64) float64 {
	return square(b-5.1*a*a/(4*math.Pi*math.Pi)+5*a/math.Pi-6) + 10*(1-1/(8*math.Pi))*math.Cos(a) + 10
}

func braninCurrin(x domain.Point) []float64 {
	a, b := x[0], x[1]
	currin := (1 - math.Exp(-1/(2*math.Abs(b)))) * (((2300*a+1900)*a+2092)*a + 60) / (((100*a+500)*a+4)*a + 20)
	return []float64{branin(15*a-5, 15*b), currin}
}

func hartmann6(x domain.Point) []float64 {
	depth := [4]float64{1, 1.2, 3, 3.2}
	steepness := [4][6]float64{{10, 3, 17, 3.5, 1.7, 8}, {0.05, 10, 17, 0.1, 8, 14}, {3, 3.5, 1.7, 10, 17, 8}, {17, 8, 0.05, 10, 0.1, 14}}
	centre := [4][6]float64{{1312, 1696, 5569, 124, 8283, 5886}, {2329, 4135, 8307, 3736, 1004, 9991}, {2348, 1451, 3522, 2883, 3047, 6650}, {4047, 8828, 8732, 5743, 1091, 381}}
	var y float64
	for i := range depth {
		var distance float64
		for j := range 6 {
			distance += steepness[i][j] * square(x[j]-centre[i][j]/1e4)
		}
		y -= depth[i] * math.Exp(-distance)
	}
	return []float64{y}
}

func shiftedAckley(rng *rand.Rand) truth {
	optimum := uniform(rng, 5, -3, 3)
	return func(x domain.Point) []float64 {
		var squares, cosines float64
		for i, at := range optimum {
			squares += square(x[i]-at) / 5
			cosines += math.Cos(2*math.Pi*(x[i]-at)) / 5
		}
		return []float64{20 + math.E - 20*math.Exp(-0.2*math.Sqrt(squares)) - math.Exp(cosines)}
	}
}

func gramacy(x domain.Point) []float64 {
	a, b := x[0], x[1]
	return []float64{a + b, 1.5 - a - 2*b - math.Sin(2*math.Pi*(a*a-2*b))/2, a*a + b*b - 1.5}
}

// blend hides a recipe r of three components; the loss is the length of T(x - r).
func blend(rng *rand.Rand) truth {
	t, recipe := hiddenBlend(rng)
	return func(x domain.Point) []float64 { return []float64{math.Sqrt(mismatch(t, x, recipe))} }
}

func hiddenBlend(rng *rand.Rand) (t, recipe []float64) {
	t, recipe = uniform(rng, 6*8, 0, 1), make([]float64, 8)
	parts := [3]float64{rng.ExpFloat64(), rng.ExpFloat64(), rng.ExpFloat64()} // normalised, a flat Dirichlet
	for k, i := range rng.Perm(8)[:3] {
		recipe[i] = 0.1 + 0.7*parts[k]/(parts[0]+parts[1]+parts[2])
	}
	return t, recipe
}

// mismatch is the squared length of T(x - recipe), for T given row by row.
func mismatch(t, x, recipe []float64) (squares float64) {
	for _, offset := range offsets(t, x, recipe) {
		squares += offset * offset
	}
	return squares
}

// offsets is T(x - recipe).
func offsets(t, x, recipe []float64) (sums []float64) {
	for row := range slices.Chunk(t, len(recipe)) {
		var sum float64
		for i, share := range recipe {
			sum += row[i] * (x[i] - share)
		}
		sums = append(sums, sum)
	}
	return sums
}
