package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"

	"labagent/hal"
	"labagent/internal/api"
)

const requestTimeout = 2 * time.Minute

// request calls the agent's API, and decodes the reply into each of replies.
// A body of bytes goes as it is, any other as JSON.
func (p *program) request(ctx context.Context, method, path string, body any, replies ...any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return p.requestPatiently(ctx, method, path, body, replies...)
}

// requestPatiently is request with no limit on its time.
func (p *program) requestPatiently(ctx context.Context, method, path string, body any, replies ...any) error {
	if p.listen == "off" {
		return usage("this command talks to a running agent: give its address with --listen")
	}
	content, isRaw := body.([]byte)
	if !isRaw && body != nil {
		var err error
		if content, err = json.Marshal(body); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, p.agentURL()+"/api"+path, bytes.NewReader(content))
	if err != nil {
		return badInput{err}
	}
	if token := os.Getenv("LABAGENT_TOKEN"); token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	// No proxy sees the token. Nothing is sent twice, since the connection is new and no redirect is followed.
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "read" && !errors.Is(err, syscall.ECONNRESET) {
		return fmt.Errorf("the connection to the agent at %s was lost (%w), and it may have done what was asked: look at `labagent status`", p.listen, failed.Err)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return fmt.Errorf("the agent at %s ended before it answered, and may have done what was asked: start it again, and look at `labagent status`", p.listen)
	}
	if err != nil {
		return fmt.Errorf("no agent answers at %s (%w): is `labagent run` or `serve` up, and is that its --listen?", p.listen, hal.ExplainLookup(err))
	}
	defer resp.Body.Close()
	return readReply(resp, replies)
}

func (p *program) agentURL() string {
	switch {
	case strings.Contains(p.listen, "://"):
		return strings.TrimSuffix(p.listen, "/")
	case strings.HasPrefix(p.listen, ":"):
		return "http://127.0.0.1" + p.listen
	}
	return "http://" + p.listen
}

func readReply(resp *http.Response, replies []any) error {
	content, err := io.ReadAll(resp.Body)
	if err != nil {
		return err
	}
	refusal := &api.Error{}
	if resp.StatusCode == api.StatusJobFailed { // the reply has its bytes too
		replies = append(replies, refusal)
	} else if resp.StatusCode >= http.StatusBadRequest {
		replies = []any{refusal}
	}
	for _, reply := range replies {
		if err := json.Unmarshal(content, reply); err != nil {
			return fmt.Errorf("the answer (%s) is not labagent's: %w", resp.Status, err)
		}
	}
	switch {
	case resp.StatusCode == http.StatusBadRequest:
		return badInput{refusal}
	case resp.StatusCode > http.StatusBadRequest:
		return refusal
	}
	return nil
}

// send makes a request, and prints its reply's message or, under --json, all of it.
func (p *program) send(ctx context.Context, method, path string, body any) error {
	var whole json.RawMessage
	var reply api.Message
	if err := p.request(ctx, method, path, body, &whole, &reply); err != nil {
		return err
	}
	return p.print(whole, "%s", reply.Message)
}

// sendToRun posts to a route of the run that the arguments CAMPAIGN RUN name.
func (p *program) sendToRun(ctx context.Context, args []string, verb string, body any) error {
	id, err := parseRunID(args[1])
	if err != nil {
		return err
	}
	return p.send(ctx, http.MethodPost, fmt.Sprintf("%s/runs/%d/%s", campaignPath(args[0]), id, verb), body)
}

func campaignPath(name string) string { return "/campaigns/" + url.PathEscape(name) }

func (p *program) optimizerInfo(ctx context.Context, campaign string) (info api.Info, err error) {
	err = p.request(ctx, http.MethodGet, campaignPath(campaign)+"/optimizer/info", nil, &info)
	return info, err
}
