package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"labagent/internal/table"
	"labagent/optimizer"
	"labagent/spec"
)

// know binds what the protocol knows of its experiment to the plan's constants.
func (p *Plan) know() optimizer.Knowledge {
	protocol := p.Protocol
	known := optimizer.Knowledge{Formulas: protocol.formulas(p.Constants), Rough: bound(protocol.rough, p.Constants), Expected: maps.Clone(protocol.expected)}
	for name := range p.GlobalParameters {
		delete(known.Expected, name)
	}
	p.Readings, p.SD = protocol.space.readings(known.Formulas), bound(protocol.sd, p.Constants)
	p.Sources = p.Readings
	for _, f := range p.SD {
		p.Sources = distinct(p.Sources, slices.DeleteFunc(protocol.space.measurements(f), protocol.space.isOutput))
	}
	return known
}

// bound returns formulas whose text, too, has numbers in place of the constants.
func bound(formulas map[string]*spec.Formula, constants spec.Values) map[string]*spec.Formula {
	all := map[string]*spec.Formula{}
	for key, f := range formulas {
		all[key] = f.Bind(constants).Inline(nil)
	}
	return all
}

// checkErrors refuses constants that make an output's sd impossible.
func (p *Protocol) checkErrors(constants spec.Values) error {
	var faults []error
	for _, key := range slices.Sorted(maps.Keys(p.sd)) {
		faults = append(faults, checkFixedSD(key, p.sd[key].Bind(constants)))
	}
	return errors.Join(faults...)
}

// TakesSD reports whether people and tables may give an output's error, under its [table.SDKey].
func (p *Protocol) TakesSD(key string) bool {
	_, takes := p.terms.SD[key]
	return takes
}

// SDKeys lists the names under which errors may be given.
func (p *Protocol) SDKeys() (names []string) {
	for _, o := range p.space.outputs {
		if p.TakesSD(o.Key) {
			names = append(names, table.SDKey(o.Key))
		}
	}
	return names
}

// Modelled says, in a sentence for each calculated objective or limit, what it is modelled from.
func (p *Protocol) Modelled() (lines []string) {
	if !p.Optimizer.ModelBased {
		return nil
	}
	all, kept := p.chains(p.Constants), p.formulas(p.Constants)
	for _, o := range p.space.outputs {
		if !o.Judged() || !p.Computes(o.Key) {
			continue
		}
		how := "is modelled directly"
		switch f := kept[o.Key]; {
		case f != nil && len(p.space.measurements(f)) == 0:
			how = "follows from the inputs exactly, and needs no model"
		case f != nil:
			how = "is modelled from " + strings.Join(p.space.measurements(f), ", ")
		case all[o.Key] != nil:
			how += fmt.Sprintf(", since the objectives and limits would need more than %d measurements", maxMeasurements)
		}
		lines = append(lines, fmt.Sprintf("In %s, %s %s.", p.Name, o.Key, how))
	}
	return lines
}
