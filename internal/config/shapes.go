package config

import (
	"time"

	"labagent/spec"
)

// MaxInputs is the most inputs that a protocol may have.
const MaxInputs = 200

// The other limits of a bench file, far above real use.
const (
	maxDevices        = 256
	maxProtocols      = 100
	maxCampaigns      = 200
	maxRoutines       = 200
	maxParameters     = 100  // of a routine
	maxControls       = 20   // of a campaign
	maxTasks          = 5000 // in the whole file, with each and do written out
	maxOutputs        = 100  // in a protocol, like the next two
	maxConstraints    = 500
	maxConstants      = 1000
	maxLevels         = 10_000 // of one input
	maxSamples        = 10_000
	maxRetries        = 100
	maxConcurrentRuns = 1000
	maxListedRuns     = 100_000
	maxNameLength     = 100
	maxExpandedBytes  = 4 * spec.MaxBytes // of the text that each makes
)

// The structs below are the bench file's shape. Their tags drive both the
// checks and the JSON Schema. A part that is decoded later, on its own, is a
// Node whose ref tag names its shape.

type benchFile struct {
	Devices    spec.Map[spec.Node] `yaml:"devices" ref:"device" doc:"The instruments, by name."`
	SafeOrder  []spec.Node         `yaml:"safe_order" doc:"Devices that are made safe one after another, in this order."`
	Supplies   spec.Map[spec.Node] `yaml:"supplies" ref:"supply" doc:"Vials and stocks that runs draw on, by name."`
	Interlocks []spec.Node         `yaml:"interlocks" ref:"interlock" doc:"Conditions on readings that must hold at all times."`
	Routines   spec.Map[spec.Node] `yaml:"routines" ref:"routine" doc:"Lists of tasks that protocols, campaigns and people can call, by name."`
	Protocols  spec.Map[spec.Node] `yaml:"protocols" ref:"protocol" doc:"The experiments, by name."`
	Campaigns  []spec.Node         `yaml:"campaigns" ref:"campaign" doc:"The campaigns that run and serve start."`
	Alerts     spec.Node           `yaml:"alerts" ref:"alerts" doc:"Where news of the bench is sent."`
	Sim        spec.Node           `yaml:"sim" ref:"sim" doc:"The simulated bench that --sim runs."`
}

// deviceFile holds the keys that every device has, beside its driver's options.
type deviceFile struct {
	Driver string    `yaml:"driver,required" doc:"The kind of instrument; labagent drivers lists them."`
	Derive spec.Node `yaml:"derive" doc:"Further results, as formulas over the device's own."`
}

type interlockFile struct {
	Name    string              `yaml:"name,required" doc:"Names the interlock in messages."`
	Read    spec.Node           `yaml:"read,required" doc:"The reading, as DEVICE.ACTION."`
	With    spec.Map[spec.Node] `yaml:"with" doc:"The reading's parameters."`
	Require spec.Node           `yaml:"require,required" doc:"The condition, over the reading's results."`
	Every   time.Duration       `yaml:"every" doc:"The time between readings."`
	MaxAge  time.Duration       `yaml:"max_age" doc:"A reading older than this trips; five times every unless given."`
	Blame   string              `yaml:"blame" enum:"instrument,condition" doc:"With condition, a trip marks the running point as a bad condition."`
}

func defaultInterlock() interlockFile { return interlockFile{Every: time.Second, Blame: "instrument"} }

func defaultAlerts() Alerts { return Alerts{HeartbeatEvery: 5 * time.Minute} }

type protocolFile struct {
	Description string      `yaml:"description" doc:"What the experiment is, for people and for a language model."`
	Tasks       []spec.Node `yaml:"tasks" ref:"task" doc:"The steps of one run, in order. With none, results come from outside."`
	Cleanup     []spec.Node `yaml:"cleanup" ref:"task" doc:"Steps after the last device task of every run, however it ended."`
	Restartable bool        `yaml:"restartable" doc:"A run that was cut off may simply start over."`
	Constants   spec.Node   `yaml:"constants" doc:"Values for formulas, which a campaign's global_parameters may replace."`
	Inputs      []spec.Node `yaml:"inputs" ref:"input" doc:"What the optimizer varies."`
	Outputs     []spec.Node `yaml:"outputs" ref:"output" doc:"What a run measures."`
	Constraints []spec.Node `yaml:"constraints" ref:"constraint" doc:"Rules that every point keeps."`
	Candidates  spec.Node   `yaml:"candidates" doc:"A table of the only points that may be tried."`
	Words       spec.Node   `yaml:"words" doc:"What texts in tables mean for any measured value: a number, a bound, or null for no value."`
	Optimizer   spec.Node   `yaml:"optimizer" ref:"optimizer" doc:"The type of optimizer, with its parameters and Beacon's."`
}

type outputFile struct {
	Key       string      `yaml:"key,required" doc:"A task's value; any name with a formula, or in a protocol without tasks."`
	Formula   spec.Node   `yaml:"formula" doc:"Calculates the output from inputs, constants, other outputs and task values."`
	SD        spec.Node   `yaml:"sd" doc:"The standard deviation of its error: a number, a formula, or {column: HEADING}."`
	Expect    spec.Node   `yaml:"expect" doc:"Your rough model of it: a number, or a formula of inputs and constants."`
	Objective string      `yaml:"objective" enum:"minimize,maximize,target" doc:"What is wanted of the output."`
	Target    *float64    `yaml:"target" doc:"The value wanted, with objective: target."`
	Min       *float64    `yaml:"min" doc:"A good result is at least this."`
	Max       *float64    `yaml:"max" doc:"A good result is at most this."`
	Valid     *[2]float64 `yaml:"valid" doc:"A value outside this range is refused as impossible."`
	Unit      string      `yaml:"unit" doc:"Shown beside the values."`
	Column    string      `yaml:"column" doc:"What tables call the output."`
	Words     spec.Node   `yaml:"words" doc:"What texts in tables mean for it, over the protocol's words."`
}

// sdFile is an sd that tables give.
type sdFile struct {
	Column string `yaml:"column,required"`
}

// constraintFile is a constraint that is not a plain condition.
type constraintFile struct {
	Choose        spec.Node `yaml:"choose" doc:"Inputs of which only some may be other than 0."`
	MinCount      int       `yaml:"min_count" doc:"At least this many are present."`
	MaxCount      *int      `yaml:"max_count" doc:"At most this many are present; all unless given."`
	NoneAlsoValid bool      `yaml:"none_also_valid" doc:"All may be 0, whatever min_count says."`
	SameInBatch   string    `yaml:"same_in_batch" doc:"An input that has one value for a whole batch."`
}

type taskFile struct {
	Name    string        `yaml:"name,required" doc:"The task's values are called NAME.VALUE."`
	Each    spec.Node     `yaml:"each" doc:"Repeats the task for a list of names, or a map of names to fields."`
	If      spec.Node     `yaml:"if" doc:"The task is skipped unless this condition holds."`
	Else    spec.Node     `yaml:"else" doc:"The values of the task when it is skipped."`
	Timeout time.Duration `yaml:"timeout" doc:"The task fails if it takes longer."`
	Retries *int          `yaml:"retries" doc:"How often it is tried again after an instrument fault."`

	Run     spec.Node           `yaml:"run" doc:"Performs DEVICE.ACTION."`
	With    spec.Map[spec.Node] `yaml:"with" doc:"The parameters of the action or the routine, as values or formulas."`
	Samples *int                `yaml:"samples" doc:"Takes the mean of this many readings."`
	Until   spec.Node           `yaml:"until" doc:"Repeats the reading, or the group, until this condition holds."`
	For     time.Duration       `yaml:"for" doc:"How long the until condition must hold."`
	Every   time.Duration       `yaml:"every" doc:"The time between readings; 1s for until unless given."`

	Compute  spec.Map[spec.Node] `yaml:"compute" doc:"Derives values from formulas."`
	Wait     spec.Node           `yaml:"wait" doc:"Waits for a duration, or for the seconds that a formula gives."`
	Check    spec.Node           `yaml:"check" doc:"Fails the run unless this condition holds."`
	Blame    string              `yaml:"blame" enum:"condition,instrument" doc:"With instrument, a failed check is not taught to the optimizer."`
	Take     spec.Node           `yaml:"take" doc:"Draws on a supply."`
	Amount   spec.Node           `yaml:"amount" doc:"How much is taken; one numbered item unless given."`
	Manual   spec.Node           `yaml:"manual" doc:"Waits for a person. In the text, {name} stands for a value."`
	Values   []string            `yaml:"values" doc:"The numbers that the person enters."`
	Tasks    []spec.Node         `yaml:"tasks" ref:"task" doc:"A group of tasks, run in order."`
	Parallel []spec.Node         `yaml:"parallel" ref:"task" doc:"A group of tasks, run at once."`
	Do       spec.Node           `yaml:"do" doc:"Calls a routine."`
	Times    spec.Node           `yaml:"times" doc:"Repeats the group or the routine so many times."`
	AtMost   *int                `yaml:"at_most" doc:"The most turns that a loop may take. Reaching it without meeting until is a bad condition."`
}

type campaignFile struct {
	Submission `yaml:",inline"`
	Data       spec.Node `yaml:"data" doc:"A table of earlier results."`
}
