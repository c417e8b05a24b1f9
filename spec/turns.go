package spec

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/expr-lang/expr/ast"
)

// The functions that read the turns of a loop.
const (
	Previous = "previous"
	Sum      = "sum"
)

// IsTally reports whether a name is that of a call of one of them, as sum(add.ml) is.
func IsTally(name string) bool {
	return strings.HasPrefix(name, Sum+"(") || strings.HasPrefix(name, Previous+"(")
}

// TurnsCall is one use of those functions.
type TurnsCall struct {
	Function string
	Of       string // a name, as written
	HasFirst bool   // previous is given a value for the first turn
}

// TurnsNames says under which names a loop keeps the call's value, and its count of turns.
type TurnsNames struct{ Value, Turns string }

// turns compiles sum(x) and previous(x) as names, and previous(x, first) as turns > 1 ? previous(x) : first.
func (c *compiler) turns(function string, nodes []ast.Node) (*term, error) {
	hasFirst := function == Previous && len(nodes) == 2
	if len(nodes) != 1 && !hasFirst || dotted(nodes[0]) == "" {
		return nil, fmt.Errorf("%s takes one value of a task in a loop, as in %[1]s(add.ml); work out anything else in a compute task", function)
	}
	names, err := c.Turns(TurnsCall{function, dotted(nodes[0]), hasFirst})
	value := &term{op: opName, name: names.Value}
	if err != nil || !hasFirst {
		return value, err
	}
	first, err := c.operands(function, KindNumber, nodes[1])
	if err != nil {
		return nil, err
	}
	later := &term{op: opGreater, kind: kindTruth, args: []*term{{op: opName, name: names.Turns}, literal(Number(1))}}
	return &term{op: opChoose, args: []*term{later, value, first[0]}}, nil
}

// Unbounded returns the value of which nothing is known: see [Value.IsUnbounded].
func Unbounded() Value { return unbounded }

// HoldsWithout is Holds where some numbers may have no value yet. The condition
// then holds only if it does whatever they are.
func (f *Formula) HoldsWithout(values Values, mayLack func(name string) bool) (bool, error) {
	read, lacks := Values{}, false
	f.root.walk(func(t *term) {
		switch v, known := values[t.name]; {
		case t.op != opName:
		case known:
			read[t.name] = v
		case t.kind == KindNumber && mayLack(t.name):
			read[t.name], lacks = unbounded, true
		}
	})
	holds, err := f.Holds(read)
	if lacks && errors.Is(err, ErrBound) {
		return false, nil
	}
	return holds, err
}

// Span returns a range that holds a formula's value. Of a name with no value, it
// takes the range, and else any number. It reports whether the range has an upper end.
func (f *Formula) Span(values Values, ranges map[string]Range) (span Range, bounded bool) {
	read, unknownText := map[string]Range{}, false
	f.root.walk(func(t *term) {
		v, known := values[t.name]
		r, ranged := ranges[t.name]
		switch {
		case t.op != opName:
		case known:
			read[t.name] = v.Range()
		case ranged:
			read[t.name] = r
		default:
			read[t.name], unknownText = anyNumber, unknownText || t.kind == KindText
		}
	})
	if unknownText || f.root.kind != KindNumber {
		return anyNumber, false
	}
	span = f.root.span(read)
	return span, math.Abs(span.Hi) < huge
}

// Rename returns the formula with each of its names replaced.
func (f *Formula) Rename(rename func(string) string) *Formula {
	root := f.root.rewrite(func(t *term) {
		if t.op == opName {
			t.name = rename(t.name)
		}
	})
	return &Formula{source: root.String(), root: root}
}
