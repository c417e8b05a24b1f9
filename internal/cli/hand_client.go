package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"labagent/hal"
	"labagent/internal/api"
	"labagent/internal/claim"
	"labagent/internal/config"
	"labagent/journal"
	"labagent/spec"
)

// identifyWithin is how long a command waits to learn whose agent is at the address.
const identifyWithin = 10 * time.Second

// findAgent reports whether the agent at the address runs this very bench. It asks
// only if some labagent on this computer has the journal or the instruments, and
// then whyNot says why that one cannot be used.
func (p *program) findAgent(ctx context.Context, r *rig, devices []*hal.Named) (found bool, whyNot error) {
	path, err := filepath.Abs(p.journalPath())
	if err != nil {
		return false, err
	}
	used := slices.DeleteFunc(slices.Clone(r.Devices), func(d *config.Device) bool { return !slices.Contains(devices, d.Named) })
	if !journal.InUse(path) && (p.sim || len(claim.InUse(claim.Folder, func() claim.Instruments { return instruments(r.Devices) })) == 0) {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, identifyWithin)
	defer cancel()
	var theirs api.Identity
	if err := p.request(ctx, http.MethodGet, "/identity", nil, &theirs); err != nil {
		return false, fmt.Errorf("it could not go through a running agent either: %s", err.Error()) // unwrapped, since the exit status is the first error's
	}
	ours := api.IdentityOf(r.Bench, path, r.kind)
	shared := func(d *config.Device) bool {
		return slices.ContainsFunc(ours.Instruments[d.Name], func(name string) bool { return slices.Contains(theirs.Instruments[d.Name], name) })
	}
	// Emulators live in their agent, so only its journal says that they are the ones meant.
	onlyReal := len(used) > 0 && !p.sim && !slices.ContainsFunc(used, (*config.Device).Emulated)
	switch {
	case theirs.Computer != ours.Computer || theirs.Kind != ours.Kind || !onlyReal && !sameFile(theirs.Journal, path),
		slices.ContainsFunc(used, func(d *config.Device) bool { return !shared(d) }):
		return false, fmt.Errorf("the agent at %s runs another bench, and was not asked to do it: give this bench's address with --listen", p.listen)
	case theirs.File != ours.File:
		return false, fmt.Errorf("the agent at %s was started with another text of the bench file. Start it again, or leave out %s to use the text that it has", p.listen, r.Source.Path)
	}
	return true, nil
}

func sameFile(a, b string) bool {
	x, xErr := os.Stat(a)
	y, yErr := os.Stat(b)
	return xErr == nil && yErr == nil && os.SameFile(x, y)
}

func (o order) path() string {
	if device, action, _ := strings.Cut(o.name, "."); o.isAction() {
		return "/devices/" + url.PathEscape(device) + "/" + url.PathEscape(action)
	}
	return "/routines/" + url.PathEscape(o.name)
}

// orderThroughAgent sends the order once, and waits for as long as it takes. If ctx ends, so does the job.
func (p *program) orderThroughAgent(ctx context.Context, o order, with spec.Values) error {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed pipe must not cut a hold short of its release
	terms := api.ByHand{With: with, Keep: api.Duration(max(o.keep, o.hold)), Wait: api.Duration(o.wait), RequestID: rand.Text()}
	var done api.Done
	answered, patient := make(chan error, 1), context.WithoutCancel(ctx)
	go func() { answered <- p.requestPatiently(patient, http.MethodPost, o.path(), terms, &done) }()
	var err error
	released := false
	select {
	case err = <-answered:
	case <-ctx.Done():
		if _, err := p.release(patient, terms.RequestID); err != nil {
			return fmt.Errorf("%s may still be under way: try `labagent stop`, or stop the bench by hand\n%w", o.name, err)
		}
		err, released = <-answered, true
	}
	for _, e := range done.Exchanges {
		p.showExchange(e.Port, e.Sent, e.Received)
	}
	if done.Omitted > 0 {
		fmt.Fprintf(p.stderr, "(%s left out)\n", spec.Counted(done.Omitted, "exchange"))
	}
	switch {
	case err != nil:
		return err
	case len(done.Kept) == 0 || released:
	case o.hold > 0:
		if err := p.holdThroughAgent(ctx, time.Duration(o.hold), terms.RequestID); err != nil {
			return err
		}
	default:
		fmt.Fprintf(p.stderr, "%s kept until %s; `labagent release` ends that\n", strings.Join(done.Kept, ", "), timeOfDay(done.KeptUntil))
	}
	return p.printValues(done.Results)
}

// holdThroughAgent waits out a keep, which lapses by itself if this process is killed.
func (p *program) holdThroughAgent(ctx context.Context, hold time.Duration, requestID string) error {
	const lookEvery = 250 * time.Millisecond
	var cut error
	for end := time.Now().Add(hold); cut == nil; {
		left := time.Until(end)
		if err := hal.Sleep(ctx, hal.WallClock{}, min(left, lookEvery)); err != nil {
			cut = fmt.Errorf("the hold was cut short: %w", err)
		}
		if cut != nil || left <= lookEvery {
			break
		}
		var o api.Overview
		switch err := p.request(context.WithoutCancel(ctx), http.MethodGet, "/overview", nil, &o); {
		case err != nil:
			return fmt.Errorf("the devices may still be as they were set: %w", err)
		case o.Latch != nil:
			cut = errors.New("the hold was cut short: the bench was stopped: " + o.Latch.Reason)
		case o.KeptUntil.IsZero():
			end = time.Now() // it has lapsed, or somebody has released it
		}
	}
	_, err := p.release(context.WithoutCancel(ctx), requestID)
	return errors.Join(cut, err)
}

// release fails unless the devices have confirmed their safe state.
func (p *program) release(ctx context.Context, requestID string) (reply api.Stopped, err error) {
	err = p.request(ctx, http.MethodPost, "/release", api.Release{RequestID: requestID}, &reply)
	if err == nil && len(reply.Unconfirmed) > 0 {
		err = errors.New(strings.Join(reply.Unconfirmed, "\n"))
	}
	return reply, err
}

// timeOfDay gives the date too, unless it is today.
func timeOfDay(t time.Time) string {
	return strings.TrimPrefix(t.Local().Format(time.DateTime), time.Now().Format(time.DateOnly)+" ")
}
