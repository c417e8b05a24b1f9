package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"labagent/hal"
)

// Instrument lists the names by which a real device is recognised in another
// bench file, or from another folder.
func (d *Device) Instrument() []string {
	names := []string{"device " + d.Name + " of " + realPath(d.Options.Pos().File)}
	if port := d.resolved.Get("port").Text(); port != "" {
		names = append(names, hal.Port{Address: port}.Names()...)
	}
	if pin := d.resolved.Get("pin").Text(); pin != "" {
		names = append(names, "pin "+pin)
	}
	if command := d.resolved.Get("command").Items(); len(command) > 0 {
		// A program is told the device's name, and may serve several.
		words, folder := []string{"device", d.Name, "of"}, realPath(d.Options.Dir())
		for i, arg := range command {
			word, path := arg.Text(), arg.Text()
			if !filepath.IsAbs(path) {
				path = filepath.Join(d.Options.Dir(), path)
			}
			// An interpreter does not tell one instrument from another, as a script or a folder does.
			if _, err := os.Stat(path); err == nil && (i > 0 || len(command) == 1 || !filepath.IsAbs(word)) {
				word, folder = realPath(path), ""
			}
			words = append(words, word)
		}
		names = append(names, strings.Join(append(words, folder), " "))
	}
	return names
}

// Exclusive reports whether it matters who else uses the device: it acts, or has a port.
func (d *Device) Exclusive() bool {
	return d.resolved.Get("port").Exists() || slices.ContainsFunc(d.Actions(), func(a hal.Action) bool { return a.Repeat != hal.Reading })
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
