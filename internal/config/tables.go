package config

import (
	"fmt"
	"maps"
	"slices"

	"labagent/internal/procedure"
	"labagent/internal/table"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// ReadResults reads a table of experiments made elsewhere.
func (p *Plan) ReadResults(name string, data []byte) ([]table.Result, *table.Reading, error) {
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
// row is of; if that holds text, names are those that the runs have.
func (p *Plan) ReadMatches(name string, data []byte, key string, names []string) ([]table.Match, *table.Reading, error) {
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
		if take.Supply.Numbered && key == t.Name+".number" {
			label.Outside = func(number float64) string { return outside(take.Supply, number) }
		}
	}
	return table.Matches(name, data, label, values, terms)
}

func outside(s *procedure.Supply, number float64) string {
	if float64(s.From) <= number && number <= float64(s.To) {
		return ""
	}
	return fmt.Sprintf("outside the supply %s, %d to %d", s.Name, s.From, s.To)
}

// readTable reads the table that a node names, and keeps the reading.
func (l *loader) readTable(n spec.Node, read func(name string, data []byte) (*table.Reading, error)) bool {
	data, err := n.ReadFile()
	if err != nil {
		return l.ok(n, err)
	}
	reading, err := read(n.Path(), data)
	switch {
	case err == nil:
		l.bench.Readings = append(l.bench.Readings, reading)
	case l.restored:
		l.warn(n, "%v", err)
		return true
	}
	return l.ok(n, err)
}
