package optimizer

import "labagent/spec"

// Knowledge is what the lab knows of an experiment before its first result. An
// optimizer may ignore any of it. Constants are already bound in every formula.
type Knowledge struct {
	// Formulas gives, by key, each output that is calculated. A formula reads
	// inputs and measurements: outputs that have no formula here, and
	// [Result.Readings]. One that reads inputs alone is exact.
	Formulas map[string]*spec.Formula
	// Rough holds, by output, a person's rough model of it: a formula of inputs.
	Rough map[string]*spec.Formula
	// Expected holds, by input, where a person expects the best results.
	Expected map[string]Expected
	// Earlier holds related campaigns.
	Earlier []Earlier
}

// Expected is a range of a number, of no width if it is one value, or some
// names of a category.
type Expected struct {
	Lo, Hi float64
	Names  []string
}

// Earlier is a related campaign, in the keys and points of the present one.
type Earlier struct {
	Name string
	// Results are measured or failed. Their points may lie outside the domain, and
	// hold NaN for each input that the campaign did not have.
	Results []Result
}
