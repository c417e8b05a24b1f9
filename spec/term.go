package spec

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// term is a node of a formula's tree, with its kind checked.
type term struct {
	op        operator
	kind      Kind
	args      []*term
	value     Value                 // opLiteral; a truth is 0 or 1
	name      string                // opName, opMath, opCall, opLookup
	math      func(float64) float64 // opMath, opCall
	tolerance float64               // opEqual, opUnequal
	table     Values                // opLookup
}

type operator uint8

const (
	opLiteral operator = iota
	opName
	opLookup
	opMath
	opCall
	opChoose
	opNegate
	opNot
	opMin
	opMax
	opRound
	opAdd
	opSubtract
	opMultiply
	opDivide
	opModulo
	opPower
	opEqual
	opUnequal
	opLess
	opAtMost
	opGreater
	opAtLeast
	opAnd
	opOr
)

var symbols = [...]string{
	opNegate: "-", opNot: "not ", opMin: "min", opMax: "max", opRound: "round",
	opAdd: "+", opSubtract: "-", opMultiply: "*", opDivide: "/", opModulo: "%", opPower: "^",
	opEqual: "==", opUnequal: "!=", opLess: "<", opAtMost: "<=", opGreater: ">", opAtLeast: ">=",
	opAnd: "and", opOr: "or",
}

func literal(v Value) *term { return &term{op: opLiteral, kind: v.Kind(), value: v} }

func finite(x float64) bool { return x-x == 0 }

func (t *term) number(values Values) (x float64, err error) {
	switch t.op {
	case opLiteral:
		x = t.value.number
	case opName:
		var v Value
		v, err = t.lookUp(values)
		x = v.number
	case opLookup:
		var v Value
		v, err = t.entry(values)
		x = v.number
	case opChoose:
		if t, err = t.choose(values); err == nil {
			return t.number(values)
		}
	case opNegate:
		x, err = t.args[0].number(values)
		x = -x
	case opMath, opCall:
		x, err = t.args[0].number(values)
		x = t.math(x)
	default:
		var y float64
		x, y, err = t.operands(values)
		x = t.op.apply(x, y)
	}
	if err == nil && !finite(x) {
		return 0, notFinite{t}
	}
	return x, err
}

func (t *term) operands(values Values) (x, y float64, err error) {
	if x, err = t.args[0].number(values); err == nil {
		y, err = t.args[1].number(values)
	}
	return x, y, err
}

func (op operator) apply(x, y float64) float64 {
	switch op {
	case opAdd:
		return x + y
	case opSubtract:
		return x - y
	case opMultiply:
		return x * y
	case opDivide:
		return x / y
	case opModulo:
		return math.Mod(x, y)
	case opPower:
		return math.Pow(x, y)
	case opMin:
		return min(x, y)
	case opMax:
		return max(x, y)
	default:
		scale := math.Pow(10, math.Trunc(y))
		return math.Round(x*scale) / scale
	}
}

func (t *term) text(values Values) (string, error) {
	switch t.op {
	case opName:
		v, err := t.lookUp(values)
		return v.text, err
	case opLookup:
		v, err := t.entry(values)
		return v.text, err
	case opChoose:
		branch, err := t.choose(values)
		if err != nil {
			return "", err
		}
		return branch.text(values)
	default:
		return t.value.text, nil
	}
}

func (t *term) holds(values Values) (bool, error) {
	switch t.op {
	case opLiteral:
		return t.value.number != 0, nil
	case opNot:
		holds, err := t.args[0].holds(values)
		return !holds, err
	case opAnd, opOr:
		if holds, err := t.args[0].holds(values); err != nil || holds == (t.op == opOr) {
			return holds, err
		}
		return t.args[1].holds(values)
	case opChoose:
		branch, err := t.choose(values)
		if err != nil {
			return false, err
		}
		return branch.holds(values)
	}
	switch t.args[0].kind {
	case KindText:
		a, errA := t.args[0].text(values)
		b, errB := t.args[1].text(values)
		return (a == b) == (t.op == opEqual), cmp.Or(errA, errB)
	case kindTruth:
		a, errA := t.args[0].holds(values)
		b, errB := t.args[1].holds(values)
		return (a == b) == (t.op == opEqual), cmp.Or(errA, errB)
	}
	x, y, err := t.operands(values)
	return t.compare(x, y), err
}

func (t *term) compare(x, y float64) bool {
	// Relative, so that 1e-10 mbar still differs from 2e-10.
	const rounding = 1e-13
	equal := math.Abs(x-y) <= max(t.tolerance, rounding*max(math.Abs(x), math.Abs(y)))
	switch t.op {
	case opEqual:
		return equal
	case opUnequal:
		return !equal
	case opLess:
		return x < y && !equal
	case opAtMost:
		return x < y || equal
	case opGreater:
		return x > y && !equal
	default:
		return x > y || equal
	}
}

func (t *term) lookUp(values Values) (Value, error) {
	v, ok := values[t.name]
	if !ok {
		return v, fmt.Errorf("%s has no value", t.name)
	}
	if v.Kind() == t.kind {
		return v, nil
	}
	if _, _, isBound := v.Bound(); isBound || v == unbounded {
		return v, fmt.Errorf("%s is %v, and %w", t.name, v, ErrBound)
	}
	return v, fmt.Errorf("%s is %s, not %s", t.name, v.Kind(), t.kind)
}

func (t *term) choose(values Values) (*term, error) {
	holds, err := t.args[0].holds(values)
	if holds {
		return t.args[1], err
	}
	return t.args[2], err
}

func (t *term) walk(visit func(*term)) {
	visit(t)
	for _, arg := range t.args {
		arg.walk(visit)
	}
}

// rewrite returns a copy of the tree in which edit has seen every term.
func (t *term) rewrite(edit func(*term)) *term {
	copied := *t
	copied.args = make([]*term, len(t.args))
	for i, arg := range t.args {
		copied.args[i] = arg.rewrite(edit)
	}
	edit(&copied)
	return &copied
}

// constant reports whether the term is the same at every evaluation.
func (t *term) constant() bool {
	varies := func(arg *term) bool { return !arg.constant() }
	return t.op != opName && t.op != opCall && !slices.ContainsFunc(t.args, varies)
}

func (t *term) String() string {
	switch {
	case t.op == opName:
		return t.name
	case t.op == opLookup && t.name == "":
		return t.args[0].String()
	case t.op == opLookup:
		return t.args[0].operand() + "." + t.name
	case t.op == opLiteral && t.kind == KindText:
		return strconv.Quote(t.value.text)
	case t.op == opLiteral && t.kind == kindTruth:
		return strconv.FormatBool(t.value.number != 0)
	case t.op == opLiteral:
		return t.value.String()
	case t.op == opChoose:
		return t.args[0].operand() + " ? " + t.args[1].operand() + " : " + t.args[2].operand()
	case t.op == opNegate, t.op == opNot:
		return symbols[t.op] + t.args[0].operand()
	case t.op >= opAdd:
		return t.args[0].operand() + " " + symbols[t.op] + " " + t.args[1].operand()
	}
	args := make([]string, len(t.args))
	for i, arg := range t.args {
		args[i] = arg.String()
	}
	return t.name + symbols[t.op] + "(" + strings.Join(args, ", ") + ")"
}

// operand writes the term so that it can stand beside any operator.
func (t *term) operand() string {
	if t.op >= opAdd || t.op == opChoose || t.op == opNegate || t.op == opNot || t.value.number < 0 {
		return "(" + t.String() + ")"
	}
	return t.String()
}
