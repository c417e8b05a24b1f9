package agent

import (
	"errors"
	"fmt"
	"strings"

	"labagent/journal"
)

// interrupt decides what becomes of a run whose devices were made safe under it. Even
// with every task done, nobody can tell any more whether they kept their settings.
func (r *run) interrupt(why string) {
	switch {
	case r.deferred() != "":
		r.cleanUp()
	case !r.record.Acted() || r.campaign.plan.Protocol.Restartable:
		r.end(startOver, "started over: "+why)
	default:
		r.Reason = why
		r.on(interrupt)
		r.refresh()
	}
}

const cutByRestart = "labagent was stopped, or lost power, in the middle of it"

var errProtocolChanged = errors.New("its protocol is no longer in the bench file as it was")

func (r *run) failCleanup(cause error) {
	r.Unclean = cause.Error()
	r.on(interrupt)
}

// recover decides what becomes of a run that an earlier agent left unfinished.
func (r *run) recover() error {
	c := r.campaign
	switch {
	case len(c.plan.Domain.Inputs) == 0 && r.HoldsDevices(): // nothing is known of its protocol
		r.on(discard)
		r.on(cleanUp)
		r.failCleanup(errProtocolChanged)
	case r.Status == journal.Interrupted || r.Stage == journal.Queued || c.drivenFromOutside():
		return nil
	case r.Stage == journal.OnBench:
		r.interrupt(cutByRestart)
	case r.Stage == journal.Cleanup:
		r.cleanUp()
	default:
		r.reassess()
	}
	return r.save()
}

// needsDecision reports whether the run is interrupted until a person resolves
// it. A vessel that may be unclean always takes one.
func (r *run) needsDecision() bool {
	c := r.campaign
	return r.is(cleanupFailed) || r.is(interrupted) && (c.plan.OnInterrupt != string(Retry) || c.whyNotRun != "")
}

func (r *run) interruption() string {
	resolve := fmt.Sprintf("labagent resolve %s %d", r.campaign.Name, r.ID)
	if r.is(cleanupFailed) {
		return fmt.Sprintf("run %d was interrupted in its cleanup (%s), and %s: see that the bench is clean, then `%s`", r.ID, r.Unclean, r.afterResolve(), resolve)
	}
	return fmt.Sprintf("run %d was interrupted (%s): look at the bench, then `%s retry` (or discard)", r.ID, r.Reason, resolve)
}

// afterResolve says what becomes of a run that was interrupted in its cleanup.
func (r *run) afterResolve() string {
	switch r.deferred() {
	case "":
		return "it keeps what it has measured"
	case startOver:
		return "it starts over"
	}
	return "it still ends as " + strings.ToLower(string(r.Outcome))
}

// Decision is what becomes of an interrupted run. Either way it is cleaned up.
type Decision string

// Retry tries the point again, as a new run.
const (
	Retry   Decision = "retry"
	Discard Decision = "discard"
)

// Resolve decides what becomes of an interrupted run, and says what that is.
// One that was interrupted in its cleanup needs no decision, and heeds none.
func (a *Agent) Resolve(name string, id int, decision Decision) (said string, err error) {
	if decision != Retry && decision != Discard && decision != "" {
		return "", refuse(ErrInvalid, "the decision must be retry or discard, not %q", decision)
	}
	err = a.withRun(name, id, func(r *run) error {
		switch {
		case r.is(cleanupFailed):
			said = fmt.Sprintf("run %d is resolved. Only its cleanup was interrupted, so %s", id, r.afterResolve())
			if decision != "" {
				said += fmt.Sprintf("; %s makes no difference to that", decision)
			}
		case !r.is(interrupted):
			return refuse(ErrConflict, "run %d is %s: only an INTERRUPTED run is resolved", id, r.Status)
		case decision == "":
			return refuse(ErrInvalid, "run %d was interrupted before its cleanup: decide on retry or discard", id)
		case decision == Retry:
			said = fmt.Sprintf("run %d is resolved: it is discarded, and its point is queued again", id)
		default:
			said = fmt.Sprintf("run %d is resolved: it is discarded", id)
		}
		return r.resolve(decision, "a person")
	})
	return said, err
}

// resolve lets an interrupted run go on to its cleanup. One that was
// interrupted only there keeps its measurements, or the end it had come to.
func (r *run) resolve(decision Decision, by string) error {
	c := r.campaign
	decided := string(decision)
	if r.is(cleanupFailed) {
		decided = "the bench is clean"
	}
	r.log(journal.Resolved, journal.Data{Text: fmt.Sprintf("%s, by %s", decided, by)})
	switch {
	case r.is(interrupted):
		r.end(discard, "interrupted: "+r.Reason)
		if decision == Retry && !c.Status.Ended() && r.Control == "" { // a control is due again by itself
			return r.save(c.repeat(r, journal.SourceRetry))
		}
	case c.protocolChanged:
		r.leaveBench()
	default:
		r.Unclean = ""
		r.cleanUp()
	}
	return r.save()
}
