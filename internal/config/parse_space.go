package config

import (
	"cmp"
	"fmt"
	"slices"

	"labagent/internal/table"
	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/spec"
)

type inputFile struct {
	Key         string      `yaml:"key,required" doc:"TASK.PARAMETER feeds that parameter; any other key is a name for formulas."`
	Type        string      `yaml:"type,required" enum:"continuous,discrete,categorical" doc:"A range, a list of numbers, or a list of names."`
	Each        spec.Node   `yaml:"each" doc:"Repeats the input for a list of names, or a map of names to fields."`
	Bounds      *[2]float64 `yaml:"bounds" doc:"The least and greatest value of a continuous input."`
	Step        *float64    `yaml:"step" doc:"Values are the lower bound plus whole steps."`
	AllowZero   bool        `yaml:"allow_zero" doc:"The value may also be 0."`
	Scale       string      `yaml:"scale" enum:"linear,log" doc:"With log, ratios matter and not differences."`
	Values      spec.Node   `yaml:"values" doc:"The numbers of a discrete input, or the names of a categorical one: a list, or a map of names to fields."`
	Descriptors spec.Node   `yaml:"descriptors" doc:"A table with a row of numbers for each name, or those rows by name."`
	Measured    spec.Node   `yaml:"measured" doc:"A formula for what was really made, which the optimizer learns from."`
	Expect      spec.Node   `yaml:"expect" doc:"Where you expect the best results: a value, a range, or some names."`
	Unit        string      `yaml:"unit" doc:"Shown beside the values."`
	Column      string      `yaml:"column" doc:"What tables call the input."`
	Words       spec.Node   `yaml:"words" doc:"Other texts that tables have for its values, each with the value."`
}

type inputDraft struct {
	domain.Input
	node     spec.Node
	words    table.Words
	expected *optimizer.Expected
	sound    bool // no fault has been found in it
}

type outputDraft struct {
	domain.Output
	node     spec.Node
	words    table.Words
	sdColumn string
	sound    bool
}

func (out *outputDraft) hasFormula() bool { return out.node.Get("formula").Exists() }

// constraintDraft has neither Choose nor SameInBatch if its node is a condition.
type constraintDraft struct {
	domain.Constraint
	node spec.Node
}

// input returns the input with that key, or nil.
func (d *protocolDraft) input(key string) *inputDraft {
	if i := slices.IndexFunc(d.inputs, func(in *inputDraft) bool { return in.Key == key }); i >= 0 {
		return d.inputs[i]
	}
	return nil
}

func (p parser) inputs() {
	count := 0
	for n, r := range p.repeated(p.draft.file.Inputs, nil) {
		if count++; count > MaxInputs {
			p.fail(p.draft.node.Get("inputs"), "there are more inputs than the limit of %d", MaxInputs)
			p.draft.incomplete = true
			return
		}
		if copied, ok := p.copyOf(n, r); !ok || !p.input(copied) {
			p.draft.incomplete = true
		}
	}
}

// input reports whether the input at least has a key.
func (p parser) input(n spec.Node) bool {
	clean := p.cleanFromHere()
	var file inputFile
	whole := p.decode(n, &file)
	if _, isMisspelt := misspelt(n, "each"); !whole && (file.Key == "" || isMisspelt) || !p.ok(n.Get("key"), checkKey(file.Key)) {
		return false
	}
	if other, taken := p.draft.given[file.Key]; taken {
		p.fail(n.Get("key"), "%s is already the name of another %s", file.Key, other.what)
		return true
	}
	in := &inputDraft{node: n,
		Key: file.Key, Type: domain.Type(file.Type), AllowZero: file.AllowZero, Log: file.Scale == "log", Unit: file.Unit, Column: file.Column}
	p.draft.inputs, p.draft.given[in.Key] = append(p.draft.inputs, in), declaration{"input", n}
	if whole && p.keysFitType(n, in.Type) {
		p.values(in, file)
	}
	if clean() && file.Expect.Exists() {
		in.expected = new(p.expected(file.Expect, in.Input))
	}
	in.sound = clean()
	return true
}

func (p parser) keysFitType(n spec.Node, t domain.Type) bool {
	needed, foreign := "values", []string{"bounds", "step", "allow_zero", "descriptors"}
	switch t {
	case domain.Continuous:
		needed, foreign = "bounds", []string{"values", "descriptors"}
	case domain.Categorical:
		foreign = []string{"bounds", "step", "allow_zero", "scale", "measured"}
	}
	clean := p.cleanFromHere()
	for _, entry := range n.Entries() {
		if slices.Contains(foreign, entry.Key) {
			p.fail(entry.At, "a %s input has %s, and no %s", t, needed, entry.Key)
		}
	}
	if given := n.Get(needed); clean() && !given.IsScalar() && len(given.Items())+len(given.Entries()) == 0 {
		p.fail(n, "a %s input needs %s", t, needed)
	}
	return clean()
}

func (p parser) values(in *inputDraft, file inputFile) {
	values := in.node.Get("values")
	if count := len(values.Items()) + len(values.Entries()); count > maxLevels {
		p.fail(values, "there are %d values, and the limit is %d", count, maxLevels)
		return
	}
	switch in.Type {
	case domain.Continuous:
		in.Lo, in.Hi = file.Bounds[0], file.Bounds[1]
		if in.Step = *cmp.Or(file.Step, new(0.0)); file.Step != nil && in.Step <= 0 {
			p.fail(in.node.Get("step"), "step must be above 0")
		} else if in.Lo > in.Hi {
			p.fail(in.node.Get("bounds"), "the lower bound comes first")
		}
	case domain.Discrete:
		p.decode(values, &in.Values)
	case domain.Categorical:
		if values.IsMap() {
			p.fields(in, values)
		} else if !p.decode(values, &in.Names) {
			return
		}
	}
	in.words = p.words(file.Words, in.Names, false)
	if n := file.Descriptors; n.IsMap() {
		var err error
		in.Descriptors, err = listedDescriptors(n, in.Names)
		p.ok(n, err)
	} else if n.Exists() {
		p.readTable(n, func(name string, data []byte) (reading *table.Reading, err error) {
			in.Descriptors, reading, err = table.Descriptors(name, data, in.Key, in.Names, in.words)
			return reading, err
		})
	}
}

// listedDescriptors reads a row for each name from the file itself.
func listedDescriptors(n spec.Node, names []string) ([][]float64, error) {
	var byName map[string][]float64
	if err := n.Decode(&byName); err != nil {
		return nil, err
	}
	rows := make([][]float64, len(names))
	for i, name := range names {
		if rows[i] = byName[name]; len(rows[i]) == 0 {
			return nil, fmt.Errorf("there are no descriptors for %q", name)
		}
	}
	return rows, nil
}

func (p parser) outputs() {
	for _, n := range capped(p.loader, p.draft.node.Get("outputs"), p.draft.file.Outputs, maxOutputs, "outputs") {
		clean := p.cleanFromHere()
		var file outputFile
		whole := p.decode(n, &file)
		if file.Key != "" || whole {
			p.ok(n.Get("key"), checkKey(file.Key))
		}
		if whole && (file.Objective == string(domain.Target)) != (file.Target != nil) {
			p.fail(n, "objective: target and target: VALUE go together")
		}
		words := p.words(file.Words, nil, true)
		var sd sdFile
		if file.SD.IsMap() {
			p.decode(file.SD, &sd)
		}
		p.draft.outputs = append(p.draft.outputs, &outputDraft{node: n, words: words, sdColumn: sd.Column, sound: clean(),
			Key: file.Key, Objective: domain.Objective(file.Objective), Target: *cmp.Or(file.Target, new(0.0)),
			Min: file.Min, Max: file.Max, Valid: file.Valid, Unit: file.Unit, Column: file.Column})
	}
}

func (p parser) constraints() {
	for _, n := range capped(p.loader, p.draft.node.Get("constraints"), p.draft.file.Constraints, maxConstraints, "constraints") {
		clean := p.cleanFromHere()
		if c := p.constraint(n); clean() {
			p.draft.constraints = append(p.draft.constraints, constraintDraft{c, n})
		}
	}
}

func (p parser) constraint(n spec.Node) (c domain.Constraint) {
	var file constraintFile
	switch {
	case !n.IsMap() || !p.decode(n, &file):
	case file.SameInBatch != "" && len(n.Entries()) == 1:
		c.SameInBatch = file.SameInBatch
	case file.Choose.Exists() && file.SameInBatch == "":
		keys := file.Choose.Entries().Keys()
		if !file.Choose.IsMap() {
			p.decode(file.Choose, &keys)
		}
		keys = capped(p.loader, file.Choose, keys, MaxInputs, "members")
		c.Choose = &domain.Choose{Keys: keys, Min: file.MinCount, Max: *cmp.Or(file.MaxCount, new(len(keys))), NoneAlsoValid: file.NoneAlsoValid}
	default:
		p.fail(n, "a constraint is a condition, or {choose: [...], max_count: N}, or {same_in_batch: INPUT}")
	}
	return c
}
