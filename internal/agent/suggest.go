package agent

import (
	"context"

	"labagent/internal/config"
	"labagent/journal"
	"labagent/optimizer"
)

// Suggest returns up to n next points after some runs, with no journal and no bench.
func Suggest(ctx context.Context, plan *config.Plan, seed uint64, runs []journal.Run, n int) ([]optimizer.Suggestion, error) {
	b := briefing{afresh: true, plan: plan, seed: seed, params: plan.Params}
	for i := range runs {
		b.news = append(b.news, resultOf(plan.Domain, &runs[i]))
	}
	var ad advisor
	defer ad.dismiss()
	advice, err := ad.sample(ctx, b, n)
	return advice.suggestions, err
}
