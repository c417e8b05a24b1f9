package api

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"mime"
	"slices"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"labagent/internal/agent"
	"labagent/internal/config"
	"labagent/internal/report"
	"labagent/internal/results"
	"labagent/internal/table"
	"labagent/journal"
	"labagent/optimizer/bayes"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// Study returns a campaign's runs, its best and, with model, what a model makes of them.
func Study(ctx context.Context, r *journal.Reader, name string, plan *config.Plan, model bool) (c report.Campaign, err error) {
	c.Domain = plan.Domain
	if c.Runs, err = journal.Collect(r.Results(name)); err != nil {
		return c, err
	}
	digest := results.Digest(plan.Domain, c.Runs)
	c.Best, c.BestNote, c.PassedOver = digest.Best, digest.BestNote, digest.PassedOver
	if model {
		c.Analysis, _ = bayes.Analyze(ctx, plan.Setup.Domain, digest.Results) // without a model there is less to show, and that is all
	}
	return c, context.Cause(ctx)
}

// ReportOf returns all that a campaign's report shows.
func ReportOf(ctx context.Context, r *journal.Reader, restore agent.Restorer, name, version string) (report.Campaign, error) {
	record, err := r.Campaign(name)
	if err != nil {
		return report.Campaign{}, err
	}
	plan, bench, err := agent.PlanOf(r, restore, record.Terms)
	if err != nil {
		return report.Campaign{}, err
	}
	c, err := Study(ctx, r, name, plan, true)
	c.Campaign, c.Kind, c.Bench, c.Version = record, r.Kind(), bench.ShownText(), version
	own, ownErr := journal.Collect(r.Events(name, report.EventKinds()...))
	benchWide, benchErr := journal.Collect(r.Events("", journal.Tripped, journal.LatchReset, journal.Refilled))
	c.Events = append(own, slices.DeleteFunc(benchWide, func(e journal.Event) bool {
		return len(own) == 0 || e.Seq < own[0].Seq || record.Status.Ended() && e.Seq > own[len(own)-1].Seq
	})...)
	slices.SortFunc(c.Events, func(x, y journal.Event) int { return cmp.Compare(x.Seq, y.Seq) })
	return c, errors.Join(err, ownErr, benchErr)
}

// Export writes all of a campaign's runs as csv, xlsx or json.
func Export(w io.Writer, format string, r *journal.Reader, name string, d *domain.Domain) error {
	if format == "json" {
		return WriteRuns(w, r, name, 0, math.MaxInt)
	}
	runs, err := journal.Collect(r.Runs(name, 0, journal.All))
	if err != nil {
		return err
	}
	return table.Export(w, format, d, runs)
}

var exportTypes = map[string]string{
	"csv":  "text/csv; charset=utf-8",
	"json": "application/json",
	"xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

func attachment(fileName string) string {
	return mime.FormatMediaType("attachment", map[string]string{"filename": fileName})
}

// Charts is a campaign in pictures.
type Charts struct {
	Revision      int64          `json:"revision" doc:"Of the campaign as drawn; it lags while fitting is dear."`
	Charts        []report.Chart `json:"charts"`
	BestPredicted *BestPredicted `json:"best_predicted"`
}

// BestPredicted is the feasible point that a model of all results expects most of.
type BestPredicted struct {
	Inputs    spec.Values                   `json:"inputs"`
	Predicted map[string]journal.Prediction `json:"predicted"`
	Doubts    map[string]string             `json:"doubts,omitempty" doc:"By output: why its prediction, and above all its range, is not to be relied on."`
}

// BestPredictedOf returns a study's best predicted point, if it has one.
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

// chartCache keeps open pages from slowing the bench: one drawing of each kind
// at a time, and for at most a tenth of the time.
type chartCache struct {
	plain, modelled chartShelf
}

type chartShelf struct {
	mu    sync.Mutex
	drawn map[string]drawing
}

type drawing struct {
	Charts
	restUntil time.Time
}

const (
	chartRest       = 9 // times as long as the drawing took
	maxCachedCharts = 8
)

func (s *server) drawCharts(ctx context.Context, in *struct {
	Named
	Model bool `query:"model" default:"true" doc:"False leaves out the charts that need a fitted model."`
}) (Charts, error) {
	shelf := &s.charts.plain
	if in.Model {
		shelf = &s.charts.modelled
	}
	shelf.mu.Lock()
	defer shelf.mu.Unlock()
	summary, err := s.agent.Summary(in.Name)
	if err != nil {
		return Charts{}, err
	}
	began := time.Now()
	if last, ok := shelf.drawn[in.Name]; ok && (last.Revision == summary.Revision || began.Before(last.restUntil) && !summary.Status.Ended()) {
		return last.Charts, nil
	}
	study, err := Study(ctx, s.Journal, in.Name, summary.Plan, in.Model)
	if err != nil {
		return Charts{}, err
	}
	study.Best = summary.Best
	charts := Charts{Revision: summary.Revision, Charts: append([]report.Chart{}, report.Charts(study)...), BestPredicted: BestPredictedOf(study)}
	if shelf.drawn == nil || len(shelf.drawn) > maxCachedCharts {
		shelf.drawn = map[string]drawing{}
	}
	shelf.drawn[in.Name] = drawing{charts, time.Now().Add(chartRest * time.Since(began))}
	return charts, nil
}

func (s *server) reportRoutes() {
	on(s, route{pattern: "GET /campaigns/{name}/charts", summary: "Draw a campaign's charts as SVG, with its best predicted point"}, s.drawCharts)
	register(s, route{pattern: "GET /campaigns/{name}/export", summary: "Download all runs"}.operation(), func(_ context.Context, in *struct {
		Named
		Format string `query:"format" enum:"csv,xlsx,json" default:"csv"`
	}) (*huma.StreamResponse, error) {
		plan, err := s.agent.Plan(in.Name)
		return stream(exportTypes[in.Format], in.Name+"."+in.Format, func(w io.Writer) error {
			return Export(w, in.Format, s.Journal, in.Name, plan.Domain)
		}), err
	})
	register(s, route{pattern: "GET /campaigns/{name}/report", summary: "Download the report, one HTML page"}.operation(),
		func(ctx context.Context, in *Named) (*huma.StreamResponse, error) {
			s.charts.modelled.mu.Lock()
			defer s.charts.modelled.mu.Unlock()
			c, err := ReportOf(ctx, s.Journal, s.Restore, in.Name, s.Version)
			return stream("text/html; charset=utf-8", in.Name+".html", func(w io.Writer) error { return report.Write(w, c) }), err
		})
}
