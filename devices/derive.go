package devices

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"labagent/hal"
	"labagent/spec"
)

// Derive adds results to a device, from a map of formulas such as
// {bar: =(volts - 0.5) * 5}. Each goes to every action that has all the values
// that it names: results, parameters, and those derived before it.
func Derive(d hal.Device, formulas spec.Node) (hal.Device, error) {
	if !formulas.Exists() {
		return d, nil
	}
	var entries spec.Map[spec.Node]
	if err := formulas.Decode(&entries); err != nil {
		return nil, err
	}
	out := &derived{Device: d, Keeper: stateless{}, Verifier: stateless{}, actions: slices.Clone(d.Actions()), formulas: map[string][]derivation{}}
	if keeper, ok := d.(hal.Keeper); ok {
		out.Keeper = keeper
	}
	if verifier, ok := d.(hal.Verifier); ok {
		out.Verifier = verifier
	}
	var faults []error
	for _, e := range entries {
		faults = append(faults, checkName(e.At), out.add(e))
	}
	return out, errors.Join(faults...)
}

type derived struct {
	hal.Device
	hal.Keeper
	hal.Verifier
	actions  []hal.Action
	formulas map[string][]derivation // by action
}

type derivation struct {
	name    string
	formula *spec.Formula
}

func (d *derived) add(e spec.Entry[spec.Node]) error {
	all := map[string]spec.Kind{}
	used := false
	for i, a := range d.actions {
		names := namesOf(a)
		maps.Copy(all, names)
		f, err := e.Value.Formula(spec.Scope{Names: names})
		if err != nil {
			continue // not for this action; reported below if it is for none
		}
		if _, taken := names[e.Key]; taken {
			return e.At.Errorf("action %s already has a value named %s", a.Name, e.Key)
		}
		result := hal.Result{Name: e.Key, Doc: f.String(), Text: f.Kind() == spec.KindText}
		d.actions[i].Results = append(slices.Clip(a.Results), result)
		d.formulas[a.Name] = append(d.formulas[a.Name], derivation{e.Key, f})
		used = true
	}
	if used {
		return nil
	}
	if _, err := e.Value.Formula(spec.Scope{Names: all}); err != nil {
		return err
	}
	return e.Value.Errorf("no single action has all the values that %s needs", e.Key)
}

func namesOf(a hal.Action) map[string]spec.Kind {
	names := map[string]spec.Kind{}
	for _, p := range a.Parameters {
		names[p.Name] = kind(p.Text)
	}
	for _, r := range a.Results {
		names[r.Name] = kind(r.Text)
	}
	return names
}

func (d *derived) Actions() []hal.Action { return d.actions }

func (d *derived) Do(ctx context.Context, action string, with spec.Values) (spec.Values, error) {
	measured, err := d.Device.Do(ctx, action, with)
	if err != nil || len(d.formulas[action]) == 0 {
		return measured, err
	}
	values, results := spec.Values{}, spec.Values{}
	maps.Copy(values, with)
	maps.Copy(values, measured)
	maps.Copy(results, measured)
	for _, f := range d.formulas[action] {
		v, err := f.formula.Value(values)
		if err != nil {
			err = fmt.Errorf("deriving %s: %w", f.name, err)
			if slices.ContainsFunc(d.actions, func(a hal.Action) bool { return a.Name == action && a.Repeat == hal.Never }) {
				err = unknown(err)
			}
			return nil, err
		}
		values[f.name], results[f.name] = v, v
	}
	return results, nil
}

// stateless is the [hal.Keeper] and [hal.Verifier] of a device that is neither.
type stateless struct{}

func (stateless) KeepAliveEvery() time.Duration   { return 0 }
func (stateless) KeepAlive(context.Context) error { return nil }
func (stateless) Verify(context.Context) error    { return nil }
func (stateless) Forget()                         {}
