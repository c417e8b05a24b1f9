package spec

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Value is a number or a piece of text: all that formulas, devices and tables
// pass around. Values compare with ==. The zero Value is the number 0.
type Value struct {
	number float64
	text   string
	isText bool
}

// Values holds values by name, such as "dose.ml".
type Values map[string]Value

// Number returns x as a Value.
func Number(x float64) Value { return Value{number: x} }

// Text returns s as a Value.
func Text(s string) Value { return Value{text: s, isText: true} }

// IsText reports whether v is text and not a number.
func (v Value) IsText() bool { return v.isText }

// Float returns the number, or NaN for text, so that text never passes for 0.
func (v Value) Float() float64 {
	if v.isText {
		return math.NaN()
	}
	return v.number
}

// String returns the text, or the shortest digits that read back as the number.
func (v Value) String() string {
	if v.isText {
		return v.text
	}
	if size := math.Abs(v.number); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.FormatFloat(v.number, 'g', -1, 64)
	}
	return strconv.FormatFloat(v.number, 'f', -1, 64)
}

var longDecimal = regexp.MustCompile(`\b\d+\.\d{6,}(e[-+]\d+)?\b`)

// Readable rounds the computed numbers in a message, those of ten digits or
// more, to the six that a person reads.
func Readable(message string) string {
	return longDecimal.ReplaceAllStringFunc(message, func(number string) string {
		digits, _, _ := strings.Cut(strings.TrimLeft(strings.Replace(number, ".", "", 1), "0"), "e")
		x, err := strconv.ParseFloat(number, 64)
		if err != nil || len(digits) < 10 {
			return number
		}
		return strconv.FormatFloat(x, 'g', 6, 64)
	})
}

// MarshalJSON writes a JSON number or string.
func (v Value) MarshalJSON() ([]byte, error) {
	if v.isText {
		return json.Marshal(v.text)
	}
	return json.Marshal(v.number)
}

// UnmarshalJSON reads a JSON number or string.
func (v *Value) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] == '"' {
		*v = Text("")
		return json.Unmarshal(data, &v.text)
	}
	x, err := strconv.ParseFloat(string(data), 64)
	if err != nil {
		return fmt.Errorf("%.40s is neither a number nor text", data)
	}
	*v = Number(x)
	return nil
}
