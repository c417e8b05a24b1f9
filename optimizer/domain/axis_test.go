package domain_test

import (
	"slices"
	"testing"

	"labagent/optimizer/domain"
)

func TestOuterLevelsAreTheDecimalsAsWritten(t *testing.T) {
	for _, c := range []struct {
		lo, hi, step float64
		want         []float64
	}{
		{0.1, 1, 0.1, []float64{0.1, 1, 0.2, 0.9, 0.3, 0.8}},
		{-0.3, 0.35, 0.15, []float64{-0.3, 0.3, -0.15, 0.15, 0, 0}},
		{1, 2, 1, []float64{1, 2, 2, 1}},
	} {
		in := domain.Input{Type: domain.Continuous, Lo: c.lo, Hi: c.hi, Step: c.step}
		if got := in.OuterLevels(2); !slices.Equal(got, c.want) {
			t.Errorf("%v to %v by %v: got %v, want %v", c.lo, c.hi, c.step, got, c.want)
		}
	}
}
