package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"labagent/internal/procedure"
	"labagent/internal/table"
	"labagent/spec"
)

// outputs resolves the outputs in s, the scope after the last task, and returns those that are sound.
func (r resolver) outputs(s *scope) []*outputDraft {
	var found []*outputDraft
	for _, out := range r.draft.outputs {
		if out.Key != "" && r.ok(out.node.Get("key"), r.output(out, s)) {
			found = append(found, out)
		}
	}
	for _, out := range found {
		if out.hasFormula() || len(r.draft.file.Tasks) == 0 {
			s.values[out.Key] = value{kind: spec.KindNumber}
		}
	}
	r.outputFormulas(found, s)
	for _, out := range found {
		r.sd(out, s)
		r.rough(out, s)
	}
	return slices.DeleteFunc(found, func(out *outputDraft) bool { return !out.sound })
}

// output checks an output's key. It names a task's number, unless the output has
// a formula or the protocol has no tasks.
func (r resolver) output(out *outputDraft, s *scope) error {
	key := out.Key
	_, taken := s.lookup(key)
	switch {
	case s.given(key) != "":
		return fmt.Errorf("%s is already the name of an input or constant; to have it as an output, write {key: NAME, formula: =%[1]s}", key)
	case out.hasFormula() && taken:
		return fmt.Errorf("%s is already a task's value; leave out formula, or give the output another key", key)
	case out.hasFormula() || len(r.draft.file.Tasks) == 0:
		return nil
	}
	f, err := find(s.formulas(), key)
	if err == nil && f.Kind() != spec.KindNumber {
		return fmt.Errorf("%s is text, and an output is a number", key)
	}
	return err
}

// outputFormulas gives the procedure the outputs' formulas, each after those that it reads.
func (r resolver) outputFormulas(outputs []*outputDraft, s *scope) {
	left, places := map[string]*spec.Formula{}, map[string]spec.Node{}
	for _, out := range outputs {
		if n := out.node.Get("formula"); n.Exists() {
			left[out.Key], places[out.Key] = r.formula(n, s, spec.KindNumber), n
		}
	}
	var add func(path ...string)
	add = func(path ...string) {
		key := path[len(path)-1]
		f := left[key]
		if f == nil {
			return
		}
		if first := slices.Index(path, key); first < len(path)-1 {
			r.fail(places[key], "%s is calculated from itself: %s", key, strings.Join(path[first:], " reads "))
			delete(left, key)
			return
		}
		for _, name := range f.Names() {
			add(append(path, name)...)
		}
		delete(left, key)
		r.protocol.Calculated = append(r.protocol.Calculated, procedure.Assignment{Name: key, Formula: f})
	}
	for _, out := range outputs {
		add(out.Key)
	}
	if len(r.draft.file.Tasks) == 0 && !s.incomplete && len(places) > 0 && len(places) == len(r.draft.outputs) {
		r.fail(r.draft.node.Get("outputs"), "nothing is measured: every output has a formula, and there are no tasks; add an output without one")
	}
}

// sd resolves an output's known error, unless that is a table's column.
func (r resolver) sd(out *outputDraft, s *scope) {
	n := out.node.Get("sd")
	if !n.Exists() || n.IsMap() {
		return
	}
	if f := r.formula(n, s, spec.KindNumber); f != nil && r.ok(n, checkFixedSD(out.Key, f.Bind(r.protocol.Constants))) {
		r.protocol.sd[out.Key] = f
	}
}

// checkFixedSD refuses an error that is the same in every run, and impossible.
func checkFixedSD(key string, f *spec.Formula) error {
	if len(f.Names()) > 0 {
		return nil
	}
	sd, err := f.Number(nil)
	if err != nil {
		return fmt.Errorf("the sd of %s: %w", key, err)
	}
	return table.CheckSD("the sd of "+key, sd)
}

// rough resolves what a person expects of an output.
func (r resolver) rough(out *outputDraft, s *scope) {
	n := out.node.Get("expect")
	if n.IsList() {
		r.fail(n, "on an output, expect is a number or a formula of the inputs, such as =100 - 2 * celsius")
	} else if n.Exists() {
		r.protocol.rough[out.Key] = r.formula(n, s.beforeTheRun("expect reads inputs and constants"), spec.KindNumber)
	}
}

// uncertainties finds the outputs that people and tables may give an error for.
// It refuses sd and expect where they could change nothing.
func (r resolver) uncertainties() {
	p := r.protocol
	formulas, manual := p.formulas(p.Constants), p.ManualValues()
	p.terms.SD = map[string]string{}
	for _, out := range r.draft.outputs {
		f, sd, name := formulas[out.Key], out.node.Get("sd"), table.SDKey(out.Key)
		_, taken := p.kinds[name]
		switch {
		case f != nil && out.hasFormula():
			if sd.Exists() {
				r.ok(sd, p.space.refuseSD(out.Key, f))
			}
		case !taken || slices.Contains(manual, name) && !p.space.isOutput(name):
			p.terms.SD[out.Key] = out.sdColumn
		case sd.IsMap():
			r.fail(sd, "%s is a value of its own; to take it as the error, write sd: =%[1]s", name)
		}
		if n := out.node.Get("expect"); n.Exists() && f != nil && len(p.space.measurements(f)) == 0 {
			r.fail(n, "%s follows from the inputs exactly, so it takes no expect", out.Key)
		}
	}
}

func (s *space) refuseSD(key string, f *spec.Formula) error {
	from := s.measurements(f)
	if len(from) == 0 {
		return errors.New(key + " follows from the inputs exactly, so it takes no sd")
	}
	advice := "put sd on " + strings.Join(from, ", ")
	if slices.ContainsFunc(from, func(name string) bool { return !s.isOutput(name) }) {
		advice += ", listed under outputs"
	}
	return fmt.Errorf("%s is calculated, so its error follows from what is measured; %s", key, advice)
}
