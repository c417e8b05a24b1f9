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

// request is what a step sends, such as "DOSE {ml:.3f}". Braces that hold no
// name are plain text, so JSON needs no escapes, unless they look meant as a place.
type request struct {
	spec.Template
	source string
	end    string // the terminator
}

func parseRequest(src, end string, names map[string]spec.Kind) (*request, error) {
	if escape := regexp.MustCompile(`\\x[[:xdigit:]]{2}`).FindString(src); escape != "" {
		return nil, fmt.Errorf("%s would go out as those four characters: write the request in double quotes, and no byte above \\x7F", escape)
	}
	template, err := spec.TemplateSyntax{Compile: func(src string) (*spec.Formula, error) {
		name, _, _ := strings.Cut(src, ":")
		switch kind, known := names[name]; {
		case !wholeName.MatchString(name), known && name != src:
			return nil, nil
		case known:
			return spec.Variable(name, kind), nil
		}
		return nil, errors.New(spec.Unknown("parameter", name, slices.Sorted(maps.Keys(names))))
	}}.Parse(src)
	if err != nil {
		return nil, spec.Split(err)[0]
	}
	for i, p := range template.Places {
		if p.Verb != "" && p.Value.Kind() == spec.KindText {
			return nil, fmt.Errorf("%s is text, and takes no format", p.Value)
		}
		if p.Precision < 0 {
			template.Places[i].Precision = 6 // as in C: the resolution must be known
		}
	}
	r := &request{template, src, end}
	return r, r.checkBraces(names)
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
func (r *request) checkBraces(names map[string]spec.Kind) error {
	// Each true place leaves a brace that ends whatever surrounds it.
	for _, m := range openBrace.FindAllStringSubmatch(r.Render(func(spec.Place) string { return "{}" }), -1) {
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

// resolution returns the spacing of the numbers that a place with a format can carry.
func resolution(p spec.Place) func(float64) float64 {
	switch p.Verb {
	case "f":
		return decimals(p.Precision)
	case "e", "E":
		return digits(p.Precision + 1)
	case "g", "G":
		return digits(max(p.Precision, 1))
	}
	return decimals(0)
}

// maxExact is the largest whole number up to which a float holds every one.
const maxExact = 1 << 53

// hexLimit returns the most that a hexadecimal place can hold, or 0 for any other place.
func hexLimit(p spec.Place) float64 {
	if p.Verb != "x" && p.Verb != "X" {
		return 0
	}
	width, signed := strings.CutPrefix(p.Width, "+")
	n, _ := strconv.Atoi(width)
	if n == 0 { // no width is given
		return maxExact
	} else if signed {
		n = max(n-1, 1)
	}
	return min(maxExact, math.Pow(16, float64(n))-1)
}

// checkHex refuses a number that a hexadecimal place would send with a minus or with a digit too many.
func checkHex(p spec.Place, x float64) error {
	if x, most := math.Round(x), hexLimit(p); most > 0 && (x < 0 || x > most) {
		return fmt.Errorf("{%s:%s} holds 0 to %.0f, not %v", p.Value, p.Width+p.Verb, most, spec.Number(x))
	}
	return nil
}

func (r *request) checkConstants(constants spec.Values) (err error) {
	for _, p := range r.Places {
		if v, ok := constants[p.Value.String()]; ok {
			err = cmp.Or(err, checkHex(p, v.Float()))
		}
	}
	return err
}

func (r *request) carries(name string) bool {
	return slices.ContainsFunc(r.Places, func(p spec.Place) bool { return p.Value.String() == name })
}

// constrain limits a parameter to what this request can carry of it.
func (r *request) constrain(p *hal.Parameter) error {
	for _, place := range r.Places {
		if place.Value.String() != p.Name || place.Verb == "" {
			continue
		}
		p.Resolution = coarser(p.Resolution, resolution(place))
		if most := hexLimit(place); most > 0 {
			p.Min, p.Max = cmp.Or(p.Min, new(0.0)), cmp.Or(p.Max, &most)
			if err := cmp.Or(checkHex(place, *p.Min), checkHex(place, *p.Max)); err != nil {
				return fmt.Errorf("%w, which the limits of %s allow: narrow its min and max", err, p.Name)
			}
		}
	}
	if p.Text && p.Check == nil {
		p.Check = func(v spec.Value) error { return r.checkText(v.String()) }
	}
	return nil
}

// checkText refuses text that could end the command and begin another, as a semicolon does in SCPI.
func (r *request) checkText(s string) error {
	end := strings.TrimSpace(r.end)
	if strings.ContainsFunc(s, unicode.IsControl) || strings.Contains(s, ";") || end != "" && strings.Contains(s, end) {
		return fmt.Errorf("%q holds a semicolon or a line end, which would begin another command", s)
	}
	return nil
}

// checkValue refuses a value that cannot go out in a place.
func (r *request) checkValue(p spec.Place, v spec.Value) (err error) {
	switch {
	case v.IsText():
		err = r.checkText(v.String())
	case p.IsInteger() && math.Abs(v.Float()) > maxExact:
		err = fmt.Errorf("%v is too large for a whole number", v)
	default:
		return checkHex(p, v.Float())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", p.Value, err)
	}
	return nil
}

func (r *request) render(values spec.Values) ([]byte, error) {
	for _, p := range r.Places {
		if v, ok := values[p.Value.String()]; !ok {
			return nil, fmt.Errorf("%s has no value", p.Value)
		} else if err := r.checkValue(p, v); err != nil {
			return nil, err
		}
	}
	return []byte(r.Render(func(p spec.Place) string {
		v := values[p.Value.String()]
		if p.Verb == "" && !v.IsText() {
			return strconv.FormatFloat(v.Float(), 'f', -1, 64) // never an exponent, which few instruments read
		}
		return p.Format(v)
	}) + r.end), nil
}
