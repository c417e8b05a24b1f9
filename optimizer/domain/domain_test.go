package domain_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"labagent/optimizer/domain"
	"labagent/spec"
)

func ExampleDomain_Nearest() {
	part := domain.Input{Type: domain.Continuous, Lo: 0, Hi: 1, Step: 0.1}
	a, b, c := part, part, part
	a.Key, b.Key, c.Key = "a", "b", "c"
	whole, _ := spec.CompileCondition("a + b + c == 1", spec.Scope{
		Names: map[string]spec.Kind{"a": spec.KindNumber, "b": spec.KindNumber, "c": spec.KindNumber},
	})
	d, _ := domain.New([]domain.Input{a, b, c}, nil, []domain.Constraint{{Condition: whole}}, nil)

	fmt.Println(d.Check(domain.Point{0.3, 0.3, 0.3}))
	fmt.Println(d.Nearest(domain.Point{0.33, 0.33, 0.34}, nil))
	// Output:
	// the constraint a + b + c == 1 does not hold with a = 0.3, b = 0.3, c = 0.3; it is off by 0.1
	// [0.3 0.3 0.4] true
}

func TestMistakesInInputsAreNamed(t *testing.T) {
	for want, in := range map[string]domain.Input{
		"above the upper":   {Lo: 2, Hi: 1},
		"finite":            {Hi: math.Inf(1)},
		"step must be":      {Hi: 1, Step: -1},
		"wider":             {Hi: 1, Step: 2},
		"too fine":          {Hi: 1, Step: 1e-15},
		"log scale":         {Hi: 1, Log: true},
		"allow_zero needs":  {Lo: -1, Hi: 1, AllowZero: true},
		"none lies between": {Lo: 0.0001, Hi: 0.0004, Resolution: 0.001},
		"listed twice":      {Type: domain.Discrete, Values: []float64{1, 2, 1}},
		"at least one":      {Type: domain.Categorical},
		"descriptors":       {Type: domain.Categorical, Names: []string{"a", "b"}, Descriptors: [][]float64{{1}, {1, 2}}},
		"is not continuous": {Type: "integer"},
	} {
		_, err := try(append(inputs{solvent}, amounts(1, in)...))
		wantError(t, err, want, "x0")
		if f, ok := errors.AsType[*domain.Fault](err); !ok || f.Part != "inputs" || f.Index != 1 {
			t.Errorf("%s: misplaced fault %#v", want, f)
		}
	}
	_, err := domain.New(inputs{solvent, solvent}, []domain.Output{{Key: "y", Min: new(2.0), Max: new(1.0)}, {Key: "z", Objective: "best"}}, nil, nil)
	wantError(t, err, "used twice", "min 2 is above max 1", `"best"`)
}

func TestCountedInputsMustBeAbsentOrADose(t *testing.T) {
	for want, in := range map[string]domain.Input{
		"needs a minimum":  {Hi: 1},
		"allow_zero: true": {Lo: 0.5, Hi: 1},
		"add 0":            {Type: domain.Discrete, Values: []float64{1, 2}},
		"never negative":   {Lo: -1, Hi: 1, Step: 1},
		"not a category":   solvent,
	} {
		_, err := try(amounts(2, in), choose(0, 2, 0, 1))
		wantError(t, err, want, "input x0", "input x1")
	}
	ins := amounts(2, domain.Input{Hi: 1, Step: 0.5})
	_, err := try(ins, choose(0, 3, 0, 1), choose(0, 2, 3, 3), choose(0, 2, 2, 1), domain.Constraint{SameInBatch: "heat"})
	wantError(t, err, `"x2" is not an input`, "only 2", "above max_count", `"heat"`)

	ins[0] = domain.Input{Key: "x0", Type: domain.Discrete, Values: []float64{2}}
	if cells := slices.Collect(build(t, ins, choose(0, 2, 0, 1)).Cells(false)); fmt.Sprint(cells) != "[[2 0]]" {
		t.Errorf("a member held at one value leaves %v", cells)
	}
}

func TestConflictsAreNamedAndNothingElse(t *testing.T) {
	unit, additive := domain.Input{Hi: 1}, domain.Input{Lo: 5, Hi: 19, Step: 0.5, AllowZero: true}
	for _, c := range []struct {
		ins      inputs
		conflict []any
	}{
		{amounts(3, unit), []any{"x0 + x1 >= 2.5"}},
		{amounts(3, unit), []any{"x0 < x1", "x1 < x2", "x2 < x0"}},
		{amounts(3, unit), []any{"x0 + x1 + x2 == 1", "x0 + x1 >= 0.8", "x2 >= 0.3"}},
		{amounts(3, unit), []any{"x0 * x1 >= 0.5", "x0 + x1 <= 1"}},
		{amounts(3, unit), []any{"1 > 2"}},
		{amounts(12, domain.Input{Hi: 0.9, Step: 0.3}), []any{sum(12) + " == 1"}},
		{amounts(30, additive), []any{choose(0, 30, 0, 5), sum(30) + " == 100"}},
		{amounts(30, additive), []any{choose(0, 30, 9, 30), sum(30) + " <= 40"}},
		{amounts(30, additive), []any{choose(0, 30, 0, 4), choose(0, 20, 5, 9)}},
		{amounts(40, additive), []any{choose(0, 40, 0, 9), choose(0, 20, 5, 9), choose(20, 40, 5, 9)}},
		{amounts(30, additive), []any{choose(0, 15, 0, 3), choose(15, 30, 0, 3), sum(30) + " == 120"}},
		{append(amounts(3, unit), solvent), []any{`solvent == "water" or x0 > 0.9`, `solvent != "water"`, "x0 <= 0.5"}},
	} {
		_, err := try(c.ins, slices.Concat([]any{"x0 - x1 <= 777"}, c.conflict, []any{"x1 * x2 <= 777"})...)
		wantError(t, err, "can never hold")
		for _, constraint := range c.conflict {
			if group, ok := constraint.(*domain.Choose); ok {
				constraint = domain.Constraint{Choose: group}
			}
			wantError(t, err, fmt.Sprint(constraint))
		}
		if err != nil && strings.Contains(err.Error(), "777") {
			t.Errorf("a bystander is blamed: %v", err)
		}
	}
}

func TestCheckGivesEveryReason(t *testing.T) {
	ins := append(amounts(3, domain.Input{Lo: 0.5, Hi: 5, Step: 0.1, AllowZero: true}), solvent)
	d := build(t, ins, choose(0, 3, 1, 2), "x0 + x1 <= 0.6 + 0.7", "log(x2) > -5", domain.Constraint{SameInBatch: "solvent"})
	wantError(t, d.Check(Point{0.2, 1.25, 6, -1}), "x0 is 0.2, but must be 0 or from 0.5 to 5 in steps of 0.1", "x1 is 1.25", "x2 is 6",
		"solvent must be one of water, ethanol, toluene", "set 1 more to 0", "off by 0.15")
	wantError(t, d.Check(Point{0, 0, 0, 0}), "1 more must be above 0", "not a finite number")
	wantError(t, d.Check(Point{math.NaN(), 0, 1, math.NaN()}), "x0 is NaN", "solvent")
	wantError(t, d.Check(Point{1}), "needs 4 values")
	wantError(t, d.CheckBatch([]Point{{1.3, 0, 1, 0}, {0, 0, 1, 1}, {}}), "point 2: solvent must be the same", "point 3")
	if err := d.CheckBatch([]Point{{1.3, 0, 1, 2}, {0, 0, 5, 2}}); err != nil {
		t.Error(err)
	}
}

func TestRatiosOfSumsAreLinear(t *testing.T) {
	for lo, linear := range map[float64]bool{1: true, 0: true, -2: false} {
		d := build(t, amounts(2, domain.Input{Lo: lo, Hi: 4, Step: 1}), "0.25 <= x0 / (x0 + x1) < 0.5")
		var want []Point
		for a := lo; a <= 4; a++ {
			for b := lo; b <= 4; b++ {
				if share := a / (a + b); 0.25 <= share && share < 0.5 {
					want = append(want, Point{a, b})
				}
			}
		}
		if got := slices.Collect(d.Cells(false)); !slices.EqualFunc(got, want, slices.Equal) || linear != (len(d.Nonlinear) == 0) {
			t.Errorf("from %v: %d nonlinear constraints leave %v, want %v", lo, len(d.Nonlinear), got, want)
		}
	}
	wantError(t, build(t, amounts(2, domain.Input{Hi: 1}), "x0 / x1 <= 2").Check(Point{0, 0}), "does not hold")
}

func TestResolutionIsAFineStep(t *testing.T) {
	d := build(t, amounts(3, domain.Input{Hi: 0.32121, Resolution: 0.001}), sum(3)+" <= 0.5")
	measured := Point{0.12345, 0.32121, 0.0001}
	if !d.Contains(measured) || d.Feasible(measured) {
		t.Error("a point between multiples may be named best, but not proposed")
	}
	if got := fmt.Sprint(d.Tidy(measured)); got != "[0.123 0.321 0.0001]" {
		t.Errorf("tidied to %s", got)
	}
	if p, _ := d.Nearest(Point{0.1667, 0.1667, 0.1666}, nil); fmt.Sprint(p) != "[0.167 0.167 0.166]" {
		t.Errorf("rounded to %v", p)
	}
}

func TestTidyRemovesOnlyDust(t *testing.T) {
	d := build(t, append(amounts(4, domain.Input{Hi: 0.32121}), domain.Input{Key: "molar", Type: domain.Continuous, Lo: 1e-15, Hi: 1, Log: true}))
	got := d.Tidy(Point{0.30000000000000004, math.Nextafter(0.32121, 1), 0.33, 1.0 / 7, 2e-15})
	if want := (Point{0.3, 0.32121, 0.33, 1.0 / 7, 2e-15}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestValuesAndPoints(t *testing.T) {
	d := build(t, append(amounts(2, domain.Input{Hi: 1}), solvent))
	if p, err := d.Point(d.Values(Point{0.5, 7, 2})); err != nil || !slices.Equal(p, Point{0.5, 7, 2}) {
		t.Errorf("got %v, %v", p, err)
	}
	_, err := d.Point(spec.Values{"x0": spec.Text("much"), "heat": spec.Number(1), "solvent": spec.Text("gin")})
	wantError(t, err, "x0 must be a number", "x1 is missing", `"heat" is not an input`)
	if (Point{math.Copysign(0, -1)}).Key() != (Point{0}).Key() {
		t.Error("-0 and 0 have different keys")
	}
}

func TestCandidatesAreTheOnlyPoints(t *testing.T) {
	ins := amounts(2, domain.Input{Hi: 1})
	d, err := domain.New(ins, nil, nil, []Point{{0.9, 0.1}, {0.2, 0.30000000000000004}, {0.2, 0.3}, {5, 5}, {0.2, 0.1}})
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(slices.Collect(d.Cells(true))); got != "[[0.9 0.1] [0.2 0.3] [0.2 0.1]]" {
		t.Errorf("cells %s", got)
	}
	wantError(t, d.Check(Point{0.5, 0.5}), "candidates")
	if p, _ := d.Nearest(Point{0.3, 0.9}, map[int]float64{1: 0.1}); !slices.Equal(p, Point{0.2, 0.1}) {
		t.Errorf("nearest %v", p)
	}
	if n := len(useUp(t, d)); n != 3 {
		t.Errorf("%d fresh points", n)
	}
	_, err = domain.New(ins, nil, nil, []Point{{5, 0}})
	wantError(t, err, "no candidate is feasible", "x0 is 5")
}

func TestNoInputsLeaveOnePoint(t *testing.T) {
	d := build(t, nil)
	if cells, fresh := len(slices.Collect(d.Cells(false))), len(useUp(t, d)); cells != 1 || fresh != 1 {
		t.Errorf("%d cells and %d fresh points", cells, fresh)
	}
}

func TestOutsideGivesTheTrueReason(t *testing.T) {
	d := build(t, inputs{
		{Key: "temp", Type: domain.Continuous, Lo: 20, Hi: 100, Step: 5},
		{Key: "ml", Type: domain.Continuous, Hi: 1, Resolution: 0.1},
		{Key: "rpm", Type: domain.Discrete, Values: []float64{100, 300}},
		solvent,
	}, "temp * ml <= 80")
	for want, p := range map[string]Point{
		"":                          {60, 0.123, 100, 0},
		"temp is off its step of 5": {62, 0, 100, 0},
		"temp is outside its bounds of 20 to 100":      {105, 0, 100, 0},
		"ml is outside its bounds of 0 to 1":           {60, 1.1, 100, 0},
		"rpm is none of its listed values":             {60, 0, 200, 0},
		"solvent is none of its listed names":          {60, 0, 100, -1},
		"the constraint temp * ml <= 80 does not hold": {100, 1, 100, 0},
	} {
		if got := d.Outside(p); got != want {
			t.Errorf("%v: got %q, want %q", p, got, want)
		}
	}
}
