package api

import (
	"slices"
	"sync"

	"labagent/internal/agent"
	"labagent/journal"
)

// maxRequests is how many named requests are remembered, beside any that have not ended.
const maxRequests = 1000

// request is a routine or an action that was asked for.
type request struct {
	agent.Request
	id   string
	done chan struct{} // job and err are set before it is closed
	job  journal.Job
	err  error
}

func newRequest(r agent.Request) *request { return &request{Request: r, done: make(chan struct{})} }

func (r *request) ended() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// requests remembers the latest ones that have a name, oldest first. A browser
// or a proxy may send a request again by itself when a connection breaks.
type requests struct {
	mu  sync.Mutex
	all []*request
}

// add returns the request that has the name: r, unless another came first.
func (rs *requests) add(id string, r *request) *request {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if first := rs.named(id); first != nil {
		return first
	}
	if i := slices.IndexFunc(rs.all, (*request).ended); i >= 0 && len(rs.all) >= maxRequests {
		rs.all = slices.Delete(rs.all, i, i+1)
	}
	r.id, rs.all = id, append(rs.all, r)
	return r
}

func (rs *requests) find(id string) *request {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return rs.named(id)
}

func (rs *requests) named(id string) *request {
	if i := slices.IndexFunc(rs.all, func(r *request) bool { return r.id == id }); i >= 0 {
		return rs.all[i]
	}
	return nil
}
