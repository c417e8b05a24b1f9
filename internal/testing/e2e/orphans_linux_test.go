package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"labagent/internal/testing/labtest"
)

// The helper sheds its parent, its session and its environment, and ends with the test's folder.
const (
	helperScript = `trap '' TERM HUP; echo $$ >"$1.new"; mv "$1.new" "$1.pid"; while [ -e helper.sh ]; do echo on >>state; sleep 0.02; done`
	pumpScript   = `helper() { (env -i setsid sh helper.sh $1 </dev/null >/dev/null 2>&1 &); until [ -e $1.pid ]; do sleep 0.01; done; }
case $(cat) in
*'"start"'*) helper start ;;
*'"dose"'*) helper dose; sleep 600 ;;
*'"crash"'*) helper crash; exit 3 ;;
*'"safe"'*) echo off >>state ;;
esac`
	pumpBench = `devices:
  pump: {driver: command, command: [sh, pump.sh], safe: %v, timeout: %s, actions: {start: {repeat: safe}, dose: {}, crash: {}}}
protocols:
  p:
    inputs: [{key: x, type: discrete, values: [1]}]
    tasks: [{name: start, run: pump.start}, {name: next, run: pump.%s}, {name: k, compute: {y: =x}}]
    outputs: [{key: k.y, objective: maximize}]
    optimizer: %s
campaigns: [{name: c, protocol: p, max_protocol_runs: 1}]
`
)

func pumpFolder(t *testing.T, safe bool, timeout, action, optimizer string) *labtest.Folder {
	f := newFolder(t, fmt.Sprintf(pumpBench, safe, timeout, action, optimizer))
	f.Put("pump.sh", pumpScript)
	f.Put("helper.sh", helperScript)
	return f
}

func helperOf(f *labtest.Folder, action string) (pid int) {
	eventually(f.T, action+" has a helper", func() bool {
		text, _ := os.ReadFile(filepath.Join(f.Dir, action+".pid"))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid != 0
	})
	return pid
}

func gone(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return err != nil || strings.Contains(string(status), "State:\tZ")
}

func TestNoProgramOutlivesAKilledAgent(t *testing.T) {
	t.Parallel()
	f := pumpFolder(t, true, "10m", "dose", "{type: grid}")
	p := f.Serve()
	left, dosing := helperOf(f, "start"), helperOf(f, "dose")
	if gone(left) {
		t.Fatal("a helper did not last until the next action")
	}
	p.Kill()
	eventually(t, "both helpers are gone", func() bool { return gone(left) && gone(dosing) })
}

func TestAStopIsConfirmedOnlyOnceProgramsAreGone(t *testing.T) {
	t.Parallel()
	for _, safe := range []bool{true, false} {
		f := pumpFolder(t, safe, "10m", "dose", "{type: grid}")
		p := f.Serve()
		left, dosing := helperOf(f, "start"), helperOf(f, "dose")
		p.Send(http.StatusOK, "POST /api/stop", "")
		if !gone(left) || !gone(dosing) {
			t.Errorf("with safe: %v, a helper outlived the stop", safe)
		}
		if state, _ := os.ReadFile(filepath.Join(f.Dir, "state")); safe && !strings.HasSuffix(string(state), "off\n") {
			t.Error("a helper undid the safe state")
		}
	}
}

func TestSafeEndsWhatADeadAgentLeft(t *testing.T) {
	t.Parallel()
	f := pumpFolder(t, true, "10m", "dose", "{type: grid}")
	p := f.Serve()
	dosing := helperOf(f, "dose")
	// The agent's watcher is held, as if it had been killed too.
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range processes {
		status, _ := os.ReadFile(dir + "/status")
		if pid, _ := strconv.Atoi(filepath.Base(dir)); strings.Contains(string(status), fmt.Sprintf("PPid:\t%d\n", p.Cmd.Process.Pid)) {
			must(t, syscall.Kill(pid, syscall.SIGSTOP))
			if folder, _ := os.Readlink(dir + "/cwd"); folder == "/" {
				defer syscall.Kill(pid, syscall.SIGCONT) //nolint:errcheck // the test is over
			}
		}
	}
	p.Kill()
	if f.Run("safe", "bench.yaml"); !gone(dosing) {
		t.Error("the helper outlived a confirmed safe state")
	}
}

func TestATimeoutOrACrashEndsWhatTheActionStarted(t *testing.T) {
	t.Parallel()
	for action, timeout := range map[string]string{"dose": "3s", "crash": "10m"} {
		f := pumpFolder(t, false, timeout, action, "{type: grid}")
		f.Serve()
		helper := helperOf(f, action)
		eventually(t, "the helper is gone", func() bool { return gone(helper) })
	}
}

func TestAnOptimizerLeavesNoOrphans(t *testing.T) {
	t.Parallel()
	for _, last := range []string{"sleep 600", "exit 1"} {
		f := pumpFolder(t, false, "10m", "dose", "{type: command, command: [sh, optimizer.sh]}")
		f.Put("optimizer.sh", `echo '"start"' | sh pump.sh; `+last)
		p := f.Serve()
		helper := helperOf(f, "start")
		if last != "exit 1" {
			p.Kill()
		}
		eventually(t, "the helper is gone", func() bool { return gone(helper) })
	}
}
