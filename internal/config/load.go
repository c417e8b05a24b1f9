package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/internal/table"
	"labagent/optimizer"
	"labagent/spec"
)

// Parts is what a bench file may name.
type Parts struct {
	Drivers    []hal.Driver
	Optimizers []optimizer.Type
	Hardware   *hal.Bench
}

// Load reads and checks a bench file. It touches no device. The error joins
// every fault, in the order of the file.
func Load(path string, parts Parts) (*Bench, error) {
	text, err := readFile(path, spec.MaxBytes)
	if err != nil {
		return nil, err
	}
	source := Source{Path: path, Text: text, Files: map[string][]byte{}}
	return load(source, parts, func(path string) ([]byte, error) { return readFile(path, table.MaxBytes) }, false)
}

// Read is [Load] from a Source, with no disk.
func Read(s Source, parts Parts) (*Bench, error) { return load(s, parts, nil, false) }

// Restore is [Read] for a Source that a journal kept. Its campaigns are to be
// shown and not run, so a table that cannot be read is left out, with a warning.
func Restore(s Source, parts Parts) (*Bench, error) { return load(s, parts, nil, true) }

func readFile(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than %d MB", path, limit>>20)
	}
	return data, err
}

// read returns a file that the bench file names. One that the Source does not
// hold yet is fetched, if fetch is not nil, and kept.
func (s Source) read(path string, fetch func(string) ([]byte, error)) ([]byte, error) {
	key := path
	if relative, err := filepath.Rel(filepath.Dir(s.Path), path); err == nil {
		key = filepath.ToSlash(relative)
	}
	if data, ok := s.Files[key]; ok {
		return data, nil
	}
	if fetch == nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}
	data, err := fetch(path)
	if err == nil {
		s.Files[key] = data
	}
	return data, err
}

// loader gathers a Bench, and its faults. A part that is at fault is remembered
// by name with a nil value, so that what refers to it stays silent.
type loader struct {
	parts     Parts
	bench     *Bench
	devices   catalog[Device]
	supplies  catalog[procedure.Supply]
	routines  routines
	protocols catalog[Protocol]
	controls  map[string][]string // their names, by protocol
	restored  bool                // from a journal

	faults    []error
	faulted   map[spec.Pos]bool
	failures  int // how often ok has been false, also for repeats and follow-on faults
	taskCount int // so far, with each written out
	expanded  int // bytes of text that each has made
}

func load(source Source, parts Parts, fetch func(string) ([]byte, error), restored bool) (*Bench, error) {
	root, err := spec.Parse(source.Path, source.Text, func(path string) ([]byte, error) { return source.read(path, fetch) })
	if err != nil {
		return nil, err
	}
	if len(root.Entries()) == 0 {
		return nil, root.Errorf("a bench file starts with devices: or protocols:; labagent init writes an example")
	}
	l := &loader{parts: parts, bench: &Bench{Source: source, Hardware: parts.Hardware}, faulted: map[spec.Pos]bool{}, restored: restored}
	var file benchFile
	l.misplaced(root, protocolFile{}, "in a protocol")
	whole := l.decode(root, &file)
	l.devices = catalog[Device]{what: "device", unreadable: !whole && file.Devices == nil}
	l.supplies = catalog[procedure.Supply]{what: "supply", unreadable: !whole && file.Supplies == nil}
	l.protocols = catalog[Protocol]{what: "protocol", unreadable: !whole && file.Protocols == nil}

	l.bench.Devices = l.devices.fill(capped(l, root.Get("devices"), file.Devices, maxDevices, "devices"), l.device)
	l.bench.Supplies = l.supplies.fill(file.Supplies, l.supply)
	l.safeOrder(file.SafeOrder)
	l.interlocks(file.Interlocks)
	l.alerts(file.Alerts)
	l.simulation(file.Sim)
	l.readRoutines(capped(l, root.Get("routines"), file.Routines, maxRoutines, "routines"), !whole && file.Routines == nil)
	l.controls = controlNames(file.Campaigns)
	l.bench.Protocols = l.protocols.fill(capped(l, root.Get("protocols"), file.Protocols, maxProtocols, "protocols"), l.protocol)
	l.campaigns(capped(l, root.Get("campaigns"), file.Campaigns, maxCampaigns, "campaigns"))

	if len(l.faults) > 0 {
		return nil, errors.Join(inFileOrder(source.Path, l.faults)...)
	}
	l.warnOfUnusedParts(file)
	l.warnOfNoObjective(file)
	l.bench.Warnings = inFileOrder(source.Path, l.bench.Warnings)
	return l.bench, nil
}

// protocol reads one protocol in three passes:
//
//   - parse (parse*.go) turns its YAML into drafts, and writes out each;
//   - resolve (resolve*.go, scope.go) turns the drafts' names and formulas into a procedure and a domain;
//   - check (check*.go) applies rules to those, and warns of likely mistakes.
//
// A pass goes on after a fault, so that all are reported at once. It marks what
// is at fault, and the later passes are silent about that.
func (l *loader) protocol(entry spec.Entry[spec.Node]) *Protocol {
	clean := l.cleanFromHere()
	draft := l.parseProtocol(entry)
	p, used := l.resolveProtocol(draft, clean)
	l.checkProtocol(p, draft, used, clean)
	if !clean() {
		return nil
	}
	return p
}

// catalog holds the named parts of one kind.
type catalog[T any] struct {
	what       string
	unreadable bool // the whole section is at fault
	names      []string
	parts      map[string]*T // nil for one at fault
}

// fill builds each entry, and returns those that are sound.
func (c *catalog[T]) fill(entries spec.Map[spec.Node], build func(spec.Entry[spec.Node]) *T) []*T {
	c.names, c.parts = entries.Keys(), map[string]*T{}
	var sound []*T
	for _, entry := range entries {
		part := build(entry)
		if c.parts[entry.Key] = part; part != nil {
			sound = append(sound, part)
		}
	}
	return sound
}

func (c *catalog[T]) find(name string) (*T, error) {
	part, declared := c.parts[name]
	switch {
	case part != nil:
		return part, nil
	case declared || c.unreadable:
		return nil, errFollowOn
	}
	return nil, errors.New(spec.Unknown(c.what, name, c.names))
}

var (
	// word names what stands before or after the dot of DEVICE.ACTION or TASK.VALUE.
	word = regexp.MustCompile(`^[\pL\pN_][\pL\pN_-]*$`)
	// portableName is safe in a URL path, as a folder, and as a command's argument.
	portableName = regexp.MustCompile(`^[\pL\pN_]([\pL\pN_.-]*[\pL\pN_-])?$`)
)

func checkWord(what, name string) error {
	if len(name) > maxNameLength || !word.MatchString(name) {
		return fmt.Errorf("%.120q cannot name %s: use up to %d letters, digits, _ and -", name, what, maxNameLength)
	}
	return nil
}

func checkPortableName(what, name string) error {
	if len(name) > maxNameLength || !portableName.MatchString(name) {
		return fmt.Errorf("%.120q cannot name %s: use up to %d letters, digits, _, - and dots, starting with a letter or digit", name, what, maxNameLength)
	}
	return nil
}

// named returns the item called name, or the complaint that there is none.
func named[T any](what, name string, items []T, nameOf func(T) string) (T, error) {
	known := make([]string, len(items))
	for i, item := range items {
		if known[i] = nameOf(item); known[i] == name {
			return item, nil
		}
	}
	var none T
	return none, errors.New(spec.Unknown(what, name, known))
}

// Protocol returns the named protocol, or nil.
func (b *Bench) Protocol(name string) *Protocol {
	p, _ := b.findProtocol(name)
	return p
}

func (b *Bench) findProtocol(name string) (*Protocol, error) {
	return named("protocol", name, b.Protocols, func(p *Protocol) string { return p.Name })
}

// Device returns the named device, or nil.
func (b *Bench) Device(name string) *Device {
	d, _ := named("device", name, b.Devices, func(d *Device) string { return d.Name })
	return d
}
