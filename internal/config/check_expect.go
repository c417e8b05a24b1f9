package config

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"labagent/optimizer/domain"
	"labagent/spec"
)

// warnOfExpectations tells of each output whose expect has no value at some point.
func (c checker) warnOfExpectations() {
	gaps := c.protocol.gapsInExpect(c.protocol.Domain, c.protocol.Constants)
	for _, out := range c.draft.outputs {
		if gap := gaps[out.Key]; gap != nil {
			c.warn(out.node.Get("expect"), "%v", gap)
		}
	}
}

// warnOfCampaignsExpectations is for the gaps that only a campaign's own constants open.
func (l *loader) warnOfCampaignsExpectations(at spec.Node, p *Plan) {
	gaps, told := p.Protocol.gapsInExpect(p.Domain, p.Constants), p.Protocol.gapsInExpect(p.Protocol.Domain, p.Protocol.Constants)
	for _, key := range slices.Sorted(maps.Keys(gaps)) {
		if told[key] == nil {
			l.warn(at, "%v", gaps[key])
		}
	}
}

// gapsInExpect gives, by output, a point at which its expect has no value, if one is found.
func (p *Protocol) gapsInExpect(d *domain.Domain, constants spec.Values) map[string]error {
	if len(p.rough) == 0 {
		return nil
	}
	gaps := map[string]error{}
	for _, point := range trialPoints(d) {
		values := d.Values(point)
		maps.Copy(values, constants)
		for key, f := range p.rough {
			if _, err := f.Number(values); err != nil && gaps[key] == nil {
				if len(f.Names()) > 0 {
					err = fmt.Errorf("%w (%s)", err, values.List(f.Names()))
				}
				gaps[key] = fmt.Errorf("the expect of %s has no value at some points: %w", key, err)
			}
		}
	}
	return gaps
}

// trialPoints returns some feasible points. First come the ends of each
// input, since log(x) fails at 0 alone, where no draw would land.
func trialPoints(d *domain.Domain) (ends []domain.Point) {
	const draws = 32
	var drawn []domain.Point
	rng := rand.New(rand.NewPCG(0, 0))
	for range draws {
		point, err := d.Draw(rng, nil)
		if err != nil {
			return drawn // the constraints have a warning of their own
		}
		drawn = append(drawn, point)
	}
	for j := range d.Inputs {
		lo, hi := d.Range(j)
		for _, end := range []float64{lo, hi} {
			if point, ok := d.Nearest(drawn[0], map[int]float64{j: end}); ok {
				ends = append(ends, point)
			}
		}
	}
	return append(ends, drawn...)
}
