package spec

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Kind is the type of a name or of a formula.
type Kind int

// The kinds of values.
const (
	KindNumber Kind = iota
	KindText
	kindTruth
)

func (k Kind) String() string { return [...]string{"a number", "text", "a condition"}[k] }

// Kind returns whether v is a number or text.
func (v Value) Kind() Kind {
	if v.isText {
		return KindText
	}
	return KindNumber
}

// Scope is what a formula may refer to.
type Scope struct {
	Names map[string]Kind
	// Funcs adds to the usual maths. They are called anew at each evaluation.
	Funcs map[string]func(float64) float64
	// Choices lists all that a text name can be, so that comparing it with
	// anything else is a fault. Their order is what < and > go by.
	Choices map[string][]string
	// Resolve, if set, sees each name as written. It returns the name to look
	// up in its stead, or the reason why it cannot be used.
	Resolve func(written string) (string, error)
	// Turns, if set, allows previous(x) and sum(x), which read a loop's other turns.
	Turns func(TurnsCall) (TurnsNames, error)
	// Lookups holds the fields of categories, by names such as solvent.port.
	Lookups map[string]Lookup
}

// Formula is a checked expression, safe for concurrent use.
//
// Every intermediate result must be finite, so a NaN can never pass a
// condition. Comparisons overlook rounding in the last digits: 0.1 + 0.2 <= 0.3.
type Formula struct {
	source string
	root   *term
}

// Literal returns the formula that is always v.
func Literal(v Value) *Formula {
	root := literal(v)
	return &Formula{source: root.String(), root: root}
}

// Variable returns the formula that is the value of one name, whatever
// characters that name holds.
func Variable(name string, kind Kind) *Formula {
	return &Formula{source: name, root: &term{op: opName, kind: kind, name: name}}
}

// Compile checks a formula, given without its "=", that yields a number or text.
func Compile(src string, s Scope) (*Formula, error) {
	f, err := compile(src, s)
	if err == nil && f.root.kind == kindTruth {
		return nil, fmt.Errorf("%s is a condition, and a value is needed; write (condition) ? 1 : 0", quote(src))
	}
	return f, err
}

// CompileCondition checks a formula that is true or false.
func CompileCondition(src string, s Scope) (*Formula, error) {
	f, err := compile(src, s)
	if err == nil && f.root.kind != kindTruth {
		return nil, fmt.Errorf("%s is %s, and a condition is needed, such as x < 5", quote(src), f.root.kind)
	}
	return f, err
}

// IsFormula reports whether the node is a scalar that starts with "=".
func (n Node) IsFormula() bool { return strings.HasPrefix(n.text, "=") }

// Formula compiles a scalar that starts with "=". Any other scalar is a literal.
func (n Node) Formula(s Scope) (*Formula, error) {
	if !n.IsFormula() {
		var v Value
		if err := v.UnmarshalSpec(n); err != nil {
			return nil, err
		}
		return Literal(v), nil
	}
	f, err := Compile(n.text[1:], s)
	if err != nil {
		return nil, n.Errorf("%w", err)
	}
	return f, nil
}

// Condition compiles a scalar as a condition. A leading "=" does no harm.
func (n Node) Condition(s Scope) (*Formula, error) {
	if n.shape != scalar {
		return nil, n.mismatch("a condition, such as x < 5")
	}
	f, err := CompileCondition(strings.TrimPrefix(n.text, "="), s)
	if err != nil {
		return nil, n.Errorf("%w", err)
	}
	return f, nil
}

// String returns the formula as it was written, without its "=".
func (f *Formula) String() string { return f.source }

// Canonical returns the formula in a form that does not depend on spacing,
// spare parentheses or the spelling of numbers and operators.
func (f *Formula) Canonical() string { return f.root.String() }

// Kind returns the kind of the formula's value.
func (f *Formula) Kind() Kind { return f.root.kind }

// Names returns the names that the formula reads, in order of appearance.
func (f *Formula) Names() []string {
	var names []string
	f.root.walk(func(t *term) {
		if t.op == opName && !slices.Contains(names, t.name) {
			names = append(names, t.name)
		}
	})
	return names
}

// Value evaluates the formula.
func (f *Formula) Value(values Values) (Value, error) {
	if f.root.kind == KindText {
		text, err := f.root.text(values)
		return Text(text), f.wrap(err)
	}
	x, err := f.Number(values)
	return Number(x), err
}

// Number evaluates a formula that yields a number.
func (f *Formula) Number(values Values) (float64, error) {
	if f.root.kind != KindNumber {
		return 0, f.wrap(errors.New("it is not a number"))
	}
	x, err := f.root.number(values)
	return x + 0, f.wrap(err) // adding 0 turns -0 into 0
}

// Holds evaluates a condition. With an error it is always false. Bounds serve
// if they decide it, as >99 does for purity > 90.
func (f *Formula) Holds(values Values) (bool, error) {
	if f.root.kind != kindTruth {
		return false, f.wrap(errors.New("it is not a condition"))
	}
	holds, err := f.root.holds(values)
	if ranges := f.rangesAfter(err, values); ranges != nil {
		if yes, no := f.root.outcomes(ranges); yes != no {
			return yes, nil
		}
	}
	return holds && err == nil, f.wrap(err)
}

// notFinite is the part of a formula at which it ceased to have a value.
type notFinite struct{ *term }

func (n notFinite) Error() string { return n.String() + " is not a finite number" }

// wrap adds the formula to an error, unless that names it already.
func (f *Formula) wrap(err error) error {
	if part, ok := errors.AsType[notFinite](err); err == nil || ok && part.term == f.root {
		return err
	}
	return fmt.Errorf("%s: %w", f.source, err)
}

// Bind returns the formula with the given names fixed at their values.
func (f *Formula) Bind(constants Values) *Formula {
	return &Formula{source: f.source, root: f.root.rewrite(func(t *term) {
		if v, ok := constants[t.name]; ok && t.op == opName && v.Kind() == t.kind && (v.isText || finite(v.number)) {
			*t = *literal(v)
		}
	})}
}

// Inline returns the formula with others in place of some of its names. They
// must be of those names' kinds.
func (f *Formula) Inline(formulas map[string]*Formula) *Formula {
	root := f.root.rewrite(func(t *term) {
		if inner, ok := formulas[t.name]; ok && t.op == opName {
			*t = *inner.root
		}
	})
	return &Formula{source: root.String(), root: root}
}

// Within returns the condition with numbers counting as equal, for == and !=,
// if they differ by no more than tolerance.
func (f *Formula) Within(tolerance float64) *Formula {
	return &Formula{source: f.source, root: f.root.rewrite(func(t *term) {
		if t.op == opEqual || t.op == opUnequal {
			t.tolerance = tolerance
		}
	})}
}
