package devices

import (
	"errors"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	peer "github.com/simonvetter/modbus"

	"labagent/hal"
)

// controller is the memory of a Modbus server that shares no code with the driver.
type controller struct {
	peer.RequestHandler
	mu    sync.Mutex
	words [16]uint16
}

func (c *controller) HandleHoldingRegisters(r *peer.HoldingRegistersRequest) ([]uint16, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if int(r.Addr+r.Quantity) > len(c.words) {
		return nil, peer.ErrIllegalDataAddress
	}
	copy(c.words[r.Addr:], r.Args)
	return append([]uint16{}, c.words[r.Addr:r.Addr+r.Quantity]...), nil
}

func (c *controller) HandleInputRegisters(r *peer.InputRegistersRequest) ([]uint16, error) {
	return c.HandleHoldingRegisters(&peer.HoldingRegistersRequest{Addr: r.Addr, Quantity: r.Quantity})
}

func TestModbusAgreesWithAnotherImplementation(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	free := listen(t)
	url, quiet := "tcp://"+free.Addr().String(), log.New(io.Discard, "", 0)
	free.Close()
	server, err := peer.NewServer(&peer.ServerConfiguration{URL: url, Logger: quiet}, &controller{})
	must(err)
	must(server.Start())
	defer server.Stop() //nolint:errcheck // the test is over
	client, err := peer.NewClient(&peer.ClientConfiguration{URL: url, Logger: quiet, Timeout: hal.Forever / 2})
	must(err)
	must(client.Open())
	defer client.Close()

	r := newRig(t, hal.System(), `{driver: modbus, timeout: 1m, port: "`+url+`", safe: {a: 0}, registers: {
		a: {address: 0, scale: 0.1, writable: true}, b: {address: 2, type: float32, writable: true},
		c: {address: 4, type: uint32, word_order: low_first, table: input}, far: {address: 99}}}`)
	r.want("set_a value=-12.34", "")
	r.want("set_b value=25.3", "")
	a, err := client.ReadRegister(0, peer.HOLDING_REGISTER)
	must(err)
	b, err := client.ReadFloat32(2, peer.HOLDING_REGISTER)
	must(err)
	if int16(a) != -123 || b != 25.3 {
		t.Errorf("the peer reads %d and %v", int16(a), b)
	}
	must(client.SetEncoding(peer.BIG_ENDIAN, peer.LOW_WORD_FIRST))
	must(client.WriteUint32(4, 3_000_000_001))
	r.want("read_c", "c:3000000001")
	r.want("read_far", "! no such address")
	r.want("SAFE", "")
	r.want("read_a", "a:0")
}

func shellDevice(t *testing.T, script, more string) (rig, string) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "device.sh"), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	bench := hal.NewBench(hal.WallClock{})
	bench.Connect(hal.System())
	d, err := load(bench, "robot", filepath.Join(dir, "bench.yaml"), `{driver: command, command: [sh, device.sh], safe: true, `+more+`
		actions: {dose: {parameters: {note: {text: true, default: 007}}, results: {ml: {max: 9}}}}}`)
	if err != nil {
		t.Fatal(err)
	}
	return rig{d, t, bench}, dir
}

func TestProgramIsToldTheActionAndItsFolder(t *testing.T) {
	r, dir := shellDevice(t, `cat >> heard; test -d run/1 && echo '{"ml": 1}'`, "")
	folder := filepath.Join(dir, "run", "1")
	if _, err := r.try(hal.WithFolder(t.Context(), folder), "dose note=$(reboot)"); err != nil {
		t.Fatal(err)
	}
	r.want("dose", "ml:1")
	r.want("SAFE", "")
	want := `{"device":"robot","action":"dose","parameters":{"note":"$(reboot)"},"folder":"` + folder + `"}
{"device":"robot","action":"dose","parameters":{"note":"007"},"folder":""}
{"device":"robot","action":"safe","parameters":{},"folder":""}
`
	if heard, _ := os.ReadFile(filepath.Join(dir, "heard")); string(heard) != want {
		t.Errorf("the program heard\n%s", heard)
	}
}

func TestProgramAnswers(t *testing.T) {
	for script, want := range map[string]string{
		`echo loading; printf '{\n  "ml": 2, "error": null\n}\n'`: "ml:2",
		`echo '{"ml": 10}'`:                       "? above its max",
		`echo '{"ml": null}'`:                     "? neither a number nor text",
		`echo '{"ml": "2"}'`:                      "? not a number",
		`echo '{}'`:                               "? lacks ml",
		`echo '{"error": "no tip"}'; exit 1`:      "! no tip",
		`echo '{"error": "no tip"}'; kill -9 $$`:  "? no tip; then",
		`echo '{"ml": NaN}'`:                      "? not a JSON object",
		`echo '{"ml": 2}'; echo oops >&2; exit 3`: "? exit status 3: oops",
		`head -c 2000000 /dev/zero`:               "? printed more than",
	} {
		r, _ := shellDevice(t, script, "")
		r.want("dose", want)
	}
	r, _ := shellDevice(t, "sleep 600", "timeout: 50ms,")
	r.want("dose", "? not done within 50ms")
	r, _ = shellDevice(t, `echo '{"bad_condition": "it gelled"}'`, "")
	if _, err := r.try(t.Context(), "dose"); !errors.Is(err, hal.ErrBadCondition) || !strings.Contains(err.Error(), "it gelled") {
		t.Errorf("got %v", err)
	}
	newRig(t, hal.System(), "{driver: command, command: [./absent], safe: [], actions: {dose: {}}}").want("dose", "! did not start")
}
