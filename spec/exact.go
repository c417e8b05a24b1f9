package spec

import (
	"math"
	"math/big"
)

// Exactly reports whether a program that forgives no rounding error finds that an
// inequality holds, whether it calculates in float64 in the order written, or in
// exact fractions from the printed digits.
func (c Comparison) Exactly(values Values) bool {
	root := c.Difference.root
	difference, err := root.number(values)
	if err != nil || !c.allows(difference) {
		return false
	}
	left, _ := root.args[0].number(values)
	size := math.Abs(left)
	root.walk(func(t *term) {
		if size += math.Abs(t.value.number); t.op == opName {
			size += math.Abs(values[t.name].number)
		}
	})
	const farFromRounding = 1e-9 // fractions are slow
	return math.Abs(difference) > farFromRounding*size || c.allows(float64(root.fraction(values).Sign()))
}

func (c Comparison) allows(difference float64) bool {
	if difference == 0 {
		return c.Op == "<=" || c.Op == ">="
	}
	return difference < 0 == (c.Op[0] == '<')
}

// fraction evaluates a term that is known to have a value. Its sums, products and quotients are exact.
func (t *term) fraction(values Values) *big.Rat {
	switch t.op {
	case opNegate:
		return new(big.Rat).Neg(t.args[0].fraction(values))
	case opChoose:
		branch, _ := t.choose(values)
		return branch.fraction(values)
	case opAdd, opSubtract, opMultiply, opDivide:
		switch x, y := t.args[0].fraction(values), t.args[1].fraction(values); {
		case t.op == opAdd:
			return x.Add(x, y)
		case t.op == opSubtract:
			return x.Sub(x, y)
		case t.op == opMultiply:
			return x.Mul(x, y)
		case y.Sign() != 0:
			return x.Quo(x, y)
		}
	}
	x, _ := t.number(values)
	digits, _ := new(big.Rat).SetString(Number(x).String())
	return digits
}
