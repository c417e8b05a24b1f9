package devices

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"labagent/hal"
	"labagent/spec"
)

// answer is one JSON object that a program printed.
type answer map[string]json.RawMessage

// printed is an object, or else text that is none.
type printed struct {
	object answer
	text   []byte
}

// splitOutput finds the objects that begin a line, or follow another on theirs.
func splitOutput(output []byte) (parts []printed) {
	for {
		if output = bytes.TrimLeft(output, " \t\r\n\ufeff"); len(output) == 0 {
			return parts
		}
		var part printed
		end, whole := 0, false
		if output[0] == '{' || output[0] == '[' {
			var raw json.RawMessage
			var syntax *json.SyntaxError
			switch err := json.NewDecoder(bytes.NewReader(output)).Decode(&raw); {
			case err == nil:
				end, whole = len(raw), json.Unmarshal(raw, &part.object) == nil
			case errors.As(err, &syntax): // the line at fault may begin the next object
				end = max(0, bytes.LastIndexAny(output[:syntax.Offset], "\r\n"))
			case output[0] == '{':
				end = len(output)
			}
		}
		if !whole {
			end += indexOrEnd(output[end:], "\r\n")
		}
		part.text, output = output[:end], output[end:]
		parts = append(parts, part)
	}
}

func indexOrEnd(text []byte, chars string) int {
	if at := bytes.IndexAny(text, chars); at >= 0 {
		return at
	}
	return len(text)
}

// readOutput returns the last results that a program printed, unless it
// complained anywhere. Only a [refusal] shows that nothing was done.
func readOutput(output []byte, results []group, by hal.Priority) (spec.Values, error) {
	var keys strings.Builder
	keys.WriteString(`(error|bad_condition)["']\s*:\s*(["'{[]|[tT]rue)`)
	for _, r := range results {
		keys.WriteString("|" + regexp.QuoteMeta(r.name) + `["']\s*:`)
	}
	meantAsAnswer := regexp.MustCompile(`["'](` + keys.String() + ")")

	var last answer
	var complaint error
	var garbled []byte
	var answered, afterAnswer bool // for an action with no results
	parts := splitOutput(output)
	for i, part := range parts {
		a := part.object
		switch why := a.complaint(); {
		case a == nil:
			if meantAsAnswer.Match(part.text) {
				garbled = part.text
			}
		case a.isLogRecord() && !a.holds(results) && slices.ContainsFunc(parts[i+1:], func(p printed) bool { return p.object != nil }):
		case why != nil:
			complaint, afterAnswer = why, afterAnswer || answered
		case a.holds(results):
			last, garbled = a, nil
		case len(results) == 0:
			answered = true
			if !bytes.HasPrefix(garbled, []byte("{")) { // a line that only quoted something
				garbled = nil
			}
		}
	}
	switch {
	case complaint != nil && (last != nil || afterAnswer) && !errors.Is(complaint, hal.ErrBadCondition):
		return nil, fmt.Errorf("the program printed both results and an error: %w", complaint)
	case complaint != nil:
		return nil, refusal{complaint}
	case garbled != nil:
		return nil, fmt.Errorf("the program's answer is not a JSON object that begins a line: %.200q", garbled)
	case last == nil && len(results) > 0:
		return nil, fmt.Errorf("the program's answer lacks %s: it printed %q", results[0].name, output[max(0, len(output)-200):])
	}
	return last.values(results, by)
}

func (a answer) holds(results []group) bool {
	return slices.ContainsFunc(results, func(r group) bool { return a[r.name] != nil })
}

// isLogRecord knows the lines of logging libraries, which may mention an error that was overcome.
func (a answer) isLogRecord() bool {
	return a.says("level")+a.says("levelname")+a.says("severity") != ""
}

func (a answer) complaint() error {
	if why := a.says("bad_condition"); why != "" {
		return fmt.Errorf("%w: %s", hal.ErrBadCondition, why)
	}
	if why := a.says("error"); why != "" {
		return errors.New(why)
	}
	return nil
}

// says returns the words under a key. Null, false, numbers and lists of them are none: a result may be called error.
func (a answer) says(key string) (why string) {
	raw := string(a[key])
	if json.Unmarshal(a[key], &why) != nil && (raw == "true" || raw != "" && (raw[0] == '{' || raw[0] == '[' && bytes.ContainsRune(a[key], '"'))) {
		return raw
	}
	return why
}

func (a answer) values(results []group, by hal.Priority) (spec.Values, error) {
	values := make(spec.Values, len(results))
	for _, r := range results {
		raw, ok := a[r.name]
		if !ok {
			return nil, fmt.Errorf("the program's answer lacks %s", r.name)
		}
		var v spec.Value
		err := v.UnmarshalJSON(raw)
		switch {
		case err != nil:
			err = fmt.Errorf("%s: %w", r.name, err)
		case r.text:
			v = spec.Text(v.String())
		case v.IsText():
			err = fmt.Errorf("%s is the text %.40q, not a number", r.name, v)
		default:
			v, err = r.read(v.Float(), by)
		}
		if err != nil {
			return nil, err
		}
		values[r.name] = v
	}
	return values, nil
}
