package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"labagent/optimizer/domain"
)

// maxComponents is how many principal components of a descriptor table are used.
const maxComponents = 4

// Space turns points into features, each of which has its own lengthscale. A
// number gives one feature, scaled to [0, 1]. A category gives one that only
// says whether two names differ, and one per principal component of its
// descriptors.
type Space struct {
	features []feature
}

type feature struct {
	input    int
	nominal  bool      // the gap between two values is 0 or 1
	byName   []float64 // a descriptor component
	lo, span float64
	log      bool
	levels   int // of a discrete number
}

// NewSpace returns the space of the given inputs.
func NewSpace(inputs []domain.Input) *Space {
	s := &Space{}
	for i, in := range inputs {
		if in.Type != domain.Categorical {
			s.features = append(s.features, numeric(i, in))
			continue
		}
		s.features = append(s.features, feature{input: i, nominal: true})
		for _, component := range components(in.Descriptors) {
			s.features = append(s.features, feature{input: i, byName: component})
		}
	}
	return s
}

// Having returns the space of the inputs that all the points have: those that are not NaN.
func (s *Space) Having(points []domain.Point) *Space {
	return &Space{slices.DeleteFunc(slices.Clone(s.features), func(f feature) bool {
		return slices.ContainsFunc(points, func(p domain.Point) bool { return math.IsNaN(p[f.input]) })
	})}
}

// Unit returns the place of x in the range of a numeric input, from 0 to 1, and its derivative.
func (s *Space) Unit(input int, x float64) (u, slope float64) {
	return s.features[slices.IndexFunc(s.features, func(f feature) bool { return f.input == input })].of(x)
}

func numeric(index int, in domain.Input) feature {
	lo, hi, log := in.Lo, in.Hi, in.Log
	switch {
	case in.Type == domain.Discrete:
		lo, hi, log = slices.Min(in.Values), slices.Max(in.Values), geometric(in.Values)
	case in.AllowZero && !log:
		lo, hi = min(lo, 0), max(hi, 0)
	}
	switch {
	case hi == lo: // fixed now, though earlier data may differ
		return feature{input: index, lo: lo, span: max(math.Abs(lo), 1)}
	case log:
		return feature{input: index, lo: lo, span: math.Log(hi / lo), log: true, levels: len(in.Values)}
	}
	return feature{input: index, lo: lo, span: hi - lo, levels: len(in.Values)}
}

// geometric reports whether levels such as 1, 10, 100 were chosen by ratio.
func geometric(values []float64) bool {
	sorted := slices.Sorted(slices.Values(values))
	if len(sorted) < 3 || sorted[0] <= 0 {
		return false
	}
	var steps, ratios []float64
	for i, v := range sorted[1:] {
		steps, ratios = append(steps, v-sorted[i]), append(ratios, math.Log(v/sorted[i]))
	}
	unevenness := func(gaps []float64) float64 { return slices.Max(gaps) / slices.Min(gaps) }
	return 1.5*unevenness(ratios) < unevenness(steps)
}

// components returns the leading principal components of the standardised
// descriptors, each centred and of range 1.
func components(descriptors [][]float64) [][]float64 {
	if len(descriptors) < 3 || len(descriptors[0]) == 0 {
		return nil
	}
	table := mat.NewDense(len(descriptors), len(descriptors[0]), nil)
	for i, row := range descriptors {
		table.SetRow(i, row)
	}
	for j := range descriptors[0] {
		column := mat.Col(nil, j, table)
		standardize(column)
		table.SetCol(j, column)
	}
	var svd mat.SVD
	if !svd.Factorize(table, mat.SVDThinU) {
		return nil
	}
	var scores mat.Dense
	svd.UTo(&scores)
	var found [][]float64
	sizes := svd.Values(nil)
	for j, size := range sizes[:min(len(sizes), maxComponents)] {
		if size > 0.1*sizes[0] {
			column := mat.Col(nil, j, &scores)
			floats.Scale(1/(slices.Max(column)-slices.Min(column)), column)
			found = append(found, column)
		}
	}
	return found
}

// standardize gives x mean 0 and deviation 1, or all zeros if it is constant.
func standardize(x []float64) (mean, sd float64) {
	mean, sd = stat.PopMeanStdDev(x, nil)
	if !(sd > 1e-14*math.Abs(mean)) {
		clear(x)
		return mean, 1
	}
	for i := range x {
		x[i] = (x[i] - mean) / sd
	}
	return mean, sd
}

// at returns the feature of p, and its derivative by the input.
func (f *feature) at(p domain.Point) (value, slope float64) { return f.of(p[f.input]) }

func (f *feature) of(x float64) (value, slope float64) {
	switch {
	case f.nominal:
		return x, 0
	case f.byName != nil && x < 0:
		return 0, 0
	case f.byName != nil:
		return f.byName[int(x)], 0
	case !f.log:
		return (x - f.lo) / f.span, 1 / f.span
	case x >= f.lo:
		return math.Log(x/f.lo) / f.span, 1 / (x * f.span)
	}
	// The tangent at the lower bound gives zero a place on a log scale.
	return (x/f.lo - 1) / f.span, 1 / (f.lo * f.span)
}

// columns holds one slice for each feature, with a number per point or pair.
type columns [][]float64

func newColumns(features, length int) columns {
	c, all := make(columns, features), make([]float64, features*length)
	for j := range c {
		c[j] = all[j*length : (j+1)*length : (j+1)*length]
	}
	return c
}

func (s *Space) encode(points []domain.Point) columns {
	c := newColumns(len(s.features), len(points))
	for j := range s.features {
		for i, p := range points {
			c[j][i], _ = s.features[j].at(p)
		}
	}
	return c
}

// gaps fills dst with the squared distances from x to the first len(dst) others.
func (f *feature) gaps(dst []float64, x float64, others []float64) {
	if !f.nominal {
		squaredGaps(dst, x, others)
		return
	}
	for i, other := range others[:len(dst)] {
		differs := 0
		if other != x {
			differs = 1
		}
		dst[i] = float64(differs)
	}
}

func squaredGaps(dst []float64, x float64, others []float64) {
	for i, other := range others[:len(dst)] {
		dst[i] = (x - other) * (x - other)
	}
}

// Gap returns the squared distance from p to the nearest of the others, with
// every input's range counting as 1.
func (s *Space) Gap(p domain.Point, others []domain.Point) float64 {
	return slices.Min(append(s.gapsFrom(p, s.encode(others), len(others)), math.MaxFloat64))
}

func (s *Space) gapsFrom(p domain.Point, others columns, n int) []float64 {
	total, gaps := make([]float64, n), make([]float64, n)
	for j, column := range others {
		x, _ := s.features[j].at(p)
		s.features[j].gaps(gaps, x, column)
		floats.Add(total, gaps)
	}
	return total
}
