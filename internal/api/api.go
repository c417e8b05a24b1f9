// Package api is the agent's HTTP API, with the dashboard beside it.
package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"labagent/internal/agent"
	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/internal/web"
	"labagent/journal"
	"labagent/spec"
)

// maxBody is the most that a request may carry, unless it is a table of results.
const maxBody = 1 << 20

// Setup is what handlers may read beside the agent. Every change goes through the agent.
type Setup struct {
	Bench   *config.Bench
	Journal *journal.Reader
	Restore results.Restorer
	Version string
	Serves  bool // the agent takes submissions
}

type server struct {
	Setup
	agent *agent.Agent
	api   huma.API

	plainCharts, modelCharts chartCache
	readings                 agent.Readings
	requests                 requests
}

// New returns the handler of the API and the dashboard.
func New(a *agent.Agent, setup Setup, access Access) http.Handler {
	useOwnErrors()
	settings := huma.DefaultConfig("labagent", setup.Version)
	settings.DocsPath, settings.SchemasPath, settings.CreateHooks = "", "", nil // no page from the internet, no $schema in replies
	settings.FieldsOptionalByDefault, settings.Formats = true, jsonFormats()
	settings.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	settings.Security = []map[string][]string{{"token": {}}, {}}
	settings.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[spec.Value](), reflect.TypeFor[numberOrText]())
	settings.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[config.Parameters](), reflect.TypeFor[map[string]any]())
	settings.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[config.RoutineCall](), reflect.TypeFor[nameOrRoutineCall]())

	mux := http.NewServeMux()
	s := &server{Setup: setup, agent: a, api: humago.New(mux, settings)}
	s.campaignRoutes()
	s.optimizerRoutes()
	s.runRoutes()
	s.resultRoutes()
	s.reportRoutes()
	s.benchRoutes()
	s.handRoutes()
	mux.Handle("GET /api/openapi.json", http.StripPrefix("/api", mux))
	page := web.Handler()
	mux.Handle("GET /{$}", page)
	mux.Handle("GET /assets/", page)
	return access.protect(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { dispatch(mux, w, r) }))
}

// dispatch reads every body as JSON unless its route says otherwise, since
// `curl -d` calls it a form, and words the router's own refusals as JSON.
func dispatch(mux *http.ServeMux, w http.ResponseWriter, r *http.Request) {
	r.Header.Set("Content-Type", "application/json")
	if strings.HasPrefix(r.URL.Path, "/api/") { // EOS's client ends some paths with a slash
		r.URL.Path, r.URL.RawPath = strings.TrimSuffix(r.URL.Path, "/"), strings.TrimSuffix(r.URL.RawPath, "/")
	}
	refusal, pattern := mux.Handler(r)
	if pattern != "" {
		recoverPanics(mux, w, r)
		return
	}
	recorder := statusRecorder{ResponseWriter: w}
	refusal.ServeHTTP(&recorder, r)
	writeError(w, recorder.status, fmt.Sprintf("%s %.200s: %s; /openapi.json lists the routes", r.Method, r.URL.Path, strings.ToLower(http.StatusText(recorder.status))))
}

// statusRecorder keeps the headers of a reply, and notes its status.
type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (r *statusRecorder) WriteHeader(status int)      { r.status = status }
func (r *statusRecorder) Write(b []byte) (int, error) { return len(b), nil }

type numberOrText struct{}

func (numberOrText) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{AnyOf: []*huma.Schema{{Type: huma.TypeNumber}, {Type: huma.TypeString}}}
}

type nameOrRoutineCall struct{}

// Schema has no type, and so leaves the checking to [config.RoutineCall], which can say what is wrong.
func (nameOrRoutineCall) Schema(r huma.Registry) *huma.Schema {
	type RoutineKeys config.RoutineCall
	keys := huma.SchemaFromType(r, reflect.TypeFor[RoutineKeys]())
	keys.Type, keys.Description = "", "A routine's name, or an object with these keys."
	return keys
}

// Error is the body of every reply that is not a success.
type Error struct {
	status  int
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

// GetStatus implements [huma.StatusError].
func (e *Error) GetStatus() int { return e.status }

func statusOf(err error) int {
	switch {
	case errors.Is(err, agent.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, agent.ErrConflict):
		return http.StatusConflict
	case errors.Is(err, journal.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, agent.ErrShutdown):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

func invalid(format string, args ...any) error {
	return &Error{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

// Message is the reply to a request that has nothing else to return.
type Message struct {
	Message string `json:"message"`
}

func messagef(format string, args ...any) Message { return Message{fmt.Sprintf(format, args...)} }

type reply[T any] struct{ Body T }

// route is a route's method and path under /api, its summary, and any status but 200.
type route struct {
	pattern, summary string
	status           int
	maxBody          int64
	slow             bool // it takes as long as the bench does
}

func (r route) operation() huma.Operation {
	method, path, _ := strings.Cut(r.pattern, " ")
	op := huma.Operation{
		Method: method, Path: "/api" + path, Summary: r.summary, DefaultStatus: r.status, MaxBodyBytes: max(r.maxBody, maxBody),
		OperationID: strings.ToLower(method) + strings.NewReplacer("/", "-", "{", "by-", "}", "").Replace(path),
	}
	if r.maxBody > 0 {
		op.BodyReadTimeout = uploadTimeout
	}
	if r.slow {
		op.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
			_, w := humago.Unwrap(ctx)
			_ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) // it fails only where there is none
			next(ctx)
		}}
	}
	return op
}

// register adds a route whose handler returns headers and a body.
func register[I, O any](s *server, op huma.Operation, handle func(context.Context, *I) (*O, error)) {
	huma.Register(s.api, op, func(ctx context.Context, in *I) (*O, error) {
		out, err := handle(ctx, in)
		if _, hasStatus := errors.AsType[*Error](err); err != nil && !hasStatus {
			err = &Error{statusOf(err), err.Error()}
		}
		return out, err
	})
}

// on adds a route that answers with JSON.
func on[I, T any](s *server, r route, handle func(context.Context, *I) (T, error)) {
	register(s, r.operation(), func(ctx context.Context, in *I) (*reply[T], error) {
		body, err := handle(ctx, in)
		return &reply[T]{body}, err
	})
}

// Named is the path of a campaign.
type Named struct {
	Name string `path:"name" doc:"The campaign."`
}

// Numbered is the path of a campaign's run or insight.
type Numbered struct {
	Named
	ID int `path:"id"`
}

// namedWith is the path of a campaign, with a body.
type namedWith[T any] struct {
	Named
	Body T
}

// numberedWith is the path of a run, with a body.
type numberedWith[T any] struct {
	Numbered
	Body T
}

func (s *server) schemaOf(t reflect.Type) *huma.Schema {
	return s.api.OpenAPI().Components.Schemas.Schema(t, true, "")
}
