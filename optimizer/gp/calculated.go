package gp

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"labagent/optimizer/domain"
	"labagent/spec"
)

const (
	// draws is how many sets of measurements go through a formula.
	draws = 32
	// blur is the width of the normal around each draw's result, as a share of their deviation.
	blur = 0.1
)

// Measurement is the model of a value that a formula reads.
type Measurement struct {
	Key   string
	Model *Model
}

// Calculated is the posterior of a formula of inputs and measurements (Astudillo
// and Frazier, 2019). Fixed draws from the measurements' posteriors go through the
// formula, and each result is a member of the belief, which is then as smooth in the
// inputs as the formula is. Without measurements the belief is the formula's value.
type Calculated struct {
	formula *spec.Formula
	inputs  []domain.Input
	parts   []Measurement
	normals columns // by part: a standard normal for each draw
	cases   int
	// floor is the least deviation. Scores need one above 0, even for what is exact.
	floor float64
	// undefined stands in where the formula has no value.
	undefined float64
	beliefs   sync.Pool
}

// NewCalculated returns the posterior of the formula of output o. The usual
// values of o give its scale, and the worst of them counts wherever the formula
// has no value, such as the root of a negative draw.
func NewCalculated(o domain.Output, formula *spec.Formula, inputs []domain.Input, parts []Measurement, usual []float64, rng *rand.Rand) *Calculated {
	c := &Calculated{formula: formula, inputs: inputs, parts: parts, cases: 1, normals: newColumns(len(parts), draws)}
	if len(usual) > 0 {
		c.floor, c.undefined = 1e-6*stat.PopStdDev(usual, nil), o.Worst(usual)
	}
	if len(parts) > 0 {
		c.cases = draws
	}
	for _, column := range c.normals { // one from each equal slice of a normal, in opposite pairs
		for k, slice := range rng.Perm(draws / 2) {
			z := distuv.UnitNormal.Quantile((float64(slice)+0.5)/float64(draws)) * float64(2*rng.IntN(2)-1)
			column[2*k], column[2*k+1] = z, -z
		}
	}
	return c
}

// with returns the same formula of changed models.
func (c *Calculated) with(change func(*Model) *Model) *Calculated {
	parts := slices.Clone(c.parts)
	for i := range parts {
		parts[i].Model = change(parts[i].Model)
	}
	return &Calculated{formula: c.formula, inputs: c.inputs, parts: parts, normals: c.normals, cases: c.cases, floor: c.floor, undefined: c.undefined}
}

// Assume implements [Posterior].
func (c *Calculated) Assume(points []domain.Point) Posterior {
	return c.with(func(m *Model) *Model { return m.assume(points) })
}

// Draw implements [Posterior].
func (c *Calculated) Draw(anchors []domain.Point, rng *rand.Rand) Posterior {
	drawn := c.with(func(m *Model) *Model { return m.draw(anchors, rng) })
	drawn.normals, drawn.cases = newColumns(len(c.parts), 1), 1
	return drawn
}

// Warped implements [Posterior].
func (c *Calculated) Warped(y float64) []float64 { return slices.Repeat([]float64{y}, c.cases) }

// Lengthscales gives the shortest of any measurement, and at most the whole range.
func (c *Calculated) Lengthscales() []float64 {
	lengths := slices.Repeat([]float64{1}, len(c.inputs))
	for _, part := range c.parts {
		for j, length := range part.Model.Lengthscales() {
			lengths[j] = min(lengths[j], length)
		}
	}
	return lengths
}

// calculation is the Belief of a Calculated.
type calculation struct {
	*Calculated
	members  []Normal
	sheet    *spec.Columns // has the parts, and then the inputs
	read     []int         // the inputs that the formula reads
	names    [][]float64   // for each of those that is a category: its names in the sheet, after one for any other
	of       []*belief     // by part
	unwarped columns       // by part: each draw's derivative by its warped value
	results  []float64
	weights  []float64
	mean, sd float64
}

func (c *Calculated) newCalculation() *calculation {
	b := &calculation{
		Calculated: c, members: make([]Normal, c.cases), of: make([]*belief, len(c.parts)),
		unwarped: newColumns(len(c.parts), c.cases), weights: make([]float64, c.cases),
	}
	var keys []string
	for _, part := range c.parts {
		keys = append(keys, part.Key)
	}
	read := c.formula.Names()
	for j, in := range c.inputs {
		if slices.Contains(read, in.Key) {
			keys, b.read = append(keys, in.Key), append(b.read, j)
		}
	}
	b.sheet, b.names = c.formula.Columns(keys, c.cases), make([][]float64, len(b.read))
	for i, j := range b.read {
		if in := c.inputs[j]; in.Type == domain.Categorical {
			for _, name := range append([]string{""}, in.Names...) {
				b.names[i] = append(b.names[i], b.sheet.Text(name))
			}
		}
	}
	return b
}

// At implements [Posterior].
func (c *Calculated) At(p domain.Point) Belief {
	return c.calculate(p, func(m *Model) *belief { return m.at(p) })
}

// HeldOut implements [Posterior].
func (c *Calculated) HeldOut(run int, p domain.Point) Belief {
	return c.calculate(p, func(m *Model) *belief { return m.heldOut(run, p) })
}

func (c *Calculated) calculate(p domain.Point, ask func(*Model) *belief) *calculation {
	b, ok := c.beliefs.Get().(*calculation)
	if !ok {
		b = c.newCalculation()
	}
	for i, part := range c.parts {
		b.of[i] = ask(part.Model)
		values := b.sheet.Values(i)
		for k, z := range c.normals[i] {
			m := k / 2 % len(part.Model.members)
			n := b.of[i].members[m]
			values[k], b.unwarped[i][k] = part.Model.members[m].warp.invert(n.Mean + z*n.SD)
		}
	}
	for i, j := range b.read {
		x := p[j]
		if b.names[i] != nil {
			x = b.names[i][int(x)+1]
		}
		b.sheet.Fill(len(c.parts)+i, x)
	}
	b.results = b.sheet.Evaluate()
	for k := range b.members {
		b.members[k] = Normal{Mean: c.undefined}
		if b.defined(k) {
			b.members[k].Mean = b.results[k]
		}
		b.weights[k] = b.members[k].Mean
	}
	b.mean, b.sd = stat.PopMeanStdDev(b.weights, nil)
	if c.cases == 1 {
		b.sd = 0
	}
	for k := range b.members {
		b.members[k].SD = aboveRounding(blur*b.sd+c.floor, b.mean)
	}
	return b
}

func (b *calculation) defined(draw int) bool { return math.Abs(b.results[draw]) <= Largest }

func (b *calculation) Members() []Normal { return b.members }

func (b *calculation) Moments() (mean, sd float64) {
	return b.mean, aboveRounding(b.sd+b.floor, b.mean)
}

func (b *calculation) AddGradient(grad []float64) {
	bySD := 0.0
	for k, n := range b.members {
		b.weights[k] = n.ByMean
		bySD += blur * n.BySD
	}
	b.addWeighted(grad, bySD)
}

func (b *calculation) AddMomentGradient(grad []float64, n Normal) {
	for k := range b.weights {
		b.weights[k] = n.ByMean / float64(b.cases)
	}
	b.addWeighted(grad, n.BySD)
}

// addWeighted adds the gradient of a score whose derivatives are b.weights by the
// results, and bySD by their deviation.
func (b *calculation) addWeighted(grad []float64, bySD float64) {
	for k, n := range b.members {
		if b.sd > 0 {
			b.weights[k] += bySD * (n.Mean - b.mean) / (b.sd * float64(b.cases))
		}
		if !b.defined(k) {
			b.weights[k] = 0
		}
	}
	b.sheet.Differentiate(b.weights)
	for i, part := range b.of {
		for m := range part.members {
			part.members[m].ByMean, part.members[m].BySD = 0, 0
		}
		for k, slope := range b.sheet.Slopes(i) {
			if n := &part.members[k/2%len(part.members)]; slope != 0 {
				n.ByMean += slope * b.unwarped[i][k]
				n.BySD += slope * b.unwarped[i][k] * b.normals[i][k]
			}
		}
		part.AddGradient(grad)
	}
	for i, j := range b.read {
		grad[j] += floats.Sum(b.sheet.Slopes(len(b.parts) + i))
	}
}

func (b *calculation) Release() {
	for _, part := range b.of {
		part.Release()
	}
	b.beliefs.Put(b)
}
