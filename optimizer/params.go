package optimizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"labagent/spec"
)

// ParamType says what a parameter holds, and how a form shows it.
type ParamType string

// The types of a [Param].
const (
	Number   ParamType = "number"
	Text     ParamType = "text"
	Select   ParamType = "select" // one of Options
	Checkbox ParamType = "checkbox"
	JSON     ParamType = "json"
)

// Param declares one parameter of an optimizer. That is all it takes for the
// parameter to be read from the bench file, listed, checked and kept.
type Param struct {
	Key  string    `json:"key"`
	Type ParamType `json:"type"`
	// Default is nil for a parameter that may be left unset.
	Default any `json:"default"`
	// Runtime lets the parameter change while a campaign runs.
	Runtime     bool     `json:"runtime"`
	Label       string   `json:"label"`
	Description string   `json:"description"`
	Min         *float64 `json:"min,omitempty"`
	Max         *float64 `json:"max,omitempty"`
	// Step is a form's increment. A Step of 1 admits only whole numbers.
	Step    float64  `json:"step,omitempty"`
	Options []string `json:"options,omitempty"`
	// FileOnly marks a program or a path, which no request may set.
	FileOnly bool `json:"-"`
	// Check, if set, further restricts a value of the right type.
	Check func(value any) error `json:"-"`
}

// accept returns value as encoding/json would decode it, so that it is the same
// before and after a trip through the journal.
func (p Param) accept(value any) (any, error) {
	written, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.Key, err)
	}
	var plain any
	if err := json.Unmarshal(written, &plain); err != nil {
		return nil, fmt.Errorf("%s: %w", p.Key, err)
	}
	if plain == nil && p.Default == nil {
		return nil, nil
	}
	if text, ok := plain.(string); ok && !slices.Contains(p.Options, text) && slices.Contains(p.Options, strings.ToLower(text)) {
		plain = strings.ToLower(text) // EOS writes SOBOL
	}
	if want := p.lacks(plain); want != "" {
		return nil, fmt.Errorf("%s must be %s, not %.60s", p.Key, want, written)
	}
	if p.Check != nil {
		if err := p.Check(plain); err != nil {
			return nil, fmt.Errorf("%s: %w", p.Key, err)
		}
	}
	return plain, nil
}

// lacks says what value would have to be, or nothing if it will do.
func (p Param) lacks(value any) string {
	x, isNumber := value.(float64)
	text, isText := value.(string)
	_, isBool := value.(bool)
	switch {
	case p.Type == Checkbox && !isBool:
		return "true or false"
	case p.Type == Text && !isText:
		return "text"
	case p.Type == Select && (!isText || !slices.Contains(p.Options, text)):
		return "one of " + strings.Join(p.Options, ", ")
	case p.Type != Number:
		return ""
	case !isNumber:
		return "a number"
	case p.Min != nil && x < *p.Min:
		return fmt.Sprintf("at least %v", spec.Number(*p.Min))
	case p.Max != nil && x > *p.Max:
		return fmt.Sprintf("at most %v", spec.Number(*p.Max))
	case p.Step == 1 && (x != math.Trunc(x) || math.Abs(x) > math.MaxInt32):
		return "a whole number below 2^31"
	}
	return ""
}

// read decodes the parameter from a bench file.
func (p Param) read(n spec.Node) (value any, err error) {
	switch p.Type {
	case Number:
		value, err = decode[float64](n)
	case Checkbox:
		value, err = decode[bool](n)
	case JSON:
		value, err = decode[any](n)
	default:
		value, err = decode[string](n)
	}
	if err != nil {
		return nil, err
	}
	if value, err = p.accept(value); err != nil {
		return nil, n.Errorf("%v", err)
	}
	return value, nil
}

func decode[T any](n spec.Node) (value T, err error) {
	err = n.Decode(&value)
	return value, err
}

// Schema lists an optimizer's parameters.
type Schema []Param

// Validate reports mistakes in the declarations themselves.
func (s Schema) Validate() error {
	var faults []error
	for i, p := range s {
		switch {
		case p.Key == "" || p.Key == "type":
			faults = append(faults, fmt.Errorf("a parameter cannot be called %q", p.Key))
		case slices.ContainsFunc(s[:i], func(q Param) bool { return q.Key == p.Key }):
			faults = append(faults, fmt.Errorf("parameter %q is declared twice", p.Key))
		case !slices.Contains([]ParamType{Number, Text, Select, Checkbox, JSON}, p.Type):
			faults = append(faults, fmt.Errorf("parameter %q has the unknown type %q", p.Key, p.Type))
		default:
			if _, err := p.accept(p.Default); err != nil {
				faults = append(faults, fmt.Errorf("the default of %w", err))
			}
		}
	}
	return errors.Join(faults...)
}

// Find returns the parameter called key.
func (s Schema) Find(key string) (Param, error) {
	var known []string
	for _, p := range s {
		if p.Key == key {
			return p, nil
		}
		known = append(known, p.Key)
	}
	return Param{}, errors.New(spec.Unknown("parameter", key, known))
}

// Defaults returns every parameter at its default.
func (s Schema) Defaults() Params {
	params := Params{}
	for _, p := range s {
		params[p.Key], _ = p.accept(p.Default) // Validate reports a bad one
	}
	return params
}

// Decode reads parameters from a bench file, and fills in the defaults.
func (s Schema) Decode(n spec.Node) (Params, error) {
	entries, err := decode[spec.Map[spec.Node]](n)
	params, faults := s.Defaults(), []error{err}
	for _, e := range entries {
		p, err := s.Find(e.Key)
		if err == nil && !e.Value.Exists() {
			err = fmt.Errorf("%q has no value", e.Key)
		}
		if err != nil {
			faults = append(faults, e.At.Errorf("%v", err))
			continue
		}
		if value, err := p.read(e.Value); err != nil {
			faults = append(faults, err)
		} else {
			params[e.Key] = value
		}
	}
	return params, errors.Join(faults...)
}

// Apply returns a copy of current with the changes made, or all their faults.
func (s Schema) Apply(current, changes Params) (Params, error) {
	params := s.Defaults()
	maps.Copy(params, current)
	var faults []error
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		p, err := s.Find(key)
		if err == nil {
			params[key], err = p.accept(changes[key])
		}
		faults = append(faults, err)
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return params, nil
}

// Params holds parameters by key, as JSON values. The accessors give the zero
// value for a parameter that is unset.
type Params map[string]any

// Has reports whether the parameter is set.
func (p Params) Has(key string) bool { return p[key] != nil }

// Bool returns a checkbox.
func (p Params) Bool(key string) bool { return p[key] == true }

// Float returns a number.
func (p Params) Float(key string) float64 {
	if n, ok := p[key].(int); ok { // as written in Go source
		return float64(n)
	}
	x, _ := p[key].(float64)
	return x
}

// Int returns a whole number.
func (p Params) Int(key string) int { return int(p.Float(key)) }

// Text returns a text or a selection.
func (p Params) Text(key string) string {
	text, _ := p[key].(string)
	return text
}

// Strings returns a list that [IsList] has checked.
func (p Params) Strings(key string) []string {
	list, _ := p[key].([]any)
	var texts []string
	for _, item := range list {
		texts = append(texts, fmt.Sprint(item))
	}
	return texts
}

// Duration returns a text that [IsDuration] has checked.
func (p Params) Duration(key string) time.Duration {
	d, _ := spec.ParseDuration(p.Text(key))
	return d
}

// IsList is a [Param.Check] for a JSON list of texts.
func IsList(value any) error {
	list, ok := value.([]any)
	if !ok {
		return errors.New("expected a list, such as [a, b]")
	}
	for _, item := range list {
		if _, ok := item.(string); !ok {
			return fmt.Errorf("%v is not text; put it in quotes", item)
		}
	}
	return nil
}

// IsDuration is a [Param.Check] for a text such as "90s".
func IsDuration(value any) error {
	if d, _ := spec.ParseDuration(fmt.Sprint(value)); d == 0 {
		return fmt.Errorf("%.60q is not a positive duration with a unit, such as 90s or 5m", value)
	}
	return nil
}
