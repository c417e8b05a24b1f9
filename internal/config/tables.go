package config

import (
	"slices"

	"labagent/internal/table"
)

// ReadResults reads a table of experiments made elsewhere.
func (p *Plan) ReadResults(name string, data []byte) ([]table.Result, *table.Reading, error) {
	return table.Results(name, data, p.Domain)
}

// ReadMatches reads a table of late results. Its column key says which run each
// row is of; if that holds text, names are those that the runs have.
func (p *Plan) ReadMatches(name string, data []byte, key string, names []string) ([]table.Match, *table.Reading, error) {
	var columns []table.Column
	for _, o := range p.Domain.Outputs {
		columns = append(columns, table.OutputColumn(o))
	}
	manual := p.Protocol.ManualValues()
	for _, value := range manual {
		columns = append(columns, table.Column{Key: value})
	}
	if len(manual) > 0 { // what the bench measured or computed is not for a sheet to overwrite
		columns = slices.DeleteFunc(columns, func(c table.Column) bool { return !slices.Contains(manual, c.Key) })
	}
	return table.Matches(name, data, table.Column{Key: key, Text: len(names) > 0, Names: names}, columns)
}

// ManualValues lists the full names of all that people enter.
func (p *Protocol) ManualValues() (names []string) {
	for manual, t := range Verbs[*Manual](p.Tasks) {
		for _, name := range manual.Values {
			names = append(names, t.Name+"."+name)
		}
	}
	return names
}

// Labels lists the values that are written on a run's samples: the number and
// the name of each item that it takes from a numbered supply.
func (p *Protocol) Labels() []string {
	labels := []string{}
	for take, t := range Verbs[*Take](p.Tasks) {
		if take.Supply.Numbered {
			labels = append(labels, t.Name+".number", t.Name+".name")
		}
	}
	return labels
}
