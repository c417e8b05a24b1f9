package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/internal/table"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// Suggested is the next experiments, and what a person should know beside them.
type Suggested struct {
	Points   []optimizer.Suggestion
	Readings []*table.Reading
	Notes    []string
}

func (s *Suggested) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// Suggest returns up to n points that a campaign would run after those in some
// tables, with no journal and no bench. It gives at least one, or else an error
// beside the readings and notes. The sources are the tables in the plan's learn_from.
func Suggest(ctx context.Context, plan *config.Plan, seed uint64, files []results.DataFile, sources []results.Source, n int) (s Suggested, err error) {
	var rows []results.Row
	if rows, s.Readings, err = results.ReadRows(plan, files); err != nil {
		return s, refuse(ErrInvalid, "%w", err)
	}
	b := briefing{afresh: true, plan: plan, seed: seed, params: plan.Params}
	lessons := s.takeSources(plan, sources)
	b.lessons = func() ([]journal.Lesson, error) { return lessons, nil }
	for _, row := range rows {
		b.news = append(b.news, row.Result)
	}
	for _, p := range listedLeft(plan, b.news, n) {
		s.Points = append(s.Points, optimizer.Suggestion{Point: p, Source: journal.SourceGiven})
		b.news = append(b.news, optimizer.Result{ID: len(b.news) + 1, Status: optimizer.Pending, Point: p, Source: journal.SourceGiven})
	}
	listed := len(s.Points)
	if listed > 0 && *plan.Optimize {
		s.note("Listed in protocol_run_parameters, and so first: %s.", spec.Counted(listed, "point"))
	}
	var short string // why there are no more
	switch {
	case listed == n:
	case !*plan.Optimize:
		short = "The campaign has optimize: false, and lists no other point that the tables lack."
	case listed > 0 && len(plan.Domain.SameInBatch) > 0:
		short = "With same_in_batch, the listed points make a batch of their own."
	default:
		var ad advisor
		defer ad.closeBeacon()
		advice, err := ad.sample(ctx, b, n-listed)
		if err != nil {
			return s, err
		}
		s.Points = append(s.Points, advice.suggestions...)
		if len(advice.suggestions) > 0 && len(advice.suggestions[0].Suspects) > 0 {
			s.note("%s", suspectNote(results.RowsWhere(rows, func(row results.Row) bool { return slices.Contains(advice.suggestions[0].Suspects, row.ID) })))
		}
		short = "Every feasible point is in the tables already."
		if len(s.Points) > 0 {
			short = fmt.Sprintf("Only %s could be found that the tables do not have.", spec.Counted(len(s.Points), "feasible point"))
		}
	}
	s.noteEnd(plan, rows)
	if len(s.Points) == n {
		return s, nil
	}
	if pending := results.RowsWhere(rows, results.Row.Pending); pending != "" {
		short += " Rows without results count as under way: " + pending + ". Enter their results, or delete those that you have not begun, so that they can be suggested."
	}
	if len(s.Points) == 0 {
		return s, errors.New("nothing is left to suggest. " + short)
	}
	s.note("%s", short)
	return s, nil
}

// takeSources tells what is learned from, and what is not.
func (s *Suggested) takeSources(plan *config.Plan, sources []results.Source) (lessons []journal.Lesson) {
	for _, source := range sources {
		lessons, s.Readings, s.Notes = append(lessons, source.Lesson), append(s.Readings, source.Reading), append(s.Notes, source.Account)
	}
	for _, name := range plan.LearnFrom {
		if !config.NamesTable(name) {
			s.note("Campaign %s in learn_from is left out, since suggest reads no journal. To learn from it: `labagent export %[1]s > %[1]s.csv`, and add --learn-from %[1]s.csv", name)
		}
	}
	return lessons
}

// listedLeft returns up to n of the plan's listed points that no run has. A point
// that is listed twice takes two runs.
func listedLeft(plan *config.Plan, runs []optimizer.Result, n int) (left []domain.Point) {
	if plan.Repeat {
		return slices.Repeat(plan.First, n)
	}
	done := map[string]int{}
	for _, r := range runs {
		done[plan.Domain.Tidy(r.Point).Key()]++
	}
	for _, p := range plan.First {
		if done[p.Key()]--; done[p.Key()] < 0 && len(left) < n && (left == nil || plan.Domain.CheckBatch([]domain.Point{left[0], p}) == nil) {
			left = append(left, p)
		}
	}
	return left
}

// noteEnd tells of what would have ended the campaign. Whether to go on is the reader's choice.
func (s *Suggested) noteEnd(plan *config.Plan, rows []results.Row) {
	spent, completed := 0, 0
	met := results.RowsWhere(rows, func(row results.Row) bool {
		if !row.File.Earlier {
			if spent++; row.Status == optimizer.Measured {
				completed++
			}
		}
		return row.MeetsStop(plan, completed)
	})
	if met != "" {
		s.note("The goal is reached: stop_when (%s) is met by %s.", plan.Stop, met)
	}
	switch left := plan.MaxRuns - spent; {
	case plan.MaxRuns == 0:
	case left <= 0:
		s.note("The budget is used up: max_protocol_runs is %d, and the tables have %s.", plan.MaxRuns, spec.Counted(spent, "run"))
	case left < len(s.Points):
		s.note("The budget has room for only %d of these: max_protocol_runs is %d, and the tables have %s.", left, plan.MaxRuns, spec.Counted(spent, "run"))
	}
}
