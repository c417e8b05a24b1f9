package devices

import (
	"errors"
	"slices"
	"time"

	"labagent/hal"
	"labagent/spec"
)

type textOptions struct {
	Line        `yaml:",inline"`
	Profile     spec.Node            `yaml:"profile" doc:"A file that holds any of these options. The device's own win."`
	SendEnd     string               `yaml:"send_end" doc:"What ends a request."`
	ReplyEnd    string               `yaml:"reply_end" doc:"What ends a reply. CR, LF and NUL around a reply are dropped."`
	Constants   spec.Map[spec.Value] `yaml:"constants" doc:"Values for requests, conditions and limits, such as an address."`
	Identify    *stepOptions         `yaml:"identify" doc:"A question with an unmistakable answer, asked on every connect and after a missed reply."`
	Strangers   spec.Node            `yaml:"strangers" doc:"A pattern for answers to identify that fit its expect but come from other instruments."`
	Challenge   []stepOptions        `yaml:"challenge" doc:"Questions that the instrument must answer once, where identify cannot tell its kind."`
	Setup       []stepOptions        `yaml:"setup" doc:"Steps taken on every connect and restart."`
	Safe        *[]stepOptions       `yaml:"safe" doc:"Steps to the safe state. Required if any action is not a reading; [] for none."`
	Keepalive   *stepOptions         `yaml:"keepalive" doc:"A step that feeds the instrument's own watchdog, as often as its every says."`
	ResetBanner spec.Node            `yaml:"reset_banner" doc:"A pattern for the line that the instrument prints when it restarts."`
	Ignore      spec.Node            `yaml:"ignore" doc:"A pattern for lines that are never replies."`
	Error       spec.Node            `yaml:"error" doc:"A pattern for refusals; unless given, lines that begin with ERR, FAIL or NAK."`
	Actions     spec.Map[textAction] `yaml:"actions" doc:"What the instrument can do, by name."`

	pick func(who, result, text string) (string, error)
}

type textAction struct {
	Signature `yaml:",inline"`
	Steps     []stepOptions `yaml:"steps,required" doc:"The exchanges, in order."`
}

type stepOptions struct {
	Node    spec.Node     `yaml:"-"`
	Send    *string       `yaml:"send" doc:"The request, with places such as {ml:.3f}."`
	Expect  spec.Node     `yaml:"expect" doc:"A pattern for the reply. Its named groups become results."`
	Check   spec.Node     `yaml:"check" doc:"A condition that the reply must meet, such as a read-back setpoint."`
	If      spec.Node     `yaml:"if" doc:"A condition for taking the step."`
	Timeout time.Duration `yaml:"timeout" doc:"How long the step may take."`
	Every   time.Duration `yaml:"every" doc:"Ask again this often until the reply is as expected."`
	Times   int           `yaml:"times" doc:"With every: how many such replies must come in a row."`
	Wait    time.Duration `yaml:"wait" doc:"A pause after the step, with the port free."`
	Repeat  string        `yaml:"repeat" enum:"never,safe,reading" doc:"Marks a harmless step of a never action."`
	Keeps   string        `yaml:"keeps" doc:"Names the setting that this step reads back. It is asked again until another action reads back the same name."`
}

func textDefaults(line Line) textOptions {
	return textOptions{Line: line, SendEnd: "\n", ReplyEnd: "\n"}
}

func textDriver() hal.Driver {
	const example = `port: /dev/serial/by-id/usb-rig
identify: {send: "ID?", expect: "^RIG "}
safe: [{send: "STOP", expect: "^OK$"}]
actions:
  dose:
    parameters: {ml: {min: 0, max: 5}}
    steps: [{send: "DOSE {ml:.3f}", expect: "^OK$"}]
  read:
    repeat: reading
    steps: [{send: "READ?", expect: '^VAL (?P<value>\S+)$'}]`
	defaults := textDefaults(lineAt(9600, "8N1"))
	return newDriver("text", "Any instrument that speaks lines of text, described in YAML.", example, defaults,
		func(own textOptions, s site) (hal.Device, error) {
			if !own.Profile.Exists() {
				return newText(own, valuesOf(own.Constants), s)
			}
			profile, err := own.Profile.Include()
			if err != nil {
				return nil, err
			}
			o := defaults
			if err := errors.Join(profile.Decode(&o), checkBytes(profile)); err != nil {
				return nil, err
			}
			if o.Profile.Exists() {
				return nil, o.Profile.Errorf("a profile cannot name another profile")
			}
			if err := o.override(own, s.node); err != nil {
				return nil, err
			}
			return newText(o, valuesOf(o.Constants), s)
		})
}

// override lays a device's own options over its profile's. Actions and
// constants are replaced one by one, everything else whole.
func (o *textOptions) override(own textOptions, node spec.Node) error {
	o.Constants = append(o.Constants, own.Constants...)
	o.Actions = append(slices.DeleteFunc(o.Actions, func(e spec.Entry[textAction]) bool {
		return lookup(own.Actions, e.Key) != nil
	}), own.Actions...)
	if own.Identify != nil {
		o.Identify = nil
	}
	if own.Keepalive != nil {
		o.Keepalive = nil
	}
	return node.Without("actions", "constants").Decode(o)
}

func valuesOf(m spec.Map[spec.Value]) spec.Values {
	values := spec.Values{}
	for _, e := range m {
		values[e.Key] = e.Value
	}
	return values
}
