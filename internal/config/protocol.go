package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"labagent/internal/procedure"
	"labagent/internal/table"
	"labagent/optimizer"
	"labagent/optimizer/beacon"
	"labagent/spec"
)

const defaultOptimizer = "bayes"

// builder checks one protocol.
type builder struct {
	*loader
	names
	*Protocol
	file      protocolFile
	node      spec.Node
	inputs    []*input
	constants map[string]spec.Node
	guards    []*spec.Formula // the ifs around the task at hand
	inCleanup bool
}

func (l *loader) protocol(entry spec.Entry[spec.Node]) *Protocol {
	clean := l.watch()
	l.ok(entry.At, checkPortableName("a protocol", entry.Key))
	b := &builder{loader: l, names: newNames(), Protocol: &Protocol{Name: entry.Key}, node: entry.Value}
	if l.misplaced(b.node, benchFile{}, "at the top of the file, beside protocols") {
		l.supplies.lost, l.devices.lost = true, true
	}
	whole := l.decode(b.node, &b.file)
	b.blind = !whole && slices.ContainsFunc([]string{"tasks", "inputs", "constants"}, b.lost)
	b.Restartable, b.description = b.file.Restartable, b.file.Description

	b.terms.Words = map[string]table.Words{}
	b.readConstants()
	b.readInputs()
	b.readTasks()
	b.readMeasured()
	b.readOutputs()
	b.fitInputsToDevices()
	b.readConstraints()
	b.buildDomain(clean())
	b.readOptimizer()
	words := b.readWords(b.file.Words, nil, true)
	if !clean() {
		return nil
	}
	b.completeTerms(words)
	b.warnOfUnusedNames()
	return b.Protocol
}

// lost reports whether a section was written, but misspelt or of the wrong shape.
func (b *builder) lost(key string) bool {
	if n := b.node.Get(key); n.Exists() {
		return n.IsList() == (key == "constants")
	}
	_, slip := misspelt(b.node, key)
	return slip
}

func (b *builder) readConstants() {
	b.Constants, b.constants = spec.Values{}, map[string]spec.Node{}
	entries, err := dottedEntries(b.file.Constants)
	b.blind = !b.ok(b.file.Constants, err) || b.blind || len(entries) > maxConstants
	for _, entry := range capped(b.loader, b.file.Constants, entries, maxConstants, "constants") {
		var v spec.Value
		if entry.Value.IsFormula() {
			b.fail(entry.Value, "a constant is a plain value; derive others in a compute task")
		} else if b.ok(entry.At, checkKey(entry.Key)) && b.decode(entry.Value, &v) {
			b.Constants[entry.Key], b.constants[entry.Key] = v, entry.Value
			b.kinds[entry.Key], b.given[entry.Key] = v.Kind(), "constant"
			continue
		}
		b.barred[entry.Key], b.given[entry.Key] = errFollowOn, "constant"
	}
}

func (b *builder) readTasks() {
	tasks, cleanup := b.drafts(b.file.Tasks, nil), b.drafts(b.file.Cleanup, nil)
	if b.tasks > maxTasks || b.expanded > maxExpandedBytes {
		b.fail(b.node.Get("tasks"), "with each written out, the file is past its limit of %d tasks or %d MB", maxTasks, maxExpandedBytes>>20)
		b.blind = true
		return
	}
	if len(b.file.Tasks) == 0 && len(cleanup) > 0 && !b.blind {
		b.fail(b.node.Get("cleanup"), "a protocol without tasks has nothing to clean up")
	}
	resolved := b.sequence(tasks)

	b.inCleanup = true
	results := b.bar(b.order, func(name string) error {
		return fmt.Errorf("cleanup cannot read %s, since it also follows a run that failed before that; use inputs and constants", name)
	})
	first := len(b.order)
	b.Procedure = procedure.Compile(resolved, b.sequence(cleanup))
	b.bar(b.order[first:], func(name string) error {
		return fmt.Errorf("%s is a value of the cleanup, which is no part of a run's results", name)
	})
	b.unbar(results)

	for call, task := range procedure.Verbs[*procedure.Call](b.WithCleanup()...) {
		b.checkHold(call, task)
	}
	for _, d := range b.OnBench.Devices {
		b.Protocol.instruments = append(b.Protocol.instruments, b.bench.Device(d.Name))
	}
}

func (b *builder) readOptimizer() {
	n, name := b.file.Optimizer, defaultOptimizer
	if n.Exists() && !n.IsMap() {
		b.fail(n, "expected keys and values, as in optimizer: {type: %s}", cmp.Or(n.Text(), name))
		return
	}
	if !b.decode(n.Get("type"), &name) {
		return
	}
	var err error
	b.Optimizer, err = named("optimizer", name, b.parts.Optimizers, func(t optimizer.Type) string { return t.Name })
	if !b.ok(b.orProtocol(n.Get("type")), err) {
		return
	}
	b.Params, err = beacon.Decode(b.Optimizer, n.Without("type"))
	b.results = spec.Scope{Names: b.kinds, Choices: b.choices, Resolve: func(name string) (string, error) { return name, b.obstacle(name) }}
	if !b.ok(b.orProtocol(n), orMisspelt(err, n, "type")) || !b.ok(n.Get(extraValuesKey), b.checkExtraValues(b.Params)) {
		return
	}
	// With no optimizer named, the protocol may be meant for fixed points only.
	if n.Exists() && b.Domain != nil {
		b.ok(n, tryOptimizer(b.Optimizer, optimizer.Setup{Domain: b.Domain, Params: b.Params, Dir: b.bench.dir()}))
	}
}

// orProtocol returns n, or the protocol if n has no position.
func (b *builder) orProtocol(n spec.Node) spec.Node {
	if n.Pos().Line == 0 {
		return b.node
	}
	return n
}

const extraValuesKey = "ai_additional_parameters"

func (p *Protocol) checkExtraValues(params optimizer.Params) error {
	for _, name := range params.Strings(extraValuesKey) {
		// A value that some runs lack is fine here: it is only shown.
		if _, err := p.results.Resolve(name); errors.Is(err, errFollowOn) {
			return err
		} else if _, ok := p.results.Names[name]; !ok && err == nil {
			return fmt.Errorf("%s: %w", extraValuesKey, unknown("value", name, p.results.Names))
		}
	}
	return nil
}

// tryOptimizer builds an optimizer only to hear its objections.
func tryOptimizer(t optimizer.Type, setup optimizer.Setup) error {
	setup.Params = maps.Clone(setup.Params)
	built, err := beacon.New(t, setup)
	if err != nil {
		return err
	}
	return built.Close()
}

func (b *Bench) dir() string { return filepath.Dir(b.Source.Path) }
