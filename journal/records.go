package journal

import (
	"cmp"
	"encoding/json"
	"maps"
	"time"

	"labagent/spec"
)

// CampaignStatus is where a campaign stands.
type CampaignStatus string

// The statuses of a campaign.
const (
	CampaignCreated   CampaignStatus = "CREATED"
	CampaignRunning   CampaignStatus = "RUNNING"
	CampaignSuspended CampaignStatus = "SUSPENDED"
	CampaignCompleted CampaignStatus = "COMPLETED"
	CampaignCancelled CampaignStatus = "CANCELLED"
	CampaignFailed    CampaignStatus = "FAILED"
)

// Ended reports whether the campaign will do no more unless it is resumed.
func (s CampaignStatus) Ended() bool {
	return s == CampaignCompleted || s == CampaignCancelled || s == CampaignFailed
}

// Campaign is the present state of a campaign.
type Campaign struct {
	Name     string         `json:"-"`
	Protocol string         `json:"-"`
	Status   CampaignStatus `json:"-"`
	Reason   string         `json:"-"` // why it is suspended, or why it ended
	Terms    Terms          `json:"terms"`
	// Meaning is all that decides what the results mean, as it was at the start or was last accepted.
	Meaning  map[string]string `json:"meaning"`
	Accepted []Acceptance      `json:"accepted,omitempty"` // oldest first
	// FromFile is the bench file's submission when last read; empty for a campaign of the API.
	FromFile json.RawMessage `json:"from_file,omitempty"`
	// Tuned holds the optimizer parameters that were changed while it ran.
	Tuned    map[string]json.RawMessage `json:"tuned,omitempty"`
	Insights []Insight                  `json:"insights,omitempty"`
	Paused   string                     `json:"paused,omitempty"` // why it waits for a resume
	// Halted says that nobody has resumed it since a stop was reset. Not even a cleanup runs.
	Halted    bool      `json:"halted,omitempty"`
	After     After     `json:"after,omitempty"`
	Failures  int       `json:"failures_in_a_row,omitempty"`
	Exhausted bool      `json:"exhausted,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	StartTime time.Time `json:"start_time,omitzero"`
	EndTime   time.Time `json:"end_time,omitzero"`
}

// After says whether a campaign still has its `after` routine to run. Empty means that it has not.
type After string

// It is due from the campaign's first use of the bench. Once failed, it waits for a resume.
const (
	AfterDue    After = "due"
	AfterFailed After = "failed"
)

// Terms is what a campaign is run with.
type Terms struct {
	Bench      string          `json:"bench"` // a [Bench]'s digest
	Submission json.RawMessage `json:"submission"`
	Seed       uint64          `json:"seed"`
	Version    string          `json:"version"`           // of the program
	Learned    *Learned        `json:"learned,omitempty"` // nil until it has read its learn_from
}

// Insight is a scientist's advice to the optimizer.
type Insight struct {
	ID        int       `json:"id"`
	Text      string    `json:"text"`
	At        time.Time `json:"at"`
	Withdrawn bool      `json:"withdrawn,omitempty"`
}

// RunStatus is where a run stands.
type RunStatus string

// The statuses of a run.
const (
	Running     RunStatus = "RUNNING"
	Waiting     RunStatus = "WAITING"
	Completed   RunStatus = "COMPLETED"
	Failed      RunStatus = "FAILED"
	Interrupted RunStatus = "INTERRUPTED"
	Discarded   RunStatus = "DISCARDED"
	Cancelled   RunStatus = "CANCELLED"
)

// Stage is where an unfinished run's sample is. A finished run has none.
type Stage string

// The stages of a run. It holds its devices on the bench and in cleanup.
const (
	Queued   Stage = "queued"
	OnBench  Stage = "bench"
	Cleanup  Stage = "cleanup"
	OffBench Stage = "off_bench"
)

// Blame says whose fault a failed run was.
type Blame string

// Only a bad condition is taught to the optimizer.
const (
	BlameCondition  Blame = "condition"
	BlameInstrument Blame = "instrument"
)

// Sources of runs, beside the names of optimizers and "ai".
const (
	SourceGiven    = "given"    // protocol_run_parameters
	SourcePerson   = "person"   // queued by hand
	SourceRetry    = "retry"    // the point of a run that was interrupted or met a fault
	SourceImported = "imported" // earlier data
	SourceControl  = "control"  // a blank or a standard
)

// Run is the present state of one experiment.
type Run struct {
	ID     int         `json:"id"`
	Source string      `json:"source"`
	Inputs spec.Values `json:"inputs"`
	State
	// Values holds what its tasks have found so far.
	Values spec.Values `json:"values,omitempty"`
	Detail
}

// State is the part of a run whose every version is kept, in [RunChanged] events.
type State struct {
	Status  RunStatus          `json:"status"`
	Outputs map[string]float64 `json:"outputs"`
	// Bounds holds the outputs of which only a limit is known, such as "<5". They are not among Outputs.
	Bounds spec.Values `json:"bounds,omitempty"`
	// Actual holds the inputs whose measured value differs from the request.
	Actual spec.Values `json:"measured_inputs,omitempty"`
	Stage  Stage       `json:"stage,omitempty"`
	// Outcome is the status that it takes once cleaned up: Waiting to start
	// over, and none to go on with its remaining tasks.
	Outcome RunStatus `json:"after_cleanup,omitempty"`
	Blame   Blame     `json:"blame,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	// Unclean says why its cleanup could not be finished.
	Unclean     string `json:"unclean,omitempty"`
	Excluded    bool   `json:"excluded,omitempty"`
	WhyExcluded string `json:"why_excluded,omitempty"`
	// Marked is where the run stood before a person marked it as a bad condition.
	Marked *Standing `json:"before_mark,omitempty"`
	// Entered holds values from people, which replace any of the same name.
	Entered   spec.Values `json:"entered,omitempty"`
	Confirmed []string    `json:"confirmed,omitempty"` // manual tasks that ask for no values
	// Control is the name of the control that it is, if it is one.
	Control string `json:"control,omitempty"`
	// Controls holds, by name, the run of each control that was the latest when it began.
	Controls map[string]int `json:"controls,omitempty"`
	// FromControls holds the outputs of those that its formulas read, as blank.signal.
	FromControls spec.Values `json:"from_controls,omitempty"`
	// Hours is the campaign's age when it was completed, if stop_when reads that.
	Hours float64 `json:"hours,omitempty"`
}

// Standing is the part of a run's state that marking it replaces.
type Standing struct {
	Status RunStatus `json:"status"`
	Stage  Stage     `json:"stage,omitempty"`
	Blame  Blame     `json:"blame,omitempty"`
	Reason string    `json:"reason,omitempty"`
}

// Verdict is the run's status, or the one that it is bound to take.
func (s State) Verdict() RunStatus { return cmp.Or(s.Outcome, s.Status) }

// Results returns the outputs by key: numbers, and bounds as their text.
func (s State) Results() spec.Values {
	results := make(spec.Values, len(s.Outputs)+len(s.Bounds))
	maps.Copy(results, s.Bounds)
	for key, y := range s.Outputs {
		results[key] = spec.Number(y)
	}
	return results
}

// HoldsDevices reports whether the run's sample may still be on the bench.
func (s State) HoldsDevices() bool { return s.Stage == OnBench || s.Stage == Cleanup }

// Detail is the part of a run that no optimizer needs.
type Detail struct {
	Batch     int                   `json:"batch,omitempty"`   // the id of the first run sampled with it
	Repeats   int                   `json:"repeats,omitempty"` // the run that it retries or replicates
	Predicted map[string]Prediction `json:"predicted,omitempty"`
	Note      string                `json:"note,omitempty"`
	Pruning   json.RawMessage       `json:"pruning,omitempty"`
	Prompts   []Prompt              `json:"waiting_for,omitempty"`
	Devices   []string              `json:"devices,omitempty"` // held at present
	Origin    *Origin               `json:"origin,omitempty"`
	CreatedAt time.Time             `json:"created_at"`
	StartTime time.Time             `json:"start_time,omitzero"`
	EndTime   time.Time             `json:"end_time,omitzero"`
}

// Prediction is what the model expected of an output.
type Prediction struct {
	Mean float64 `json:"mean"`
	SD   float64 `json:"sd"`
}

// Prompt is something that a run needs of a person: Values, or else a confirmation.
type Prompt struct {
	Task   string   `json:"task,omitempty"`
	Text   string   `json:"text"`
	Values []string `json:"values,omitempty"`
}

// Origin identifies the row that a run was imported from, however it is corrected later.
type Origin struct {
	Fingerprint string `json:"fingerprint"`
	DataFile    bool   `json:"data_file,omitempty"` // it is a row of the campaign's `data`
}

// Supply is how much of a stock has gone since it was last filled.
type Supply struct {
	Name     string   `json:"name"`
	Used     float64  `json:"used"`
	FilledTo *float64 `json:"filled_to,omitempty"` // nil for the bench file's amount
}

// Latch is the first cause of a stop, kept until a reset.
type Latch struct {
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
}

// OptimizerState is what a campaign's optimizer knew after its last sample.
type OptimizerState struct {
	Type  string
	State json.RawMessage
}

// Bench is a bench file with the files that it reads.
type Bench struct {
	Path  string
	Text  []byte
	Files map[string][]byte
}
