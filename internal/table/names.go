package table

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"labagent/spec"
)

// Words says what a table's texts stand for: a category, a number, a bound or,
// if nil, no value.
type Words map[string]*spec.Value

// A vocabulary finds the one known text that a cell can mean.
type vocabulary struct {
	words   Words
	similar map[string][]string // by likeness
	seen    map[string]spelling
}

// spelling holds the known texts that differ from a cell's only in how they are written.
type spelling struct {
	same    []string
	refused string // one that differs in letter case which may carry meaning
}

func newVocabulary(names []string, words Words) *vocabulary {
	v := &vocabulary{words: Words{}, similar: map[string][]string{}, seen: map[string]spelling{}}
	maps.Copy(v.words, words)
	for _, name := range names {
		v.words[name] = new(spec.Text(name))
	}
	for text := range v.words {
		like := likeness(text)
		v.similar[like] = append(v.similar[like], text)
	}
	return v
}

func (v *vocabulary) spell(cell string) spelling {
	s, seen := v.seen[cell]
	if seen || len(v.words) == 0 || cell == "" {
		return s
	}
	similar := v.similar[likeness(cell)]
	slices.Sort(similar)
	for _, text := range similar {
		if caseMatters(cell, text) {
			s.refused = text
		} else {
			s.same = append(s.same, text)
		}
	}
	if similar != nil {
		v.seen[cell] = s
	}
	return s
}

// meaning returns what a cell stands for, if it is a known text.
func (v *vocabulary) meaning(cell string) (value *spec.Value, known bool, err error) {
	if value, known = v.words[cell]; known {
		return value, true, nil
	}
	same := v.spell(cell).same
	for _, text := range same {
		if value = v.words[text]; describe(value) != describe(v.words[same[0]]) {
			return nil, true, fmt.Errorf("%.40q could be %s", cell, strings.Join(same, " or "))
		}
	}
	return value, same != nil, nil
}

func (v *vocabulary) knows(cell string) bool {
	_, known, _ := v.meaning(cell)
	return known
}

func describe(value *spec.Value) string {
	if value == nil {
		return "no value"
	}
	return value.String()
}

var paddedWell = regexp.MustCompile(`^(a?[a-z])0+(\d)`)

// likeness is the same for names that a person or a program may have turned
// into one another: Water and water, 010 and 10, A01 and A1.
func likeness(name string) string {
	if read := readNumber(name); read.unit == "" {
		if x, err := strconv.ParseFloat(read.likelier(), 64); err == nil {
			return spec.Number(x).String()
		}
	}
	return paddedWell.ReplaceAllString(strings.ToLower(strings.Join(nameWords(name), " ")), "$1$2")
}

var plainMarks = strings.NewReplacer("‐", "-", "–", "-", "−", "-", "^", "")

// nameWords parts a name at spaces, underscores and hyphens. A sign, a charge,
// a range and the dot of a SMILES stay: -20, Cl-, 1-5, CC.O.
func nameWords(name string) []string {
	runes := []rune(strings.TrimSuffix(plainMarks.Replace(norm.NFKC.String(name)), "."))
	for i := 1; i+1 < len(runes); i++ {
		before, after := runes[i-1], runes[i+1]
		if runes[i] == '-' && inWord(before) && inWord(after) && (unicode.IsLetter(before) || unicode.IsLetter(after)) {
			runes[i] = ' '
		}
	}
	return strings.FieldsFunc(string(runes), func(r rune) bool { return invisible(r) || r == '_' })
}

// headingWords also parts at dots and brackets, which a key for formulas
// cannot hold: "Speed (org)" is speed_org.
func headingWords(heading string) []string {
	return strings.FieldsFunc(strings.ReplaceAll(norm.NFKC.String(heading), "^", ""), func(r rune) bool { return invisible(r) || strings.ContainsRune("_-.()[]", r) })
}

// fold drops what people vary in a heading without meaning to.
func fold(heading string) string { return strings.ToLower(strings.Join(headingWords(heading), " ")) }

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func invisible(r rune) bool {
	return r <= ' ' || r > '~' && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r))
}

// caseMatters reports whether letter case may make two things of names that are otherwise alike.
func caseMatters(a, b string) bool {
	as, bs := nameWords(a), nameWords(b)
	for i := range min(len(as), len(bs)) {
		if twoThings(as[i], bs[i]) {
			return true
		}
	}
	return twoThings(strings.Join(as, "-"), strings.Join(bs, "-"))
}

// twoThings reports whether each of two spellings means something of its own:
// Co and CO, c1ccccc1 and C1CCCCC1, 5mM and 5mm.
func twoThings(a, b string) bool {
	if a == b || !strings.EqualFold(a, b) {
		return false
	}
	unitA, unitB := strings.TrimLeft(a, "0123456789."), strings.TrimLeft(b, "0123456789.")
	return isSymbol(a) || isChemical(a) && isChemical(b) || isUnit(unitA) && isUnit(unitB) && !sameUnit(unitA, unitB)
}

// isSymbol reports whether a letter commonly means something else in the other
// case: time and temperature, mass and molarity, n-butyl and N-butyl, speed and volume.
func isSymbol(word string) bool { return len(word) == 1 && strings.ContainsAny(word, "tTmMnNvV") }

const elements = `A[cglmrstu]|B[aehikr]?|C[adeflmnorsu]?|D[bsy]|E[rsu]|F[elmr]?|G[ade]|H[efgos]?|I[nr]?|Kr?|L[airuv]|M[cdgnot]|` +
	`N[abdehiop]?|O[gs]?|P[abdmortu]?|R[abefghnu]|S[bcegimnr]?|T[abcehilms]|U|V|W|Xe|Yb?|Z[nr]`

const notALetter = `[[:digit:][:punct:]·]`

var (
	formula  = lazyRegexp(`^(` + elements + `|` + notALetter + `)+$`)
	aromatic = lazyRegexp(`^(` + elements + `|[bcnops]|se|` + notALetter + `)+$`)
)

// lazyRegexp keeps a large pattern from slowing every command's start.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// isChemical reports whether text can be a formula or a SMILES. Aromatic atoms
// need a ring, which opens and closes with the same digit.
func isChemical(text string) bool {
	if formula().MatchString(text) || text == "NA" { // which is no value, and not sodium
		return true
	}
	for _, digit := range "0123456789" {
		if from, to := strings.IndexRune(text, digit), strings.LastIndex(text, string(digit)); to-from > 2 {
			return aromatic().MatchString(text)
		}
	}
	return false
}
