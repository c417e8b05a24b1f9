// Package optimizer is the contract between the agent and whatever proposes
// experiments.
//
// A suggestion must follow from the setup, the parameters, the restored state
// and the latest report of each run, and from nothing else: not the order of
// the reports, the clock or the number of cores. That is what lets a campaign
// resume, and be replayed, with the same next point.
package optimizer

import (
	"context"
	"encoding/json"

	"labagent/optimizer/domain"
	"labagent/spec"
)

// ErrExhausted means that every feasible point has been tried or is pending.
var ErrExhausted = domain.ErrExhausted

// Optimizer proposes points and hears what became of them. Its methods are
// never called concurrently. One that holds resources also implements io.Closer.
type Optimizer interface {
	// Sample returns one batch of up to n distinct, feasible points, or
	// ErrExhausted if none is left. The caller reports those it takes as
	// pending before it samples again.
	Sample(ctx context.Context, n int) ([]Suggestion, error)
	// Report hears of runs from any source, in any order. A later report of
	// an id replaces the earlier.
	Report(results ...Result)
}

// Tunable is an Optimizer whose runtime parameters change in place.
type Tunable interface {
	// Tune receives all parameters, already checked against the schema.
	Tune(Params) error
}

// Stateful is an Optimizer that knows more than its reports tell. The state is
// journaled after each Sample, and restored before the reports are replayed.
type Stateful interface {
	State() (json.RawMessage, error)
	Restore(json.RawMessage) error
}

// Judge is an Optimizer with its own say in which runs are optimal.
type Judge interface {
	Optimal() (ids []int)
}

// Type is a kind of optimizer, as named by `type:` in a bench file.
type Type struct {
	Name   string
	Params Schema
	// New does no I/O.
	New func(Setup) (Optimizer, error)
	// External says that all its answers come from outside the process. A replay
	// takes them from the journal, and never asks it.
	External bool
	// ModelBased says that it follows a model of the results. A campaign's
	// summary then gives the best predicted point beside the best measured.
	ModelBased bool
}

// Setup is what an optimizer is built from.
type Setup struct {
	Domain *domain.Domain
	Seed   uint64
	Params Params
	// Knowledge is what is known beside the results.
	Knowledge Knowledge
	// Protocol describes the experiment in words, for a language model.
	Protocol string
	// Dir is the bench file's folder, which paths in Params are relative to.
	Dir string
}

// Suggestion is a proposed point, with what is known about it.
type Suggestion struct {
	Point     domain.Point
	Predicted map[string]Prediction // by output key
	// Note says in a sentence what a scientist should know about the choice.
	Note string
	// Suspects are the runs with a measurement that the choice left out, as the
	// other results contradict it.
	Suspects []int
	// Trace is the record of how the point was pruned to a recipe.
	Trace json.RawMessage
	// Replicate marks a deliberate repeat of an earlier point. Any other repeat
	// is refused.
	Replicate bool
	// Source names the proposer. Beacon fills it in.
	Source string
	// External marks a point that depended on an answer, or a silence, from
	// outside the process. A replay takes it from the journal.
	External bool
}

// Prediction is a model's belief about one output, in the output's units.
type Prediction struct {
	Mean float64 `json:"mean"`
	SD   float64 `json:"sd"`
}

// Status is what has become of a run.
type Status string

// The statuses of a [Result].
const (
	Pending   Status = "pending"   // under way; Outputs holds any that are known already
	Measured  Status = "measured"  // over; some outputs may still be missing
	Failed    Status = "failed"    // a bad condition, to be avoided
	Withdrawn Status = "withdrawn" // says nothing about the point, which may be proposed again
)

// Result is the latest news of one run.
type Result struct {
	ID     int
	Status Status
	// Point is what was asked for. Earlier data may lie outside the domain.
	Point domain.Point
	// Actual is what was really made, if that is known to differ.
	Actual  domain.Point
	Outputs map[string]float64
	// Readings holds the measurements that the setup's formulas read, and that are no outputs.
	Readings map[string]float64
	// Bounds holds the outputs and readings of which only a bound is known, such as <5.
	Bounds spec.Values
	// SD holds the standard deviation of each output's error, where it is known.
	SD map[string]float64
	// Values holds the task values that ai_additional_parameters names, as context.
	Values spec.Values
	Source string
	Reason string // why the run failed
}
