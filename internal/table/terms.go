package table

import (
	"slices"

	"labagent/optimizer/domain"
)

// Terms is what a protocol says of its tables, beyond its domain.
type Terms struct {
	Words map[string]Words // by key
	// Formulas are in the order of the tasks.
	Formulas []Formula
	// Sources are the numbers that outputs are computed from, and that are no outputs themselves.
	Sources []string
	// Whole holds those that only their whole key names: a column "Number" is not run.number.
	Whole []string
	// SD holds the outputs whose error a table may give, each with the heading for it, if that is its own.
	SD map[string]string
}

// Formula says what a value is computed from, apart from inputs and constants.
type Formula struct {
	Key  string
	From []string
}

// InputColumn is the column of an input.
func (t Terms) InputColumn(in domain.Input) Column {
	text := in.Type == domain.Categorical
	return Column{Key: in.Key, Alias: in.Column, Unit: in.Unit, Text: text, Names: in.Names, Words: t.Words[in.Key],
		role: condition, mayBeZero: !text && (in.AllowZero || in.Lo == 0)}
}

// outputColumn is the optional column of a measurement. It refuses values
// outside the valid range.
func (t Terms) outputColumn(o domain.Output) Column {
	return Column{Key: o.Key, Alias: o.Column, Unit: o.Unit, Words: t.Words[o.Key], Optional: true, role: measurement, check: o.CheckValue}
}

func (t Terms) inputColumns(inputs []domain.Input) (columns []Column) {
	for _, in := range inputs {
		columns = append(columns, t.InputColumn(in))
	}
	return columns
}

func (t Terms) valueColumns(outputs []domain.Output) (columns []Column) {
	outputs = slices.Clone(outputs)
	for _, key := range t.Sources {
		outputs = append(outputs, domain.Output{Key: key})
	}
	for _, o := range outputs {
		c := t.outputColumn(o)
		if slices.Contains(t.Whole, o.Key) {
			c.further = []string{}
		}
		columns = append(columns, c)
	}
	for _, o := range outputs {
		if _, takes := t.SD[o.Key]; takes {
			sd := t.sdColumn(o)
			columns = append(slices.DeleteFunc(columns, func(c Column) bool { return c.Key == sd.Key }), sd) // a manual step may ask for it
		}
	}
	return columns
}
