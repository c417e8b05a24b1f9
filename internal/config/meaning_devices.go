package config

import (
	"slices"
	"strconv"
	"strings"

	"labagent/hal"
	"labagent/spec"
)

// harmless reports whether a device's option says only how the instrument is
// reached, waited for, limited or made safe.
func harmless(key string) bool {
	return strings.HasPrefix(key, "max_") || slices.Contains([]string{
		"port", "bus", "spi", "baud", "format", "send_end", "reply_end", "echo", "gap", "remote",
		"timeout", "boot_wait", "every", "delay", "identify", "reset_banner", "ignore", "error", "doc",
		"keepalive", "watchdog", "safe", "safe_port", "stir_when_safe", "repeat", "min", "max", "invalid", "frozen_after",
		"rtscts", "strangers", "challenge", "keeps",
	}, key)
}

// holdsOwnNames reports whether the keys inside an option are the user's own
// names, which are never harmless, whatever they spell.
func holdsOwnNames(key string) bool {
	return slices.Contains([]string{"actions", "registers", "constants", "parameters", "results"}, key)
}

// device records a device as far as the given actions use it.
func (m Meaning) device(d *Device, used []hal.Action) {
	var actions, values []string
	for _, action := range used {
		actions = append(actions, action.Name)
		values = append(values, strings.TrimPrefix(action.Name, "set_")) // set_x writes the register x
		for _, result := range action.Results {
			values = append(values, result.Name)
		}
	}
	place, options := "devices."+d.Name, d.resolved
	options = options.With("actions", only(options.Get("actions"), actions))
	options = options.With("registers", only(options.Get("registers"), values))
	m.option(place, options, false)
	m.option(place+".derive", only(d.derive, values), true)
	for _, field := range spec.Fields(d.defaults) {
		at := place + "." + field.Name
		if m[at] == field.Default || field.Default == "" && (m[at] == "0" || m[at] == "false") {
			delete(m, at) // writing out a default changes nothing
		}
	}
	m[place+".driver"] = d.Driver
	if d.Emulated() {
		m[place+".driver"] += ", emulated"
	}
}

// only returns a mapping less all but some of its keys.
func only(n spec.Node, keys []string) spec.Node {
	return n.Without(slices.DeleteFunc(n.Entries().Keys(), func(key string) bool { return slices.Contains(keys, key) })...)
}

// withProfile lays a device's options over those of the profile that it names.
func withProfile(own spec.Node) spec.Node {
	options, err := own.Get("profile").Include()
	if err != nil {
		return own
	}
	for _, entry := range own.Without("profile").Entries() {
		value := entry.Value
		if inherited := options.Get(entry.Key); holdsOwnNames(entry.Key) && inherited.IsMap() {
			value = inherited
			for _, member := range entry.Value.Entries() {
				value = value.With(member.Key, member.Value)
			}
		}
		options = options.With(entry.Key, value)
	}
	return options
}

// Emulated reports whether a device that only a port can reach has none.
func (d *Device) Emulated() bool {
	takes := func(name string) bool {
		return slices.ContainsFunc(spec.Fields(d.defaults), func(f spec.Field) bool { return f.Name == name })
	}
	port := d.resolved.Get("port").Text()
	return port == "" && takes("port") && !takes("bus") || strings.HasPrefix(port, hal.EmulatedPrefix)
}

func (m Meaning) option(place string, n spec.Node, ownNames bool) {
	for _, entry := range n.Entries() {
		if ownNames || !harmless(entry.Key) {
			m.option(place+"."+entry.Key, entry.Value, !ownNames && holdsOwnNames(entry.Key))
		}
	}
	for i, item := range n.Items() {
		m.option(place+"."+strconv.Itoa(i+1), item, false)
	}
	var v spec.Value
	switch {
	case !n.IsScalar():
	case strings.HasSuffix(place, ".send") || strings.Contains(place, ".command."):
		m[place] = n.Text() // 010 is not 10 on the wire
	case n.IsFormula() && !strings.ContainsAny(n.Text(), `"'`):
		m[place] = strings.Join(strings.Fields(n.Text()), "")
	case n.Decode(&v) == nil:
		m[place] = v.String()
	}
}
