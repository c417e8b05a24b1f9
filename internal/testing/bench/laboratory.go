package bench

import (
	"context"
	"maps"
	"math/rand/v2"

	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// laboratory measures points of one instance of a problem.
type laboratory struct {
	Problem
	seed      uint64
	domain    *domain.Domain
	read      truth // the noise-free measurements
	constants spec.Values
	known     optimizer.Knowledge
	// rng draws the instance and the noise. Whatever a control lacks is drawn from
	// aside, so that the two meet the same noise.
	rng, aside *rand.Rand
	seen       [][]float64 // the noise-free outputs so far
}

func (p Problem) open(seed uint64) *laboratory {
	const stream = 0x62656e6368 // one that no optimizer shares
	l := &laboratory{Problem: p, seed: seed, domain: must(p.domain()), constants: spec.Values{},
		rng: rand.New(rand.NewPCG(seed, stream)), aside: rand.New(rand.NewPCG(seed, stream+1))}
	if p.measured == nil {
		for _, out := range p.outputs {
			l.measured = append(l.measured, out.Key)
		}
	}
	if p.instance != nil {
		l.read = p.instance(l.rng)
	}
	if p.prepare != nil {
		p.prepare(l)
	}
	l.known.Formulas = l.compile(p.formulas)
	return l
}

// setup is all that an optimizer is told before its first point.
func (l *laboratory) setup(ctx context.Context) (s optimizer.Setup, err error) {
	s = optimizer.Setup{Domain: l.domain, Seed: l.seed}
	if !l.untold {
		s.Knowledge = l.known
		s.Knowledge.Earlier, err = l.earlier(ctx)
	}
	return s, err
}

// compile turns texts into formulas of the inputs and the measurements.
func (l *laboratory) compile(sources map[string]string) map[string]*spec.Formula {
	scope := spec.Scope{Names: map[string]spec.Kind{}}
	for key, value := range l.domain.Values(make(domain.Point, len(l.inputs))) {
		scope.Names[key] = value.Kind()
	}
	for key := range l.constants {
		scope.Names[key] = spec.KindNumber
	}
	for _, key := range l.measured {
		scope.Names[key] = spec.KindNumber
	}
	formulas := map[string]*spec.Formula{}
	for key, source := range sources {
		formulas[key] = must(spec.Compile(source, scope)).Bind(l.constants)
	}
	return formulas
}

// truth returns the noise-free outputs.
func (l *laboratory) truth(x domain.Point) []float64 {
	ys := l.read(x)
	if len(l.formulas) == 0 {
		return ys
	}
	values := l.domain.Values(x)
	for i, y := range ys {
		values[l.measured[i]] = spec.Number(y)
	}
	outputs := make([]float64, len(l.outputs))
	for i, out := range l.outputs {
		outputs[i] = l.output(out.Key, values).Float()
	}
	return outputs
}

func (l *laboratory) output(key string, values spec.Values) spec.Value {
	if f, calculated := l.known.Formulas[key]; calculated {
		return must(f.ValueOrBound(values))
	}
	return values[key]
}

func (l *laboratory) measure(x domain.Point) optimizer.Result {
	l.seen = append(l.seen, l.truth(x))
	r := optimizer.Result{ID: len(l.seen), Status: optimizer.Measured, Point: x,
		Outputs: map[string]float64{}, Readings: map[string]float64{}, Bounds: spec.Values{}, SD: map[string]float64{}}
	readings := spec.Values{}
	for i, y := range l.read(x) {
		key := l.measured[i]
		if l.noise != nil {
			y = l.noise(l.rng, y)
		}
		if l.sd != nil {
			r.SD[key] = l.sd(l.rng)
			y += r.SD[key] * l.rng.NormFloat64()
		}
		if readings[key] = spec.Number(y); l.spoil != nil {
			readings[key] = l.spoil(l.aside, y)
		}
	}
	enter := func(numbers map[string]float64, key string, v spec.Value) {
		if v.IsText() {
			r.Bounds[key] = v
		} else {
			numbers[key] = v.Float()
		}
	}
	values := l.domain.Values(x)
	maps.Copy(values, readings)
	for _, out := range l.outputs {
		enter(r.Outputs, out.Key, l.output(out.Key, values))
		delete(readings, out.Key)
	}
	for key, v := range readings {
		enter(r.Readings, key, v)
	}
	if l.untold {
		r.Readings, r.Bounds, r.SD = nil, nil, nil
	}
	return r
}
