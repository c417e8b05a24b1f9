package spec

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

var boundSigns = strings.NewReplacer("<=", "≤", ">=", "≥", "⩽", "≤", "⩾", "≥", "≦", "≤", "≧", "≥", "＜", "<", "＞", ">")

// CutBound parts text such as "<= 0.1" into its sign, one of < ≤ > ≥, and the
// rest. The sign is empty if there is none.
func CutBound(text string) (sign, rest string) {
	plain := boundSigns.Replace(text)
	for _, sign := range []string{"<", "≤", ">", "≥"} {
		if rest, found := strings.CutPrefix(plain, sign); found {
			return sign, strings.TrimSpace(rest)
		}
	}
	return "", text
}

// Bound is a measurement of which only a limit is known, such as <0.1. It is
// text, so that it never passes for the number.
func Bound(sign string, limit float64) Value { return Text(sign + Number(limit).String()) }

// Bound returns the sign and the limit of a measurement that is a bound.
func (v Value) Bound() (sign string, limit float64, ok bool) {
	if !v.isText {
		return "", 0, false
	}
	sign, rest := CutBound(v.text)
	limit, err := strconv.ParseFloat(rest, 64)
	return sign, limit, sign != "" && err == nil && finite(limit)
}

// ErrBound means that a formula needs a number where only a bound is known.
var ErrBound = errors.New("a number is needed")

// unbounded is what a formula makes of bounds that leave it no limit, or two.
var unbounded = Text("?")

// IsUnbounded reports whether a formula read bounds, and made neither a number nor a bound of them.
func (v Value) IsUnbounded() bool { return v == unbounded }

// Range returns all that a value may be. Text that is no bound may be any number.
func (v Value) Range() Range {
	r := anyNumber
	switch sign, limit, ok := v.Bound(); {
	case !v.isText:
		return Range{Lo: v.number, Hi: v.number}
	case !ok:
	case sign == "<":
		r.Hi = math.Nextafter(limit, r.Lo)
	case sign == "≤":
		r.Hi = limit
	case sign == ">":
		r.Lo = math.Nextafter(limit, r.Hi)
	case sign == "≥":
		r.Lo = limit
	}
	r.Texts = []string{v.text}
	return r
}

// huge is less than what arithmetic leaves of a range's open end.
const huge = 1e100

// ValueOrBound is Value, but carries bounds through: half of <5 is ≤2.5.
func (f *Formula) ValueOrBound(values Values) (Value, error) {
	value, err := f.Value(values)
	ranges := f.rangesAfter(err, values)
	if ranges == nil || f.root.kind != KindNumber {
		return value, err
	}
	round := func(x float64) float64 {
		x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 12, 64), 64) // undoes Nextafter
		return x + 0
	}
	switch r := f.root.span(ranges); {
	case r.Lo == r.Hi:
		return Number(r.Lo), nil
	case r.Lo < -huge && math.Abs(r.Hi) < huge:
		return Bound("≤", round(r.Hi)), nil
	case r.Hi > huge && math.Abs(r.Lo) < huge:
		return Bound("≥", round(r.Lo)), nil
	}
	return unbounded, nil
}

// rangesAfter returns the ranges of the formula's names if it failed only for a bound, and otherwise nil.
func (f *Formula) rangesAfter(err error, values Values) map[string]Range {
	if !errors.Is(err, ErrBound) {
		return nil
	}
	ranges := map[string]Range{}
	for _, name := range f.Names() {
		value, known := values[name]
		if !known {
			return nil
		}
		ranges[name] = value.Range()
	}
	return ranges
}
