package hal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"periph.io/x/conn/v3/i2c"
	"periph.io/x/conn/v3/spi"
	"periph.io/x/host/v3/sysfs"
)

const oneWireFolder = "/sys/bus/w1/devices"

// System returns the transports of this computer.
func System() Transports { return system{dev: "/dev", oneWire: oneWireFolder} }

type system struct{ dev, oneWire string }

func (system) I2C(bus string) (i2c.BusCloser, error) {
	number, err := strconv.Atoi(bus)
	if err != nil {
		return nil, fmt.Errorf("I2C bus %q is not a number", bus)
	}
	conn, err := sysfs.NewI2C(number)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

func (system) SPI(port string) (spi.PortCloser, error) {
	var bus, chip int
	if _, err := fmt.Sscanf(port, "%d.%d", &bus, &chip); err != nil {
		return nil, fmt.Errorf("SPI port %q must be a bus and a chip select, like 0.0", port)
	}
	conn, err := sysfs.NewSPI(bus, chip)
	if err != nil {
		return nil, fmt.Errorf("%w (is SPI switched on in raspi-config?)", err)
	}
	return conn, nil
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
