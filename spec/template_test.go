package spec_test

import (
	"strings"
	"testing"

	"labagent/spec"
)

func fill(src string, escapes bool) (string, error) {
	values := spec.Values{"ml": spec.Number(12.3456), "x": spec.Number(7), "dye": spec.Text("red")}
	scope := spec.Scope{Names: map[string]spec.Kind{"ml": spec.KindNumber, "x": spec.KindNumber, "dye": spec.KindText}}
	template, err := spec.TemplateSyntax{Escapes: escapes, Compile: func(src string) (*spec.Formula, error) {
		if strings.HasPrefix(src, `"`) { // JSON
			return nil, nil
		}
		return spec.Compile(src, scope)
	}}.Parse(src)
	return template.Render(func(p spec.Place) string {
		v, _ := p.Value.Value(values)
		return p.Format(v)
	}), err
}

func TestTemplateFormats(t *testing.T) {
	for src, want := range map[string]string{
		"no places":                        "no places",
		"a {ml} b {ml:} c { ml }":          "a 12.3456 b 12.3456 c 12.3456",
		"{ml:.2f} {ml:+07.1f} {ml:f}":      "12.35 +0012.3 12.345600",
		"{ml:d} {ml:04d} {ml:02X} {ml:x}":  "12 0012 0C c",
		"{ml:.2e} {ml:.1E} {ml:.3g}":       "1.23e+01 1.2E+01 12.3",
		"{ml / 1e9:.2G} {ml:g} {ml:.0f }":  "1.2E-08 12.3456 12",
		"{dye} {dye:s} {dye:.2f}":          "red red red",
		"{ml > 1 ? 2 :x} {x > 9 ? 2 :x}":   "2 7",
		"{ml > 1 ? 26 : x:x}":              "1a",
		`{"a": {ml:d}, "b": {"c": 1}} {ml`: `{"a": 12, "b": {"c": 1}} {ml`,
	} {
		if got, err := fill(src, false); got != want || err != nil {
			t.Errorf("%s gives %q, %v; want %q", src, got, err, want)
		}
	}
}

func TestDoubledBracesAreEscapesOnlyOnRequest(t *testing.T) {
	for escapes, want := range map[bool]string{false: "{7} {{7}} }}", true: "{x} {7} }"} {
		if got, err := fill("{{x}} {{{x}}} }}", escapes); got != want || err != nil {
			t.Errorf("with escapes %v: got %q, %v; want %q", escapes, got, err, want)
		}
	}
}

func TestTemplateFaults(t *testing.T) {
	for src, want := range map[string]string{
		"{ml:.3z}":           `{ml:.3z}: ".3z" is not a format`,
		"{ml:.2d}":           "is not a format",
		"{ml:s}":             "is not a format",
		"{mll:.2f}":          `did you mean "ml"?`,
		"{x > 1 ? mll : ml}": `did you mean "ml"?`,
		"{} {dyy}":           "empty\nunknown name",
	} {
		if _, err := fill(src, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", src, err, want)
		}
	}
}
