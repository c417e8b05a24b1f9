package api

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"labagent/internal/report"
	"labagent/internal/results"
)

var exportTypes = map[string]string{
	"csv":  "text/csv; charset=utf-8",
	"json": "application/json",
	"xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

// Charts is a campaign in pictures.
type Charts struct {
	Revision      int64                  `json:"revision" doc:"Of the campaign as drawn; it lags while fitting is dear."`
	Charts        []report.Chart         `json:"charts"`
	BestPredicted *results.BestPredicted `json:"best_predicted"`
	report.Findings
}

// Model is what a model makes of a campaign, without the pictures.
type Model struct {
	Revision int64 `json:"revision" doc:"Of the campaign as modelled; it lags while fitting is dear."`
	report.Findings
}

// chartCache keeps open pages from slowing the bench: it allows one drawing at a
// time, and for at most a tenth of the time.
type chartCache struct {
	mu    sync.Mutex
	drawn map[string]drawing // by campaign
}

type drawing struct {
	Charts
	keepUntil time.Time
}

const (
	chartPause      = 9 // times as long as the drawing took
	maxCachedCharts = 8
)

func (s *server) drawCharts(ctx context.Context, name string, model bool) (Charts, error) {
	cache := &s.plainCharts
	if model {
		cache = &s.modelCharts
	}
	cache.mu.Lock()
	defer cache.mu.Unlock()
	summary, err := s.agent.Summary(name)
	if err != nil {
		return Charts{}, err
	}
	began := time.Now()
	if last, ok := cache.drawn[name]; ok && (last.Revision == summary.Revision || began.Before(last.keepUntil) && !summary.Status.Ended()) {
		return last.Charts, nil
	}
	analysis, err := results.Analyze(ctx, s.Journal, name, summary.Plan, model)
	if err != nil {
		return Charts{}, err
	}
	analysis.Best = summary.Best
	charts := Charts{Revision: summary.Revision, Charts: report.Charts(analysis), BestPredicted: results.BestPredictedOf(analysis), Findings: analysis.Findings()}
	if cache.drawn == nil || len(cache.drawn) > maxCachedCharts {
		cache.drawn = map[string]drawing{}
	}
	cache.drawn[name] = drawing{charts, time.Now().Add(chartPause * time.Since(began))}
	return charts, nil
}

func (s *server) reportRoutes() {
	on(s, route{pattern: "GET /campaigns/{name}/charts", summary: "Draw a campaign's charts as SVG, with its best predicted point"},
		func(ctx context.Context, in *struct {
			Named
			Model bool `query:"model" default:"true" doc:"False leaves out all that needs a fitted model."`
		}) (Charts, error) {
			return s.drawCharts(ctx, in.Name, in.Model)
		})
	on(s, route{pattern: "GET /campaigns/{name}/model", summary: "Name the suspect runs, and say what the model rests on"},
		func(ctx context.Context, in *Named) (Model, error) {
			charts, err := s.drawCharts(ctx, in.Name, true)
			return Model{charts.Revision, charts.Findings}, err
		})
	register(s, route{pattern: "GET /campaigns/{name}/export", summary: "Download all runs"}.operation(), func(_ context.Context, in *struct {
		Named
		Format string `query:"format" enum:"csv,xlsx,json" default:"csv"`
	}) (*huma.StreamResponse, error) {
		plan, err := s.agent.Plan(in.Name)
		return stream(exportTypes[in.Format], in.Name+"."+in.Format, func(w io.Writer) error {
			return results.Export(w, in.Format, s.Journal, in.Name, plan.Domain)
		}), err
	})
	register(s, route{pattern: "GET /campaigns/{name}/report", summary: "Download the report, one HTML page"}.operation(),
		func(ctx context.Context, in *Named) (*huma.StreamResponse, error) {
			s.modelCharts.mu.Lock()
			defer s.modelCharts.mu.Unlock()
			c, err := results.Report(ctx, s.Journal, s.Restore, in.Name, s.Version)
			return stream("text/html; charset=utf-8", in.Name+".html", func(w io.Writer) error { return report.Write(w, c) }), err
		})
}
