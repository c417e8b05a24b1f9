package devices

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"labagent/hal"
	"labagent/hal/haltest"
	"labagent/spec"
)

const rigOptions = `
driver: text
port: /dev/rig
timeout: 500ms
identify: {send: "ID?", expect: "^RIG "}
reset_banner: ^READY
safe: [{send: "STOP", expect: "^OK$"}]
actions:
  dose:
    parameters: {ml: {min: 0, max: 5}}
    steps: [{send: "DOSE {ml:.3f}", expect: "^OK$"}]
  slow:
    steps: [{send: "SLOW", expect: "^OK$", timeout: 1m}, {send: "NEXT"}]
  move:
    steps: [{send: "MOVE", expect: "^OK$"}, {expect: '^DONE (?P<mm>\S+)', timeout: 1m}]
  settle:
    repeat: reading
    steps: [{send: "BUSY?", expect: "^IDLE$", every: 1s, timeout: 5s}]
  label:
    repeat: safe
    parameters: {name: {text: true}, n: {integer: true, default: 7}}
    steps: [{send: '{"name": "{name}", "n": {n:03d}}'}]
  read:
    repeat: reading
    results: {value: {invalid: [-127]}}
    steps: [{send: "READ?", expect: '^VAL (?P<value>\S+)$'}]
`

// firmware answers as the rig does. Its readings count up, so that a shift shows.
type firmware struct {
	haltest.Port
	mu       sync.Mutex
	readings int
	next     map[string]func(reply string) string
}

func newFirmware() *firmware {
	f := &firmware{next: map[string]func(string) string{}}
	f.Respond = func(request string) string {
		f.mu.Lock()
		defer f.mu.Unlock()
		word := strings.Fields(request)[0]
		reply := map[string]string{"ID?": "RIG 1\r\n", "STOP": "OK\r\n", "DOSE": "OK\r\n", "MOVE": "OK\r\n", "BUSY?": "BUSY\r\n"}[word]
		if word == "READ?" {
			f.readings++
			reply = fmt.Sprintf("VAL %d\r\n", f.readings)
		}
		if fault := f.next[word]; fault != nil {
			delete(f.next, word)
			return fault(reply)
		}
		return reply
	}
	return f
}

// once tampers with the next reply to a command.
func (f *firmware) once(word string, fault func(reply string) string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.next[word] = fault
}

func (f *firmware) says(word, reply string) { f.once(word, func(string) string { return reply }) }

func onRig(t *testing.T, name, options string, test func(*testing.T, *firmware, rig)) {
	virtually(t, name, func(t *testing.T) {
		f := newFirmware()
		test(t, f, newRig(t, f, options))
	})
}

func TestLateReplyShiftsNoLaterReading(t *testing.T) {
	anonymous := strings.Replace(rigOptions, "identify:", "#", 1)
	for i := range 60 {
		late, pace := time.Duration(510+3*i*i)*time.Millisecond, []time.Duration{1, 30, 120, 300}[i%4]*time.Millisecond
		for name, options := range map[string]string{"identified": rigOptions, "anonymous": anonymous} {
			onRig(t, fmt.Sprint(name, late), options, func(t *testing.T, f *firmware, r rig) {
				// The instrument stalls on its first reading, and then answers everything in order.
				respond, free := f.Respond, time.Time{}
				f.Respond = func(request string) string {
					if request == "READ?\n" && f.readings == 0 {
						free = time.Now().Add(late)
					}
					if free.Before(time.Now()) {
						free = time.Now()
					}
					free = free.Add(pace)
					f.SayAfter(time.Until(free), respond(request))
					return ""
				}
				good := 0
				for range 40 {
					if got, err := r.try(t.Context(), "read"); err == nil {
						if good++; got["value"].Float() != float64(f.readings) {
							t.Errorf("reading %d gave %v", f.readings, got)
						}
					}
				}
				if good < 10 || good == 40 {
					t.Errorf("%d of 40 readings succeeded", good)
				}
			})
		}
	}
}

func TestDoseIsNeverSentTwice(t *testing.T) {
	for name, c := range map[string]struct{ reply, want string }{
		"lost": {"", "? no reply within 500ms"}, "garbled": {"OJ\r\n", `? but "OJ`}, "cut": {"OK", "? with no end"},
		"restart": {"READY\r\n", "? restarted"}, "refused": {"ERR empty\r\n", "! ERR empty"},
	} {
		onRig(t, name, rigOptions, func(t *testing.T, f *firmware, r rig) {
			f.says("DOSE", c.reply)
			r.want("dose ml=1.23456", c.want)
			wantRequests(t, &f.Port, "ID?|ID?|DOSE 1.235|")
			r.want("read", "value:1")
		})
	}
	onRig(t, "unplugged", rigOptions, func(t *testing.T, f *firmware, r rig) {
		f.once("DOSE", func(string) string { f.Unplug(time.Second); return "" })
		r.want("dose ml=1", "? link lost")
		wantRequests(t, &f.Port, "ID?|ID?|DOSE 1.000|")
	})
	onRig(t, "never sent", rigOptions, func(t *testing.T, f *firmware, r rig) {
		f.says("ID?", "")
		r.want("dose ml=1", "! identifying")
		ctx, cancel := context.WithCancel(t.Context())
		f.once("ID?", func(reply string) string { cancel(); return reply })
		if _, err := r.try(ctx, "dose ml=1"); !errors.Is(err, context.Canceled) || errors.Is(err, hal.ErrOutcomeUnknown) {
			t.Errorf("got %v", err)
		}
		wantRequests(t, &f.Port, "ID?|ID?|")
	})
}

func TestUnpluggedAdapter(t *testing.T) {
	onRig(t, "comes back", rigOptions, func(t *testing.T, f *firmware, r rig) {
		r.want("read", "value:1")
		f.Unplug(10 * time.Second)
		if _, err := r.try(hal.WithPriority(t.Context(), hal.InterlockPriority), "read"); !errors.Is(err, hal.ErrNoAnswer) {
			t.Errorf("an interlock got %v", err)
		}
		r.want("dose ml=1", "")
		wantRequests(t, &f.Port, "ID?|ID?|READ?|ID?|DOSE 1.000|")
	})
	onRig(t, "stays away", rigOptions, func(t *testing.T, f *firmware, r rig) {
		r.want("read", "value:1")
		f.Unplug(10 * time.Minute)
		r.want("dose ml=1", "! link lost")
		r.want("SAFE", "! link lost")
	})
	onRig(t, "comes back as another instrument", rigOptions, func(t *testing.T, f *firmware, r rig) {
		r.want("read", "value:1")
		f.Unplug(time.Second)
		f.Respond = func(string) string { return "OVEN 2\r\n" }
		r.want("dose ml=1", "! OVEN 2")
		r.want("SAFE", "! OVEN 2")
		wantRequests(t, &f.Port, "ID?|ID?|READ?|ID?|ID?|ID?|")
	})
	onRig(t, "restarts a board", rigOptions+"boot_wait: 2s", func(t *testing.T, f *firmware, r rig) {
		began := time.Now()
		if r.want("dose ml=1", ""); time.Since(began) < 2*time.Second {
			t.Error("the board was given no time to boot")
		}
		f.Unplug(time.Second)
		r.want("dose ml=2", "! restarted")
		wantRequests(t, &f.Port, "ID?|ID?|DOSE 1.000|ID?|")
	})
}

func TestStopGoesOutFirst(t *testing.T) {
	stopsWithin := func(t *testing.T, f *firmware, r rig) {
		t.Helper()
		began := time.Now()
		f.once("STOP", func(reply string) string {
			if took := time.Since(began); took > 10*time.Millisecond {
				t.Errorf("STOP waited %v of virtual time", took)
			}
			return reply
		})
		r.want("SAFE", "")
	}
	onRig(t, "on a free line", rigOptions, func(t *testing.T, f *firmware, r rig) {
		r.want("read", "value:1")
		stopsWithin(t, f, r)
		wantRequests(t, &f.Port, "ID?|ID?|READ?|STOP|")
	})
	onRig(t, "before a drain", rigOptions, func(t *testing.T, f *firmware, r rig) {
		f.says("READ?", "")
		r.want("read", "! no reply")
		stopsWithin(t, f, r)
		wantRequests(t, &f.Port, "ID?|ID?|READ?|STOP|ID?|STOP|")
	})
	onRig(t, "during its own slow action", rigOptions, func(t *testing.T, f *firmware, r rig) {
		go r.want("slow", "? safe state")
		time.Sleep(time.Second)
		stopsWithin(t, f, r)
		wantRequests(t, &f.Port, "ID?|ID?|SLOW|STOP|ID?|STOP|")
	})
	onRig(t, "during a neighbour's slow action", rigOptions, func(t *testing.T, f *firmware, r rig) {
		neighbour := r.beside("second", rigOptions)
		r.want("read", "value:1")
		go neighbour.want("slow", "? cut short")
		time.Sleep(time.Second)
		stopsWithin(t, f, r)
		wantRequests(t, &f.Port, "ID?|ID?|READ?|ID?|ID?|SLOW|STOP|ID?|STOP|")
	})
	onRig(t, "ahead of a slow action that is next in line", rigOptions, func(t *testing.T, f *firmware, r rig) {
		neighbour := r.beside("second", rigOptions)
		r.want("read", "value:1")
		neighbour.want("read", "value:2")
		f.once("READ?", func(reply string) string { f.SayAfter(3*time.Millisecond, reply); return "" })
		go r.want("read", "value:3")
		time.Sleep(time.Millisecond)
		go neighbour.want("slow", "? no reply")
		time.Sleep(time.Millisecond)
		stopsWithin(t, f, r)
	})
	onRig(t, "to an instrument that cannot answer", rigOptions, func(t *testing.T, f *firmware, r rig) {
		f.Respond = nil
		r.want("SAFE", "! no reply")
		wantRequests(t, &f.Port, "ID?|STOP|ID?|")
	})
}

func TestLongActionsLeaveThePortFree(t *testing.T) {
	onRig(t, "awaiting a line", rigOptions, func(t *testing.T, f *firmware, r rig) {
		done := hal.Start(hal.WallClock{}, func() { r.want("move", "mm:12.5") })
		time.Sleep(time.Second)
		r.want("read", "value:1")
		f.once("READ?", func(reply string) string { return "DONE 12.5\r\n" + reply })
		r.want("read", "value:2")
		<-done
		f.SayAfter(time.Second, "ERR jam\r\n")
		r.want("move", "? ERR jam")
		r.want("move", "? within 1m")
	})
	onRig(t, "polling", rigOptions, func(t *testing.T, f *firmware, r rig) {
		go r.want("settle", `! not ready within 5s: "BUSY?": the reply is "BUSY"`)
		time.Sleep(1500 * time.Millisecond)
		r.want("read", "value:1")
		wantRequests(t, &f.Port, "ID?|ID?|BUSY?|BUSY?|READ?|")
	})
}

func TestRepliesAreFramedWhateverTheirPieces(t *testing.T) {
	onRig(t, "", rigOptions, func(t *testing.T, f *firmware, r rig) {
		f.once("READ?", func(reply string) string {
			for i := range reply {
				f.SayAfter(time.Duration(i+1)*time.Millisecond, reply[i:i+1])
			}
			return ""
		})
		r.want("read", "value:1")
		f.says("READ?", "log: warm\r\n\x00VAL 2\r\nVAL 98\r\nVAL")
		r.want("read", "value:2")
		f.SayAfter(10*time.Millisecond, " 99\r\n")
		r.want("read", "value:3")
		f.says("READ?", strings.Repeat("x", 1<<17))
		r.want("read", "! with no end")
		r.want("read", "value:5")
	})
	onRig(t, "a stream does not extend the deadline", rigOptions, func(t *testing.T, f *firmware, r rig) {
		r.want("read", "value:1")
		for i := range 1000 {
			f.SayAfter(time.Duration(i+1)*10*time.Millisecond, "tick\r\n")
		}
		f.says("READ?", "")
		began := time.Now()
		if r.want("read", "! no reply"); time.Since(began) > 600*time.Millisecond {
			t.Errorf("waited %v of virtual time", time.Since(began))
		}
		r.want("read", "value:3")
	})
}

func TestAnEchoIsPassedOverWhateverItsLineEnding(t *testing.T) {
	for name, form := range map[string]string{"exact": "%s\n", "printed": "%s\r\n", "after a prompt": "> %s\r\n"} {
		onRig(t, name, strings.Replace(rigOptions, "^VAL (", "^(?:VAL )?(", 1)+"echo: true", func(_ *testing.T, f *firmware, r rig) {
			respond := f.Respond
			f.Respond = func(request string) string { return fmt.Sprintf(form, strings.TrimSpace(request)) + respond(request) }
			r.want("read", "value:1")
			r.want("read", "value:2")
		})
	}
}

func TestWhatIsNoReadingIsNeverANumber(t *testing.T) {
	onRig(t, "", rigOptions, func(_ *testing.T, f *firmware, r rig) {
		for _, text := range []string{"nan", "inf", "ovf", "9.9E37", "-127", "1,5", "0x10p0", "1e999"} {
			f.says("READ?", "VAL "+text+"\r\n")
			r.want("read", "! value reads")
		}
	})
}

func TestRestartVoidsWhatWasSetEvenIfAnInterlockHeardIt(t *testing.T) {
	onRig(t, "", rigOptions+"keepalive: {send: PING, every: 1s}\nderive: {twice: =2 * value}", func(t *testing.T, f *firmware, r rig) {
		if every := r.Device.(hal.Keeper).KeepAliveEvery(); every != time.Second {
			t.Errorf("the watchdog is fed every %v", every)
		}
		r.want("read", "twice:2 value:1")
		f.Say("READY\r\n")
		r.want("dose ml=1", "") // nothing had been set
		f.Say("READY\r\n")
		if _, err := r.try(hal.WithPriority(t.Context(), hal.InterlockPriority), "read"); err != nil {
			t.Error(err)
		}
		r.want("KEEPALIVE", "! restarted")
		r.want("dose ml=2", "! restarted")
		r.want("KEEPALIVE", "")
		wantRequests(t, &f.Port, "ID?|ID?|READ?|ID?|DOSE 1.000|ID?|READ?|PING|PING|")
	})
}

func TestTextStaysText(t *testing.T) {
	onRig(t, "", rigOptions, func(t *testing.T, f *firmware, r rig) {
		r.want(`label name="a\nDOSE"`, "! control character")
		r.want("label name=a;DOSE", "! another command")
		r.want("label name={n}%d", "")
		wantRequests(t, &f.Port, `ID?|ID?|{"name": "{n}%d", "n": 007}|`)
	})
}

func TestExchangesAreTraced(t *testing.T) {
	onRig(t, "", rigOptions, func(t *testing.T, _ *firmware, r rig) {
		var got string
		ctx := hal.WithTrace(t.Context(), func(e hal.Exchange) { got += fmt.Sprintf("%s %q %q;", e.Port, e.Sent, e.Received) })
		if _, err := r.try(ctx, "read"); err != nil || got != strings.Repeat(`/dev/rig "ID?\n" "RIG 1\r\n";`, 2)+`/dev/rig "READ?\n" "VAL 1\r\n";` {
			t.Errorf("got %s, %v", got, err)
		}
	})
}

func TestDeviceOverridesItsProfile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rig.yaml")
	profile := strings.NewReplacer("driver: text", "constants: {top: 5, unit: 1}", "max: 5", "max: =top", "DOSE {", "DOSE {unit} {").Replace(rigOptions)
	if err := os.WriteFile(path, []byte(profile), 0o600); err != nil {
		t.Fatal(err)
	}
	options := `{driver: text, profile: ` + path + `, constants: {top: 2}, actions: {read: {repeat: reading, steps: [{send: "READ? 2"}]}}}`
	onRig(t, "", options, func(t *testing.T, f *firmware, r rig) {
		r.want("dose ml=3", "! above the maximum of 2")
		r.want("dose ml=2", "")
		r.want("read", "")
		wantRequests(t, &f.Port, "ID?|ID?|DOSE 1 2.000|READ? 2|")
	})
}

func BenchmarkExchange(b *testing.B) {
	port := &haltest.Port{Respond: func(string) string { return "RIG 1\r\n" }}
	r := newRig(b, port, rigOptions)
	r.want("label name=x", "")
	port.Respond = func(string) string { return "VAL 23.5\r\n" }
	for ctx := context.Background(); b.Loop(); {
		if got, err := r.Do(ctx, "read", nil); got["value"] != spec.Number(23.5) {
			b.Fatal(got, err)
		}
	}
}
