package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"labagent/internal/table"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// Overlap is what a source in learn_from has in common with a plan, by key.
type Overlap struct {
	Inputs  []string // that both have
	Held    []string // inputs of the plan that were constants or task values there
	Lacking []string // the plan's other inputs
	Ignored []string // the source's other inputs
	// Stored is the source's values that the plan has a use for.
	Stored []string
	// Gives is the plan's outputs and readings that follow from those.
	Gives []string
}

// OverlapWith matches an earlier campaign against the plan, and refuses one that can teach it nothing.
func (p *Plan) OverlapWith(source *Plan) (Overlap, error) {
	theirs := source.Protocol.kinds
	var o Overlap
	var faults []error
	sameUnit := func(key, here, there string) {
		if here != "" && there != "" && !table.SameUnit(here, there) {
			faults = append(faults, fmt.Errorf("campaign %s has %s in %s, and this one in %s; export it, convert that column and learn from the table", source.Name, key, there, here))
		}
	}
	for _, in := range p.Domain.Inputs {
		kind, known := theirs[in.Key]
		switch j := slices.Index(source.Domain.InputKeys(), in.Key); {
		case !known || kind == spec.KindText && in.Type != domain.Categorical:
			o.Lacking = append(o.Lacking, in.Key)
		case j < 0:
			o.Held = append(o.Held, in.Key)
		default:
			o.Inputs = append(o.Inputs, in.Key)
			sameUnit(in.Key, in.Unit, source.Domain.Inputs[j].Unit)
		}
	}
	o.Ignored = without(source.Domain.InputKeys(), o.Inputs)
	for _, here := range p.Domain.Outputs {
		for _, there := range source.Domain.Outputs {
			if here.Key == there.Key {
				sameUnit(here.Key, here.Unit, there.Unit)
			}
		}
	}
	values := without(slices.Sorted(maps.Keys(theirs)), slices.AppendSeq(source.Domain.InputKeys(), maps.Keys(source.Constants)))
	p.matchValues(&o, slices.DeleteFunc(values, func(key string) bool { return theirs[key] != spec.KindNumber }))
	switch {
	case len(o.Inputs) == 0:
		return o, fmt.Errorf("campaign %s shares no input with this one: it has %s, and this one has %s", source.Name, keyList(o.Ignored), keyList(p.Domain.InputKeys()))
	case len(o.Gives) == 0:
		return o, fmt.Errorf("campaign %s shares no output or reading with this one: it has %s, and this one has %s", source.Name, keyList(source.resultKeys()), keyList(p.resultKeys()))
	}
	return o, errors.Join(faults...)
}

// ReadRelated reads a table in learn_from, and refuses one that can teach the plan nothing.
func (p *Plan) ReadRelated(name string, data []byte) (table.Related, Overlap, error) {
	var o Overlap
	t, err := table.ReadRelated(name, data, p.Domain, p.terms())
	if err != nil {
		return t, o, err
	}
	var keys []string
	headings := slices.Clone(t.Reading.Unused)
	for _, c := range t.Reading.Columns {
		keys, headings = append(keys, c.Key), append(headings, c.Heading)
	}
	o.Lacking = without(p.Domain.InputKeys(), keys)
	o.Inputs = without(p.Domain.InputKeys(), o.Lacking)
	const advice = "rename the headings, or give them as `column` in the bench file"
	switch p.matchValues(&o, keys); {
	case len(o.Inputs) == 0:
		return t, o, fmt.Errorf("%s shares no input with this campaign: it has %s, and the campaign has %s; %s", name, keyList(headings), keyList(o.Lacking), advice)
	case len(o.Gives) == 0:
		return t, o, fmt.Errorf("%s shares no output or reading with this campaign: it has %s, and the campaign has %s; %s", name, keyList(headings), keyList(p.resultKeys()), advice)
	}
	for row := range t.Rows {
		if !row.Pending {
			return t, o, nil
		}
	}
	return t, o, fmt.Errorf("%s has no row with a result", name)
}

// matchValues finds what follows from the values that a source has.
func (p *Plan) matchValues(o *Overlap, has []string) {
	useful := slices.Concat(p.resultKeys(), p.Protocol.terms.Sources)
	known, knownAnyway := p.Protocol.following(has), p.Protocol.following(nil)
	o.Stored = slices.DeleteFunc(slices.Clone(has), func(key string) bool { return !slices.Contains(useful, key) })
	o.Gives = slices.DeleteFunc(p.resultKeys(), func(key string) bool { return !known[key] || knownAnyway[key] && !slices.Contains(has, key) })
}

// resultKeys lists the plan's outputs and readings.
func (p *Plan) resultKeys() []string { return append(p.Domain.OutputKeys(), p.Readings...) }

// following returns some values, with all that formulas give from them, the inputs and the constants.
func (p *Protocol) following(values []string) map[string]bool {
	known := map[string]bool{}
	for _, key := range values {
		known[key] = true
	}
	for _, f := range p.terms.Formulas {
		known[f.Key] = known[f.Key] || !slices.ContainsFunc(f.From, func(name string) bool { return !known[name] })
	}
	return known
}

// Rework returns the values of another campaign's run as this plan would have
// them. What a formula gives is worked out afresh, with this plan's constants,
// and the stored value serves only where that cannot be done.
func (p *Plan) Rework(inputs, stored spec.Values) (values spec.Values, asStored []string) {
	entered := maps.Clone(stored)
	maps.DeleteFunc(entered, func(key string, _ spec.Value) bool { return p.Protocol.Computes(key) })
	for {
		values = p.Forecast(inputs, entered).Values
		maps.Copy(values, entered)
		i := slices.IndexFunc(p.Protocol.terms.Formulas, func(f table.Formula) bool {
			_, had := stored[f.Key]
			_, has := values[f.Key]
			return had && !has
		})
		if i < 0 {
			return values, asStored
		}
		key := p.Protocol.terms.Formulas[i].Key
		entered[key], asStored = stored[key], append(asStored, key)
	}
}

func without(keys, these []string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return slices.Contains(these, key) })
}

func keyList(keys []string) string {
	return fmt.Sprintf("%.400s", cmp.Or(strings.Join(keys, ", "), "none"))
}
