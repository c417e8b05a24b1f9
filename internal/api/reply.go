package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

// deferredStatus keeps its status back until the first byte, so that a reply which
// cannot be made can still become an error.
type deferredStatus struct {
	http.ResponseWriter
	status int
	begun  bool
}

func (d *deferredStatus) WriteHeader(status int)      { d.status = status }
func (d *deferredStatus) Unwrap() http.ResponseWriter { return d.ResponseWriter }

func (d *deferredStatus) Write(b []byte) (int, error) {
	d.begin()
	return d.ResponseWriter.Write(b)
}

func (d *deferredStatus) begin() {
	if !d.begun {
		d.begun = true
		d.ResponseWriter.WriteHeader(cmp.Or(d.status, http.StatusOK))
	}
}

// recoverPanics turns a handler's panic into an error. After the first byte it can only cut the reply short.
func recoverPanics(next http.Handler, w http.ResponseWriter, r *http.Request) {
	deferred := &deferredStatus{ResponseWriter: w}
	defer func() {
		switch cause := recover(); {
		case cause == nil:
			deferred.begin()
		case deferred.begun:
			panic(http.ErrAbortHandler)
		default:
			w.Header().Del("Content-Disposition")
			writeError(w, http.StatusInternalServerError, fmt.Sprintf("the reply could not be made: %v", cause))
		}
	}()
	next.ServeHTTP(deferred, r)
}

// jsonFormats is huma's JSON, but for a value that JSON cannot carry it panics before the first byte is written.
func jsonFormats() map[string]huma.Format {
	format := huma.Format{Unmarshal: json.Unmarshal, Marshal: func(w io.Writer, v any) error {
		if err := huma.DefaultJSONFormat.Marshal(w, v); err != nil {
			panic(err)
		}
		return nil
	}}
	return map[string]huma.Format{"application/json": format, "json": format}
}
