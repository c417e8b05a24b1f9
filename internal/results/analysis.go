package results

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"labagent/internal/config"
	"labagent/internal/report"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/optimizer/bayes"
	"labagent/spec"
)

// Analyze returns a campaign's runs, its best and, with model, what a model makes of them.
func Analyze(ctx context.Context, r *journal.Reader, name string, plan *config.Plan, model bool) (report.Campaign, error) {
	runs, err := journal.Collect(r.Results(name, plan.ValuesRead()...))
	c, ranking := report.Campaign{Domain: plan.Domain, Runs: runs, PassedOver: map[int]string{}, From: plan.Protocol.CalculatedFrom()}, NewRanking(plan.Domain)
	if err != nil {
		return c, err
	}
	c.Controls, c.Breaches = drifts(plan, runs)
	all := make([]optimizer.Result, len(runs))
	for i := range runs {
		all[i] = ForOptimizer(plan, &runs[i])
		if why := ranking.Offer(&runs[i], all[i]); why != "" {
			c.PassedOver[runs[i].ID] = why
		}
	}
	if c.Best, c.BestNote = ranking.Best(); model {
		setup, state, err := modelOf(r, name, plan)
		if err != nil {
			return c, err
		}
		heard := slices.DeleteFunc(all, func(result optimizer.Result) bool { return result.Point == nil })
		c.Analysis, _ = bayes.Analyze(ctx, setup, state, heard) // without a model there is less to show, and that is all
	}
	return c, context.Cause(ctx)
}

// modelOf returns the setup and the state of the model that chooses a campaign's
// points. Where another optimizer chooses them, it is a fresh one with the defaults.
func modelOf(r *journal.Reader, name string, plan *config.Plan) (optimizer.Setup, json.RawMessage, error) {
	setup, err := SetupOf(r, name, plan)
	kind := bayes.Type()
	if plan.Protocol.Optimizer.Name != kind.Name {
		setup.Params = kind.Params.Defaults()
		return setup, nil, err
	}
	saved, stateErr := r.OptimizerState(name)
	if saved.Type != kind.Name {
		saved.State = nil // of an optimizer that the campaign no longer uses
	}
	return setup, saved.State, cmp.Or(err, stateErr)
}

// Report returns all that a campaign's report shows.
func Report(ctx context.Context, r *journal.Reader, restore Restorer, name, version string) (report.Campaign, error) {
	record, err := r.Campaign(name)
	if err != nil {
		return report.Campaign{}, err
	}
	plan, bench, err := PlanOf(r, restore, record.Terms)
	if err == nil {
		err = RecallFormer(r, restore, &record, plan)
	}
	if err != nil {
		return report.Campaign{}, err
	}
	c, err := Analyze(ctx, r, name, plan, true)
	c.Record, c.Kind, c.Bench, c.Version = record, r.Kind(), bench.ShownText(), version
	own, ownErr := journal.Collect(r.Events(name, report.EventKinds()...))
	benchWide, benchErr := journal.Collect(r.Events("", journal.Tripped, journal.LatchReset, journal.Refilled))
	c.Events = append(own, slices.DeleteFunc(benchWide, func(e journal.Event) bool {
		return len(own) == 0 || e.Seq < own[0].Seq || record.Status.Ended() && e.Seq > own[len(own)-1].Seq
	})...)
	slices.SortFunc(c.Events, func(x, y journal.Event) int { return cmp.Compare(x.Seq, y.Seq) })
	var jobsErr error
	c.FailedJobs, jobsErr = journal.Collect(r.FailedJobs(name))
	return c, errors.Join(err, ownErr, benchErr, jobsErr)
}

// BestPredicted is the feasible point that a model of all results expects most of.
type BestPredicted struct {
	Inputs    spec.Values                   `json:"inputs"`
	Predicted map[string]journal.Prediction `json:"predicted"`
	Doubts    map[string]string             `json:"doubts,omitempty" doc:"By output: why its prediction, and above all its range, is not to be relied on."`
}

// BestPredictedOf returns an analysis's best predicted point, if it has one.
func BestPredictedOf(c report.Campaign) *BestPredicted {
	if c.Analysis == nil || c.Analysis.Best == nil {
		return nil
	}
	best := &BestPredicted{Inputs: c.Domain.Values(c.Analysis.Best.Point), Predicted: map[string]journal.Prediction{}, Doubts: map[string]string{}}
	for key, p := range c.Analysis.Best.Predicted {
		best.Predicted[key] = journal.Prediction(p)
	}
	for _, e := range c.Expected() {
		if !e.Trusted {
			best.Doubts[e.Key] = e.Verdict
		}
	}
	return best
}
