package sim

import (
	"cmp"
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
	replyEnd string
	rules    []*rule
	booting  bool
}

func newTextDevice(d *device) emulator {
	return &textDevice{device: d, terminator: terminator(decoded(d.Options.Get("send_end"), "\n")), replyEnd: d.option("reply_end", "\n")}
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
		return slices.ContainsFunc(t.line.devices, func(d *device) bool { return d.emulator.(lineEmulator).accepts([]byte(request)) })
	}
	if !slices.ContainsFunc(t.line.devices, func(d *device) bool { return len(d.text.Rules) > 0 }) {
		return t.Options.Errorf("%s cannot be simulated: give it rules under sim.devices.%[1]s", t.Name)
	}
	var faults []error
	for _, request := range t.knownRequests(t.Certain, false) {
		if !answered(request) {
			faults = append(faults, t.lacksRule(request))
		}
	}
	return errors.Join(append(faults, t.checkNumbers())...)
}

// checkNumbers names the rules that would take a word for a number, in the
// requests that are known before any run.
func (t *textDevice) checkNumbers() error {
	var faults []error
	requests := t.knownRequests(t.Options.Get("actions").Entries().Keys(), true)
	for _, r := range t.rules {
		var fault error
		requests = slices.DeleteFunc(requests, func(request string) bool {
			groups := r.match.FindStringSubmatch(request)
			fault = cmp.Or(r.capture(groups, request, spec.Values{}), fault)
			return groups != nil
		})
		faults = append(faults, fault)
	}
	return errors.Join(faults...)
}

// knownRequests lists the requests with no places, of the given actions and of the steps outside
// actions. With examples, a parameter that has a list of values takes the first.
func (t *textDevice) knownRequests(actions []string, examples bool) (requests []string) {
	add := func(parameters spec.Node, steps []spec.Node) {
		for _, step := range steps {
			request := step.Get("send").Text()
			for _, p := range parameters.Entries() {
				if values := p.Value.Get("values").Items(); examples && len(values) > 0 {
					request = strings.ReplaceAll(request, "{"+p.Key+"}", values[0].Text())
				}
			}
			if request != "" && !strings.Contains(request, "{") {
				requests = append(requests, request)
			}
		}
	}
	o := t.Options
	add(spec.Node{}, slices.Concat([]spec.Node{o.Get("identify"), o.Get("keepalive")}, o.Get("challenge").Items(), o.Get("setup").Items(), o.Get("safe").Items()))
	for _, name := range actions {
		action := o.Get("actions").Get(name)
		add(action.Get("parameters"), action.Get("steps").Items())
	}
	return requests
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

func (t *textDevice) accepts(request []byte) bool {
	return slices.ContainsFunc(t.rules, func(r *rule) bool { return r.match.Match(request) })
}

func (t *textDevice) handle(request []byte) {
	if t.booting || t.hasFault(stall) {
		return
	}
	local := spec.Values{}
	r, takes := t.applyRule(t.rules, string(request), local)
	if r == nil {
		t.world.fail(t.lacksRule(string(request)))
		return
	}
	t.busyFor(takes, func() {
		if r.reply != nil {
			t.send([]byte(t.render(r, local)+t.replyEnd), 0)
		}
	})
}
