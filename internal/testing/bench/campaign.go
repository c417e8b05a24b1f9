package bench

import (
	"context"
	"fmt"
	"sync"
	"time"

	"labagent/optimizer"
	"labagent/optimizer/beacon"
)

// Contender is an optimizer under test.
type Contender struct {
	Name   string
	Type   optimizer.Type
	Params optimizer.Params
	// Version names the libraries behind a peer.
	Version string
	// CanState, if set, tells the problems that it can be given.
	CanState func(Problem) bool
}

// Run plays one campaign for each of the seeds first, first+1, ..., on so many
// workers. The curve has no seeds if the contender cannot state the problem.
func Run(ctx context.Context, p Problem, c Contender, first uint64, seeds, workers int) (Curve, error) {
	if _, err := p.domain(); err != nil || c.CanState != nil && !c.CanState(p) {
		return Curve{}, err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	campaigns := make([]campaign, seeds)
	slots := make(chan struct{}, workers)
	var group sync.WaitGroup
	for i := range seeds {
		slots <- struct{}{}
		group.Go(func() {
			defer func() { <-slots }()
			var err error
			if campaigns[i], err = play(ctx, p, c, first+uint64(i)); err != nil {
				fail(fmt.Errorf("%s on %s, seed %d: %w", c.Name, p.Name, first+uint64(i), err))
			}
		})
	}
	group.Wait()
	if err := context.Cause(ctx); err != nil {
		return Curve{}, err
	}
	curve := Curve{Seeds: seeds, Version: c.Version}
	for _, played := range campaigns {
		curve.Runs = append(curve.Runs, played.scores)
		curve.Milliseconds += milliseconds(played.spent) / float64(seeds*p.Budget)
		curve.Crowded += float64(played.crowded) / float64(seeds*p.Budget)
	}
	curve.Mean = meanOf(curve.Runs)
	return curve, nil
}

func milliseconds(t time.Duration) float64 { return t.Seconds() * 1000 }

// campaign is what came of playing one seed.
type campaign struct {
	results []optimizer.Result
	scores  []float64     // after each experiment
	spent   time.Duration // on choosing them
	crowded int           // the points with a near-copy in their batch
}

// play goes through Beacon, as the agent does, so every point is checked.
func play(ctx context.Context, p Problem, c Contender, seed uint64) (played campaign, err error) {
	lab := p.open(seed)
	setup, err := lab.setup(ctx)
	if err != nil {
		return played, err
	}
	setup.Params = c.Params
	o, err := beacon.New(c.Type, setup)
	if err != nil {
		return played, err
	}
	defer o.Close()
	for len(played.scores) < p.Budget {
		start := time.Now()
		batch, err := o.Sample(ctx, min(max(p.Batch, 1), p.Budget-len(played.scores)))
		if err != nil {
			return played, err
		}
		played.spent += time.Since(start)
		played.crowded += nearCopies(lab.domain, batch)
		for _, s := range batch {
			result := lab.measure(s.Point)
			result.Source = s.Source
			o.Report(result)
			played.results, played.scores = append(played.results, result), append(played.scores, lab.score(lab.seen))
		}
	}
	return played, nil
}
