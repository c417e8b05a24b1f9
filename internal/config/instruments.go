package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"labagent/hal"
	"labagent/spec"
)

// Emulated reports whether an emulator stands in for the instrument, even without --sim.
func (d *Device) Emulated() bool { return slices.ContainsFunc(d.ports, hal.Port.Emulated) }

// Instrument lists the names by which a real device is recognised in another
// bench file, or from another folder.
func (d *Device) Instrument() []string {
	names := []string{"device " + d.Name + " of " + realPath(d.Options.Pos().File)}
	for _, port := range d.ports {
		names = append(names, port.Names()...)
	}
	for _, field := range spec.Fields(d.defaults) {
		if option := d.Options.Get(field.Name); field.Role == "pin" && option.Exists() {
			names = append(names, "pin "+option.Text())
		} else if field.Role == "program" && option.Exists() {
			names = append(names, d.programName(option.Items()))
		}
	}
	return names
}

// programName includes the device's name, since a program is told it and may serve several.
func (d *Device) programName(command []spec.Node) string {
	words, folder := []string{"device", d.Name, "of"}, realPath(d.Options.Dir())
	for i, arg := range command {
		word, path := arg.Text(), arg.Path()
		// An interpreter does not tell one instrument from another, as a script or a folder does.
		if _, err := os.Stat(path); err == nil && (i > 0 || len(command) == 1 || !filepath.IsAbs(word)) {
			word, folder = realPath(path), ""
		}
		words = append(words, word)
	}
	return strings.Join(append(words, folder), " ")
}

// Exclusive reports whether it matters who else uses the device: it acts, or has a port.
func (d *Device) Exclusive() bool {
	return len(d.ports) > 0 || slices.ContainsFunc(d.Actions(), func(a hal.Action) bool { return a.Repeat != hal.Reading })
}

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}
