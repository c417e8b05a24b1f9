package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"labagent/devices"
	"labagent/hal"
	"labagent/internal/safety"
	"labagent/sim"
	"labagent/spec"
)

func (l *loader) device(entry spec.Entry[spec.Node]) *Device {
	d := l.build(entry)
	if d != nil && len(d.Actions()) == 0 {
		l.fail(entry.Value.Get("actions"), "device %s needs actions", d.Name)
		return nil
	}
	return d
}

// build makes a device, which may have no actions.
func (l *loader) build(entry spec.Entry[spec.Node]) *Device {
	n := entry.Value
	if !l.ok(entry.At, checkWord("a device", entry.Key)) {
		return nil
	}
	options := n.Without("driver", "derive")
	var file deviceFile
	if err := n.Without(options.Entries().Keys()...).Decode(&file); !l.ok(n, orMisspelt(err, options, "driver")) {
		return nil
	}
	driver, err := named("driver", file.Driver, l.parts.Drivers, func(d hal.Driver) string { return d.Name })
	if !l.ok(n.Get("driver"), err) {
		return nil
	}
	device, err := driver.New(entry.Key, options, l.parts.Hardware)
	if err = orMisspelt(err, options, "derive"); err == nil {
		device, err = devices.Derive(device, file.Derive)
	}
	if !l.ok(entry.At, err) {
		return nil
	}
	options, _ = devices.WithProfile(options) // a driver that takes a profile has reported any fault in it
	return &Device{
		Named: &hal.Named{Name: entry.Key, Device: device}, Driver: driver.Name, Options: options,
		derive: file.Derive, defaults: driver.Options, ports: l.parts.Hardware.Ports(entry.Key),
	}
}

// action finds what a scalar DEVICE.ACTION names.
func (l *loader) action(n spec.Node) (*Device, hal.Action, error) {
	deviceName, actionName, dotted := strings.Cut(n.Text(), ".")
	if !dotted {
		return nil, hal.Action{}, errors.New("expected DEVICE.ACTION, such as pump.dose")
	}
	device, err := l.devices.find(deviceName)
	if err != nil {
		return nil, hal.Action{}, err
	}
	action, err := named("action", actionName, device.Actions(), func(a hal.Action) string { return a.Name })
	return device, action, err
}

func parameter(action hal.Action, name string) (hal.Parameter, error) {
	return named("parameter", name, action.Parameters, func(p hal.Parameter) string { return p.Name })
}

func kindOf(text bool) spec.Kind {
	if text {
		return spec.KindText
	}
	return spec.KindNumber
}

// literal reads a scalar as the kind expected, so that the text 010 stays as it is.
func literal(n spec.Node, kind spec.Kind) (spec.Value, error) {
	if kind == spec.KindText {
		var text string
		err := n.Decode(&text)
		return spec.Text(text), err
	}
	var x float64
	err := n.Decode(&x)
	return spec.Number(x), err
}

func (l *loader) safeOrder(names []spec.Node) {
	for _, n := range names {
		device, err := l.devices.find(n.Text())
		if err == nil && slices.Contains(l.bench.SafeOrder, device) {
			err = fmt.Errorf("%s is listed twice", device.Name)
		}
		if l.ok(n, err) {
			l.bench.SafeOrder = append(l.bench.SafeOrder, device)
		}
	}
}

func (l *loader) interlocks(nodes []spec.Node) {
	taken := map[string]bool{}
	for _, n := range nodes {
		file := defaultInterlock()
		whole := l.decode(n, &file)
		if taken[file.Name] && file.Name != "" {
			l.fail(n.Get("name"), "another interlock is called %s", file.Name)
		}
		taken[file.Name] = true
		file.MaxAge = cmp.Or(file.MaxAge, 5*file.Every)
		if file.Every <= 0 {
			l.fail(n.Get("every"), "every must be above 0")
		} else if file.MaxAge <= file.Every && whole {
			l.fail(n.Get("max_age"), "max_age must be longer than every (%v), or each pause between readings would trip", file.Every)
		}
		if file.Read.Exists() {
			l.interlock(file, whole)
		}
	}
}

func (l *loader) interlock(file interlockFile, whole bool) {
	device, action, err := l.action(file.Read)
	if !l.ok(file.Read, err) {
		return
	}
	if action.Repeat != hal.Reading {
		l.fail(file.Read, "%s is not a reading, and an interlock sends it again and again", file.Read.Text())
		return
	}
	lock := &safety.Interlock{Name: file.Name, Device: device.Named, Action: action, Every: file.Every, MaxAge: file.MaxAge, BlamesPoint: file.Blame == "condition"}
	clean := l.cleanFromHere()
	with := spec.Values{}
	for _, entry := range file.With {
		if p, err := parameter(action, entry.Key); l.ok(entry.At, err) {
			with[p.Name], err = literal(entry.Value, kindOf(p.Text))
			l.ok(entry.Value, err)
		}
	}
	if whole && clean() {
		lock.With, err = action.Prepare(with)
		l.ok(file.Read, err)
	}
	scope := spec.Scope{Names: map[string]spec.Kind{}}
	for _, result := range action.Results {
		scope.Names[result.Name] = kindOf(result.Text)
	}
	if file.Require.Exists() {
		lock.Require, err = file.Require.Condition(scope)
		if l.ok(file.Require, err) && len(lock.Require.Names()) == 0 {
			l.fail(file.Require, "the condition reads none of the results of %s, so it guards nothing", file.Read.Text())
		}
	}
	l.bench.Interlocks = append(l.bench.Interlocks, lock)
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (l *loader) alerts(n spec.Node) {
	l.bench.Alerts = defaultAlerts()
	l.decode(n, &l.bench.Alerts)
	if l.bench.Alerts.HeartbeatEvery <= 0 {
		l.fail(n.Get("heartbeat_every"), "heartbeat_every must be above 0")
	}
	for _, key := range []string{"webhook", "heartbeat"} {
		address, variable := n.Get(key), n.Get(key+"_env")
		if variable.Exists() && !variableName.MatchString(variable.Text()) {
			l.fail(variable, "expected the name of an environment variable, such as LAB_WEBHOOK")
		}
		if !address.Exists() {
			continue
		}
		switch u, err := url.Parse(address.Text()); {
		case variable.Exists():
			l.fail(address, "give %s or %s_env, not both", key, key)
		case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
			l.fail(address, "expected an address that starts with https:// or http://")
		case u.User != nil || u.Hostname() == "hooks.slack.com":
			l.fail(address, "this address holds a secret, and the file is copied into the journal and its backups; put it in an environment variable and name that with %s_env", key)
		}
	}
}

// simulation checks the sim: section, so that its faults come with the others.
func (l *loader) simulation(n spec.Node) {
	l.bench.Sim = n
	if n.Exists() && !l.devices.unreadable && len(l.bench.Devices) == len(l.devices.names) {
		_, err := sim.New(n, l.bench.SimDevices(), hal.WallClock{}, 0)
		l.ok(n, err)
	}
}

// SimDevices lists the devices as the simulator takes them.
func (b *Bench) SimDevices() []sim.Device {
	described := make([]sim.Device, len(b.Devices))
	for i, d := range b.Devices {
		described[i] = sim.Device{Name: d.Name, Driver: d.Driver, Options: d.Options, Certain: b.certainActions(d)}
	}
	return described
}
