package hal

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"periph.io/x/conn/v3/i2c"
	"periph.io/x/conn/v3/spi"
	"periph.io/x/host/v3/sysfs"
)

const oneWireFolder = "/sys/bus/w1/devices"

// System returns the transports of this computer.
func System() Transports { return system{dev: "/dev", oneWire: oneWireFolder} }

type system struct{ dev, oneWire string }

func (s system) I2C(bus string) (i2c.BusCloser, error) {
	number, err := strconv.Atoi(bus)
	if err != nil {
		return nil, fmt.Errorf("I2C bus %q is not a number", bus)
	}
	if err := s.openable(fmt.Sprintf("i2c-%d", number), "I2C"); err != nil {
		return nil, err
	}
	return sysfs.NewI2C(number)
}

func (s system) SPI(port string) (spi.PortCloser, error) {
	var bus, chip int
	if _, err := fmt.Sscanf(port, "%d.%d", &bus, &chip); err != nil {
		return nil, fmt.Errorf("SPI port %q must be a bus and a chip select, like 0.0", port)
	}
	if err := s.openable(fmt.Sprintf("spidev%d.%d", bus, chip), "SPI"); err != nil {
		return nil, err
	}
	return sysfs.NewSPI(bus, chip)
}

// openable tries a bus before periph does, whose errors hide their cause and name the wrong group.
func (s system) openable(name, bus string) error {
	file, err := os.OpenFile(filepath.Join(s.dev, name), os.O_RDWR, 0)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return fmt.Errorf("%w (is %s switched on in raspi-config? `labagent ports` lists the buses)", err, bus)
	case err != nil:
		return needsGroup(err, strings.ToLower(bus))
	}
	return file.Close()
}

// ExplainLookup adds the reason to a failure to find a .local host. Any other
// error is returned as it is.
func ExplainLookup(err error) error {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && strings.HasSuffix(strings.ToLower(strings.TrimSuffix(lookup.Name, ".")), ".local") {
		return fmt.Errorf("%w (labagent asks only DNS and /etc/hosts, not mDNS, where .local names are: give the IP address)", err)
	}
	return err
}

// needsGroup adds the usual cure to a refusal of permission.
func needsGroup(err error, group string) error {
	if errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("%w (is this user in the %s group?)", err, group)
	}
	return err
}

func (s system) OneWire(ctx context.Context, id string) ([]byte, error) {
	var text []byte
	var err error
	// The read blocks for the whole conversion, and cannot be cancelled.
	done := Start(WallClock{}, func() { text, err = os.ReadFile(filepath.Join(s.oneWire, id, "w1_slave")) })
	if _, cause := (WallClock{}).Wait(ctx, done, Forever); cause != nil {
		return nil, cause
	}
	return text, err
}
