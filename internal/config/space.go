package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"labagent/internal/procedure"
	"labagent/internal/table"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// space is what a protocol's Domain is made from, before constants are bound.
type space struct {
	inputs      []domain.Input
	outputs     []domain.Output
	constraints []domain.Constraint
	candidates  []domain.Point
	places      map[string][]spec.Node // by domain.Fault's Part and Index
}

type input struct {
	domain.Input
	node, measured spec.Node
	sound          bool
}

func (b *builder) input(key string) *input {
	if i := slices.IndexFunc(b.inputs, func(in *input) bool { return in.Key == key }); i >= 0 {
		return b.inputs[i]
	}
	return nil
}

func checkKey(key string) error {
	if key == "" || len(key) > maxNameLength || key != strings.TrimSpace(key) || strings.ContainsFunc(key, unicode.IsControl) {
		return fmt.Errorf("%.120q cannot be a key: use 1 to %d printable characters, with no space at either end", key, maxNameLength)
	}
	return nil
}

func (b *builder) readInputs() {
	count := 0
	for _, n := range b.file.Inputs {
		clean := b.watch()
		repetitions := b.repetitions(n, nil)
		b.blind = b.blind || !clean()
		for _, r := range repetitions {
			if count++; count > MaxInputs {
				b.fail(b.node.Get("inputs"), "there are more inputs than the limit of %d", MaxInputs)
				b.blind = true
				return
			}
			if copied, ok := b.copyOf(n, r); !ok || !b.readInput(copied) {
				b.blind = true
			}
		}
	}
}

// readInput reports whether the input at least has a key.
func (b *builder) readInput(n spec.Node) bool {
	clean := b.watch()
	var file inputFile
	whole := b.decode(n, &file)
	if _, lostEach := misspelt(n, "each"); !whole && (file.Key == "" || lostEach) || !b.ok(n.Get("key"), checkKey(file.Key)) {
		return false
	}
	if what := b.given[file.Key]; what != "" {
		b.fail(n.Get("key"), "%s is already the name of another %s", file.Key, what)
		return true
	}
	in := &input{node: n, measured: file.Measured, Input: domain.Input{
		Key: file.Key, Type: domain.Type(file.Type), AllowZero: file.AllowZero, Log: file.Scale == "log", Unit: file.Unit, Column: file.Column,
	}}
	b.inputs, b.given[in.Key] = append(b.inputs, in), "input"
	if in.Type == "" {
		b.barred[in.Key] = errFollowOn
		return true
	}
	b.kinds[in.Key] = kindOf(in.Type == domain.Categorical)
	if whole && b.keysFitType(n, in.Type) {
		b.readValues(in, file)
	}
	if in.sound = clean(); in.sound && in.Type == domain.Categorical {
		b.choices[in.Key] = in.Names
	}
	return true
}

func (b *builder) keysFitType(n spec.Node, t domain.Type) bool {
	needed, foreign := "values", []string{"bounds", "step", "allow_zero", "descriptors"}
	switch t {
	case domain.Continuous:
		needed, foreign = "bounds", []string{"values", "descriptors"}
	case domain.Categorical:
		foreign = []string{"bounds", "step", "allow_zero", "scale", "measured"}
	}
	clean := b.watch()
	for _, entry := range n.Entries() {
		if slices.Contains(foreign, entry.Key) {
			b.fail(entry.At, "a %s input has %s, and no %s", t, needed, entry.Key)
		}
	}
	if clean() && len(n.Get(needed).Items()) == 0 {
		b.fail(n, "a %s input needs %s", t, needed)
	}
	return clean()
}

func (b *builder) readValues(in *input, file inputFile) {
	values := in.node.Get("values")
	if len(capped(b.loader, values, file.Values, maxLevels, "values")) < len(file.Values) {
		return
	}
	switch in.Type {
	case domain.Continuous:
		in.Lo, in.Hi = file.Bounds[0], file.Bounds[1]
		if in.Step = *cmp.Or(file.Step, new(0.0)); file.Step != nil && in.Step <= 0 {
			b.fail(in.node.Get("step"), "step must be above 0")
		} else if in.Lo > in.Hi {
			b.fail(in.node.Get("bounds"), "the lower bound comes first")
		}
	case domain.Discrete:
		b.decode(values, &in.Values)
	case domain.Categorical:
		if !b.decode(values, &in.Names) {
			return
		}
	}
	words := b.readWords(file.Words, in.Names, false)
	b.terms.Words[in.Key] = words
	if n := file.Descriptors; n.IsMap() {
		var err error
		in.Descriptors, err = listedDescriptors(n, in.Names)
		b.ok(n, err)
	} else if n.Exists() {
		b.readTable(n, func(name string, data []byte) (reading *table.Reading, err error) {
			in.Descriptors, reading, err = table.Descriptors(name, data, in.Key, in.Names, words)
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

func (b *builder) readMeasured() {
	for _, in := range b.inputs {
		switch {
		case !in.measured.Exists() || in.Type == domain.Categorical:
		case len(b.file.Tasks) == 0 && !b.blind:
			b.fail(in.measured, "measured needs tasks to measure with")
		case !in.measured.IsFormula():
			b.fail(in.measured, "measured is a formula, such as =weigh.grams")
		default:
			b.Measured = append(b.Measured, procedure.Assignment{Name: in.Key, Formula: b.formula(in.measured, b.scope(nil), spec.KindNumber)})
		}
	}
}

// place notes where the next item of a part of the domain is written.
func (s *space) place(part string, n spec.Node) {
	if s.places == nil {
		s.places = map[string][]spec.Node{}
	}
	s.places[part] = append(s.places[part], n)
}

func (b *builder) readOutputs() {
	for _, n := range capped(b.loader, b.node.Get("outputs"), b.file.Outputs, maxOutputs, "outputs") {
		clean := b.watch()
		var file outputFile
		whole := b.decode(n, &file)
		if file.Key != "" || whole {
			b.ok(n.Get("key"), cmp.Or(checkKey(file.Key), b.findOutput(file.Key)))
		}
		if whole && (file.Objective == string(domain.Target)) != (file.Target != nil) {
			b.fail(n, "objective: target and target: VALUE go together")
		}
		if words := b.readWords(file.Words, nil, true); clean() {
			b.terms.Words[file.Key] = words
			b.space.place("outputs", n)
			b.space.outputs = append(b.space.outputs, domain.Output{
				Key: file.Key, Objective: domain.Objective(file.Objective), Target: *cmp.Or(file.Target, new(0.0)),
				Min: file.Min, Max: file.Max, Valid: file.Valid, Unit: file.Unit, Column: file.Column,
			})
		}
	}
}

// findOutput checks that a run gives the output a number.
func (b *builder) findOutput(key string) error {
	if what := b.given[key]; what != "" {
		return fmt.Errorf("%s is already the name of an input or constant; an output is measured, or derived by a task such as {name: cost, compute: {value: =%[1]s}}", key)
	}
	if len(b.file.Tasks) == 0 {
		b.kinds[key] = spec.KindNumber
		return nil
	}
	f, err := find(b.scope(nil), key)
	if err == nil && f.Kind() != spec.KindNumber {
		return fmt.Errorf("%s is text, and an output is a number", key)
	}
	return err
}

func (b *builder) readConstraints() {
	scope := spec.Scope{Names: map[string]spec.Kind{}, Choices: b.choices, Resolve: func(name string) (string, error) {
		b.used[name] = true
		switch in := b.input(name); {
		case in != nil && !in.sound, b.blind && b.given[name] == "":
			return "", errFollowOn
		case b.given[name] == "" && b.readable(name):
			return "", fmt.Errorf("%s is known only after the run; a constraint reads inputs and constants, and min or max limit an output", name)
		}
		return name, b.obstacle(name)
	}}
	for name := range b.given {
		scope.Names[name] = b.kinds[name]
	}
	for _, n := range capped(b.loader, b.node.Get("constraints"), b.file.Constraints, maxConstraints, "constraints") {
		clean := b.watch()
		if constraint := b.constraint(n, scope); clean() {
			b.space.place("constraints", n)
			b.space.constraints = append(b.space.constraints, constraint)
		}
	}
}

func (b *builder) constraint(n spec.Node, scope spec.Scope) (c domain.Constraint) {
	if !n.IsMap() {
		return domain.Constraint{Condition: b.condition(n, scope)}
	}
	var file constraintFile
	switch {
	case !b.decode(n, &file):
	case file.SameInBatch != "" && len(n.Entries()) == 1:
		c.SameInBatch = file.SameInBatch
		b.ok(n.Get("same_in_batch"), b.findInput(c.SameInBatch))
	case file.Choose.Exists() && file.SameInBatch == "":
		keys := file.Choose.Entries().Keys()
		if !file.Choose.IsMap() && !b.decode(file.Choose, &keys) {
			break
		}
		var faults []error
		for _, key := range capped(b.loader, file.Choose, keys, MaxInputs, "members") {
			faults = append(faults, b.findInput(key))
		}
		b.ok(file.Choose, errors.Join(faults...))
		c.Choose = &domain.Choose{Keys: keys, Min: file.MinCount, Max: *cmp.Or(file.MaxCount, new(len(keys))), NoneAlsoValid: file.NoneAlsoValid}
	default:
		b.fail(n, "a constraint is a condition, or {choose: [...], max_count: N}, or {same_in_batch: INPUT}")
	}
	return c
}

func (b *builder) findInput(key string) error {
	in, err := named("input", key, b.inputs, func(in *input) string { return in.Key })
	if err != nil && b.blind || err == nil && !in.sound {
		return errFollowOn
	}
	return err
}

// buildDomain checks the parts that are sound so far. Only if the protocol is
// complete can it be faulted for what it lacks, or get a Domain.
func (b *builder) buildDomain(complete bool) {
	s := &b.space
	for _, in := range b.inputs {
		if in.sound {
			s.place("inputs", in.node)
			s.inputs = append(s.inputs, in.Input)
		}
	}
	whole := !b.blind && len(s.inputs) == len(b.inputs)
	if n := b.file.Candidates; n.Exists() && whole {
		complete = b.readTable(n, func(name string, data []byte) (reading *table.Reading, err error) {
			s.candidates, reading, err = table.Candidates(name, data, s.inputs, b.terms)
			return reading, err
		}) && complete
	}
	d, err := s.domain(b.Constants, nil)
	for _, fault := range spec.Split(err) {
		if part, ok := errors.AsType[*domain.Fault](fault); !ok {
			b.ok(b.node, fault)
		} else if places := s.places[part.Part]; part.Index >= 0 && part.Index < len(places) {
			b.fail(places[part.Index], "%s", part.Message)
		} else if complete && whole {
			b.fail(b.node.Get(part.Part), "%s", part.Message)
		}
	}
	if complete && whole && err == nil {
		b.Domain = d
		b.warnOfCandidates()
		b.warnOfTrialPoints()
		b.warnOfLimits(b.node.Get("outputs"), b.Protocol, d, b.Constants)
	}
}

// domain binds the constants, and narrows the fixed inputs to their one value.
func (s *space) domain(constants, fixed spec.Values) (*domain.Domain, error) {
	inputs, constraints, candidates := slices.Clone(s.inputs), slices.Clone(s.constraints), slices.Clone(s.candidates)
	for i, c := range constraints {
		if c.Condition != nil {
			constraints[i].Condition = c.Condition.Bind(constants)
		}
	}
	for j, in := range inputs {
		v, ok := fixed[in.Key]
		if !ok {
			continue
		}
		inputs[j] = domain.Input{Key: in.Key, Type: domain.Discrete, Values: []float64{v.Float()}, Unit: in.Unit, Column: in.Column}
		was, now := v.Float(), v.Float()
		if in.Type == domain.Categorical {
			inputs[j].Type, inputs[j].Values, inputs[j].Names = in.Type, nil, []string{v.String()}
			was, now = float64(slices.Index(in.Names, v.String())), 0
		}
		candidates = slices.DeleteFunc(candidates, func(p domain.Point) bool { return p[j] != was })
		for i, p := range candidates {
			candidates[i] = slices.Replace(slices.Clone(p), j, j+1, now)
		}
		if len(candidates) == 0 && len(s.candidates) > 0 {
			return nil, fmt.Errorf("no row of the candidates has %s", strings.Join(fixed.Equations(nil, spec.Value.String), " and "))
		}
	}
	return domain.New(inputs, s.outputs, constraints, candidates)
}
