package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"labagent/internal/procedure"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// RunNumber is the name under which formulas read the number of their run.
const RunNumber = "run.number"

// Control is a blank or a standard: a run at a fixed point, repeated between the others.
type Control struct {
	Name   string           `json:"name" yaml:"name,required" doc:"Formulas read its latest outputs as NAME.OUTPUT."`
	Every  int              `json:"every" yaml:"every,required" doc:"It is run first, and again after this many other runs."`
	Inputs Parameters       `json:"inputs" yaml:"inputs" doc:"Its point, which may lie outside the bounds."`
	Limits map[string]Limit `json:"limits,omitempty" yaml:"limits" doc:"By output. A control outside them suspends the campaign."`
}

// Limit is the range that a control's output must keep to.
type Limit struct {
	Min *float64 `json:"min,omitempty" yaml:"min" doc:"The least value."`
	Max *float64 `json:"max,omitempty" yaml:"max" doc:"The greatest value."`
}

// UnmarshalSpec implements [spec.Unmarshaler].
func (l *Limit) UnmarshalSpec(n spec.Node) error {
	type keys Limit
	if !n.IsMap() {
		return n.Errorf("write the limits as {min: 1, max: 2}; either may be left out")
	}
	return n.Decode((*keys)(l))
}

// Breach says how a value, or a bound, fails to keep the limit. It is empty if it keeps it.
func (l Limit) Breach(v spec.Value) string {
	switch r := v.Range(); {
	case l.Min != nil && r.Lo < *l.Min:
		return fmt.Sprintf("%v, and should be at least %v", v, spec.Number(*l.Min))
	case l.Max != nil && r.Hi > *l.Max:
		return fmt.Sprintf("%v, and should be at most %v", v, spec.Number(*l.Max))
	}
	return ""
}

// controlNames finds, by protocol, the controls of the file's campaigns. Formulas
// read them, so their names are needed first; their faults come with their campaigns.
func controlNames(campaigns []spec.Node) map[string][]string {
	names := map[string][]string{}
	for _, n := range campaigns {
		protocol := n.Get("protocol").Text()
		for _, control := range n.Get("controls").Items() {
			if name := control.Get("name").Text(); len(names[protocol]) < maxCampaigns && !slices.Contains(names[protocol], name) {
				names[protocol] = append(names[protocol], name)
			}
		}
	}
	return names
}

// campaignValues defines what a campaign tells each run: its number, and the outputs
// of the controls. The protocol's own names come first. The returned function says which are read.
func (r resolver) campaignValues(s *scope) (settle func()) {
	names := []string{RunNumber}
	for _, control := range r.controls[r.draft.name] {
		for _, out := range r.draft.outputs {
			names = append(names, control+"."+out.Key)
		}
	}
	own := map[string]bool{}
	for _, out := range r.draft.outputs {
		own[out.Key] = true
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		first, _, _ := strings.Cut(name, ".")
		return r.draft.byName[first] != nil || s.given(name) != "" || own[name]
	})
	for _, name := range names {
		s.values[name] = value{ofCampaign: true}
	}
	return func() {
		for _, name := range names {
			if s.used[name] {
				r.protocol.OfCampaign = append(r.protocol.OfCampaign, name)
			} else {
				delete(s.values, name)
			}
		}
	}
}

// Reads lists the outputs of a control that the protocol's formulas read.
func (p *Protocol) Reads(control string) (outputs []string) {
	for _, name := range p.OfCampaign {
		if output, ok := strings.CutPrefix(name, control+"."); ok && name != RunNumber {
			outputs = append(outputs, output)
		}
	}
	return outputs
}

// Control returns the named control, or nil.
func (p *Plan) Control(name string) *Control {
	if i := slices.IndexFunc(p.Controls, func(c Control) bool { return c.Name == name }); i >= 0 {
		return &p.Controls[i]
	}
	return nil
}

// planControls checks the controls, and gives each a value for every input.
func (p *Plan) planControls(shared spec.Values, faults *fieldFaults) {
	const field = "controls"
	if len(p.Controls) > maxControls {
		faults.add(field, 0, fmt.Errorf("there are %d, and the limit is %d", len(p.Controls), maxControls))
		return
	}
	p.Controls = slices.Clone(p.Controls)
	for i := range p.Controls {
		c := &p.Controls[i]
		faults.add(field, i+1, errors.Join(p.checkControl(c), p.completeControl(c, shared)))
	}
	slices.SortStableFunc(p.Controls, func(a, b Control) int { // a standard needs the blank first
		return min(1, len(p.Protocol.Reads(b.Name))) - min(1, len(p.Protocol.Reads(a.Name)))
	})
	for _, name := range p.Protocol.OfCampaign {
		control, _, _ := strings.Cut(name, ".")
		faults.require(name == RunNumber || p.Control(control) != nil, field, "the protocol reads %s, so the campaign needs a control called %s", name, control)
	}
}

func (p *Plan) checkControl(c *Control) error {
	if err := checkWord("a control", c.Name); err != nil {
		return err
	}
	_, isTask := p.Protocol.taskNames[c.Name]
	switch {
	case len(p.Protocol.Tasks) == 0:
		return errors.New("a control needs a protocol with tasks; one manual task will do")
	case p.Control(c.Name) != c:
		return fmt.Errorf("another control is called %s", c.Name)
	case isTask || c.Name == "run":
		return fmt.Errorf("formulas already use the name %s; call the control something else", c.Name)
	case c.Every < 1:
		return errors.New("every is a number of runs, and must be at least 1")
	}
	var faults []error
	for _, key := range slices.Sorted(maps.Keys(c.Limits)) {
		switch limit := c.Limits[key]; {
		case !p.Protocol.space.isOutput(key):
			faults = append(faults, errors.New("limits: "+spec.Unknown("output", key, p.Domain.OutputKeys())))
		case limit.Min == nil && limit.Max == nil:
			faults = append(faults, fmt.Errorf("limits: %s needs min, max or both", key))
		case limit.Min != nil && limit.Max != nil && *limit.Min > *limit.Max:
			faults = append(faults, fmt.Errorf("limits: the min of %s is above its max", key))
		}
	}
	return errors.Join(faults...)
}

// completeControl takes the inputs that a control leaves out from global_parameters, and refuses a point that no device would take.
func (p *Plan) completeControl(c *Control, shared spec.Values) error {
	var faults []error
	inputs := spec.Values{}
	maps.Copy(inputs, shared)
	maps.Copy(inputs, c.Inputs)
	for _, key := range slices.Sorted(maps.Keys(inputs)) {
		if !p.Protocol.space.isInput(key) {
			faults = append(faults, errors.New(spec.Unknown("input", key, p.Domain.InputKeys())))
		}
	}
	for _, in := range p.Protocol.space.inputs {
		switch v, given := inputs[in.Key]; {
		case !given && len(faults) == 0:
			faults = append(faults, fmt.Errorf("the control %s needs a value for the input %s", c.Name, in.Key))
		case !given:
		case in.Type == domain.Categorical:
			var err error
			inputs[in.Key], err = valueOf(in, v)
			faults = append(faults, err)
		case math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0):
			faults = append(faults, fmt.Errorf("%s must be a number, not %.60q", in.Key, v))
		}
	}
	if c.Inputs = Parameters(inputs); errors.Join(faults...) != nil {
		return errors.Join(faults...)
	}
	if refusal := p.Forecast(inputs, nil).Refusal; refusal != nil {
		return fmt.Errorf("the control %s cannot be made (%s); an if on that task can skip it", c.Name, refusal.Error())
	}
	return p.checkFirstRun(c, inputs)
}

// checkFirstRun refuses a control whose tasks cannot do without its own earlier result.
func (p *Plan) checkFirstRun(c *Control, given spec.Values) error {
	given, lacking := maps.Clone(given), map[string]bool{}
	maps.Copy(given, p.Constants)
	for _, output := range p.Protocol.Reads(c.Name) {
		lacking[c.Name+"."+output] = true
	}
	lacks := func(f *spec.Formula) bool {
		return slices.ContainsFunc(f.Names(), func(name string) bool { return lacking[name] })
	}
	for task := range procedure.All(p.Protocol.WithCleanup()...) {
		if (argument{task: task}).skipped(given, "") {
			continue
		}
		if slices.ContainsFunc(task.Needs(), lacks) {
			return fmt.Errorf("the task %s needs a result of %s before it has been run; an if on that task can skip it for the control", task.Name, c.Name)
		}
		for _, a := range task.Assignments() {
			lacking[task.Name+"."+a.Name] = lacks(a.Formula)
		}
	}
	return nil
}

// CheckRequest refuses a plan that only the file may have. No request can
// widen a bound, so a control outside them must be one of the file's.
func (p *Plan) CheckRequest() error {
	for _, c := range p.Controls {
		_, err := p.Protocol.Domain.CheckedPoint(spec.Values(c.Inputs))
		inFile := slices.ContainsFunc(p.Protocol.controlPoints, func(point Parameters) bool { return maps.Equal(point, c.Inputs) })
		if err != nil && !inFile {
			return fmt.Errorf("controls: %s lies outside what the protocol allows (%w), so a campaign in the bench file must have a control at that point", c.Name, spec.Split(err)[0])
		}
	}
	return nil
}
