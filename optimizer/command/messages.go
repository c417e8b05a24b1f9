package command

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// setupMessage begins a campaign. Its inputs and outputs use a bench file's names.
type setupMessage struct {
	Type    string `json:"type"`
	Seed    uint64 `json:"seed"`
	Options any    `json:"options"`
	domain.Description
	Linear     []domain.Linear   `json:"linear"`
	Choose     []domain.Choose   `json:"choose"`
	Candidates []spec.Values     `json:"candidates"`
	Formulas   map[string]string `json:"formulas,omitempty"`
}

func newSetup(s optimizer.Setup) setupMessage {
	d := s.Domain
	m := setupMessage{Type: "setup", Seed: s.Seed, Options: s.Params["options"],
		Description: d.Describe(), Linear: append([]domain.Linear{}, d.Linear...), Choose: []domain.Choose{}, Candidates: []spec.Values{},
		Formulas: map[string]string{}}
	for _, c := range d.Constraints {
		if c.Choose != nil {
			m.Choose = append(m.Choose, *c.Choose)
		}
	}
	for _, p := range d.Candidates {
		m.Candidates = append(m.Candidates, d.Values(p))
	}
	for key, f := range s.Knowledge.Formulas {
		m.Formulas[key] = f.Canonical() // the source may still name constants
	}
	return m
}

type reportMessage struct {
	Type    string   `json:"type"`
	Results []result `json:"results"`
}

type result struct {
	ID       int                `json:"id"`
	Status   optimizer.Status   `json:"status"`
	Inputs   spec.Values        `json:"inputs"`
	Actual   spec.Values        `json:"actual,omitempty"`
	Outputs  map[string]float64 `json:"outputs"`
	Readings map[string]float64 `json:"readings,omitempty"`
	Bounds   spec.Values        `json:"bounds,omitempty"`
	SD       map[string]float64 `json:"sd,omitempty"`
	Values   spec.Values        `json:"values,omitempty"`
	Source   string             `json:"source,omitempty"`
	Reason   string             `json:"reason,omitempty"`
}

func newResult(d *domain.Domain, r optimizer.Result) result {
	m := result{ID: r.ID, Status: r.Status, Inputs: d.Values(r.Point), Outputs: r.Outputs,
		Readings: r.Readings, Bounds: r.Bounds, SD: r.SD, Values: r.Values, Source: r.Source, Reason: r.Reason}
	if r.Actual != nil {
		m.Actual = d.Values(r.Actual)
	}
	if r.Outputs == nil {
		m.Outputs = map[string]float64{}
	}
	return m
}

type sampleMessage struct {
	Type  string `json:"type"`
	Count int    `json:"count"`
}

// parseReply reads the answer to a sample. An empty list means that no point is left.
func parseReply(d *domain.Domain, line []byte) ([]optimizer.Suggestion, error) {
	var reply struct {
		Suggestions []struct {
			Parameters spec.Values                     `json:"parameters"`
			Predicted  map[string]optimizer.Prediction `json:"predicted"`
			Note       string                          `json:"note"`
			Replicate  bool                            `json:"replicate"`
		} `json:"suggestions"`
		Error string `json:"error"`
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&reply); {
	case err != nil:
		return nil, fmt.Errorf("%.100q is no answer (%w); print anything else to standard error", line, err)
	case reply.Error != "":
		return nil, fmt.Errorf("%.1000s", reply.Error)
	case reply.Suggestions == nil:
		return nil, errors.New(`the answer has neither "suggestions" nor "error"`)
	case len(reply.Suggestions) == 0:
		return nil, optimizer.ErrExhausted
	}
	var batch []optimizer.Suggestion
	for i, s := range reply.Suggestions {
		p, err := d.Point(s.Parameters)
		if err != nil {
			return nil, fmt.Errorf("suggestion %d: %w", i+1, err)
		}
		batch = append(batch, optimizer.Suggestion{Point: p, Predicted: s.Predicted, Note: s.Note, Replicate: s.Replicate})
	}
	return batch, nil
}
