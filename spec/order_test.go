package spec_test

import (
	"slices"
	"strings"
	"testing"

	"labagent/spec"
)

// lists returns every list of distinct letters.
func lists(letters string) (all [][]string) {
	for _, letter := range strings.Split(letters, "") {
		all = append(all, []string{letter})
		for _, rest := range lists(strings.Replace(letters, letter, "", 1)) {
			all = append(all, append([]string{letter}, rest...))
		}
	}
	return all
}

func TestAnOrderKeepsEveryPairOnceOrIsRefused(t *testing.T) {
	accepted := 0
	for _, first := range lists("abcd") {
		for _, second := range lists("abcd") {
			scope := spec.Scope{Names: rangeScope.Names, Choices: map[string][]string{"s": first, "t": second}}
			for _, source := range []string{"s < t", "s <= t", "s > t", "s >= t"} {
				f, err := spec.CompileCondition(source, scope)
				if err != nil {
					if slices.Equal(first, second) {
						t.Fatalf("%s of %v: %v", source, first, err)
					}
					continue
				}
				accepted++
				counts := map[[2]string]int{}
				for i, a := range first {
					for _, b := range second {
						holds, _ := f.Holds(spec.Values{"s": spec.Text(a), "t": spec.Text(b)})
						if k := slices.Index(first, b); k >= 0 && k != i && holds != (i < k == (source[2] == '<')) {
							t.Fatalf("%s of %v and %v is %v for %s and %s", source, first, second, holds, a, b)
						}
						pair := [2]string{min(a, b), max(a, b)}
						if counts[pair] += 0; holds {
							counts[pair]++
						}
					}
				}
				for pair, n := range counts {
					if once := pair[0] != pair[1] || strings.Contains(source, "="); once != (n == 1) || n > 1 {
						t.Fatalf("%s of %v and %v allows %v %d times", source, first, second, pair, n)
					}
				}
			}
		}
	}
	if accepted <= 4*len(lists("abcd")) {
		t.Errorf("only %d were accepted, so none of lists that differ", accepted)
	}
}

func TestConditionsCompareWithConditions(t *testing.T) {
	same, _ := spec.CompileCondition(`(x > 0) == (s == "a")`, rangeScope)
	other, _ := spec.CompileCondition(`(x > 0) != (s == "a")`, rangeScope)
	for x := range 2 {
		for _, s := range []string{"a", "b"} {
			values := spec.Values{"x": spec.Number(float64(x)), "s": spec.Text(s)}
			a, _ := same.Holds(values)
			b, _ := other.Holds(values)
			if want := (x > 0) == (s == "a"); a != want || b == want {
				t.Errorf("at %v, == is %v and != is %v", values, a, b)
			}
		}
	}
}

func TestFaultsInOrdersAndFields(t *testing.T) {
	for source, want := range map[string]string{
		"s > t":                         `rule out "d" with "b", since s cannot be "d"; in the values of t, list the names that s lacks first`,
		`s < "z"`:                       `unknown s "z"`,
		`"a" < "b"`:                     "text has no order",
		`s.kind < "q"`:                  "text has no order",
		"s < 2":                         `"<" needs a number, but s is text`,
		`s.kind == "r"`:                 `unknown s.kind "r"`,
		`s.kinds == "p"`:                `unknown field of s "kinds"; did you mean "kind"?`,
		"(x > 0) == y":                  "cannot compare",
		"(x > 0) < (y > 0)":             "needs a number",
		"(x > 0) == (y > 0) == (x > y)": "two conditions at a time",
	} {
		if _, err := spec.CompileCondition(source, rangeScope); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	}
}
