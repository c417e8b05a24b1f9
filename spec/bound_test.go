package spec_test

import (
	"errors"
	"math/rand/v2"
	"testing"

	"labagent/spec"
)

func TestABoundIsCarriedThroughAFormula(t *testing.T) {
	values := spec.Values{"x": spec.Text("<5"), "y": spec.Text("≥ 90"), "s": spec.Text("a")}
	for source, want := range map[string]string{
		"x / 2": "≤2.5", "100 - x": "≥95", "y - x": "≥85", "x + y": "?", "max(x, 5)": "5", "1 / x": "?",
	} {
		f, err := spec.Compile(source, rangeScope)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := f.ValueOrBound(values); err != nil || got.String() != want {
			t.Errorf("%s is %v (%v), want %s", source, got, err, want)
		}
		if _, err := f.Number(values); !errors.Is(err, spec.ErrBound) {
			t.Errorf("%s as a number: %v", source, err)
		}
	}
}

// Whatever is concluded from a bound must be true of every number within it.
func TestWhatABoundSettlesHoldsForEachNumberInIt(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	settled := 0
	for range 3000 {
		limit, sign, side := float64(rng.IntN(9)-4), "≤", -1.0
		if rng.IntN(2) == 0 {
			sign, side = ">", 1
		}
		vague := spec.Values{"x": spec.Bound(sign, limit), "y": spec.Number(float64(rng.IntN(5))), "s": spec.Text("a")}
		exact := spec.Values{"x": spec.Number(limit + side*(0.01+10*rng.Float64())), "y": vague["y"], "s": vague["s"]}
		if f, err := spec.CompileCondition(randomCondition(rng, 2), rangeScope); err == nil {
			got, undecided := f.Holds(vague)
			if want, err := f.Holds(exact); undecided == nil && err == nil {
				if settled++; got != want {
					t.Fatalf("%s is %v for %v, but %v for %v", f, got, vague, want, exact)
				}
			}
		}
		if f, err := spec.Compile(randomNumber(rng, 3), rangeScope); err == nil {
			got, failed := f.ValueOrBound(vague)
			r := got.Range()
			if want, err := f.Number(exact); failed == nil && err == nil && (want < r.Lo-1e-9*(1+r.Lo*r.Lo) || want > r.Hi+1e-9*(1+r.Hi*r.Hi)) {
				t.Fatalf("%s is %v for %v, but %v for %v", f, got, vague, want, exact)
			}
		}
	}
	if settled < 500 {
		t.Errorf("only %d conditions were settled", settled)
	}
}
