package bench

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Curve is an optimizer's regret after each experiment of one problem.
type Curve struct {
	Seeds int       `json:"seeds"`
	Mean  []float64 `json:"mean"`
	// Runs holds each seed's own curve. Without it no spread can be given.
	Runs         [][]float64 `json:"runs,omitempty"`
	Milliseconds float64     `json:"ms_per_suggestion,omitempty"`
	Version      string      `json:"version,omitempty"`
	// Crowded is the share of points that had a near-copy in their batch.
	Crowded float64 `json:"crowded,omitempty"`
}

// Curves holds curves by problem, then by optimizer.
type Curves map[string]map[string]Curve

// Put adds or replaces a curve.
func (c Curves) Put(problem, optimizer string, curve Curve) {
	if c[problem] == nil {
		c[problem] = map[string]Curve{}
	}
	c[problem][optimizer] = curve
}

// Load adds the curves in a JSON file.
func (c Curves) Load(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var loaded Curves
	if err := json.Unmarshal(data, &loaded); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for problem, curves := range loaded {
		for name, curve := range curves {
			ragged := slices.ContainsFunc(curve.Runs, func(run []float64) bool { return len(run) != len(curve.Mean) })
			if len(curve.Mean) < warmUp || ragged {
				return fmt.Errorf("%s: %s on %s needs a mean of at least %d values, and runs of the same length", path, name, problem, warmUp)
			}
			c.Put(problem, name, curve)
		}
	}
	return nil
}

// Save writes the curves as JSON. A reader never sees half a file.
func (c Curves) Save(path string) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", data, 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func meanOf(runs [][]float64) []float64 {
	mean := make([]float64, len(runs[0]))
	for _, run := range runs {
		floats.Add(mean, run)
	}
	floats.Scale(1/float64(len(runs)), mean)
	return mean
}

// standardError is that of the mean after n experiments, or NaN if unknown.
func (c Curve) standardError(n int) float64 {
	if len(c.Runs) < 2 {
		return math.NaN()
	}
	column := make([]float64, len(c.Runs))
	for i, run := range c.Runs {
		column[i] = run[n-1]
	}
	return stat.StdDev(column, nil) / math.Sqrt(float64(len(column)))
}

// resample returns the mean of the runs drawn again, with replacement.
func (c Curve) resample(rng *rand.Rand) []float64 {
	if len(c.Runs) == 0 {
		return c.Mean
	}
	drawn := make([][]float64, len(c.Runs))
	for i := range drawn {
		drawn[i] = c.Runs[rng.IntN(len(c.Runs))]
	}
	return meanOf(drawn)
}

// warmUp is the number of random experiments from which progress is measured.
const warmUp = 5

// ratio says how many times more experiments the peer needs. Along the way from
// random search's mean after five experiments to the worse of the two final
// means, it compares them at 60, 75 and 90%, and takes the geometric mean.
func ratio(ours, peer, random []float64) float64 {
	start, end := random[warmUp-1], max(ours[len(ours)-1], peer[len(peer)-1])
	product := 1.0
	for _, share := range []float64{0.6, 0.75, 0.9} {
		level := max(start+share*(end-start), end) // end itself, for one that never beats the start
		needs := func(curve []float64) float64 {
			return float64(1 + slices.IndexFunc(curve, func(regret float64) bool { return regret <= level }))
		}
		product *= needs(peer) / needs(ours)
	}
	return math.Cbrt(product)
}

// lateRatio divides our mean regret over the last third of the budget by the other's.
func lateRatio(ours, other []float64) float64 {
	from := 2 * len(ours) / 3
	return floats.Sum(ours[from:]) / floats.Sum(other[from:])
}

// medianRuns is the median number of experiments to a score below level. It is
// infinite if half of the campaigns never get there.
func (c Curve) medianRuns(level float64) float64 {
	needed := make([]float64, len(c.Runs))
	for i, run := range c.Runs {
		needed[i] = math.Inf(1)
		if n := slices.IndexFunc(run, func(score float64) bool { return score < level }); n >= 0 {
			needed[i] = float64(n + 1)
		}
	}
	slices.Sort(needed)
	return (needed[(len(needed)-1)/2] + needed[len(needed)/2]) / 2
}

// estimate is a ratio, with the standard deviation of its logarithm.
type estimate struct{ value, logSD float64 }

// bootstrap estimates a figure of some mean curves, over the seeds of those that kept them.
func bootstrap(figure func(means [][]float64) float64, curves ...Curve) estimate {
	rng := rand.New(rand.NewPCG(1, 1))
	means, logs := make([][]float64, len(curves)), make([]float64, 400)
	for i := range logs {
		for j, c := range curves {
			means[j] = c.resample(rng)
		}
		logs[i] = math.Log(figure(means))
	}
	for j, c := range curves {
		means[j] = c.Mean
	}
	return estimate{figure(means), stat.StdDev(logs, nil)}
}

// geometricMean combines independent estimates.
func geometricMean(estimates []estimate) estimate {
	var logs, variance float64
	for _, e := range estimates {
		logs += math.Log(e.value)
		variance += square(e.logSD)
	}
	n := float64(len(estimates))
	return estimate{math.Exp(logs / n), math.Sqrt(variance) / n}
}

func (e estimate) String() string { return fmt.Sprintf("%.2f ± %.2f", e.value, e.value*e.logSD) }
