package config

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"labagent/internal/procedure"
	"labagent/internal/table"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// ReadResults reads a table of experiments made elsewhere.
func (p *Plan) ReadResults(name string, data []byte) (iter.Seq[table.Result], *table.Reading, error) {
	return table.Results(name, data, p.Domain, p.terms())
}

// terms adds the names that the campaign has fixed out of an input: they are still spelt as in the protocol.
func (p *Plan) terms() table.Terms {
	terms := p.Protocol.terms
	terms.Words = maps.Clone(terms.Words)
	for _, in := range p.Protocol.space.inputs {
		words := table.Words{}
		maps.Copy(words, terms.Words[in.Key])
		for _, name := range in.Names {
			words[name] = new(spec.Text(name))
		}
		terms.Words[in.Key] = words
	}
	return terms
}

// ReadMatches reads a table of late results. Its column key says which run each
// row is of; if that holds text, names are those that the runs have. controls holds its values for the runs of controls.
func (p *Plan) ReadMatches(name string, data []byte, key string, names []string, controls []spec.Value) ([]table.Match, *table.Reading, error) {
	terms, manual := p.Protocol.terms, p.Protocol.ManualValues()
	values := p.Domain.Outputs
	if len(manual) > 0 { // what the bench measured or computed is not for a sheet to overwrite
		values = make([]domain.Output, len(manual))
		for i, key := range manual {
			values[i].Key = key
			if j := slices.IndexFunc(p.Domain.Outputs, func(o domain.Output) bool { return o.Key == key }); j >= 0 {
				values[i] = p.Domain.Outputs[j]
			}
		}
	}
	terms.Formulas = slices.DeleteFunc(slices.Clone(terms.Formulas), func(f table.Formula) bool { return !p.Protocol.Calculates(f.Key) })
	label := table.Column{Key: key, Text: len(names) > 0, Names: names}
	for _, o := range p.Domain.Outputs {
		if o.Key == key {
			label.Alias = o.Column
		}
	}
	for _, in := range p.Protocol.space.inputs {
		if in.Key == key {
			label = terms.InputColumn(in)
		}
	}
	for take, t := range procedure.Verbs[*procedure.Take](p.Protocol.Tasks...) {
		if s := take.Supply; s.Numbered && key == t.Name+".number" {
			label.Outside = func(number float64) string {
				if float64(s.From) <= number && number <= float64(s.To) {
					return ""
				}
				return fmt.Sprintf("outside the supply %s, %d to %d", s.Name, s.From, s.To)
			}
		}
	}
	label.Controls = controls
	return table.Matches(name, data, label, values, terms)
}

// readTable reads the table that a node names, and keeps the reading.
func (l *loader) readTable(n spec.Node, read func(name string, data []byte) (*table.Reading, error)) {
	data, err := n.ReadFile()
	if !l.ok(n, err) {
		return
	}
	if reading, err := read(n.Path(), data); err != nil && l.restored {
		l.warn(n, "%v", err)
	} else if l.ok(n, err) {
		l.bench.Readings = append(l.bench.Readings, reading)
	}
}

// MatchKeys lists what can say which run a row of results is of, the likeliest first.
func (p *Protocol) MatchKeys() []string {
	keys := append(p.Labels(), "id")
	for _, name := range slices.Sorted(maps.Keys(p.results.Names)) {
		_, isConstant := p.Constants[name]
		if !isConstant && !p.space.isOutput(name) && !slices.Contains(keys, name) {
			keys = append(keys, name)
		}
	}
	return keys
}

// ManualValues lists the full names of all that people enter.
func (p *Protocol) ManualValues() (names []string) {
	for manual, t := range procedure.Verbs[*procedure.Manual](p.Tasks...) {
		for _, name := range manual.Values {
			names = append(names, t.Name+"."+name)
		}
	}
	return names
}

// Labels lists the values that are written on a run's samples: the number and
// the name of each item that it takes from a numbered supply, and first its well if it has one.
func (p *Protocol) Labels() []string {
	labels := []string{}
	for take, t := range procedure.Verbs[*procedure.Take](p.Tasks...) {
		if take.Supply.Plate != nil {
			labels = append(labels, t.Name+".well")
		}
		if take.Supply.Numbered {
			labels = append(labels, t.Name+".number", t.Name+".name")
		}
	}
	return labels
}

// Computes reports whether a value follows from others by a formula.
func (p *Protocol) Computes(key string) bool {
	return slices.ContainsFunc(p.terms.Formulas, func(f table.Formula) bool { return f.Key == key })
}
