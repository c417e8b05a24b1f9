package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"labagent/internal/api"
	"labagent/internal/testing/labtest"
	"labagent/journal"
)

const handBench = `
devices:
  rig:
    driver: text
    port: tcp://%s
    reply_end: "\r\n"
    timeout: 5s
    identify: {send: "ID?", expect: "^RIG "}
    reset_banner: ^BOOT$
    error: ^ERR
    safe: [{send: STOP, expect: "^OK$"}]
    actions:
      dose: {parameters: {ml: {min: 0, max: 5, unit: mL}}, steps: [{send: "DOSE {ml:.1f}", expect: "^OK$"}]}
      heat: {repeat: safe, steps: [{send: HEAT, expect: "^OK$"}]}
      jam: {steps: [{send: JAM, expect: "^OK$"}]}
      label: {repeat: safe, parameters: {name: {text: true}}, steps: [{send: "NAME {name}", expect: "^OK$"}]}
      level: {repeat: reading, results: {ml: {frozen_after: 3}}, steps: [{send: "LEVEL?", expect: '^VAL (?P<ml>\S+)$'}]}
      settle: {repeat: reading, steps: [{send: "SETTLE?", expect: '^VAL (?P<ml>\S+)$', timeout: 1m}]}
      peek: {repeat: reading, parameters: {at: {}}, steps: [{send: "PEEK? {at}", expect: '^VAL (?P<ml>\S+)$'}]}
supplies:
  water: {amount: 100, unit: mL}
routines:
  rinse:
    parameters: {ml: {default: 2, max: 4, unit: mL}, with: {values: [water, "010"], default: water}}
    tasks: [{name: stock, take: water, amount: =ml}, {name: fill, run: rig.dose, with: {ml: =ml}}]
  bake:
    parameters: {seconds: {default: 3600}}
    tasks: [{name: heat, run: rig.heat}, {name: hold, wait: =seconds}]
  rest:
    tasks: [{name: hold, wait: 1h}]
  pause:
    tasks: [{name: hold, wait: 1ms}]
  ask:
    tasks: [{name: look, manual: Look}]
protocols:
  p:
    inputs: [{key: dose.ml, type: discrete, values: [1, 3]}]
    tasks:
      - {name: dose, run: rig.dose}
      - {name: heat, run: rig.heat}
      - {name: cap, manual: Cap it}
      - {name: probe, run: rig.level}
    outputs: [{key: probe.ml, objective: maximize}]
    optimizer: {type: grid}
sim:
  devices:
    rig: {rules: [{match: '^ID', reply: RIG 1}, {match: '\?', reply: VAL 1}, {match: ., reply: OK}]}
`

// socketRig is the instrument of handBench, which notes all that it hears.
type socketRig struct {
	mu     sync.Mutex
	heard  []string
	ml     float64
	hot    bool
	booted bool // it says so before its next reply
}

func newHandBench(t testing.TB) (*labtest.Folder, *socketRig) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	r := &socketRig{}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				for lines := bufio.NewScanner(conn); lines.Scan(); {
					fmt.Fprint(conn, r.answer(lines.Text()), "\r\n")
				}
			}()
		}
	}()
	f := newFolder(t, fmt.Sprintf(handBench, listener.Addr()))
	f.Env = []string{"LABAGENT_LISTEN=off"}
	return f, r
}

func (r *socketRig) answer(request string) (reply string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.heard = append(r.heard, request); r.booted {
		reply, r.booted = "BOOT\r\n", false
	}
	var ml float64
	switch _, err := fmt.Sscanf(request, "DOSE %g", &ml); {
	case err == nil:
		r.ml += ml
	case request == "ID?":
		return reply + "RIG 1"
	case strings.Contains(request, "?"):
		return reply + fmt.Sprint("VAL ", r.ml)
	case request == "JAM":
		return reply + "ERR jammed"
	case request == "HEAT" || request == "STOP":
		r.hot = request == "HEAT"
	}
	return reply + "OK"
}

func (r *socketRig) restart() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.booted, r.hot = true, false
}

func (r *socketRig) isHot() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.hot
}

func (r *socketRig) all(prefix string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.heard), func(line string) bool { return !strings.HasPrefix(line, prefix) })
}

func (r *socketRig) dosed(t *testing.T, want ...string) {
	t.Helper()
	if got := r.all("DOSE"); !slices.Equal(got, want) {
		t.Fatalf("the rig heard %q, want %q", got, want)
	}
}

// exits returns all that a command has printed, which must end with a status.
func exits(f *labtest.Folder, status int, args ...string) string {
	f.T.Helper()
	cmd := f.Command(args...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		f.T.Fatalf("labagent %v: got %v, want exit status %d:\n%s", args, cmd.ProcessState, status, out)
	}
	return string(out)
}

// serveHand starts an agent, which the folder's commands then find.
func serveHand(f *labtest.Folder) *labtest.Process {
	p := f.Serve()
	f.Env = []string{"LABAGENT_LISTEN=" + p.Address}
	return p
}

// putSampleOn starts a campaign, and waits until its first run stands at its manual step.
func putSampleOn(p *labtest.Process) {
	p.Send(201, "POST /api/campaigns", `{"name": "c", "protocol": "p"}`)
	eventually(p.T, "the run waits", func() bool { return len(labtest.Get[api.Overview](p, "/overview").Needs) == 1 })
}

func TestRoutesDoOnceWhatIsAskedAndRefuseTheRest(t *testing.T) {
	t.Parallel()
	f, rig := newHandBench(t)
	p := serveHand(f)
	contains(t, p.Send(200, "POST /api/routines/rinse", ""), `"status":"COMPLETED"`, `"fill.ml":2`, `"sent":"DOSE 2.0\\n"`, `"kept":[]`)
	contains(t, p.Send(200, "POST /api/devices/rig/dose", `{"with": {"ml": 0.5}, "request_id": "a"}`), `"name":"rig.dose"`)
	contains(t, p.Send(200, "POST /api/devices/rig/level", "{}"), `"results":{"ml":2.5}`)
	contains(t, p.Send(409, "POST /api/devices/rig/dose", `{"with": {"ml": 0.5}, "request_id": "a"}`), "has come before")
	contains(t, p.Send(200, "GET /api/requests/a", ""), "DOSE 0.5")
	p.Send(200, "POST /api/release", `{"request_id": "overtaken"}`)
	p.Send(409, "POST /api/routines/rinse", `{"request_id": "overtaken"}`)
	for _, path := range []string{"POST /api/routines/rins", "POST /api/devices/rog/dose", "POST /api/devices/rig/does", "GET /api/jobs/99", "GET /api/requests/b"} {
		p.Send(404, path, "")
	}
	for body, says := range map[string]string{
		`{"with": {"ml": 4.5}}`: "above the maximum of 4", `{"with": {"ml": "1"}}`: "not a number", `{"with": {"mL": 1}}`: "no parameter",
		`{"with": {"with": "oil"}}`: "oil", `{"with": {"ml": null}}`: "ml", `{"ml": 1}`: "no such field", `{"keep": "5"}`: "with its unit", `{"keep": -1}`: "from 0 up",
		`{"keep": 1e300}`: "7 days", `{"wait": "2 days"}`: "24 hours", `{"wait": true}`: "wait", `{"detach": true}`: "request_id", `{"with"`: "",
	} {
		contains(t, p.Send(400, "POST /api/routines/rinse", body), says)
	}
	contains(t, p.Send(400, "POST /api/routines/ask", ""), "waits for a person")

	resp, err := http.Post("http://"+p.Address+"/api/devices/rig/jam", "", nil)
	must(t, err)
	defer resp.Body.Close()
	var failed api.Done
	must(t, json.NewDecoder(resp.Body).Decode(&failed))
	if resp.StatusCode != 424 || failed.Job.Status != journal.Failed || !strings.Contains(failed.Error, "jammed") || len(failed.Exchanges) == 0 || len(rig.all("JAM")) != 1 {
		t.Errorf("got %s %+v", resp.Status, failed)
	}
	if jobs := labtest.Get[api.Jobs](p, "/jobs?limit=2").Jobs; len(jobs) != 2 || jobs[0].Name != "rig.jam" || jobs[1].Name != "rig.level" {
		t.Errorf("the latest jobs are %+v", jobs)
	}
	contains(t, p.Send(200, "GET /api/jobs/1", ""), `"name":"rinse"`, `"kind":"intent"`, "DOSE 2.0")
	contains(t, p.Send(200, "GET /api/routines", ""), `{"name":"ml","unit":"mL","max":4,"default":2}`, `"values":["water","010"]`, `"not_by_hand":"ask waits`)

	p.Steer("stop")
	contains(t, p.Send(409, "POST /api/routines/rinse", ""), "latched")
	p.Send(200, "POST /api/devices/rig/peek", `{"with": {"at": 1}}`)
	rig.dosed(t, "DOSE 2.0", "DOSE 0.5")
}

func TestTheAccessRulesCoverWorkByHand(t *testing.T) {
	t.Parallel()
	f, rig := newHandBench(t)
	f.Token = "open sesame"
	p := serveHand(f)
	for _, route := range []string{
		"POST /routines/rinse", "POST /devices/rig/heat", "POST /release", "GET /routines", "GET /jobs", "GET /jobs/1", "GET /requests/a", "GET /readings", "GET /identity",
	} {
		route = strings.Replace(route, " ", " /api", 1)
		p.Send(401, route, "", "Authorization", "")
		p.Send(403, route, "", "Sec-Fetch-Site", "cross-site")
	}
	f.Run("do", "bench.yaml", "rinse", "ml=1")
	if rig.dosed(t, "DOSE 1.0"); len(rig.all("HEAT"))+len(rig.all("LEVEL")) > 0 {
		t.Errorf("the rig heard %q", rig.all(""))
	}
}

func TestCommandsByHandSayTheSameWithAndWithoutAnAgent(t *testing.T) {
	t.Parallel()
	f, rig := newHandBench(t)
	contains(t, exits(f, 2, "do", "rinse", "ml=1"), "`labagent do FILE rinse ml=1`")
	contains(t, exits(f, 2, "call", "bench.yaml", "rig.heat", "--keep", "1m"), "--hold")
	var want []string
	try := func(file ...string) {
		heated := len(rig.all("HEAT"))
		command := func(words string) []string { return slices.Insert(strings.Fields(words), 1, file...) }
		contains(t, f.Run(command("do rinse ml=1 with=010")...), `> DOSE 1.0\n`, `< OK\r\n`, "fill.ml = 1")
		want = append(want, "DOSE 1.0")
		contains(t, f.Run(command("call rig.label name=007")...), `> NAME 007\n`, "done")
		if out, _ := f.Command(command("call rig.peek at=1 --json")...).Output(); string(out) != fmt.Sprintf("{\n  \"ml\": %d\n}\n", len(want)) {
			t.Errorf("--json gave %s", out)
		}
		contains(t, exits(f, 1, command("call rig.jam")...), "< ERR jammed", "did not complete")
		for words, says := range map[string]string{
			"do rins": "rinse", "do rinse ml=9": "maximum", "do rinse ml=1,5": "must be a number", "do ask": "waits for a person", "do rig.heat": "use `labagent call`",
			"call rinse": "use `labagent do`", "call rig.dose": "needs a value", "call rig.heat --hold 5": "with its unit", "call rig.heat --hold 1s --keep 1s": "either",
		} {
			contains(t, exits(f, 2, command(words)...), says)
		}
		if f.Run(command("call rig.heat --hold 300ms")...); rig.isHot() || len(rig.all("HEAT")) != heated+1 {
			t.Fatalf("after a hold, the rig has heard %q", rig.all(""))
		}
		for _, words := range []string{"do bake", "call rig.label name=a --hold 1h"} {
			heard := len(rig.all("HEAT")) + len(rig.all("NAME"))
			p := f.Start(command(words)...)
			eventually(t, "it has begun", func() bool { return len(rig.all("HEAT"))+len(rig.all("NAME")) > heard })
			must(t, p.Cmd.Process.Signal(os.Interrupt))
			if _ = p.Wait(); rig.isHot() || rig.all("")[len(rig.all(""))-1] != "STOP" {
				t.Fatalf("after Ctrl-C in %s, the rig has heard %q", words, rig.all(""))
			}
		}
	}
	try("bench.yaml")
	serveHand(f)
	try("bench.yaml")
	try()
	rig.dosed(t, want...)
	contains(t, exits(f, 2, "do", "bench.yaml"), "usage")
	contains(t, exits(f, 2, "call", "rig.dose", "1"), "no bench file rig.dose")
}

func TestCtrlCEndsOnlyItsOwnJob(t *testing.T) {
	t.Parallel()
	f, rig := newHandBench(t)
	p := serveHand(f)
	other, mine := f.Start("do", "rest"), f.Start("do", "bake")
	eventually(t, "both are under way", func() bool { return rig.isHot() && len(labtest.Get[api.Overview](p, "/overview").Jobs) == 2 })
	contains(t, p.Steer("status"), "Jobs under way", "bake", "seconds = 3600")
	contains(t, exits(f, 1, "do", "rinse"), "already being done by hand")
	must(t, mine.Cmd.Process.Signal(os.Interrupt))
	_ = mine.Wait()
	contains(t, mine.Printed(), `> HEAT\n`, "a person ended it")
	contains(t, p.Steer("release"), "rest is ended")
	if other.Wait() == nil {
		t.Error("a job that was released counts as done")
	}
}

func TestKeptDevicesStaySetUntilReleasedOrTheTimeIsOver(t *testing.T) {
	t.Parallel()
	f, rig := newHandBench(t)
	p := serveHand(f)
	contains(t, f.Run("call", "rig.heat", "--keep", "1 hour"), "rig kept until")
	contains(t, p.Send(200, "POST /api/routines/rinse", ""), `"kept":["rig"]`, "kept_until")
	if contains(t, p.Steer("status"), "kept", "labagent release"); !rig.isHot() {
		t.Fatal("the heater is off while it is kept")
	}
	if contains(t, p.Steer("release"), "rig"); rig.isHot() {
		t.Fatal("the heater is on after a release")
	}
	p.Send(200, "POST /api/devices/rig/heat", `{"keep": 0.2}`)
	eventually(t, "the keep lapses", func() bool { return !rig.isHot() })

	held := f.Start("call", "rig.heat", "--hold", "1h")
	eventually(t, "the rig is kept", func() bool { return !labtest.Get[api.Overview](p, "/overview").KeptUntil.IsZero() })
	if p.Steer("stop"); held.Wait() == nil {
		t.Error("a hold that was stopped counts as done")
	}
}

func TestASamplesDevicesAreOnlyReadAndARequestMayGoNext(t *testing.T) {
	t.Parallel()
	f, rig := newHandBench(t)
	p := serveHand(f)
	putSampleOn(p)
	contains(t, exits(f, 1, "do", "rinse"), "run 1 of campaign c", "--wait")
	contains(t, f.Run("call", "bench.yaml", "rig.peek", "at=1"), "ml = 1")
	p.Send(202, "POST /api/routines/rinse", `{"with": {"ml": 4}, "wait": "1h", "detach": true, "request_id": "a"}`)
	p.Send(202, "GET /api/requests/a", "")
	p.Send(200, "POST /api/release", `{"request_id": "a"}`)
	p.Send(409, "GET /api/requests/a", "")

	waiting := f.Start("do", "rinse", "--wait", "1h")
	eventually(t, "it waits", func() bool { return strings.Contains(p.Send(409, "POST /api/devices/rig/jam", ""), "already") })
	time.Sleep(6 * time.Second) // longer than the server waits for a request's body
	p.Steer("result", "c", "1", "--task", "cap")
	must(t, waiting.Wait())
	eventually(t, "the next run begins", func() bool { return len(rig.all("DOSE")) == 3 })
	rig.dosed(t, "DOSE 1.0", "DOSE 2.0", "DOSE 3.0")
}

func TestAFileNeverReachesAnotherBenchsAgent(t *testing.T) {
	t.Parallel()
	f, rig := newHandBench(t)
	other, otherRig := newHandBench(t)
	stranger := serveHand(other)
	f.Run("do", "bench.yaml", "rinse", "ml=1", "--listen", stranger.Address)

	simulated := f.Serve("--sim")
	f.Run("do", "bench.yaml", "rinse", "ml=2", "--listen", simulated.Address)
	p := serveHand(f)
	contains(t, exits(f, 1, "do", "bench.yaml", "rinse", "--listen", stranger.Address), "in use", "another bench")
	contains(t, exits(f, 1, "do", "bench.yaml", "rinse", "--listen", simulated.Address), "another bench")
	contains(t, exits(f, 1, "do", "bench.yaml", "rinse", "--sim"), "another bench")
	contains(t, exits(f, 2, "do", "rinse", "--sim"), "nothing was sent")
	if jobs := labtest.Get[api.Jobs](simulated, "/jobs").Jobs; len(jobs) > 0 {
		t.Errorf("the simulated agent did %+v", jobs)
	}

	text := readText(t, f.Dir+"/bench.yaml")
	newFolder(t, text).Run("do", "bench.yaml", "rinse", "ml=3", "--listen", p.Address) // the same instruments, from another folder
	f.Put("bench.yaml", strings.Replace(text, "default: 2", "default: 1", 1))
	contains(t, exits(f, 1, "do", "bench.yaml", "rinse"), "another text")
	rig.dosed(t, "DOSE 1.0", "DOSE 2.0", "DOSE 3.0")
	otherRig.dosed(t)
}

func TestAJobThatACrashCutsIsNotSentAgain(t *testing.T) {
	t.Parallel()
	f, rig := newHandBench(t)
	p := serveHand(f)
	putSampleOn(p)
	p.Steer("pause", "c")
	p.Steer("result", "c", "1", "--task", "cap")
	awaitStatus(p, "c", journal.CampaignSuspended)
	client := f.Start("do", "bake", "--wait", "1m")
	eventually(t, "it bakes", func() bool { return len(rig.all("HEAT")) == 2 })
	p.Kill()
	_ = client.Wait()
	contains(t, client.Printed(), "may have done what was asked")
	contains(t, exits(f, 1, "do", "bake"), "no agent answers", "labagent do FILE bake")
	p = serveHand(f)
	eventually(t, "the heater is off", func() bool { return !rig.isHot() })
	if contains(t, p.Send(200, "GET /api/jobs/1", ""), "INTERRUPTED"); len(rig.all("HEAT")) != 2 {
		t.Errorf("the rig heard %q", rig.all(""))
	}
	contains(t, p.Steer("status"), "The last job by hand, bake", "INTERRUPTED")
}

func TestTheNextJobSwitchesOffWhatAKilledOneLeftOn(t *testing.T) {
	t.Parallel()
	f, rig := newHandBench(t)
	held := f.Start("call", "bench.yaml", "rig.heat", "--hold", "1h")
	eventually(t, "it heats", rig.isHot)
	held.Kill()
	if contains(t, f.Run("do", "bench.yaml", "pause"), "rig.heat: interrupted"); rig.isHot() {
		t.Error("the heater is still on")
	}
}

func TestLiveReadingsAreSharedAndLeaveARunAlone(t *testing.T) {
	t.Parallel()
	f, rig := newHandBench(t)
	p := serveHand(f)
	watch := func(times int) (last api.Readings, looks int) {
		times += len(rig.all("LEVEL?"))
		eventually(t, "it is read again", func() bool {
			last, looks = labtest.Get[api.Readings](p, "/readings"), looks+1
			return len(rig.all("LEVEL?")) >= times
		})
		return last, looks
	}
	putSampleOn(p)
	last, looks := watch(4)
	if r := last.Readings; len(r) != 1 || r[0].Name != "rig.level" || r[0].Values["ml"].Float() != 1 || looks < 8 {
		t.Fatalf("%d looks gave %+v", looks, r)
	}
	p.Steer("result", "c", "1", "--task", "cap")
	eventually(t, "the second run waits", func() bool { return strings.Contains(p.Send(200, "GET /api/overview", ""), `"run":2,"task":"cap"`) })

	rig.restart()
	watch(1)
	p.Steer("result", "c", "2", "--task", "cap")
	eventually(t, "the second run has ended", func() bool { return len(exported(f, "c")) > 2 || exported(f, "c")[1].Stage == "" })
	if runs := exported(f, "c"); runs[0].Status != journal.Completed || runs[1].Status != journal.Failed {
		t.Errorf("an unchanging level must not fail the first run, and a restart must fail the second: %+v", runs)
	}
	if jobs := labtest.Get[api.Jobs](p, "/jobs").Jobs; len(jobs) > 0 || len(rig.all("SETTLE"))+len(rig.all("PEEK")) > 0 {
		t.Errorf("the jobs are %+v, and the rig heard %q", jobs, rig.all(""))
	}
}

const controlled = `
devices:
  pump: {driver: gpio_pump, pin: GPIO17, ml_per_s: 1}
supplies:
  water: {amount: 100, unit: mL}
routines:
  rinse:
    parameters: {ml: {default: 2}}
    tasks: [{name: stock, take: water, amount: =ml}, {name: fill, run: pump.dose, with: {ml: =ml}}]
protocols:
  p:
    inputs: [{key: add.ml, type: discrete, values: [1, 2]}]
    tasks: [{name: add, run: pump.dose}, {name: wash, do: rinse, with: {ml: 1}, times: 3}]
    outputs: [{key: twice, formula: =2 * add.ml, objective: maximize}]
    optimizer: {type: grid}
`

func TestACampaignWithRoutinesAndControlsCanBeSubmittedAgain(t *testing.T) {
	t.Parallel()
	p := newFolder(t, controlled).Serve("--sim")
	for body, says := range map[string]string{`"rins"`: "rinse", `{"doo": "rinse"}`: "doo", `5`: "", `{"do": "rinse", "with": {"ml": []}}`: ""} {
		contains(t, p.Send(400, "POST /api/campaigns", `{"name": "c", "protocol": "p", "before": `+body+"}"), says)
	}
	p.Send(201, "POST /api/campaigns", `{"name": "c", "protocol": "p", "before": "rinse", "after": {"do": "rinse", "with": {"ml": 3}},
		"standby": {"do": "rinse", "for": "1h"}, "controls": [{"name": "std", "every": 5, "inputs": {"add": {"ml": 1}}, "limits": {"twice": {"max": 3}}}]}`)
	awaitStatus(p, "c", journal.CampaignCompleted)
	contains(t, p.Steer("status"), "2 runs done, plus 2 control runs")
	contains(t, p.Send(200, "GET /api/jobs", ""), `"occasion":"before"`, `"occasion":"after"`)

	reply := p.Send(200, "GET /api/campaigns/c", "")
	contains(t, reply, `"for":"1h"`, `"max":3`)
	p.Send(201, "POST /api/campaigns", strings.Replace(reply, `"name":"c"`, `"name":"again"`, 1))
	p.Send(400, "POST /api/campaigns", `{"name": "d", "protocol": "p", "paused": true}`)
	awaitStatus(p, "again", journal.CampaignCompleted)
}

func TestARehearsalCountsEveryTurnRoutineAndControl(t *testing.T) {
	t.Parallel()
	f := newFolder(t, controlled+"campaigns: [{name: c, protocol: p, before: rinse, after: {do: rinse, with: {ml: 5}}, controls: [{name: std, every: 9, inputs: {add.ml: 1}}]}]")
	// Three runs of 3 × 1 mL, with 2 mL before and 5 mL after.
	contains(t, f.Run("run", "bench.yaml", "--sim", "--listen", "off"), "2 runs done, plus 1 control run", "with its 1 control run; water: 16 mL used")
}

// BenchmarkByHand times each way of working by hand, on an instrument that answers at once.
func BenchmarkByHand(b *testing.B) {
	f, _ := newHandBench(b)
	timed := func(name string, do func()) {
		b.Run(strings.ReplaceAll(name, "/", " "), func(b *testing.B) {
			for b.Loop() {
				do()
			}
		})
	}
	commands := func(prefix string, all ...string) {
		for _, command := range all {
			timed(prefix+command, func() { f.Run(strings.Fields(command)...) })
		}
	}
	commands("alone: ", "call bench.yaml rig.peek at=1", "call bench.yaml rig.heat", "do bench.yaml rinse ml=0")
	p := serveHand(f)
	commands("", "call rig.peek at=1", "call rig.heat", "do rinse ml=0", "do bench.yaml rinse ml=0", "release")
	for _, route := range [][2]string{
		{"POST /devices/rig/peek", `{"with": {"at": 1}}`}, {"POST /devices/rig/heat"}, {"POST /routines/rinse", `{"with": {"ml": 0}}`}, {"POST /release"},
		{"GET /routines"}, {"GET /readings"}, {"GET /jobs"}, {"GET /jobs/1"}, {"GET /identity"},
	} {
		timed(route[0], func() { p.Send(200, strings.Replace(route[0], " ", " /api", 1), route[1]) })
	}
}
