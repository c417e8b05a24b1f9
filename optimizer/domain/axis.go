package domain

import (
	"math"
	"slices"
)

// lattice is the count values (origin + k·step) / scale. The scale makes origin
// and step whole numbers, so that the third step of 0.1 is the float nearest to
// 0.3 and prints as that.
type lattice struct{ origin, step, scale, count float64 }

// newLattice returns the steps of a continuous input with a Step or Resolution.
func newLattice(in Input) lattice {
	l := lattice{origin: in.Lo, step: in.Step, scale: 1}
	if in.Step == 0 {
		l.origin, l.step = math.Ceil(nearWhole(in.Lo/in.Resolution))*in.Resolution, in.Resolution
	}
	for scale := 1.0; scale*max(-in.Lo, in.Hi, l.step) < 1e15; scale *= 10 {
		if origin, step := nearWhole(l.origin*scale), nearWhole(l.step*scale); whole(origin) && whole(step) {
			l = lattice{origin: origin, step: step, scale: scale}
			break
		}
	}
	l.count = math.Floor(nearWhole((nearWhole(in.Hi*l.scale)-l.origin)/l.step)+1e-9) + 1
	return l
}

// nearWhole returns the whole number that x misses by rounding error, or else x.
func nearWhole(x float64) float64 {
	if r := math.Round(x); math.Abs(x-r) <= 1e-15*math.Abs(x) {
		return r
	}
	return x
}

func whole(x float64) bool { return x == math.Trunc(x) }

// axis is the set of values that one input takes: a list, a lattice or an
// interval, the last two perhaps with 0 added.
type axis struct {
	*Input
	lattice
	lo, hi float64 // the least and greatest value, an added 0 aside
}

func newAxis(in *Input) axis {
	a := axis{Input: in, lo: in.Lo, hi: in.Hi}
	switch {
	case in.Type == Discrete:
		a.count = float64(len(in.Values))
	case in.Type == Categorical:
		a.lattice = lattice{step: 1, scale: 1, count: float64(len(in.Names))}
	case in.Step > 0 || in.Resolution > 0:
		a.lattice = newLattice(*in)
		a.lo, a.hi = a.level(0), a.level(a.count-1)
	case in.Lo == in.Hi:
		a.lattice = lattice{origin: in.Lo, step: 1, scale: 1, count: 1}
	}
	return a
}

// OuterLevels returns the two ends of a continuous input that has a Step, and up
// to n further values inwards from each.
func (in Input) OuterLevels(n int) (levels []float64) {
	a := newAxis(&in)
	for k := 0.0; k <= float64(n) && k < a.count; k++ {
		levels = append(levels, a.level(k), a.level(a.count-1-k))
	}
	return levels
}

// countable reports whether the axis has levels, and is no interval.
func (a *axis) countable() bool { return a.count > 0 }

// least returns the least value of all.
func (a *axis) least() float64 {
	if a.AllowZero {
		return 0
	}
	return a.lo
}

// width is the distance that counts as 1 when inputs are compared.
func (a *axis) width() float64 {
	if w := a.hi - a.least(); w > 0 {
		return w
	}
	return 1
}

// level returns the kth value, not counting an added 0.
func (a *axis) level(k float64) float64 {
	if a.Type == Discrete {
		return a.Values[int(k)]
	}
	return clamp((a.origin+k*a.step)/a.scale, a.Lo, a.Hi)
}

// rank returns the k of the level nearest to x.
func (a *axis) rank(x float64) float64 {
	if a.Type != Discrete {
		return clamp(math.Round((x*a.scale-a.origin)/a.step), 0, a.count-1)
	}
	k, _ := slices.BinarySearch(a.Values, x)
	if k == len(a.Values) || k > 0 && x-a.Values[k-1] < a.Values[k]-x {
		k--
	}
	return float64(k)
}

// nearest returns the value nearest to x.
func (a *axis) nearest(x float64) float64 {
	switch {
	case x == 0 && a.least() == 0, a.AllowZero && x < a.lo/2:
		return 0
	case a.countable():
		return a.level(a.rank(x))
	}
	return clamp(x, a.lo, a.hi)
}

// ceil returns the least value that is at least x, or +Inf.
func (a *axis) ceil(x float64) float64 {
	switch {
	case x > a.hi:
		return math.Inf(1)
	case x <= a.least():
		return a.least()
	case !a.countable():
		return max(x, a.lo)
	}
	k := a.rank(x)
	if v := a.level(k); v >= x {
		return v
	}
	return a.level(k + 1)
}

// floor returns the greatest value that is at most x, or -Inf.
func (a *axis) floor(x float64) float64 {
	switch {
	case x < a.least():
		return math.Inf(-1)
	case x < a.lo:
		return 0
	case x >= a.hi || !a.countable():
		return min(x, a.hi)
	}
	k := a.rank(x)
	if v := a.level(k); v <= x {
		return v
	}
	return a.level(k - 1)
}

// above and below return the values next to x.
func (a *axis) above(x float64) float64 { return a.ceil(math.Nextafter(x, math.Inf(1))) }
func (a *axis) below(x float64) float64 { return a.floor(math.Nextafter(x, math.Inf(-1))) }

// between maps u in [0, 1] to the values from lo to hi, which must be values
// themselves and not an added 0. Levels get equal shares; on a log scale, ratios do.
func (a *axis) between(lo, hi, u float64) float64 {
	switch {
	case lo == hi:
		return lo
	case a.Log && a.Type == Continuous:
		return clamp(a.nearest(lo*math.Pow(hi/lo, u)), lo, hi)
	case a.countable():
		first, last := a.rank(lo), a.rank(hi)
		return a.level(min(first+math.Floor(u*(last-first+1)), last))
	}
	return min(lo+u*(hi-lo), hi)
}

// near reports whether only rounding error parts x from the value v.
func (a *axis) near(x, v float64) bool { return math.Abs(x-v) <= 1e-14*a.size(v) }

// size is what the rounding error of a value is in proportion to.
func (a *axis) size(v float64) float64 {
	if a.Log {
		return math.Abs(v)
	}
	return max(math.Abs(v), a.width())
}

// intended returns the bound, level or short decimal that x misses by rounding
// error, or else x.
func (a *axis) intended(x float64) float64 {
	v := a.nearest(x)
	switch {
	case a.countable() || v != x:
	case a.near(x, a.lo):
		v = a.lo
	case a.near(x, a.hi):
		v = a.hi
	case a.lo < 0 && a.hi > 0 && a.near(x, 0):
		v = 0
	default:
		scale := math.Pow10(8 - int(math.Floor(math.Log10(math.Abs(x)))))
		v = clamp(math.Round(x*scale)/scale, a.lo, a.hi)
	}
	if a.near(x, v) {
		return v
	}
	return x
}

func clamp(x, lo, hi float64) float64 { return max(lo, min(x, hi)) }
