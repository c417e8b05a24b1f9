package sim

import (
	"errors"
	"slices"
	"strings"
	"time"

	"labagent/spec"
)

// bootTime is how long a board with a banner is deaf after a reset.
const bootTime = 1500 * time.Millisecond

// textDevice answers lines by the description's rules. It stands in for the
// text driver's instruments, and for those of drivers that users add.
type textDevice struct {
	*device
	terminator
	profile  spec.Node
	replyEnd string
	rules    []*rule
	booting  bool
}

func newTextDevice(d *device) emulator {
	t := &textDevice{device: d}
	if file := d.Options.Get("profile"); file.Exists() {
		t.profile, _ = file.Include() // the driver has reported any fault in it
	}
	t.terminator = terminator(decoded(t.setting("send_end"), "\n"))
	t.replyEnd = decoded(t.setting("reply_end"), "\n")
	return t
}

// setting returns an option of the device, or else of its profile.
func (t *textDevice) setting(key string) spec.Node {
	if n := t.Options.Get(key); n.Exists() {
		return n
	}
	return t.profile.Get(key)
}

func (t *textDevice) compileRules(c *compiler) {
	for _, text := range t.text.Rules {
		if len(text.Results) > 0 {
			c.check(text.Node.Get("results").Errorf("only a command device has results: give %s a reply", t.Name))
		}
		t.rules = append(t.rules, c.rule(t.device, text, map[string]spec.Kind{}))
	}
}

// covers checks the requests that are certain to go out.
func (t *textDevice) covers() error {
	answered := func(request string) bool {
		return slices.ContainsFunc(t.line.devices, func(d *device) bool { return d.emulator.(talker).hears([]byte(request)) })
	}
	if !slices.ContainsFunc(t.line.devices, func(d *device) bool { return len(d.text.Rules) > 0 }) {
		return t.Options.Errorf("%s cannot be simulated: give it rules under sim.devices.%[1]s", t.Name)
	}
	var faults []error
	steps := slices.Concat([]spec.Node{t.setting("identify"), t.setting("keepalive")}, t.setting("challenge").Items(), t.setting("setup").Items(), t.setting("safe").Items())
	for _, action := range t.Certain {
		steps = append(steps, t.setting("actions").Get(action).Get("steps").Items()...)
	}
	for _, step := range steps {
		if request := step.Get("send").Text(); request != "" && !strings.Contains(request, "{") && !answered(request) {
			faults = append(faults, t.lacksRule(request))
		}
	}
	return errors.Join(faults...)
}

func (t *textDevice) powerUp() {
	t.publish("boots", float64(t.boots))
	if t.text.Banner == "" || t.line == nil {
		return
	}
	t.booting = true
	t.after(bootTime, func() {
		t.booting = false
		t.say("%s%s", t.text.Banner, t.replyEnd)
	})
}

func (t *textDevice) hears(request []byte) bool {
	return slices.ContainsFunc(t.rules, func(r *rule) bool { return r.match.Match(request) })
}

func (t *textDevice) handle(request []byte) {
	if t.booting || t.suffers(stall) {
		return
	}
	local := spec.Values{}
	r, takes := t.follow(t.rules, string(request), local)
	if r == nil {
		t.world.fail(t.lacksRule(string(request)))
		return
	}
	t.occupy(takes, func() {
		if r.reply != nil {
			t.send([]byte(t.render(r, local)+t.replyEnd), 0)
		}
	})
}
