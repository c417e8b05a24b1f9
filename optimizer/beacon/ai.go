package beacon

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"labagent/optimizer"
	"labagent/spec"
)

// sourceAI is the Source of a point that the language model chose.
const sourceAI = "ai"

// sampleAI lets the model improve on the inner optimizer's proposal, which
// stands if the model fails in any way.
func (b *Beacon) sampleAI(ctx context.Context, n int) ([]optimizer.Suggestion, error) {
	before := b.inner.state
	proposal, err := b.sampleInner(ctx, n)
	if err != nil {
		return nil, err
	}
	batch, err := b.askModel(ctx, proposal)
	if err != nil && ctx.Err() == nil {
		for i, s := range proposal {
			proposal[i].Note = strings.TrimSpace(fmt.Sprintf("Fell back to %s: %v. %s", s.Source, err, s.Note))
			proposal[i].External = true
		}
		return proposal, nil
	}
	if !bytes.Equal(before, b.inner.state) { // it must not count on a proposal that was never run
		b.inner.state = before
		_ = b.inner.release()
	}
	if err != nil {
		return nil, ctx.Err()
	}
	return batch, nil
}

// askModel asks the model for as many points as the proposal has. Its error is
// fit for the journal.
func (b *Beacon) askModel(ctx context.Context, proposal []optimizer.Suggestion) ([]optimizer.Suggestion, error) {
	params := b.setup.Params
	model := params.Text(keyModel)
	if time.Now().Before(b.backoff.until) {
		return nil, fmt.Errorf("%s is left alone until %s, after: %s", model, b.backoff.until.Format("15:04:05 MST"), b.backoff.cause)
	}
	settings, _ := params[keySettings].(map[string]any)
	c, err := newChat(model, settings, answerSchema(b.setup.Domain))
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, params.Duration(keyTimeout))
	defer cancel()
	batch, err := b.askUntilValid(limited, c, proposal)
	switch {
	case err == nil:
		b.backoff = backoff{}
		return batch, nil
	case ctx.Err() != nil:
		return nil, ctx.Err() // not the provider's fault
	case limited.Err() != nil:
		err = fmt.Errorf("no usable answer within %s", params.Text(keyTimeout))
	}
	cause := clip(strings.Join(strings.Fields(c.redact(err.Error())), " "), 500)
	b.backoff.failed(time.Now(), cause, c.retryAfter)
	return nil, fmt.Errorf("%s failed: %s", model, cause)
}

// askUntilValid sends the prompt, then each answer's faults, until an answer passes.
func (b *Beacon) askUntilValid(ctx context.Context, c *chat, proposal []optimizer.Suggestion) ([]optimizer.Suggestion, error) {
	message := b.prompt(proposal)
	for attempt := 1; ; attempt++ {
		reply, err := c.send(ctx, message)
		if err != nil {
			return nil, err
		}
		batch, reasoning, faults := b.read(reply, len(proposal))
		if faults == nil {
			for i := range batch {
				batch[i].Note, batch[i].External = clip(c.redact(reasoning), 4000), true
			}
			return batch, nil
		}
		if attempt > b.setup.Params.Int(keyRetries) {
			return nil, fmt.Errorf("answer %d was still faulty: %w", attempt, faults)
		}
		message = fmt.Sprintf("That answer cannot be run:\n%s\nSend the whole answer again, corrected, as one JSON object.", clip(faults.Error(), 8000))
	}
}

// answer is what the model is asked to write.
type answer struct {
	Suggestions []struct {
		Parameters spec.Values `json:"parameters"`
	} `json:"suggestions"`
	JournalEntry string `json:"journal_entry"`
}

// parseAnswer finds the JSON object in a reply, past any thinking, prose or fence.
func parseAnswer(reply string) (a answer, err error) {
	if _, after, ok := strings.Cut(reply, "</think>"); ok {
		reply = after
	}
	start := regexp.MustCompile(`\{\s*"(suggestions|journal_entry)"`).FindStringIndex(reply)
	if start == nil {
		return a, errors.New(`it holds no JSON object that begins with "suggestions" or "journal_entry"`)
	}
	if err := json.NewDecoder(strings.NewReader(reply[start[0]:])).Decode(&a); err != nil {
		return a, fmt.Errorf("its JSON is broken: %w", err)
	}
	return a, nil
}

// read returns the n points of a reply and its reasoning, or all of its faults.
func (b *Beacon) read(reply string, n int) (batch []optimizer.Suggestion, reasoning string, err error) {
	a, err := parseAnswer(reply)
	if err != nil {
		return nil, "", err
	}
	var miscount error
	if len(a.Suggestions) != n {
		miscount = fmt.Errorf("it has %d suggestions, and needs exactly %d", len(a.Suggestions), n)
	}
	batch, unread := make([]optimizer.Suggestion, min(n, len(a.Suggestions))), map[int]error{}
	for i := range batch {
		batch[i].Point, unread[i] = b.setup.Domain.Point(a.Suggestions[i].Parameters)
	}
	batch, err = b.check(batch, sourceAI, unread)
	return batch, cmp.Or(strings.TrimSpace(a.JournalEntry), "The model gave no reasoning."), errors.Join(miscount, err)
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}

// backoff keeps Beacon away from a provider that keeps failing, or asks for a pause.
type backoff struct {
	failures int // in a row
	until    time.Time
	cause    string
}

const (
	failuresBeforePause = 3
	firstPause          = 5 * time.Minute // doubled by each further failure
	longestPause        = 2 * time.Hour
)

func (b *backoff) failed(now time.Time, cause string, asked time.Duration) {
	b.failures++
	if beyond := b.failures - failuresBeforePause; beyond >= 0 {
		asked = max(asked, firstPause<<min(beyond, 8))
	}
	b.until, b.cause = now.Add(min(asked, longestPause)), cause
}
