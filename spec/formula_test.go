package spec

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

var (
	sampleScope = Scope{
		Names:   map[string]Kind{"a": KindNumber, "b": KindNumber, "dose.ml": KindNumber, "solvent": KindText},
		Choices: map[string][]string{"solvent": {"water", "a//b"}},
	}
	sampleValues = Values{"a": Number(2), "b": Number(-3), "dose.ml": Number(0.5), "solvent": Text("water")}
)

func TestFormulaValues(t *testing.T) {
	for src, want := range map[string]string{
		"1 + a*b - dose.ml":                      "-5.5",
		"7 / 2":                                  "3.5",
		"7 % a":                                  "1",
		"-a^2":                                   "-4",
		"a^3**2":                                 "512",
		"a^-1":                                   "0.5",
		"010 + 1e-1":                             "10.1",
		"0 * b":                                  "0",
		"9223372036854775807 + 1 > 0 ? 1 : 0":    "1",
		"min(a, b, 0) + max(a, 7)":               "4",
		"abs(b) + sqrt(16) + log10(100)":         "9",
		"round(log(exp(a)) + sin(pi/2), 9)":      "3",
		"round(2.5) + floor(-0.5) + ceil(0.1)":   "3",
		"cos(0) + tan(0)":                        "1",
		`a > 5 ? "hot" : solvent`:                "water",
		"b > 0 ? log(b) : 0":                     "0",
		`solvent in ["a//b", "water"] ? 1 : 0`:   "1",
		"a not in [1, 2] or not (b < a) ? 1 : 0": "0",
	} {
		equal(t, src, must(must(Compile(src, sampleScope)).Value(sampleValues)).String(), want)
	}
}

func TestConditionsOverlookOnlyRounding(t *testing.T) {
	for src, want := range map[string]bool{
		"0.1 + 0.2 == 0.3":     true,
		"0.1 * 3 <= 0.3":       true,
		"0.1 * 3 > 0.3":        false,
		"1e-10 < 2e-10":        true,
		"1e-12 == 0":           false,
		"1000000001 > 1e9":     true,
		"b < 0 < a <= 2":       true,
		"b > 0 and log(b) > 1": false,
	} {
		equal(t, src, must(must(CompileCondition(src, sampleScope)).Holds(sampleValues)), want)
	}
	equal(t, "within", must(must(CompileCondition("1e-12 == 0", Scope{})).Within(1e-9).Holds(nil)), true)
}

func TestWhatIsNotFiniteNeverPasses(t *testing.T) {
	for _, src := range []string{"not (sqrt(b) > 1)", "1/(1/(a - 2)) < 1", "min(1, exp(a * 1000)) == 1", "log(b) != 0 or true"} {
		holds, err := must(CompileCondition(src, sampleScope)).Holds(sampleValues)
		failsWith(t, src, err, "not a finite number")
		equal(t, src, holds, false)
	}
	for want, values := range map[string]Values{"a has no value": nil, "not a finite": {"a": Number(math.NaN())}, "a is text": {"a": Text("1")}} {
		holds, err := must(CompileCondition("a != 1", sampleScope)).Holds(values)
		failsWith(t, "a != 1", err, want)
		equal(t, want, holds, false)
	}
}

func TestMistakesShowAtCompileTime(t *testing.T) {
	nested := "a"
	for range 40 {
		nested = "(0 < " + nested + " < 1 ? 1 : 0)"
	}
	for src, want := range map[string]string{
		"":                          "empty",
		"dose.lm":                   `did you mean "dose.ml"`,
		"sqr(a)":                    `did you mean "sqrt"`,
		"min(a)":                    "cannot be given 1",
		"a + solvent":               "solvent is text",
		"a > 1":                     "is a condition",
		"a ? 1 : 2":                 "needs a condition",
		`a > 1 ? 1 : "x"`:           "needs a number",
		"not a > 1 ? 1 : 0":         "in parentheses",
		`solvent == "watr" ? 1 : 0`: `did you mean "water"`,
		"solvent == 1 ? 1 : 0":      "cannot compare",
		"a = 1 ? 1 : 0":             "compare with ==",
		"a // 2":                    "floor(a / b)",
		"2a":                        "cannot read",
		"1,5":                       "cannot read",
		"1/0":                       "not a finite",
		"a ?? b":                    "formulas have only",
		"let x = 1; x":              "cannot read",
		"len(solvent)":              "unknown function",
		nested:                      "more than",
		strings.Repeat("a+", 5000):  "longer than",
	} {
		_, err := Compile(src, sampleScope)
		failsWith(t, src, err, want)
	}
}

func TestExtraFunctionsAreCalledEveryTime(t *testing.T) {
	calls := 0.0
	f := must(Compile("tick(10)", Scope{Funcs: map[string]func(float64) float64{"tick": func(x float64) float64 { calls++; return x * calls }}}))
	equal(t, "values", []float64{must(f.Number(nil)), must(f.Number(nil))}, []float64{10, 20})
}

func TestComparisonsAndLinearForms(t *testing.T) {
	f := must(CompileCondition("1 <= (a + b)/2 < dose.ml * a and a*b == 1", sampleScope)).Bind(Values{"dose.ml": Number(4)})
	equal(t, "names", f.Names(), []string{"a", "b"})
	comparisons, _ := f.Comparisons()
	var got []string
	for _, c := range comparisons {
		coefficients, constant, ok := c.Difference.Linear()
		got = append(got, fmt.Sprint(coefficients, " ", c.Op, " ", constant, ok))
	}
	equal(t, "forms", got, []string{"map[a:-0.5 b:-0.5] <= 1 true", "map[a:-3.5 b:0.5] < 0 true", "map[] == 0 false"})
	for _, src := range []string{"a < 1 or b < 1", "a != 1", `solvent == "water"`} {
		_, ok := must(CompileCondition(src, sampleScope)).Comparisons()
		equal(t, src, ok, false)
	}
}

// randomFormula returns a formula with the value that Go itself gives it.
func randomFormula(rng *rand.Rand, depth int) (string, float64) {
	if depth == 0 || rng.IntN(4) == 0 {
		leaf := rng.IntN(5)
		return []string{"a", "b", "dose.ml", "4", "0.25"}[leaf], []float64{2, -3, 0.5, 4, 0.25}[leaf]
	}
	left, x := randomFormula(rng, depth-1)
	right, y := randomFormula(rng, depth-1)
	op := rng.IntN(6)
	format := []string{"(%s + %s)", "(%s - %s)", "(%s * %s)", "(%s / 4 - -%s)", "max(%s, %s)", "(-%s^2 * %s)"}[op]
	return fmt.Sprintf(format, left, right), []float64{x + y, x - y, x * y, x/4 + y, max(x, y), -(x * x) * y}[op]
}

func TestEveryFormOfAFormulaAgreesWithGo(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	linear := 0
	for range 1000 {
		src, want := randomFormula(rng, 3)
		f := must(Compile(src, sampleScope))
		forms := []float64{
			must(f.Number(sampleValues)),
			must(must(Compile(f.Canonical(), sampleScope)).Number(sampleValues)),
			must(must(Compile(f.Bind(sampleValues).Canonical(), Scope{})).Number(nil)),
		}
		if coefficients, sum, ok := f.Linear(); ok {
			for name, c := range coefficients {
				sum += c * sampleValues[name].Float()
			}
			forms, linear = append(forms, sum), linear+1
		}
		for i, got := range forms {
			if math.Abs(got-want) > 1e-12*max(1, math.Abs(want)) {
				t.Fatalf("%s: form %d is %v, want %v", src, i, got, want)
			}
		}
	}
	equal(t, "many are linear", linear > 200, true)
}

func FuzzCompile(f *testing.F) {
	f.Add(`solvent in ["water"] and 1 < a <= 3 ? min(a, -b)^2 : round(dose.ml % 2, 1)`)
	f.Fuzz(func(t *testing.T, src string) {
		formula, err := Compile(src, sampleScope)
		if err != nil {
			return
		}
		formula.Linear()
		if v, err := formula.Value(sampleValues); err == nil && !v.IsText() && !finite(v.Float()) {
			t.Errorf("%s = %v", src, v)
		}
	})
}

func BenchmarkHolds(b *testing.B) {
	f := must(CompileCondition(`a*b + 2*dose.ml <= 1.5 and not (solvent == "water" and a > 95)`, sampleScope))
	for b.Loop() {
		must(f.Holds(sampleValues))
	}
}

func TestReadableRoundsOnlyComputedNumbers(t *testing.T) {
	for message, want := range map[string]string{
		"t = -79.41938505687135, p = 1.2345678901234e-09.": "t = -79.4194, p = 1.23457e-09.",
		"0.30000000000000004 mL":                           "0.3 mL",
		"0.00000125 mol at 192.168.10.20, lot 24.123456":   "0.00000125 mol at 192.168.10.20, lot 24.123456",
	} {
		if got := Readable(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
