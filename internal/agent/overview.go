package agent

import (
	"slices"
	"time"

	"labagent/internal/config"
	"labagent/journal"
	"labagent/spec"
)

// Overview is the bench at one moment.
type Overview struct {
	Latch      *journal.Latch  `json:"latch" doc:"Why the bench is stopped; null if it is not."`
	Needs      []Need          `json:"needs" doc:"Whatever waits for a person."`
	Devices    []DeviceView    `json:"devices"`
	Interlocks []InterlockView `json:"interlocks"`
	Supplies   []SupplyView    `json:"supplies"`
	Jobs       []journal.Job   `json:"jobs" doc:"The routines and actions under way outside any run."`
	KeptUntil  time.Time       `json:"kept_until,omitzero" doc:"When the last of the kept devices goes to its safe state."`
}

// Need is something that waits for a person.
type Need struct {
	Kind      string   `json:"kind" enum:"stopped,interrupted,manual,supply,suspended,blocked"`
	Text      string   `json:"text"`
	Campaign  string   `json:"campaign,omitempty"`
	Run       int      `json:"run,omitempty"`
	Task      string   `json:"task,omitempty"`
	Values    []string `json:"values,omitempty" doc:"What a manual step still asks for. With none, it is only confirmed."`
	OnBench   bool     `json:"on_bench,omitempty" doc:"The run holds its devices meanwhile."`
	Supply    string   `json:"supply,omitempty"`
	Samples   []string `json:"samples,omitempty" doc:"The names of a waiting run's samples."`
	InCleanup bool     `json:"in_cleanup,omitempty" doc:"Only the run's cleanup was interrupted, so there is nothing to retry or discard."`
}

// DeviceView is a device at one moment.
type DeviceView struct {
	Name      string    `json:"name"`
	Driver    string    `json:"driver"`
	Actions   []string  `json:"actions"`
	State     string    `json:"state" enum:"safe,in_use,kept,standby,blocked,unconfirmed"`
	Error     string    `json:"error,omitempty"`
	Campaign  string    `json:"campaign,omitempty"`
	Run       int       `json:"run,omitempty"`
	Job       int       `json:"job,omitempty"`
	KeptUntil time.Time `json:"kept_until,omitzero"`
}

// InterlockView is an interlock's latest reading.
type InterlockView struct {
	Name    string      `json:"name"`
	Read    string      `json:"read"`
	Require string      `json:"require"`
	OK      bool        `json:"ok"`
	Values  spec.Values `json:"values,omitempty"`
	At      time.Time   `json:"at,omitzero"`
	Error   string      `json:"error,omitempty"`
}

// SupplyView is a supply at one moment.
type SupplyView struct {
	Name     string  `json:"name"`
	Unit     string  `json:"unit,omitempty"`
	Capacity float64 `json:"capacity"`
	Numbered bool    `json:"numbered,omitempty"`
	Used     float64 `json:"used" doc:"Since it was last filled."`
	Left     float64 `json:"left"`
	Next     *int    `json:"next,omitempty" doc:"The number of the next item."`
	Plate    bool    `json:"plate,omitempty" doc:"The numbered items are wells."`
	NextWell string  `json:"next_well,omitempty" doc:"The next item's well, on a plate."`
}

// maxPrompts is how many manual steps of one campaign an overview lists.
const maxPrompts = 1000

// Overview returns the bench as it is now.
func (a *Agent) Overview() Overview {
	o := Overview{Latch: a.safety.Latch(), Needs: []Need{}, Devices: []DeviceView{}, Interlocks: a.viewInterlocks(), Supplies: []SupplyView{}}
	if o.Latch != nil {
		o.Needs = append(o.Needs, Need{Kind: "stopped", Text: o.Latch.Reason})
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range a.campaigns {
		o.Needs = append(o.Needs, c.needs()...)
	}
	o.Jobs = []journal.Job{}
	for _, j := range a.jobs {
		o.Jobs = append(o.Jobs, j.Job)
	}
	for _, d := range a.bench.Devices {
		view := a.viewDevice(d)
		if o.Devices = append(o.Devices, view); view.KeptUntil.After(o.KeptUntil) {
			o.KeptUntil = view.KeptUntil
		}
	}
	for _, s := range a.bench.Supplies {
		o.Supplies = append(o.Supplies, a.stock.view(s))
	}
	return o
}

func (c *campaign) needs() (needs []Need) {
	for _, r := range c.open {
		if r.needsDecision() {
			needs = append(needs, Need{Kind: "interrupted", Campaign: c.Name, Run: r.ID, Text: r.interruption(), OnBench: true, InCleanup: r.Stage == journal.Cleanup})
		}
		for _, p := range r.Prompts {
			missing := slices.DeleteFunc(slices.Clone(p.Values), func(name string) bool { _, in := r.Entered[name]; return in })
			if len(needs) < maxPrompts {
				needs = append(needs, Need{
					Kind: "manual", Campaign: c.Name, Run: r.ID, Task: p.Task, Text: p.Text,
					Values: missing, OnBench: r.HoldsDevices(), Samples: r.samples(),
				})
			}
		}
	}
	if b := c.blocker(); (c.Status == journal.CampaignSuspended || c.Halted) && b != nil && b.kind != "stopped" && b.kind != "interrupted" {
		needs = append(needs, Need{Kind: b.kind, Campaign: c.Name, Text: b.text, Supply: b.supply, Run: b.run})
	}
	return needs
}

// samples lists the names of the numbered items that the run has taken.
func (r *run) samples() (names []string) {
	for _, label := range r.plan().Protocol.Labels() {
		if name := r.Values[label]; name.IsText() {
			names = append(names, name.String())
		}
	}
	return names
}

func (a *Agent) viewDevice(d *config.Device) DeviceView {
	view := DeviceView{Name: d.Name, Driver: d.Driver, State: "safe"}
	for _, action := range d.Actions() {
		view.Actions = append(view.Actions, action.Name)
	}
	l := a.leases[d.Name]
	holder := l.holder
	switch err := a.safety.Unconfirmed(d.Named); {
	case err != nil:
		view.State, view.Error = "unconfirmed", err.Error()
	case holder != nil && holder.abort == nil:
		view.State = "blocked"
	case l.job != nil && l.job.standsBy():
		view.State = "standby"
	case l.job == nil && l.keep != nil:
		view.State = "kept"
	case a.safety.State(d.Named).Used:
		view.State = "in_use"
	}
	if l.keep != nil {
		view.KeptUntil = l.keep.until.UTC()
	}
	if holder != nil {
		view.Campaign, view.Run = holder.campaign.Name, holder.ID
	} else if l.job != nil {
		view.Campaign, view.Job = l.job.Campaign, l.job.ID
	}
	return view
}

func (a *Agent) viewInterlocks() []InterlockView {
	views := []InterlockView{}
	for _, r := range a.safety.Readings() {
		view := InterlockView{Name: r.Name, Read: r.Device.Name + "." + r.Action.Name, Require: r.Require.String(), OK: r.OK(), Values: r.Values, At: r.At.UTC()}
		if r.Fault != nil {
			view.Error = r.Fault.Error()
		}
		views = append(views, view)
	}
	return views
}
