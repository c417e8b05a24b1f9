package devices

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"labagent/hal"
	"labagent/spec"
)

// template is a request with places for values, such as "DOSE {ml:.3f}".
// Braces around anything but a name are plain text, so JSON needs no escapes.
type template struct {
	places []place
	rest   string // after the last place
	end    string // the terminator
}

type place struct {
	before     string
	name       string
	verb       byte   // 0 for the value's shortest form
	format     string // for fmt
	resolution func(float64) float64
}

func parseTemplate(src, end string, names map[string]spec.Kind) (*template, error) {
	t := &template{end: end}
	from := 0
	for _, m := range regexp.MustCompile(`\{(`+namePattern+`)(:[^{}]*)?\}`).FindAllStringSubmatchIndex(src, -1) {
		p := place{before: src[from:m[0]], name: src[m[2]:m[3]]}
		kind, known := names[p.name]
		if !known {
			return nil, errors.New(spec.Unknown("parameter", p.name, slices.Sorted(maps.Keys(names))))
		}
		if err := p.parseFormat(strings.TrimPrefix(src[m[3]:m[1]-1], ":"), kind); err != nil {
			return nil, fmt.Errorf("%s: %w", src[m[0]:m[1]], err)
		}
		t.places, from = append(t.places, p), m[1]
	}
	t.rest = src[from:]
	return t, nil
}

func (p *place) parseFormat(format string, kind spec.Kind) error {
	if format == "" || format == "s" && kind == spec.KindText {
		return nil
	}
	if kind == spec.KindText {
		return fmt.Errorf("%s is text, and takes no format", p.name)
	}
	m := regexp.MustCompile(`^(\+?0?\d{0,2})(?:([dxX])|(?:\.(\d\d?))?([feEgG]))$`).FindStringSubmatch(format)
	if m == nil {
		return fmt.Errorf("%q is not a format such as .3f, d, 04d, .2e, .4g or 02X", format)
	}
	if m[2] != "" {
		p.verb, p.format, p.resolution = m[2][0], "%"+format, decimals(0)
		return nil
	}
	precision := 6
	if m[3] != "" {
		precision, _ = strconv.Atoi(m[3]) // one or two digits
	}
	p.verb, p.format = m[4][0], fmt.Sprintf("%%%s.%d%s", m[1], precision, m[4])
	switch p.verb {
	case 'f':
		p.resolution = decimals(precision)
	case 'e', 'E':
		p.resolution = digits(precision + 1)
	default:
		p.resolution = digits(max(precision, 1))
	}
	return nil
}

func (t *template) carries(name string) bool {
	return slices.ContainsFunc(t.places, func(p place) bool { return p.name == name })
}

// constrain teaches a parameter what this request can carry of it.
func (t *template) constrain(p *hal.Parameter) {
	for _, place := range t.places {
		if place.name == p.Name && place.resolution != nil {
			p.Resolution = coarser(p.Resolution, place.resolution)
		}
	}
	if p.Text && p.Check == nil {
		p.Check = func(v spec.Value) error { return t.checkText(v.String()) }
	}
}

// checkText refuses text that could end the command and begin another, as a semicolon does in SCPI.
func (t *template) checkText(s string) error {
	end := strings.TrimSpace(t.end)
	if strings.ContainsFunc(s, unicode.IsControl) || strings.Contains(s, ";") || end != "" && strings.Contains(s, end) {
		return fmt.Errorf("%q holds a semicolon or a line end, which would begin another command", s)
	}
	return nil
}

func (t *template) render(values spec.Values) ([]byte, error) {
	out := make([]byte, 0, 32)
	for _, p := range t.places {
		v, ok := values[p.name]
		if !ok {
			return nil, fmt.Errorf("%s has no value", p.name)
		}
		out = append(out, p.before...)
		switch x := v.Float(); {
		case v.IsText():
			if err := t.checkText(v.String()); err != nil {
				return nil, fmt.Errorf("%s: %w", p.name, err)
			}
			out = append(out, v.String()...)
		case p.verb == 0:
			out = strconv.AppendFloat(out, x, 'f', -1, 64)
		case !strings.ContainsRune("dxX", rune(p.verb)):
			out = fmt.Appendf(out, p.format, x)
		case math.Abs(x) > 1<<53:
			return nil, fmt.Errorf("%s: %v is too large for a whole number", p.name, x)
		default:
			out = fmt.Appendf(out, p.format, int64(math.Round(x)))
		}
	}
	return append(append(out, t.rest...), t.end...), nil
}
