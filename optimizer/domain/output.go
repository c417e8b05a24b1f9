package domain

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// Objective is what is wanted of an [Output]. The empty one wants nothing.
type Objective string

// The objectives.
const (
	Minimize Objective = "minimize"
	Maximize Objective = "maximize"
	Target   Objective = "target"
)

// Output is something that an experiment measures.
type Output struct {
	Key       string
	Objective Objective
	Target    float64
	// Min and Max are limits that a good result keeps.
	Min, Max *float64
	// Valid is the range outside which a value cannot be a measurement.
	Valid *[2]float64
	// Column is what tables call the output, if not Key.
	Unit, Column string
}

// Loss turns a measurement into a number for which lower is better. It is 0 for
// an output that has no objective.
func (o Output) Loss(y float64) float64 {
	switch o.Objective {
	case Minimize:
		return y
	case Maximize:
		return -y
	case Target:
		return math.Abs(y - o.Target)
	}
	return 0
}

// Worst returns the least wanted of some values: that with the highest loss or,
// without an objective, one that clearly breaks a limit.
func (o Output) Worst(values []float64) float64 {
	lo, hi := slices.Min(values), slices.Max(values)
	switch {
	case o.Objective != "":
		return slices.MaxFunc(values, func(a, b float64) int { return cmp.Compare(o.Loss(a), o.Loss(b)) })
	case o.Max != nil:
		return max(hi, *o.Max) + hi - lo
	case o.Min != nil:
		return min(lo, *o.Min) - (hi - lo)
	}
	return values[0]
}

// Judged reports whether a run is judged by the output: it has an objective or a limit.
func (o Output) Judged() bool { return o.Objective != "" || o.Limited() }

// Limited reports whether the output has a Min or a Max.
func (o Output) Limited() bool { return o.Min != nil || o.Max != nil }

// Keeps reports whether y is within Min and Max. Like a constraint it overlooks
// rounding error, so that a cost of 0.1 + 0.2 keeps a Max of 0.3.
func (o Output) Keeps(y float64) bool {
	const rounding = 5 * sumError
	return (o.Min == nil || y >= *o.Min-rounding*math.Abs(*o.Min)) && (o.Max == nil || y <= *o.Max+rounding*math.Abs(*o.Max))
}

// CheckValue refuses what cannot be a measurement of this output.
func (o Output) CheckValue(y float64) error {
	if !finite(y) {
		return fmt.Errorf("%s is %v, which is not a finite number", o.Key, y)
	}
	if o.Valid != nil && (y < o.Valid[0] || y > o.Valid[1]) {
		return fmt.Errorf("%s is %s, outside its valid range %s to %s", o.Key, show(y), show(o.Valid[0]), show(o.Valid[1]))
	}
	return nil
}

func (o Output) check() error {
	switch {
	case o.Objective != "" && o.Objective != Minimize && o.Objective != Maximize && o.Objective != Target:
		return fmt.Errorf("objective %q is not minimize, maximize or target", o.Objective)
	case !finite(o.Target):
		return errors.New("target must be a finite number")
	case o.Min != nil && o.Max != nil && *o.Min > *o.Max:
		return fmt.Errorf("min %s is above max %s", show(*o.Min), show(*o.Max))
	case o.Valid == nil:
		return nil
	case o.Valid[0] > o.Valid[1]:
		return fmt.Errorf("valid starts at %s, above its end %s", show(o.Valid[0]), show(o.Valid[1]))
	case o.Min != nil && *o.Min > o.Valid[1], o.Max != nil && *o.Max < o.Valid[0]:
		return errors.New("no valid value keeps min and max")
	}
	return nil
}
