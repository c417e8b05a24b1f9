package config

import (
	"errors"
	"slices"

	"labagent/internal/procedure"
	"labagent/spec"
)

func (l *loader) campaigns(nodes []spec.Node) {
	taken, plans := map[string]bool{}, map[string]*Plan{}
	for _, n := range nodes {
		var file campaignFile
		n = l.bench.Alerts.hideInNotes(n)
		l.misplaced(n, protocolFile{}, "in the protocol")
		whole := l.decode(n, &file)
		if !whole && (file.Name == "" || file.Protocol == "") {
			continue
		}
		if taken[file.Name] {
			l.fail(n.Get("name"), "another campaign is called %s", file.Name)
		}
		taken[file.Name] = true
		for _, key := range []string{"max_concurrent_protocol_runs", "max_failures_in_a_row"} {
			if n.Get(key).Text() == "0" {
				l.fail(n.Get(key), "%s: must be at least 1", key)
			}
		}
		plans[file.Name] = l.campaign(n, file, whole)
	}
	l.sourceCampaigns(nodes, plans)
}

// campaign adds a campaign to the bench, and returns its plan if it has one.
func (l *loader) campaign(n spec.Node, file campaignFile, whole bool) *Plan {
	protocol, err := l.protocols.find(file.Protocol)
	if routinesSound := l.keepRoutineTexts(n, &file.Submission); !l.ok(n.Get("protocol"), err) || !whole || !routinesSound {
		l.submissionFaults(n, errors.Join(file.complete()...))
		return nil
	}
	protocol.keepText(file.GlobalParameters, n.Get("global_parameters"))
	for i, run := range n.Get("protocol_run_parameters").Items() {
		protocol.keepText(file.RunParameters[i], run)
	}
	for i, control := range n.Get("controls").Items() {
		protocol.keepText(file.Controls[i].Inputs, control.Get("inputs"))
	}
	plan, err := l.bench.Plan(file.Submission)
	if err != nil {
		l.submissionFaults(n, err)
		return nil
	}
	for _, control := range plan.Controls {
		protocol.controlPoints = append(protocol.controlPoints, control.Inputs)
	}
	campaign := Campaign{Submission: file.Submission, DataName: file.Data.Text()}
	if file.Data.Exists() {
		if campaign.Data, err = file.Data.ReadFile(); err == nil && !l.restored { // a journal has the rows as runs
			_, _, err = plan.ReadResults(file.Data.Path(), campaign.Data)
		}
		l.ok(file.Data, err)
	}
	l.sourceTables(n, &campaign, plan)
	l.bench.Campaigns = append(l.bench.Campaigns, campaign)
	l.warnOfCampaign(n, plan)
	return plan
}

// certainActions lists what the interlocks and the file's campaigns ask of a device under no condition.
func (b *Bench) certainActions(d *Device) (actions []string) {
	for _, lock := range b.Interlocks {
		if lock.Device == d.Named {
			actions = append(actions, lock.Action.Name)
		}
	}
	for _, campaign := range b.Campaigns {
		tasks := b.Protocol(campaign.Protocol).WithCleanup()
		for _, call := range campaign.routineCalls() {
			r, _ := b.Routine(call.Value.Do) // the campaign has been checked
			tasks = append(tasks, r.Tasks...)
		}
		for call, task := range procedure.Verbs[*procedure.Call](tasks...) {
			if call.Device == d.Named && len(task.Conditions) == 0 {
				actions = append(actions, call.Action.Name)
			}
		}
	}
	slices.Sort(actions)
	return slices.Compact(actions)
}

// keepText restores text that reads as a number, such as the category 010.
func (p *Protocol) keepText(parameters Parameters, n spec.Node) {
	entries, _ := dottedEntries(n) // they have been decoded once already
	for _, entry := range entries {
		if p.results.Names[entry.Key] == spec.KindText {
			parameters[entry.Key] = spec.Text(entry.Value.Text())
		}
	}
}

// submissionFaults places the faults of a campaign of the file.
func (l *loader) submissionFaults(n spec.Node, err error) {
	var placed []error
	for _, err := range spec.Split(err) {
		at := n
		if fault, ok := errors.AsType[*fieldFault](err); ok {
			if at = n.Get(fault.field); fault.index > 0 {
				at = at.Items()[fault.index-1]
			}
		}
		placed = append(placed, at.Errorf("%w", err))
	}
	l.ok(n, errors.Join(placed...))
}
