package devices

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"labagent/hal"
	"labagent/spec"
)

const defaultRefusal = `(?i)^\s*(err|fail|nak)`

// Flow control bytes, which an instrument may put anywhere in its replies.
const xon, xoff = 0x11, 0x13

// compiler turns a text device's options into steps, and gathers their faults.
type compiler struct {
	sendEnd   string
	constants spec.Values
	faults    []error
	spelled   string // every request and pattern
}

func (c *compiler) fail(err error) {
	if err != nil {
		c.faults = append(c.faults, err)
	}
}

func newText(o textOptions, s site) (hal.Device, error) {
	c := &compiler{sendEnd: o.SendEnd, constants: o.Constants}
	d := &text{
		clock: s.bench.Clock(), constants: o.Constants, replyEnd: []byte(o.ReplyEnd), timeout: o.Timeout,
		banner: c.pattern(o.ResetBanner), ignore: c.pattern(o.Ignore), refusal: c.pattern(o.Error), strangers: c.pattern(o.Strangers),
		grace: waitGrace + 2*o.Gap, pick: o.pick,
	}
	d.port = o.Port
	c.fail(checkBytes(s.node))
	if d.refusal == nil {
		d.refusal = regexp.MustCompile(defaultRefusal)
	}
	c.checkEnd(s, "send_end", o.SendEnd)
	c.checkEnd(s, "reply_end", o.ReplyEnd)
	if o.ReplyEnd == "" {
		c.fail(s.errorf("reply_end", "reply_end cannot be empty"))
	}
	var scripts [][]*step
	for _, e := range o.Actions {
		action, script := c.action(e.At, e.Value)
		d.add(action, d.performer(action, script))
		scripts = append(scripts, script)
	}
	markWatchable(d.actions, scripts)
	c.safe(d, o.Safe, s)
	c.keepalive(d, o.Keepalive)
	dialect := c.dialect(d, o)
	dialect.Frame, dialect.Overhear = framedBy(d.replyEnd), d.overhear
	for _, b := range []byte{xon, xoff} {
		// Some protocols give them a meaning of their own.
		if spelled := c.spelled + o.SendEnd + o.ReplyEnd; strings.IndexByte(spelled, b) < 0 && !strings.Contains(spelled, fmt.Sprintf(`\x%x`, b)) {
			dialect.Drop += string(b)
		}
	}
	var err error
	d.link, err = o.link(s, dialect)
	c.fail(err)
	return d, errors.Join(c.faults...)
}

func framedBy(end []byte) func([]byte) int {
	return func(data []byte) int {
		if at := bytes.Index(data, end); at >= 0 {
			return at + len(end)
		}
		return 0
	}
}

func (c *compiler) checkEnd(s site, option, end string) {
	if ok, _ := regexp.MatchString(`\\[rnx]|^(CR|LF|CRLF)$`, end); ok {
		c.fail(s.errorf(option, `%s is the letters %s: write a line end in double quotes, like "\r\n"`, option, end))
	}
}

func (c *compiler) safe(d *text, options *[]stepOptions, s site) {
	if options == nil {
		if at := slices.IndexFunc(d.actions, func(a hal.Action) bool { return a.Repeat != hal.Reading }); at >= 0 {
			c.fail(s.node.Errorf("device %s must declare its safe state, since %s is not a reading (safe: [] says that it needs none)",
				s.name, d.actions[at].Name))
		}
		return
	}
	script := c.script(*options, &hal.Action{Repeat: hal.Safe}, nil)
	var commands [][]byte
	for _, step := range script {
		if step.request != nil && step.when == nil && step.every == 0 && len(step.groups) == 0 {
			// A request that needs an earlier reply cannot go out ahead.
			if command, err := step.request.render(c.constants); err == nil {
				commands = append(commands, command)
			}
		}
	}
	d.safe = d.safeState(script, commands)
}

func (c *compiler) keepalive(d *text, o *stepOptions) {
	if o == nil {
		return
	}
	if o.Every <= 0 || o.Send == nil {
		c.fail(o.Node.Errorf("keepalive needs send and every"))
	}
	once := *o
	once.Every = 0
	if d.feed = c.script([]stepOptions{once}, &hal.Action{Repeat: hal.Safe}, nil); len(d.feed) > 0 {
		d.feedEvery = o.Every
	}
}

func (c *compiler) dialect(d *text, o textOptions) (dialect hal.Dialect) {
	held := func(options ...stepOptions) []*step {
		for _, step := range options {
			if step.Every != 0 {
				c.fail(step.Node.Get("every").Errorf("identify and setup cannot poll, nor can challenge"))
			}
		}
		return c.script(options, &hal.Action{Repeat: hal.Safe}, nil)
	}
	if o.Identify != nil {
		if o.Identify.Send == nil || !o.Identify.Expect.Exists() {
			c.fail(o.Identify.Node.Errorf("identify needs send and expect"))
		}
		if question := held(*o.Identify); len(question) > 0 {
			dialect.Identify = d.identifier(question[0], held(o.Challenge...))
		}
	} else if len(o.Challenge) > 0 {
		c.fail(o.Challenge[0].Node.Errorf("challenge needs identify"))
	}
	if len(o.Setup) > 0 {
		setup := held(o.Setup...)
		dialect.Setup = func(t *hal.Turn) error { return d.newPass().runInTurn(t, setup) }
	}
	return dialect
}

func (c *compiler) action(name spec.Node, o textAction) (hal.Action, []*step) {
	action, err := o.action(name, c.constants)
	c.fail(err)
	if len(o.Steps) == 0 {
		c.fail(name.Errorf("action %s needs steps", action.Name))
	}
	script := c.script(o.Steps, &action, o.Results)
	for _, e := range o.Results {
		if !slices.ContainsFunc(action.Results, func(r hal.Result) bool { return r.Name == e.Key }) {
			c.fail(e.At.Errorf("no step captures %s: its expect needs a group such as (?P<%s>\\S+)", e.Key, e.Key))
		}
	}
	action.Hold = longestHold(script)
	c.checkRequests(action, o.Steps)
	if action.Repeat == hal.Safe {
		markReadBacks(script, action.Parameters)
	}
	return action, script
}

var printfPlace = regexp.MustCompile(`%(\d*\.\d+[feg]|0\d+[dxX]|[df]\b)`)

// checkRequests refuses two slips that would send a dose wrongly.
func (c *compiler) checkRequests(action hal.Action, steps []stepOptions) {
	sendsOnce := slices.ContainsFunc(steps, func(o stepOptions) bool { return o.Send != nil && o.Every == 0 })
	for _, o := range steps {
		if o.Send == nil {
			continue
		}
		if action.Repeat == hal.Never && !sendsOnce && o.Repeat == "" {
			c.fail(o.Node.Get("every").Errorf("every would send %q again and again, and %s must never be sent twice. "+
				"To wait for its end, follow it with a step {expect, timeout}. If it only asks, give the action repeat: reading", *o.Send, action.Name))
		}
		if place := printfPlace.FindString(*o.Send); place != "" && len(action.Parameters) > 0 && !strings.Contains(*o.Send, "{") {
			c.fail(o.Node.Get("send").Errorf("%s would go out as those letters: write a place such as {%s:%s}", place, action.Parameters[0].Name, place[1:]))
		}
	}
}

// markReadBacks finds the questions at the end of a script that check a
// parameter which an earlier step has sent.
func markReadBacks(script []*step, parameters []hal.Parameter) {
	carries := func(s *step, name string) bool { return s.request != nil && s.request.carries(name) }
	for i, s := range slices.Backward(script) {
		if s.request == nil {
			continue
		}
		if s.check == nil || s.every > 0 || slices.ContainsFunc(parameters, func(p hal.Parameter) bool { return carries(s, p.Name) }) {
			return
		}
		for _, p := range parameters {
			sent := slices.ContainsFunc(script[:i], func(earlier *step) bool { return carries(earlier, p.Name) })
			if sent && slices.Contains(s.check.Names(), p.Name) {
				s.keeps = cmp.Or(s.keeps, unnamed)
			}
		}
	}
}

// script compiles steps, adding to the action the results that they capture
// and the resolutions that they impose.
func (c *compiler) script(options []stepOptions, action *hal.Action, results spec.Map[resultOptions]) []*step {
	scope := scopeOf(c.constants)
	maps.Copy(scope.Names, namesOf(*action))
	given := maps.Clone(scope.Names)
	var script []*step
	for _, o := range options {
		s := c.step(o, action, scope)
		for index, name := range s.groupNames() {
			if name == "" {
				continue
			}
			var declared resultOptions
			if r := results.Find(name); r != nil {
				declared = *r
			}
			part := capture(s.expect, index)
			switch hex := looksHex(s.expect, part); {
			case action.Name == "": // only actions declare their results
				declared.Text = hex || name == identityGroup
			case hex && !declared.Text:
				c.fail(o.Expect.Errorf("%s looks hexadecimal, but numbers are read as decimal, so 12E3 would be 12000 and not 4835. "+
					"Take it as text, with results: {%[1]s: {text: true}}", name))
			}
			alone, _ := regexp.Compile("^(?:" + part.String() + ")$") // nil will do
			if _, clash := given[name]; clash {
				c.fail(o.Expect.Errorf("%s is also the name of a parameter or a constant", name))
			} else if _, again := scope.Names[name]; !again {
				action.Results = append(action.Results, declared.result(name))
			}
			scope.Names[name] = kind(declared.Text)
			s.groups = append(s.groups, group{index: index, text: declared.Text, words: declared.Words, alone: alone,
				greedy: followsWildcard(s.expect, name), validator: declared.validator(name)})
		}
		s.check = c.condition(o.Check, scope)
		if s.when != nil {
			// A condition on constants alone is settled now.
			if holds, err := s.when.Holds(c.constants); err == nil && len(s.when.Bind(c.constants).Names()) == 0 {
				if s.when = nil; !holds {
					continue
				}
			}
		}
		script = append(script, s)
	}
	return script
}

func (c *compiler) step(o stepOptions, action *hal.Action, scope spec.Scope) *step {
	s := &step{
		expect: c.pattern(o.Expect), when: c.condition(o.If, scope),
		timeout: o.Timeout, every: o.Every, times: max(o.Times, 1), wait: o.Wait,
		repeat: repeatNamed(o.Repeat, action.Repeat), keeps: o.Keeps,
	}
	switch {
	case o.Send == nil && !o.Expect.Exists() && o.Wait == 0:
		c.fail(o.Node.Errorf("a step needs send, expect or wait"))
	case o.Every != 0 && (o.Send == nil || !o.Expect.Exists() || o.Timeout == 0):
		c.fail(o.Node.Errorf("a step that polls needs send, expect and timeout"))
	case o.Times != 0 && o.Every == 0:
		c.fail(o.Node.Errorf("times needs every"))
	case o.Check.Exists() && !o.Expect.Exists():
		c.fail(o.Node.Errorf("check needs expect"))
	case o.Keeps != "" && (o.Send == nil || !o.Expect.Exists() || action.Repeat == hal.Reading):
		c.fail(o.Node.Get("keeps").Errorf("keeps is for a step with send and expect, in an action that sets something"))
	case o.Keeps != "" && s.repeat == hal.Never && o.Every == 0:
		c.fail(o.Node.Get("keeps").Errorf("this step will be sent again, so it needs repeat: reading"))
	case s.repeat < action.Repeat || s.repeat == hal.Never && o.Repeat != "" && o.Every != 0:
		c.fail(o.Node.Get("repeat").Errorf("this step may be sent again, so it cannot be %s", o.Repeat))
	}
	if o.Every != 0 {
		s.repeat = hal.Reading
	}
	if o.Send == nil {
		return s
	}
	request, err := parseRequest(*o.Send, c.sendEnd, scope.Names)
	if err != nil {
		c.fail(o.Node.Get("send").Errorf("%v", err))
		return s
	}
	s.request, c.spelled = request, c.spelled+*o.Send
	err = request.checkConstants(c.constants)
	for i := range action.Parameters {
		err = cmp.Or(err, request.constrain(&action.Parameters[i]))
	}
	if err != nil {
		c.fail(o.Node.Get("send").Errorf("%v", err))
	}
	return s
}

func (c *compiler) pattern(n spec.Node) *regexp.Regexp {
	if !n.Exists() {
		return nil
	}
	var src string
	if err := n.Decode(&src); err != nil {
		c.fail(err)
		return nil
	}
	c.spelled += src
	// A class such as [^\x80-\xFF] would not keep those bytes out either.
	if highEscape.MatchString(src) {
		c.fail(n.Errorf("%s", notAByte))
	}
	re, err := regexp.Compile(src)
	if err != nil {
		c.fail(n.Errorf("%v", err))
	}
	return re
}

func (c *compiler) condition(n spec.Node, scope spec.Scope) *spec.Formula {
	if !n.Exists() {
		return nil
	}
	f, err := n.Condition(scope)
	c.fail(err)
	return f
}
