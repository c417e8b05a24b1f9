package report

import (
	"math"
	"strconv"
	"strings"

	"labagent/spec"
)

// A scale maps an axis's values to the range 0 to 1.
type scale struct {
	title  string
	lo, hi float64
	log    bool
	whole  bool // ticks only at whole numbers
}

// spanning returns a scale with a little room around the values.
func spanning(title string, values []float64) scale {
	s := scale{title: title, lo: math.Inf(1), hi: math.Inf(-1)}
	for _, v := range values {
		if !math.IsNaN(v) {
			s.lo, s.hi = min(s.lo, bounded(v)), max(s.hi, bounded(v))
		}
	}
	if s.lo > s.hi {
		s.lo, s.hi = 0, 1
	}
	if s.lo > 0 && s.hi > 1e4*s.lo {
		s.lo, s.hi, s.log = s.lo/1.5, s.hi*1.5, true
		return s
	}
	room := (s.hi - s.lo) * 0.06
	if size := math.Abs(s.hi); room <= size*1e-9 || room < 1e-300 {
		room = max(size*0.1, 1e-300)
		if size == 0 {
			room = 1
		}
	}
	s.lo, s.hi = s.lo-room, s.hi+room
	return s
}

// bounded keeps differences of values finite.
func bounded(v float64) float64 { return min(max(v, -1e300), 1e300) }

// share says how far along the axis a value lies, stopping at the ends.
func (s scale) share(v float64) float64 {
	u := (v - s.lo) / (s.hi - s.lo)
	if s.log {
		u = (math.Log(v) - math.Log(s.lo)) / (math.Log(s.hi) - math.Log(s.lo))
	}
	if math.IsNaN(u) {
		return 0
	}
	return min(max(u, 0), 1)
}

// ticks returns round values on the axis, at most about limit of them.
func (s scale) ticks(limit int) []float64 {
	if s.log && s.hi >= 100*s.lo {
		powers := scale{lo: math.Log10(s.lo), hi: math.Log10(s.hi), whole: true}.ticks(limit)
		for i, p := range powers {
			powers[i] = math.Pow10(int(p))
		}
		return powers
	}
	least := (s.hi - s.lo) / float64(limit)
	step := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{2, 2.5, 2} { // to 2, 5 and 10
		if step < least {
			step *= factor
		}
	}
	if s.whole {
		step = max(step, 1)
	}
	var ticks []float64
	for i := range limit + 1 {
		if v := (math.Ceil(s.lo/step-1e-9) + float64(i)) * step; v <= s.hi+step*1e-9 {
			ticks = append(ticks, v)
		}
	}
	return ticks
}

// readDigits is the most significant digits that a result is shown with. Exports have them all.
const readDigits = 6

// number writes a value with up to the given count of significant digits, but
// with all of its whole part while that is short.
func number(v float64, digits int) string {
	switch size := math.Abs(v); {
	case size == 0:
		return "0"
	case size < 1e-4 || size >= 1e7:
		return strings.NewReplacer("e+0", "e", "e+", "e", "e-0", "e-").Replace(strconv.FormatFloat(v, 'g', digits, 64))
	case size >= math.Pow10(digits-1):
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// shown writes a value for a table or a sentence.
func shown(v spec.Value) string {
	if v.IsText() {
		return v.String()
	}
	return number(v.Float(), readDigits)
}

// quantity writes a measurement with its unit.
func quantity(v float64, unit string) string {
	return strings.TrimSpace(number(v, 4) + " " + unit)
}

func withUnit(key, unit string) string {
	if unit == "" {
		return key
	}
	return key + " (" + unit + ")"
}

// shorten cuts the middle out of a long name, whose ends tell it from others.
func shorten(name string, length int) string {
	letters := []rune(name)
	if len(letters) <= length {
		return name
	}
	return string(letters[:length/2]) + "…" + string(letters[len(letters)-(length-1)/2:])
}
