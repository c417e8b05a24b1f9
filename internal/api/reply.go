package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

// heldReply keeps its status back until the first byte, so that a reply which
// cannot be made can still become an error.
type heldReply struct {
	http.ResponseWriter
	status int
	begun  bool
}

func (h *heldReply) WriteHeader(status int)      { h.status = status }
func (h *heldReply) Unwrap() http.ResponseWriter { return h.ResponseWriter }

func (h *heldReply) Write(b []byte) (int, error) {
	h.begin()
	return h.ResponseWriter.Write(b)
}

func (h *heldReply) begin() {
	if !h.begun {
		h.begun = true
		h.ResponseWriter.WriteHeader(cmp.Or(h.status, http.StatusOK))
	}
}

// alwaysAnswer turns a handler's panic into an error. After the first byte it can only cut the reply short.
func alwaysAnswer(next http.Handler, w http.ResponseWriter, r *http.Request) {
	held := &heldReply{ResponseWriter: w}
	defer func() {
		switch cause := recover(); {
		case cause == nil:
			held.begin()
		case held.begun:
			panic(http.ErrAbortHandler)
		default:
			w.Header().Del("Content-Disposition")
			writeError(w, http.StatusInternalServerError, fmt.Sprintf("the reply could not be made: %v", cause))
		}
	}()
	next.ServeHTTP(held, r)
}

// wholeJSON panics for a value that JSON cannot carry, as huma would, but before huma has written a byte.
func wholeJSON() map[string]huma.Format {
	format := huma.Format{Unmarshal: json.Unmarshal, Marshal: func(w io.Writer, v any) error {
		if err := huma.DefaultJSONFormat.Marshal(w, v); err != nil {
			panic(err)
		}
		return nil
	}}
	return map[string]huma.Format{"application/json": format, "json": format}
}
