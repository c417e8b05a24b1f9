package agent

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/internal/table"
	"labagent/journal"
	"labagent/spec"
)

// controlLog is what a campaign keeps in memory of its blanks and standards.
type controlLog struct {
	controls  []*journal.Run // by id, without their values and detail
	followers map[int][]int  // by a control's run: the other runs that began while it was the latest, by id
}

func (l *controlLog) addToLog(r *journal.Run) {
	if r.Control != "" {
		i, found := slices.BinarySearchFunc(l.controls, r.ID, func(k *journal.Run, id int) int { return k.ID - id })
		if !found {
			l.controls = slices.Insert(l.controls, i, nil)
		}
		l.controls[i] = &journal.Run{ID: r.ID, Inputs: r.Inputs, State: r.State}
		return
	}
	for _, id := range r.Controls {
		if i, found := slices.BinarySearch(l.followers[id], r.ID); !found {
			if l.followers == nil {
				l.followers = map[int][]int{}
			}
			l.followers[id] = slices.Insert(l.followers[id], i, r.ID)
		}
	}
}

// latest returns the last run of a control that passes a test, and has a result or may yet get one.
func (l *controlLog) latest(name string, test func(*journal.Run) bool) *journal.Run {
	for _, r := range slices.Backward(l.controls) {
		void := r.Excluded || slices.Contains([]journal.RunStatus{journal.Failed, journal.Discarded, journal.Cancelled}, r.Verdict())
		if r.Control == name && !void && test(r) {
			return r
		}
	}
	return nil
}

func anyRun(*journal.Run) bool { return true }

func (c *campaign) isGood(r *journal.Run) bool {
	return r.Status == journal.Completed && results.Breach(c.plan, r) == ""
}

// hasSamplesLeft reports whether any run but a control is still to begin.
func (c *campaign) hasSamplesLeft() bool {
	return c.satisfied() == "" || slices.ContainsFunc(c.open, func(r *run) bool {
		return r.Stage == journal.Queued && r.Control == "" && (r.outlivesGoal() || !c.metStopWhen())
	})
}

// dueControl returns a control that must be run before any other run begins. One
// with limits also follows the last run, or nothing would vouch for the runs since the one before.
func (c *campaign) dueControl() *config.Control {
	if len(c.plan.Controls) == 0 {
		return nil
	}
	more, lastBad := c.hasSamplesLeft(), 0
	for _, k := range c.plan.Controls {
		if last := c.latest(k.Name, anyRun); last != nil && last.Status == journal.Completed && !c.isGood(last) && len(k.Limits) > 0 {
			lastBad = max(lastBad, last.ID)
		}
	}
	for i, k := range c.plan.Controls {
		var due bool
		switch last := c.latest(k.Name, anyRun); {
		case last == nil:
			due = more
		case last.Stage == journal.Queued:
		case last.Status == journal.Completed && !c.isGood(last):
			due = more || len(k.Limits) > 0
		case last.ID < lastBad && len(c.plan.Protocol.Reads(k.Name)) > 0: // a standard may be out because its blank is
			due = true
		case more:
			outdated := c.plan.OfRun(last.ID) != c.plan || !maps.Equal(last.Inputs, spec.Values(k.Inputs)) // by an accepted change, or an edit
			due = outdated || len(c.followers[last.ID]) >= k.Every
		default:
			due = len(c.followers[last.ID]) > 0 && len(k.Limits) > 0
		}
		if due {
			return &c.plan.Controls[i]
		}
	}
	return nil
}

func (c *campaign) newControl(k *config.Control) *run {
	r := c.newRun(journal.SourceControl, spec.Values(k.Inputs))
	r.Control = k.Name
	return r
}

// queueControls queues those that are due, once no run is on the bench whose result could change that.
func (c *campaign) queueControls() error {
	for k := c.dueControl(); k != nil && !c.onBench(); k = c.dueControl() {
		if err := c.newControl(k).save(); err != nil {
			return err
		}
	}
	return nil
}

// latestControls returns what a run that begins now has of the controls: each one's latest run, and the outputs that it reads.
func (c *campaign) latestControls() (ids map[string]int, outputs spec.Values) {
	for _, k := range c.plan.Controls {
		read := c.plan.Protocol.Reads(k.Name)
		last := c.latest(k.Name, func(r *journal.Run) bool { return r.Stage != journal.Queued && (len(read) == 0 || c.isGood(r)) })
		if last != nil {
			ids, outputs = results.Merged(ids, map[string]int{k.Name: last.ID}), results.Merged(outputs, readOf(c.plan, last))
		}
	}
	return ids, outputs
}

// readOf returns the outputs of a control's run that a plan's formulas read.
func readOf(plan *config.Plan, control *journal.Run) spec.Values {
	read, outputs := spec.Values{}, control.Results()
	for _, key := range plan.Protocol.Reads(control.Control) {
		if value, ok := outputs[key]; ok {
			read[control.Control+"."+key] = value
		}
	}
	return read
}

// noteControl acts on a control's new result, as it is saved. Outside its limits it
// suspends the campaign. If it was corrected, it returns the runs that had read it, worked out again.
func (c *campaign) noteControl(control *run, saving []*run) (changed []*run, err error) {
	if control.Control == "" || !control.is(completed) {
		return nil, nil
	}
	if old := control.saved; old != nil && old.Status == journal.Completed && maps.Equal(old.Results(), control.Results()) {
		return nil, nil
	}
	if breach := results.Breach(c.plan, &control.Run); breach != "" {
		doubt := c.doubt(control, breach)
		control.log(journal.Noted, journal.Data{Text: "T" + doubt[1:] + "."})
		if c.Status.Ended() {
			c.tell(doubt)
		} else {
			c.pause(doubt + ". It will be tested again first")
		}
	} else if before, _, wasOut := strings.Cut(c.Paused, outside(control)); wasOut {
		c.Paused = before + fmt.Sprintf("the control %s was outside its limits in run %d, until that was corrected", control.Control, control.ID)
	}
	if len(c.plan.Protocol.Reads(control.Control)) == 0 {
		return nil, nil
	}
	readers := slices.Clone(c.followers[control.ID])
	for _, other := range c.controls {
		if other.Controls[control.Control] == control.ID {
			readers = append(readers, other.ID)
		}
	}
	for _, id := range readers {
		var r *run
		if i := slices.IndexFunc(saving, func(r *run) bool { return r.ID == id }); i >= 0 {
			r = saving[i] // the journal's copy is behind
		} else if r, err = c.run(id); err != nil {
			return nil, err
		}
		if r.Controls[control.Control] != control.ID {
			continue // it has started over since
		}
		r.FromControls = results.Merged(r.FromControls, readOf(r.plan(), &control.Run))
		r.log(journal.Noted, journal.Data{Text: fmt.Sprintf("Worked out again, since %s, was corrected.", control.title())})
		if r.Marked == nil && (r.is(completed) || r.is(failed) && r.Blame == journal.BlameCondition && !r.benchLeftUndone(&r.Run)) {
			r.reassess()
		} else if r.Stage != "" {
			r.refresh()
		}
		changed = append(changed, r)
	}
	return changed, nil
}

// doubt says that a control is outside its limits, and names the runs since its last good one.
func (c *campaign) doubt(control *run, breach string) string {
	good := c.latest(control.Control, func(r *journal.Run) bool { return r.ID < control.ID && c.isGood(r) })
	var ids []int
	for _, r := range c.controls {
		if r.Control == control.Control && r.ID <= control.ID && r.ID >= cmp.Or(good, r).ID {
			ids = append(ids, c.followers[r.ID]...)
		}
	}
	text := outside(control) + "(" + breach + ")"
	if len(ids) > 0 {
		text += ", which puts " + table.Numbered("run", ids) + " in doubt"
	}
	if good != nil {
		text += fmt.Sprintf("; it was last good in run %d", good.ID)
	}
	return text
}

func outside(control *run) string {
	return fmt.Sprintf("the control %s is outside its limits in run %d ", control.Control, control.ID)
}

// urgency says which of the queued runs begins first: the controls, in the plan's order.
func (r *run) urgency() int {
	controls := r.campaign.plan.Controls
	if i := slices.IndexFunc(controls, func(k config.Control) bool { return k.Name == r.Control }); i >= 0 {
		return len(controls) - i
	}
	return 0
}

// outlivesGoal reports whether a queued run is still wanted once stop_when is met.
func (r *run) outlivesGoal() bool {
	if k := r.campaign.plan.Control(r.Control); k != nil {
		return len(k.Limits) > 0 || r.Repeats != 0 || r.campaign.hasSamplesLeft()
	}
	return r.Source == journal.SourcePerson
}
