package spec_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"labagent/spec"
)

var rangeScope = spec.Scope{Names: map[string]spec.Kind{"x": spec.KindNumber, "y": spec.KindNumber, "s": spec.KindText, "t": spec.KindText},
	Choices: map[string][]string{"s": {"a", "b", "c"}, "t": {"b", "c", "d"}},
	Lookups: map[string]spec.Lookup{
		"s.n":    {Of: "s", Values: spec.Values{"a": spec.Number(2), "b": spec.Number(-1), "c": spec.Number(0)}},
		"s.kind": {Of: "s", Values: spec.Values{"a": spec.Text("p"), "b": spec.Text("q"), "c": spec.Text("p")}},
	}}

func pick(rng *rand.Rand, words ...string) string { return words[rng.IntN(len(words))] }

func randomNumber(rng *rand.Rand, depth int) string {
	if depth == 0 {
		return pick(rng, "x", "y", "x", "y", "0", "2", "3", "0.5", "(-1)", "s.n")
	}
	a, b := randomNumber(rng, depth-1), randomNumber(rng, rng.IntN(depth))
	return pick(rng,
		"("+a+pick(rng, " + ", " - ", " * ", " / ", " % ", " ^ ")+b+")",
		"("+a+pick(rng, " * ", " / ", " ^ ")+b+")",
		pick(rng, "-", "abs", "sqrt", "exp", "log", "floor", "ceil", "sin", "tan")+"("+a+")",
		pick(rng, "min", "max", "round")+"("+a+", "+b+")",
		"(x > y ? "+a+" : "+b+")")
}

func randomCondition(rng *rand.Rand, depth int) string {
	if depth == 0 {
		return pick(rng, `s == "a"`, `s != "b"`, `(x > 0 ? s : "c") == "c"`, pick(rng, "s < t", "t >= s", `s > "a"`, `s.kind == "p"`, `s.kind != "q"`),
			randomNumber(rng, 2)+pick(rng, " == ", " != ", " <= ")+randomNumber(rng, 1),
			randomNumber(rng, 2)+pick(rng, " < ", " >= ", " > ")+randomNumber(rng, 1))
	}
	a, b := randomCondition(rng, depth-1), randomCondition(rng, depth-1)
	return pick(rng, "not ("+a+")", "("+a+") and ("+b+")", "("+a+") or ("+b+")", "x < 1 ? ("+a+") : ("+b+")",
		"(not ("+a+"))"+pick(rng, " == ", " != ")+"("+b+")")
}

func brokenAt(values spec.Values) func(spec.Comparison) bool {
	return func(c spec.Comparison) bool {
		difference, _ := c.Difference.Number(values)
		return difference > 1e-9 && c.Op[0] != '>' || difference < -1e-9 && c.Op[0] != '<'
	}
}

func TestRangesNeverRuleOutValuesThatHold(t *testing.T) {
	rng, denied := rand.New(rand.NewPCG(1, 2)), 0
	for range 20_000 {
		f, err := spec.CompileCondition(randomCondition(rng, rng.IntN(3)), rangeScope)
		if err != nil {
			t.Fatal(err)
		}
		ranges := map[string]spec.Range{"s": {Texts: []string{"a", "b", "c"}[rng.IntN(2) : 2+rng.IntN(2)]}, "t": {Texts: []string{"b", "c", "d"}[:1+rng.IntN(3)]}}
		for _, name := range []string{"x", "y"} {
			lo := float64(rng.IntN(7) - 3)
			ranges[name] = spec.Range{Lo: lo, Hi: lo + float64(rng.IntN(4))}
		}
		mayHold, implied := f.MayHold(ranges), f.Implied(ranges)
		if !mayHold {
			denied++
		}
		for x := ranges["x"].Lo; x <= ranges["x"].Hi; x += 0.5 {
			for y := ranges["y"].Lo; y <= ranges["y"].Hi; y += 0.5 {
				values := spec.Values{"x": spec.Number(x), "y": spec.Number(y), "s": spec.Text(pick(rng, ranges["s"].Texts...)), "t": spec.Text(pick(rng, ranges["t"].Texts...))}
				if holds, _ := f.Holds(values); holds && (!mayHold || slices.ContainsFunc(implied, brokenAt(values))) {
					t.Fatalf("%v holds at %v, yet was ruled out within %v", f, values, ranges)
				}
			}
		}
	}
	if denied < 2000 {
		t.Errorf("only %d conditions were ruled out", denied)
	}
}

func ExampleFormula_MayHold() {
	f, _ := spec.CompileCondition("x * y >= 5", rangeScope)
	fmt.Println(f.MayHold(map[string]spec.Range{"x": {Lo: 0, Hi: 2}, "y": {Lo: 0, Hi: 2}}))
	fmt.Println(f.MayHold(map[string]spec.Range{"x": {Lo: 0, Hi: 2}, "y": {Lo: 0, Hi: 3}}))
	// Output:
	// false
	// true
}
