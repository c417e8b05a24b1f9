package hal

import (
	"os"
	"path/filepath"
	"strings"
)

// PortInfo describes a port or a bus of this computer.
type PortInfo struct {
	Kind   string `json:"kind"`   // serial, i2c, spi, gpio or 1-wire
	Name   string `json:"name"`   // as a bench file names it
	Detail string `json:"detail"` // the device file behind it
}

// Ports lists serial ports by their most stable names, then buses and 1-Wire
// sensors. It opens none, since opening a port restarts some boards.
func Ports() ([]PortInfo, error) { return portsUnder("/") }

func portsUnder(root string) ([]PortInfo, error) {
	type place struct{ kind, prefix, pattern string }
	places := []place{
		{"serial", "", "/dev/serial/by-id/*"},
		{"serial", "", "/dev/serial/by-path/*"},
		{"serial", "", "/dev/serial[0-9]"},
		{"serial", "", "/dev/ttyUSB*"},
		{"serial", "", "/dev/ttyACM*"},
		{"serial", "", "/dev/ttyAMA*"},
		{"serial", "", "/dev/cu.*"},
		{"i2c", "/dev/i2c-", "/dev/i2c-*"},
		{"spi", "/dev/spidev", "/dev/spidev*"},
		{"gpio", "/dev/", "/dev/gpiochip*"},
	}
	for _, family := range []string{"10", "22", "28", "3b", "42"} { // the kernel's thermometers
		places = append(places, place{"1-wire", oneWireFolder + "/", oneWireFolder + "/" + family + "-*"})
	}
	root = strings.TrimSuffix(root, string(os.PathSeparator))
	ports := []PortInfo{}
	seen := map[string]bool{}
	for _, place := range places {
		paths, err := filepath.Glob(root + place.pattern)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			// A link may dangle for a moment after an unplug.
			if file, err := filepath.EvalSymlinks(path); err == nil && !seen[file] {
				seen[file] = true
				ports = append(ports, PortInfo{place.kind, strings.TrimPrefix(path, root+place.prefix), strings.TrimPrefix(file, root)})
			}
		}
	}
	return ports, nil
}
