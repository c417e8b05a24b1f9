package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/journal"
	"labagent/spec"
)

// Meaning is all that decides what a campaign's results mean, as canonical
// text by place. Ports, timeouts, budgets, bounds, comments, layout, and
// devices and actions that the protocol does not use are no part of it.
type Meaning map[string]string

// Meaning returns what the plan's results will mean.
func (p *Plan) Meaning() Meaning {
	m := p.Defaults()
	m.tasks("tasks", p.Protocol.Tasks)
	m.tasks("cleanup", p.Protocol.OnBench.Cleanup)
	for name, v := range p.Constants {
		m["constants."+name] = v.String()
	}
	for _, in := range p.Domain.Inputs {
		m["inputs."+in.Key] = strings.TrimSuffix(p.Protocol.results.Names[in.Key].String()+" in "+in.Unit, " in ")
	}
	for _, measured := range p.Protocol.Measured {
		m["inputs."+measured.Name+".measured"] = canonical(measured.Formula)
	}
	for _, out := range p.Domain.Outputs {
		m["outputs."+out.Key] = strings.TrimSuffix("a number in "+out.Unit, " in ")
	}
	for _, a := range p.Protocol.Calculated {
		m["outputs."+a.Name+".formula"] = canonical(a.Formula)
	}
	m.lookups(p)
	m.surroundings(p)
	actions := map[*hal.Named][]hal.Action{}
	tasks := p.Protocol.WithCleanup()
	if len(p.Prepared) > 0 {
		tasks = append(tasks, p.Jobs[journal.BeforeCampaign].Tasks...)
	}
	for call := range procedure.Verbs[*procedure.Call](tasks...) {
		actions[call.Device] = append(actions[call.Device], call.Action)
	}
	for _, device := range p.instruments {
		m.device(device, actions[device.Named])
	}
	return m
}

// surroundings records what a campaign adds to its protocol's results: the
// controls that formulas read, and a before that leaves settings for the runs.
func (m Meaning) surroundings(p *Plan) {
	for _, c := range p.Controls {
		for key, v := range c.Inputs {
			if len(p.Protocol.Reads(c.Name)) > 0 {
				m["controls."+c.Name+".inputs."+key] = v.String()
			}
		}
	}
	if before := p.Jobs[journal.BeforeCampaign]; len(p.Prepared) > 0 {
		m.tasks("before", before.Tasks)
		for name, v := range before.With {
			m["before.with."+name] = v.String()
		}
	}
}

// Defaults returns the part of the meaning that the tasks leave to their devices.
// Writing a default out changes nothing.
func (p *Plan) Defaults() Meaning {
	m := Meaning{}
	for section, tasks := range map[string][]*procedure.Task{"tasks": p.Protocol.Tasks, "cleanup": p.Protocol.OnBench.Cleanup} {
		for call, task := range procedure.Verbs[*procedure.Call](tasks...) {
			for _, parameter := range call.Action.Parameters {
				if parameter.Default != nil && !slices.ContainsFunc(call.With, func(a procedure.Assignment) bool { return a.Name == parameter.Name }) {
					m[section+"."+task.Name+".with."+parameter.Name] = parameter.Default.String()
				}
			}
		}
	}
	return m
}

// tasks records the tasks of a section, and their order in it and in each group.
func (m Meaning) tasks(section string, tasks []*procedure.Task) {
	m.order(section, tasks)
	for task := range procedure.All(tasks...) {
		at := section + "." + task.Name + "."
		for _, fact := range facts(task) {
			m[at+fact.key] = fact.text
		}
		if group, ok := task.Verb.(*procedure.Group); ok && group.Parallel {
			m.order(at+"parallel", group.Tasks)
		} else if ok {
			m.order(at+"tasks", group.Tasks)
		}
	}
}

func (m Meaning) order(place string, tasks []*procedure.Task) {
	var names []string
	for _, task := range tasks {
		names = append(names, task.Name)
	}
	if len(names) > 0 {
		m[place] = strings.Join(names, ", ")
	}
}

// canonical writes a formula as in the file, in a form that spacing does not change.
func canonical(f *spec.Formula) string {
	if v, err := f.Value(nil); err == nil {
		return v.String()
	}
	return "=" + f.Canonical()
}

// fact is one key of a task, with its value in canonical form.
type fact struct{ key, text string }

// facts lists what a task does, less its timeout, retries and at_most.
func facts(task *procedure.Task) []fact {
	var all []fact
	assign := func(prefix string, assignments []procedure.Assignment) {
		for _, a := range assignments {
			all = append(all, fact{prefix + strings.TrimPrefix(a.Name, task.Name+"."), canonical(a.Formula)})
		}
	}
	switch verb := task.Verb.(type) {
	case *procedure.Call:
		all = append(all, fact{"run", verb.Device.Name + "." + verb.Action.Name})
		assign("with.", verb.With)
		if verb.Samples > 1 {
			all = append(all, fact{"samples", strconv.Itoa(verb.Samples)}, fact{"every", verb.Every.String()})
		}
		if verb.Until != nil {
			all = append(all, fact{"until", verb.Until.Canonical()}, fact{"for", verb.For.String()})
		}
	case *procedure.Group:
		if verb.Routine != nil {
			all = append(all, fact{"do", verb.Routine.Name})
			assign("with.", verb.With)
		}
		if l := verb.Loop; l != nil && l.Until != nil {
			all = append(all, fact{"until", l.Until.Canonical()})
		} else if l != nil {
			all = append(all, fact{"times", canonical(l.Times)})
		}
	case *procedure.Compute:
		assign("compute.", verb.Values)
	case *procedure.Wait:
		all = append(all, fact{"wait", canonical(verb.Seconds) + " seconds"})
	case *procedure.Check:
		all = append(all, fact{"check", verb.Condition.Canonical()})
		if verb.BlameInstrument {
			all = append(all, fact{"blame", "instrument"})
		}
	case *procedure.Take:
		all = append(all, fact{"take", verb.Supply.Name}, fact{"amount", canonical(verb.Amount)})
	case *procedure.Manual:
		all = append(all, fact{"manual", strings.Join(strings.Fields(verb.Text), " ")})
		if len(verb.Values) > 0 {
			all = append(all, fact{"values", strings.Join(slices.Sorted(slices.Values(verb.Values)), ", ")})
		}
	}
	if task.If != nil {
		all = append(all, fact{"if", task.If.Canonical()})
	}
	assign("else.", task.Else)
	return all
}

// describe puts the protocol into words, for a language model.
func (p *Plan) describe() string {
	var text strings.Builder
	fmt.Fprintln(&text, strings.TrimSpace("Protocol "+p.Protocol.Name+". "+p.Protocol.description))
	if len(p.Constants) > 0 {
		fmt.Fprintln(&text, "Constants:", p.Constants.List(nil))
	}
	if len(p.Protocol.Tasks) > 0 {
		fmt.Fprintln(&text, "Each run does these tasks in order:")
	}
	for task := range procedure.All(p.Protocol.Tasks...) {
		var parts []string
		for _, fact := range facts(task) {
			parts = append(parts, fact.key+" "+fact.text)
		}
		if group, ok := task.Verb.(*procedure.Group); ok && group.Parallel {
			parts = append(parts, "at the same time")
		}
		fmt.Fprintf(&text, "%s- %s: %s\n", strings.Repeat("  ", task.Depth), task.Name, strings.Join(parts, "; "))
	}
	for _, a := range p.Protocol.Calculated {
		fmt.Fprintf(&text, "The output %s is calculated as %s\n", a.Name, a.Formula.Canonical())
	}
	return text.String()
}
