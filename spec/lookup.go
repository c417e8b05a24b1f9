package spec

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Lookup is a field of a category, such as solvent.port.
type Lookup struct {
	Of     string // the category's own name
	Values Values // by each name that it can be; all are of one kind
}

// field compiles a lookup. It reads no name but the category's.
func (c *compiler) field(name string, l Lookup) (*term, error) {
	category, err := c.name(l.Of)
	if err != nil {
		return nil, err
	}
	t := &term{op: opLookup, name: strings.TrimPrefix(name, l.Of+"."), args: []*term{category}, table: l.Values}
	for _, v := range l.Values {
		t.kind = v.Kind()
		break
	}
	return t, nil
}

// unknownField explains an unknown name that begins with a category's. For any other it is nil.
func (c *compiler) unknownField(name string) error {
	category, field, dotted := strings.CutLast(name, ".")
	if !dotted || c.Choices[category] == nil {
		return nil
	}
	var fields []string
	for known, l := range c.Lookups {
		if l.Of == category {
			fields = append(fields, strings.TrimPrefix(known, category+"."))
		}
	}
	if fields == nil {
		return nil // a task may have the category's name
	}
	return errors.New(Unknown("field of "+category, field, fields))
}

// choices lists all that a text can be, or nothing if that is not known.
func (c *compiler) choices(t *term) (texts []string) {
	switch t.op {
	case opName:
		return c.Choices[t.name]
	case opLookup:
		for v := range maps.Values(t.table) {
			texts = append(texts, v.text)
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

// ErrUnlisted means that a formula needs a field or the place of a name that its category does not list.
var ErrUnlisted = errors.New("not among its values")

// entry returns the value of a lookup.
func (t *term) entry(values Values) (Value, error) {
	name, err := t.args[0].text(values)
	v, listed := t.table[name]
	if err == nil && !listed {
		err = fmt.Errorf("%s is %q, which is %w", t.args[0], name, ErrUnlisted)
	}
	return v, err
}

// entries returns the range of a lookup over some names.
func (t *term) entries(names []string) Range {
	r := noNumber
	for _, name := range names {
		switch v, listed := t.table[name]; {
		case !listed:
		case v.isText:
			r.Texts = append(r.Texts, v.text)
		default:
			r.Lo, r.Hi = min(r.Lo, v.number), max(r.Hi, v.number)
		}
	}
	return r
}

// comparesAmounts is false for a comparison of texts or of conditions, and for
// one that categories alone decide: no solver can move towards keeping those.
func (t *term) comparesAmounts() bool {
	var lookups, amounts bool
	t.walk(func(part *term) {
		lookups, amounts = lookups || part.op == opLookup, amounts || part.op == opName && part.kind == KindNumber
	})
	return t.args[0].kind == KindNumber && (amounts || !lookups)
}
