// Package config turns a bench file into checked values. Start at load.go, where
// each protocol goes through three passes: parse, resolve and check.
package config

import (
	"time"

	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/internal/safety"
	"labagent/internal/table"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// Bench is a bench file that passed every check.
type Bench struct {
	Source     Source
	Hardware   *hal.Bench
	Devices    []*Device
	SafeOrder  []*Device // made safe one after another, in this order; all others at once
	Supplies   []*procedure.Supply
	Interlocks []*safety.Interlock
	Routines   []*procedure.Routine
	Protocols  []*Protocol
	Campaigns  []Campaign
	Alerts     Alerts
	Sim        spec.Node
	Readings   []*table.Reading // of its candidates and descriptors
	Warnings   []error          // likely mistakes, with positions
}

// Source is a bench file with every file that it reads: enough to load it again.
type Source struct {
	Path  string
	Text  []byte
	Files map[string][]byte // by path, relative to the bench file's folder
}

// Device is an instrument of the bench.
type Device struct {
	*hal.Named
	Driver  string
	Options spec.Node // without driver and derive, over those of its profile

	derive   spec.Node
	defaults any        // the driver's Options
	ports    []hal.Port // that the driver has linked it to
}

// Alerts says where news is sent. An address that holds a secret is named by
// an environment variable (webhook_env, heartbeat_env).
type Alerts struct {
	Webhook        string        `yaml:"webhook" doc:"The address that hears when a campaign ends, suspends, trips or needs a person."`
	WebhookEnv     string        `yaml:"webhook_env" doc:"The environment variable that holds that address."`
	Heartbeat      string        `yaml:"heartbeat" doc:"An address that is called regularly, so that silence shows too."`
	HeartbeatEnv   string        `yaml:"heartbeat_env" doc:"The environment variable that holds that address."`
	HeartbeatEvery time.Duration `yaml:"heartbeat_every" doc:"The time between heartbeats."`
}

// Protocol is an experiment: its tasks, and the space that it is tried in.
type Protocol struct {
	Name string
	procedure.Procedure
	Restartable bool
	Constants   spec.Values
	Measured    []procedure.Assignment // by input key
	Domain      *domain.Domain
	Optimizer   optimizer.Type
	Params      optimizer.Params
	// OfCampaign lists what its formulas read of the campaign: [RunNumber], and outputs of controls.
	OfCampaign []string

	description   string
	space         space
	terms         table.Terms
	sd, rough     map[string]*spec.Formula      // by output
	expected      map[string]optimizer.Expected // by input
	results       spec.Scope                    // the values of a finished run
	kinds         map[string]spec.Kind          // of all values, also those that some runs lack
	taskNames     map[string]bool
	controlPoints []Parameters // of the file's campaigns
}

// Submission asks for a campaign, through the API or in the file.
type Submission struct {
	Name              string         `json:"name" yaml:"name,required" doc:"Names the campaign in commands, addresses and folders."`
	Protocol          string         `json:"protocol" yaml:"protocol,required" doc:"The protocol to run."`
	Owner             string         `json:"owner" yaml:"owner" doc:"Whose campaign it is."`
	Priority          int            `json:"priority" yaml:"priority" doc:"Of campaigns that want the same devices, the highest goes first."`
	MaxRuns           int            `json:"max_protocol_runs" yaml:"max_protocol_runs" doc:"The budget of runs; 0 for no limit."`
	MaxConcurrentRuns int            `json:"max_concurrent_protocol_runs" yaml:"max_concurrent_protocol_runs" doc:"How many runs may be under way or waiting at once; 1 unless given."`
	Optimize          *bool          `json:"optimize" yaml:"optimize" doc:"With false, only the points given here are run."`
	GlobalParameters  Parameters     `json:"global_parameters" yaml:"global_parameters" doc:"Replaces constants and fixes inputs, as {task: {parameter: value}}."`
	RunParameters     []Parameters   `json:"protocol_run_parameters" yaml:"protocol_run_parameters" doc:"Points that are run first."`
	Resume            bool           `json:"resume" yaml:"resume" doc:"Continues a campaign of this name, if there is one."`
	Meta              map[string]any `json:"meta" yaml:"meta" doc:"Notes of your own, and optimizer_overrides."`
	Seed              *uint64        `json:"seed" yaml:"seed" doc:"Makes the suggestions repeatable."`
	StopWhen          string         `json:"stop_when" yaml:"stop_when" doc:"Ends the campaign once a run meets this condition."`
	LearnFrom         []string       `json:"learn_from,omitempty" yaml:"learn_from" doc:"Related campaigns to learn from and, in the bench file only, tables."`
	MaxFailuresInARow int            `json:"max_failures_in_a_row" yaml:"max_failures_in_a_row" doc:"Suspends the campaign after this many; 3 unless given."`
	OnInterrupt       string         `json:"on_interrupt" yaml:"on_interrupt" enum:"ask,retry" doc:"Whether an interrupted run waits for a person, or is tried again."`

	Before   *RoutineCall `json:"before,omitempty" yaml:"before" doc:"A routine that runs before the first run, and again after a restart."`
	After    *RoutineCall `json:"after,omitempty" yaml:"after" doc:"A routine that runs after the last run."`
	Standby  *RoutineCall `json:"standby,omitempty" yaml:"standby" doc:"A routine that runs while the campaign is paused or waits, as {do: ROUTINE, for: 2h}."`
	Controls []Control    `json:"controls,omitempty" yaml:"controls" doc:"Blanks and standards, run between the other runs."`
}

// Campaign is a campaign of the file.
type Campaign struct {
	Submission
	DataName string // earlier results, as a table
	Data     []byte
	Tables   map[string][]byte // those in LearnFrom
}

// Plan is a submission that passed every check, bound to its protocol.
type Plan struct {
	Submission // with defaults filled in, but for Seed
	Protocol   *Protocol
	Constants  spec.Values              // after global_parameters
	Domain     *domain.Domain           // with those constants, and inputs that global_parameters fixes
	Params     optimizer.Params         // after optimizer_overrides
	First      []domain.Point           // protocol_run_parameters
	Repeat     bool                     // First holds the one fixed point, to be run until the budget ends
	Stop       *spec.Formula            // over one run's values, runs (completed so far) and hours; nil for never
	Readings   []string                 // the task values that Setup's formulas read, and that are no outputs
	SD         map[string]*spec.Formula // by output: its known error, with the constants bound
	Sources    []string                 // Readings, and the task values that SD reads
	Setup      optimizer.Setup          // all but Seed, with the protocol in words and exact limits as constraints
	former     []Former                 // oldest first

	Timed bool                      // Stop reads the campaign's hours
	Jobs  map[journal.Occasion]*Job // before, after and standby
	// Prepared is the devices on which before leaves a setting that the runs do not make themselves.
	Prepared    []*hal.Named
	Devices     []*hal.Named // that each run holds: those, and the protocol's
	instruments []*Device    // the same
}
