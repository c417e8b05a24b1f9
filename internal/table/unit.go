package table

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"
)

var lastPart = regexp.MustCompile(`^(.+?)\s*(?:\[([^\[\]]*)\]|\(((?:[^()]|\([^()]*\))*)\)|(?:\s/|,|\sin)\s(.+)|(%))$`)

// splitUnit parts headings such as "T (°C)", "T [K]", "t / min" and "yield %".
// What it returns as the unit may be none, as in "Yield (SD)".
func splitUnit(heading string) (name, unit string) {
	if m := lastPart.FindStringSubmatch(heading); m != nil {
		return m[1], strings.TrimSpace(strings.Join(m[2:], ""))
	}
	name, unit, _ = strings.Cut(heading, "/")
	return name, unit
}

// takes reports whether text is a unit: a common one, or the column's own.
func (c Column) takes(text string) bool {
	return text == "-" || isUnit(text) || c.Unit != "" && (sameUnit(text, c.Unit) || garbled(text))
}

// adoptUnit checks a unit that the table gives, or takes it if the field has none.
func (f *field) adoptUnit(unit string) error {
	switch {
	case f.Text || unit == "" || unit == "-" || unit == f.Unit:
	case f.Unit == "":
		f.Unit = unit
	case garbled(unit):
		return errEncoding
	case !sameUnit(unit, f.Unit):
		return fmt.Errorf("the table is in %.40s but %s is in %s; convert the values and correct the unit", unit, f.Key, f.Unit)
	}
	return nil
}

var (
	unitSpelling = strings.NewReplacer("μ", "u", "°", "", "º", "", "◦", "", "^", "", "−", "-", "×", "x", "[", " ", "]", " ", "(", " ", ")", " ", ".", " ", "·", " ", "⋅", " ", "*", " ", "/", " / ")
	unitWords    = func() map[string]string {
		words := map[string]string{}
		for plain, spellings := range map[string]string{
			"c": "oc degc celsius", "k": "kelvin", "s": "sec secs second seconds", "min": "min mins minute minutes",
			"h": "hr hrs hour hours", "d": "day days", "g": "gram grams", "%": "percent pct", "eq": "equiv equivs equivalents",
			"mol / l": "molar", "um": "micron microns", "deg": "degree degrees", "/": "per",
		} {
			for spelling := range strings.FieldsSeq(spellings) {
				words[spelling] = plain
			}
		}
		return words
	}()
	molar = regexp.MustCompile(`^[pnum]?M$`)
)

// plainUnit gives the spellings of one unit the same form. Letter case matters
// for one letter only: M is mega or molar, and m is milli or metre.
func plainUnit(unit string) string {
	if unit == "°" {
		return "deg"
	}
	factors := strings.Fields(unitSpelling.Replace(norm.NFKC.String(unit)))
	for i, factor := range factors {
		lower := strings.ToLower(factor)
		switch {
		case unitWords[lower] != "":
			factors[i] = unitWords[lower]
		case molar.MatchString(factor):
			factors[i] = strings.TrimSuffix(factor, "M") + "mol / l"
		case strings.HasSuffix(lower, "-1"):
			factors[i] = "/ " + strings.TrimSuffix(lower, "-1")
		case factor[0] == 'M' && !strings.HasPrefix(lower, "ml") && !strings.HasPrefix(lower, "mol"):
			factors[i] = "M" + lower[1:]
		default:
			factors[i] = lower
		}
	}
	return strings.TrimPrefix(strings.Replace(strings.Join(factors, " "), "deg c", "c", 1), "1 ")
}

func sameUnit(a, b string) bool {
	return a == b || strings.ReplaceAll(plainUnit(a), " ", "") == strings.ReplaceAll(plainUnit(b), " ", "")
}

const oneUnit = `([pnumcdhkMg]?(m|g|l|s|mol|v|a|w|j|n|f|hz|pa|bar|torr|ev|ohm|ω|wh|ah|cal|da|au|eq|u)|` +
	`c|k|h|d|min|rpm|ppm|ppb|psi|atm|mmhg|ph|cp|cst|sccm|rad|deg|db|lux|px|od|rfu|rlu|ntu|cfu|cps|gu|hv|phr|counts?|cells|cycles|` +
	`usd|eur|gbp|chf|[$€£¥]|(mol|wt|vol|area|at)? ?%( ?(ee|wt|vol|w|v|rh|area))?|x? ?10-?\d+)(-?[123])?`

var commonUnit = lazyRegexp(`^(/ )?` + oneUnit + `( (/ )?` + oneUnit + `)*$`)

// isUnit reports whether text is a unit, and not a remark or a value.
func isUnit(text string) bool {
	return !isBlank(text) && readNumber(text).likelier() != text && !aboutAnother.MatchString(fold(text)) && commonUnit().MatchString(plainUnit(text))
}

// aboutAnother matches the folded headings of columns that only say something of another column.
var aboutAnother = regexp.MustCompile(`(^| )(s ?d|s ?e|sem|rsd|cv|ci|std?|std?ev|dev|deviation|err|error|uncertainty|var|variance|predicted|units?)( |$)|±`)
