package config

import (
	"slices"
	"strings"

	"labagent/internal/procedure"
	"labagent/spec"
)

func (r resolver) manual(d *taskDraft, s *scope) procedure.Verb {
	var text string
	r.decode(d.Manual, &text)
	prompt, err := spec.TemplateSyntax{Compile: func(name string) (*spec.Formula, error) {
		name = strings.TrimSpace(name)
		if s.readsField(name) || spec.IsTally(name) {
			return spec.Compile(name, s.formulas())
		}
		return find(s.formulas(), name)
	}}.Parse(text)
	r.ok(d.Manual, err)
	for i, value := range d.Values {
		at := d.node.Get("values")
		if slices.Contains(d.Values[:i], value) {
			r.fail(at, "%s is listed twice", value)
		} else if r.ok(at, checkWord("a value", value)) {
			r.ok(at, s.define(d.Name+"."+value, spec.KindNumber))
		}
	}
	return &procedure.Manual{Text: text, Template: prompt, Values: d.Values}
}
