package hal

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"labagent/spec"
)

// Prepare returns the values that the instrument will really be sent: with
// defaults filled in, rounded as its format rounds them, and within its limits.
func (a Action) Prepare(with spec.Values) (spec.Values, error) {
	sent := make(spec.Values, len(a.Parameters))
	var faults []error
	known := 0
	for _, p := range a.Parameters {
		v, given := with[p.Name]
		switch {
		case given:
			known++
		case p.Default != nil:
			v = *p.Default
		default:
			faults = append(faults, fmt.Errorf("%s needs a value for %s", a.Name, p.Name))
			continue
		}
		v, err := p.Prepare(v)
		if err != nil {
			faults = append(faults, err)
		}
		sent[p.Name] = v
	}
	if known < len(with) {
		for _, name := range slices.Sorted(maps.Keys(with)) {
			if !slices.ContainsFunc(a.Parameters, func(p Parameter) bool { return p.Name == name }) {
				faults = append(faults, fmt.Errorf("%s has no parameter %q%s", a.Name, name, a.nearest(name)))
			}
		}
	}
	if faults != nil {
		return nil, errors.Join(faults...)
	}
	return sent, nil
}

func (a Action) nearest(parameter string) string {
	var names []string
	for _, p := range a.Parameters {
		names = append(names, p.Name)
	}
	if near := spec.Nearest(parameter, names); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}

// Prepare is [Action.Prepare] for one value.
func (p Parameter) Prepare(v spec.Value) (spec.Value, error) {
	var err error
	switch {
	case p.Text:
		v = spec.Text(v.String())
		if strings.ContainsFunc(v.String(), unicode.IsControl) {
			err = fmt.Errorf("%q holds a line end or another control character", v)
		}
	case v.IsText():
		err = fmt.Errorf("%q is not a number", v)
	default:
		v, err = p.number(v.Float())
	}
	if err == nil && p.Check != nil {
		err = p.Check(v)
	}
	if err != nil {
		return spec.Value{}, fmt.Errorf("%s: %w", p.Name, err)
	}
	return v, nil
}

func (p Parameter) number(asked float64) (spec.Value, error) {
	x := asked
	if p.Integer {
		x = math.Round(x)
	} else if p.Resolution != nil {
		if step := p.Resolution(x); step > 0 {
			x = math.Round(x/step) * step
		}
	}
	v := spec.Number(Tidy(x))
	switch x := v.Float(); {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return v, fmt.Errorf("%v is not a finite number", asked)
	case p.Integer && math.Abs(x-asked) > 1e-9:
		return v, fmt.Errorf("%v is not a whole number", asked)
	case x == 0 && asked != 0:
		return v, fmt.Errorf("%v is too small for the instrument's format, and would go out as 0", spec.Number(asked))
	case p.Min != nil && x < *p.Min:
		return v, fmt.Errorf("%v is below the minimum of %v", v, spec.Number(*p.Min))
	case p.Max != nil && x > *p.Max:
		return v, fmt.Errorf("%v is above the maximum of %v", v, spec.Number(*p.Max))
	}
	return v, nil
}

// Tidy rounds to 15 digits, which removes the error of binary arithmetic: 3 × 0.1 becomes 0.3, and -0 becomes 0.
func Tidy(x float64) float64 {
	if x == math.Trunc(x) {
		return x + 0
	}
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'e', 14, 64), 64) // it reads whatever FormatFloat writes
	return x
}
