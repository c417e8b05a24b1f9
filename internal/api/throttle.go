package api

import (
	"net/http"
	"runtime"
	"sync"
	"time"
)

// maxSlotTime is how long a slow reply, or a client that does not read it, holds up the next.
const maxSlotTime = 500 * time.Millisecond

// throttleReads keeps a core free of clients that only look. Go's scheduler has no
// priorities: an interlock's reading would queue behind every busy request.
// Requests that change something, the stop among them, never wait here.
func throttleReads(next http.Handler) http.Handler {
	slots := make(chan struct{}, max(1, runtime.NumCPU()-1))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			select {
			case slots <- struct{}{}:
			case <-r.Context().Done():
				return
			}
			release := sync.OnceFunc(func() { <-slots })
			defer release()
			defer time.AfterFunc(maxSlotTime, release).Stop()
		}
		next.ServeHTTP(w, r)
	})
}
