package domain

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"labagent/spec"
)

// Point holds one number for each input, in the input's own units. A category
// is its index in Names, or -1 for a name outside the domain.
type Point []float64

// Key identifies the point in a set. It is not for reading.
func (p Point) Key() string {
	key := make([]byte, 0, 8*len(p))
	for _, x := range p {
		key = binary.LittleEndian.AppendUint64(key, math.Float64bits(x+0)) // −0 + 0 is 0
	}
	return string(key)
}

// Values returns the point by input key, with categories as their names. A
// category outside the domain is empty text.
func (d *Domain) Values(p Point) spec.Values {
	values := make(spec.Values, len(p))
	for j := range d.Inputs {
		values[d.Inputs[j].Key] = d.Inputs[j].value(p[j])
	}
	return values
}

func (in *Input) value(x float64) spec.Value {
	switch {
	case in.Type != Categorical:
		return spec.Number(x)
	case x >= 0 && x < float64(len(in.Names)):
		return spec.Text(in.Names[int(x)])
	}
	return spec.Text("")
}

// Point is the inverse of [Domain.Values]. It reports every key that is missing,
// unknown or of the wrong kind, but leaves feasibility to [Domain.Check].
func (d *Domain) Point(values spec.Values) (Point, error) {
	p := make(Point, len(d.Inputs))
	var faults []error
	for j, in := range d.Inputs {
		v, given := values[in.Key]
		switch {
		case !given:
			faults = append(faults, fmt.Errorf("%s is missing", in.Key))
		case in.Type == Categorical:
			p[j] = float64(slices.Index(in.Names, v.String()))
		case !finite(v.Float()):
			faults = append(faults, fmt.Errorf("%s must be a number, not %q", in.Key, v))
		default:
			p[j] = v.Float()
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if _, err := d.find(key); err != nil {
			faults = append(faults, err)
		}
	}
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	return p, nil
}

// CheckedPoint returns the tidy point of values from outside, and the verdict of [Domain.Check] on it.
func (d *Domain) CheckedPoint(values spec.Values) (Point, error) {
	p, err := d.Point(values)
	if err != nil {
		return nil, err
	}
	p = d.Tidy(p)
	return p, d.Check(p)
}

// find returns the position of the input with this key.
func (d *Domain) find(key string) (int, error) {
	if j := slices.IndexFunc(d.Inputs, func(in Input) bool { return in.Key == key }); j >= 0 {
		return j, nil
	}
	return 0, fmt.Errorf("%q is not an input; the inputs are %s", key, list(d.InputKeys()))
}

func show(x float64) string { return spec.Number(x).String() }

// list joins words for a message, leaving out the middle of a long list.
func list(words []string) string {
	const most = 30
	if len(words) > most {
		words = append(words[:most-2:most-2], "...", words[len(words)-1])
	}
	return strings.Join(words, ", ")
}
