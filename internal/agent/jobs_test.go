package agent_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"labagent/internal/agent"
	"labagent/internal/testing/soak/lab"
	"labagent/journal"
	"labagent/spec"
)

// routined is dosing with a lamp, and routines for each occasion. Its doses are of 4 and 5 mL.
func routined(t *testing.T, campaign string, pairs ...string) *rig {
	text := edit(t, dosing, "sim:", `  lamp:
    driver: text
    port: /dev/lamp
    safe: [{send: DARK, expect: "^OK$"}]
    actions: {light: {repeat: safe, steps: [{send: LIGHT, expect: "^OK$"}]}}
sim:`, "  faults:", `    lamp: {rules: [{match: ^LIGHT$, set: {lit: 1}, reply: OK}, {match: ^DARK$, set: {lit: 0}, reply: OK}]}
  faults:`, "hot: 0}", "hot: 0, lit: 0}", "protocols:", `routines:
  prime: {parameters: {ml: {default: 4, max: 4.5}}, tasks: [{name: fill, run: rig.dose, with: {ml: =ml}}, {name: empty, run: rig.drain}]}
  set_up: {tasks: [{name: lamp, run: lamp.light}, {name: lines, do: prime}]}
  flush: {tasks: [{name: fill, run: rig.dose, with: {ml: 5}}, {name: empty, run: rig.rinse}]}
  warm: {tasks: [{name: heat, run: rig.heat}]}
protocols:`, "protocol: dosing}", "protocol: dosing, "+campaign+"}")
	return newLab(t, edit(t, text, pairs...))
}

func (l *rig) doses() string {
	return strings.NewReplacer("DOSE ", "", ".000", "", ",", "").Replace(l.requests("DOSE"))
}

// jobs returns each job's name and status, oldest first.
func (l *rig) jobs() (all string) {
	l.read(func(r *journal.Reader) error {
		jobs, err := journal.Collect(r.Jobs(journal.All))
		for _, j := range jobs {
			all = strings.TrimSuffix(j.Name+" "+strings.ToLower(string(j.Status))+", "+all, ", ")
		}
		return err
	})
	return all
}

func (l *rig) awaitJobs(want string) {
	l.t.Helper()
	eventually(func() bool { return l.jobs() == want })
	equal(l.t, "jobs", l.jobs(), want)
}

// pauseAt pauses the campaign just after its first request that starts so.
func (l *rig) pauseAt(prefix string) {
	l.when(prefix, 1, func(a *lab.Life) { must(l.t, a.Pause("c")) })
}

func (a *running) awaitDevice(i int, state string) {
	a.t.Helper()
	eventually(func() bool { return a.Overview().Devices[i].State == state })
	equal(a.t, "the device's state", a.Overview().Devices[i].State, state)
}

func TestBeforeAndAfterSurroundTheRuns(t *testing.T) {
	l := routined(t, "before: prime, after: flush")
	l.when("RINSE", 1, func(*lab.Life) { equal(t, "status during after", l.campaign("c").Status, journal.CampaignRunning) })
	must(t, l.run())
	equal(t, "doses", l.doses(), "4 1 2 3 5")
	equal(t, "runs", l.statuses("c"), times(3, "completed"))
	must(t, l.run())
	equal(t, "jobs after another start", l.jobs(), "prime completed, flush completed")
}

func TestBeforeRunsAgainAfterARestart(t *testing.T) {
	l := routined(t, "before: prime, on_interrupt: retry")
	l.when("READ", 1, (*lab.Life).CutPower)
	_ = l.run()
	must(t, l.run())
	equal(t, "doses", l.doses(), "4 1 4 1 2 3")
}

func TestWhatBeforeSetsHoldsInEveryRun(t *testing.T) {
	l := routined(t, "before: set_up")
	l.pauseAt("DOSE 1")
	a := l.serve()
	l.await("c", journal.CampaignSuspended, "completed")
	a.awaitDevice(1, "safe")
	must(t, a.Resume("c"))
	l.await("c", journal.CampaignCompleted, times(3, "completed"))
	a.awaitDevice(1, "safe")
	equal(t, "requests", l.requests("LIGHT", "DARK", "READ"), "DARK, LIGHT, READ?, DARK, LIGHT, READ?, READ?, DARK")
	equal(t, "doses", l.doses(), "4 1 4 2 3")
}

func TestAPauseDoesNotRepeatABeforeThatLeavesNothingSet(t *testing.T) {
	l := routined(t, "before: prime")
	l.pauseAt("DOSE 1")
	a := l.serve()
	l.await("c", journal.CampaignSuspended, "completed")
	a.awaitDevice(0, "safe")
	must(t, a.Resume("c"))
	l.await("c", journal.CampaignCompleted, times(3, "completed"))
	equal(t, "doses", l.doses(), "4 1 2 3")
}

func TestAnotherCampaignDoesNotInheritWhatBeforeSet(t *testing.T) {
	l := routined(t, "before: warm}\n  - {name: d, protocol: dosing", "      - {name: heat, run: rig.heat}\n      - {name: react", "      - {name: react", "{name: probe, run: rig.read}", "{name: probe, run: rig.read}\n      - {name: gauge, run: rig.gauge}")
	must(t, l.run())
	for i, dose := range []float64{1, 2, 3} { // the pressure is the dose if it is hot
		equal(t, "with before", l.runs("c")[i].Values["gauge.bar"].Float(), dose)
		equal(t, "without", l.runs("d")[i].Values["gauge.bar"].Float(), 0)
	}
}

func TestARoutineThatWasCutAfterADoseIsNotRepeatedUnasked(t *testing.T) {
	for dose, want := range map[string][2]string{"DOSE 4": {"4", "4 4 1 2 3 5"}, "DOSE 5": {"4 1 2 3 5", "4 1 2 3 5 5"}} {
		for _, cut := range []string{"power", "reply"} {
			l := routined(t, "before: prime, after: flush")
			if cut == "power" {
				l.when(dose, 1, (*lab.Life).CutPower)
			} else {
				l.Text = edit(t, l.Text, "faults: []", "faults: [{device: rig, fault: lost_reply, match: "+dose+", nth: 1}]")
			}
			_ = l.run()
			refused(t, l.run(), agent.ErrNeedsPerson, "is not run again unasked")
			equal(t, "doses", l.doses(), want[0])
			must(t, l.serve().Resume("c"))
			l.await("c", journal.CampaignCompleted, times(3, "completed"))
			equal(t, "doses once resumed", l.doses(), want[1])
		}
	}
}

func TestAfterFollowsACancelButNotAStop(t *testing.T) {
	l := routined(t, "after: flush")
	l.pauseAt("DOSE 1")
	a := l.serve()
	l.await("c", journal.CampaignSuspended, "completed")
	_, err := a.Stop("a leak")
	must(t, err)
	must(t, a.Cancel("c"))
	must(t, a.reset(false))
	must(t, a.shutDown())
	refused(t, l.run(), agent.ErrNeedsPerson, "labagent resume c")
	equal(t, "doses", l.doses(), "1")
	must(t, l.serve().Resume("c"))
	l.awaitJobs("flush completed")
}

func TestAfterWaitsForAPersonWhoHasPaused(t *testing.T) {
	l := routined(t, "after: flush, standby: {do: warm, for: 1h}, max_failures_in_a_row: 1", "{name: react,", "{name: ok, check: dose.ml < 3}\n      - {name: react,")
	l.pauseAt("DOSE 3")
	a := l.serve()
	l.awaitJobs("warm running")
	must(t, a.Resume("c"))
	l.await("c", journal.CampaignCompleted, "completed completed failed")
	equal(t, "doses", l.doses(), "1 2 3 5")
}

func TestAStandbyLastsItsTimeAndThenTheDevicesGoSafe(t *testing.T) {
	l := routined(t, "standby: {do: warm, for: 2h}")
	l.pauseAt("DOSE 1")
	refused(t, l.run(), agent.ErrNeedsPerson, "it was paused")
	equal(t, "requests", l.requests("HEAT", "STOP"), "STOP, HEAT, STOP, HEAT, STOP, STOP")
	l.read(func(r *journal.Reader) error {
		j, err := r.Job(1)
		equal(t, "length", j.EndTime.Sub(j.StartTime).Round(time.Minute), 2*time.Hour)
		return err
	})
	refused(t, l.run(), agent.ErrNeedsPerson)
	equal(t, "jobs after a restart", l.jobs(), "warm completed")
}

func TestAStandbyEndsInTheSafeStateWhenItsDevicesAreWanted(t *testing.T) {
	for name, end := range map[string]func(*running){
		"resume": func(a *running) { must(t, a.Resume("c")) },
		"cancel": func(a *running) { must(t, a.Cancel("c")) },
		"hand":   func(a *running) { _, err := a.do("rig.rinse", agent.Request{Wait: time.Minute}); must(t, err) },
		"stop":   func(a *running) { _, err := a.Stop("a leak"); must(t, err); must(t, a.reset(false)) },
	} {
		l := routined(t, "standby: {do: warm, for: 2h}")
		l.pauseAt("DOSE 1")
		a := l.serve()
		eventually(func() bool { return l.requests("HEAT") == "HEAT, HEAT" })
		a.awaitDevice(0, "standby")
		end(a)
		a.awaitDevice(0, "safe")
		mentions(t, name+": "+l.requests("HEAT", "STOP", "DOSE", "RINSE"), "DOSE 1.000, HEAT, STOP, HEAT, STOP")
		equal(t, name+": standbys", strings.Count(l.jobs(), "warm"), 1)
	}
}

func (a *running) do(name string, r agent.Request) (journal.Job, error) {
	var err error
	if device, action, isAction := strings.Cut(name, "."); isAction {
		r.Routine, err = a.Bench.Action(device, action)
	} else {
		r.Routine, err = a.Bench.Routine(name)
	}
	must(a.t, err)
	return a.Do(context.Background(), r)
}

func ml(x float64) spec.Values { return spec.Values{"ml": spec.Number(x)} }

// idleBench serves a bench whose campaign is paused after its first run.
func idleBench(t *testing.T, pairs ...string) (*rig, *running) {
	l := routined(t, "seed: 1", pairs...)
	l.pauseAt("DOSE 1")
	a := l.serve()
	l.await("c", journal.CampaignSuspended, "completed")
	a.awaitDevice(0, "safe")
	return l, a
}

func TestAHandActionIsJournaledWithItsBytesAndEndsSafe(t *testing.T) {
	l, a := idleBench(t)
	job, err := a.do("rig.dose", agent.Request{With: ml(0.5)})
	must(t, err)
	equal(t, "the last request", strings.HasSuffix(l.requests(""), "DOSE 0.500, STOP"), true)
	l.read(func(r *journal.Reader) error {
		events, err := r.JobEvents(job.ID)
		equal(t, "events", len(events), 4)
		equal(t, "intent", events[1].Text, "rig.dose")
		mentions(t, events[2].Exchanges[len(events[2].Exchanges)-1].Sent, "DOSE 0.500")
		return err
	})
	job, err = a.do("rig.read", agent.Request{})
	must(t, err)
	equal(t, "reading", job.Values.List(nil), "value = 5")

	_, err = a.do("rig.dose", agent.Request{With: ml(6)})
	refused(t, err, agent.ErrInvalid, "above the maximum of 5")
	_, err = a.do("prime", agent.Request{With: ml(5)})
	refused(t, err, agent.ErrInvalid, "above the maximum of 4.5")
	_, err = a.Stop("a leak")
	must(t, err)
	_, err = a.do("prime", agent.Request{})
	refused(t, err, agent.ErrConflict, "a leak")
	_, err = a.do("rig.read", agent.Request{})
	must(t, err)
	equal(t, "doses", l.doses(), "1 0.500")
}

func TestAHandDoseWhoseReplyIsLostIsNotSentAgain(t *testing.T) {
	l, a := idleBench(t, "faults: []", "faults: [{device: rig, fault: lost_reply, match: DOSE 4, nth: 1}]")
	_, err := a.do("prime", agent.Request{Keep: time.Hour})
	refused(t, err, agent.ErrJobFailed, "may have happened")
	equal(t, "doses", l.doses(), "1 4")
	a.awaitDevice(0, "safe")
}

func TestADeviceThatASampleHoldsCanOnlyBeRead(t *testing.T) {
	l := routined(t, "max_protocol_runs: 2", "{name: react, wait: 1m}", "{name: react, manual: Stir}")
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting")
	_, err := a.do("prime", agent.Request{})
	refused(t, err, agent.ErrConflict, "run 1 of campaign c has its sample on rig")
	for _, other := range []string{"rig.read", "lamp.light"} {
		_, err = a.do(other, agent.Request{})
		must(t, err)
	}

	waited := make(chan error)
	for range 2 { // a double click
		go func() { _, err := a.do("prime", agent.Request{Wait: time.Minute}); waited <- err }()
	}
	refused(t, <-waited, agent.ErrConflict, "prime is already being done")
	_, err = a.Enter("c", 1, agent.Entry{})
	must(t, err)
	must(t, <-waited)
	l.await("c", journal.CampaignRunning, "completed waiting")
	equal(t, "requests", l.requests("DOSE", "STOP"), "STOP, DOSE 1.000, STOP, DOSE 4.000, STOP, DOSE 2.000")
}

func TestKeptDevicesStayAsSetUntilTheKeepEndsAndThenGoSafe(t *testing.T) {
	for name, end := range map[string]func(*running){
		"release": func(a *running) { mentions(t, a.Release(), "rig") },
		"lapse":   func(a *running) { _, err := a.do("rig.read", agent.Request{Keep: time.Millisecond}); must(t, err) },
		"stop":    func(a *running) { _, err := a.Stop("a leak"); must(t, err); must(t, a.reset(true)) },
	} {
		l, a := idleBench(t)
		_, err := a.do("warm", agent.Request{Keep: time.Hour})
		must(t, err)
		must(t, a.Resume("c"))
		_, err = a.do("prime", agent.Request{})
		must(t, err)
		equal(t, "heater", l.state("hot"), 1)
		mentions(t, l.campaign("c").Reason, "a person keeps rig")
		end(a)
		l.await("c", journal.CampaignCompleted, times(3, "completed"))
		mentions(t, name+": "+l.requests("HEAT", "DOSE", "STOP"), "HEAT, DOSE 4.000, STOP")
	}
}

func TestEachKeptDeviceHasItsOwnTime(t *testing.T) {
	l, a := idleBench(t)
	_, err := a.do("warm", agent.Request{Keep: time.Hour})
	must(t, err)
	_, err = a.do("lamp.light", agent.Request{Keep: time.Millisecond})
	must(t, err)
	a.awaitDevice(1, "safe")
	equal(t, "heater and lamp", fmt.Sprint(l.state("hot"), l.state("lit")), "1 0")
}

func TestAnInterlockEndsAHandRoutine(t *testing.T) {
	l, a := idleBench(t, "protocols:", pressureLock, "{name: empty, run: rig.rinse}", "{name: heat, run: rig.heat}, {name: soak, wait: 1h}, {name: empty, run: rig.rinse}")
	job, err := a.do("flush", agent.Request{})
	refused(t, err, agent.ErrJobFailed, "the bench was stopped")
	equal(t, "status", job.Status, journal.Interrupted)
	equal(t, "heater", l.state("hot"), 0)
	equal(t, "rinses", l.requests("RINSE"), "")
}

func TestARunIsAFaultIfTheBathThatBeforeHeatedRestarts(t *testing.T) {
	l := routined(t, "before: set_up", "  lamp:\n", "  bath: {driver: ika, port: /dev/bath}\n  lamp:\n",
		"{name: lamp, run: lamp.light}", "{name: bath, run: bath.heat, with: {celsius: 60}}", "faults: []", "faults: [{device: bath, fault: power_cycle, at: 100s}]")
	must(t, l.run())
	equal(t, "runs", l.statuses("c"), "completed failed completed completed")
	mentions(t, l.runs("c")[1].Reason, "bath may not have kept its settings")
	equal(t, "jobs", l.jobs(), "set_up completed, set_up completed")
}

func TestTwoReadingsThatSelectAChannelDoNotMix(t *testing.T) {
	l := newLab(t, edit(t, once(`[{name: both, parallel: [{name: a, run: rig.channel, with: {n: 1}}, {name: b, run: rig.channel, with: {n: 2}}]}]`, "=10 * a.value + b.value"),
		"      gauge:", `      channel: {repeat: reading, parameters: {n: {}}, steps: [{send: "CH {n}", expect: "^OK$", wait: 100ms}, {send: "CH?", expect: '^(?P<value>\d)$'}]}
      gauge:`, "hot: 0}", "hot: 0, ch: 0}", "  faults:", `        - {match: '^CH (?P<n>\d)$', set: {ch: =n}, reply: OK}
        - {match: '^CH\?$', reply: "{ch}"}
  faults:`))
	must(t, l.run())
	equal(t, "channels read", l.runs("c")[0].Outputs["y"], 12)
}
