// Package alert sends news to a webhook, and a heartbeat so that silence shows too.
package alert

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	"labagent/hal"
)

const (
	backlog     = 256
	tries       = 5
	sendTimeout = 10 * time.Second
	maxRunes    = 900 // ntfy takes 4,096 bytes
)

// Message is one piece of news.
type Message struct {
	Event    string `json:"event"`
	Campaign string `json:"campaign,omitempty"`
	Message  string `json:"message"`
	// Text is Message in the form that Slack shows as it stands.
	Text string `json:"text"`
}

var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// Webhook delivers messages in the background, in order.
type Webhook struct {
	url   string
	log   *slog.Logger
	queue chan Message
	pause time.Duration // before the second try; it doubles after that
}

// NewWebhook returns a webhook that delivers once Run is called.
func NewWebhook(url string, log *slog.Logger) *Webhook {
	return &Webhook{url: url, log: log, queue: make(chan Message, backlog), pause: 2 * time.Second}
}

// Send queues a message, and never blocks.
func (w *Webhook) Send(event, campaign, text string) {
	text = fmt.Sprintf("%.*s", maxRunes, text)
	select {
	case w.queue <- Message{Event: event, Campaign: campaign, Message: text, Text: slackEscapes.Replace(text)}:
	default:
		w.log.Warn("an alert was dropped: the webhook is too far behind")
	}
}

// Run delivers until ctx ends, and then for at most grace, to get out what is left.
func (w *Webhook) Run(ctx context.Context, grace time.Duration) {
	sending, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, giveUp) })()
	for ctx.Err() == nil || len(w.queue) > 0 && sending.Err() == nil {
		select {
		case m := <-w.queue:
			if err := w.deliver(sending, ctx.Done(), m); err != nil {
				w.log.Warn("an alert was not delivered: " + err.Error())
			}
		case <-ctx.Done():
		}
	}
}

func (w *Webhook) deliver(ctx context.Context, closing <-chan struct{}, m Message) error {
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	// Slack reads the body's text. These headers have ntfy show its message, and not the JSON.
	header := http.Header{"Content-Type": {"application/json"}, "X-Template": {"yes"}, "X-Message": {"{{.message}}"}, "X-Title": {"labagent"}}
	for try := 1; ; try++ {
		if err = request(ctx, http.MethodPost, w.url, header, body); err == nil || try == tries {
			return err
		}
		select {
		case <-time.After(w.pause << (try - 1)):
		case <-closing:
			return err
		}
	}
}

// Heartbeat fetches address at once and then every so often, for as long as
// ctx lasts and alive says yes.
func Heartbeat(ctx context.Context, address string, every time.Duration, alive func() bool, log *slog.Logger) {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for failing := false; ; {
		if alive() {
			err := request(ctx, http.MethodGet, address, http.Header{}, nil)
			if err != nil && !failing && ctx.Err() == nil {
				log.Warn("the heartbeat does not get through: " + err.Error())
			}
			failing = err != nil
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// request keeps the address out of its errors: a webhook's address is its password.
func request(ctx context.Context, method, address string, header http.Header, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return errors.New("its address is no URL")
	}
	req.Header = header
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return cause(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("the answer was %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	return nil
}

// cause says why a request failed in words that hold no part of its address.
// With some services the host is the secret, and a bad answer may quote the rest.
func cause(err error) error {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New(strings.ReplaceAll(hal.ExplainLookup(lookup).Error(), "lookup "+lookup.Name, "lookup of its host"))
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("its certificate is not trusted, is out of date or is for another host")
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return errors.New("it did not answer in time")
	}
	return errors.New("no proper HTTP answer came; check the address")
}
