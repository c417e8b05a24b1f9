package spec

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const clean = `# °C
a:
  - {b: 1, c: "x\r\n"}
  - unit: µL
    text: |
      two
      lines
`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := must(parse(clean))
	utf16 := func(order unicode.Endianness) string {
		return must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n")))
	}
	for name, src := range map[string]string{
		"byte-order mark": "\ufeff" + clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16LE":        utf16(unicode.LittleEndian),
		"UTF-16BE":        utf16(unicode.BigEndian),
		"trailing blanks": strings.Replace(clean, "µL", "µL \t", 1) + "\n\n",
		"document marks":  strings.Replace(clean, "# °C", "---", 1) + "...\n",
	} {
		got, err := parse(src)
		equal(t, name, err, nil)
		equal(t, name, got.plain(), want.plain())
		equal(t, name, got.Get("a").Items()[1].Get("unit").Pos(), Pos{"f", 4, 11})
	}
}

func TestAmbiguousFilesNameTheCause(t *testing.T) {
	for src, want := range map[string]string{
		"a:\n\tb: 1":               "f:2:1: this line is indented with a tab",
		"a:\n\u00a0\u00a0b: 1":     "no-break space",
		"a: 1\nb: \xb0C":           "f:2:4: this is not UTF-8",
		"a:\u00a01\nb: 2":          "f:1:3: a no-break space",
		"a: “OK”":                  "typographic quote",
		"a: 1\nb: 2\na: 3":         `f:3:1: "a" is given twice; the first is on line 1`,
		"a: 1\n---\nb: 2":          "second document",
		"with: {ml: =min(a, b)}":   "f:1:12: quote this formula",
		"c: [max(a,b) < 1]":        "quote this formula",
		"ml: =a > 1 ? 2 : 3":       "quote this formula",
		`t: {if: s in ["a", "b"]}`: "quote this formula",
		"values: [0,5, 1,5]":       "decimal comma",
		"[water, 1,4-dioxane]":     `makes two of "1,4-dioxane"`,
		"[N,N'-DMU,THF]":           "quote this name",
		"{a: trans-1,2-diol}":      "quote this name",
		"ml: {max: 2,5}":           "decimal comma",
		`expect: "\d+"`:            "single quotes",
		"send: *IDN?":              "quote it",
		"if: !done\nb: 1":          "quote the value",
		"if: !done":                "quote the value",
		"expect: >":                "quote the value",
		"a: &x [*x]":               "no anchor",
		"a: {b: 1":                 "f:1:",
	} {
		_, err := parse(src)
		failsWith(t, src, err, want)
	}
}

func TestCommasThatOnlySeparate(t *testing.T) {
	for src, want := range map[string]string{
		`["1,4-dioxane",1-butanol,2-MeTHF, 1, 4-x]`: "[1,4-dioxane 1-butanol 2-MeTHF 1 4-x]",
		"[1,2,3]":                    "[1 2 3]",
		"[0.5,1, 2]":                 "[0.5 1 2]",
		"[1,2,3,\n 4,5,6]":           "[1 2 3 4 5 6]",
		"{\n\t\"a\": 1\n}":           "map[a:1]",
		`{"a":[1,2],"b":"min(a, b"}`: "map[a:[1 2] b:min(a, b]",
	} {
		n, err := parse(src)
		equal(t, src, err, nil)
		equal(t, src, fmt.Sprint(n.plain()), want)
	}
}

func TestAliasesAndMerges(t *testing.T) {
	n := must(parse("a: &base {x: 1, y: 2}\nb: {y: 3, <<: *base}\nc: *base"))
	equal(t, "merged", fmt.Sprint(n.Get("b").plain()), "map[x:1 y:3]")
	equal(t, "alias", n.Get("c").Get("y").Pos(), Pos{"f", 1, 20})
}

func TestFilesPastALimitAreRefused(t *testing.T) {
	var laughs, tower, wide, stairs strings.Builder
	laughs.WriteString("a0: &a0 [x, x]\n")
	tower.WriteString("a0: &a0 x\n")
	for i := 1; i <= maxKeys+1; i++ {
		fmt.Fprintf(&wide, "k%d: 1\n", i)
		if i <= 100 {
			fmt.Fprintf(&laughs, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
			fmt.Fprintf(&tower, "a%d: &a%[1]d [*a%d]\n", i, i-1)
			fmt.Fprintf(&stairs, "%*sk:\n", i, "")
		}
	}
	for src, want := range map[string]string{
		strings.Repeat("#", MaxBytes+1):    "larger than",
		strings.Repeat("[", 10_000):        "nested more than",
		strings.Repeat("- ", 10_000) + "x": "nested more than",
		stairs.String():                    "nested more than",
		tower.String():                     "nested more than",
		strings.Repeat("-\n", maxNodes+1):  "more than 50000 values",
		strings.Repeat("k", 1000) + ": 1":  "a key may be",
		laughs.String():                    "aliases written out",
		wide.String():                      "keys stand side by side",
	} {
		_, err := parse(src)
		failsWith(t, src, err, want)
	}
}

func TestIncludedPathsAreRelativeToTheirFile(t *testing.T) {
	files := map[string]string{"lab/profiles/pump.yaml": "table: flow.csv", "lab/profiles/flow.csv": "1,2"}
	root := must(Parse("lab/bench.yaml", []byte("{profile: profiles/pump.yaml, other: none.yaml}"), func(path string) ([]byte, error) {
		if text, ok := files[path]; ok {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	}))
	equal(t, "nested", string(must(must(root.Get("profile").Include()).Get("table").ReadFile())), "1,2")
	_, err := root.Get("other").Include()
	failsWith(t, "missing", err, "lab/bench.yaml:1:38: file does not exist")
}

func TestEditsLeaveTheOriginalAlone(t *testing.T) {
	n := must(parse("{a: x, b: [y]}"))
	upper := n.Rewrite(func(s Node) string { return strings.ToUpper(s.Text()) })
	equal(t, "edits", fmt.Sprint(n.Without("a").plain(), n.With("a", n.Get("b")).plain(), upper.plain(), n.plain()),
		"map[b:[y]] map[a:[y] b:[y]] map[A:X B:[Y]] map[a:x b:[y]]")
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(clean))
	f.Add([]byte("*a : 1"))
	f.Add([]byte("name: &a p\nmeta: {<<: {a: *a}, b: c}\nbounds: [1, 2]\nextra: >-\n  x\n"))
	f.Fuzz(func(t *testing.T, src []byte) {
		n, err := Parse("f", src, nil)
		if err == nil {
			n.plain()
			err = n.Decode(&pump{})
		}
		for _, fault := range Split(err) {
			if !strings.HasPrefix(fault.Error(), "f:") {
				t.Errorf("fault with no position: %v", fault)
			}
		}
	})
}
