package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/spec"
)

var promptField = regexp.MustCompile(`\{([^{}:]+)(?::\.(\d{1,2})([feg]))?\}|\{[^{}]*\}`)

func (b *builder) manual(d *draft) procedure.Verb {
	if b.inCleanup {
		b.fail(d.Manual, "cleanup runs unattended, so it cannot wait for a person")
	}
	var text string
	b.decode(d.Manual, &text)
	var faults []error
	fields := map[string]func(spec.Values) string{}
	for _, match := range promptField.FindAllStringSubmatch(text, -1) {
		if match[1] == "" {
			faults = append(faults, fmt.Errorf("cannot read %s; write {name}, or {name:.2f} for two decimals", match[0]))
		} else if f, err := find(b.scope(d.in), strings.TrimSpace(match[1])); err != nil {
			faults = append(faults, err)
		} else {
			fields[match[0]] = formatter(f.String(), match[2], match[3])
		}
	}
	b.ok(d.Manual, errors.Join(faults...))
	for i, value := range d.Values {
		at := d.node.Get("values")
		if slices.Contains(d.Values[:i], value) {
			b.fail(at, "%s is listed twice", value)
		} else if b.ok(at, checkWord("a value", value)) {
			b.ok(at, b.define(d.Name+"."+value, spec.KindNumber))
		}
	}
	return &procedure.Manual{Text: text, Values: d.Values, Prompt: func(values spec.Values) string {
		return promptField.ReplaceAllStringFunc(text, func(field string) string { return fields[field](values) })
	}}
}

// formatter writes a named value as a prompt asks.
func formatter(name, digits, format string) func(spec.Values) string {
	precision, _ := strconv.Atoi(digits) // the pattern admits only digits
	return func(values spec.Values) string {
		switch v, ok := values[name]; {
		case !ok:
			return "?"
		case v.IsText():
			return v.String()
		case format == "":
			return spec.Number(hal.Tidy(v.Float())).String()
		default:
			return strconv.FormatFloat(v.Float(), format[0], precision, 64)
		}
	}
}
