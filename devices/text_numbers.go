package devices

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"labagent/hal"
	"labagent/spec"
)

// group is a named part of a reply.
type group struct {
	index  int
	text   bool
	words  spec.Map[float64]
	alone  *regexp.Regexp // the group's own pattern; may be nil
	greedy bool           // a wildcard just before it may have taken its first digits
	*validator
}

var (
	paddedSign   = regexp.MustCompile(`^([-+]) +`)
	bareExponent = regexp.MustCompile(`^\d+[eE]\d+$`)
)

func (g group) parse(s string, by hal.Priority) (spec.Value, error) {
	if g.text {
		return spec.Text(strings.ToValidUTF8(s, "\uFFFD")), nil
	}
	number := strings.TrimSpace(s)
	if x := g.words.Find(number); x != nil {
		return g.read(*x, by)
	}
	x, err := strconv.ParseFloat(paddedSign.ReplaceAllString(number, "$1"), 64)
	if err != nil || strings.ContainsAny(s, "_xX") {
		return spec.Value{}, fmt.Errorf("%s reads %.40q, which is not a number", g.name, s)
	}
	// A pattern such as \w{4} was not written with exponents in mind.
	if g.alone != nil && bareExponent.MatchString(number) && !g.alone.MatchString("1.25E+03") &&
		g.alone.MatchString(strings.NewReplacer("E", "A", "e", "a").Replace(s)) {
		hex, _ := strconv.ParseUint(number, 16, 64) // at worst the largest
		return spec.Value{}, fmt.Errorf("%s reads %.40q, which is %v in decimal and %d in hexadecimal", g.name, s, x, hex)
	}
	return g.read(x, by)
}

// leavesOutSign reports whether a minus stands just before a number, and before all that the pattern matched.
func leavesOutSign(line []byte, match, number int) bool {
	before, signed := bytes.CutSuffix(bytes.TrimRight(line[:number], " "), []byte("-"))
	return signed && len(before) < match && (len(before) == 0 || bytes.HasSuffix(before, []byte(" ")))
}

// What could belong to a number, just before and after it. A comma does only beside a whole number.
var (
	numberBefore = regexp.MustCompile(`(\d[\d.]*[eE][-+]?|\d[\d.]*|(?:^|[^\d.,])(\d+,)+)$`)
	numberAfter  = regexp.MustCompile(`^(\d*\.?\d+([eE][-+]?\d+)?|[eE][-+]?\d+)`)
	commaAfter   = regexp.MustCompile(`^,\d+([^\d.,]|$)`)
)

// wholeNumber widens the number line[from:to] by what seems part of it, and
// lies outside the pattern's match line[start:end].
func wholeNumber(line []byte, start, end, from, to int, greedy bool) []byte {
	first, last := from, to
	if from == to || line[from] == ' ' || line[to-1] == ' ' {
		return nil
	}
	if start == from || greedy {
		first -= len(numberBefore.Find(line[:from]))
	}
	if end == to {
		last += len(numberAfter.Find(line[to:]))
		if last == to && !bytes.Contains(line[from:to], []byte(".")) {
			last += len(commaAfter.Find(line[to:]))
		}
	}
	return bytes.TrimSpace(line[first:last])
}

// followsWildcard reports whether a group stands right after .* or .+.
func followsWildcard(pattern *regexp.Regexp, name string) bool {
	return regexp.MustCompile(`(^|[^\\])\.[*+]\(\?P?<` + name + `>`).MatchString(pattern.String())
}

// capture returns the part of a pattern that is the group of this index.
func capture(pattern *regexp.Regexp, index int) *syntax.Regexp {
	tree, _ := syntax.Parse(pattern.String(), syntax.Perl) // it has compiled
	return find(tree, func(re *syntax.Regexp) bool { return re.Op == syntax.OpCapture && re.Cap == index })
}

func find(re *syntax.Regexp, wanted func(*syntax.Regexp) bool) *syntax.Regexp {
	if wanted(re) {
		return re
	}
	for _, sub := range re.Sub {
		if found := find(sub, wanted); found != nil {
			return found
		}
	}
	return nil
}

// looksHex reports whether a group follows 0x, or takes the letters A to F and stops there.
func looksHex(pattern *regexp.Regexp, group *syntax.Regexp) bool {
	if regexp.MustCompile(`0([xX]|\[[xX]{2}\])\(\?P?<` + group.Name + `>`).MatchString(pattern.String()) {
		return true
	}
	return find(group, func(re *syntax.Regexp) bool {
		if re.Op != syntax.OpCharClass {
			return false
		}
		for span := range slices.Chunk(re.Rune, 2) {
			if span[0] <= 'A' && span[1] == 'F' || span[0] <= 'a' && span[1] == 'f' {
				return true
			}
		}
		return false
	}) != nil
}

// highEscape is how a pattern would spell a byte above 7F.
var highEscape = regexp.MustCompile(`(^|[^\\])(\\\\)*\\(x[89a-fA-F][[:xdigit:]]|x\{0*[89a-fA-F][[:xdigit:]]\}|[23][0-7]{2})`)

const notAByte = `an escape from \x80 up stands for a character, which is two bytes on the wire, and not for one byte. ` +
	`The text driver cannot handle such bytes; if the character is meant, write it as it is`

// checkBytes refuses such escapes in all of a device's options but its prose.
func checkBytes(n spec.Node) error {
	if n.HasHighEscape() {
		return n.Errorf("%s", notAByte)
	}
	var faults []error
	for _, e := range n.Entries() {
		if !e.Value.IsScalar() || e.Key != "doc" && e.Key != "unit" {
			faults = append(faults, checkBytes(e.Value))
		}
	}
	for _, item := range n.Items() {
		faults = append(faults, checkBytes(item))
	}
	return errors.Join(faults...)
}
