package results

import (
	"encoding/json"
	"maps"
	"math"
	"slices"

	"labagent/internal/config"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/optimizer/beacon"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// SetupOf returns all that a campaign's optimizer is built from: its plan's
// setup with its seed, its present parameters and its earlier campaigns.
func SetupOf(r *journal.Reader, name string, plan *config.Plan) (optimizer.Setup, error) {
	record, err := r.Campaign(name)
	if err != nil {
		return optimizer.Setup{}, err
	}
	lessons, err := r.Lessons(record.Terms)
	return Setup(plan, record.Terms.Seed, TunedParams(plan, record.Tuned), lessons), err
}

// Setup completes a plan's setup.
func Setup(plan *config.Plan, seed uint64, params optimizer.Params, lessons []journal.Lesson) optimizer.Setup {
	setup := plan.Setup
	setup.Seed, setup.Params = seed, params
	for _, lesson := range lessons {
		earlier := optimizer.Earlier{Name: lesson.Name}
		for _, r := range lesson.Runs {
			earlier.Results = append(earlier.Results, earlierResult(plan.Domain, r))
		}
		setup.Knowledge.Earlier = append(setup.Knowledge.Earlier, earlier)
	}
	return setup
}

func earlierResult(d *domain.Domain, r journal.EarlierRun) optimizer.Result {
	result := optimizer.Result{
		ID: r.ID, Status: optimizer.Measured, Point: partialPoint(d, r.Inputs),
		Outputs: r.Outputs, Readings: r.Readings, Bounds: r.Bounds, SD: r.SD, Reason: r.Reason,
	}
	if r.Failed {
		result.Status = optimizer.Failed
	}
	if len(r.Actual) > 0 {
		result.Actual = partialPoint(d, Merged(r.Inputs, r.Actual))
	}
	return result
}

// partialPoint is [domain.Domain.Point], with NaN for each input that has no value.
func partialPoint(d *domain.Domain, inputs spec.Values) domain.Point {
	p := make(domain.Point, len(d.Inputs))
	for j, in := range d.Inputs {
		switch v, known := inputs[in.Key]; {
		case !known:
			p[j] = math.NaN()
		case in.Type == domain.Categorical:
			p[j] = float64(slices.Index(in.Names, v.String()))
		default:
			p[j] = v.Float()
		}
	}
	return p
}

// TunedParams lays the changes made at runtime over a plan's parameters. A
// change that the plan's optimizer does not know is left out.
func TunedParams(plan *config.Plan, tuned map[string]json.RawMessage) optimizer.Params {
	params := plan.Params
	for _, key := range slices.Sorted(maps.Keys(tuned)) {
		var value any
		if json.Unmarshal(tuned[key], &value) != nil {
			continue
		}
		if next, err := beacon.Change(plan.Protocol.Optimizer, params, optimizer.Params{key: value}); err == nil {
			params = next
		}
	}
	return params
}
