package bofire

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"labagent/spec"
)

// knownKeys lists, by BoFire's type, the keys that are converted, have a note of
// their own, or make no difference to a search (rtol, exponent, the derivatives).
// A type that is missing here is always noted as a whole.
var knownKeys = map[string]string{
	"Strategy":    "domain",
	"Domain":      "inputs outputs constraints context",
	"Inputs":      "features",
	"Outputs":     "features",
	"Constraints": "constraints",

	"ContinuousInput":            "key context unit bounds stepsize allow_zero local_relative_bounds",
	"DiscreteInput":              "key context unit values rtol",
	"CategoricalInput":           "key context categories allowed descriptors",
	"CategoricalDescriptorInput": "key context categories allowed descriptors values",
	"Descriptors":                "columns",
	"ContinuousOutput":           "key context unit objective",

	"MaximizeObjective":        "w",
	"MinimizeObjective":        "w",
	"CloseToTargetObjective":   "w target_value exponent",
	"MaximizeSigmoidObjective": "w tp steepness",
	"MinimizeSigmoidObjective": "w tp steepness",
	"TargetObjective":          "w target_value tolerance steepness",

	"LinearEqualityConstraint":      "context features coefficients rhs",
	"LinearInequalityConstraint":    "context features coefficients rhs",
	"ProductEqualityConstraint":     "context features exponents sign rhs",
	"ProductInequalityConstraint":   "context features exponents sign rhs",
	"NonlinearEqualityConstraint":   "context features expression jacobian_expression hessian_expression",
	"NonlinearInequalityConstraint": "context features expression jacobian_expression hessian_expression",
	"NChooseKConstraint":            "context features min_count max_count none_also_valid",
	"InterpointEqualityConstraint":  "context features feature multiplicity",
	"CategoricalExcludeConstraint":  "context features conditions logical_op",
	"SelectionCondition":            "selection",
	"ThresholdCondition":            "threshold operator",
	"NonZeroCondition":              "",
}

// impliedTypes gives the type of an object that names none, by the key that holds it.
var impliedTypes = map[string]string{
	"domain": "Domain", "inputs": "Inputs", "outputs": "Outputs", "constraints": "Constraints",
	"objective": "MaximizeObjective", "descriptors": "Descriptors",
}

// noteLeftOutKeys notes every key in and below an object that has a value and is
// not converted, whichever release of BoFire wrote it. It also gathers the contexts.
func (c *conversion) noteLeftOutKeys(n spec.Node, kind, owner string) {
	keys, known := knownKeys[kind]
	if !known || !n.IsMap() {
		return
	}
	place := "the " + kind
	switch key := n.Get("key"); {
	case key.Exists():
		owner, place = key.Text(), fmt.Sprintf("%q", key.Text())
	case owner != "":
		place += fmt.Sprintf(" of %q", owner)
	}
	var leftOut []string
	for _, e := range n.Entries() {
		switch {
		case e.Key == "type" || isUnset(e):
		case !slices.Contains(strings.Fields(keys), e.Key):
			leftOut = append(leftOut, e.Key)
		case e.Key == "context":
			c.contexts = append(c.contexts, strings.TrimPrefix(owner+": "+e.Value.Text(), ": "))
		default:
			for _, part := range append([]spec.Node{e.Value}, e.Value.Items()...) {
				c.noteLeftOutKeys(part, cmp.Or(part.Get("type").Text(), impliedTypes[e.Key]), owner)
			}
		}
	}
	if len(leftOut) > 0 {
		c.note("Left out of %s, with no counterpart: %s.", place, strings.Join(leftOut, ", "))
	}
}

// isUnset reports whether a key is empty, or is the bounds that every objective has by default.
func isUnset(e spec.Entry[spec.Node]) bool {
	var bounds [2]float64
	if e.Key == "bounds" && e.Value.Decode(&bounds) == nil {
		return bounds == [2]float64{0, 1}
	}
	return !e.Value.Exists() || e.Value.Text() == "" && len(e.Value.Items())+len(e.Value.Entries()) == 0
}
