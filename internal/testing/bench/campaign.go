package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"labagent/optimizer"
	"labagent/optimizer/beacon"
	"labagent/optimizer/domain"
)

// Contender is an optimizer under test.
type Contender struct {
	Name   string
	Type   optimizer.Type
	Params optimizer.Params
	// Version names the libraries behind a peer.
	Version string
	// CanState, if set, tells the domains that it can be given.
	CanState func(*domain.Domain) bool
}

// Run plays one campaign for each of the seeds first, first+1, ..., on so many
// workers. The curve has no seeds if the contender cannot state the problem.
func Run(ctx context.Context, p Problem, c Contender, first uint64, seeds, workers int) (Curve, error) {
	d, err := p.domain()
	if err != nil || c.CanState != nil && !c.CanState(d) {
		return Curve{}, err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	runs, spent := make([][]float64, seeds), make([]time.Duration, seeds)
	slots := make(chan struct{}, workers)
	var group sync.WaitGroup
	for i := range seeds {
		slots <- struct{}{}
		group.Go(func() {
			defer func() { <-slots }()
			var err error
			if runs[i], spent[i], err = play(ctx, p, d, c, first+uint64(i)); err != nil {
				fail(fmt.Errorf("%s on %s, seed %d: %w", c.Name, p.Name, first+uint64(i), err))
			}
		})
	}
	group.Wait()
	if err := context.Cause(ctx); err != nil {
		return Curve{}, err
	}
	curve := Curve{Seeds: seeds, Mean: meanOf(runs), Runs: runs, Version: c.Version}
	for _, t := range spent {
		curve.Milliseconds += milliseconds(t) / float64(seeds*p.Budget)
	}
	return curve, nil
}

func milliseconds(t time.Duration) float64 { return t.Seconds() * 1000 }

// laboratory measures points of one instance of a problem.
type laboratory struct {
	Problem
	truth truth
	rng   *rand.Rand
	seen  [][]float64 // the noise-free outputs so far
}

func (p Problem) open(seed uint64) *laboratory {
	rng := rand.New(rand.NewPCG(seed, 0x62656e6368)) // a stream that no optimizer shares
	return &laboratory{Problem: p, truth: p.instance(rng), rng: rng}
}

func (l *laboratory) measure(x domain.Point) optimizer.Result {
	ys := l.truth(x)
	l.seen = append(l.seen, ys)
	outputs := map[string]float64{}
	for i, y := range ys {
		if l.noise != nil {
			y = l.noise(l.rng, y)
		}
		outputs[l.outputs[i].Key] = y
	}
	return optimizer.Result{ID: len(l.seen), Status: optimizer.Measured, Point: x, Outputs: outputs}
}

// play returns the score after each experiment, and the time spent choosing them.
// It goes through Beacon, as the agent does, so every point is checked.
func play(ctx context.Context, p Problem, d *domain.Domain, c Contender, seed uint64) (scores []float64, spent time.Duration, err error) {
	o, err := beacon.New(c.Type, optimizer.Setup{Domain: d, Seed: seed, Params: c.Params})
	if err != nil {
		return nil, 0, err
	}
	defer o.Close()
	lab := p.open(seed)
	for len(scores) < p.Budget {
		start := time.Now()
		batch, err := o.Sample(ctx, min(max(p.Batch, 1), p.Budget-len(scores)))
		if err != nil {
			return nil, 0, err
		}
		spent += time.Since(start)
		for _, s := range batch {
			result := lab.measure(s.Point)
			result.Source = s.Source
			o.Report(result)
			scores = append(scores, p.score(lab.seen))
		}
	}
	return scores, spent, nil
}
