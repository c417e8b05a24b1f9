// Package bofire converts a BoFire domain into a bench file.
package bofire

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"labagent/hal"
	"labagent/internal/config"
	"labagent/spec"
)

// dumpedDomain is what BoFire's Domain.model_dump_json writes.
type dumpedDomain struct {
	Domain          *dumpedDomain // in the dump of a strategy
	Inputs, Outputs struct{ Features []feature }
	Constraints     struct{ Constraints []constraint }
}

type feature struct {
	Type, Key, Unit     string
	Bounds              *[2]float64
	Stepsize            float64
	AllowZero           bool  `json:"allow_zero"`
	LocalRelativeBounds []any `json:"local_relative_bounds"`
	Categories          []string
	Allowed             []bool
	Values              json.RawMessage // numbers, or a row of descriptors for each category
	Objective           json.RawMessage // missing means maximize, and null none
	columns             spec.Node       // of its descriptors, in the file's order: a number for each category
}

type objective struct {
	Type          string
	W             *float64
	Tp, Tolerance float64
	TargetValue   float64 `json:"target_value"`
	PeakPosition  float64 `json:"peak_position"`
}

// conversion turns one BoFire domain into the lines of a bench file.
type conversion struct {
	names       map[string]string // input keys that a formula can hold, by BoFire's
	kinds       map[string]spec.Kind
	choices     map[string][]string // by BoFire's key
	counted     map[string]bool     // by BoFire's key: members of an NChooseKConstraint
	weights     []float64           // of the objectives
	concurrency int
	contexts    []string // what the domain says in words
	notes       []string
}

// Convert turns the JSON of a BoFire domain into a bench file without tasks.
// The notes name all that was changed or left out; the file repeats them.
func Convert(dump []byte) (yaml []byte, notes []string, err error) {
	d, root, err := read(dump)
	if err != nil {
		return nil, nil, err
	}
	c := &conversion{names: map[string]string{}, kinds: map[string]spec.Kind{}, choices: map[string][]string{}, counted: map[string]bool{}}
	for _, k := range d.Constraints.Constraints {
		for _, key := range k.Features {
			c.counted[key] = c.counted[key] || k.Type == "NChooseKConstraint"
		}
	}
	inputs := section("inputs", d.Inputs.Features, func(f feature) string { return c.input(f, d) })
	outputs := section("outputs", d.Outputs.Features, c.output)
	constraints := section("constraints", d.Constraints.Constraints, c.constraint)
	if inputs == "" {
		return nil, nil, errors.New("none of the domain's inputs can be converted: " + strings.Join(c.notes, " "))
	}
	campaign := c.campaign()
	if root.Get("domain").IsMap() {
		c.noteLeftOutKeys(root, "Strategy", "")
	} else {
		c.noteLeftOutKeys(root, "Domain", "")
	}
	var description string
	if len(c.contexts) > 0 {
		description = "    description: " + strconv.Quote(strings.Join(c.contexts, "\n")) + "\n"
	}

	var text strings.Builder
	text.WriteString("# Converted from a BoFire domain. With no tasks, results come from outside:\n#   labagent suggest FILE --data results.csv -n 4\n")
	for _, note := range c.notes {
		text.WriteString("#\n# " + note + "\n")
	}
	text.WriteString("\nprotocols:\n  experiment:\n" + description + inputs + outputs + constraints + campaign)
	return []byte(text.String()), c.notes, nil
}

func read(dump []byte) (d *dumpedDomain, root spec.Node, err error) {
	// Read as YAML first, since Python writes Infinity and NaN into JSON.
	var plain any
	root, err = spec.Parse("BoFire domain", dump, nil)
	if err == nil {
		err = root.Decode(&plain)
	}
	if err != nil {
		return nil, root, err
	}
	d = &dumpedDomain{}
	if dump, err = json.Marshal(plain); err == nil {
		err = json.Unmarshal(dump, d)
	}
	if d = cmp.Or(d.Domain, d); err == nil && len(d.Inputs.Features) == 0 {
		err = errors.New("it has no inputs.features")
	}
	if err != nil {
		return nil, root, fmt.Errorf("this is not what BoFire's domain.model_dump_json() writes: %w", err)
	}
	if len(d.Inputs.Features) > config.MaxInputs {
		return nil, root, fmt.Errorf("the domain has %d inputs, and the limit is %d", len(d.Inputs.Features), config.MaxInputs)
	}
	features := slices.Concat(root.Get("domain").Get("inputs").Get("features").Items(), root.Get("inputs").Get("features").Items())
	for i, n := range features[:min(len(features), len(d.Inputs.Features))] {
		d.Inputs.Features[i].columns = n.Get("descriptors").Get("columns")
	}
	return d, root, nil
}

// section writes a list of the protocol, less the items that convert to nothing.
func section[T any](key string, items []T, convert func(T) string) string {
	var lines strings.Builder
	for _, item := range items {
		if line := convert(item); line != "" {
			lines.WriteString("      - " + line + "\n")
		}
	}
	if lines.Len() == 0 {
		return ""
	}
	return "    " + key + ":\n" + lines.String()
}

func (c *conversion) note(format string, args ...any) {
	c.notes = append(c.notes, strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " "))
}

var (
	identifier    = regexp.MustCompile(`[\pL_][\pL\d_]*`)
	notIdentifier = regexp.MustCompile(`[^\pL\d_]+`)
)

// rename gives an input a key that is free, and that formulas can read.
func (c *conversion) rename(key string, d *dumpedDomain) string {
	name := key
	if notIdentifier.MatchString(key) {
		name = strings.Trim(notIdentifier.ReplaceAllString(key, "_"), "_")
	}
	if _, err := spec.Compile(name, spec.Scope{Names: map[string]spec.Kind{name: spec.KindNumber}}); err != nil || identifier.FindString(name) != name {
		name = "x_" + name
	}
	taken := func(f feature) bool { return f.Key != key && (f.Key == name || c.names[f.Key] == name) }
	for slices.ContainsFunc(d.Inputs.Features, taken) || slices.ContainsFunc(d.Outputs.Features, taken) {
		name += "_"
	}
	return name
}

func (c *conversion) input(f feature, d *dumpedDomain) string {
	var fields string
	var values []float64
	kind := spec.KindNumber
	switch {
	case f.Bounds != nil:
		fields = c.continuous(f)
	case len(f.Categories) > 0:
		fields, kind = c.categorical(f), spec.KindText
	case f.Type == "DiscreteInput" && json.Unmarshal(f.Values, &values) == nil:
		fields = "type: discrete, values: " + flowList(values, number)
	default:
		c.note("Left out the input %q: a %s has no counterpart.", f.Key, f.Type)
		return ""
	}
	if _, whole := knownKeys[f.Type]; !whole {
		c.note("The input %q was a %s, and keeps only its range or categories.", f.Key, f.Type)
	}
	name := c.rename(f.Key, d)
	c.names[f.Key], c.kinds[name] = name, kind
	if name != f.Key {
		fields += ", column: " + scalar(f.Key)
		c.note("The input %q is now %s, so that formulas can name it; tables may use either.", f.Key, name)
	}
	return "{key: " + scalar(name) + ", " + fields + unit(f) + "}"
}

func (c *conversion) continuous(f feature) string {
	lo, hi := f.Bounds[0], f.Bounds[1]
	zero := f.AllowZero || c.counted[f.Key]
	switch {
	case lo == hi && zero && lo != 0:
		return "type: discrete, values: [0, " + number(lo) + "]"
	case lo == hi:
		return "type: discrete, values: [" + number(lo) + "]"
	case zero && lo < 0:
		zero = false
		if hi < 0 {
			c.note("The input %q can no longer be 0: allow_zero needs bounds above 0.", f.Key)
		}
	case c.counted[f.Key] && lo == 0 && f.Stepsize == 0:
		lo = hi / 100
		c.note("The input %q is counted by choose, so it needs a least amount. It is now 0 or at least %s; put in what you can really dispense.", f.Key, number(lo))
	}
	fields := "type: continuous, bounds: " + flowList([]float64{lo, hi}, number)
	if f.Stepsize > 0 {
		fields += ", step: " + number(f.Stepsize)
		if steps := (hi - lo) / f.Stepsize; math.Abs(steps-math.Round(steps)) > 1e-9 {
			c.note("The upper bound of %q is not a whole number of steps from the lower, so it is no longer tried.", f.Key)
		}
	}
	if zero && lo > 0 {
		fields += ", allow_zero: true"
	}
	if slices.ContainsFunc(f.LocalRelativeBounds, func(bound any) bool { _, finite := bound.(float64); return finite }) {
		c.note("Left out the local_relative_bounds of %q: it may change by any amount between runs.", f.Key)
	}
	c.counted[f.Key] = c.counted[f.Key] && lo >= 0
	return fields
}

func (c *conversion) categorical(f feature) string {
	rows := c.descriptors(f)
	described := rows != nil
	var names, descriptors []string
	for i, name := range f.Categories {
		if i < len(f.Allowed) && !f.Allowed[i] {
			c.note("Left out the category %q of %q, which was not allowed.", name, f.Key)
			continue
		}
		if names = append(names, name); described {
			descriptors = append(descriptors, scalar(name)+": "+flowList(rows[i], number))
		}
	}
	fields := "type: categorical, values: " + flowList(names, scalar)
	if described {
		fields += ", descriptors: {" + strings.Join(descriptors, ", ") + "}"
	}
	c.choices[f.Key] = names
	return fields
}

// descriptors returns a row for each category, if there are any. Older releases
// write the rows as values, and newer ones write columns.
func (c *conversion) descriptors(f feature) (rows [][]float64) {
	if f.Values != nil && (json.Unmarshal(f.Values, &rows) != nil || rows != nil && len(rows) != len(f.Categories)) {
		c.note("Left out the descriptors of %q, which are not a row of numbers for each category.", f.Key)
		return nil
	}
	for _, e := range f.columns.Entries() {
		var column []float64
		if e.Value.Decode(&column) != nil || len(column) != len(f.Categories) {
			c.note("Left out the descriptor %q of %q, which is not a number for each category.", e.Key, f.Key)
			continue
		}
		if rows == nil {
			rows = make([][]float64, len(column))
		}
		for i, x := range column {
			rows[i] = append(rows[i], x)
		}
	}
	return rows
}

func (c *conversion) output(f feature) string {
	o := &objective{Type: "MaximizeObjective"}
	if f.Type != "ContinuousOutput" || f.Objective != nil && json.Unmarshal(f.Objective, &o) != nil {
		c.note("Left out the output %q: an output is a number, and this is a %s.", f.Key, f.Type)
		return ""
	}
	if o == nil {
		return "{key: " + scalar(f.Key) + unit(f) + "}"
	}
	var fields string
	switch o.Type {
	case "MaximizeObjective", "IncreasingDesirabilityObjective", "MovingMaximizeSigmoidObjective":
		fields = ", objective: maximize"
	case "MinimizeObjective", "DecreasingDesirabilityObjective":
		fields = ", objective: minimize"
	case "CloseToTargetObjective":
		fields = ", objective: target, target: " + number(o.TargetValue)
	case "PeakDesirabilityObjective":
		fields = ", objective: target, target: " + number(o.PeakPosition)
	case "MaximizeSigmoidObjective":
		fields = ", min: " + number(o.Tp)
	case "MinimizeSigmoidObjective":
		fields = ", max: " + number(o.Tp)
	case "TargetObjective":
		fields = ", min: " + number(o.TargetValue-o.Tolerance) + ", max: " + number(o.TargetValue+o.Tolerance)
	}
	if strings.Contains(fields, "objective") {
		c.weights = append(c.weights, *cmp.Or(o.W, new(1.0)))
	}
	if fields == "" {
		c.note("The output %q is only recorded: a %s has no counterpart.", f.Key, o.Type)
	} else if !slices.Contains([]string{"MaximizeObjective", "MinimizeObjective", "CloseToTargetObjective"}, o.Type) {
		c.note("The %s of %q became {%s}, without the shape of its curve.", o.Type, f.Key, fields[2:])
	}
	return "{key: " + scalar(f.Key) + fields + unit(f) + "}"
}

func (c *conversion) campaign() string {
	if len(c.weights) == 0 {
		c.note("No output has an objective, so there is no campaign yet; give one an objective.")
		return ""
	}
	if slices.Min(c.weights) != slices.Max(c.weights) {
		c.note("Left out the objectives' weights: several objectives give a Pareto front.")
	}
	line := "\ncampaigns:\n  - {name: experiment, protocol: experiment"
	if c.concurrency > 0 {
		line += ", max_concurrent_protocol_runs: " + strconv.Itoa(c.concurrency)
	}
	return line + "}\n"
}

func unit(f feature) string {
	if f.Unit == "" {
		return ""
	}
	return ", unit: " + scalar(f.Unit)
}

func number(x float64) string { return spec.Number(hal.Tidy(x)).String() }

// scalar writes text so that any reader of YAML takes it for that text.
func scalar(text string) string {
	special := slices.Contains([]string{"null", "true", "false", "yes", "no", "on", "off", "y", "n"}, strings.ToLower(text))
	if text != "" && identifier.FindString(text) == text && !special {
		return text
	}
	return strconv.Quote(text)
}

func flowList[T any](items []T, write func(T) string) string {
	written := make([]string, len(items))
	for i, item := range items {
		written[i] = write(item)
	}
	return "[" + strings.Join(written, ", ") + "]"
}
