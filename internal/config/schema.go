package config

import (
	"encoding/json"
	"maps"
	"slices"

	"labagent/optimizer"
	"labagent/optimizer/beacon"
	"labagent/sim"
	"labagent/spec"
)

// Schema returns the JSON Schema of a bench file, for editors. It is made from
// the structs that [Load] decodes into.
func Schema(parts Parts) ([]byte, error) {
	optimizers, err := optimizerSchema(parts.Optimizers)
	if err != nil {
		return nil, err
	}
	root := spec.SchemaOf(benchFile{})
	root.Dialect, root.Title = "http://json-schema.org/draft-07/schema#", "labagent bench file"
	root.Definitions = map[string]*spec.Schema{
		"device":     deviceSchema(parts),
		"supply":     spec.SchemaOf(supplyFile{}),
		"interlock":  spec.SchemaOf(defaultInterlock()),
		"alerts":     spec.SchemaOf(defaultAlerts()),
		"sim":        spec.SchemaOf(sim.Description()),
		"routine":    spec.SchemaOf(routineFile{}),
		"parameter":  spec.SchemaOf(parameterFile{}),
		"protocol":   spec.SchemaOf(protocolFile{}),
		"task":       withPlaceholders(spec.SchemaOf(taskFile{})),
		"input":      withPlaceholders(spec.SchemaOf(inputFile{})),
		"output":     spec.SchemaOf(outputFile{}),
		"constraint": {AnyOf: []*spec.Schema{{Type: []string{"string"}}, spec.SchemaOf(constraintFile{})}},
		"optimizer":  optimizers,
		"campaign":   spec.SchemaOf(campaignFile{}),
	}
	for _, key := range []string{"before", "after", "standby"} {
		root.Definitions["campaign"].Properties[key].AnyOf = []*spec.Schema{{Type: []string{"string"}}, spec.SchemaOf(routineKeys{})}
	}
	return json.MarshalIndent(root, "", "  ")
}

// withPlaceholders lets a field of each stand for any value that has a type.
func withPlaceholders(object *spec.Schema) *spec.Schema {
	either := func(s *spec.Schema) *spec.Schema {
		return &spec.Schema{Description: s.Description, AnyOf: []*spec.Schema{s, {Type: []string{"string"}, Pattern: `\$`}}}
	}
	for key, property := range object.Properties {
		if property.MaxItems > 0 {
			property.Items = either(property.Items)
		} else if property.Type != nil && property.Items == nil && property.Additional == nil {
			object.Properties[key] = either(property)
		}
	}
	return object
}

// variant applies a schema to the objects whose key has one value.
func variant(key, value string, then *spec.Schema) *spec.Schema {
	return &spec.Schema{If: &spec.Schema{Properties: map[string]*spec.Schema{key: {Enum: []string{value}}}, Required: []string{key}}, Then: then}
}

func deviceSchema(parts Parts) *spec.Schema {
	device := spec.SchemaOf(deviceFile{})
	device.Additional = nil
	for _, driver := range parts.Drivers {
		device.Properties["driver"].Enum = append(device.Properties["driver"].Enum, driver.Name)
		options := spec.SchemaOf(driver.Options)
		options.Description = driver.Summary
		if options.Properties != nil {
			for key := range device.Properties {
				options.Properties[key] = &spec.Schema{}
			}
		}
		device.AllOf = append(device.AllOf, variant("driver", driver.Name, options))
	}
	return device
}

func optimizerSchema(types []optimizer.Type) (*spec.Schema, error) {
	name := &spec.Schema{Description: "The strategy that proposes experiments.", Default: defaultOptimizer}
	all := &spec.Schema{Type: []string{"object"}, Properties: map[string]*spec.Schema{"type": name}}
	for _, t := range types {
		params, err := beacon.Schema(t)
		if err != nil {
			return nil, err
		}
		own := &spec.Schema{Properties: maps.Clone(all.Properties), Additional: false}
		own.Properties["type"] = &spec.Schema{}
		for _, p := range params {
			own.Properties[p.Key] = paramSchema(p)
		}
		rule := variant("type", t.Name, own)
		if t.Name == defaultOptimizer {
			rule.If.Required = nil
		}
		name.Enum, all.AllOf = append(name.Enum, t.Name), append(all.AllOf, rule)
	}
	return all, nil
}

func paramSchema(p optimizer.Param) *spec.Schema {
	s := &spec.Schema{Description: p.Description, Default: p.Default, Minimum: p.Min, Maximum: p.Max, Enum: slices.Clone(p.Options)}
	switch {
	case p.Type == optimizer.Checkbox:
		s.Type = []string{"boolean"}
	case p.Type == optimizer.Number && p.Step == 1:
		s.Type = []string{"integer"}
	case p.Type == optimizer.Number:
		s.Type = []string{"number"}
	}
	return s
}
