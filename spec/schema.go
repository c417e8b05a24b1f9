package spec

import (
	"reflect"
	"strconv"
	"strings"
	"time"
)

// Schema is a JSON Schema, of draft 7, with the keywords that are needed here.
type Schema struct {
	Dialect     string   `json:"$schema,omitempty"`
	Ref         string   `json:"$ref,omitempty"`
	Title       string   `json:"title,omitempty"`
	Description string   `json:"description,omitempty"`
	Type        []string `json:"type,omitempty"`
	Enum        []string `json:"enum,omitempty"`
	Default     any      `json:"default,omitempty"`
	Pattern     string   `json:"pattern,omitempty"`
	Minimum     *float64 `json:"minimum,omitempty"`
	Maximum     *float64 `json:"maximum,omitempty"`

	Items    *Schema `json:"items,omitempty"`
	MinItems int     `json:"minItems,omitempty"`
	MaxItems int     `json:"maxItems,omitempty"`

	Properties map[string]*Schema `json:"properties,omitempty"`
	Required   []string           `json:"required,omitempty"`
	// Additional is false, or the *Schema of the keys not in Properties.
	Additional any `json:"additionalProperties,omitempty"`

	If          *Schema            `json:"if,omitempty"`
	Then        *Schema            `json:"then,omitempty"`
	AllOf       []*Schema          `json:"allOf,omitempty"`
	AnyOf       []*Schema          `json:"anyOf,omitempty"`
	Definitions map[string]*Schema `json:"definitions,omitempty"`
}

// SchemaOf describes what [Node.Decode] accepts for example, taking its values
// as the defaults. A Node is anything, unless its field is tagged ref:"name":
// then it is #/definitions/name, which the caller supplies.
func SchemaOf(example any) *Schema {
	if example == nil {
		return &Schema{}
	}
	return schemaWriter{}.value(reflect.ValueOf(example), "")
}

// schemaWriter holds the structs being described, since one may contain itself.
type schemaWriter map[reflect.Type]bool

func (w schemaWriter) value(v reflect.Value, ref string) *Schema {
	t := v.Type()
	_, decodesItself := reflect.New(t).Interface().(Unmarshaler)
	switch {
	case t.Kind() == reflect.Pointer && !v.IsNil():
		return w.value(v.Elem(), ref)
	case t.Kind() == reflect.Pointer:
		return w.value(reflect.Zero(t.Elem()), ref)
	case t == reflect.TypeFor[Node]() && ref != "":
		return &Schema{AllOf: []*Schema{{Ref: "#/definitions/" + ref}}} // a $ref hides what stands beside it
	case t == reflect.TypeFor[time.Duration]():
		return &Schema{Type: []string{"string", "integer"}, Pattern: durationPattern(), Minimum: new(0.0), Maximum: new(0.0)}
	case t.Kind() == reflect.Slice && mapValueType(t) != nil, t.Kind() == reflect.Map && !decodesItself:
		return &Schema{Type: []string{"object", "null"}, Additional: w.value(reflect.Zero(mapValueType(t)), ref)}
	case decodesItself, t == reflect.TypeFor[Node](), t.Kind() == reflect.Interface, w[t]:
		return &Schema{}
	case t.Kind() == reflect.Struct:
		return w.object(v)
	case t.Kind() == reflect.Slice:
		return &Schema{Type: []string{"array", "null"}, Items: w.value(reflect.Zero(t.Elem()), ref)}
	case t.Kind() == reflect.Array:
		return &Schema{Type: []string{"array"}, Items: w.value(reflect.Zero(t.Elem()), ref), MinItems: t.Len(), MaxItems: t.Len()}
	case t.Kind() == reflect.Bool:
		return &Schema{Type: []string{"boolean"}}
	case v.CanFloat():
		return &Schema{Type: []string{"number"}}
	case v.CanInt(), v.CanUint():
		return &Schema{Type: []string{"integer"}}
	}
	// An editor sees a number in the name 010.
	return &Schema{Type: []string{"string", "number", "boolean"}}
}

func (w schemaWriter) object(v reflect.Value) *Schema {
	w[v.Type()] = true
	defer delete(w, v.Type())
	object := &Schema{Type: []string{"object", "null"}, Properties: map[string]*Schema{}, Additional: false}
	for _, f := range fieldsOf(v.Type()) {
		value := v.FieldByIndex(f.index)
		property := w.value(value, f.ref)
		property.Description, property.Enum = f.Doc, f.enum
		if text := defaultText(value); text != "" {
			property.Default = Node{shape: scalar, text: text}.plain()
			if unquoted, err := strconv.Unquote(text); err == nil && strings.HasPrefix(text, `"`) {
				property.Default = unquoted
			}
		}
		if object.Properties[f.Name] = property; f.Required {
			object.Required, object.Type = append(object.Required, f.Name), []string{"object"}
		}
	}
	return object
}
