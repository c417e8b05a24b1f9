package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"labagent/hal"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// feed is a formula that gives a device's parameter its value.
type feed struct {
	formula   *spec.Formula // nil after a fault
	parameter hal.Parameter
	target    string          // DEVICE.ACTION
	guards    []*spec.Formula // the ifs that must hold for it to be sent; nil for one at fault
	at        spec.Node
}

// skipped reports whether an if may keep the parameter from being sent when
// the varying name has its value in values.
func (f *feed) skipped(values spec.Values, varying string) bool {
	return slices.ContainsFunc(f.guards, func(guard *spec.Formula) bool {
		if guard == nil {
			return true
		}
		holds, err := guard.Holds(values)
		return !holds && (err == nil || slices.Contains(guard.Names(), varying))
	})
}

// checkFixed refuses a value that the constants decide and the device does not take.
func (f *feed) checkFixed(constants spec.Values) error {
	if len(f.formula.Bind(constants).Names()) > 0 || f.skipped(constants, "") {
		return nil
	}
	v, err := f.formula.Value(constants)
	if err == nil {
		_, err = f.parameter.Prepare(v)
	}
	if err != nil {
		return fmt.Errorf("%s cannot take this: %w", f.target, err)
	}
	return nil
}

func (p *Protocol) checkConstants(constants spec.Values) error {
	var faults []error
	for _, f := range p.feeds {
		faults = append(faults, f.checkFixed(constants))
	}
	return errors.Join(faults...)
}

// fitInputsToDevices checks what is known of each parameter against its
// device, and keeps an input that is sent as it is to what the device's format
// can carry.
func (b *builder) fitInputsToDevices() {
	for _, f := range b.feeds {
		b.ok(f.at, f.checkFixed(b.Constants))
		if in := b.input(f.formula.Canonical()); in != nil && in.sound {
			in.sound = b.ok(in.node, cmp.Or(f.keepsSpelling(in.node.Get("values").Items(), in.Values), f.fit(&in.Input, b.Constants)))
		}
	}
}

// keepsSpelling refuses a number such as 01 that would be sent as other text than was written.
func (f *feed) keepsSpelling(written []spec.Node, numbers []float64) error {
	for _, n := range written {
		var x float64
		if f.parameter.Text && len(numbers) > 0 && n.Decode(&x) == nil && spec.Number(x).String() != n.Text() {
			return n.Errorf("%s takes %s as text, and %s would go out as %v; write it so, or make the input categorical", f.target, f.parameter.Name, n.Text(), spec.Number(x))
		}
	}
	return nil
}

func (f *feed) fit(in *domain.Input, constants spec.Values) error {
	values := maps.Clone(constants)
	exact := in.Type != domain.Continuous || in.Step > 0
	for _, v := range probes(*in, f.parameter.Text) {
		if values[in.Key] = v; f.skipped(values, in.Key) {
			continue
		}
		sent, err := f.parameter.Prepare(v)
		if f.parameter.Integer && !exact {
			sent, err = f.parameter.Prepare(spec.Number(math.Round(v.Float())))
		}
		switch {
		case err != nil && v == spec.Number(0) && in.AllowZero:
			return fmt.Errorf("%s may be 0, which %s cannot take (%w); skip the task with if: %s > 0", in.Key, f.target, err, in.Key)
		case err != nil:
			return fmt.Errorf("%s goes beyond what %s can take: %w", in.Key, f.target, err)
		case exact && !sent.IsText() && math.Abs(sent.Float()-v.Float()) > 1e-12*math.Abs(v.Float()):
			return fmt.Errorf("%s cannot carry the value %v of %s: it would go out as %v", f.target, v, in.Key, sent)
		}
	}
	if !exact {
		in.Resolution = max(in.Resolution, resolution(f.parameter, *in))
	}
	return nil
}

// probes returns the values that decide whether a device takes all of an input's.
// Numbers that go out as text may be refused in the middle of their range too.
func probes(in domain.Input, asText bool) []spec.Value {
	var values []spec.Value
	for _, name := range in.Names {
		values = append(values, spec.Text(name))
	}
	numbers := in.Values
	switch {
	case in.Type == domain.Continuous && in.Step > 0:
		// A format is coarsest at one end of the range.
		numbers = in.OuterLevels(10)
		if asText {
			numbers = in.OuterLevels(1000)
		}
	case in.Type == domain.Continuous && asText:
		numbers = []float64{in.Lo, in.Hi, in.Lo + (in.Hi-in.Lo)/math.Pi}
	case in.Type == domain.Continuous:
		numbers = []float64{in.Lo, in.Hi}
	}
	if in.AllowZero {
		numbers = append(numbers, 0)
	}
	for _, x := range numbers {
		values = append(values, spec.Number(x))
	}
	return values
}

// resolution returns the coarsest spacing of a parameter over an input's range.
func resolution(p hal.Parameter, in domain.Input) float64 {
	if p.Integer {
		return 1
	}
	if p.Resolution == nil {
		return 0
	}
	low, high := p.Resolution(in.Lo), p.Resolution(in.Hi)
	// A format of so many significant digits is fine enough everywhere, but its
	// spacing at the top would wipe out the low decades of a log scale.
	if in.Log && high > low && high > in.Lo/10 {
		return 0
	}
	return max(low, high)
}
