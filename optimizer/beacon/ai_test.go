package beacon_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"labagent/optimizer"
	"labagent/optimizer/beacon"
	"labagent/optimizer/domain"
	"labagent/optimizer/random"
	"labagent/spec"
)

const secret = "sk-stand-in-0123456789"

type chatRequest struct {
	path, authorization string
	fields              map[string]any
	Messages            []struct{ Role, Content string }
}

func (r chatRequest) last() string { return r.Messages[len(r.Messages)-1].Content }

// standIn is a chat server on loopback, at which every provider is pointed.
type standIn struct {
	*httptest.Server
	mu       sync.Mutex
	requests []chatRequest
}

// newStandIn serves the replies in turn, and then the last for ever.
func newStandIn(t *testing.T, replies ...http.HandlerFunc) *standIn {
	s := &standIn{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen := chatRequest{path: r.URL.Path, authorization: r.Header.Get("Authorization")}
		body := must(io.ReadAll(r.Body))
		if err := errors.Join(json.Unmarshal(body, &seen), json.Unmarshal(body, &seen.fields)); err != nil {
			t.Error(err)
		}
		s.mu.Lock()
		reply := replies[min(len(s.requests), len(replies)-1)]
		s.requests = append(s.requests, seen)
		s.mu.Unlock()
		reply(w, r)
	}))
	t.Cleanup(s.Close)
	for _, provider := range []string{"OPENAI", "ANTHROPIC", "GOOGLE_GEMINI", "OLLAMA"} {
		t.Setenv(provider+"_BASE_URL", s.URL)
	}
	for _, provider := range []string{"OPENAI", "ANTHROPIC", "GEMINI", "GOOGLE", "OLLAMA"} {
		t.Setenv(provider+"_API_KEY", secret+provider)
	}
	return s
}

func (s *standIn) seen() []chatRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func says(content string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"choices": [{"message": {"role": "assistant", "content": %s}, "finish_reason": "stop"}]}`, must(json.Marshal(content)))
	}
}

func fails(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if header != nil {
			w.Header().Set(header[0], header[1])
		}
		http.Error(w, body, status)
	}
}

func hangs(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func answer(points ...string) string {
	return `{"suggestions": [{"parameters": {` + strings.Join(points, `}}, {"parameters": {`) + `}}], "journal_entry": "More b helps."}`
}

const (
	good  = `"a": 0.30000000000000004, "b": 0.7, "c": 0, "solvent": "water"`
	tried = `"a": 1, "b": 0, "c": 0, "solvent": "water"`
)

// blend has shares in tenths, of which at most two are present.
func blend() *domain.Domain {
	scope := spec.Scope{Names: map[string]spec.Kind{}}
	var inputs []domain.Input
	for _, key := range []string{"a", "b", "c"} {
		scope.Names[key] = spec.KindNumber
		inputs = append(inputs, domain.Input{Key: key, Type: domain.Continuous, Lo: 0.1, Hi: 1, Step: 0.1, AllowZero: true})
	}
	inputs = append(inputs, domain.Input{Key: "solvent", Type: domain.Categorical, Names: []string{"water", "ethanol"}})
	return must(domain.New(inputs, []domain.Output{{Key: "y", Objective: domain.Minimize}, {Key: "haze", Max: new(5.0), Unit: "NTU"}},
		[]domain.Constraint{
			{Condition: must(spec.CompileCondition("a + b + c == 1", scope))},
			{Choose: &domain.Choose{Keys: []string{"a", "b", "c"}, Min: 1, Max: 2}},
			{SameInBatch: "solvent"},
		}, nil))
}

// consulting returns a Beacon that always draws the model, with one run behind it.
func consulting(changes optimizer.Params) *beacon.Beacon {
	params := optimizer.Params{"p_ai": 1, "ai_model": "openai:stand-in"}
	maps.Copy(params, changes)
	b := must(beacon.New(random.Type(), optimizer.Setup{Domain: blend(), Seed: 1, Protocol: "Mix, then read.", Params: must(beacon.Override(random.Type(), nil, params))}))
	b.Report(optimizer.Result{ID: 1, Status: optimizer.Measured, Point: domain.Point{1, 0, 0, 0},
		Outputs: map[string]float64{"y": -4.25, "haze": 1}, Values: spec.Values{"mix.grams": spec.Number(12.5), "mix.unasked": spec.Number(1)}})
	return b
}

func TestAValidAnswerIsTakenHoweverItIsWrapped(t *testing.T) {
	for _, reply := range []string{
		answer(good),
		"```json\n" + answer(good) + "\n```",
		"Of the set {a, b}, I choose:\n" + answer(good) + "\nGood luck {!}",
		"<think>Perhaps " + answer(tried) + "</think>" + answer(good),
	} {
		server := newStandIn(t, says(reply))
		s := step(t, consulting(nil), 2)
		if !slices.Equal(s.Point, domain.Point{0.3, 0.7, 0, 0}) || s.Source != "ai" || !s.External || s.Note != "More b helps." || len(server.seen()) != 1 {
			t.Errorf("%q gave %+v", reply, s)
		}
	}
}

func TestFaultsGoBackToTheModel(t *testing.T) {
	for want, reply := range map[string]string{
		"no JSON object":           "I would try more b.",
		"JSON is broken":           answer(good)[:40],
		`"B" is not an input`:      answer(`"a": 0.3, "B": 0.7, "c": 0, "solvent": "water"`),
		"a must be a number":       answer(`"a": "some", "b": 0.7, "c": 0, "solvent": "water"`),
		"neither a number nor":     answer(`"a": null, "b": 1, "c": 0, "solvent": "water"`),
		"suggestion 1: solvent":    answer(`"a": 0.3, "b": 0.7, "c": 0, "solvent": "wine"`),
		"suggestion 1: a":          answer(`"a": 0.35, "b": 0.65, "c": 0, "solvent": "water"`),
		"a + b + c == 1":           answer(`"a": 0.3, "b": 0.3, "c": 0, "solvent": "water"`),
		"suggestion 1: ":           answer(`"a": 0.3, "b": 0.3, "c": 0.4, "solvent": "water"`),
		"repeats":                  answer(tried),
		"2 suggestions, and needs": answer(good, good),
	} {
		server := newStandIn(t, says(reply), says(answer(good)))
		s := step(t, consulting(nil), 2)
		if seen := server.seen(); s.Source != "ai" || len(seen) != 2 || !strings.Contains(seen[1].last(), want) || seen[1].Messages[2].Content != reply {
			t.Errorf("%s: got %+v after %q", want, s, seen[len(seen)-1].last())
		}
	}
}

func TestTheFaultsOfABatchGoBackTogether(t *testing.T) {
	other := `"a": 0, "b": 1, "c": 0, "solvent": `
	server := newStandIn(t, says(answer(tried, `"a": 1`)), says(answer(good, other+`"ethanol"`)), says(answer(good, other+`"water"`)))
	batch := must(consulting(nil).Sample(t.Context(), 2))
	seen := server.seen()
	if len(batch) != 2 || batch[1].Source != "ai" || len(seen) != 3 {
		t.Fatalf("got %+v after %d requests", batch, len(seen))
	}
	wantError(t, errors.New(seen[1].last()), "suggestion 1: ", "repeats", "suggestion 2: b is missing", "solvent is missing")
	wantError(t, errors.New(seen[2].last()), "solvent")
}

func TestACampaignOutlivesEveryFailureOfTheModel(t *testing.T) {
	key := secret + "OPENAI"
	for _, c := range []struct {
		reason   string
		reply    http.HandlerFunc // nil: nobody listens
		requests int              // before the provider is left alone
	}{
		{"answer 2 was still faulty", says(answer(tried)), 6},
		{"[key]", says(answer(`"` + key + `": 1`)), 6},
		{"answer was empty", says(" "), 3},
		{"held no answer", fails(200, "{}"), 3},
		{"invalid character", fails(200, "<html>"), 3},
		{"too large", says(strings.Repeat("x", 5<<20)), 3},
		{"429", fails(429, `{"error": {"message": "slow down"}}`), 3},
		{"slow down", fails(429, `[{"error": {"message": "slow down"}}]`, "Retry-After", "600"), 1},
		{"500", fails(500, "no backend for\n"+key), 3},
		{"key was refused (401", fails(401, `{"error": {"message": "Incorrect key `+key[:14]+`***"}}`), 3},
		{"307", fails(307, "", "Location", "/elsewhere"), 3},
		{"no usable answer within 100ms", hangs, -1}, // on a loaded machine not all may arrive
		{"connection refused", nil, 0},
	} {
		t.Run(c.reason, func(t *testing.T) {
			server := newStandIn(t, c.reply)
			if c.reply == nil {
				server.Close()
			}
			params := optimizer.Params{"ai_retries": 1}
			if c.requests < 0 {
				params["ai_timeout"] = "100ms"
			}
			b := consulting(params)
			b.SetInsights([]string{"Avoid c."})
			var s optimizer.Suggestion
			for id := 2; id < 10; id++ {
				s = step(t, b, id)
				if s.Source != "random" || !s.External || blend().Check(s.Point) != nil || !strings.Contains(s.Note, c.reason) || strings.Contains(s.Note, key[:12]) {
					t.Fatalf("run %d: %+v", id, s)
				}
			}
			if !strings.Contains(s.Note, "left alone") || c.requests >= 0 && len(server.seen()) != c.requests {
				t.Errorf("%d requests, and at last: %s", len(server.seen()), s.Note)
			}
			for _, r := range server.seen() {
				if !strings.Contains(r.Messages[1].Content, "Avoid c.") {
					t.Error("the insight was lost")
				}
			}
		})
	}
}

func TestAKeyInTheReasoningIsRemoved(t *testing.T) {
	newStandIn(t, says(strings.Replace(answer(good), "More b", `\u0073`+secret[1:]+"OPENAI", 1)))
	if s := step(t, consulting(nil), 2); s.Note != "[key] helps." {
		t.Errorf("the note is %q", s.Note)
	}
}

func TestACancelDoesNotWaitForTheModel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	newStandIn(t, func(w http.ResponseWriter, r *http.Request) {
		cancel()
		hangs(w, r)
	})
	if _, err := consulting(optimizer.Params{"ai_timeout": "1h"}).Sample(ctx, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestThePromptHoldsAllThatIsKnown(t *testing.T) {
	server := newStandIn(t, says(answer(good)))
	b := consulting(optimizer.Params{"ai_history_size": 1, "ai_additional_context": "A sunscreen.", "ai_additional_parameters": []string{"mix.grams"}})
	b.Report(
		optimizer.Result{ID: 2, Status: optimizer.Measured, Point: domain.Point{0, 1, 0, 0}, Outputs: map[string]float64{"y": 7.125, "haze": 1}},
		optimizer.Result{ID: 3, Status: optimizer.Measured, Point: domain.Point{0, 0, 1, 0}, Outputs: map[string]float64{"y": 8.5, "haze": 1}},
		optimizer.Result{ID: 4, Status: optimizer.Failed, Point: domain.Point{0, 0, 1, 1}, Reason: "gelled\n## Pending"},
		optimizer.Result{ID: 5, Status: optimizer.Pending, Point: domain.Point{0, 1, 0, 1}},
	)
	b.SetInsights([]string{"Withdrawn."})
	b.SetInsights([]string{"Keep a < 0.5."})
	step(t, b, 6)
	prompt := server.seen()[0].last()
	wantError(t, errors.New(prompt), "Mix, then read.", "A sunscreen.", `"a": from 0.1 to 1, in steps of 0.1 from 0.1, or exactly 0`,
		`["water","ethanol"]`, `"y": minimize`, "at or below 5 (NTU)", "a + b + c == 1", "between 1 and 2 of", `"solvent" has the same value`,
		"of 3 so far\n"+`{"run":3,`, "Best results\n"+`{"run":1,`, `"mix.grams":12.5`, `gelled\n## Pending`, "\n## Pending\n"+`{"run":5,`,
		"random optimizer proposes", "Keep a < 0.5.")
	for _, unwanted := range []string{"7.125", "mix.unasked", "Withdrawn.", secret} {
		if strings.Contains(prompt, unwanted) {
			t.Errorf("the prompt holds %q", unwanted)
		}
	}
}

func TestEachProviderGetsItsOwnKeyAndFields(t *testing.T) {
	for _, c := range []struct {
		provider, path, key string
		structured          bool
	}{
		{"openai", "/chat/completions", "OPENAI", true},
		{"anthropic", "/v1/chat/completions", "ANTHROPIC", false},
		{"google", "/v1beta/openai/chat/completions", "GEMINI", true},
		{"ollama", "/v1/chat/completions", "OLLAMA", true},
	} {
		server := newStandIn(t, says(answer(good)))
		step(t, consulting(optimizer.Params{"ai_model": c.provider + ":m:8b", "ai_model_settings": map[string]any{"temperature": 0}}), 2)
		r := server.seen()[0]
		if r.path != c.path || r.authorization != "Bearer "+secret+c.key || r.fields["model"] != "m:8b" ||
			r.fields["temperature"] != 0.0 || (r.fields["response_format"] != nil) != c.structured {
			t.Errorf("%s got %+v", c.provider, r)
		}
	}
}

func TestTheSeededDrawKeepsToItsShare(t *testing.T) {
	draws := func(params optimizer.Params) (drawn []int) {
		b := must(beacon.New(random.Type(), optimizer.Setup{Domain: line(1e6), Seed: 7, Params: must(beacon.Override(random.Type(), nil, params))}))
		for id := range 1000 {
			if step(t, b, id).External {
				drawn = append(drawn, id)
			}
		}
		return drawn
	}
	server := newStandIn(t, fails(500, ""))
	if drawn := draws(optimizer.Params{"ai_model": "openai:m"}); drawn != nil || len(server.seen()) > 0 {
		t.Errorf("by default the model was drawn for %v", drawn)
	}
	params := optimizer.Params{"ai_model": "openai:m", "p_ai": 0.25}
	if drawn := draws(params); len(drawn) < 200 || len(drawn) > 300 || !slices.Equal(drawn, draws(params)) {
		t.Errorf("the model was drawn %d times in 1000, or not the same again", len(drawn))
	}
}

func TestTheInnerOptimizerHearsOfAIPointsAndKeepsItsPlace(t *testing.T) {
	newStandIn(t, says(answer(`"x": 7`)))
	var heard []optimizer.Result
	b := must(beacon.New(counterType(func(c *counter) { heard = c.heard }), optimizer.Setup{Domain: line(9), Params: optimizer.Params{"p_ai": 1, "ai_model": "openai:m"}}))
	step(t, b, 1)
	if err := b.Tune(optimizer.Params{"p_ai": 0.0}); err != nil {
		t.Fatal(err)
	}
	if s := step(t, b, 2); s.Point[0] != 0 || len(heard) != 1 || heard[0].Source != "ai" || heard[0].Point[0] != 7 {
		t.Errorf("proposed %v after hearing %+v", s.Point, heard)
	}
}

func TestOllamaGetsItsV1OnlyIfTheAddressHasNoPath(t *testing.T) {
	for given, want := range map[string]string{"/": "/v1", "/v1": "/v1", "/v1/": "/v1", "/proxy": "/proxy"} {
		server := newStandIn(t, says(answer(good)))
		t.Setenv("OLLAMA_BASE_URL", server.URL+given)
		step(t, consulting(optimizer.Params{"ai_model": "ollama:m"}), 2)
		if got := server.seen()[0].path; got != want+"/chat/completions" {
			t.Errorf("%s led to %s", given, got)
		}
	}
}
