package beacon

import (
	"cmp"
	"errors"
	"fmt"

	"labagent/optimizer"
	"labagent/optimizer/domain"
)

// check returns a batch with its points made tidy and exact and their Source set, and all its
// faults. Unread holds, by position, why a suggestion could not be read.
func (b *Beacon) check(batch []optimizer.Suggestion, source string, unread map[int]error) (checked []optimizer.Suggestion, err error) {
	d, seen := b.setup.Domain, map[string]bool{}
	var points []domain.Point
	var faults []error
	for i, s := range batch {
		s.Point, s.Source = d.Tidy(s.Point), source
		if err := cmp.Or(unread[i], b.checkPoint(s, seen)); err != nil {
			faults = append(faults, fmt.Errorf("suggestion %d: %w", i+1, err))
		}
		seen[s.Point.Key()] = true
		checked, points = append(checked, s), append(points, s.Point)
	}
	if len(faults) == 0 && len(d.SameInBatch) > 0 {
		faults = append(faults, d.CheckBatch(points))
	}
	if err = errors.Join(faults...); err == nil {
		for i, p := range d.ExactBatch(points) {
			checked[i].Point = p
		}
	}
	return checked, err
}

func (b *Beacon) checkPoint(s optimizer.Suggestion, inBatch map[string]bool) error {
	d := b.setup.Domain
	if len(s.Point) != len(d.Inputs) {
		return fmt.Errorf("it has %d values for %d inputs", len(s.Point), len(d.Inputs))
	}
	if err := d.Check(s.Point); err != nil {
		return err
	}
	if !s.Replicate && (inBatch[s.Point.Key()] || b.history.Taken(s.Point)) {
		return fmt.Errorf("%s repeats a point that is already tried, pending or in this batch", compact(d.Values(s.Point)))
	}
	return nil
}
