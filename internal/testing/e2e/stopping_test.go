package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"labagent/internal/testing/labtest"
	"labagent/journal"
)

// fails returns all that a command which must fail has printed.
func fails(f *labtest.Folder, args ...string) string {
	f.T.Helper()
	out, err := f.Command(args...).CombinedOutput()
	if err == nil {
		f.T.Fatalf("labagent %v succeeded:\n%s", args, out)
	}
	return string(out)
}

func (v *vessel) doseCount() int {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.doses
}

func TestNoFaultElsewhereKeepsADeviceFromItsSafeState(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = taken.Close() })
	for name, test := range map[string]struct {
		old, new string
		flags    []string
	}{
		"a protocol":          {old: "run: rig.heat", new: "run: rig.haet"},
		"a missing table":     {old: "on_interrupt: retry", new: "data: gone.csv"},
		"an unset variable":   {old: "protocols:", new: "alerts: {webhook_env: NOT_SET}\nprotocols:"},
		"a bracket":           {old: "objective: maximize}]", new: "objective: maximize}"},
		"a quote before it":   {old: "devices:", new: "alerts: {webhook: \"http\ndevices:"},
		"a tab":               {old: "    optimizer", new: "\toptimizer"},
		"Latin-1":             {old: "    safe:", new: "    # 60 \xb0C\n    safe:"},
		"another's driver":    {old: "devices:", new: "devices:\n  other: {driver: nonesuch}"},
		"another's bracket":   {old: "devices:", new: "devices:\n  other: {driver: relay"},
		"its own action":      {old: "send: HEAT,", new: "sned: HEAT,"},
		"its action's quote":  {old: `"DOSE {ml:.3f}"`, new: `"DOSE {ml:.3f}`},
		"an address in use":   {flags: []string{"--listen", taken.Addr().String()}},
		"a flag given twice":  {flags: []string{"--seed", "1", "--seed", "2"}},
		"a file, no journal":  {flags: []string{"--journal", "bench.yaml"}},
		"a journal's missing": {flags: []string{"--journal", "nowhere/labagent.db"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := newVessel(t)
			f := newFolder(t, strings.Replace(fmt.Sprintf(dosing, v.port, "wait: 1h"), test.old, test.new, 1))
			for _, command := range []string{"serve", "safe"} {
				v.answer("HEAT")
				cmd := f.Command(append([]string{command, "bench.yaml"}, test.flags...)...)
				cmd.Env = append(cmd.Environ(), "LABAGENT_LISTEN=off")
				out, err := cmd.CombinedOutput()
				if v.isHot() || v.doseCount() > 0 || (err == nil) != (command == "safe" && !strings.HasPrefix(name, "another's")) {
					t.Errorf("after %s (%v) the heater is hot: %v\n%s", command, err, v.isHot(), out)
				}
			}
		})
	}
}

func TestSafeDoesNotVouchForWhatItCouldNotRead(t *testing.T) {
	t.Parallel()
	for old, new := range map[string]string{"    safe:": "    # safe:", "devices:": "devises:", "[{send: STOP,": "[{send: STOP,,[", "protocols:": "pump:\n    driver: relay\nprotocols:"} {
		f := newFolder(t, strings.Replace(fmt.Sprintf(dosing, newVessel(t).port, "wait: 1h"), old, new, 1))
		contains(t, fails(f, "safe", "bench.yaml"), "Nothing was sent")
	}
}

func TestAStopAndACutRunBelongToTheInstruments(t *testing.T) {
	t.Parallel()
	for says, stop := range map[string]bool{"emergency stop": true, "run 1 of its campaign c": false} {
		v := newVessel(t)
		first := newFolder(t, fmt.Sprintf(dosing, v.port, "wait: 1h"))
		p := first.Serve()
		eventually(t, "the heater is on", v.isHot)
		if stop {
			p.Steer("stop")
		}
		p.Kill()
		v.plugIn(t)

		// Another file, which has another name for the device, in another folder.
		other := newFolder(t, strings.NewReplacer("rig:", "reactor:", "rig.", "reactor.").Replace(fmt.Sprintf(dosing, v.port, "wait: 1ms")))
		contains(t, fails(other, "run", "bench.yaml", "--listen", "off"), says, filepath.Join(first.Dir, "labagent.db"))
		contains(t, fails(other, "call", "bench.yaml", "reactor.dose", "ml=1"), says)
		if v.doseCount() != 1 || v.isHot() {
			t.Errorf("the vessel has had %d doses, and is hot: %v", v.doseCount(), v.isHot())
		}
		must(t, os.Remove(filepath.Join(first.Dir, "labagent.db")))
		other.Run("call", "bench.yaml", "reactor.dose", "ml=1")
	}
}

func TestAMistypedJournalBlocksNothing(t *testing.T) {
	t.Parallel()
	f := newFolder(t, fmt.Sprintf(dosing, newVessel(t).port, "wait: 1h"))
	contains(t, fails(f, "call", "bench.yaml", "rig.heat", "--journal", "bench.yaml"), "not a labagent journal")
	f.Run("call", "bench.yaml", "rig.heat")
}

func TestABenchThatWasLeftClearServesAnotherJournal(t *testing.T) {
	t.Parallel()
	f := newFolder(t, strings.Replace(fmt.Sprintf(dosing, newVessel(t).port, "wait: 1ms"), "on_interrupt: retry", "max_protocol_runs: 1", 1))
	p := f.Serve()
	awaitStatus(p, "c", journal.CampaignCompleted)
	p.Kill()
	contains(t, f.Run("run", "bench.yaml", "--listen", "off", "--journal", "other.db"), "COMPLETED")
}

func TestAProgramServesOneAgentAtATime(t *testing.T) {
	t.Parallel()
	f := newFolder(t, "devices: {pump: {driver: command, command: [sh, pump.sh], safe: true, actions: {dose: {}}}}")
	f.Put("pump.sh", "cat >> heard; echo {}")
	f.Serve()
	heard := func() string { text, _ := os.ReadFile(filepath.Join(f.Dir, "heard")); return string(text) }
	eventually(t, "the pump is safe", func() bool { return heard() != "" })
	other := newFolder(t, fmt.Sprintf("devices: {pump: {driver: command, command: [sh, %s/pump.sh], safe: true, actions: {dose: {}}}}", f.Dir))
	contains(t, fails(other, "call", "bench.yaml", "pump.dose", "--listen", "off"), "in use by another labagent")
	contains(t, fails(f, "serve", "bench.yaml", "--listen", "off", "--journal", "other.db"), "in use by another labagent")
	contains(t, fails(f, "safe", "bench.yaml"), "labagent stop")
	if strings.Count(heard(), "\n") != 1 {
		t.Errorf("the pump heard:\n%s", heard())
	}
}

func TestCtrlZDoesNotFreezeTheAgent(t *testing.T) {
	t.Parallel()
	v := newVessel(t)
	p := newFolder(t, fmt.Sprintf(dosing, v.port, "wait: 1h")).Serve()
	eventually(t, "the heater is on", v.isHot)
	must(t, p.Cmd.Process.Signal(syscall.SIGTSTP))
	p.Says("Ctrl-Z does nothing")
	contains(t, p.Steer("stop"), "every device confirmed")
}

func TestARunThatWasFrozenInAWaitIsNotCompleted(t *testing.T) {
	t.Parallel()
	v := newVessel(t)
	p := newFolder(t, fmt.Sprintf(dosing, v.port, "wait: 2s")).Serve()
	eventually(t, "the heater is on", v.isHot)
	time.Sleep(300 * time.Millisecond)
	must(t, p.Cmd.Process.Signal(syscall.SIGSTOP))
	time.Sleep(8 * time.Second)
	must(t, p.Cmd.Process.Signal(syscall.SIGCONT))
	p.Says(`failed \(instrument\): .*overran: it lasted \S+ instead of 2s`)
}

func TestAFreezeBeforeAWaitCountsToo(t *testing.T) {
	t.Parallel()
	f := newFolder(t, `
devices: {heater: {driver: command, command: [sh, heater.sh], safe: false, actions: {heat: {repeat: safe}, read: {repeat: reading, results: {y: {}}}}}}
protocols:
  p:
    inputs: [{key: x, type: discrete, values: [1]}]
    tasks: [{name: heat, run: heater.heat}, {name: react, wait: 10ms}, {name: m, run: heater.read}]
    outputs: [{key: m.y, objective: maximize}]
campaigns: [{name: c, protocol: p, max_failures_in_a_row: 1}]`)
	f.Put("heater.sh", `kill -STOP $PPID; sleep 2; kill -CONT $PPID; echo '{"y": 1}'`)
	contains(t, fails(f, "run", "bench.yaml", "--listen", "off"), "heat: overran: labagent stood still")
}
