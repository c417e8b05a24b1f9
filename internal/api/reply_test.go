package api

import (
	"context"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

func TestAReplyThatCannotBeMadeIsAnError(t *testing.T) {
	mux, settings := http.NewServeMux(), huma.DefaultConfig("test", "1")
	settings.Formats = jsonFormats()
	s := &server{api: humago.New(mux, settings)}
	on(s, route{pattern: "GET /number"}, func(context.Context, *struct{}) ([]float64, error) { return []float64{math.Inf(1)}, nil })
	register(s, route{pattern: "GET /stream"}.operation(), func(context.Context, *struct{}) (*huma.StreamResponse, error) {
		return stream("text/csv", "a.csv", func(io.Writer) error { return io.ErrClosedPipe }), nil
	})
	for _, path := range []string{"/api/number", "/api/stream"} {
		reply := httptest.NewRecorder()
		if dispatch(mux, reply, httptest.NewRequest(http.MethodGet, path, nil)); reply.Code != 500 || !strings.HasPrefix(reply.Body.String(), `{"error":`) {
			t.Errorf("%s: %d %s", path, reply.Code, reply.Body)
		}
	}
}
