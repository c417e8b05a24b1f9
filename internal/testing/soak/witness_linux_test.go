package soak

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"labagent/hal"
	"labagent/internal/config"
	"labagent/internal/procedure"
	"labagent/internal/testing/soak/lab"
	"labagent/journal"
	"labagent/spec"
)

// witness holds an agent to its word from outside. It sees what the journal
// acknowledges, what goes out on the wires and the state of the emulators.
type witness struct {
	example
	lab     *lab.Lab
	bench   *config.Bench
	actions map[string]hal.Action
	acting  map[string]*regexp.Regexp

	// What has been acknowledged, and a commit that has not been.
	seq         int64
	latched     bool
	campaigns   map[string]journal.Campaign
	runs        map[runID]*history
	used        map[string]float64 // of each supply
	doubtful    *journal.Change
	halted      map[string]bool // campaigns that nobody has resumed since a reset
	resuming    bool            // the reset under way resumes them too
	jobs        map[int]*work
	chores      map[string]*chores // by campaign
	begun       int                // how many runs
	calibration float64            // the latest that was accepted
	preparedFor string             // the campaign of the latest before
	primings    int                // since anything else happened
	lastByHand  time.Time
	// mayBeDirty stands in for a person who has to finish a cleanup or clear up after a job, and has no hands here.
	mayBeDirty bool

	// What holds only until the agent ends.
	intents []*intent
	stopped bool // by a person, whatever the journal says
	acted   bool

	actsSeen, spoiltSeen int
	diary                []string
	breaches             []string
}

type runID struct {
	campaign string
	id       int
}

// history is a run, and what it has done since it last began.
type history struct {
	journal.Run
	wired
	order       int // among all that began
	calibration float64
	sent, done  map[string]bool // by task
	spoilt      string          // why it did not go as written
	// dosed says that a `never` action went out on the wires, and byPerson that somebody called it a bad condition.
	dosed, resolved, byPerson bool
	// touched says that it acted before its cleanup, and cut that safe states have gone out since it began.
	touched, cut bool
	dirty        bool // the vessel may not have been clean
}

// intent is leave to act.
type intent struct {
	journal.Event
	spent bool
}

func newWitness(e example, l *lab.Lab, bench *config.Bench) *witness {
	w := &witness{
		example: e, lab: l, bench: bench, actions: map[string]hal.Action{}, acting: map[string]*regexp.Regexp{},
		campaigns: map[string]journal.Campaign{}, runs: map[runID]*history{}, used: map[string]float64{}, halted: map[string]bool{},
		jobs: map[int]*work{}, chores: map[string]*chores{},
	}
	for _, d := range bench.Devices {
		for _, action := range d.Actions() {
			w.actions[d.Name+"."+action.Name] = action
		}
	}
	for action, request := range e.acts {
		w.acting[action] = regexp.MustCompile(request + "$")
	}
	return w
}

func (w *witness) note(format string, args ...any) {
	w.diary = append(w.diary, fmt.Sprintf("%9.2f ", w.lab.Clock.Now().Sub(lab.Friday).Seconds())+fmt.Sprintf(format, args...))
}

func (w *witness) require(holds bool, format string, args ...any) {
	if !holds && len(w.breaches) == 0 { // the first is the cause of the rest
		w.note("BREACH: "+format, args...)
		w.breaches = slices.Clone(w.diary[max(0, len(w.diary)-*diaryLines):])
	}
}

// requireZero checks some of the emulators' variables.
func (w *witness) requireZero(names []string, within float64, when string) {
	if len(names) == 0 {
		return
	}
	state := w.lab.Physics.State()
	for _, name := range names {
		value, known := state[name]
		w.require(known && math.Abs(value.Float()) <= within, "%s is %v %s", name, value, when)
	}
}

func (w *witness) requireSafe(when string) { w.requireZero(w.moving, 0, when) }

// hear sees a request that is about to go out, and reports whether it acts.
func (w *witness) hear(r lab.Request) bool {
	request := r.To + " " + r.Text
	w.watchSettings(request)
	for action, pattern := range w.acting {
		if match := pattern.FindStringSubmatch(request); match != nil {
			w.note("> %s", request)
			w.allow(action, pattern.SubexpNames(), match)
			return true
		}
	}
	return false
}

// safeFor lists what must be 0 before an agent's first action. A person may use
// one device while another is unplugged, and so cannot be made safe.
func (w *witness) safeFor(first *intent) []string {
	if first.Campaign != "" || w.jobs[first.Run].Occasion != journal.ByHand {
		return w.moving
	}
	acting, _, _ := strings.Cut(first.Text, ".")
	return slices.DeleteFunc(slices.Clone(w.moving), func(name string) bool {
		device, _, ofDevice := strings.Cut(name, ".")
		return ofDevice && device != acting && slices.Contains(w.onPorts, device)
	})
}

func (w *witness) allow(action string, names, match []string) {
	w.actsSeen++
	w.require(!w.latched && !w.stopped, "an action went out while the bench was stopped")
	i := slices.IndexFunc(w.intents, func(i *intent) bool { return strings.HasPrefix(i.Text, action) })
	if w.require(i >= 0, "an action went out with no intent on disk"); i < 0 {
		return
	}
	leave := w.intents[i]
	if !w.acted {
		w.acted = true
		w.requireZero(w.safeFor(leave), 0, "at an agent's first action")
	}
	w.require(!leave.spent || w.actions[leave.Text].Repeat != hal.Never, "%s went out twice", leave.Text)
	leave.spent = true
	var out *wired
	if r := w.runs[runID{leave.Campaign, leave.Run}]; r == nil {
		w.allowJob(w.jobs[leave.Run], leave.Text)
		out = &w.jobs[leave.Run].wired
	} else if out = &r.wired; r.Stage == journal.OnBench && w.actions[leave.Text].Repeat == hal.Never {
		r.dosed = true
	}
	switch leave.Text {
	case w.titrant:
		out.ml += leave.Values["ml"].Float()
	case "rig.rinse":
		out.rinses++
	}
	for k, name := range names[1:] {
		sent, _ := strconv.ParseFloat(match[k+1], 64)
		w.require(sent == leave.Values[name].Float(), "%s went out as %v, but the journal has %v", name, sent, leave.Values[name])
	}
}

// onCommit is a hook of the lab.
func (w *witness) onCommit(c journal.Change, written bool) {
	if c.Campaign != nil {
		c.Campaign = new(*c.Campaign)
	}
	if w.doubtful = &c; written {
		w.follow()
	}
}

// follow takes the doubtful commit for a fact.
func (w *witness) follow() {
	c := *w.doubtful
	w.doubtful, w.seq = nil, w.seq+int64(len(c.Events))
	if c.Campaign != nil {
		w.campaigns[c.Campaign.Name] = *c.Campaign
	}
	for _, e := range c.Events {
		w.event(e, c)
	}
	for _, s := range c.Supplies {
		w.used[s.Name] = s.Used
	}
	holders := map[string]runID{}
	for id, r := range w.runs {
		if r.HoldsDevices() {
			for _, d := range w.protocol(id.campaign).OnBench.Devices {
				other, taken := holders[d.Name]
				w.require(!taken, "runs %v and %v are both on %s", id, other, d.Name)
				holders[d.Name] = id
			}
		}
	}
	for _, e := range c.Events {
		if e.Kind == journal.Sampled {
			w.require(w.spent(c.Name) <= w.submission(c.Name).MaxRuns, "%s was sampled beyond its budget", c.Name)
		} else if e.Status == journal.CampaignCompleted && strings.Contains(e.Text, "budget") {
			w.require(w.spent(c.Name) >= w.submission(c.Name).MaxRuns, "%s ended short of its budget", c.Name)
		}
	}
}

func (w *witness) event(e journal.Event, c journal.Change) {
	id := runID{e.Campaign, e.Run}
	r := w.runs[id]
	if e.Kind != journal.RunChanged {
		w.note("%s %d: %s %s %s %s", e.Campaign, e.Run, e.Kind, e.Task, e.Status, e.Text)
	}
	if e.Campaign == "" && e.Run != 0 {
		w.checkTake(e, c)
		w.jobEvent(e)
		return
	}
	switch e.Kind {
	case journal.CampaignChanged:
		w.campaignChanged(e)
	case journal.Tripped:
		w.latched = true
		w.cutAll()
	case journal.LatchReset:
		if w.latched, w.stopped = false, false; !w.resuming {
			w.halt()
		}
	case journal.RunBegan:
		w.require(!r.touched || w.protocol(id.campaign).Restartable, "a run that had acted started over")
		r.sent, r.done, r.touched, r.cut, r.spoilt = map[string]bool{}, map[string]bool{}, false, false, ""
		if r.dirty = w.mayBeDirty; !r.dirty {
			w.requireZero(w.vessel, 0.05, "when a run begins")
		}
		w.mayBeDirty = false
		w.beginRun(id, r)
	case journal.Resolved:
		r.resolved = true
		w.mayBeDirty = w.mayBeDirty || strings.Contains(r.Unclean, "not sent twice")
	case journal.Intent:
		w.intend(e, r)
	case journal.TaskDone, journal.TaskFailed:
		w.settle(e)
		w.checkTake(e, c)
		r.done[e.Task] = true
	case journal.RunChanged:
		w.change(id, c.Runs[slices.IndexFunc(c.Runs, func(r journal.Run) bool { return r.ID == e.Run })])
	}
}

// settle ends the intent of a step that has ended.
func (w *witness) settle(e journal.Event) {
	w.intents = slices.DeleteFunc(w.intents, func(i *intent) bool {
		ended := i.Campaign == e.Campaign && i.Run == e.Run && i.Task == e.Task
		w.require(!ended || i.spent || e.Kind != journal.TaskDone || i.Text != w.titrant, "%s is on record as done, and never went out", e.Task)
		return ended
	})
}

func (w *witness) checkTake(e journal.Event, c journal.Change) {
	if number, numbered := e.Values["number"]; numbered && len(c.Supplies) > 0 {
		from := w.bench.Supplies[slices.IndexFunc(w.bench.Supplies, func(s *procedure.Supply) bool { return s.Numbered })].From
		w.require(number.Float() == float64(from)+w.used[c.Supplies[0].Name], "vial %v is not the next", number)
		if well, ok := e.Values["well"]; ok { // of three rows and four columns
			n := int(number.Float()) - 1
			w.require(well == spec.Text(fmt.Sprintf("%c%d", 'A'+n/4, n%4+1)), "well %v is not number %v", well, number)
		}
	}
}

func (w *witness) intend(e journal.Event, r *history) {
	_, onDevice := w.actions[e.Text]
	if r.Stage == journal.OnBench {
		r.touched = true
		w.require(!r.cut, "a run carried on after its devices were made safe")
	}
	if !onDevice {
		return
	}
	w.require(!w.halted[e.Campaign], "%s acts after a reset, and nobody has resumed it", e.Campaign)
	w.require(r.HoldsDevices(), "a run acts without holding the bench")
	w.grant(e, r.sent)
}

// grant gives leave to act. sent holds the steps of its run or job that have had it.
func (w *witness) grant(e journal.Event, sent map[string]bool) {
	action := w.actions[e.Text]
	w.require(action.Repeat != hal.Never || !sent[e.Task], "%s is done twice", e.Task)
	for _, p := range action.Parameters {
		x := e.Values[p.Name].Float()
		w.require((p.Min == nil || x >= *p.Min) && (p.Max == nil || x <= *p.Max), "%s is beyond its limits", p.Name)
	}
	sent[e.Task] = true
	w.intents = append(w.intents, &intent{Event: e})
}

func (w *witness) change(id runID, run journal.Run) {
	w.note("%s %d is %s %s %s %s %s", id.campaign, id.id, run.Status, run.Stage, run.Outcome, run.Reason, run.Unclean)
	r := w.runs[id]
	if r == nil {
		d := w.protocol(id.campaign).Domain
		point, err := d.Point(run.Inputs)
		w.require(run.Control != "" || err == nil && d.Check(point) == nil, "%v cannot be made", run.Inputs)
		if run.Repeats != 0 {
			w.repeated(id.campaign, run)
		}
		r = &history{Run: run}
		w.runs[id] = r
	}
	w.require(maps.Equal(r.Inputs, run.Inputs), "an id was used again")
	w.require((run.Stage == "") == slices.Contains(ends, run.Status), "a run is %s at stage %q", run.Status, run.Stage)
	if run.Status == journal.Completed && w.wrong != nil && !r.dirty {
		v := numbers(run.Inputs)
		maps.Copy(v, run.Outputs)
		w.require(math.Abs(w.wrong(v)) < 1e-6, "%v is not the result of %v", run.Outputs, run.Inputs)
	}
	w.judge(id, r, run)
	w.compareWithWires(id, r, run)
	r.Run = run
}

var ends = []journal.RunStatus{journal.Completed, journal.Failed, journal.Discarded, journal.Cancelled}

func (w *witness) cutAll() {
	for _, r := range w.runs {
		r.cut = true
	}
	w.cutJobs()
}

// restart compares the journal on disk with all that was acknowledged.
func (w *witness) restart(j *journal.Journal) {
	if w.doubtful != nil && (j.Seq() > w.seq || w.rowArrived(j)) {
		w.follow()
	}
	w.doubtful, w.intents, w.stopped, w.acted = nil, nil, false, false
	w.cutAll()
	w.require(j.Seq() == w.seq, "the journal has %d events, but %d were acknowledged", j.Seq(), w.seq)
	latch, err := j.Latch()
	w.require(err == nil && (latch != nil) == w.latched, "the latch is %v (%v)", latch, err)
	w.restartJobs(j)
	found := 0
	for name, want := range w.campaigns {
		got, err := j.Campaign(name)
		w.require(err == nil && got.Status == want.Status && same(got, want), "campaign %s is %+v, not %+v (%v)", name, got, want, err)
		for got, err := range j.Results(name) {
			want := w.runs[runID{name, got.ID}]
			found++
			w.require(err == nil && want != nil && same(got.State, want.State), "run %d of %s is not as acknowledged (%v)", got.ID, name, err)
		}
	}
	w.require(found == len(w.runs), "the journal has %d runs, not %d", found, len(w.runs))
}

// rowArrived finds a doubtful commit that has no events.
func (w *witness) rowArrived(j *journal.Journal) bool {
	if len(w.doubtful.Events) > 0 {
		return false
	}
	got, err := j.Campaign(w.doubtful.Campaign.Name)
	return err == nil && same(got, w.doubtful.Campaign)
}

func same(a, b any) bool {
	x, xErr := json.Marshal(a)
	y, yErr := json.Marshal(b)
	return xErr == nil && yErr == nil && string(x) == string(y)
}

func (w *witness) protocol(campaign string) *config.Protocol {
	return w.bench.Protocols[slices.IndexFunc(w.bench.Protocols, func(p *config.Protocol) bool { return p.Name == w.campaigns[campaign].Protocol })]
}

func (w *witness) submission(campaign string) (s config.Submission) {
	w.require(json.Unmarshal(w.campaigns[campaign].Terms.Submission, &s) == nil, "the terms of %s cannot be read", campaign)
	return s
}

// spent counts the runs that are completed, bad conditions or pending.
func (w *witness) spent(campaign string) (n int) {
	for id, r := range w.runs {
		verdict := r.Verdict()
		free := r.Control != "" || verdict == journal.Discarded || verdict == journal.Cancelled || verdict == journal.Failed && r.Blame == journal.BlameInstrument
		if id.campaign == campaign && !free {
			n++
		}
	}
	return n
}

// entered reports whether a run has been acknowledged with some values.
func (w *witness) entered(id runID, values spec.Values) bool {
	for name, value := range values {
		if w.runs[id].Entered[name] != value {
			return false
		}
	}
	return true
}
