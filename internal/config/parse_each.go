package config

import (
	"errors"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"labagent/spec"
)

// repetition is one entry of an each. The nil repetition is the place outside all of them.
type repetition struct {
	outer  *repetition
	fields map[string]string // by name without the $, "each" included
	suffix string            // added to the names of tasks
	tasks  map[string]string // their full names, by the short ones used inside
}

// repeated yields each node once for each entry of its each, or once in outer if it has none.
func (p parser) repeated(nodes []spec.Node, outer *repetition) iter.Seq2[spec.Node, *repetition] {
	return func(yield func(spec.Node, *repetition) bool) {
		for _, n := range nodes {
			clean := p.cleanFromHere()
			repetitions := p.repetitions(p.substitute(n.Get("each"), outer, false), outer)
			p.draft.incomplete = p.draft.incomplete || !clean()
			for _, r := range repetitions {
				if !yield(n, r) {
					return
				}
			}
		}
	}
}

func (p parser) repetitions(each spec.Node, outer *repetition) (all []*repetition) {
	if !each.Exists() {
		return []*repetition{outer}
	}
	entries := each.Entries()
	for _, item := range each.Items() {
		entries = append(entries, spec.Entry[spec.Node]{Key: item.Text(), At: item})
	}
	if len(entries) == 0 {
		p.fail(each, "each takes a list of names, as [a, b], or names with fields, as {a: {port: 2}, b: {port: 3}}")
	}
	for _, entry := range capped(p.loader, each, entries, maxTasks, "entries") {
		var fields spec.Map[string]
		if !p.ok(entry.At, checkWord("an entry of each", entry.Key)) || !p.decode(entry.Value, &fields) {
			continue
		}
		r := &repetition{outer: outer, fields: map[string]string{"each": entry.Key}, suffix: "_" + entry.Key, tasks: map[string]string{}}
		for _, field := range fields {
			r.fields[field.Key] = field.Value
		}
		if outer != nil {
			r.suffix = outer.suffix + r.suffix
		}
		all = append(all, r)
	}
	return all
}

var (
	placeholder = regexp.MustCompile(`\$\pL[\pL\pN_]*`)
	atom        = regexp.MustCompile(`^[\pL\pN_.]*$`)
)

// substitute fills in $each and the fields of r. In a formula, a field that is
// more than a name or an unsigned number goes in parentheses, so that $k^2 and
// 2*$dose mean what they say.
func (p parser) substitute(n spec.Node, r *repetition, condition bool) spec.Node {
	if r == nil {
		return n
	}
	return n.Rewrite(func(scalar spec.Node) string {
		text := scalar.Text()
		p.expanded += len(text)
		return placeholder.ReplaceAllStringFunc(text, func(written string) string {
			value, rest, err := r.field(written[1:])
			if p.expanded += len(value); p.expanded > maxExpandedBytes || !p.ok(scalar, err) {
				return ""
			}
			inText := strings.Contains(text, `"`+written+`"`) || strings.Contains(text, `'`+written+`'`)
			if (condition || scalar.IsFormula()) && !inText && !atom.MatchString(value) {
				value = "(" + strings.TrimPrefix(value, "=") + ")"
			}
			return value + rest
		})
	})
}

// field finds the field that written names. As in $each_ml, more may follow an underscore.
func (r *repetition) field(written string) (value, rest string, err error) {
	for end := len(written); end > 0; end = strings.LastIndex(written[:end], "_") {
		for in := r; in != nil && end <= maxNameLength; in = in.outer {
			if value, ok := in.fields[written[:end]]; ok {
				return value, written[end:], nil
			}
		}
	}
	var known []string
	for in := r; in != nil; in = in.outer {
		known = slices.AppendSeq(known, maps.Keys(in.fields))
	}
	return "", "", errors.New("for " + r.fields["each"] + ": " + spec.Unknown("field", written, known))
}

// copyOf returns a task or input as one repetition has it, and whether that
// went well. The members of a group are left for their own turn.
func (p parser) copyOf(n spec.Node, r *repetition) (spec.Node, bool) {
	if r == nil || !n.IsMap() {
		return n, true
	}
	clean := p.cleanFromHere()
	const mostKeys = 30 // more than a task or an input can have
	for _, entry := range capped(p.loader, n, n.Entries(), mostKeys, "keys") {
		if !slices.Contains([]string{"each", "tasks", "parallel"}, entry.Key) {
			condition := slices.Contains([]string{"if", "until", "check"}, entry.Key)
			n = n.With(entry.Key, p.substitute(entry.Value, r, condition))
		}
	}
	return n, clean() && p.expanded <= maxExpandedBytes
}

// taskName gives a task in r its full name, and notes the short ones by which
// the tasks around it may read its values.
func (r *repetition) taskName(short string) string {
	if r == nil {
		return short
	}
	for in := r; in != nil; in = in.outer {
		in.tasks[short+strings.TrimPrefix(r.suffix, in.suffix)] = short + r.suffix
	}
	return short + r.suffix
}
