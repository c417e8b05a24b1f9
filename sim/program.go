package sim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"labagent/hal"
	"labagent/spec"
)

// program stands in for a command device, which a rehearsal never runs. Its
// rules match the name of the action, and their formulas see its parameters.
type program struct {
	*device
	rules []*rule
}

func newProgram(d *device) emulator { return &program{device: d} }

func (*program) powerUp() {}

func (p *program) compileRules(c *compiler) {
	for _, text := range p.text.Rules {
		if text.Reply.Exists() {
			c.check(text.Reply.Errorf("a command device has results, not a reply"))
		}
		match, parameters := new(compiler).pattern(text.Node, text.Match), map[string]spec.Kind{}
		for _, action := range p.Options.Get("actions").Entries() {
			if !match.MatchString(action.Key) {
				continue
			}
			for _, e := range action.Value.Get("parameters").Entries() {
				if parameters[e.Key] = spec.KindNumber; decoded(e.Value.Get("text"), false) || e.Value.Get("values").Exists() {
					parameters[e.Key] = spec.KindText
				}
			}
		}
		p.rules = append(p.rules, c.rule(p.device, text, parameters))
	}
}

func (p *program) covers() error {
	var faults []error
	for _, action := range p.Options.Get("actions").Entries() {
		if !slices.ContainsFunc(p.rules, func(r *rule) bool { return r.match.MatchString(action.Key) }) {
			faults = append(faults, p.lacksRule(action.Key))
		}
	}
	return errors.Join(faults...)
}

// Run implements [hal.Transports].
func (b *Bench) Run(ctx context.Context, call hal.Program, input []byte) ([]byte, error) {
	var request struct {
		Action     string
		Parameters spec.Values
	}
	if err := json.Unmarshal(input, &request); err != nil {
		return nil, fmt.Errorf("the request to %s: %w", call.Device, err)
	}
	var p *program
	for _, d := range b.devices {
		if d.Name == call.Device {
			p, _ = d.emulator.(*program)
		}
	}
	if p == nil {
		return nil, fmt.Errorf("%s is no command device of the simulation", call.Device)
	}
	var r *rule
	var takes time.Duration
	local := spec.Values{}
	maps.Copy(local, request.Parameters)
	err := b.do(func() (err error) {
		r, takes, err = p.begin(request.Action, local)
		return err
	})
	if err == nil {
		err = hal.Sleep(ctx, b.clock, takes)
	}
	results := spec.Values{}
	if err == nil && r != nil {
		err = b.do(func() error {
			b.world.update()
			for _, a := range r.results {
				results[a.name] = p.measure(a.formula, local)
			}
			return nil
		})
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(results)
}

// EndLeftovers implements [hal.Transports]. A simulated program leaves none.
func (*Bench) EndLeftovers(context.Context, hal.Program, time.Duration) (bool, error) {
	return false, nil
}

func (p *program) begin(action string, local spec.Values) (*rule, time.Duration, error) {
	p.countRequest([]byte(action))
	switch {
	case p.hasFault(unplug):
		return nil, 0, fmt.Errorf("the simulated program of %s failed", p.Name)
	case p.hasFault(hang) || p.hasFault(stall):
		return nil, hal.Forever, nil
	}
	r, takes := p.applyRule(p.rules, action, local)
	if r == nil && action != "safe" {
		return nil, 0, p.lacksRule(action)
	}
	return r, takes, nil
}
