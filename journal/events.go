package journal

import (
	"encoding/json"
	"time"

	"labagent/spec"
)

// EventKind says what happened, and so which field of [Data] is set.
type EventKind string

// The kinds of event.
const (
	AgentStarted     EventKind = "agent_started"     // Text: the version
	CampaignTerms    EventKind = "campaign_terms"    // Terms: started, or resumed on other terms
	ChangeAccepted   EventKind = "accepted"          // Accepted; the terms that have the changes follow
	SourcesRead      EventKind = "learned"           // Terms, now with Learned; Text: what was read and matched
	CampaignChanged  EventKind = "campaign_status"   // Status, Text: the reason
	ParamsChanged    EventKind = "params"            // Params: the changes
	InsightAdded     EventKind = "insight"           // Text
	InsightWithdrawn EventKind = "insight_withdrawn" // Text
	Sampled          EventKind = "sample"            // Sample
	Noted            EventKind = "note"              // Text: the optimizer's word on a run
	Remarked         EventKind = "remark"            // Text: a person's word on a run
	RunChanged       EventKind = "run"               // State
	RunBegan         EventKind = "begin"             // earlier tasks of the run no longer count
	Intent           EventKind = "intent"            // Text: the action; Values: what will be sent
	TaskDone         EventKind = "result"            // Values, Exchanges
	TaskFailed       EventKind = "task_failed"       // Text: the cause; Exchanges
	Resolved         EventKind = "resolved"          // Text: the decision
	Uploaded         EventKind = "upload"            // Text: the file; Upload
	RowEntered       EventKind = "row"               // Text: the file and the row; Values
	Refilled         EventKind = "refill"            // Text
	Identified       EventKind = "identified"        // Task: the device; Text: who answered; Values: the port
	Tripped          EventKind = "trip"              // Text: the cause
	LatchReset       EventKind = "reset"
	JobBegan         EventKind = "job_began" // Job
	JobEnded         EventKind = "job_ended" // Job
)

// Event is one line of the journal's history. Seq gives the order: the time
// of day can jump on a computer without a clock battery.
type Event struct {
	Seq      int64     `json:"seq"`
	At       time.Time `json:"at"`
	Kind     EventKind `json:"kind"`
	Campaign string    `json:"campaign,omitempty"`
	Run      int       `json:"run,omitempty"`
	Task     string    `json:"task,omitempty"`
	Data
}

// Data is what an event has to say.
type Data struct {
	Text      string                     `json:"text,omitempty"`
	Status    CampaignStatus             `json:"status,omitempty"`
	Terms     *Terms                     `json:"terms,omitempty"`
	Accepted  *Acceptance                `json:"accepted,omitempty"`
	Params    map[string]json.RawMessage `json:"params,omitempty"`
	Sample    *Sample                    `json:"sample,omitempty"`
	Upload    *Upload                    `json:"upload,omitempty"`
	State     *State                     `json:"state,omitempty"`
	Job       *Job                       `json:"job,omitempty"`
	Values    spec.Values                `json:"values,omitempty"`
	Exchanges []Exchange                 `json:"exchanges,omitempty"`
	Omitted   int                        `json:"exchanges_omitted,omitempty"`
}

// Sample records one call of the optimizer.
type Sample struct {
	// AsOf is the last event that the optimizer had heard of.
	AsOf  int64 `json:"as_of"`
	Asked int   `json:"asked"`
	Runs  []int `json:"runs"`
	// External marks a sample that rested on a language model or a program,
	// and State is the optimizer's state after such a sample.
	External bool            `json:"external,omitempty"`
	State    json.RawMessage `json:"optimizer_state,omitempty"`
}

// Upload records which run each row of a table of results was of, whether or
// not the run took it. A large table has several, with one digest.
type Upload struct {
	Digest string        `json:"digest"` // of the file's name and content
	Rows   []UploadedRow `json:"rows"`
}

// UploadedRow is one row of an [Upload].
type UploadedRow struct {
	Run    int         `json:"run"`
	Values spec.Values `json:"values"`
}

// Exchange is a request and its reply, with unprintable bytes escaped as in Go.
type Exchange struct {
	At       time.Time `json:"at"`
	Port     string    `json:"port"`
	Sent     string    `json:"sent"`
	Received string    `json:"received"`
	Error    string    `json:"error,omitempty"`
}
