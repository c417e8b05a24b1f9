package config

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"labagent/internal/table"
	"labagent/spec"
)

// protocolDraft is a protocol of the right shape, with each written out. Its
// names are declared, but its formulas and references are still text.
type protocolDraft struct {
	name string
	file protocolFile
	node spec.Node

	given          map[string]declaration // the inputs and constants
	constants      spec.Values            // less those at fault
	inputs         []*inputDraft
	outputs        []*outputDraft
	constraints    []constraintDraft
	tasks, cleanup []*taskDraft
	byName         map[string]*taskDraft // every task, by its full name
	words          table.Words

	// incomplete is set if a fault may have kept a name from being declared.
	incomplete bool
}

// declaration is where an input, a constant or a routine's parameter is written.
type declaration struct {
	what string // "input", "constant" or "parameter"
	node spec.Node
}

// parser is the first pass. It needs nothing but the protocol's own text and tables.
type parser struct {
	*loader
	draft *protocolDraft
}

func newDraft(entry spec.Entry[spec.Node]) *protocolDraft {
	return &protocolDraft{name: entry.Key, node: entry.Value, given: map[string]declaration{}, constants: spec.Values{}, byName: map[string]*taskDraft{}}
}

func (l *loader) parseProtocol(entry spec.Entry[spec.Node]) *protocolDraft {
	d := newDraft(entry)
	l.ok(entry.At, checkPortableName("a protocol", d.name))
	if l.misplaced(d.node, benchFile{}, "at the top of the file, beside protocols") {
		l.supplies.unreadable, l.devices.unreadable, l.routines.unreadable = true, true, true
	}
	whole := l.decode(d.node, &d.file)
	d.incomplete = !whole && slices.ContainsFunc([]string{"tasks", "inputs", "constants"}, d.unreadable)

	p := parser{loader: l, draft: d}
	p.constants()
	p.inputs()
	p.tasksAndCleanup()
	p.outputs()
	p.constraints()
	d.words = p.words(d.file.Words, nil, true)
	return d
}

// unreadable reports whether a section was written, but misspelt or of the wrong shape.
func (d *protocolDraft) unreadable(key string) bool {
	if n := d.node.Get(key); n.Exists() {
		return n.IsList() == (key == "constants")
	}
	_, isMisspelt := misspelt(d.node, key)
	return isMisspelt
}

func (p parser) constants() {
	n := p.draft.file.Constants
	entries, err := dottedEntries(n)
	if !p.ok(n, err) || len(entries) > maxConstants {
		p.draft.incomplete = true
	}
	for _, entry := range capped(p.loader, n, entries, maxConstants, "constants") {
		var v spec.Value
		p.draft.given[entry.Key] = declaration{"constant", entry.Value}
		if entry.Value.IsFormula() {
			p.fail(entry.Value, "a constant is a plain value; derive others in a compute task")
		} else if p.ok(entry.At, checkKey(entry.Key)) && p.decode(entry.Value, &v) {
			p.draft.constants[entry.Key] = v
		}
	}
}

func checkKey(key string) error {
	if key == "" || len(key) > maxNameLength || key != strings.TrimSpace(key) || strings.ContainsFunc(key, unicode.IsControl) {
		return fmt.Errorf("%.120q cannot be a key: use 1 to %d printable characters, with no space at either end", key, maxNameLength)
	}
	return nil
}

// words reads what texts in tables stand for: one of names, or else a number.
// For what is measured, a bound or no value will do too.
func (p parser) words(n spec.Node, names []string, measured bool) table.Words {
	words := table.Words{}
	if n.Exists() && !n.IsMap() {
		p.fail(n, "words gives each text its meaning, as in {trace: 0} or {H2O: water}")
	}
	for _, entry := range capped(p.loader, n, n.Entries(), maxLevels, "words") {
		var v spec.Value
		if words[entry.Key] = nil; measured && !entry.Value.Exists() || !p.decode(entry.Value, &v) {
			continue
		}
		switch sign, limit, isBound := v.Bound(); {
		case names != nil && slices.Contains(names, entry.Key):
			p.fail(entry.At, "%s is one of the values itself; write the table's text first, and then the value that it stands for", entry.Key)
		case names != nil && !slices.Contains(names, entry.Value.Text()):
			p.fail(entry.Value, "%s", spec.Unknown("value", entry.Value.Text(), names))
		case names != nil:
			v = spec.Text(entry.Value.Text())
		case measured && isBound:
			v = spec.Bound(sign, limit)
		case measured && v.IsText():
			p.fail(entry.Value, `%q is not a number, a bound such as "<1", or null for no value`, v)
		case v.IsText():
			p.fail(entry.Value, "%q is not a number", v)
		}
		words[entry.Key] = &v
	}
	return words
}
