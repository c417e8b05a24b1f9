package beacon

import (
	"errors"
	"fmt"
	"slices"

	"labagent/optimizer"
	"labagent/optimizer/domain"
)

// batchCheck checks the points of one batch, sets their Source, and gathers all its faults.
type batchCheck struct {
	*Beacon
	source string
	batch  []optimizer.Suggestion
	seen   map[string]bool
	faults []error
}

func (b *Beacon) newBatchCheck(source string) *batchCheck {
	return &batchCheck{Beacon: b, source: source, seen: map[string]bool{}}
}

// add takes the next suggestion, or the reason why it could not be read.
func (v *batchCheck) add(s optimizer.Suggestion, err error) {
	if err == nil {
		s.Point, err = v.check(s)
	}
	s.Source = v.source
	v.batch = append(v.batch, s)
	if err != nil {
		v.faults = append(v.faults, fmt.Errorf("suggestion %d: %w", len(v.batch), err))
	}
}

func (v *batchCheck) check(s optimizer.Suggestion) (domain.Point, error) {
	d := v.setup.Domain
	if len(s.Point) != len(d.Inputs) {
		return nil, fmt.Errorf("it has %d values for %d inputs", len(s.Point), len(d.Inputs))
	}
	p := d.Tidy(slices.Clone(s.Point))
	if err := d.Check(p); err != nil {
		return nil, err
	}
	key := p.Key()
	if !s.Replicate && (v.seen[key] || v.history.Taken(p)) {
		return nil, fmt.Errorf("%s repeats a point that is already tried, pending or in this batch", compact(d.Values(p)))
	}
	v.seen[key] = true
	return p, nil
}

func (v *batchCheck) finish() ([]optimizer.Suggestion, error) {
	if len(v.faults) > 0 {
		return nil, errors.Join(v.faults...)
	}
	if d := v.setup.Domain; len(d.SameInBatch) > 0 {
		var points []domain.Point
		for _, s := range v.batch {
			points = append(points, s.Point)
		}
		if err := d.CheckBatch(points); err != nil {
			return nil, err
		}
	}
	return v.batch, nil
}
