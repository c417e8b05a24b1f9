package hal

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"go.bug.st/serial"
	"golang.org/x/sys/unix"
)

func terminal(t *testing.T) (*os.File, Port) {
	t.Helper()
	master, slave, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { master.Close(); slave.Close() })
	return master, Port{Address: slave.Name(), Baud: 9600, Format: "8N1"}
}

func dial(t *testing.T, port Port) Stream {
	t.Helper()
	s, err := System().Dial(t.Context(), port)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func TestFormatBecomesLineSettings(t *testing.T) {
	mode, err := Port{Baud: 19200, Format: "7E2"}.mode()
	want := serial.Mode{BaudRate: 19200, DataBits: 7, Parity: serial.EvenParity, StopBits: serial.TwoStopBits}
	if err != nil || *mode != want {
		t.Errorf("got %+v, %v", mode, err)
	}
	for _, p := range []Port{{"/dev/x", 9600, "9N1", false}, {"/dev/x", 0, "8N1", false}, {Address: "tcp://host"}, {"udp://host:1", 9600, "8N1", false}} {
		if p.check() == nil {
			t.Errorf("%v was accepted", p)
		}
	}
}

func TestSerialCarriesEveryByteUnchanged(t *testing.T) {
	master, port := terminal(t)
	s := dial(t, port)
	all := make([]byte, 256)
	for i := range all {
		all[i] = byte(i)
	}
	go io.CopyN(master, master, 256) //nolint:errcheck // the comparison tells
	if err := s.Write(t.Context(), all, time.Minute); err != nil {
		t.Fatal(err)
	}
	var got []byte
	for p := make([]byte, 100); len(got) < len(all); {
		n, err := s.Read(t.Context(), p, time.Minute)
		if n == 0 {
			t.Fatal(err)
		}
		got = append(got, p[:n]...)
	}
	if !bytes.Equal(got, all) {
		t.Errorf("got % x", got)
	}
}

func TestSerialTellsSilenceFromCancellationAndUnplugging(t *testing.T) {
	master, port := terminal(t)
	s, p := dial(t, port), make([]byte, 8)
	for _, timeout := range []time.Duration{0, time.Millisecond} {
		if n, err := s.Read(t.Context(), p, timeout); n != 0 || err != nil {
			t.Errorf("silence gave %d, %v", n, err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := s.Read(ctx, p, time.Hour); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("cancelling gave %v", err)
	}
	if err := s.Write(t.Context(), []byte("STOP"), time.Minute); err != nil {
		t.Errorf("a write after a cancelled read: %v", err)
	}
	master.Close()
	if _, err := s.Read(t.Context(), p, time.Minute); err == nil {
		t.Error("unplugging passed for silence")
	}
}

func TestWriteToAPortThatTakesNothingEnds(t *testing.T) {
	_, port := terminal(t)
	if err := dial(t, port).Write(t.Context(), make([]byte, 1<<20), 20*time.Millisecond); err == nil {
		t.Error("a megabyte fitted")
	}
}

func TestPortHasOneOwnerUnderEveryName(t *testing.T) {
	_, port := terminal(t)
	first, alias := dial(t, port), port
	alias.Address = filepath.Join(t.TempDir(), "usb-rig")
	if err := os.Symlink(port.Address, alias.Address); err != nil {
		t.Fatal(err)
	}
	if _, err := System().Dial(t.Context(), alias); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Fatalf("a second open gave %v", err)
	}
	first.Close()
	dial(t, alias)
}

func TestProgramInheritsNeitherPortsNorSecrets(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	_, port := terminal(t)
	script := Program{Args: []string{"sh", "-c", "ls -l /proc/self/fd; env"}}
	count := func() (int, string) {
		out, err := System().Run(t.Context(), script, nil)
		if err != nil {
			t.Fatal(err)
		}
		return strings.Count(string(out), port.Address+"\n"), string(out)
	}
	before, _ := count() // the test's own end of the terminal
	dial(t, port)
	t.Setenv("LABAGENT_TOKEN", "hush")
	t.Setenv("ANTHROPIC_API_KEY", "hush")
	t.Setenv("CAMERA", "left")
	if after, out := count(); after != before || strings.Contains(out, "=hush") || !strings.Contains(out, "CAMERA=left") {
		t.Errorf("ports: %d, then %d; secret passed on: %v", before, after, strings.Contains(out, "=hush"))
	}
}

func TestCancellingKillsAProgramAndItsChildren(t *testing.T) {
	dir := t.TempDir()
	// The child would write "late" once "go" appears.
	script := `(touch ready; until [ -e go ]; do sleep 0.01; done; touch late) & wait`
	ctx, cancel := context.WithCancel(t.Context())
	exists := func(name string) bool { _, err := os.Stat(filepath.Join(dir, name)); return err == nil }
	go func() {
		for ctx.Err() == nil && !exists("ready") {
			time.Sleep(time.Millisecond)
		}
		cancel()
	}()
	if _, err := System().Run(ctx, Program{Args: []string{"sh", "-c", script}, Dir: dir}, nil); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	write(t, filepath.Join(dir, "go"), "")
	if time.Sleep(100 * time.Millisecond); exists("late") {
		t.Error("the child lived on")
	}
}

func TestPinThatIsNotThereIsNotLow(t *testing.T) {
	dev := t.TempDir()
	write(t, dev+"/gpiochip0", "no chip")
	pin, err := system{dev: dev}.Pin("GPIO17")
	if err != nil {
		t.Skip(err)
	}
	defer pin.Close()
	_, err = pin.Read(PullUp)
	for _, err := range []error{err, pin.Out(High, PullDown)} {
		if !errors.Is(err, ErrNoPin) || !strings.Contains(err.Error(), dev+"/gpiochip0") {
			t.Errorf("got %v", err)
		}
	}
}

func TestBusThatIsOffSaysSo(t *testing.T) {
	s := system{dev: t.TempDir()}
	_, i2cErr := s.I2C("1")
	_, spiErr := s.SPI("0.0")
	for bus, err := range map[string]error{"I2C": i2cErr, "SPI": spiErr} {
		if err == nil || !strings.Contains(err.Error(), "is "+bus+" switched on") {
			t.Errorf("%s: got %v", bus, err)
		}
	}
}

func TestLocalNameThatIsNotFoundSaysWhy(t *testing.T) {
	defer func(r *net.Resolver) { net.DefaultResolver = r }(net.DefaultResolver)
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return nil, io.EOF }}
	for host, explained := range map[string]bool{"supply.local": true, "Supply.LOCAL.": true, "supply.invalid": false} {
		port := Port{Address: "tcp://" + host + ":5025"}
		_, reserving := System().Reserve(t.Context(), port)
		_, dialling := System().Dial(t.Context(), port)
		for _, err := range []error{reserving, dialling} {
			if err == nil || strings.Contains(err.Error(), "mDNS") != explained {
				t.Errorf("%s: got %v", host, err)
			}
		}
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestPortsAreListedOnceByTheirMostStableName(t *testing.T) {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	for _, path := range []string{
		"/dev/ttyUSB0", "/dev/ttyACM0", "/dev/i2c-1", "/dev/spidev0.1",
		oneWireFolder + "/10-02/w1_slave", oneWireFolder + "/28-01/w1_slave", oneWireFolder + "/00-noise/id",
	} {
		write(t, root+path, "72 01")
	}
	if err := errors.Join(os.MkdirAll(root+"/dev/serial/by-id", 0o700), os.Symlink("../../ttyUSB0", root+"/dev/serial/by-id/usb-rig")); err != nil {
		t.Fatal(err)
	}
	want := []PortInfo{
		{"serial", "/dev/serial/by-id/usb-rig", "/dev/ttyUSB0"}, {"serial", "/dev/ttyACM0", "/dev/ttyACM0"},
		{"i2c", "1", "/dev/i2c-1"}, {"spi", "0.1", "/dev/spidev0.1"},
		{"1-wire", "10-02", oneWireFolder + "/10-02"}, {"1-wire", "28-01", oneWireFolder + "/28-01"},
	}
	if got, err := portsUnder(root); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	if text, err := (system{oneWire: root + oneWireFolder}).OneWire(t.Context(), "28-01"); string(text) != "72 01" {
		t.Errorf("the listed sensor read %q, %v", text, err)
	}
}

func TestHandshakeIsOnOnlyIfAskedFor(t *testing.T) {
	for _, want := range []bool{false, true} {
		_, port := terminal(t)
		port.RTSCTS = want
		s := dial(t, port).(stream)
		var settings *unix.Termios
		err := s.control(func(fd int) (err error) {
			settings, err = unix.IoctlGetTermios(fd, getTermios)
			return err
		})
		if err = errors.Join(err, s.Write(t.Context(), []byte("GO"), time.Minute)); err != nil || (settings.Cflag&unix.CRTSCTS != 0) != want {
			t.Errorf("with rtscts %v: %+v, %v", want, settings, err)
		}
	}
}

func TestSocketHasOneOwnerUnderEveryNameAndBetweenConnections(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	use := func(host string) (*Bench, *Link, error) {
		bench := NewBench(WallClock{})
		bench.Connect(System())
		t.Cleanup(func() { bench.Close() })
		address := "tcp://" + strings.Replace(listener.Addr().String(), "127.0.0.1", host, 1)
		link, err := bench.Link("d", Dialect{Port: Port{Address: address}, Timeout: time.Minute})
		if err != nil {
			t.Fatal(err)
		}
		return bench, link, link.Use(t.Context(), Reading, func(*Turn) error { return nil })
	}
	first, link, err := use("127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	link.line.close()
	for _, host := range []string{"127.0.0.1", "localhost"} {
		if _, _, err := use(host); err == nil || !strings.Contains(err.Error(), "in use") {
			t.Errorf("a second use, as %s, gave %v", host, err)
		}
	}
	first.Close()
	if _, _, err := use("localhost"); err != nil {
		t.Error(err)
	}
}
