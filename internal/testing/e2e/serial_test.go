package e2e

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"labagent/configs"
	"labagent/journal"
)

const dosing = `
devices:
  rig:
    driver: text
    port: %s
    reply_end: "\r\n"
    timeout: 5s
    identify: {send: "ID?", expect: "^RIG "}
    safe: [{send: STOP, expect: "^OK$"}]
    actions:
      dose: {parameters: {ml: {min: 0, max: 5}}, steps: [{send: "DOSE {ml:.3f}", expect: "^OK$"}]}
      heat: {repeat: safe, steps: [{send: HEAT, expect: "^OK$"}]}
      drain: {repeat: safe, steps: [{send: DRAIN, expect: "^OK$"}]}
      read: {repeat: reading, steps: [{send: "READ?", expect: '^VAL (?P<value>\S+)$'}]}
protocols:
  dosing:
    inputs: [{key: dose.ml, type: continuous, bounds: [0.1, 4], step: 0.1}]
    tasks:
      - {name: dose, run: rig.dose}
      - {name: heat, run: rig.heat}
      - {name: react, %s}
      - {name: probe, run: rig.read}
    cleanup: [{name: empty, run: rig.drain}]
    outputs: [{key: probe.value, objective: maximize}]
    optimizer: {type: grid}
campaigns:
  - {name: c, protocol: dosing, on_interrupt: retry}
`

// vessel is an instrument on a pseudo-terminal, written here from its protocol alone.
type vessel struct {
	port   string
	master *os.File

	mu          sync.Mutex
	ml          float64
	doses, most int
	hot         bool
}

func newVessel(t testing.TB) *vessel {
	v := &vessel{port: filepath.Join(t.TempDir(), "usb-rig")}
	v.plugIn(t)
	return v
}

// plugIn puts a new pseudo-terminal behind the port's name. One that a killed
// process had open would stay marked as exclusive.
func (v *vessel) plugIn(t testing.TB) {
	master, slave, err := pty.Open()
	must(t, err)
	_, err = term.MakeRaw(int(slave.Fd()))
	must(t, err)
	_ = os.Remove(v.port)
	must(t, os.Symlink(slave.Name(), v.port))
	v.master = master
	t.Cleanup(func() { _, _ = master.Close(), slave.Close() })
	go func() {
		for lines := bufio.NewScanner(master); lines.Scan(); {
			fmt.Fprint(master, v.answer(lines.Text()), "\r\n")
			time.Sleep(time.Millisecond)
		}
	}()
}

func (v *vessel) answer(request string) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	var ml float64
	switch _, err := fmt.Sscanf(request, "DOSE %g", &ml); {
	case err == nil:
		v.ml, v.doses = v.ml+ml, v.doses+1
		v.most = max(v.most, v.doses)
	case request == "ID?":
		return "RIG 1"
	case request == "READ?":
		return fmt.Sprintf("VAL %.3f", v.ml)
	case request == "DRAIN":
		v.ml, v.doses = 0, 0
	case request == "HEAT" || request == "STOP":
		v.hot = request == "HEAT"
	default:
		return "ERR"
	}
	return "OK"
}

func (v *vessel) isHot() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.hot
}

func TestKilledAtRandomMomentsItNeverDosesTwice(t *testing.T) {
	t.Parallel()
	v := newVessel(t)
	f := newFolder(t, fmt.Sprintf(dosing, v.port, "wait: 5ms"))
	rng := rand.New(rand.NewPCG(1, 2))
	announced := map[int]bool{}
	for range 15 {
		p := f.Start("run", "bench.yaml", "--listen", "off")
		p.Says(`run \d+: |COMPLETED`)
		time.Sleep(time.Duration(rng.IntN(25_000)) * time.Microsecond)
		p.Kill()
		for line := range strings.Lines(p.Printed()) {
			var id int
			if _, news, _ := strings.Cut(line, "[c] "); strings.Contains(news, " -> ") {
				_, err := fmt.Sscanf(news, "run %d:", &id)
				must(t, err)
				announced[id] = true
			}
		}
		eventually(t, "the instrument has read all that was sent", func() bool {
			unread, err := unix.IoctlGetInt(int(v.master.Fd()), unix.TIOCINQ)
			return err != nil || unread == 0
		})
		v.plugIn(t)
	}
	contains(t, f.Run("run", "bench.yaml", "--listen", "off"), "c is COMPLETED, with 40 runs done")

	measured := map[float64]bool{}
	for _, r := range exported(f, "c") {
		ml := r.Inputs["dose.ml"].Float()
		switch {
		case r.Status == journal.Completed && (measured[ml] || r.Outputs["probe.value"] != ml):
			t.Errorf("run %d of %g mL is a repeat, or has the wrong result %v", r.ID, ml, r.Outputs)
		case r.Status == journal.Completed:
			measured[ml] = true
		case announced[r.ID]:
			t.Errorf("run %d had been announced as done, and is %s", r.ID, r.Status)
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.most != 1 || v.hot || v.ml != 0 {
		t.Errorf("the vessel held up to %d doses, and is left with %g mL, hot: %v", v.most, v.ml, v.hot)
	}
	contains(t, f.Run("replay", "c"), "agrees")
}

func TestSignalsLeaveTheBenchSafe(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT} {
		v := newVessel(t)
		p := newFolder(t, fmt.Sprintf(dosing, v.port, "wait: 1h")).Serve()
		eventually(t, "the heater is on", v.isHot)
		must(t, p.Cmd.Process.Signal(signal))
		if must(t, p.Wait()); v.isHot() {
			t.Errorf("the heater is on after %v", signal)
		}
	}
}

func TestStopLatchesUntilResetAndLocksKeepOthersOut(t *testing.T) {
	t.Parallel()
	v := newVessel(t)
	f := newFolder(t, fmt.Sprintf(dosing, v.port, "wait: 1h"))
	refused := func(says string, args ...string) {
		t.Helper()
		contains(t, fails(f, args...), says)
	}
	p := f.Serve()
	eventually(t, "the heater is on", v.isHot)
	refused("another labagent", "run", "bench.yaml", "--listen", "off")
	refused("in use", "run", "bench.yaml", "--listen", "off", "--journal", "other.db")
	refused("in use", "call", "bench.yaml", "rig.read", "--listen", "off")
	if !v.isHot() {
		t.Fatal("another process reached the instrument")
	}
	contains(t, p.Steer("stop"), "every device confirmed")
	if v.isHot() {
		t.Fatal("the heater is on after a stop")
	}
	p.Kill()
	v.plugIn(t)

	refused("latched", "call", "bench.yaml", "rig.dose", "ml=1")
	contains(t, f.Run("call", "bench.yaml", "rig.read"), `> READ?\n`, `< VAL 0.100\r\n`, "value = 0.1")
	p = f.Serve()
	contains(t, p.Steer("status"), "emergency stop", "SUSPENDED")
	contains(t, p.Steer("reset"), "Nothing moves until you resume c")
	p.Steer("resume", "c")
	eventually(t, "the heater is on again", v.isHot)
}

func multiplication(t testing.TB, pairs ...string) string {
	text, err := configs.Examples.ReadFile("multiplication.yaml")
	must(t, err)
	return strings.NewReplacer(pairs...).Replace(string(text))
}

func TestTheReferenceJobRunsOverEmulatedSerialPorts(t *testing.T) {
	t.Parallel()
	emulator := newFolder(t, multiplication(t, ", delay: 400ms", "")).Start("emulate", "bench.yaml")
	f := newFolder(t, multiplication(t,
		"multiplier, delay: 400ms", "multiplier, port: "+emulator.Says(`multiplier +(\S+)\n`),
		"analyzer, delay: 400ms", "analyzer, port: "+emulator.Says(`analyzer +(\S+)\n`)))
	contains(t, f.Run("run", "bench.yaml", "--listen", "off"), "36 of 36 runs done")
	for _, r := range exported(f, "multiply") {
		product := r.Inputs["mult_1.number"].Float() * r.Inputs["mult_1.factor"].Float() * r.Inputs["mult_2.factor"].Float()
		if got := r.Outputs["score_multiplication.loss"]; got != max(product-1024, 1024-product) {
			t.Errorf("run %d: loss %g for a product of %g", r.ID, got, product)
		}
	}
}
