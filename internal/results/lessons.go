package results

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"labagent/internal/config"
	"labagent/internal/table"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// Of one source at most maxEarlierRuns are kept: the bestKept best, and an even spread of the rest.
const (
	maxEarlierRuns = 2000
	bestKept       = 200
)

// Source is what a plan learns from one entry of its learn_from.
type Source struct {
	journal.Lesson
	// Account says what was read and matched, for a person to check.
	Account string
	Reading *table.Reading // of a table
}

// ReadSourceCampaign reads an earlier campaign, as it stands, for a plan that learns from it.
func ReadSourceCampaign(r *journal.Reader, plan, source *config.Plan) (Source, error) {
	overlap, err := plan.OverlapWith(source)
	if err != nil {
		return Source{}, err
	}
	l := newLearner(plan, overlap, source.Name)
	for run, err := range r.Results(source.Name, slices.Concat(overlap.Stored, overlap.Held, source.ValuesRead())...) {
		if err != nil {
			return Source{}, err
		}
		switch own := ForOptimizer(source, &run); own.Status {
		case optimizer.Measured, optimizer.Failed:
			given := Merged(Merged(run.Values, source.OfRun(run.ID).Constants), run.Inputs)
			l.add(journal.EarlierRun{ID: run.ID, Inputs: given, Actual: run.Actual, SD: own.SD, Failed: own.Status == optimizer.Failed, Reason: own.Reason},
				Merged(run.Values, run.Results()))
		}
	}
	return l.source(), nil
}

// ReadSourceTable reads a table for a plan that learns from it.
func ReadSourceTable(plan *config.Plan, name string, data []byte) (Source, error) {
	t, overlap, err := plan.ReadRelated(name, data)
	if err != nil {
		return Source{}, err
	}
	l := newLearner(plan, overlap, name)
	for row := range t.Rows {
		if row.Pending {
			t.Reading.PassOver(row.Line, "no result yet")
			continue
		}
		l.add(journal.EarlierRun{ID: row.Line, Inputs: row.Inputs, Actual: row.Actual, Failed: row.Failed != "", Reason: row.Failed}, row.Values)
	}
	s := l.source()
	s.Reading, s.Account = t.Reading, strings.Join(slices.Insert(t.Doubts, 0, s.Account), "\n  ")
	return s, nil
}

// span is the least and the most that a source has of an input.
type span struct {
	lo, hi float64
	inside bool // some value lies within the plan's range
}

// learner puts the runs of one source into a plan's terms.
type learner struct {
	plan    *config.Plan
	overlap config.Overlap
	lesson  journal.Lesson

	taken, failed, empty, impossible int             // runs
	given                            map[string]bool // the results that some run has
	spans                            map[string]span // by input
	reworked, asStored               map[string]bool
	otherNames                       map[string]bool
}

func newLearner(plan *config.Plan, overlap config.Overlap, name string) *learner {
	return &learner{plan: plan, overlap: overlap, lesson: journal.Lesson{Name: name},
		given: map[string]bool{}, spans: map[string]span{}, reworked: map[string]bool{}, asStored: map[string]bool{}, otherNames: map[string]bool{}}
}

// add takes a run with the values that its source has for it. Both may have keys that the plan lacks.
func (l *learner) add(r journal.EarlierRun, values spec.Values) {
	d := l.plan.Domain
	r.Inputs, r.Actual = inputsAmong(d, r.Inputs), inputsAmong(d, r.Actual)
	if r.Failed {
		l.failed++
	} else if !l.measure(&r, values) {
		return
	}
	for j, in := range d.Inputs {
		switch v, known := r.Inputs[in.Key]; {
		case !known:
		case in.Type != domain.Categorical:
			x := v.Float()
			lo, hi := d.Range(j)
			s, seen := l.spans[in.Key]
			if !seen {
				s.lo, s.hi = x, x
			}
			l.spans[in.Key] = span{min(s.lo, x), max(s.hi, x), s.inside || lo <= x && x <= hi}
		case !slices.Contains(in.Names, v.String()):
			l.otherNames[in.Key+" "+v.String()] = true
		}
	}
	l.taken++
	if l.lesson.Runs = append(l.lesson.Runs, r); len(l.lesson.Runs) == 2*maxEarlierRuns {
		l.thin()
	}
}

// measure gives a run the plan's outputs and readings, and reports whether it has any.
func (l *learner) measure(r *journal.EarlierRun, given spec.Values) bool {
	stored := picked(given, l.overlap.Stored)
	values, asStored := l.plan.Rework(r.Inputs, stored)
	outputs, bounds, err := Outputs(l.plan.Domain, values)
	if err != nil {
		l.impossible++
		return false
	}
	has := picked(values, l.overlap.Gives)
	if len(has) == 0 {
		l.empty++
		return false
	}
	for key := range has {
		l.given[key] = true
	}
	result := optimizer.Result{Bounds: bounds}
	addReadings(&result, l.plan, values)
	addErrors(&result, l.plan, &journal.Run{Inputs: r.Inputs, Outputs: outputs, Bounds: bounds, Entered: given}, values)
	for _, key := range asStored {
		l.asStored[key] = true
	}
	for _, key := range l.plan.Domain.OutputKeys() {
		switch was, had := stored[key]; {
		case had && was != values[key]:
			l.reworked[key] = true
		case had && r.SD[key] > 0: // the source knows its own errors best
			result.SD = Merged(result.SD, map[string]float64{key: r.SD[key]})
		}
	}
	r.Outputs, r.Readings, r.Bounds, r.SD = outputs, result.Readings, result.Bounds, result.SD
	return true
}

// inputsAmong picks the values that are of a domain's inputs.
func inputsAmong(d *domain.Domain, values spec.Values) spec.Values {
	inputs := spec.Values{}
	for _, in := range d.Inputs {
		switch v, known := values[in.Key]; {
		case known && in.Type == domain.Categorical:
			inputs[in.Key] = spec.Text(v.String())
		case known && !v.IsText():
			inputs[in.Key] = v
		}
	}
	return inputs
}

func picked(values spec.Values, keys []string) spec.Values {
	some := spec.Values{}
	for _, key := range keys {
		if v, known := values[key]; known {
			some[key] = v
		}
	}
	return some
}

// thin brings the runs down to maxEarlierRuns. Each run has its own fixed claim
// to stay, so thinning along the way keeps the same runs as thinning once would.
func (l *learner) thin() {
	runs := l.lesson.Runs
	if len(runs) <= maxEarlierRuns {
		return
	}
	// Steps of the golden ratio are spread evenly, and fall into no rhythm with a factorial table.
	const golden = 0x9E3779B97F4A7C15
	claims := make(map[int]uint64, len(runs))
	for _, r := range runs {
		claims[r.ID] = uint64(r.ID) * golden
	}
	objectives := l.plan.Domain.Objectives()
	for _, o := range objectives {
		loss := func(r journal.EarlierRun) float64 {
			if y, known := r.Outputs[o.Key]; known {
				return o.Loss(y)
			}
			return math.Inf(1)
		}
		slices.SortFunc(runs, func(x, y journal.EarlierRun) int { return cmp.Or(cmp.Compare(loss(x), loss(y)), x.ID-y.ID) })
		for _, r := range runs[:bestKept/len(objectives)] {
			claims[r.ID] = 0
		}
	}
	slices.SortFunc(runs, func(x, y journal.EarlierRun) int { return cmp.Compare(claims[x.ID], claims[y.ID]) })
	l.lesson.Runs = slices.Delete(runs, maxEarlierRuns, len(runs))
	slices.SortFunc(l.lesson.Runs, func(x, y journal.EarlierRun) int { return x.ID - y.ID })
}

// outside describes the inputs that the source never has within the plan's range, as happens with another unit.
func (l *learner) outside() (inputs []string) {
	between := func(lo, hi float64) string {
		if lo == hi {
			return spec.Number(lo).Short()
		}
		return spec.Number(lo).Short() + " to " + spec.Number(hi).Short()
	}
	for j, in := range l.plan.Domain.Inputs {
		if s, seen := l.spans[in.Key]; seen && !s.inside {
			inputs = append(inputs, fmt.Sprintf("%s (%s there, %s here)", in.Key, between(s.lo, s.hi), between(l.plan.Domain.Range(j))))
		}
	}
	return inputs
}

func (l *learner) source() Source {
	l.thin()
	lines := []string{fmt.Sprintf("%s learns from %s of %s:", l.plan.Name, spec.Counted(len(l.lesson.Runs), "run"), l.lesson.Name)}
	list := func(what string, keys []string) {
		if len(keys) > 0 {
			lines = append(lines, fmt.Sprintf("%s: %.400s", what, strings.Join(keys, ", ")))
		}
	}
	leftOut := func(n int, why string) {
		if n > 0 {
			lines = append(lines, fmt.Sprintf("%s left out: %s", spec.Counted(n, "run"), why))
		}
	}
	list("inputs in common", l.overlap.Inputs)
	list("inputs that were constants or task values there", l.overlap.Held)
	list("inputs that it lacks", l.overlap.Lacking)
	list("its other inputs, which are ignored", l.overlap.Ignored)
	list("names that are not among this campaign's", slices.Sorted(maps.Keys(l.otherNames)))
	list("inputs with every value outside this campaign's range", l.outside())
	list("results", slices.DeleteFunc(slices.Clone(l.overlap.Gives), func(key string) bool { return !l.given[key] }))
	list("results that no run has", slices.DeleteFunc(slices.Clone(l.overlap.Gives), func(key string) bool { return l.given[key] }))
	if l.failed > 0 {
		lines = append(lines, fmt.Sprintf("bad conditions: %d of %s", l.failed, spec.Counted(l.taken, "run")))
	}
	list("changed by this campaign's formulas", slices.Sorted(maps.Keys(l.reworked)))
	list("taken as stored, for want of what this campaign's formulas read", slices.Sorted(maps.Keys(l.asStored)))
	leftOut(l.empty, "no value for any result")
	leftOut(l.impossible, "a value is outside this campaign's valid range")
	leftOut(l.taken-len(l.lesson.Runs), "the best and an even spread of the rest are enough")
	return Source{Lesson: l.lesson, Account: strings.Join(lines, "\n  ")}
}
