package spec

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Field describes one key of a struct that [Node.Decode] fills.
type Field struct {
	Name, Doc, Role, Default string
	Required                 bool

	ref   string
	index []int
	enum  []string
}

// Fields lists the keys of a struct, taking its values as the defaults.
func Fields(example any) []Field {
	v := reflect.Indirect(reflect.ValueOf(example))
	if v.Kind() != reflect.Struct {
		return nil
	}
	fields := fieldsOf(v.Type())
	for i, f := range fields {
		fields[i].Default = defaultText(v.FieldByIndex(f.index))
	}
	return fields
}

func fieldsOf(t reflect.Type) []Field {
	var fields []Field
	for i := range t.NumField() {
		tag := t.Field(i).Tag
		name, option, _ := strings.Cut(tag.Get("yaml"), ",")
		if option == "inline" {
			for _, inner := range fieldsOf(t.Field(i).Type) {
				inner.index = append([]int{i}, inner.index...)
				fields = append(fields, inner)
			}
		} else if name != "" && name != "-" {
			f := Field{Name: name, Doc: tag.Get("doc"), Role: tag.Get("role"), Required: option == "required", ref: tag.Get("ref"), index: []int{i}}
			if enum := tag.Get("enum"); enum != "" {
				f.enum = strings.Split(enum, ",")
			}
			fields = append(fields, f)
		}
	}
	return fields
}

// ReplaceByRole returns a copy of a node that decodes into the type of example.
// In it, each value whose field has a role tag is what replace makes of it.
func (n Node) ReplaceByRole(example any, replace func(role string, value Node) Node) Node {
	return n.replaceByRole(reflect.TypeOf(example), replace)
}

func (n Node) replaceByRole(t reflect.Type, replace func(string, Node) Node) Node {
	if t == nil {
		return n
	}
	items, entries := slices.Clone(n.Items()), slices.Clone(n.Entries())
	switch {
	case t.Kind() == reflect.Pointer:
		return n.replaceByRole(t.Elem(), replace)
	case mapValueType(t) != nil:
		for i, entry := range entries {
			entries[i].Value = entry.Value.replaceByRole(mapValueType(t), replace)
		}
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		for i, item := range items {
			items[i] = item.replaceByRole(t.Elem(), replace)
		}
	case t.Kind() == reflect.Struct:
		for _, f := range fieldsOf(t) {
			if value := entries.Find(f.Name); value != nil {
				if *value = value.replaceByRole(t.FieldByIndex(f.index).Type, replace); f.Role != "" {
					*value = replace(f.Role, *value)
				}
			}
		}
	}
	n.items, n.entries = items, entries
	return n
}

// valueType lets reflection see what a Map holds.
func (Map[T]) valueType() reflect.Type { return reflect.TypeFor[T]() }

// mapValueType returns the type of the values of a [Map] or a Go map, or nil.
func mapValueType(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Map {
		return t.Elem()
	}
	if m, ok := reflect.Zero(t).Interface().(interface{ valueType() reflect.Type }); ok && t.Kind() == reflect.Slice {
		return m.valueType()
	}
	return nil
}

// defaultText returns a scalar default as it would be typed, or "".
func defaultText(v reflect.Value) string {
	composite := []reflect.Kind{reflect.Struct, reflect.Map, reflect.Slice, reflect.Array, reflect.Interface}
	if v.IsZero() || slices.Contains(composite, reflect.Indirect(v).Kind()) {
		return ""
	}
	text := fmt.Sprint(reflect.Indirect(v).Interface())
	if strings.TrimSpace(text) != text {
		return quote(text)
	}
	return text
}
