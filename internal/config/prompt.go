package config

import (
	"slices"
	"strings"

	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/spec"
)

func (b *builder) manual(d *draft) procedure.Verb {
	if b.inCleanup {
		b.fail(d.Manual, "cleanup runs unattended, so it cannot wait for a person")
	}
	var text string
	b.decode(d.Manual, &text)
	prompt, err := spec.TemplateSyntax{Compile: func(name string) (*spec.Formula, error) {
		return find(b.scope(d.in), strings.TrimSpace(name))
	}}.Parse(text)
	b.ok(d.Manual, err)
	for i, value := range d.Values {
		at := d.node.Get("values")
		if slices.Contains(d.Values[:i], value) {
			b.fail(at, "%s is listed twice", value)
		} else if b.ok(at, checkWord("a value", value)) {
			b.ok(at, b.define(d.Name+"."+value, spec.KindNumber))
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
