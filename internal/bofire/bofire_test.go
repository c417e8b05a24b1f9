package bofire

import (
	"errors"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"labagent/internal/config"
	"labagent/optimizer"
	"labagent/optimizer/bayes"
	"labagent/optimizer/domain"
	"labagent/spec"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func load(text []byte) (*config.Bench, error) {
	return config.Read(config.Source{Path: "converted.yaml", Text: text}, config.Parts{Optimizers: []optimizer.Type{bayes.Type()}})
}

func converted(t *testing.T) (*domain.Domain, []string) {
	text, notes, err := Convert(must(os.ReadFile("testdata/domain.json")))
	if err != nil {
		t.Fatal(err)
	}
	b, err := load(text)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	t.Log(string(text))
	return b.Protocols[0].Domain, notes
}

func TestFeaturesCarryOver(t *testing.T) {
	d, _ := converted(t)
	equal(t, "renamed", d.Inputs[3], domain.Input{Key: "Temp_C", Type: domain.Continuous, Lo: 20, Hi: 120, Unit: "°C", Column: "Temp (°C)"})
	equal(t, "values", d.Inputs[4].Values, []float64{1e-6, 2, 5})
	equal(t, "categories", d.Inputs[5].Names, []string{"THF", "1,4-dioxane", "010"})
	equal(t, "descriptors", d.Inputs[5].Descriptors, [][]float64{{1, 2}, {3, 7}, {5, 1}})
	equal(t, "same in batch", d.SameInBatch, []int{3})
	equal(t, "outputs", d.Outputs, []domain.Output{
		{Key: "yield", Objective: domain.Maximize, Unit: "%"},
		{Key: "pH", Objective: domain.Target, Target: 7.4},
		{Key: "cost", Max: new(3.0)},
		{Key: "size", Min: new(0.2), Max: new(0.4)},
		{Key: "mass"},
		{Key: "purity", Objective: domain.Maximize},
	})
}

func TestConstraintsKeepTheirSense(t *testing.T) {
	d, _ := converted(t)
	rng := rand.New(rand.NewPCG(1, 2))
	seen := map[bool]int{}
	for range 2000 {
		a, b, c := rng.IntN(2)*rng.IntN(6), rng.IntN(2)*rng.IntN(11), rng.IntN(11) // in tenths
		if rng.IntN(4) > 0 {
			c = max(0, 10-a-b)
		}
		celsius, in, solvent := 20+100*rng.Float64(), []float64{1e-6, 2, 5}[rng.IntN(3)], rng.IntN(3)
		want := a+b+c == 10 && 2*a+c >= 2 && (a > 0) != (b > 0) && celsius*in*in <= 1000 &&
			float64(c*c)/100*celsius <= 50 && (solvent != 0 || celsius <= 60)
		point := domain.Point{float64(a) / 10, float64(b) / 10, float64(c) / 10, celsius, in, float64(solvent)}
		if err := d.Check(point); (err == nil) != want {
			t.Fatalf("%v: feasible should be %v: %v", point, want, err)
		}
		seen[want]++
	}
	equal(t, "both outcomes are common", min(seen[true], seen[false]) > 100, true)
}

func TestLossesAreNamed(t *testing.T) {
	_, notes := converted(t)
	wanted := []string{
		`"a" is counted by choose`, `local_relative_bounds of "c"`, "is now Temp_C", "is now x_in", `category "null"`, `input "smiles"`,
		"MinimizeSigmoidObjective", "TargetObjective", `output "look"`, "LEFT OUT a NonlinearEqualityConstraint", "3 runs at a time", "weights",
	}
	if !slices.EqualFunc(notes, wanted, strings.Contains) {
		t.Errorf("notes:\n%s", strings.Join(notes, "\n"))
	}
}

func TestNewerKeysAreConvertedOrNamed(t *testing.T) {
	text, notes, err := Convert([]byte(`{"type": "SoboStrategy", "seed": 7, "folds": null, "domain": {"context": "A coupling.",
"inputs": {"features": [
 {"type": "CategoricalInput", "key": "solvent", "categories": ["water", "DMF", "THF"], "allowed": [true, false, true], "context": "dry",
  "descriptors": {"columns": {"logP": [-1.4, -1, 0.5], "MW": [18, 73, 72], "short": [1]}, "structure": ["O", "CN(C)C=O", "C1CCOC1"]}},
 {"type": "ContinuousInput", "key": "salt", "bounds": [0, 1], "descriptors": {"columns": {"MW": [58]}, "structure": null}},
 {"type": "DiscreteInput", "key": "rpm", "values": [0, 100], "descriptors": null, "invented": false}]},
"outputs": {"features": [{"type": "ContinuousOutput", "key": "y", "objective": {"type": "MaximizeObjective", "w": 1, "bounds": [0, 80]}}]},
"constraints": {"constraints": [
 {"type": "CategoricalExcludeConstraint", "features": ["solvent", "salt"], "conditions": [{"type": "SelectionCondition", "selection": ["THF"]}, {"type": "NonZeroCondition"}]},
 {"type": "CategoricalExcludeConstraint", "features": ["solvent", "rpm"], "conditions": [{"type": "SelectionCondition", "selection": ["THF"]}, {"type": "InventedCondition"}]},
 {"type": "LinearInequalityConstraint", "features": ["salt", "rpm"], "coefficients": [1, 1], "rhs": 200, "only_if": "hot"}]}}}`))
	if err != nil {
		t.Fatal(err)
	}
	b := must(load(text))
	p := must(b.Plan(b.Campaigns[0].Submission))
	equal(t, "descriptors", p.Domain.Inputs[0].Descriptors, [][]float64{{-1.4, 18}, {0.5, 72}})
	equal(t, "description", p.Setup.Protocol, "Protocol experiment. A coupling.\nsolvent: dry\n")
	equal(t, "salt in THF", []bool{p.Domain.Feasible(domain.Point{1, 0, 0}), p.Domain.Feasible(domain.Point{1, 0.5, 0})}, []bool{true, false})
	wanted := []string{
		`descriptor "short"`, `category "DMF"`, "LEFT OUT a CategoricalExcludeConstraint", `of "solvent", with no counterpart: structure.`,
		`"salt", with no counterpart: descriptors.`, `"rpm", with no counterpart: invented.`, `of "y", with no counterpart: bounds.`, "only_if", ": seed.",
	}
	if !slices.EqualFunc(notes, wanted, strings.Contains) {
		t.Errorf("notes:\n%s", strings.Join(notes, "\n"))
	}
}

func TestOtherJSONIsNoBoFireDomain(t *testing.T) {
	for _, dump := range []string{"", "[]", "{}", `{"inputs": 3}`, `{"inputs": {"features": [{"type": "MolecularInput"}]}}`} {
		if _, _, err := Convert([]byte(dump)); err == nil {
			t.Errorf("%q was converted", dump)
		}
	}
}

func FuzzConvert(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/domain.json")))
	f.Fuzz(func(t *testing.T, dump []byte) {
		text, _, err := Convert(dump)
		if err != nil {
			return
		}
		_, err = load(text)
		for _, fault := range spec.Split(err) {
			if placed, ok := errors.AsType[*spec.Fault](fault); !ok || placed.Pos.Line == 0 {
				t.Errorf("fault with no position: %v", fault)
			}
		}
	})
}
