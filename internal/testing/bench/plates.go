package bench

import (
	"math"

	"labagent/optimizer"
	"labagent/optimizer/domain"
)

// plateProblems are black-box problems in six batches of 8.
func plateProblems() (problems []Problem) {
	for _, name := range []string{"kinetics", "plateau4", "face5", "catalysts", "coupling", "hartmann6_noisy"} {
		p := blackBox(name).variant("batch8")
		p.Batch, p.Budget, p.Plain, p.group = 8, 48, p.Name, ""
		problems = append(problems, p)
	}
	return problems
}

// nearCopies counts the points that have another within 5% of every input's range.
func nearCopies(d *domain.Domain, batch []optimizer.Suggestion) (count int) {
	near := func(a, b domain.Point) bool {
		for j, in := range d.Inputs {
			gap := (a[j] - b[j]) / (in.Hi - in.Lo)
			if in.Log {
				gap = math.Log(a[j]/b[j]) / math.Log(in.Hi/in.Lo)
			}
			if math.Abs(gap) > 0.05 || in.Type == domain.Categorical && gap != 0 {
				return false
			}
		}
		return true
	}
	for i, a := range batch {
		for k, b := range batch {
			if i != k && near(a.Point, b.Point) {
				count++
				break
			}
		}
	}
	return count
}
