package optimizertest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"

	"labagent/optimizer"
	"labagent/optimizer/domain"
)

// campaign plays the agent's part, and checks every batch that it is given.
type campaign struct {
	kind   optimizer.Type
	params optimizer.Params
	domain *domain.Domain
	seed   uint64
	verify func([]domain.Point) error

	optimizer optimizer.Optimizer
	rng       *rand.Rand
	results   []optimizer.Result // run i is at i-1
	state     json.RawMessage    // as it was after the last sample
	external  bool               // the last batch depended on the world outside
}

func (c *campaign) run(scenario func(*campaign) error) error {
	if err := c.start(); err != nil {
		return err
	}
	return errors.Join(scenario(c), closeOptimizer(c.optimizer))
}

func (c *campaign) start() error {
	params, err := c.kind.Params.Apply(nil, c.params)
	if err != nil {
		return err
	}
	c.rng = rand.New(rand.NewPCG(c.seed, uint64(len(c.results))))
	c.optimizer, err = c.kind.New(optimizer.Setup{Domain: c.domain, Seed: c.seed, Params: params})
	return err
}

func closeOptimizer(o optimizer.Optimizer) error {
	if closer, ok := o.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// restarted returns a copy of the campaign with a new optimizer, brought up to date.
func (c *campaign) restarted() (*campaign, error) {
	second := *c
	second.results = slices.Clone(c.results)
	if err := second.start(); err != nil {
		return nil, err
	}
	if s, ok := second.optimizer.(optimizer.Stateful); ok && c.state != nil {
		if err := s.Restore(c.state); err != nil {
			return nil, errors.Join(err, closeOptimizer(second.optimizer))
		}
	}
	for _, i := range second.rng.Perm(len(c.results)) {
		second.report(i + 1)
	}
	return &second, nil
}

// sample takes a batch, and reports it as pending.
func (c *campaign) sample(n int) (ids []int, err error) {
	batch, err := c.optimizer.Sample(context.Background(), n)
	if err != nil {
		return nil, err
	}
	if len(batch) == 0 || len(batch) > n {
		return nil, fmt.Errorf("asked for %d points, got %d and no error", n, len(batch))
	}
	if s, ok := c.optimizer.(optimizer.Stateful); ok {
		if c.state, err = s.State(); err != nil {
			return nil, err
		}
	}
	points := make([]domain.Point, len(batch))
	for i, s := range batch {
		points[i] = s.Point
	}
	if err := c.verify(points); err != nil {
		return nil, err
	}
	for _, p := range points {
		if c.taken(p) {
			return nil, fmt.Errorf("%v was proposed again", p)
		}
		ids = append(ids, c.begin(p))
	}
	c.external = slices.ContainsFunc(batch, func(s optimizer.Suggestion) bool { return s.External })
	return ids, nil
}

func (c *campaign) taken(p domain.Point) bool {
	return slices.ContainsFunc(c.results, func(r optimizer.Result) bool {
		return r.Status != optimizer.Withdrawn && slices.Equal(r.Point, p)
	})
}

// points writes out the points of the runs from an id on.
func (c *campaign) points(from int) string {
	var points []domain.Point
	for _, r := range c.results[from-1:] {
		points = append(points, r.Point)
	}
	return fmt.Sprint(points)
}

func (c *campaign) begin(p domain.Point) (id int) {
	id = len(c.results) + 1
	c.results = append(c.results, optimizer.Result{ID: id, Status: optimizer.Pending, Point: c.domain.Tidy(p)})
	c.report(id)
	return id
}

// finish ends runs in reverse order. Every seventh fails.
func (c *campaign) finish(ids ...int) {
	for _, id := range slices.Backward(ids) {
		if id%7 == 0 {
			c.update(id, optimizer.Failed)
		} else {
			c.update(id, optimizer.Measured)
		}
	}
}

// update reports a run's new status. A measurement is a noisy bowl.
func (c *campaign) update(id int, status optimizer.Status) {
	r := &c.results[id-1]
	r.Status, r.Outputs = status, nil
	if status == optimizer.Measured {
		loss := 0.01 * c.rng.NormFloat64()
		for j, in := range c.domain.Inputs {
			off := (r.Point[j]-in.Lo)/(in.Hi-in.Lo) - 0.6
			loss += off * off
		}
		r.Outputs = map[string]float64{"loss": loss}
	}
	c.report(id)
}

func (c *campaign) report(id int) { c.optimizer.Report(c.results[id-1]) }
