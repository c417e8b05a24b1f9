package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// Access says who may use the API, which moves hardware.
type Access struct {
	// Token, if set, must come with every request to /api.
	Token string
	// Hosts lists the names, beside localhost, that the agent may be called by.
	Hosts []string
}

func (a Access) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		isAPI := strings.HasPrefix(r.URL.Path, "/api/")
		if isAPI {
			w.Header().Set("Cache-Control", "no-store")
		}
		switch {
		case !a.allowsHost(r.Host):
			writeError(w, http.StatusForbidden, fmt.Sprintf("this agent does not go by the name %.100q; LABAGENT_HOSTS lists any others", r.Host))
		case isAPI && crossSite(r):
			writeError(w, http.StatusForbidden, "requests from other sites' pages are refused")
		case isAPI && !a.authorized(r):
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeError(w, http.StatusUnauthorized, "this agent needs the header Authorization: Bearer, with its LABAGENT_TOKEN")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// allowsHost keeps out a page whose own name was made to point at this machine (DNS rebinding).
func (a Access) allowsHost(host string) bool {
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	if address, err := netip.ParseAddr(name); err == nil {
		return address.IsLoopback() || a.Token != ""
	}
	return name == "localhost" || slices.ContainsFunc(a.Hosts, func(known string) bool { return strings.EqualFold(known, name) })
}

// crossSite holds reads to the rule that [http.CrossOriginProtection] has for
// writes, and refuses a request if either header names another site.
func crossSite(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	if site != "" && site != "same-origin" && site != "none" {
		return true
	}
	origin := r.Header.Get("Origin")
	from, err := url.Parse(origin)
	return origin != "" && (err != nil || from.Host != r.Host)
}

func (a Access) authorized(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(a.Token))
	return a.Token == "" || strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

func writeError(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(Error{Message: message}) // the client may have gone
}

// Listen opens the API's address. Beyond this machine that takes a token.
func (a Access) Listen(address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrAddress, err)
	}
	if !resolved.IP.IsLoopback() && a.Token == "" {
		return nil, fmt.Errorf("%w: %s can be reached from other machines, so set LABAGENT_TOKEN to a long secret first", ErrAddress, address)
	}
	return net.ListenTCP("tcp", resolved)
}

// ErrAddress means that the address to listen on is wrong, not merely taken.
var ErrAddress = errors.New("cannot listen there")

const (
	// MaxConnections also keeps descriptors below 1,024, where the serial library's select would panic.
	MaxConnections = 256
	uploadTimeout  = time.Minute
)

// NewServer returns a server with limits on time and on connections.
func NewServer(handler http.Handler) *http.Server {
	var open connections
	return &http.Server{
		Handler: throttleReads(handler), ConnState: open.track, MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, WriteTimeout: 30 * time.Minute,
	}
}

// connections closes the longest idle connection to make room for a new one,
// so that forgotten clients never keep out an emergency stop.
type connections struct {
	mu    sync.Mutex
	count int
	idle  []net.Conn
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = slices.DeleteFunc(c.idle, func(other net.Conn) bool { return other == conn })
	switch state {
	case http.StateNew:
		c.idle = append(c.idle, conn)
		if c.count++; c.count > MaxConnections {
			_ = c.idle[0].Close() // the new one, if all others are busy
			c.idle = c.idle[1:]
		}
	case http.StateIdle:
		c.idle = append(c.idle, conn)
	case http.StateClosed, http.StateHijacked:
		c.count--
	}
}
