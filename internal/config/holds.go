package config

import "labagent/internal/procedure"

// checkHold refuses a task that can keep an interlock from its port until it
// trips. At worst the step begins just as the next reading falls due.
func (b *builder) checkHold(call *procedure.Call, task *procedure.Task) {
	hold := call.Action.Hold
	for _, lock := range b.bench.Interlocks {
		if hold.Step == "" || lock.Action.Port != call.Action.Port || lock.MaxAge <= lock.Every || hold.For <= lock.MaxAge-lock.Every {
			continue
		}
		b.fail(b.byName[task.Name].Run, "the step %q of %s.%s may hold %s for %v, but interlock %s needs that port every %v and trips after a max_age of %v. "+
			"Raise max_age to %v, move the sensor to another port, shorten the step's timeout, "+
			"or leave the port free: poll with every, or await the reply in a step of its own",
			hold.Step, call.Device.Name, call.Action.Name, call.Action.Port, hold.For, lock.Name, lock.Every, lock.MaxAge, hold.For+lock.Every)
	}
}
