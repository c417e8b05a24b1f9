package journal

import (
	"encoding/json"
	"fmt"

	"labagent/spec"
)

// Learned says what a campaign read of the sources in its learn_from. The copy
// stays as it is, whatever becomes of them.
type Learned struct {
	From []string `json:"from"`
	// Tables holds a digest of each source that is a table.
	Tables map[string]string `json:"tables,omitempty"`
	// Lessons names the parts that hold a [Lesson] for each source.
	Lessons string `json:"lessons"`
}

// Lesson is the runs of one source, in the keys of the campaign that learns from it.
type Lesson struct {
	Name string       `json:"name"`
	Runs []EarlierRun `json:"runs"`
}

// EarlierRun is one run of a [Lesson].
type EarlierRun struct {
	ID int `json:"id"` // in its own campaign, or its row in a table
	// Inputs lacks those that the source did not have.
	Inputs   spec.Values        `json:"inputs"`
	Actual   spec.Values        `json:"measured_inputs,omitempty"`
	Outputs  map[string]float64 `json:"outputs,omitempty"`
	Readings map[string]float64 `json:"readings,omitempty"`
	Bounds   spec.Values        `json:"bounds,omitempty"`
	SD       map[string]float64 `json:"sd,omitempty"`
	// Failed marks a bad condition.
	Failed bool   `json:"failed,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// LessonParts returns the parts that hold some lessons, and their name.
func LessonParts(lessons []Lesson) (name string, parts []Part, err error) {
	data, err := json.Marshal(lessons)
	name, parts = split(data)
	return name, parts, err
}

// Lessons returns what a campaign had learned under some terms, which may be nothing.
func (r *Reader) Lessons(terms Terms) (lessons []Lesson, err error) {
	if terms.Learned == nil {
		return nil, nil
	}
	data, err := r.join(terms.Learned.Lessons)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &lessons); err != nil {
		return nil, r.damaged(fmt.Errorf("the copy of %v: %w", terms.Learned.From, err))
	}
	return lessons, nil
}
