package config

import (
	"maps"
	"slices"

	"labagent/internal/procedure"
	"labagent/internal/table"
	"labagent/spec"
)

// readWords reads what texts stand for. Without names, they are numbers.
func (b *builder) readWords(n spec.Node, names []string, measured bool) table.Words {
	words := table.Words{}
	if n.Exists() && !n.IsMap() {
		b.fail(n, "words gives each text its meaning, as in {trace: 0} or {H2O: water}")
	}
	for _, entry := range capped(b.loader, n, n.Entries(), maxLevels, "words") {
		var v spec.Value
		if words[entry.Key] = nil; measured && !entry.Value.Exists() || !b.decode(entry.Value, &v) {
			continue
		}
		switch sign, limit, isBound := v.Bound(); {
		case names != nil && slices.Contains(names, entry.Key):
			b.fail(entry.At, "%s is one of the values itself; write the table's text first, and then the value that it stands for", entry.Key)
		case names != nil && !slices.Contains(names, entry.Value.Text()):
			b.fail(entry.Value, "%s", spec.Unknown("value", entry.Value.Text(), names))
		case names != nil:
			v = spec.Text(entry.Value.Text())
		case measured && isBound:
			v = spec.Bound(sign, limit)
		case measured && v.IsText():
			b.fail(entry.Value, `%q is not a number, a bound such as "<1", or null for no value`, v)
		case v.IsText():
			b.fail(entry.Value, "%q is not a number", v)
		}
		words[entry.Key] = &v
	}
	return words
}

// completeTerms finds what the outputs are computed from, and gives all that is measured the protocol's words.
func (b *builder) completeTerms(common table.Words) {
	t := &b.terms
	b.addFormulas()
	needed := map[string]bool{}
	for _, o := range b.space.outputs {
		needed[o.Key] = true
	}
	measured := slices.Concat(b.ManualValues(), slices.Collect(maps.Keys(needed)))
	for _, f := range slices.Backward(t.Formulas) {
		for _, name := range f.From {
			if needed[f.Key] && !needed[name] {
				if needed[name] = true; b.results.Names[name] == spec.KindNumber {
					t.Sources = append(t.Sources, name)
				}
			}
		}
	}
	for _, key := range slices.Concat(measured, t.Sources) {
		words := maps.Clone(common)
		maps.Copy(words, t.Words[key])
		t.Words[key] = words
	}
}

// addFormulas notes the values that follow from others, under tasks' conditions that read some more.
func (b *builder) addFormulas() {
	for t := range procedure.All(b.Tasks...) {
		var conditions []string
		for _, condition := range t.Conditions {
			conditions = append(conditions, condition.Names()...)
		}
		var values []procedure.Assignment
		switch verb := t.Verb.(type) {
		case *procedure.Compute:
			values = verb.Values
		case *procedure.Call:
			values = verb.With
		}
		for _, a := range values {
			from := slices.DeleteFunc(slices.Concat(conditions, a.Formula.Names()), func(name string) bool { return b.given[name] != "" })
			b.terms.Formulas = append(b.terms.Formulas, table.Formula{Key: t.Name + "." + a.Name, From: from})
		}
	}
}

// Computes reports whether a value follows from others by a formula.
func (p *Protocol) Computes(key string) bool {
	return slices.ContainsFunc(p.terms.Formulas, func(f table.Formula) bool { return f.Key == key })
}
