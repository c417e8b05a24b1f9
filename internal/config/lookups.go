package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"labagent/spec"
)

const maxFields = 100 // of one category

var (
	fieldName  = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
	dottedName = regexp.MustCompile(`[\pL\pN_]+(\.[\pL\pN_]+)+`)
)

// fields reads the values of a category that are names with fields.
func (p parser) fields(in *inputDraft, values spec.Node) {
	clean := p.cleanFromHere()
	in.Names, in.Fields = values.Entries().Keys(), map[string]spec.Values{}
	first := map[string]string{} // by field: the first name that has it
	for _, name := range values.Entries() {
		if name.Value.Exists() && !name.Value.IsMap() {
			p.fail(name.Value, "a name's fields go in braces, as in %s: {port: 2}", name.Key)
		}
		for _, field := range name.Value.Entries() {
			var v spec.Value
			switch other, known := first[field.Key]; {
			case !fieldName.MatchString(field.Key) || len(field.Key) > maxNameLength:
				p.fail(field.At, "%.120q cannot name a field: use up to %d letters, digits and _, and no digit first", field.Key, maxNameLength)
			case !field.Value.Exists():
				p.fail(field.At, "the %s of %s needs a value", field.Key, name.Key)
			case !p.decode(field.Value, &v):
			case !known && len(first) == maxFields:
				p.fail(field.At, "%s has more fields than the limit of %d", in.Key, maxFields)
				p.draft.incomplete = true
				return
			case !known:
				first[field.Key], in.Fields[field.Key] = name.Key, spec.Values{name.Key: v}
			case v.Kind() != in.Fields[field.Key][other].Kind():
				p.fail(field.Value, "the %s of %s is %s, but that of %s is %s; give all a number, or put all in quotes",
					field.Key, name.Key, v.Kind(), other, in.Fields[field.Key][other].Kind())
			default:
				in.Fields[field.Key][name.Key] = v
			}
		}
	}
	if clean() {
		for _, field := range slices.Sorted(maps.Keys(first)) {
			if i := slices.IndexFunc(in.Names, func(name string) bool { _, has := in.Fields[field][name]; return !has }); i >= 0 {
				p.fail(values.Entries()[i].At, "%s has no %s, as %s has; every name needs the same fields", in.Names[i], field, first[field])
			}
		}
	}
	p.draft.incomplete = p.draft.incomplete || !clean()
}

// lookups returns the fields of the protocol's categories, by names such as solvent.port.
func (d *protocolDraft) lookups() map[string]spec.Lookup {
	all := map[string]spec.Lookup{}
	for _, in := range d.inputs {
		for field, values := range in.Fields {
			all[in.Key+"."+field] = spec.Lookup{Of: in.Key, Values: values}
		}
	}
	return all
}

// readsField reports whether a name is written as a field of a category that has some.
func (s *scope) readsField(name string) bool {
	category, _, _ := strings.CutLast(name, ".")
	for _, l := range s.lookups {
		if l.Of == category && name != category {
			return true
		}
	}
	return false
}

// fields refuses a field whose name stands for something else in s, and one that
// a parameter is given and cannot take.
func (r resolver) fields(s *scope) {
	for _, in := range r.draft.inputs {
		if len(in.Fields) == 0 {
			continue
		}
		fields := slices.Sorted(maps.Keys(in.Fields))
		for _, name := range slices.Sorted(maps.Keys(r.draft.byName)) {
			if at := r.draft.byName[name].node.Get("name"); at.Text() == in.Key {
				r.fail(at, "%s.%s is a field of the input %[1]s, so no task can be called %[1]s", in.Key, fields[0])
				fields = nil
				break
			}
		}
		for _, field := range fields {
			if _, taken := s.lookup(in.Key + "." + field); taken {
				r.fail(in.node.Get("values").Get(in.Names[0]).Get(field), "%s.%s is already the name of another value; rename one of the two", in.Key, field)
			}
		}
	}
	for a := range r.protocol.arguments() {
		if l, isField := s.lookups[a.formula.Canonical()]; isField && r.draft.input(l.Of).sound {
			r.fitField(a, r.draft.input(l.Of))
		}
	}
}

// fitField is for an argument that is just a field of the input.
func (r resolver) fitField(a argument, in *inputDraft) {
	written, values := a.formula.Canonical(), maps.Clone(r.protocol.Constants)
	field := strings.TrimPrefix(written, in.Key+".")
	for _, name := range in.node.Get("values").Entries() {
		if values[in.Key] = spec.Text(name.Key); a.skipped(values, in.Key) {
			continue
		}
		if _, err := a.parameter.Prepare(in.Fields[field][name.Key]); err != nil {
			r.fail(name.Value.Get(field), "for %s, %s goes beyond what %s can take: %v", name.Key, written, a.target, err)
			return
		}
	}
}

// fieldsPlace begins the place of a field's value in a Meaning, as in fields.solvent.water.port.
const fieldsPlace = "fields."

// lookups records the fields that the meaning so far reads, for the names that
// the plan may run. One that only a constraint reads is no more part of it than a bound.
func (m Meaning) lookups(p *Plan) {
	read := map[string]bool{}
	for _, text := range m {
		for _, name := range dottedName.FindAllString(text, -1) {
			read[name] = true
		}
	}
	for _, in := range p.Domain.Inputs {
		names := slices.Clone(in.Names)
		for _, c := range p.Controls {
			names = append(names, c.Inputs[in.Key].String())
		}
		for field, values := range in.Fields {
			if read[in.Key+"."+field] {
				for _, name := range names {
					m[fieldsPlace+in.Key+"."+name+"."+field] = values[name].String()
				}
			}
		}
	}
}
