package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"labagent/internal/procedure"
	"labagent/optimizer"
	"labagent/optimizer/beacon"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// fieldFault is a fault in one field of a submission.
type fieldFault struct {
	field string
	index int // in a list, from 1
	cause error
}

func (f *fieldFault) Error() string {
	if f.index > 0 {
		return fmt.Sprintf("%s, entry %d: %v", f.field, f.index, f.cause)
	}
	return f.field + ": " + f.cause.Error()
}

type fieldFaults []error

// add notes the faults in err, and reports whether there were none.
func (fs *fieldFaults) add(field string, index int, err error) bool {
	for _, cause := range spec.Split(err) {
		*fs = append(*fs, &fieldFault{field, index, cause})
	}
	return err == nil
}

func (fs *fieldFaults) require(holds bool, field, format string, args ...any) {
	if !holds {
		fs.add(field, 0, fmt.Errorf(format, args...))
	}
}

// Plan checks a submission, from the file or the API. Any error is the submitter's.
func (b *Bench) Plan(s Submission) (*Plan, error) {
	faults := s.complete()
	protocol, err := b.findProtocol(s.Protocol)
	if !faults.add("protocol", 0, err) {
		return nil, errors.Join(faults...)
	}
	p := &Plan{Submission: s, Protocol: protocol}
	tuned := faults.add("meta", 0, p.override())
	faults.add("stop_when", 0, p.compileStop())
	p.checkLearnFrom(&faults)
	p.planJobs(b, &faults)
	if shared, err := p.bind(); faults.add("global_parameters", 0, err) {
		p.listPoints(shared, &faults)
		p.planControls(shared, &faults)
		if p.Stop != nil {
			p.Stop = p.Stop.Bind(p.Constants)
		}
		known := p.know()
		searched, _ := protocol.space.searched(p.Domain, known.Formulas) // a limit that cannot be kept is only warned of
		p.Setup = optimizer.Setup{Domain: searched, Params: p.Params, Knowledge: known, Protocol: p.describe(), Dir: b.dir()}
		if *s.Optimize && tuned {
			faults.add("optimize", 0, tryOptimizer(protocol.Optimizer, p.Setup))
		}
	}
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	return p, nil
}

// complete fills in the defaults, and checks what does not depend on the protocol.
func (s *Submission) complete() (faults fieldFaults) {
	s.MaxConcurrentRuns = cmp.Or(s.MaxConcurrentRuns, 1)
	s.MaxFailuresInARow = cmp.Or(s.MaxFailuresInARow, 3)
	s.Optimize = cmp.Or(s.Optimize, new(true))
	s.OnInterrupt = cmp.Or(s.OnInterrupt, "ask")

	faults.add("name", 0, checkPortableName("a campaign", s.Name))
	faults.require(s.MaxRuns >= 0, "max_protocol_runs", "cannot be negative; 0 means no limit")
	faults.require(s.MaxConcurrentRuns >= 1 && s.MaxConcurrentRuns <= maxConcurrentRuns, "max_concurrent_protocol_runs", "must be from 1 to %d", maxConcurrentRuns)
	faults.require(s.MaxFailuresInARow >= 1, "max_failures_in_a_row", "must be at least 1")
	faults.require(s.OnInterrupt == "ask" || s.OnInterrupt == "retry", "on_interrupt", "must be ask or retry")
	return faults
}

func (p *Plan) override() (err error) {
	const key = "optimizer_overrides"
	changes, isMap := p.Meta[key].(map[string]any)
	if !isMap && p.Meta[key] != nil {
		return fmt.Errorf(`%s must be parameters by name, as {"descending": true}`, key)
	}
	for other := range p.Meta { // it is free-form, so a misspelling would go unnoticed
		if other != key && len(other) > len("optimizer_") && spec.Nearest(other, []string{key}) != "" && !strings.HasPrefix(other, key+"_") {
			return errors.New(spec.Unknown("key", other, []string{key}))
		}
	}
	if p.Params, err = beacon.Override(p.Protocol.Optimizer, p.Protocol.Params, changes); err != nil {
		return err
	}
	return p.Protocol.checkExtraValues(p.Params)
}

func (p *Plan) compileStop() (err error) {
	if p.StopWhen == "" {
		return nil
	}
	scope := p.Protocol.results
	scope.Names = maps.Clone(scope.Names)
	scope.Names["runs"] = spec.KindNumber
	_, ownHours := p.Protocol.kinds["hours"] // such as a reaction time
	for _, name := range []string{"hours", RunNumber} {
		if _, own := p.Protocol.kinds[name]; !own {
			scope.Names[name] = spec.KindNumber
		}
	}
	if p.Stop, err = spec.CompileCondition(strings.TrimPrefix(p.StopWhen, "="), scope); err == nil {
		p.Timed = !ownHours && slices.Contains(p.Stop.Names(), "hours")
	}
	return err
}

// bind applies global_parameters: they replace constants, and fix inputs.
// It returns the values that they give to inputs.
func (p *Plan) bind() (shared spec.Values, err error) {
	protocol := p.Protocol
	p.Constants, p.Domain = maps.Clone(protocol.Constants), protocol.Domain
	if len(p.GlobalParameters) == 0 {
		return nil, nil
	}
	var faults []error
	shared = spec.Values{}
	for _, name := range slices.Sorted(maps.Keys(p.GlobalParameters)) {
		v := p.GlobalParameters[name]
		was, isConstant := protocol.Constants[name]
		j := slices.IndexFunc(protocol.Domain.Inputs, func(in domain.Input) bool { return in.Key == name })
		switch {
		case isConstant && was.IsText():
			p.Constants[name] = spec.Text(v.String())
		case isConstant && v.IsText():
			faults = append(faults, fmt.Errorf("%s must be a number, not %.60q", name, v))
		case isConstant:
			p.Constants[name] = v
		case j < 0:
			faults = append(faults, errors.New(spec.Unknown("constant or input", name, protocol.givenNames())))
		default:
			shared[name], err = valueOf(protocol.Domain.Inputs[j], v)
			faults = append(faults, err)
		}
	}
	if err := cmp.Or(errors.Join(faults...), protocol.checkConstants(p.Constants), protocol.checkErrors(p.Constants)); err != nil {
		return nil, err
	}
	fixed := maps.Clone(shared)
	if !*p.Optimize { // then they are only defaults for the listed runs
		maps.DeleteFunc(fixed, func(name string, _ spec.Value) bool { return p.listed(name) })
	}
	p.Domain, err = protocol.space.domain(p.Constants, fixed)
	return shared, err
}

// checkConstants refuses constants that a device would not take.
func (p *Protocol) checkConstants(constants spec.Values) error {
	var faults []error
	for a := range p.arguments() {
		faults = append(faults, a.check(constants))
	}
	return errors.Join(faults...)
}

// listed reports whether any listed run gives its own value for name.
func (p *Plan) listed(name string) bool {
	return slices.ContainsFunc(p.RunParameters, func(run Parameters) bool { _, ok := run[name]; return ok })
}

func (p *Protocol) givenNames() []string {
	names := slices.Collect(maps.Keys(p.Constants))
	for _, in := range p.Domain.Inputs {
		names = append(names, in.Key)
	}
	return names
}

// valueOf returns v as one of the input's own values. A submission cannot widen an input.
func valueOf(in domain.Input, v spec.Value) (spec.Value, error) {
	alone, err := domain.New([]domain.Input{in}, nil, nil, nil)
	if err != nil {
		return v, err
	}
	point, err := alone.CheckedPoint(spec.Values{in.Key: v})
	if err != nil {
		return v, err
	}
	return alone.Values(point)[in.Key], nil
}

// listPoints finds the points that are run before, or instead of, the optimizer's.
func (p *Plan) listPoints(shared spec.Values, faults *fieldFaults) {
	const field, mostFaults = "protocol_run_parameters", 20
	runs := p.RunParameters
	p.Repeat = !*p.Optimize && len(runs) == 0
	if p.Repeat {
		runs = []Parameters{nil}
	}
	if len(runs) > maxListedRuns {
		faults.add(field, 0, fmt.Errorf("there are %d runs, and the limit is %d", len(runs), maxListedRuns))
		return
	}
	for i, run := range runs {
		values := spec.Values{}
		maps.Copy(values, shared)
		maps.Copy(values, run)
		point, err := p.Domain.CheckedPoint(values)
		if err != nil && p.Repeat {
			faults.add("optimize", 0, fmt.Errorf("with false, global_parameters and %s must give every input: %s", field, strings.ReplaceAll(err.Error(), "\n", "; ")))
			return
		}
		if !faults.add(field, i+1, err) && len(*faults) >= mostFaults {
			return
		}
		p.First = append(p.First, point)
	}
}

// ExtraValues names the task values that the optimizer is shown beside the outputs.
func (p *Plan) ExtraValues() []string { return p.Params.Strings(extraValuesKey) }

// ValuesRead names all the values that a run is ranked by, and that the optimizer's view of it is made from.
func (p *Plan) ValuesRead() []string {
	var computed []string // only their values tell that a bound has left them with no number
	for _, o := range p.Domain.Objectives() {
		if p.Protocol.Computes(o.Key) {
			computed = append(computed, o.Key)
		}
	}
	return distinct(p.ExtraValues(), p.Sources, computed)
}

// Forecast works out what is known of a run before it begins, with any values that were entered for it.
func (p *Plan) Forecast(inputs, entered spec.Values) procedure.Forecast {
	return p.Protocol.Forecast(procedure.Given{Constants: p.Constants, Inputs: inputs, Entered: entered})
}

const extraValuesKey = "ai_additional_parameters"

func (p *Protocol) checkExtraValues(params optimizer.Params) error {
	for _, name := range params.Strings(extraValuesKey) {
		// A value that some runs lack is fine here: it is only shown.
		if _, err := p.results.Resolve(name); errors.Is(err, errFollowOn) {
			return err
		} else if _, ok := p.results.Names[name]; !ok && err == nil {
			return fmt.Errorf("%s: %w", extraValuesKey, unknown("value", name, p.results.Names))
		}
	}
	return nil
}

// tryOptimizer builds an optimizer only to find whether it accepts the setup.
func tryOptimizer(t optimizer.Type, setup optimizer.Setup) error {
	setup.Params = maps.Clone(setup.Params)
	built, err := beacon.New(t, setup)
	if err != nil {
		return err
	}
	return built.Close()
}

func (b *Bench) dir() string { return filepath.Dir(b.Source.Path) }
