package config

import (
	"slices"
	"strings"

	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/spec"
)

func (r resolver) manual(d *taskDraft, s *scope) procedure.Verb {
	var text string
	r.decode(d.Manual, &text)
	prompt, err := spec.TemplateSyntax{Compile: func(name string) (*spec.Formula, error) {
		return find(s.formulas(), strings.TrimSpace(name))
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
	return &procedure.Manual{Text: text, Values: d.Values, Prompt: func(values spec.Values) string {
		return prompt.Render(func(p spec.Place) string {
			v, ok := values[p.Value.String()]
			if !ok {
				return "?"
			} else if p.Verb == "" && !v.IsText() {
				v = spec.Number(hal.Tidy(v.Float()))
			}
			return p.Format(v)
		})
	}}
}
