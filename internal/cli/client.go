package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"labagent/hal"
	"labagent/internal/api"
)

const requestTimeout = 2 * time.Minute

// request calls the agent's API. A body of bytes goes as it is, any other as JSON.
func (p *program) request(ctx context.Context, method, path string, body, reply any) error {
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
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, p.agentURL()+"/api"+path, bytes.NewReader(content))
	if err != nil {
		return badInput{err}
	}
	if token := os.Getenv("LABAGENT_TOKEN"); token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	direct := http.Client{Transport: &http.Transport{}} // no proxy sees the token
	resp, err := direct.Do(req)
	if err != nil {
		return fmt.Errorf("no agent answers at %s (%w): is `labagent run` or `serve` up, and is that its --listen?", p.listen, hal.ExplainLookup(errors.Unwrap(err)))
	}
	defer resp.Body.Close()
	return readReply(resp, reply)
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

func readReply(resp *http.Response, reply any) error {
	content, err := io.ReadAll(resp.Body)
	if err != nil {
		return err
	}
	refusal := &api.Error{}
	if resp.StatusCode >= http.StatusBadRequest {
		reply = refusal
	}
	switch err := json.Unmarshal(content, reply); {
	case err != nil:
		return fmt.Errorf("the answer (%s) is not labagent's: %w", resp.Status, err)
	case resp.StatusCode == http.StatusBadRequest:
		return badInput{refusal}
	case resp.StatusCode > http.StatusBadRequest:
		return refusal
	}
	return nil
}

// tell sends a request, and prints its reply's message or, under --json, all of it.
func (p *program) tell(ctx context.Context, method, path string, body any) error {
	var reply json.RawMessage
	if err := p.request(ctx, method, path, body, &reply); err != nil {
		return err
	}
	var said api.Message
	if err := json.Unmarshal(reply, &said); err != nil {
		return err
	}
	return p.print(reply, "%s", said.Message)
}

func campaignPath(name string) string { return "/campaigns/" + url.PathEscape(name) }

// runPath returns the path of the run that the arguments CAMPAIGN RUN name.
func runPath(args []string) (string, error) {
	id, err := parseID("a run", args[1])
	return fmt.Sprintf("%s/runs/%d", campaignPath(args[0]), id), err
}

func (p *program) optimizerInfo(ctx context.Context, campaign string) (info api.Info, err error) {
	err = p.request(ctx, http.MethodGet, campaignPath(campaign)+"/optimizer/info", nil, &info)
	return info, err
}
