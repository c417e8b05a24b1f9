package table

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"labagent/spec"
)

// A notation is what is known of how one column writes its numbers.
type notation struct {
	inColumn, inTable marks
	separator         rune
	percentages       bool // some numbers end in %
	plainAreLarge     bool // some without it are too large for fractions
}

// largestFraction is above any fraction that people write as a percentage.
const largestFraction = 2

// learnNotation learns what a point, a comma or a % means from the numbers around it.
func (s *sheet) learnNotation(records []record, fields []field) {
	var inTable marks
	for i := range fields {
		f := &fields[i]
		if f.separator = s.separator; f.Text {
			continue
		}
		anyPercent := false
		for _, r := range records {
			sign, cell := spec.CutBound(r.cell(f.index))
			read := readNumber(cell)
			if strings.ContainsAny(cell, ".,") {
				f.inColumn |= read.shows()
			}
			if read.unit == "%" {
				anyPercent, f.percentages = true, f.percentages || sign == ""
			} else if read.unit == "" && !f.plainAreLarge {
				x, _ := strconv.ParseFloat(read.likelier(), 64)
				f.plainAreLarge = math.Abs(x) >= largestFraction
			}
		}
		if anyPercent && f.plainAreLarge {
			f.Unit = cmp.Or(f.Unit, "%")
		}
		if s.separator == 0 {
			f.inColumn &^= point // a workbook stores points in every country
		}
		inTable |= f.inColumn
	}
	for i := range fields {
		fields[i].inTable = inTable
	}
}

// marks is a set of decimal marks.
type marks uint8

const (
	point marks = 1 << iota
	comma
)

// A number is a cell's digits, read with a decimal point and with a decimal
// comma. A reading that makes no sense is empty.
type number struct{ withPoint, withComma, unit string }

var (
	numberAndUnit = regexp.MustCompile(`^([+-]?)([\d.,](?:[\d.,' ]*[\d.,])?)([eE][+-]?\d+)?\s*(.*)$`)
	pointForm     = regexp.MustCompile(`^(\d+|[1-9]\d{0,2}([,' ]\d{3})+)?(\.\d*)?$`)
	commaForm     = regexp.MustCompile(`^(\d+|[1-9]\d{0,2}([.' ]\d{3})+)?(,\d+)?$`)
	typography    = strings.NewReplacer("−", "-", "–", "-", "’", "'")
	fromPointForm = strings.NewReplacer(",", "", "'", "", " ", "")
	fromCommaForm = strings.NewReplacer(".", "", "'", "", " ", "", ",", ".")
)

func readNumber(cell string) number {
	if whole, fraction, _ := strings.Cut(strings.TrimPrefix(cell, "-"), "."); allDigits(whole) && allDigits(fraction) { // most cells, quickly
		if len(fraction) == 3 && 1 <= len(whole) && len(whole) <= 3 && whole[0] != '0' {
			return number{withPoint: cell, withComma: strings.Replace(cell, ".", "", 1)}
		}
		return number{withPoint: cell}
	}
	if strings.ContainsAny(cell, "⁰¹²³⁴⁵⁶⁷⁸⁹") {
		return number{} // normalising would turn 10³ into 103
	}
	m := numberAndUnit.FindStringSubmatch(typography.Replace(norm.NFKC.String(cell)))
	if m == nil {
		return number{}
	}
	sign, digits, exponent := m[1], m[2], m[3]
	n := number{unit: m[4]}
	// Nobody groups thousands before an exponent.
	if pointForm.MatchString(digits) && (exponent == "" || !strings.Contains(digits, ",")) {
		n.withPoint = sign + fromPointForm.Replace(digits) + exponent
	}
	if commaForm.MatchString(digits) && (exponent == "" || !strings.Contains(digits, ".")) {
		n.withComma = sign + fromCommaForm.Replace(digits) + exponent
	}
	return n
}

func allDigits(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < '0' || r > '9' })
}

// shows returns the decimal mark that a number with a point or comma proves.
func (n number) shows() marks {
	switch {
	case n.withPoint != "" && n.withComma == "":
		return point
	case n.withComma != "" && n.withPoint == "":
		return comma
	}
	return 0
}

// likelier returns the digits where a glance is enough.
func (n number) likelier() string { return cmp.Or(n.withPoint, n.withComma) }

var numberStart = regexp.MustCompile(`^[<>≤≥= ]*[-+−–]?[.,]?\d`)

// isNumeric reports whether a cell begins as a number or a bound does, or should hold one.
func isNumeric(cell string) bool {
	return cell != "" && ('0' <= cell[0] && cell[0] <= '9' || cell == uncalculated || numberStart.MatchString(cell))
}

// choose settles a cell such as 1,234. Any column can show that its mark is a
// decimal mark, but only its own can make it a thousand times larger.
func (n notation) choose(cell string, read number) (string, error) {
	switch {
	case read.withComma == "" || read.withComma == read.withPoint:
		return read.withPoint, nil
	case read.withPoint == "":
		return read.withComma, nil
	}
	mark, small, large := point, read.withPoint, read.withComma
	if strings.Contains(read.withComma, ".") {
		mark, small, large = comma, large, small
	}
	// Workbooks and comma-separated files have decimal points unless they show otherwise.
	pointByDefault := (n.separator == 0 || n.separator == ',') && n.inTable&comma == 0
	switch {
	case mark == point && pointByDefault, n.inColumn == mark, n.inTable == mark:
		return small, nil
	case n.separator == 0:
		return "", fmt.Errorf("%q could be %s or %s, since the sheet holds numbers as text; convert them to numbers", cell, small, large)
	case n.inColumn != 0 && n.inTable&mark == 0:
		return large, nil
	}
	return "", fmt.Errorf("%q could be %s or %s; write %[3]s, or add a 0 after the decimals", cell, small, large)
}
