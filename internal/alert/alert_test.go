package alert

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestAMessageSuitsSlackAndNtfyAndIsRetried(t *testing.T) {
	var calls atomic.Int32
	got := make(chan Message, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) < 3 {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		var m Message
		if err := json.NewDecoder(r.Body).Decode(&m); err != nil || r.Header.Get("X-Message") != "{{.message}}" || r.Header.Get("X-Template") != "yes" {
			t.Errorf("%v, with headers %v", err, r.Header)
		}
		got <- m
	}))
	defer server.Close()
	hook := NewWebhook(server.URL, slog.New(slog.DiscardHandler))
	hook.pause = time.Millisecond
	go hook.Run(t.Context(), 0)
	hook.Send("tripped", "c", "bar < 8 & <!channel>\r\nX-Email: a")
	want := Message{"tripped", "c", "bar < 8 & <!channel>\r\nX-Email: a", "bar &lt; 8 &amp; &lt;!channel&gt;\r\nX-Email: a"}
	if m := <-got; m != want {
		t.Errorf("got %+v", m)
	}
}

func TestADeadWebhookHoldsUpNothingAndKeepsItsAddressSecret(t *testing.T) {
	reached, release := make(chan struct{}, backlog), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached <- struct{}{}; <-release }))
	defer server.Close()
	defer close(release)
	var log bytes.Buffer
	hook := NewWebhook(server.URL+"/secret-topic", slog.New(slog.NewTextHandler(&log, nil)))
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() { hook.Run(ctx, time.Millisecond); close(done) }()
	for range 2 * backlog {
		hook.Send("ended", "c", "done")
	}
	<-reached
	stop()
	<-done
	if text := log.String(); strings.Contains(text, "secret") || !strings.Contains(text, "not delivered") {
		t.Errorf("the log has: %.300s", text)
	}
}

func TestTheHeartbeatStopsWithTheControlLoop(t *testing.T) {
	var beats, asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { beats.Add(1) }))
	defer server.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	Heartbeat(ctx, server.URL, time.Millisecond, func() bool {
		if asked.Add(1) == 9 {
			stop()
		}
		return asked.Load() <= 3
	}, slog.New(slog.DiscardHandler))
	if beats.Load() != 3 {
		t.Errorf("%d beats, want 3", beats.Load())
	}
}

func TestNoFailureNamesAnyPartOfTheAddress(t *testing.T) {
	redirects := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", r.URL.Path+"%zz")
		w.WriteHeader(http.StatusFound)
	}))
	defer redirects.Close()
	closed := httptest.NewServer(nil)
	closed.Close()
	failures := []error{cause(&net.DNSError{Name: "secret.example", Err: "no such host"}), cause(&net.DNSError{Name: "secret.local", Err: "no such host"})}
	for _, address := range []string{redirects.URL + "/secret", closed.URL + "/secret", "secret:topic"} {
		failures = append(failures, request(t.Context(), http.MethodGet, address, http.Header{}, nil))
	}
	for _, err := range failures {
		if strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), "127.0.0.1") {
			t.Error(err)
		}
	}
}
