package bayes

import (
	"cmp"
	"math"
	"slices"

	"labagent/optimizer"
	"labagent/optimizer/acquire"
	"labagent/optimizer/domain"
	"labagent/optimizer/gp"
)

// nearby is the distance, as a share of the ranges, within which one run tests another.
const nearby = 0.025

// believeBest keeps the best run from suspicion, since a sharp peak looks just like a
// wild reading. Among early results, where any hit is a surprise, that lasts until the
// search has followed it up. It lasts for good if no run near enough to test it exists
// or can be made.
func (f *fit) believeBest() {
	const early, followUp = 12, 2
	for _, o := range f.domain.Objectives() {
		data := f.data[o.Key]
		if len(data.Y) == 0 || f.exact(o.Key) {
			continue
		}
		best := bestOf(o, data)
		p := data.Points[best]
		testable := f.tested(p, slices.Delete(slices.Clone(data.Points), best, best+1)) || f.beside(p, f.Taken) != nil
		if testable && (len(data.Y)-1-best >= followUp || len(data.Y) >= early) {
			continue
		}
		for _, key := range append([]string{o.Key}, f.parts[o.Key]...) {
			details := f.data[key].Details
			if i := slices.IndexFunc(details, func(d gp.Detail) bool { return d.Run == data.Details[best].Run }); i >= 0 {
				details[i].Believed = true
			}
		}
	}
}

// believeLoneNames keeps the only run with some name from suspicion: no other can
// contradict a dead ligand.
func (f *fit) believeLoneNames() {
	for j, in := range f.domain.Inputs {
		if in.Type != domain.Categorical {
			continue
		}
		for _, data := range f.data {
			runs, last := map[float64]int{}, map[float64]int{}
			for i, p := range data.Points {
				runs[p[j]]++
				last[p[j]] = i
			}
			for name, i := range last {
				if runs[name] == 1 && plausible(data, i) {
					data.Details[i].Believed = true
				}
			}
		}
	}
}

// plausible reports whether measurement i is at most three times the size of any other.
func plausible(data gp.Dataset, i int) bool {
	for k, y := range data.Y {
		if k != i && 3*math.Abs(y) >= math.Abs(data.Y[i]) {
			return true
		}
	}
	return false
}

func bestOf(o domain.Output, data gp.Dataset) int {
	return slices.Index(data.Y, slices.MinFunc(data.Y, func(a, b float64) int { return cmp.Compare(o.Loss(a), o.Loss(b)) }))
}

func (b *bayes) tested(p domain.Point, others []domain.Point) bool {
	return b.space.Gap(p, latest(others, maxNeighbours)) <= nearby*nearby
}

// beside returns a feasible point that is near enough to test p, or nil.
func (b *bayes) beside(p domain.Point, taken func(domain.Point) bool) domain.Point {
	const share = 0.005
	for j, in := range b.domain.Inputs {
		if in.Type == domain.Categorical {
			continue
		}
		reach := share * (in.Hi - in.Lo)
		if in.Log {
			reach = share * p[j] * math.Log(in.Hi/in.Lo)
		}
		below, above := b.domain.Adjacent(j, p[j])
		for _, x := range []float64{max(above, p[j]+reach), min(below, p[j]-reach)} {
			q := slices.Clone(p)
			if q[j] = x; math.IsInf(x, 0) {
				continue
			}
			if q, ok := b.domain.Nearest(q, nil); ok && !taken(q) && b.tested(p, []domain.Point{q}) {
				return q
			}
		}
	}
	return nil
}

// check returns a point that tests a suspect best run, if that has yet to be done.
func (f *fit) check(e acquire.Evidence, slot optimizer.Slot) (s optimizer.Suggestion, due bool) {
	for _, o := range f.domain.Objectives() {
		data, doubted := f.data[o.Key], f.doubted(o.Key)
		if len(doubted) == 0 || len(data.Y) == 0 || len(slot.Fixed) > 0 {
			continue
		}
		best := bestOf(o, data)
		run, p := data.Details[best].Run, data.Points[best]
		own := slices.IndexFunc(e.Tried, func(q domain.Point) bool { return slices.Equal(p, q) })
		if !slices.Contains(doubted, run) || f.tested(p, slices.Delete(slices.Clone(e.Tried), own, own+1)) {
			continue
		}
		if s.Point = f.beside(p, slot.Taken); s.Point != nil {
			s.Note = "The best result is far better than the others predict, so this point tests it from close by."
			return s, true
		}
	}
	return s, false
}

// suspects returns, in order, the runs that the models of some outputs or readings
// leave out. Where a formula is in use, its own model judges only the runs that lack
// a measurement.
func (f *fit) suspects(keys ...string) (runs []int) {
	for _, key := range keys {
		if f.models[key] == nil {
			continue
		}
		parts := f.partsInUse(key)
		for _, run := range f.state.Ensembles[key].Suspects {
			r, _ := f.Result(run)
			if len(parts) == 0 || slices.ContainsFunc(parts, func(part string) bool { _, _, known := value(r, part); return !known }) {
				runs = append(runs, run)
			}
		}
	}
	slices.Sort(runs)
	return slices.Compact(runs)
}

// measurements returns the outputs or readings whose models an output's posterior rests on.
func (f *fit) measurements(key string) []string {
	if parts := f.partsInUse(key); len(parts) > 0 {
		return parts
	}
	return []string{key}
}

// doubted returns the runs whose value of an output rests on a suspect measurement.
func (f *fit) doubted(key string) []int {
	return f.suspects(append([]string{key}, f.partsInUse(key)...)...)
}

// inUse returns the outputs and readings whose models any posterior rests on.
func (f *fit) inUse() (keys []string) {
	for _, o := range f.domain.Outputs {
		for _, key := range f.measurements(o.Key) {
			if f.posteriors[o.Key] != nil && f.models[key] != nil && !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// shown returns the outputs and readings whose suspects are named.
func (f *fit) shown() []string {
	keys := f.inUse()
	for _, o := range f.domain.Outputs {
		if !slices.Contains(keys, o.Key) {
			keys = append(keys, o.Key)
		}
	}
	return keys
}

// withoutValues returns the results with one output taken from some runs.
func withoutValues(results []optimizer.Result, key string, runs []int) []optimizer.Result {
	if len(runs) > 0 {
		results = slices.Clone(results)
	}
	for _, run := range runs {
		if i, found := slices.BinarySearchFunc(results, run, func(r optimizer.Result, id int) int { return r.ID - id }); found {
			results[i].Outputs = without(results[i].Outputs, key)
		}
	}
	return results
}
