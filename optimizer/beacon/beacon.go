// Package beacon stands around every optimizer. It checks each point, contains
// panics and hangs, changes parameters while a campaign runs, and can hand a
// share of the samples to a language model that reads the scientist's insights.
//
// Beacon stores nothing: its caller journals parameters, insights, state and
// notes, and hands them back after a restart.
package beacon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"labagent/optimizer"
)

// Beacon is an [optimizer.Optimizer] around another. Like any, it is not safe
// for concurrent use.
type Beacon struct {
	setup    optimizer.Setup
	inner    supervisor
	judges   bool
	history  *optimizer.History
	insights []string
	backoff  backoff
}

// New builds an optimizer of type t inside a Beacon. It does no I/O.
func New(t optimizer.Type, s optimizer.Setup) (*Beacon, error) { return Resume(t, s, nil) }

// Resume is [New] for a campaign under way, given what [Beacon.State] returned
// after its last sample. The caller then reports every run again.
func Resume(t optimizer.Type, s optimizer.Setup, state json.RawMessage) (*Beacon, error) {
	schema, err := Schema(t)
	if err != nil {
		return nil, err
	}
	if s.Params, err = schema.Apply(nil, s.Params); err != nil {
		return nil, err
	}
	// Another seed, or the draw for AI would bias the inner optimizer's own first draw.
	b := &Beacon{setup: s, history: optimizer.NewHistory(optimizer.Setup{Domain: s.Domain, Seed: ^s.Seed})}
	b.inner = supervisor{kind: t, setup: s, state: state, history: b.history}
	if err := b.inner.rebuild(innerParams(t, s.Params)); err != nil {
		return nil, err
	}
	_, b.judges = b.inner.instance.(optimizer.Judge)
	return b, nil
}

// Report notes the results. The inner optimizer hears them before its next call.
func (b *Beacon) Report(results ...optimizer.Result) { b.inner.report(results) }

// Sample returns up to n checked points. It returns as soon as ctx ends,
// whatever the inner optimizer or the model is doing.
func (b *Beacon) Sample(ctx context.Context, n int) ([]optimizer.Suggestion, error) {
	if n <= 0 {
		return nil, nil
	}
	if b.history.Rand().Float64() < b.setup.Params.Float(keyAI) {
		return b.sampleAI(ctx, n)
	}
	return b.sampleInner(ctx, n)
}

func (b *Beacon) sampleInner(ctx context.Context, n int) ([]optimizer.Suggestion, error) {
	var batch []optimizer.Suggestion
	var state json.RawMessage
	err := b.inner.call(ctx, func(o optimizer.Optimizer) (err error) {
		batch, err = o.Sample(ctx, n)
		if len(batch) > 0 && errors.Is(err, optimizer.ErrExhausted) {
			err = nil // these are the last points, and still good
		}
		if stateful, ok := o.(optimizer.Stateful); ok && err == nil {
			state, err = stateful.State()
		}
		return err
	})
	if errors.Is(err, optimizer.ErrExhausted) || err != nil && ctx.Err() != nil {
		return nil, err
	}
	if err == nil {
		batch, err = b.checkInner(batch, n)
	}
	if err != nil {
		_ = b.inner.release() // what it did on the way to failing is in no journal
		return nil, fmt.Errorf("optimizer %q: %w", b.inner.kind.Name, err)
	}
	b.inner.state = state
	return batch, nil
}

// checkInner checks the inner optimizer's answer to a request for n points.
func (b *Beacon) checkInner(batch []optimizer.Suggestion, n int) ([]optimizer.Suggestion, error) {
	if len(batch) == 0 || len(batch) > n {
		return nil, fmt.Errorf("it gave %d suggestions when asked for %d", len(batch), n)
	}
	batch, err := b.check(batch, b.inner.kind.Name, nil)
	for i := range batch {
		batch[i].External = batch[i].External || b.inner.kind.External
	}
	return batch, err
}

// Spent reports whether every feasible point has been tried or is pending.
func (b *Beacon) Spent() bool {
	if math.IsInf(b.setup.Domain.Size(), 1) {
		return false
	}
	_, err := b.setup.Domain.Fresh(b.history.Rand(), b.history.Taken, nil)
	return errors.Is(err, optimizer.ErrExhausted)
}

// Tune takes all parameters, as [Change] returned them. An inner optimizer that
// is not [optimizer.Tunable] is rebuilt with them and hears every report again.
// After an error nothing has changed.
func (b *Beacon) Tune(params optimizer.Params) error {
	if inner := innerParams(b.inner.kind, params); !reflect.DeepEqual(inner, b.inner.setup.Params) {
		if err := b.inner.tune(inner); err != nil {
			return err
		}
	}
	b.setup.Params = ownParams().Defaults()
	maps.Copy(b.setup.Params, params)
	return nil
}

// SetInsights replaces the insights that the language model is shown.
func (b *Beacon) SetInsights(insights []string) { b.insights = slices.Clone(insights) }

// State returns the inner optimizer's state as of the last Sample, or nil.
func (b *Beacon) State() (json.RawMessage, error) { return b.inner.state, nil }

// Optimal returns the runs that the inner optimizer holds to be optimal, if it
// is an [optimizer.Judge] and can say.
func (b *Beacon) Optimal() ([]int, bool) {
	if !b.judges {
		return nil, false
	}
	var ids []int
	err := b.inner.callWithTimeout(func(o optimizer.Optimizer) error {
		ids = o.(optimizer.Judge).Optimal()
		return nil
	})
	if err != nil {
		return nil, false
	}
	return ids, true
}

// Close releases what the inner optimizer holds.
func (b *Beacon) Close() error { return b.inner.release() }
