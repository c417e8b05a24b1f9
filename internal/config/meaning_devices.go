package config

import (
	"slices"
	"strconv"
	"strings"

	"labagent/hal"
	"labagent/spec"
)

// emulatedMark follows the driver of a device that is emulated.
const emulatedMark = ", emulated"

// Updated returns a recorded meaning as this program would have recorded it, given
// the plan that the journal kept: with anything that is not on record, and with
// the options that the drivers now declare to matter.
func (m Meaning) Updated(kept *Plan) Meaning {
	updated := kept.Meaning()
	for place, text := range m {
		if !strings.HasPrefix(place, "devices.") {
			updated[place] = text
		}
	}
	return updated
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
	place := "devices." + d.Name
	m.option(place, d.Options.ReplaceByRole(d.defaults, func(role string, option spec.Node) spec.Node {
		switch role {
		case "harmless":
			return spec.Node{}
		case "actions":
			return only(option, actions)
		case "registers":
			return only(option, values)
		}
		return option
	}))
	m.option(place+".derive", only(d.derive, values))
	for _, field := range spec.Fields(d.defaults) {
		at := place + "." + field.Name
		if m[at] == field.Default || field.Default == "" && (m[at] == "0" || m[at] == "false") {
			delete(m, at) // writing out a default changes nothing
		}
	}
	m[place+".driver"] = d.Driver
	if d.Emulated() {
		m[place+".driver"] += emulatedMark
	}
}

// only returns a mapping less all but some of its keys.
func only(n spec.Node, keys []string) spec.Node {
	return n.Without(slices.DeleteFunc(n.Entries().Keys(), func(key string) bool { return slices.Contains(keys, key) })...)
}

// option records every scalar under a node. Journals hold these texts, so their spelling must not change.
func (m Meaning) option(place string, n spec.Node) {
	for _, entry := range n.Entries() {
		m.option(place+"."+entry.Key, entry.Value)
	}
	for i, item := range n.Items() {
		m.option(place+"."+strconv.Itoa(i+1), item)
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
