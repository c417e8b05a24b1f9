package domain

import "labagent/spec"

// Description is a domain in a bench file's words, for JSON.
type Description struct {
	Inputs      []InputDescription  `json:"inputs"`
	Outputs     []OutputDescription `json:"outputs"`
	Constraints []string            `json:"constraints"`
}

// InputDescription is an [Input] in a bench file's words.
type InputDescription struct {
	Key         string                 `json:"key"`
	Type        Type                   `json:"type"`
	Bounds      []float64              `json:"bounds,omitempty"`
	Step        float64                `json:"step,omitempty"`
	Resolution  float64                `json:"resolution,omitempty"`
	AllowZero   bool                   `json:"allow_zero,omitempty"`
	Scale       string                 `json:"scale,omitempty"`
	Values      any                    `json:"values,omitempty"` // numbers or names
	Descriptors [][]float64            `json:"descriptors,omitempty"`
	Fields      map[string]spec.Values `json:"fields,omitempty"` // by field, and then by name
	Unit        string                 `json:"unit,omitempty"`
}

// OutputDescription is an [Output] in a bench file's words.
type OutputDescription struct {
	Key       string      `json:"key"`
	Objective Objective   `json:"objective,omitempty"`
	Target    *float64    `json:"target,omitempty"`
	Min       *float64    `json:"min,omitempty"`
	Max       *float64    `json:"max,omitempty"`
	Valid     *[2]float64 `json:"valid,omitempty"`
	Unit      string      `json:"unit,omitempty"`
}

// Describe returns the domain in a bench file's words.
func (d *Domain) Describe() Description {
	all := Description{Constraints: []string{}}
	for _, in := range d.Inputs {
		all.Inputs = append(all.Inputs, in.description())
	}
	for _, out := range d.Outputs {
		o := OutputDescription{Key: out.Key, Objective: out.Objective, Min: out.Min, Max: out.Max, Valid: out.Valid, Unit: out.Unit}
		if out.Objective == Target {
			o.Target = &out.Target
		}
		all.Outputs = append(all.Outputs, o)
	}
	for _, c := range d.Constraints {
		all.Constraints = append(all.Constraints, c.String())
	}
	return all
}

func (in Input) description() InputDescription {
	d := InputDescription{Key: in.Key, Type: in.Type, Step: in.Step, Resolution: in.Resolution, AllowZero: in.AllowZero, Descriptors: in.Descriptors, Fields: in.Fields, Unit: in.Unit}
	switch in.Type {
	case Categorical:
		d.Values = in.Names
	case Discrete:
		d.Values = in.Values
	default:
		d.Bounds = []float64{in.Lo, in.Hi}
	}
	if in.Log {
		d.Scale = "log"
	}
	return d
}
