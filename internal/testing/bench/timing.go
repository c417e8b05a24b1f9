package bench

import (
	"context"
	"fmt"
	"io"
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
	return []Case{
		{Name: "results_50", problem: six, results: 50, batch: 1, rounds: 20, peerRounds: 20},
		{Name: "results_200", problem: six, results: 200, batch: 1, rounds: 40, peerRounds: 10},
		{Name: "results_1000", problem: six, results: 1000, batch: 1, rounds: 200, peerRounds: 4},
		{Name: "batch_8", problem: six, results: 100, batch: 8, rounds: 6, peerRounds: 2},
		{Name: "batch_96", problem: six, results: 300, batch: 96, rounds: 2},
		{Name: "objectives_4", problem: four, results: 50, batch: 1, rounds: 10, peerRounds: 2},
		{Name: "inputs_30", problem: wide, results: 200, batch: 1, rounds: 40, peerRounds: 4},
		{Name: "candidates_100000", problem: library, results: 200, batch: 1, rounds: 40, peerRounds: 4},
		{Name: "pruning", problem: blend8(), results: 50, batch: 1, rounds: 20, peerRounds: 4},
		{Name: "suggest", problem: six, results: 200, batch: 4, rounds: 3, offline: true},
	}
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
		d, err := c.problem.domain()
		if err != nil {
			return err
		}
		ours, err := c.timeAgent(ctx, d, binary)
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
			theirs, err := c.timePeer(ctx, d, peer.Contender)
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

// earlier measures n random points, the same for every contender.
func earlier(lab *laboratory, d *domain.Domain, n int) ([]optimizer.Result, error) {
	results := make([]optimizer.Result, n)
	for i := range results {
		x, err := d.Draw(lab.rng, nil)
		if err != nil {
			return nil, err
		}
		results[i] = lab.measure(x)
	}
	return results, nil
}

// timeRounds gives earlier data in a first turn, which is not timed, and then
// times each turn from a batch's results to the next batch.
func (c Case) timeRounds(d *domain.Domain, rounds int, next turn) ([]float64, error) {
	lab := c.problem.open(1)
	results, err := earlier(lab, d, c.results-rounds*c.batch/2)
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

func (c Case) timePeer(ctx context.Context, d *domain.Domain, peer Contender) (spent cost, err error) {
	if c.peerRounds == 0 || peer.CanState != nil && !peer.CanState(d) {
		return cost{}, nil
	}
	o, err := peer.Type.New(optimizer.Setup{Domain: d, Seed: 1})
	if err != nil {
		return cost{}, err
	}
	defer o.(io.Closer).Close()
	spent.rounds, err = c.timeRounds(d, c.peerRounds, func(results []optimizer.Result) (points []domain.Point, err error) {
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
