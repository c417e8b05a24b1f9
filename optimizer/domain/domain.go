// Package domain describes what a campaign may try and what it wants: inputs,
// outputs and constraints. It holds the one feasibility check that every point
// passes, whatever its source, and the means to find points that pass it:
// rounding, drawing at random, and walking the grid.
//
// A Domain does not change once made, and is safe for concurrent use.
package domain

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// ErrExhausted means that no feasible point is left to try.
var ErrExhausted = errors.New("every feasible point has been tried")

// Domain is a checked search space. Make one with [New].
type Domain struct {
	Inputs      []Input
	Outputs     []Output
	Constraints []Constraint
	// Candidates, if any, are the only points allowed. They are feasible,
	// distinct and in the grid's order.
	Candidates []Point

	// The constraints again, by kind. Inputs are given by position.
	Linear      []Linear
	Groups      []Group
	Nonlinear   []Nonlinear
	SameInBatch []int

	axes       []axis
	conditions []*condition // one for each formula, whether or not rows express it
	whole      *part        // all inputs and rules
	parts      []*part      // the same, split where no rule ties inputs together
}

// Fault is a mistake in what was given to [New].
type Fault struct {
	// Part is "inputs", "outputs", "constraints" or "candidates", and Index a
	// position in that list.
	Part    string
	Index   int
	Message string
}

func (f *Fault) Error() string { return f.Message }

// New checks a search space, and returns each [*Fault] in it, joined. It refuses
// constraints only on proof that they cannot hold together. Candidates that
// are infeasible are left out.
func New(inputs []Input, outputs []Output, constraints []Constraint, candidates []Point) (*Domain, error) {
	d := &Domain{Inputs: slices.Clone(inputs), Outputs: outputs, Constraints: constraints}
	inputFaults := d.addInputs()
	faults := slices.Concat(inputFaults, d.checkOutputs())
	if len(inputFaults) == 0 {
		faults = append(faults, d.addConstraints()...)
	}
	if len(faults) == 0 && len(candidates) > 0 {
		faults = append(faults, d.addCandidates(candidates))
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *Domain) addInputs() (faults []error) {
	for j := range d.Inputs {
		in, err := d.Inputs[j].normalized()
		if first, _ := d.find(in.Key); first < j {
			err = errors.New("the key is used twice")
		}
		if err != nil {
			faults = append(faults, &Fault{"inputs", j, fmt.Sprintf("input %s: %v", in.Key, err)})
			continue
		}
		d.Inputs[j] = in
		d.axes = append(d.axes, newAxis(&d.Inputs[j]))
	}
	return faults
}

func (d *Domain) checkOutputs() (faults []error) {
	used := map[string]bool{}
	for _, in := range d.Inputs {
		used[in.Key] = true
	}
	for i, o := range d.Outputs {
		err := o.check()
		if used[o.Key] {
			err = errors.New("the key is used twice")
		}
		used[o.Key] = true
		if err != nil {
			faults = append(faults, &Fault{"outputs", i, fmt.Sprintf("output %s: %v", o.Key, err)})
		}
	}
	return faults
}

func (d *Domain) addCandidates(rows []Point) error {
	var kept []Point
	for _, row := range rows {
		if p := d.Tidy(row); d.Feasible(p) {
			kept = append(kept, p)
		}
	}
	if len(kept) == 0 {
		return &Fault{"candidates", 0, fmt.Sprintf("no candidate is feasible; in the first, %v", d.Check(d.Tidy(rows[0])))}
	}
	slices.SortFunc(kept, slices.Compare)
	d.Candidates = slices.CompactFunc(kept, slices.Equal)
	return nil
}

// InputKeys returns the keys of the inputs, in order.
func (d *Domain) InputKeys() []string {
	keys := make([]string, len(d.Inputs))
	for j, in := range d.Inputs {
		keys[j] = in.Key
	}
	return keys
}

// OutputKeys returns the keys of the outputs, in order.
func (d *Domain) OutputKeys() []string {
	keys := make([]string, len(d.Outputs))
	for i, o := range d.Outputs {
		keys[i] = o.Key
	}
	return keys
}

// Objectives returns the outputs that have an objective.
func (d *Domain) Objectives() []Output {
	return slices.DeleteFunc(slices.Clone(d.Outputs), func(o Output) bool { return o.Objective == "" })
}

// Size returns an upper bound on the number of feasible points. It is +Inf if
// an input is continuous and has neither Step nor Resolution.
func (d *Domain) Size() float64 {
	if len(d.Candidates) > 0 {
		return float64(len(d.Candidates))
	}
	size := 1.0
	for _, a := range d.axes {
		switch {
		case !a.countable():
			return math.Inf(1)
		case a.AllowZero:
			size *= a.count + 1
		default:
			size *= a.count
		}
	}
	return min(size, math.MaxFloat64)
}

// Range returns the least and greatest value of input j, counting an allowed 0.
func (d *Domain) Range(j int) (lo, hi float64) { return d.axes[j].least(), d.axes[j].hi }

// Dose returns the least value of input j that is above 0.
func (d *Domain) Dose(j int) float64 { return d.axes[j].above(0) }

// Adjacent returns the values of input j next to x, infinite where there is none.
func (d *Domain) Adjacent(j int, x float64) (below, above float64) {
	return d.axes[j].below(x), d.axes[j].above(x)
}

// Shared returns the values that p dictates to the rest of its batch, by input.
func (d *Domain) Shared(p Point) map[int]float64 {
	shared := make(map[int]float64, len(d.SameInBatch))
	for _, j := range d.SameInBatch {
		shared[j] = p[j]
	}
	return shared
}
