package devices

import (
	"cmp"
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
// Other braces are plain text, so JSON needs no escapes, unless they look meant as a place.
type template struct {
	source string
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
	most       float64 // that a hexadecimal place can hold; 0 for any other
}

func parseTemplate(src, end string, names map[string]spec.Kind) (*template, error) {
	t := &template{source: src, end: end}
	if escape := regexp.MustCompile(`\\x[[:xdigit:]]{2}`).FindString(src); escape != "" {
		return nil, fmt.Errorf("%s would go out as those four characters: write the request in double quotes, and no byte above \\x7F", escape)
	}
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
	return t, t.checkBraces(names)
}

var (
	quotedText = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	// An opening brace, what follows it, and its closing brace if that comes next.
	openBrace = regexp.MustCompile(`\{([^{}]*)(\}?)`)
	// A formula's mark or a format. JSON's 1e5 and 1.5 are neither.
	placeMarks = regexp.MustCompile(`^\s*=|:[-+#<>^]?\d*(\.\d+)?[dxXfeEgG]\s*$`)
	// How a place begins that lacks its end, or has another inside it.
	brokenPlace = regexp.MustCompile(`^\s*(` + namePattern + `)\s*($|[-+*/^)\]]|:\S)`)
	word        = regexp.MustCompile(namePattern)
)

// checkBraces refuses braces that were meant as a place and would go out as letters.
func (t *template) checkBraces(names map[string]spec.Kind) error {
	// Each true place leaves a brace that ends whatever surrounds it.
	var literal strings.Builder
	for _, p := range t.places {
		literal.WriteString(p.before + "{}")
	}
	for _, m := range openBrace.FindAllStringSubmatch(literal.String()+t.rest, -1) {
		inside, _, _ := strings.Cut(quotedText.ReplaceAllString(m[1], ""), `"`)
		var words []string
		if m[2] != "" {
			words = word.FindAllString(inside, -1)
		} else if begun := brokenPlace.FindStringSubmatch(inside); begun != nil {
			words = begun[1:2]
		}
		if m[2] != "" && placeMarks.MatchString(inside) || slices.ContainsFunc(words, func(w string) bool { _, known := names[w]; return known }) {
			return fmt.Errorf("%s would go out as those letters: a place holds one name and perhaps a format, as in {ml:.3f}. "+
				"Work any formula out in the task's with", m[0])
		}
	}
	return nil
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
		if p.verb != 'd' {
			p.most = 1 << 53
			width, signed := strings.CutPrefix(m[1], "+")
			if n, _ := strconv.Atoi(width); n > 0 { // 0 for none
				if signed {
					n = max(n-1, 1)
				}
				p.most = min(p.most, math.Pow(16, float64(n))-1)
			}
		}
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

// fits refuses a number that a hexadecimal place would send with a minus or with a digit too many.
func (p place) fits(x float64) error {
	if x = math.Round(x); p.most > 0 && (x < 0 || x > p.most) {
		return fmt.Errorf("{%s:%s} holds 0 to %.0f, not %v", p.name, p.format[1:], p.most, spec.Number(x))
	}
	return nil
}

func (t *template) checkConstants(constants spec.Values) (err error) {
	for _, p := range t.places {
		if v, ok := constants[p.name]; ok && !v.IsText() {
			err = cmp.Or(err, p.fits(v.Float()))
		}
	}
	return err
}

func (t *template) carries(name string) bool {
	return slices.ContainsFunc(t.places, func(p place) bool { return p.name == name })
}

// constrain teaches a parameter what this request can carry of it.
func (t *template) constrain(p *hal.Parameter) error {
	for _, place := range t.places {
		if place.name == p.Name && place.resolution != nil {
			p.Resolution = coarser(p.Resolution, place.resolution)
		}
		if place.name == p.Name && place.most > 0 {
			p.Min, p.Max = cmp.Or(p.Min, new(0.0)), cmp.Or(p.Max, &place.most)
			if err := cmp.Or(place.fits(*p.Min), place.fits(*p.Max)); err != nil {
				return fmt.Errorf("%w, which the limits of %s allow: narrow its min and max", err, p.Name)
			}
		}
	}
	if p.Text && p.Check == nil {
		p.Check = func(v spec.Value) error { return t.checkText(v.String()) }
	}
	return nil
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
			if err := p.fits(x); err != nil {
				return nil, err
			}
			out = fmt.Appendf(out, p.format, int64(math.Round(x)))
		}
	}
	return append(append(out, t.rest...), t.end...), nil
}
