package spec

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Template is text with places for values, such as "DOSE {ml:.3f}": a request
// to an instrument, an emulator's reply, or a prompt for a person.
type Template struct {
	Places []Place
	Rest   string // the text after the last place
}

// Place is one value of a [Template], with its format.
type Place struct {
	Before    string // the text since the last place
	Value     *Formula
	Width     string // with any sign and leading zero, such as +07
	Precision int    // -1 if none is given
	Verb      string // one of d, x, X, f, e, E, g and G, as for Printf; empty for none
}

// TemplateSyntax is what differs between the uses of templates.
type TemplateSyntax struct {
	// Compile reads what a place holds, less its format. With neither a formula
	// nor an error, the braces are plain text.
	Compile func(src string) (*Formula, error)
	// Escapes makes {{ and }} stand for one brace each. Text that may be JSON cannot have them.
	Escapes bool
}

var (
	braces          = regexp.MustCompile(`\{[^{}]*\}`)
	bracesOrEscapes = regexp.MustCompile(`\{\{|\}\}|` + braces.String())
	numberFormat    = regexp.MustCompile(`^(\+?0?\d{0,2})(?:([dxX])|(?:\.(\d\d?))?([feEgG]))\s*$`)
)

// Parse reads a template, and returns all its faults joined.
func (s TemplateSyntax) Parse(src string) (Template, error) {
	pattern := braces
	if s.Escapes {
		pattern = bracesOrEscapes
	}
	var t Template
	var text strings.Builder // since the last place
	var faults []error
	from := 0
	for _, span := range pattern.FindAllStringIndex(src, -1) {
		text.WriteString(src[from:span[0]])
		from = span[1]
		if written := src[span[0]:from]; written == "{{" || written == "}}" {
			text.WriteByte(written[0])
		} else if p, err := s.place(written[1 : len(written)-1]); p.Value == nil {
			text.WriteString(written)
			faults = append(faults, err)
		} else {
			p.Before = text.String()
			t.Places = append(t.Places, p)
			text.Reset()
		}
	}
	t.Rest = text.String() + src[from:]
	return t, errors.Join(faults...)
}

// place tries all of inside as a value first, since the colon in {hot ? 1 : 0} begins no format.
func (s TemplateSyntax) place(inside string) (Place, error) {
	whole, wholeErr := s.Compile(inside)
	colon := strings.LastIndex(inside, ":")
	if whole != nil || colon < 0 {
		return Place{Value: whole}, wholeErr
	}
	value, err := s.Compile(inside[:colon])
	format := inside[colon+1:]
	switch m := numberFormat.FindStringSubmatch(format); {
	case m != nil:
		p := Place{Value: value, Width: m[1], Precision: -1, Verb: m[2] + m[4]}
		if m[3] != "" {
			p.Precision, _ = strconv.Atoi(m[3]) // one or two digits
		}
		return p, err
	case value == nil:
		return Place{}, wholeErr
	case format == "" || format == "s" && value.Kind() == KindText:
		return Place{Value: value}, nil
	}
	return Place{}, fmt.Errorf("{%s}: %q is not a format such as .3f, d, 04d, .2e, .4g or 02X", inside, format)
}

// Render returns the text, with what fill gives for each place.
func (t Template) Render(fill func(Place) string) string {
	var out strings.Builder
	for _, p := range t.Places {
		out.WriteString(p.Before)
		out.WriteString(fill(p))
	}
	out.WriteString(t.Rest)
	return out.String()
}

// IsInteger reports whether the place rounds to a whole number.
func (p Place) IsInteger() bool { return strings.ContainsAny(p.Verb, "dxX") }

// Format writes a number as the place asks, and text as it is.
func (p Place) Format(v Value) string {
	switch {
	case v.isText || p.Verb == "":
		return v.String()
	case p.IsInteger():
		return fmt.Sprintf("%"+p.Width+p.Verb, int64(math.Round(v.number)))
	case p.Precision < 0:
		return fmt.Sprintf("%"+p.Width+p.Verb, v.number)
	}
	return fmt.Sprintf("%"+p.Width+".*"+p.Verb, p.Precision, v.number)
}
