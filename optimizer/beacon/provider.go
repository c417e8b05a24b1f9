package beacon

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	openai "github.com/sashabaranov/go-openai"

	"labagent/hal"
)

// provider is an OpenAI-compatible chat endpoint. Its address and its key come
// from the environment alone, so that no parameter can send a key elsewhere.
type provider struct {
	base    string
	baseVar string // replaces base, in the form that the provider's own tools take
	path    string // from the base to the compatible API
	bare    string // the path, if the base has none
	keyVars []string
	keyless bool
	// structured says that the endpoint honours response_format. Anthropic's
	// ignores it, so the prompt always spells the format out too.
	structured bool
}

func providers() map[string]provider {
	return map[string]provider{
		"openai": {base: "https://api.openai.com/v1", baseVar: "OPENAI_BASE_URL",
			keyVars: []string{"OPENAI_API_KEY"}, structured: true},
		"anthropic": {base: "https://api.anthropic.com", baseVar: "ANTHROPIC_BASE_URL", path: "/v1",
			keyVars: []string{"ANTHROPIC_API_KEY"}},
		"google": {base: "https://generativelanguage.googleapis.com", baseVar: "GOOGLE_GEMINI_BASE_URL", path: "/v1beta/openai",
			keyVars: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}, structured: true},
		"ollama": {base: "http://localhost:11434", baseVar: "OLLAMA_BASE_URL", bare: "/v1",
			keyVars: []string{"OLLAMA_API_KEY"}, keyless: true, structured: true},
	}
}

func checkModel(value any) error {
	prefix, name, _ := strings.Cut(fmt.Sprint(value), ":")
	if _, ok := providers()[prefix]; !ok || name == "" {
		return errors.New("expected provider:name, where the provider is openai, anthropic, google or ollama")
	}
	return nil
}

// checkSettings admits only request fields that shape the answer.
func checkSettings(value any) error {
	known := []string{"temperature", "top_p", "top_k", "seed", "max_tokens", "max_completion_tokens",
		"frequency_penalty", "presence_penalty", "reasoning_effort", "verbosity", "response_format"}
	settings, ok := value.(map[string]any)
	if !ok {
		return errors.New("expected a map, such as {temperature: 0.3}")
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if !slices.Contains(known, key) {
			return fmt.Errorf("unknown setting %.60q; known: %s", key, strings.Join(known, ", "))
		}
	}
	return nil
}

// maxReply bounds what is read of a provider's response.
const maxReply = 4 << 20

// chat is one conversation with a model.
type chat struct {
	client   *openai.Client
	request  openai.ChatCompletionRequest
	settings map[string]any
	key      string
	// retryAfter is how long the provider last asked to be left alone.
	retryAfter time.Duration
}

// newChat begins a conversation whose answers should follow the JSON schema.
func newChat(model string, settings map[string]any, schema json.Marshaler) (*chat, error) {
	prefix, name, _ := strings.Cut(model, ":")
	p := providers()[prefix]
	c := &chat{settings: settings, request: openai.ChatCompletionRequest{Model: name}}
	for _, variable := range p.keyVars {
		c.key = cmp.Or(c.key, strings.TrimSpace(os.Getenv(variable)))
	}
	elsewhere := os.Getenv(p.baseVar)
	if c.key == "" && !p.keyless && elsewhere == "" {
		return nil, fmt.Errorf("%s is not set", p.keyVars[0])
	}
	config := openai.DefaultConfig(c.key)
	config.BaseURL = strings.TrimSuffix(strings.TrimRight(cmp.Or(elsewhere, p.base), "/"), p.path) + p.path
	if base, err := url.Parse(config.BaseURL); err == nil && base.Path == "" {
		config.BaseURL += p.bare
	}
	config.HTTPClient = c
	c.client = openai.NewClientWithConfig(config)
	if p.structured {
		c.request.ResponseFormat = &openai.ChatCompletionResponseFormat{
			Type:       openai.ChatCompletionResponseFormatTypeJSONSchema,
			JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{Name: "experiments", Schema: schema},
		}
	}
	c.add(openai.ChatMessageRoleSystem, instructions)
	return c, nil
}

func (c *chat) add(role, text string) {
	c.request.Messages = append(c.request.Messages, openai.ChatCompletionMessage{Role: role, Content: text})
}

// send adds a message to the conversation, and returns the model's reply.
func (c *chat) send(ctx context.Context, text string) (string, error) {
	c.add(openai.ChatMessageRoleUser, text)
	response, err := c.client.CreateChatCompletion(ctx, c.request)
	if err != nil {
		return "", withoutAddress(err)
	}
	if len(response.Choices) == 0 {
		return "", errors.New("the response held no answer")
	}
	choice := response.Choices[0]
	reply := c.redact(choice.Message.Content)
	if strings.TrimSpace(reply) == "" {
		return "", fmt.Errorf("the answer was empty (finish reason %q)", choice.FinishReason)
	}
	c.add(openai.ChatMessageRoleAssistant, reply)
	return reply, nil
}

// withoutAddress drops the URL from an error: a proxy's may hold a secret.
func withoutAddress(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return hal.ExplainLookup(failed.Err)
	}
	return err
}

// redact removes the key from text that came from the provider.
func (c *chat) redact(text string) string {
	if len(c.key) < 8 { // a placeholder for a local server, such as "x" or "ollama"
		return text
	}
	return strings.ReplaceAll(text, c.key, "[key]")
}

// Do is the client's transport. It adds the user's settings itself, because the
// client's request type would drop a temperature of 0.
func (c *chat) Do(request *http.Request) (*http.Response, error) {
	var fields map[string]any
	if err := json.NewDecoder(request.Body).Decode(&fields); err != nil {
		return nil, err
	}
	maps.Copy(fields, c.settings)
	body, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	request.Body, request.GetBody, request.ContentLength = io.NopCloser(bytes.NewReader(body)), nil, int64(len(body))
	request.Close = true // samples are minutes apart

	// A bare transport follows no redirect, so the key goes to one address only.
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		response.Body.Close() // unread: a refusal may quote part of the key
		return nil, fmt.Errorf("the key was refused (%d %s)", code, http.StatusText(code))
	case code/100 == 3:
		response.Body.Close()
		return nil, fmt.Errorf("the address redirects (%d); set the final one", code)
	}
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32); err == nil {
		c.retryAfter = time.Duration(seconds) * time.Second
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxReply)
	return response, nil
}
