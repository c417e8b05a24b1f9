package domain

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"labagent/spec"
)

// Type is the kind of an [Input].
type Type string

// The kinds of input.
const (
	Continuous  Type = "continuous"
	Discrete    Type = "discrete"
	Categorical Type = "categorical"
)

// Input is something that an experiment varies.
type Input struct {
	Key  string
	Type Type
	// Lo and Hi bound a continuous input. For the other types [New] sets them
	// to the least and greatest value or index.
	Lo, Hi float64
	// Step, unless 0, limits a continuous input to Lo + k·Step.
	Step float64
	// AllowZero adds 0 to the range: an ingredient is absent, or at least Lo.
	AllowZero bool
	// Log says that ratios matter and not differences.
	Log bool
	// Resolution, unless 0, says that the device's format carries only its
	// multiples. It is a fine step for a continuous input that has no Step.
	Resolution float64
	// Values are those of a discrete input. [New] sorts them.
	Values []float64
	// Names are those of a categorical input.
	Names []string
	// Descriptors, if any, hold a row of numbers for each name.
	Descriptors [][]float64
	// Fields, if any, hold what formulas read as KEY.FIELD: by field, a value for each name.
	Fields map[string]spec.Values
	// Column is what tables call the input, if not Key.
	Unit, Column string
}

// maxSteps keeps neighbouring steps well clear of each other's rounding error.
const maxSteps = 1e12

// normalized returns the input as a [Domain] holds it, or what is wrong with it.
func (in Input) normalized() (Input, error) {
	switch in.Type {
	case Continuous:
		in.AllowZero = in.AllowZero && in.Lo != 0
		if in.Step != 0 || max(-in.Lo, in.Hi) > maxSteps*in.Resolution {
			in.Resolution = 0
		}
		return in, in.checkRange()
	case Discrete:
		in.Values = slices.Sorted(slices.Values(in.Values))
		if err := checkList(in.Values); err != nil {
			return in, err
		}
		in.Lo, in.Hi = in.Values[0], in.Values[len(in.Values)-1]
		in.Step, in.Resolution, in.AllowZero = 0, 0, false
		if !finite(in.Values...) {
			return in, errors.New("values must be finite numbers")
		}
		if in.Log && in.Lo <= 0 {
			return in, errors.New("a log scale needs values above 0")
		}
		return in, nil
	case Categorical:
		in.Lo, in.Hi = 0, float64(len(in.Names)-1)
		in.Step, in.Resolution, in.AllowZero, in.Log = 0, 0, false, false
		if err := checkList(in.Names); err != nil {
			return in, err
		}
		return in, in.checkDescriptors()
	}
	return in, fmt.Errorf("type %q is not continuous, discrete or categorical", in.Type)
}

func (in Input) checkRange() error {
	switch {
	case !finite(in.Lo, in.Hi, in.Hi-in.Lo, in.Step, in.Resolution):
		return errors.New("bounds and step must be finite numbers")
	case in.Lo > in.Hi:
		return fmt.Errorf("the lower bound %s is above the upper bound %s", show(in.Lo), show(in.Hi))
	case in.Step < 0 || in.Resolution < 0:
		return errors.New("step must be above 0")
	case in.Lo < in.Hi && in.Step > (in.Hi-in.Lo)*(1+1e-9):
		return fmt.Errorf("step %s is wider than the bounds %s to %s", show(in.Step), show(in.Lo), show(in.Hi))
	case in.Step > 0 && max(-in.Lo, in.Hi) > maxSteps*in.Step:
		return fmt.Errorf("step %s is too fine for these bounds; leave it out", show(in.Step))
	case in.Log && in.Lo <= 0:
		return errors.New("a log scale needs a lower bound above 0 (allow_zero adds 0 itself)")
	case in.AllowZero && in.Lo < 0:
		return errors.New("allow_zero needs a lower bound above 0: the least amount that can be dispensed")
	case in.Resolution > 0 && newLattice(in).count < 1:
		return fmt.Errorf("the device takes only multiples of %s, and none lies between %s and %s",
			show(in.Resolution), show(in.Lo), show(in.Hi))
	}
	return nil
}

func (in Input) checkDescriptors() error {
	if len(in.Descriptors) > 0 && len(in.Descriptors) != len(in.Names) {
		return fmt.Errorf("%d rows of descriptors for %d names", len(in.Descriptors), len(in.Names))
	}
	for i, row := range in.Descriptors {
		if len(row) != len(in.Descriptors[0]) || !finite(row...) {
			return fmt.Errorf("the descriptors of %q must be %d finite numbers", in.Names[i], len(in.Descriptors[0]))
		}
	}
	return nil
}

func checkList[T comparable](values []T) error {
	if len(values) == 0 {
		return errors.New("needs at least one value")
	}
	seen := make(map[T]bool, len(values))
	for _, v := range values {
		if seen[v] {
			return fmt.Errorf("the value %v is listed twice", v)
		}
		seen[v] = true
	}
	return nil
}

func finite(xs ...float64) bool {
	return !slices.ContainsFunc(xs, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
}
