// Package optimizertest checks an optimizer against the contract of package
// optimizer. Call [Check] from a test, as with testing/fstest.
package optimizertest

import (
	"errors"
	"fmt"

	"labagent/optimizer"
	"labagent/optimizer/domain"
)

// Check runs an optimizer through short campaigns, and returns each way in which
// it broke the contract. It tries batches, reports out of order and corrected,
// points that the optimizer did not propose, withdrawals, a used-up space, and
// restarts. Params, which may be nil, replace the type's defaults.
//
// All inputs have steps or values, and there are no constraints: see [CheckConstraints].
func Check(kind optimizer.Type, params optimizer.Params) error {
	if err := kind.Params.Validate(); err != nil {
		return err
	}
	d, err := domain.New([]domain.Input{
		{Key: "ml", Type: domain.Continuous, Lo: 0.1, Hi: 0.4, Step: 0.1},
		{Key: "minutes", Type: domain.Discrete, Values: []float64{5, 10, 30}},
		{Key: "base", Type: domain.Categorical, Names: []string{"KOH", "NaOH"}},
	}, []domain.Output{{Key: "loss", Objective: domain.Minimize}}, nil, nil)
	if err != nil {
		return err
	}
	var faults []error
	for _, scenario := range []struct {
		name string
		run  func(*campaign) error
	}{
		{"batches until the space is used up", exhaust},
		{"points from elsewhere", foreign},
		{"withdrawals", withdraw},
		{"restarts", restart},
	} {
		c := &campaign{kind: kind, params: params, domain: d, seed: 1, verify: d.CheckBatch}
		if err := c.run(scenario.run); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", scenario.name, err))
		}
	}
	return errors.Join(faults...)
}

// CheckConstraints asks for so many suggestions in all, in batches, over one
// [Problem] after another, and returns the first that its checker refuses. If the
// optimizer's New refuses a problem with continuous inputs, it gets a stepped one.
func CheckConstraints(kind optimizer.Type, params optimizer.Params, suggestions int) error {
	const perProblem = 20
	for seed := uint64(0); suggestions > 0; seed++ {
		p := NewProblem(seed, seed%4 == 0)
		c, err := newProblemCampaign(kind, params, p, seed)
		if err == nil && c.run(func(*campaign) error { return nil }) != nil {
			p = NewProblem(seed, true)
			c, err = newProblemCampaign(kind, params, p, seed)
		}
		if err == nil {
			err = c.run(func(c *campaign) error { return c.measureUpTo(min(suggestions, perProblem), p.Witness) })
		}
		if err != nil {
			return fmt.Errorf("problem %d: %w\n%v", seed, err, p)
		}
		suggestions -= len(c.results)
	}
	return nil
}

func newProblemCampaign(kind optimizer.Type, params optimizer.Params, p *Problem, seed uint64) (*campaign, error) {
	d, err := p.Domain()
	verify := func(batch []domain.Point) error { return errors.Join(p.Verify(batch...), d.CheckBatch(batch)) }
	return &campaign{kind: kind, params: params, domain: d, seed: seed, verify: verify}, err
}

// measureUpTo runs so many experiments, or all there are, among which must be the witness.
func (c *campaign) measureUpTo(runs int, witness domain.Point) error {
	for len(c.results) < runs {
		ids, err := c.sample(min(1+c.rng.IntN(3), runs-len(c.results)))
		if errors.Is(err, optimizer.ErrExhausted) && c.taken(witness) {
			return nil
		}
		if err != nil {
			return err
		}
		c.finish(ids...)
	}
	return nil
}

// exhaust expects every free cell exactly once, while results lag a batch behind.
func exhaust(c *campaign) error {
	var pending []int
	for {
		free := 0
		for p := range c.domain.Cells(false) {
			if !c.taken(p) {
				free++
			}
		}
		ids, err := c.sample(5)
		switch {
		case free == 0 && errors.Is(err, optimizer.ErrExhausted):
			return nil
		case err != nil:
			return fmt.Errorf("with %d points free: %w", free, err)
		}
		c.finish(pending...)
		pending = ids
	}
}

func foreign(c *campaign) error {
	c.finish(
		c.begin(domain.Point{0.1, 5, 0}), c.begin(domain.Point{0.1, 5, 0}), // a replicate
		c.begin(domain.Point{0.4, 30, 1}),
		c.begin(domain.Point{0.25, 7, 0}), c.begin(domain.Point{9, 5, -1}), // outside the domain
	)
	c.begin(domain.Point{0.2, 10, 1})
	c.update(2, optimizer.Withdrawn) // the point stays taken by its replicate
	return exhaust(c)
}

func withdraw(c *campaign) error {
	if err := exhaust(c); err != nil {
		return err
	}
	for _, id := range []int{17, 2, len(c.results)} {
		c.update(id, optimizer.Withdrawn)
	}
	return exhaust(c)
}

// restart expects a new optimizer that hears only the latest reports, in another
// order, to propose what the old one does.
func restart(c *campaign) error {
	for range 7 {
		second, err := c.restarted()
		if err != nil {
			return err
		}
		ids, err := c.sample(2)
		if err != nil {
			return errors.Join(err, closeOptimizer(second.optimizer))
		}
		_, err = second.sample(2)
		if err = errors.Join(err, closeOptimizer(second.optimizer)); err != nil {
			return fmt.Errorf("after a restart: %w", err)
		}
		if was, is := c.points(ids[0]), second.points(ids[0]); was != is && !c.external && !second.external {
			return fmt.Errorf("the next points are %s, but %s after a restart", was, is)
		}
		c.finish(ids[len(ids)-1])
		statuses := []optimizer.Status{optimizer.Measured, optimizer.Measured, optimizer.Failed, optimizer.Withdrawn}
		if id := 1 + c.rng.IntN(len(c.results)); c.results[id-1].Status != optimizer.Withdrawn {
			c.update(id, statuses[c.rng.IntN(len(statuses))])
		}
	}
	return nil
}
