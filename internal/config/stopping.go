package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"labagent/devices"
	"labagent/spec"
)

// notForStopping are the options of a device that its safe state does not depend on, once that is
// declared. With none declared, only the actions can show that none is needed.
var notForStopping = []string{"actions", "derive", "keepalive"}

// LoadForStopping reads no more of a bench file than it takes to make its real
// devices safe, so that no fault elsewhere can prevent that. The bench holds
// every device that is sound, perhaps without its actions, and the error tells of the others.
func LoadForStopping(path string, parts Parts) (*Bench, error) {
	l := &loader{parts: parts, bench: &Bench{}, faulted: map[spec.Pos]bool{}}
	text, err := readFile(path, spec.MaxBytes)
	if err != nil {
		return l.bench, err
	}
	read := func(path string) ([]byte, error) { return readFile(path, spec.MaxBytes) }
	root, err := spec.Parse(path, text, read)
	if err != nil {
		root, l.faults = salvage(path, text, read, err)
	}
	if !root.Get("devices").IsMap() && len(l.faults) == 0 && !onlyKnownKeys(root) {
		l.fail(root, "no devices: section can be found")
	}
	for _, section := range spec.Outline(text) {
		known := slices.ContainsFunc(spec.Fields(benchFile{}), func(f spec.Field) bool { return f.Name == section.Key })
		if !known && !strings.HasPrefix(section.Key, "{") && section.Mentions("driver:") {
			l.faults = append(l.faults, fmt.Errorf("%s: %s seems to be a device, but is not indented under devices", path, section.Key))
		}
	}
	for _, entry := range root.Get("devices").Entries() {
		options, _ := devices.WithProfile(entry.Value) // build reports any fault in it
		if entry.Value = options.Without("derive"); options.Get("safe").Exists() {
			entry.Value = entry.Value.Without(notForStopping...)
		}
		if d := l.build(entry); d != nil && !d.Emulated() {
			l.bench.Devices = append(l.bench.Devices, d)
		}
	}
	for _, n := range root.Get("safe_order").Items() {
		if d := l.bench.Device(n.Text()); d != nil && !slices.Contains(l.bench.SafeOrder, d) {
			l.bench.SafeOrder = append(l.bench.SafeOrder, d)
		}
	}
	return l.bench, errors.Join(l.faults...)
}

// onlyKnownKeys reports whether a file has no key that could be a misspelt devices.
func onlyKnownKeys(root spec.Node) bool {
	return root.IsMap() && root.Decode(new(benchFile)) == nil
}

// salvage reads the devices of a file that is not sound YAML, each on its own.
func salvage(path string, text []byte, read func(string) ([]byte, error), cause error) (root spec.Node, lost []error) {
	var kept []spec.Block
	keep := func(blocks ...spec.Block) error {
		n, err := spec.Parse(path, spec.Assemble(slices.Concat(kept, blocks)), read)
		if err == nil {
			root, kept = n, append(kept, blocks...)
		}
		return err
	}
	sections := spec.Outline(text)
	for _, section := range sections {
		if section.Key != "devices" {
			if section.Mentions(" &") && !root.Get("devices").Exists() {
				_ = keep(section) // for its anchors
			}
			continue
		}
		if keep(section) == nil {
			continue
		}
		head, members := section.Split()
		_ = keep(head) // it may be a second one
		for _, device := range members[:min(len(members), maxDevices)] {
			head, options := device.Split()
			if slices.ContainsFunc(options, func(b spec.Block) bool { return b.Key == "safe" }) {
				options = slices.DeleteFunc(options, func(b spec.Block) bool { return slices.Contains(notForStopping, b.Key) })
			}
			if keep(device) != nil {
				lost = append(lost, keep(append(options, head)...))
			}
		}
	}
	if !root.Get("devices").Exists() {
		return root, []error{cause}
	}
	for _, section := range sections {
		if section.Key == "safe_order" {
			_ = keep(section) // without it, all go at once
		}
	}
	return root, slices.DeleteFunc(lost, func(err error) bool { return err == nil })
}
