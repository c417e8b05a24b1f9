package devices

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"periph.io/x/conn/v3/i2c"
	"periph.io/x/conn/v3/physic"
	"periph.io/x/conn/v3/spi"

	"labagent/hal"
)

// playedChips turns what happens on buses and pins into the requests of a transcript.
type playedChips struct {
	hal.Transports
	respond func(string) string
}

func (c playedChips) I2C(string) (i2c.BusCloser, error)  { return playedBus{respond: c.respond}, nil }
func (c playedChips) SPI(string) (spi.PortCloser, error) { return playedPort{respond: c.respond}, nil }
func (c playedChips) Pin(string) (hal.Pin, error)        { return playedPin(c.respond), nil }
func (c playedChips) OneWire(_ context.Context, id string) ([]byte, error) {
	return []byte(c.respond(id)), nil
}

type playedBus struct {
	i2c.Bus
	respond func(string) string
}

func (playedBus) Close() error { return nil }

// Tx is the address, then the bytes written.
func (b playedBus) Tx(address uint16, w, r []byte) error {
	copy(r, b.respond(string(append([]byte{byte(address)}, w...))))
	return nil
}

type playedPort struct {
	spi.PortCloser
	respond func(string) string
}

func (playedPort) Close() error { return nil }
func (p playedPort) Connect(physic.Frequency, spi.Mode, int) (spi.Conn, error) {
	return playedConn{respond: p.respond}, nil
}

type playedConn struct {
	spi.Conn
	respond func(string) string
}

func (c playedConn) Tx(w, r []byte) error {
	copy(r, c.respond(string(w)))
	return nil
}

type playedPin func(string) string

func (playedPin) Close() error { return nil }

func (p playedPin) Read(pull hal.Pull) (hal.Level, error) {
	reply := p("Read, pull " + string(pull))
	if reply == "High" || reply == "Low" {
		return reply == "High", nil
	}
	return hal.Low, errors.New(reply)
}

func (p playedPin) Out(level hal.Level, pull hal.Pull) error {
	switch fault := p(fmt.Sprint(level, ", pull ", pull)); fault {
	case "":
		return nil
	case "taken":
		return hal.ErrNoPin
	default:
		return errors.New(fault)
	}
}

const high, low = "High, pull down", "Low, pull down"

func TestSafeStateCutsATimedDoseShort(t *testing.T) {
	virtually(t, "", func(t *testing.T) {
		began, events := time.Now(), make(chan string, 9)
		r := newRig(t, playedChips{respond: func(level string) string {
			events <- fmt.Sprint(time.Since(began), " ", level)
			return ""
		}}, "{driver: gpio_pump, pin: GPIO22, ml_per_s: 0.5}")
		done := hal.Start(hal.WallClock{}, func() { r.want("dose ml=5", "? safe state") })
		time.Sleep(3 * time.Second)
		r.want("SAFE", "")
		<-done
		if got, want := []string{<-events, <-events, <-events}, []string{"0s " + high, "3s " + low, "3s " + low}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestPulseThatOverranIsAFault(t *testing.T) {
	for call, device := range map[string]string{"dose ml=1": "gpio_pump, ml_per_s: 0.5", "pulse seconds=2": "relay"} {
		for _, heldUpAt := range []string{high, low} {
			virtually(t, call+", held up at "+heldUpAt, func(t *testing.T) {
				delay := 100 * time.Millisecond
				r := newRig(t, playedChips{respond: func(request string) string {
					if request == heldUpAt {
						time.Sleep(delay)
					}
					return ""
				}}, "{pin: GPIO22, driver: "+device+"}")
				if _, err := r.try(t.Context(), call); err != nil {
					t.Errorf("within the grace: %v", err)
				}
				delay = 5 * time.Second
				r.want(call, "? overran: it lasted 7s instead of 2s")
			})
		}
	}
}

func TestStuckPinHoldsUpNoOther(t *testing.T) {
	virtually(t, "", func(t *testing.T) {
		stuck := make(chan struct{})
		heater := newRig(t, playedChips{respond: func(request string) string {
			if request == high {
				<-stuck
			}
			return ""
		}}, "{driver: relay, pin: GPIO17}")
		lamp := heater.beside("lamp", "{driver: relay, pin: GPIO22}")
		done := hal.Start(hal.WallClock{}, func() { lamp.want("on", "") })
		time.Sleep(time.Second)
		heater.want("SAFE", "")
		close(stuck)
		<-done
	})
}

func TestEachFamilyOfProbesIsReadOrRefused(t *testing.T) {
	for _, family := range []string{"22", "42"} {
		pad := "72 01 4b 46 7f ff 0e 10 57"
		r := newRig(t, playedChips{respond: func(string) string { return pad + " : YES" }}, "{driver: ds18b20, id: "+family+"-01}")
		r.want("read", "celsius:23.125")
		pad = "50 05 4b 46 7f ff 10 10 bd"
		r.want("read", "! power-on")
	}
	for id, want := range map[string]string{"3b-01": "MAX31850", "3B-01": "MAX31850", "26-01": "no thermometer"} {
		_, err := load(hal.NewBench(hal.WallClock{}), "probe", "bench.yaml", "{driver: ds18b20, id: "+id+"}")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", id, err)
		}
	}
}
