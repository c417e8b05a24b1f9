package config

import (
	"math"
	"strings"

	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/optimizer"
	"labagent/spec"
)

// checker is the third pass. It reads the resolved protocol and changes nothing
// in it. The draft tells it what was written, and where.
type checker struct {
	*loader
	draft    *protocolDraft
	protocol *Protocol
}

// checkProtocol tries the optimizer, and warns, only while clean holds.
func (l *loader) checkProtocol(p *Protocol, d *protocolDraft, used map[string]bool, clean func() bool) {
	c := checker{l, d, p}
	c.tasks()
	c.cleanup()
	for a := range p.arguments() {
		c.argument(a)
	}
	n := d.file.Optimizer
	c.ok(n.Get(extraValuesKey), p.checkExtraValues(p.Params))
	if !clean() {
		return
	}
	if n.Exists() { // with no optimizer named, the protocol may be meant for fixed points only
		c.ok(n, tryOptimizer(p.Optimizer, optimizer.Setup{Domain: p.Domain, Params: p.Params, Dir: l.bench.dir()}))
	}
	c.warnOfCandidates()
	c.warnOfTrialPoints()
	c.warnOfExpectations()
	c.warnOfLimits(d.node.Get("outputs"), p, p.Domain, p.Constants)
	c.warnOfUnusedNames(used)
}

// tasks checks those that are written here. The tasks of a routine were checked with it.
func (c checker) tasks() {
	for task := range procedure.All(c.protocol.WithCleanup()...) {
		if d := c.draft.byName[task.Name]; d != nil {
			c.task(task, d)
		}
	}
	c.loops(c.protocol.WithCleanup(), c.foreseen())
}

// written returns the first of some keys that a task has. Of a routine's task, it is the do that calls it.
func (c checker) written(task *procedure.Task, keys ...string) spec.Node {
	name, _, inRoutine := strings.Cut(task.Name, ".")
	n := c.draft.byName[name].node
	if inRoutine {
		return n.Get("do")
	}
	for _, key := range keys {
		if n.Get(key).Exists() {
			return n.Get(key)
		}
	}
	return n
}

func (c checker) cleanup() {
	for task := range procedure.All(c.protocol.OnBench.Cleanup...) {
		switch task.Verb.(type) {
		case *procedure.Take:
			c.fail(c.written(task, "take"), "cleanup must always be able to run, so it cannot depend on a supply; take the amount in the tasks")
		case *procedure.Manual:
			c.fail(c.written(task, "manual"), "cleanup runs unattended, so it cannot wait for a person")
		}
	}
}

func (c checker) task(task *procedure.Task, d *taskDraft) {
	switch verb := task.Verb.(type) {
	case *procedure.Call:
		c.repeatedReading(verb, d)
		c.portHold(verb, d)
	case *procedure.Wait:
		c.wait(verb, d)
	case *procedure.Take:
		c.amount(verb, d)
	case *procedure.Group:
		if verb.Parallel {
			c.branches(verb.Tasks)
		}
	}
	if d.Retries != nil {
		c.retries(task, d.node.Get("retries"))
	}
}

func (c checker) retries(task *procedure.Task, at spec.Node) {
	switch {
	case task.Retries == nil:
		c.warn(at, "retries changes nothing in a task that uses no instrument; put it on a group to repeat a reading with its check")
	case *task.Retries < 0 || *task.Retries > maxRetries:
		c.fail(at, "retries must be from 0 to %d", maxRetries)
	case *task.Retries > 0:
		for call := range procedure.Verbs[*procedure.Call](task) {
			if call.Doses() {
				c.fail(at, "%s.%s must never be sent twice, so it cannot be retried", call.Device.Name, call.Action.Name)
			}
		}
		for take := range procedure.Verbs[*procedure.Take](task) {
			c.fail(at, "a retry would draw on %s twice; take from it outside the group", take.Supply.Name)
		}
	}
}

// repeatedReading checks samples, until, for and every.
func (c checker) repeatedReading(call *procedure.Call, d *taskDraft) {
	at := d.node.Get
	switch until := d.Until.Exists(); {
	case call.Samples < 1 || call.Samples > maxSamples:
		c.fail(at("samples"), "samples must be from 1 to %d", maxSamples)
	case (until || d.Samples != nil) && call.Acts():
		c.fail(d.Run, "%s is not a reading, so until and samples cannot repeat it", d.Run.Text())
	case !d.whole:
	case !until && at("for").Exists():
		c.fail(at("for"), "for goes with until")
	case !until && d.Samples == nil && at("every").Exists():
		c.fail(at("every"), "every goes with until or samples")
	case until && !at("timeout").Exists():
		c.fail(d.node, "until needs a timeout, so that the run cannot wait for ever")
	case until && at("every").Exists() && d.Every == 0:
		c.fail(at("every"), "every must be above 0")
	case d.Timeout > 0 && max(d.For.Seconds(), float64(call.Samples-1)*call.Every.Seconds()) >= d.Timeout.Seconds():
		c.fail(at("timeout"), "the readings cannot be finished within this timeout")
	}
}

// portHold refuses a call that can keep an interlock from its port until it
// trips. At worst the step begins just as the next reading falls due.
func (c checker) portHold(call *procedure.Call, d *taskDraft) {
	hold := call.Action.Hold
	for _, lock := range c.bench.Interlocks {
		if hold.Step == "" || lock.Action.Port != call.Action.Port || lock.MaxAge <= lock.Every || hold.For <= lock.MaxAge-lock.Every {
			continue
		}
		c.fail(d.Run, "the step %q of %s.%s may hold %s for %v, but interlock %s needs that port every %v and trips after a max_age of %v. "+
			"Raise max_age to %v, move the sensor to another port, shorten the step's timeout, "+
			"or leave the port free: poll with every, or await the reply in a step of its own",
			hold.Step, call.Device.Name, call.Action.Name, call.Action.Port, hold.For, lock.Name, lock.Every, lock.MaxAge, hold.For+lock.Every)
	}
}

func (c checker) wait(wait *procedure.Wait, d *taskDraft) {
	if seconds, ok := fixedValue(wait.Seconds); ok && seconds < 0 {
		c.fail(d.Wait, "a wait cannot be negative")
	} else if ok && d.Timeout > 0 && seconds >= d.Timeout.Seconds() {
		c.fail(d.Wait, "the wait is no shorter than the task's timeout of %v", d.Timeout)
	}
}

func (c checker) amount(take *procedure.Take, d *taskDraft) {
	supply, holds := take.Supply, take.Supply.Capacity()
	if x, ok := fixedValue(take.Amount); ok && (x <= 0 || x > holds) {
		c.fail(d.Amount, "the amount must be above 0, and at most the %v that %s holds", holds, supply.Name)
	} else if ok && supply.Numbered && x != math.Trunc(x) {
		c.fail(d.Amount, "%s are numbered, so the amount must be a whole number", supply.Name)
	}
}

// fixedValue returns the value of a formula that reads no name.
func fixedValue(f *spec.Formula) (float64, bool) {
	if f == nil {
		return 0, false
	}
	x, err := f.Number(nil)
	return x, err == nil
}

// branches refuses two branches of a parallel group that act on one device.
func (c checker) branches(branches []*procedure.Task) {
	actors := map[*hal.Named]*procedure.Task{}
	for _, branch := range branches {
		for call, task := range procedure.Verbs[*procedure.Call](branch) {
			switch other := actors[call.Device]; {
			case !call.Acts():
			case other == nil:
				actors[call.Device] = branch
			case other != branch:
				c.fail(c.written(task, "run"), "%s and %s would both act on %s at the same time", other.Name, branch.Name, call.Device.Name)
			}
		}
	}
}

// argument checks what the constants decide of an argument.
func (c checker) argument(a argument) {
	name := a.formula.Canonical()
	v, isConstant := c.protocol.Constants[name]
	if n := c.draft.given[name].node; isConstant && a.parameter.Text && v.String() != n.Text() {
		c.fail(n, "%s is sent as text, and would go out as %s; quote it", n.Text(), v)
	}
	c.ok(c.place(a), a.check(c.protocol.Constants))
}

// place returns where an argument is written: in its task, or as an input or constant.
func (c checker) place(a argument) spec.Node {
	if d := c.draft.byName[a.task.Name]; d != nil && d.node.Get("with").Get(a.parameter.Name).Exists() {
		return d.node.Get("with").Get(a.parameter.Name)
	}
	if declared, given := c.draft.given[a.task.Name+"."+a.parameter.Name]; given {
		return declared.node
	}
	return c.written(a.task, a.parameter.Name, "do")
}
