package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"labagent/spec"
)

// Parameters holds values by their dotted names. It is written
// {task: {parameter: value}}, or {name: value} for a name with no dot.
type Parameters spec.Values

// MarshalJSON writes the nested form.
func (p Parameters) MarshalJSON() ([]byte, error) {
	nested := map[string]any{}
	for name, v := range p {
		task, parameter, dotted := strings.Cut(name, ".")
		if _, taken := p[task]; !dotted || taken {
			nested[name] = v
		} else if values, ok := nested[task].(spec.Values); ok {
			values[parameter] = v
		} else {
			nested[task] = spec.Values{parameter: v}
		}
	}
	return json.Marshal(nested)
}

// UnmarshalJSON reads the nested form, or dotted names. A null is a value not given.
func (p *Parameters) UnmarshalJSON(data []byte) error {
	var outer map[string]json.RawMessage
	if json.Unmarshal(data, &outer) != nil {
		return errors.New(`parameters are written {"task": {"parameter": value}}`)
	}
	*p = nil
	for key, raw := range outer {
		values, prefix := map[string]*spec.Value{}, key+"."
		err := json.Unmarshal(raw, &values)
		if raw[0] != '{' {
			var v *spec.Value
			err = json.Unmarshal(raw, &v)
			values, prefix = map[string]*spec.Value{key: v}, ""
		}
		if err != nil {
			return fmt.Errorf("parameter %.100q: %w", key, err)
		}
		for name, v := range values {
			if v == nil {
				continue
			}
			if _, twice := (*p)[prefix+name]; twice {
				return fmt.Errorf("parameter %.100q is given twice", prefix+name)
			}
			if *p == nil {
				*p = Parameters{}
			}
			(*p)[prefix+name] = *v
		}
	}
	return nil
}

// UnmarshalSpec implements [spec.Unmarshaler].
func (p *Parameters) UnmarshalSpec(n spec.Node) error {
	entries, err := dottedEntries(n)
	faults := []error{err}
	*p = Parameters{}
	for _, entry := range entries {
		var v spec.Value
		faults = append(faults, entry.Value.Decode(&v))
		(*p)[entry.Key] = v
	}
	return errors.Join(faults...)
}

// dottedEntries reads {a: {b: 1}} as {a.b: 1}.
func dottedEntries(n spec.Node) (spec.Map[spec.Node], error) {
	var outer, flat spec.Map[spec.Node]
	faults := []error{n.Decode(&outer)}
	seen := map[string]bool{}
	for _, entry := range outer {
		inner, prefix := entry.Value.Entries(), entry.Key+"."
		if !entry.Value.IsMap() {
			inner, prefix = spec.Map[spec.Node]{entry}, ""
		}
		for _, e := range inner {
			if e.Key = prefix + e.Key; seen[e.Key] {
				faults = append(faults, e.At.Errorf("%s is given twice", e.Key))
			}
			seen[e.Key], flat = true, append(flat, e)
		}
	}
	return flat, errors.Join(faults...)
}
