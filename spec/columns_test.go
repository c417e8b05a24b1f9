package spec

import (
	"maps"
	"math"
	"math/rand/v2"
	"testing"
)

func TestColumnsAgreeWithSingleValuesAndDifferences(t *testing.T) {
	const cases = 40
	rng, names := rand.New(rand.NewPCG(1, 1)), []string{"x", "y", "s"}
	scope := Scope{Names: map[string]Kind{"x": KindNumber, "y": KindNumber, "s": KindText}, Choices: map[string][]string{"s": {"c", "a", "b"}},
		Lookups: map[string]Lookup{
			"s.n":    {"s", Values{"a": Number(2), "b": Number(-1), "c": Number(0.5)}},
			"s.like": {"s", Values{"a": Text("b"), "b": Text("b"), "c": Text("z")}},
		}}
	for _, source := range []string{
		"x", "7", "-x * y + x / y - y", "sqrt((x - 1)^2 + (y - 2)^2) + (x - 1)^2", "x^y + (-x)^3", "min(x, y, 1.5) * max(x, 1) + x % y",
		"abs(x - y) + exp(x) * ln(y) + log10(x) + log(y)", "sin(x) * cos(y) + tan(x / 4)",
		`(s == "b" or not (x > y and y <= 1)) ? x * y : (s != "a" ? -y : 3)`, "x > 1 ? sqrt(x - 1) : y",
		"s.n * x + y / s.n", `s.like == s ? x : (s.like == "z" ? y : 0)`, `s < "a" ? x : (s >= "b" ? y : s.n)`, "(x > 1) == (y > 1) ? x : y", `(x > 1) != (s == "a") ? x : y`,
	} {
		f, err := Compile(source, scope)
		if err != nil {
			t.Fatal(err)
		}
		c, rows, weights := f.Columns(names, cases), make([]Values, cases), make([]float64, cases)
		for k := range rows {
			x, y, s := 3*rng.Float64(), 3*rng.Float64(), []string{"a", "b", "c"}[k%3]
			rows[k], weights[k] = Values{"x": Number(x), "y": Number(y), "s": Text(s)}, rng.NormFloat64()
			c.Values(0)[k], c.Values(1)[k], c.Values(2)[k] = x, y, c.Text(s)
		}
		got := c.Evaluate()
		c.Differentiate(weights)
		for k, row := range rows {
			want, _ := f.Number(row)
			if !(math.Abs(got[k]-want) <= 1e-12*math.Abs(want)) {
				t.Fatalf("%s at %v is %v, want %v", source, row, got[k], want)
			}
			for i, name := range names[:2] {
				const step = 1e-8
				moved := maps.Clone(row)
				moved[name] = Number(row[name].Float() + step)
				after, _ := f.Number(moved)
				if slope := weights[k] * (after - want) / step; !(math.Abs(c.Slopes(i)[k]-slope) <= 1e-4*(1+math.Abs(slope))) {
					t.Fatalf("%s at %v: the slope by %s is %v, want %v", source, row, name, c.Slopes(i)[k], slope)
				}
			}
		}
	}
}
