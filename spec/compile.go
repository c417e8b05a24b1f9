package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	exprfile "github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
)

// Limits of a formula.
const (
	maxFormulaBytes = 8192
	maxTerms        = 8192 // chains and lists repeat their operands
)

var (
	maths = map[string]func(float64) float64{
		"abs": math.Abs, "sqrt": math.Sqrt, "exp": math.Exp, "log": math.Log, "ln": math.Log, "log10": math.Log10,
		"floor": math.Floor, "ceil": math.Ceil, "sin": math.Sin, "cos": math.Cos, "tan": math.Tan,
	}
	spellings  = map[string]string{"**": "^", "&&": "and", "||": "or"}
	quotedText = regexp.MustCompile(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'`)
	loneEquals = regexp.MustCompile(`(^|[^=<>!])=($|[^=])`)

	errUnsupported = errors.New("formulas have only numbers, text, names, arithmetic, comparisons, and, or, not, in, and choices such as x > 1 ? a : b")
)

func compile(src string, scope Scope) (*Formula, error) {
	src = strings.TrimSpace(src)
	if len(src) > maxFormulaBytes {
		return nil, fmt.Errorf("the formula is longer than %d characters", maxFormulaBytes)
	}
	bare := quotedText.ReplaceAllString(src, `""`)
	switch {
	case src == "":
		return nil, errors.New("the formula is empty")
	case strings.Contains(bare, "//"), strings.Contains(bare, "/*"): // the parser would drop the rest as a comment
		return nil, fmt.Errorf("cannot read %s: // and /* are no operators; for whole division write floor(a / b)", quote(src))
	case loneEquals.MatchString(bare):
		return nil, fmt.Errorf("cannot read %s: compare with ==, <= or >=", quote(src))
	}
	tree, err := parser.Parse(src)
	if err != nil {
		if syntax, ok := errors.AsType[*exprfile.Error](err); ok {
			err = fmt.Errorf("%s at character %d", syntax.Message, syntax.From+1)
		}
		return nil, fmt.Errorf("cannot read %s: %w", quote(src), err)
	}
	c := compiler{Scope: scope}
	root, err := c.term(tree.Node)
	if err == nil && root.kind == KindNumber && root.constant() {
		_, err = root.number(nil)
	}
	if err != nil {
		return nil, err
	}
	return &Formula{source: src, root: root}, nil
}

// compiler turns the parser's tree into terms, resolving names and checking kinds.
type compiler struct {
	Scope
	terms int
}

func (c *compiler) term(node ast.Node) (*term, error) {
	if c.terms++; c.terms > maxTerms {
		return nil, fmt.Errorf("the formula has more than %d terms", maxTerms)
	}
	switch node := node.(type) {
	case *ast.IntegerNode:
		return literal(Number(float64(node.Value))), nil
	case *ast.FloatNode:
		return literal(Number(node.Value)), nil
	case *ast.StringNode:
		return literal(Text(node.Value)), nil
	case *ast.BoolNode:
		return truth(node.Value), nil
	case *ast.IdentifierNode, *ast.MemberNode:
		return c.name(dotted(node))
	case *ast.UnaryNode:
		return c.unary(node)
	case *ast.BinaryNode:
		return c.binary(node)
	case *ast.ConditionalNode:
		return c.choice(node)
	case *ast.BuiltinNode:
		return c.function(node.Name, node.Arguments)
	case *ast.CallNode:
		return c.function(dotted(node.Callee), node.Arguments)
	}
	return nil, errUnsupported
}

func truth(holds bool) *term {
	t := &term{op: opLiteral, kind: kindTruth}
	if holds {
		t.value = Number(1)
	}
	return t
}

// dotted returns a name such as dose.ml, or "" if the node is something else.
func dotted(node ast.Node) string {
	switch node := node.(type) {
	case *ast.IdentifierNode:
		return node.Value
	case *ast.MemberNode:
		if property, ok := node.Property.(*ast.StringNode); ok {
			if owner := dotted(node.Node); owner != "" {
				return owner + "." + property.Value
			}
		}
	}
	return ""
}

func (c *compiler) name(name string) (_ *term, err error) {
	if name == "" {
		return nil, errUnsupported
	}
	if l, isField := c.Lookups[name]; isField {
		return c.field(name, l)
	}
	if c.Resolve != nil {
		if name, err = c.Resolve(name); err != nil {
			return nil, err
		}
	}
	if kind, ok := c.Names[name]; ok {
		return &term{op: opName, kind: kind, name: name}, nil
	}
	if name == "pi" {
		return literal(Number(math.Pi)), nil
	}
	if err := c.unknownField(name); err != nil {
		return nil, err
	}
	for _, choices := range c.Choices {
		if slices.Contains(choices, name) {
			return nil, fmt.Errorf("unknown name %s; text goes in quotes: %q", name, name)
		}
	}
	return nil, errors.New(Unknown("name", name, slices.Collect(maps.Keys(c.Names))))
}

// operands compiles nodes that must all be of one kind.
func (c *compiler) operands(of string, kind Kind, nodes ...ast.Node) ([]*term, error) {
	terms := make([]*term, len(nodes))
	for i, node := range nodes {
		t, err := c.term(node)
		if err != nil {
			return nil, err
		}
		if t.kind != kind {
			return nil, fmt.Errorf("%q needs %s, but %s is %s", of, kind, t, t.kind)
		}
		terms[i] = t
	}
	return terms, nil
}

func (c *compiler) unary(node *ast.UnaryNode) (*term, error) {
	if node.Operator == "not" || node.Operator == "!" {
		arg, err := c.term(node.Node)
		if err == nil && arg.kind != kindTruth {
			err = fmt.Errorf("not needs a condition in parentheses, as in not (x > 5), but %s is %s", arg, arg.kind)
		}
		return &term{op: opNot, kind: kindTruth, args: []*term{arg}}, err
	}
	args, err := c.operands(node.Operator, KindNumber, node.Node)
	switch {
	case err != nil:
		return nil, err
	case node.Operator == "+":
		return args[0], nil
	case args[0].op == opLiteral:
		return literal(Number(0 - args[0].value.number)), nil
	}
	return &term{op: opNegate, args: args}, nil
}

func (c *compiler) binary(node *ast.BinaryNode) (*term, error) {
	if node.Operator == "in" {
		return c.membership(node)
	}
	i := slices.Index(symbols[opAdd:], cmp.Or(spellings[node.Operator], node.Operator))
	if i < 0 {
		return nil, errUnsupported
	}
	op, takes, gives := opAdd+operator(i), KindNumber, KindNumber
	switch op {
	case opEqual, opUnequal:
		return c.equality(op, node.Left, node.Right)
	case opLess, opAtMost, opGreater, opAtLeast:
		a, b, err := c.sides(node.Left, node.Right)
		if err != nil {
			return nil, err
		}
		return c.inequality(op, a, b)
	case opAnd, opOr:
		takes, gives = kindTruth, kindTruth
	}
	args, err := c.operands(node.Operator, takes, node.Left, node.Right)
	return &term{op: op, kind: gives, args: args}, err
}

func (c *compiler) sides(left, right ast.Node) (a, b *term, err error) {
	if a, err = c.term(left); err == nil {
		b, err = c.term(right)
	}
	return a, b, err
}

func (c *compiler) equality(op operator, left, right ast.Node) (*term, error) {
	a, b, err := c.sides(left, right)
	if err != nil {
		return nil, err
	}
	if (a.op == opEqual || a.op == opUnequal) && a.args[0].kind == kindTruth { // it would not mean "all or none"
		return nil, errors.New("compare two conditions at a time, as in (a > 0) == (b > 0) and (b > 0) == (c > 0)")
	}
	if a.kind != b.kind {
		return nil, fmt.Errorf("cannot compare %s, which is %s, with %s, which is %s", a, a.kind, b, b.kind)
	}
	if err := cmp.Or(c.among(a, b), c.among(b, a)); err != nil {
		return nil, err
	}
	return &term{op: op, kind: kindTruth, args: []*term{a, b}}, nil
}

// among refuses to compare a name with text that it can never be.
func (c *compiler) among(name, text *term) error {
	if text.op != opLiteral || text.kind != KindText {
		return nil
	}
	if choices := c.choices(name); choices != nil && !slices.Contains(choices, text.value.text) {
		return errors.New(Unknown(name.String(), text.value.text, choices))
	}
	return nil
}

// membership compiles x in [a, b] as x == a or x == b.
func (c *compiler) membership(node *ast.BinaryNode) (*term, error) {
	items, ok := node.Right.(*ast.ArrayNode)
	if !ok || len(items.Nodes) == 0 {
		return nil, errors.New(`in needs a list, as in solvent in ["water", "ethanol"]`)
	}
	tests := make([]*term, len(items.Nodes))
	for i, item := range items.Nodes {
		var err error
		if tests[i], err = c.equality(opEqual, node.Left, item); err != nil {
			return nil, err
		}
	}
	return fold(opOr, tests), nil
}

func fold(op operator, terms []*term) *term {
	result := terms[0]
	for _, next := range terms[1:] {
		result = &term{op: op, kind: result.kind, args: []*term{result, next}}
	}
	return result
}

func (c *compiler) choice(node *ast.ConditionalNode) (*term, error) {
	condition, err := c.operands("?", kindTruth, node.Cond)
	if err != nil {
		return nil, err
	}
	yes, err := c.term(node.Exp1)
	if err != nil {
		return nil, err
	}
	no, err := c.operands(":", yes.kind, node.Exp2)
	if err != nil {
		return nil, err
	}
	return &term{op: opChoose, kind: yes.kind, args: []*term{condition[0], yes, no[0]}}, nil
}

func (c *compiler) function(name string, nodes []ast.Node) (*term, error) {
	if c.Turns != nil && (name == Previous || name == Sum) {
		return c.turns(name, nodes)
	}
	known := slices.Concat(symbols[opMin:opAdd], slices.Collect(maps.Keys(maths)), slices.Collect(maps.Keys(c.Funcs)))
	if !slices.Contains(known, name) {
		return nil, errors.New(Unknown("function", name, known))
	}
	args, err := c.operands(name, KindNumber, nodes...)
	if err != nil {
		return nil, err
	}
	switch {
	case c.Funcs[name] != nil && len(args) == 1:
		return &term{op: opCall, name: name, math: c.Funcs[name], args: args}, nil
	case maths[name] != nil && len(args) == 1:
		return &term{op: opMath, name: name, math: maths[name], args: args}, nil
	case name == "min" && len(args) >= 2:
		return fold(opMin, args), nil
	case name == "max" && len(args) >= 2:
		return fold(opMax, args), nil
	case name == "round" && len(args) == 1:
		return fold(opRound, append(args, literal(Number(0)))), nil
	case name == "round" && len(args) == 2:
		return fold(opRound, args), nil
	}
	return nil, fmt.Errorf("%s cannot be given %d values", name, len(args))
}
