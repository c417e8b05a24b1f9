package bench

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/gonum/stat"

	"labagent/optimizer"
	"labagent/optimizer/domain"
)

// Case is one situation in which the next suggestion is timed.
type Case struct {
	Name    string
	problem Problem
	results int // so far, in the middle of the rounds
	batch   int
	// rounds is how many times labagent is timed. It refits on a schedule, so
	// the main cases span a fifth of the results, for refits to be included.
	rounds int
	// peerRounds is the same for the peers, which refit every time; 0 leaves them out.
	peerRounds int
	// offline times the command suggest, from start to exit.
	offline bool
}

// Cases returns all that [Time] can measure.
func Cases() []Case {
	six := noisyHartmann()
	wide := six
	wide.inputs, wide.instance = box(30, 0, 1), mirrored(30, hartmann6)
	four := six
	four.outputs, four.instance = minimize("y1", "y2", "y3", "y4"), func(rng *rand.Rand) truth {
		a, b, c, d := mirrored(6, face)(rng), mirrored(6, face)(rng), mirrored(6, ridge)(rng), mirrored(6, ridge)(rng)
		return func(x domain.Point) []float64 { return slices.Concat(a(x), b(x), c(x), d(x)) }
	}
	library := six
	library.candidates = make([]domain.Point, 100_000)
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range library.candidates {
		library.candidates[i] = uniform(rng, 6, 0, 1)
	}
	spectrum := Problem{inputs: box(6, 0, 1), outputs: minimize("distance"), noise: gaussian(0.3), measured: []string{"a", "b", "c", "d", "e", "f"},
		formulas: map[string]string{"distance": "sqrt((a - want_a)^2 + (b - want_b)^2 + (c - want_c)^2 + (d - want_d)^2 + (e - want_e)^2 + (f - want_f)^2)"},
		instance: sixDyes, prepare: func(l *laboratory) { l.want(uniform(l.rng, 6, 0.1, 0.9)) }}
	related := kin("decoy6", 6, hillAndDecoy)[0].series.cold
	related.Budget = 100
	front := Problem{inputs: box(3, 0, 1), outputs: minimize("cost", "waste"), instance: fixed(allOnTheFront)}
	return []Case{
		{Name: "results_50", problem: six, results: 50, batch: 1, rounds: 20, peerRounds: 20},
		{Name: "results_200", problem: six, results: 200, batch: 1, rounds: 40, peerRounds: 10},
		{Name: "results_1000", problem: six, results: 1000, batch: 1, rounds: 200, peerRounds: 4},
		{Name: "batch_8", problem: six, results: 100, batch: 8, rounds: 6, peerRounds: 2},
		{Name: "batch_96", problem: six, results: 500, batch: 96, rounds: 1},
		{Name: "batch_384", problem: six, results: 500, batch: 384, rounds: 1},
		{Name: "measurements_6", problem: spectrum, results: 50, batch: 1, rounds: 20, peerRounds: 4},
		{Name: "earlier_10", problem: related.learning(10), results: 50, batch: 1, rounds: 20, peerRounds: 4},
		{Name: "front_100", problem: front, results: 100, batch: 1, rounds: 20},
		{Name: "front_1000", problem: front, results: 1000, batch: 1, rounds: 20},
		{Name: "front_10000", problem: front, results: 10_000, batch: 1, rounds: 4},
		{Name: "objectives_4", problem: four, results: 50, batch: 1, rounds: 10, peerRounds: 2},
		{Name: "inputs_30", problem: wide, results: 200, batch: 1, rounds: 40, peerRounds: 4},
		{Name: "candidates_100000", problem: library, results: 200, batch: 1, rounds: 40, peerRounds: 4},
		{Name: "pruning", problem: blend8(), results: 50, batch: 1, rounds: 20, peerRounds: 4},
		{Name: "suggest", problem: six, results: 200, batch: 4, rounds: 3, offline: true},
	}
}

// sixDyes gives the light that they let through in six bands, each absorbing most in its own.
func sixDyes(*rand.Rand) truth {
	return func(x domain.Point) (light []float64) {
		for band := range 6 {
			var absorbance float64
			for dye, amount := range x {
				absorbance += 0.8 * amount / (1 + square(float64(band-dye)))
			}
			light = append(light, 255*math.Pow(10, -absorbance))
		}
		return light
	}
}

// allOnTheFront has no point that is better than another in both outputs.
func allOnTheFront(x domain.Point) []float64 {
	cost := 0.5*x[0] + 0.3*x[1] + 0.2*x[2]
	return []float64{cost, 1 - math.Sqrt(cost)}
}

// cost is what a case took. The zero cost means that it was not run.
type cost struct {
	rounds    []float64 // milliseconds
	kilobytes int64     // peak resident memory
}

func (c cost) mean() float64 { return stat.Mean(c.rounds, nil) }

// Time measures the labagent binary, and then each peer, on every case, one at a
// time on all cores, and writes a Markdown table.
func Time(ctx context.Context, w io.Writer, cases []Case, binary, python string, peers []string) error {
	rows := [][]string{slices.Concat([]string{"case", "results", "batch", "mean", "slowest", "peak memory"}, peers)}
	versions := make([]string, len(peers))
	for _, c := range cases {
		setup, err := c.problem.open(1).setup(ctx)
		if err != nil {
			return err
		}
		ours, err := c.timeAgent(ctx, setup, binary)
		if err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		row := []string{c.Name, fmt.Sprint(c.results), fmt.Sprint(c.batch), fmt.Sprintf("%.1f ms", ours.mean()),
			fmt.Sprintf("%.0f ms", slices.Max(ours.rounds)), fmt.Sprintf("%d MB", ours.kilobytes>>10)}
		for i, name := range peers {
			peer, err := NewPeer(ctx, name, python, 1, runtime.GOMAXPROCS(0)) // afresh, for its peak memory
			if err != nil {
				return err
			}
			theirs, err := c.timePeer(ctx, setup, peer.Contender)
			if peer.Close(); err != nil {
				return fmt.Errorf("%s on %s: %w", name, c.Name, err)
			}
			cell := absent
			if theirs.rounds != nil {
				cell = fmt.Sprintf("%.0f ms (%.1f×), %d MB", theirs.mean(), theirs.mean()/ours.mean(), theirs.kilobytes>>10)
			}
			row, versions[i] = append(row, cell), peer.Version
		}
		fmt.Fprintln(os.Stderr, row)
		rows = append(rows, row)
	}
	writeTable(w, rows)
	fmt.Fprintf(w, "- %s/%s, %d cores, %s\n", runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), runtime.Version())
	for i, name := range peers {
		fmt.Fprintf(w, "- %s: %s\n", name, versions[i])
	}
	return nil
}

// turn hands over results, and returns the next batch.
type turn func([]optimizer.Result) ([]domain.Point, error)

// scatter measures n random points, the same for every contender.
func (l *laboratory) scatter(n int) ([]optimizer.Result, error) {
	results := make([]optimizer.Result, n)
	for i := range results {
		x, err := l.domain.Draw(l.rng, nil)
		if err != nil {
			return nil, err
		}
		results[i] = l.measure(x)
	}
	return results, nil
}

// timeRounds gives earlier data in a first turn, which is not timed, and then
// times each turn from a batch's results to the next batch.
func (c Case) timeRounds(rounds int, next turn) ([]float64, error) {
	lab := c.problem.open(1)
	results, err := lab.scatter(c.results - (rounds+1)*c.batch/2)
	if err != nil {
		return nil, err
	}
	var times []float64
	for range rounds + 1 {
		start := time.Now()
		batch, err := next(results)
		if err != nil {
			return nil, err
		}
		if len(batch) != c.batch {
			return nil, fmt.Errorf("asked for %d points, got %d", c.batch, len(batch))
		}
		times, results = append(times, milliseconds(time.Since(start))), nil
		for _, x := range batch {
			results = append(results, lab.measure(x))
		}
	}
	return times[1:], nil
}

func (c Case) timePeer(ctx context.Context, setup optimizer.Setup, peer Contender) (spent cost, err error) {
	if c.peerRounds == 0 || peer.CanState != nil && !peer.CanState(c.problem) {
		return cost{}, nil
	}
	o, err := peer.Type.New(setup)
	if err != nil {
		return cost{}, err
	}
	defer o.(io.Closer).Close()
	spent.rounds, err = c.timeRounds(c.peerRounds, func(results []optimizer.Result) (points []domain.Point, err error) {
		o.Report(results...)
		batch, err := o.Sample(ctx, c.batch)
		for _, s := range batch {
			points = append(points, s.Point)
			spent.kilobytes, err = strconv.ParseInt(s.Note, 10, 64)
		}
		return points, err
	})
	return spent, err
}
