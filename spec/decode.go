package spec

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Unmarshaler is a type that decodes itself.
type Unmarshaler interface{ UnmarshalSpec(Node) error }

// Decode fills what into points to, and returns all faults joined. Whatever is
// not given keeps its value, so set defaults first. A value that is at fault
// does not keep the others from being filled.
//
// It handles strings, booleans, numbers, [time.Duration], [Value], [Node],
// pointers, slices, arrays, [Map], Go maps, any (as JSON would decode),
// structs and [Unmarshaler]. Struct fields are tagged:
//
//	yaml:"name"           the key; untagged fields are left alone
//	yaml:"name,required"  a key that must be given
//	yaml:",inline"        a struct whose keys stand beside the others
//	yaml:"-"              on a Node: receives the struct's own node
//	enum:"a,b"            the values allowed
//	doc:"..."             a sentence for the docs and the JSON Schema
//	role:"..."            what the key is for; see [Node.ReplaceByRole]
func (n Node) Decode(into any) error { return n.decode(reflect.ValueOf(into).Elem()) }

func (n Node) decode(v reflect.Value) error {
	if node, ok := v.Addr().Interface().(*Node); ok {
		*node = n
		return nil
	}
	if n.shape == absent && v.Kind() != reflect.Struct {
		return nil
	}
	switch into := v.Addr().Interface().(type) {
	case Unmarshaler:
		if n.shape == absent {
			return nil
		}
		return into.UnmarshalSpec(n)
	case *time.Duration:
		return n.duration(into)
	}
	switch v.Kind() {
	case reflect.Pointer:
		return n.decodePointer(v)
	case reflect.Struct:
		return n.decodeStruct(v)
	case reflect.Slice, reflect.Array:
		return n.decodeList(v)
	case reflect.Map:
		return n.decodeGoMap(v)
	case reflect.Interface:
		plain := n.plain()
		v.Set(reflect.ValueOf(&plain).Elem())
		return nil
	default:
		return n.decodeScalar(v)
	}
}

func (n Node) decodePointer(v reflect.Value) error {
	// A default may be shared, so it is copied and not written through.
	fresh := reflect.New(v.Type().Elem())
	if !v.IsNil() {
		fresh.Elem().Set(v.Elem())
	}
	err := n.decode(fresh.Elem())
	if n.Exists() && (err == nil || n.shape != scalar) {
		v.Set(fresh)
	}
	return err
}

func (n Node) decodeStruct(v reflect.Value) error {
	receiveNode(v, n)
	if n.Exists() && n.shape != mapping {
		return n.mismatch("keys and values")
	}
	fields := fieldsOf(v.Type())
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	unused := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return n.Get(name).Exists() })
	var faults []error
	reported := map[string]bool{} // a misspelt key is not also a missing one
	for _, entry := range n.Entries() {
		i := slices.Index(names, entry.Key)
		if i < 0 {
			reported[Nearest(entry.Key, unused)] = true
			faults = append(faults, unknownKey(entry, names))
		} else if !entry.Value.isNull() || fields[i].Required {
			reported[entry.Key] = true
			faults = append(faults, fields[i].decode(entry, v))
		}
	}
	for _, f := range fields {
		if f.Required && !reported[f.Name] {
			faults = append(faults, n.Errorf("%q is missing", f.Name))
		}
	}
	return errors.Join(faults...)
}

func unknownKey(entry Entry[Node], names []string) error {
	if key, _, glued := strings.Cut(entry.Key, ":"); glued && slices.Contains(names, key) {
		return entry.At.Errorf("put a space after the colon in %s", quote(entry.Key))
	}
	return entry.At.Errorf("%s", Unknown("key", entry.Key, names))
}

func (f Field) decode(entry Entry[Node], parent reflect.Value) error {
	v, n := parent.FieldByIndex(f.index), entry.Value
	if !n.Exists() && (f.Required || v.Type() == reflect.TypeFor[Node]()) {
		return entry.At.Errorf("%q has no value", f.Name)
	}
	if f.enum != nil && n.shape == scalar && !slices.Contains(f.enum, n.text) {
		return n.Errorf("%s", Unknown(f.Name, n.text, f.enum))
	}
	return n.decode(v)
}

// receiveNode hands a struct, and those inlined in it, their own node.
func receiveNode(v reflect.Value, n Node) {
	for i := range v.NumField() {
		switch f := v.Type().Field(i); f.Tag.Get("yaml") {
		case "-":
			if f.Type == reflect.TypeFor[Node]() && f.IsExported() {
				v.Field(i).Set(reflect.ValueOf(n))
			}
		case ",inline":
			receiveNode(v.Field(i), n)
		}
	}
}

func (n Node) decodeList(v reflect.Value) error {
	items := n.Items()
	switch {
	case v.Kind() == reflect.Array && n.shape != list:
		return n.mismatch(fmt.Sprintf("a list of %d values", v.Len()))
	case v.Kind() == reflect.Array && len(items) != v.Len():
		return n.Errorf("expected a list of %d values, found %d", v.Len(), len(items))
	case n.shape == blank:
		return nil
	case n.shape != list:
		return n.mismatch("a list")
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	}
	var faults []error
	for i, item := range items {
		faults = append(faults, item.decode(v.Index(i)))
	}
	return errors.Join(faults...)
}

// UnmarshalSpec implements [Unmarshaler].
func (m *Map[T]) UnmarshalSpec(n Node) error {
	if n.Exists() && n.shape != mapping {
		return n.mismatch("keys and values")
	}
	*m = make(Map[T], len(n.Entries()))
	var faults []error
	for i, entry := range n.Entries() {
		(*m)[i] = Entry[T]{Key: entry.Key, At: entry.At}
		faults = append(faults, entry.Value.Decode(&(*m)[i].Value))
	}
	return errors.Join(faults...)
}

// Keys returns the keys, in order.
func (m Map[T]) Keys() []string {
	keys := make([]string, len(m))
	for i, entry := range m {
		keys[i] = entry.Key
	}
	return keys
}

// Find returns the value of a key, or nil.
func (m Map[T]) Find(key string) *T {
	for i := range m {
		if m[i].Key == key {
			return &m[i].Value
		}
	}
	return nil
}

func (n Node) decodeGoMap(v reflect.Value) error {
	var entries Map[Node]
	faults := []error{entries.UnmarshalSpec(n)}
	v.Set(reflect.MakeMap(v.Type()))
	for _, entry := range entries {
		value := reflect.New(v.Type().Elem()).Elem()
		faults = append(faults, entry.Value.decode(value))
		v.SetMapIndex(reflect.ValueOf(entry.Key).Convert(v.Type().Key()), value)
	}
	return errors.Join(faults...)
}

// plain returns the node as encoding/json would decode it into an any.
func (n Node) plain() any {
	switch {
	case n.shape == list:
		items := make([]any, len(n.Items()))
		for i, item := range n.Items() {
			items[i] = item.plain()
		}
		return items
	case n.shape == mapping:
		entries := map[string]any{}
		for _, entry := range n.Entries() {
			entries[entry.Key] = entry.Value.plain()
		}
		return entries
	case !n.Exists():
		return nil
	case !n.quoted && (strings.EqualFold(n.text, "true") || strings.EqualFold(n.text, "false")):
		return strings.EqualFold(n.text, "true")
	}
	if x, err := n.number(); err == nil && !n.quoted {
		return x
	}
	return n.text
}

// UnmarshalSpec implements [Unmarshaler]: a number, unless it is quoted or
// does not read as one.
func (v *Value) UnmarshalSpec(n Node) error {
	if n.shape != scalar {
		return n.mismatch("a number or text")
	}
	*v = Text(n.text)
	if x, err := n.number(); err == nil && !n.quoted {
		*v = Number(x)
	}
	return nil
}

func (n Node) decodeScalar(v reflect.Value) error {
	switch {
	case v.Kind() == reflect.String:
		if n.shape != scalar {
			return n.mismatch("text")
		}
		v.SetString(n.text)
	case v.Kind() == reflect.Bool:
		i := slices.Index([]string{"false", "true", "no", "yes", "off", "on"}, strings.ToLower(n.text))
		if i < 0 {
			return n.mismatch("true or false")
		}
		v.SetBool(i%2 == 1)
	case v.CanFloat():
		x, err := n.number()
		if err != nil {
			return err
		}
		v.SetFloat(x)
	case v.CanInt(), v.CanUint():
		return n.decodeInteger(v)
	default:
		return n.Errorf("cannot decode into a Go %s", v.Type())
	}
	return nil
}

var (
	decimalNumber = regexp.MustCompile(`^[-+]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	hexNumber     = regexp.MustCompile(`^0[xX][[:xdigit:]]{1,13}$`)
	commaNumber   = regexp.MustCompile(`^[-+]?[\d.]+,\d+$`)
)

func (n Node) number() (float64, error) {
	text := n.text
	switch {
	case hexNumber.MatchString(text):
		text += "p0"
	case commaNumber.MatchString(text):
		return 0, n.mismatch("a number with a decimal point and no commas")
	case !decimalNumber.MatchString(text):
		return 0, n.mismatch("a number")
	}
	x, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if err != nil {
		return 0, n.Errorf("%s is too large", quote(n.text))
	}
	return x, nil
}

func (n Node) decodeInteger(v reflect.Value) error {
	x, err := n.number()
	if err != nil || x != math.Trunc(x) {
		return n.mismatch("a whole number")
	}
	text := n.text // exact, even past the 53 bits of a float
	if !wholeNumber.MatchString(text) {
		text = strconv.FormatFloat(x, 'f', 0, 64)
	}
	if v.CanInt() {
		i, err := strconv.ParseInt(text, 10, v.Type().Bits())
		if err != nil {
			return n.Errorf("%s is out of range", quote(n.text))
		}
		v.SetInt(i)
		return nil
	}
	u, err := strconv.ParseUint(strings.TrimPrefix(text, "+"), 10, v.Type().Bits())
	if err != nil {
		return n.mismatch(fmt.Sprintf("a whole number from 0 to %d", uint64(math.MaxUint64)>>(64-v.Type().Bits())))
	}
	v.SetUint(u)
	return nil
}
