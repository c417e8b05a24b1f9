package bofire

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"labagent/spec"
)

type constraint struct {
	Type                    string
	Features                []string
	Feature                 string // in older releases
	Coefficients, Exponents []float64
	RHS, Sign               float64
	MinCount                int  `json:"min_count"`
	MaxCount                int  `json:"max_count"`
	NoneAlsoValid           bool `json:"none_also_valid"`
	Expression              string
	Multiplicity            int
	LogicalOp               string `json:"logical_op"`
	Conditions              []condition
}

type condition struct {
	Type      string
	Selection []spec.Value
	Threshold float64
	Operator  string
}

var errNoCounterpart = errors.New("it has no counterpart")

func (c *conversion) constraint(k constraint) string {
	if k.Feature != "" {
		k.Features = []string{k.Feature}
	}
	line, err := c.convert(k)
	if err != nil {
		c.note("LEFT OUT a %s on %q, so suggestions may break it: %v.", k.Type, k.Features, err)
		return ""
	}
	return line
}

func (c *conversion) convert(k constraint) (string, error) {
	names := make([]string, len(k.Features))
	for i, key := range k.Features {
		if names[i] = c.names[key]; names[i] == "" {
			return "", fmt.Errorf("there is no input %q", key)
		}
	}
	relation := " <= "
	if strings.HasSuffix(k.Type, "EqualityConstraint") {
		relation = " == "
	}
	var condition string
	switch k.Type {
	case "NChooseKConstraint":
		return c.choose(k, names)
	case "InterpointEqualityConstraint":
		return c.sameInBatch(k, names)
	case "LinearEqualityConstraint", "LinearInequalityConstraint":
		condition = weightedSum(names, k.Coefficients) + relation + number(k.RHS)
	case "ProductEqualityConstraint", "ProductInequalityConstraint":
		condition = product(names, k.Exponents, k.Sign) + relation + number(k.RHS)
	case "NonlinearEqualityConstraint", "NonlinearInequalityConstraint":
		condition = c.expression(k.Expression) + relation + "0"
	case "CategoricalExcludeConstraint":
		condition = c.exclusion(k, names)
	default:
		return "", errNoCounterpart
	}
	if condition == "" {
		return "", errNoCounterpart
	}
	if _, err := spec.CompileCondition(condition, spec.Scope{Names: c.kinds}); err != nil {
		return "", err
	}
	if plainCondition.MatchString(condition) {
		return condition, nil
	}
	if strings.ContainsFunc(condition, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(condition), nil
	}
	return "'" + strings.ReplaceAll(condition, "'", "''") + "'", nil
}

var plainCondition = regexp.MustCompile(`^[\w(][\w ().*/^+<>=-]*$`)

func (c *conversion) choose(k constraint, names []string) (string, error) {
	for _, key := range k.Features {
		if !c.counted[key] {
			return "", fmt.Errorf("%q can be negative, and choose counts amounts", key)
		}
	}
	return fmt.Sprintf("{choose: %s, min_count: %d, max_count: %d, none_also_valid: %t}", flowList(names, scalar), k.MinCount, k.MaxCount, k.NoneAlsoValid), nil
}

func (c *conversion) sameInBatch(k constraint, names []string) (string, error) {
	if len(names) != 1 {
		return "", errNoCounterpart
	}
	if k.Multiplicity > 0 {
		c.concurrency = k.Multiplicity
		c.note("%s is the same for a whole batch, and not for blocks within one; ask for %d runs at a time.", names[0], k.Multiplicity)
	}
	return "{same_in_batch: " + scalar(names[0]) + "}", nil
}

// weightedSum, like the other writers of conditions, gives "" for a malformed one.
func weightedSum(names []string, coefficients []float64) string {
	if len(names) != len(coefficients) {
		return ""
	}
	var sum strings.Builder
	for i, name := range names {
		if size := math.Abs(coefficients[i]); size != 1 {
			name = number(size) + "*" + name
		}
		switch negative := coefficients[i] < 0; {
		case negative && i == 0:
			name = "-" + name
		case negative:
			name = " - " + name
		case i > 0:
			name = " + " + name
		}
		sum.WriteString(name)
	}
	return sum.String()
}

func product(names []string, exponents []float64, sign float64) string {
	if len(names) != len(exponents) {
		return ""
	}
	factors := slices.Clone(names)
	for i, exponent := range exponents {
		if exponent != 1 {
			factors[i] += "^" + number(exponent)
		}
	}
	if sign < 0 {
		return "-(" + strings.Join(factors, " * ") + ")"
	}
	return strings.Join(factors, " * ")
}

// A pandas expression puts an awkward name in backticks. Numbers are matched so
// that the e of 1e3 is not taken for a name.
var pandasWord = regexp.MustCompile("`[^`]*`|[\\d.]+(?:[eE][-+]?\\d+)?|" + identifier.String())

func (c *conversion) expression(pandas string) string {
	renamed := pandasWord.ReplaceAllStringFunc(pandas, func(word string) string { return cmp.Or(c.names[strings.Trim(word, "`")], word) })
	return strings.ReplaceAll(strings.Join(strings.Fields(renamed), " "), "**", "^")
}

func (c *conversion) exclusion(k constraint, names []string) string {
	if len(names) != 2 || len(k.Conditions) != 2 {
		return ""
	}
	a, b := c.comparison(k.Features[0], k.Conditions[0]), c.comparison(k.Features[1], k.Conditions[1])
	if a == "" || b == "" {
		return ""
	}
	switch k.LogicalOp {
	case "", "AND":
		return fmt.Sprintf("not (%s and %s)", a, b)
	case "OR":
		return fmt.Sprintf("not (%s or %s)", a, b)
	case "XOR":
		return fmt.Sprintf("(%s and %s) or not (%[1]s or %[2]s)", a, b)
	}
	return ""
}

func (c *conversion) comparison(key string, on condition) string {
	switch on.Type {
	case "ThresholdCondition":
		return c.names[key] + " " + on.Operator + " " + number(on.Threshold)
	case "NonZeroCondition":
		return c.names[key] + " != 0"
	case "SelectionCondition":
		return c.selected(key, on)
	}
	return ""
}

func (c *conversion) selected(key string, on condition) string {
	selection := slices.DeleteFunc(on.Selection, func(v spec.Value) bool { return v.IsText() && !slices.Contains(c.choices[key], v.String()) })
	if len(selection) == 0 {
		return "false"
	}
	return c.names[key] + " in " + flowList(selection, func(v spec.Value) string { return spec.Literal(v).String() })
}
