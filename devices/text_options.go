package devices

import (
	"time"

	"labagent/hal"
	"labagent/spec"
)

type textOptions struct {
	Line        `yaml:",inline"`
	Profile     spec.Node            `yaml:"profile" doc:"A file that holds any of these options. The device's own win."`
	SendEnd     string               `yaml:"send_end" role:"harmless" doc:"What ends a request."`
	ReplyEnd    string               `yaml:"reply_end" role:"harmless" doc:"What ends a reply. CR, LF and NUL around a reply are dropped."`
	Constants   spec.Values          `yaml:"constants" doc:"Values for requests, conditions and limits, such as an address."`
	Identify    *stepOptions         `yaml:"identify" role:"harmless" doc:"A question with an unmistakable answer, asked on every connect and after a missed reply."`
	Strangers   spec.Node            `yaml:"strangers" role:"harmless" doc:"A pattern for answers to identify that fit its expect but come from other instruments."`
	Challenge   []stepOptions        `yaml:"challenge" role:"harmless" doc:"Questions that the instrument must answer once, where identify cannot tell its kind."`
	Setup       []stepOptions        `yaml:"setup" doc:"Steps taken on every connect and restart."`
	Safe        *[]stepOptions       `yaml:"safe" role:"harmless" doc:"Steps to the safe state. Required if any action is not a reading; [] for none."`
	Keepalive   *stepOptions         `yaml:"keepalive" role:"harmless" doc:"A step that feeds the instrument's own watchdog, as often as its every says."`
	ResetBanner spec.Node            `yaml:"reset_banner" role:"harmless" doc:"A pattern for the line that the instrument prints when it restarts."`
	Ignore      spec.Node            `yaml:"ignore" role:"harmless" doc:"A pattern for lines that are never replies."`
	Error       spec.Node            `yaml:"error" role:"harmless" doc:"A pattern for refusals; unless given, lines that begin with ERR, FAIL or NAK."`
	Actions     spec.Map[textAction] `yaml:"actions" role:"actions" doc:"What the instrument can do, by name."`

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
	Timeout time.Duration `yaml:"timeout" role:"harmless" doc:"How long the step may take."`
	Every   time.Duration `yaml:"every" role:"harmless" doc:"Ask again this often until the reply is as expected."`
	Times   int           `yaml:"times" doc:"With every: how many such replies must come in a row."`
	Wait    time.Duration `yaml:"wait" doc:"A pause after the step, with the port free."`
	Repeat  string        `yaml:"repeat" role:"harmless" enum:"never,safe,reading" doc:"Marks a harmless step of a never action."`
	Keeps   string        `yaml:"keeps" role:"harmless" doc:"Names the setting that this step reads back. It is asked again until another action reads back the same name."`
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
		func(_ textOptions, s site) (_ hal.Device, err error) {
			if s.node, err = WithProfile(s.node); err != nil {
				return nil, err
			}
			o := defaults
			if err := s.node.Decode(&o); err != nil {
				return nil, err
			}
			return newText(o, s)
		})
}

// WithProfile lays a device's options over those of the profile that they name,
// if any. Actions and constants are replaced one by one, everything else whole.
// With an error it returns the options as they are.
func WithProfile(options spec.Node) (spec.Node, error) {
	if !options.Get("profile").Exists() {
		return options, nil
	}
	profile, err := options.Get("profile").Include()
	switch {
	case err != nil:
		return options, err
	case profile.Exists() && !profile.IsMap():
		return options, profile.Errorf("a profile holds a device's options, as keys and values")
	case profile.Get("profile").Exists():
		return options, profile.Get("profile").Errorf("a profile cannot name another profile")
	}
	return options.Without("profile").Over(profile, "actions", "constants"), nil
}
