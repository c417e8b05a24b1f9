package table

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"labagent/spec"
)

var (
	errBlank    = errors.New("a value is needed")
	errEncoding = errors.New(`the file is not in UTF-8; save it as "CSV UTF-8" or as xlsx`)
	errFormula  = errors.New("its formula seems never to have been calculated; open it and save it in Excel, or press Ctrl+Shift+F9 in LibreOffice and save. " +
		"If the value is really 0, type 0")
)

func garbled(text string) bool { return strings.ContainsAny(text, "\uFFFD\x00") }

// isBlank reports whether a cell says that there is no number. "n.d." is left
// out: it may mean "not determined" or "not detected", which is zero.
func isBlank(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "pending":
		return true
	}
	return false
}

// A field is a wanted column at its place in a sheet.
type field struct {
	Column
	notation
	index       int
	heading     string
	claim       claim
	unitColumns []int
	vocabulary  *vocabulary
}

// recognises reports whether a cell is of the field's kind, faulty or not.
func (f *field) recognises(cell string) bool {
	if f.Text {
		return cell == uncalculated || cell != "" && len(f.Names) == 0 || f.vocabulary.knows(cell)
	}
	return isNumeric(f.withoutPrefix(cell)) || cell != "" && f.vocabulary.knows(cell)
}

// holdsNumber reports whether a cell could be one of the field's numbers or bounds.
func (f *field) holdsNumber(cell string) bool {
	_, rest := spec.CutBound(f.withoutPrefix(cell))
	unit := readNumber(rest).unit
	return isNumeric(rest) && (unit == "" || unit == "%" || sameUnit(unit, f.Unit))
}

var prefixed = regexp.MustCompile(`^(\pL*)[ _#.:]*(\d+)$`)

// withoutPrefix gives the number of a label such as "Vial 7" or "#7".
func (f *field) withoutPrefix(cell string) string {
	if f.role != runLabel {
		return cell
	}
	if m := prefixed.FindStringSubmatch(cell); m != nil && (m[1] == "" || slices.Contains(strings.Fields(fold(f.Key+" "+f.heading+" no")), strings.ToLower(m[1]))) {
		return m[2]
	}
	return cell
}

// parse returns a cell's value, and tells the reading if that is not what the cell says.
func (f *field) parse(r record, reading *Reading) (spec.Value, error) {
	cell := r.cell(f.index)
	value, known, err := f.vocabulary.meaning(cell)
	switch {
	case err != nil:
		return spec.Value{}, err
	case known:
		if describe(value) != cell {
			reading.respell(r.line, Respelled{f.Key, cell, describe(value)})
		}
		if value == nil {
			return spec.Value{}, errBlank
		}
		return *value, nil
	case cell == uncalculated:
		return spec.Value{}, errFormula
	case cell == struck:
		return spec.Value{}, errBlank
	case cell == "" && f.mayBeZero:
		return spec.Value{}, fmt.Errorf("%w; write 0 if there was none", errBlank)
	case cell == "" && f.role == condition && f.separator == 0:
		return spec.Value{}, fmt.Errorf("%w; if cells are merged, unmerge them and fill each", errBlank)
	case cell == "" || !f.Text && isBlank(cell):
		return spec.Value{}, errBlank
	case garbled(cell) && len(f.vocabulary.words) > 0:
		return spec.Value{}, errEncoding
	case !f.Text:
		if f.withoutPrefix(cell) != cell {
			reading.Remark(r.line, "the word or sign before each "+f.Key+" is dropped")
		}
		return f.number(cell)
	}
	if name := f.vocabulary.spell(cell).refused; name != "" {
		reading.Remark(r.line, fmt.Sprintf("%.80q is not taken for %s, since letter case may matter; if they are the same, give %s `words: {%[1]q: %[2]q}`", cell, name, f.Key))
	}
	return spec.Text(cell), nil
}

var dateOrTime = regexp.MustCompile(`^(\d{4}-\d\d-\d\d|\d+:\d\d)`)

// number reads a number or, of a measurement, a bound.
func (f *field) number(cell string) (spec.Value, error) {
	sign, rest := "", f.withoutPrefix(cell)
	if f.role == measurement {
		sign, rest = spec.CutBound(cell)
	}
	read := readNumber(rest)
	digits, err := f.choose(rest, read)
	if err != nil {
		return spec.Value{}, err
	}
	x, err := strconv.ParseFloat(digits, 64)
	switch {
	case err == nil && read.unit == "":
		err = f.checkPlain(cell, x)
	case err == nil && f.Unit != "" && sameUnit(read.unit, f.Unit), err == nil && read.unit == "%" && x == 0:
	case err == nil && read.unit == "%" && f.Unit == "":
		err = fmt.Errorf("%.40q could be %v or %.12g; for %[2]v, give %[4]s `unit: \"%%\"` in the bench file or put \"(%%)\" in the heading; for %.12[3]g, write plain numbers", cell, x, x/100, f.Key)
	case dateOrTime.MatchString(cell):
		err = fmt.Errorf("%.40q is a date or a time, and not a number; format the cell as a number, and type the value again", cell)
	case err == nil && f.Unit != "":
		err = fmt.Errorf("%.40q is not a number in %s", cell, f.Unit)
	default:
		err = f.notANumber(cell)
	}
	switch {
	case err == nil && sign != "":
		return spec.Bound(sign, x), nil
	case err == nil && f.check != nil:
		err = f.check(x)
	}
	return spec.Number(x), err
}

func (f *field) notANumber(cell string) error {
	switch {
	case strings.ContainsAny(cell, "#0123456789"):
	case f.role == measurement:
		return fmt.Errorf("%.40q is not a number; say what it means in the bench file, with `words: {%.40[1]q: 0}` in the protocol, or a bound such as \"<1\", or null for no value", cell)
	case f.role == condition:
		return fmt.Errorf("%.40q is not a number; say what it means in the bench file, with `words: {%.40[1]q: NUMBER}` in the input %s", cell, f.Key)
	}
	return fmt.Errorf("%.40q is not a number", cell)
}

// checkPlain refuses a plain number among percentages if it may be a fraction,
// as it is in a cell that has lost its format.
func (f *field) checkPlain(cell string, x float64) error {
	if f.percentages && x != 0 && (f.separator == 0 || !f.plainAreLarge && math.Abs(x) < largestFraction) {
		return fmt.Errorf("%.40q has no %% where other cells have one, so it could be %v%% or %.12g%%; give it their format", cell, x, 100*x)
	}
	return nil
}
