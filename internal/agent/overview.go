package agent

import (
	"slices"
	"time"

	"labagent/hal"
	"labagent/internal/procedure"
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
	Name     string   `json:"name"`
	Driver   string   `json:"driver"`
	Actions  []string `json:"actions"`
	State    string   `json:"state" enum:"safe,in_use,blocked,unconfirmed"`
	Error    string   `json:"error,omitempty"`
	Campaign string   `json:"campaign,omitempty"`
	Run      int      `json:"run,omitempty"`
}

// InterlockView is an interlock's latest look.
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
}

// maxPrompts is how many manual steps of one campaign an overview lists.
const maxPrompts = 1000

// Overview returns the bench as it is now.
func (a *Agent) Overview() Overview {
	o := Overview{Latch: a.guard.latched(), Needs: []Need{}, Devices: []DeviceView{}, Interlocks: a.guard.view(), Supplies: []SupplyView{}}
	if o.Latch != nil {
		o.Needs = append(o.Needs, Need{Kind: "stopped", Text: o.Latch.Reason})
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range a.campaigns {
		o.Needs = append(o.Needs, c.needs()...)
	}
	holders := a.holders()
	for _, d := range a.devices() {
		o.Devices = append(o.Devices, a.viewDevice(d, holders[d.Name]))
	}
	for _, s := range a.bench.Supplies {
		o.Supplies = append(o.Supplies, a.viewSupply(s))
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
	if h := c.hold(); (c.Status == journal.CampaignSuspended || c.Halted) && h != nil && h.kind != "stopped" && h.kind != "interrupted" {
		needs = append(needs, Need{Kind: h.kind, Campaign: c.Name, Text: h.text, Supply: h.supply, Run: h.run})
	}
	return needs
}

// samples lists the names of the numbered items that the run has taken.
func (r *run) samples() (names []string) {
	for _, label := range r.campaign.plan.Protocol.Labels() {
		if name := r.Values[label]; name.IsText() {
			names = append(names, name.String())
		}
	}
	return names
}

func (a *Agent) viewDevice(d *hal.Named, holder *run) DeviceView {
	s := a.guard.safetyOf(d)
	view := DeviceView{Name: d.Name, Driver: a.bench.Device(d.Name).Driver, State: "safe", Actions: actionNames(d.Actions())}
	switch doubt := s.doubt(d.Name, a.clock.Now()); {
	case doubt != nil:
		view.State, view.Error = "unconfirmed", doubt.Error()
	case holder != nil && holder.abort == nil:
		view.State = "blocked"
	case s.used:
		view.State = "in_use"
	}
	if holder != nil {
		view.Campaign, view.Run = holder.campaign.Name, holder.ID
	}
	return view
}

func actionNames(actions []hal.Action) []string {
	names := make([]string, len(actions))
	for i, action := range actions {
		names[i] = action.Name
	}
	return names
}

func (g *guard) view() []InterlockView {
	g.mu.Lock()
	defer g.mu.Unlock()
	views := make([]InterlockView, len(g.watches))
	for i, w := range g.watches {
		lock := g.bench.Interlocks[i]
		views[i] = InterlockView{
			Name: lock.Name, Read: lock.Device.Name + "." + lock.Action.Name, Require: lock.Require.String(),
			OK: w.seen && w.fault == nil, Values: w.values, At: w.at.UTC(),
		}
		if w.fault != nil {
			views[i].Error = w.fault.Error()
		}
	}
	return views
}

func (a *Agent) viewSupply(s *procedure.Supply) SupplyView {
	stock, left := a.stock(s)
	view := SupplyView{Name: s.Name, Unit: s.Unit, Capacity: capacity(s), Numbered: s.Numbered, Used: tidy(stock.Used), Left: left}
	if s.Numbered && left > 0 {
		view.Next = new(s.From + int(stock.Used))
	}
	return view
}
