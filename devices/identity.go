package devices

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"labagent/hal"
)

// uptimeStep is long enough for an uptime in seconds to change.
const uptimeStep = 1100 * time.Millisecond

// identity remembers which instrument a device is. The line's lock guards it.
type identity struct {
	who     string
	varying []int // the fields that the instrument has been seen to change, such as an uptime
}

// check fails unless ask is answered by the instrument that answered at first.
func (id *identity) check(t *hal.Turn, ask func() (string, error)) error {
	if t.Misplaced() {
		*id = identity{}
	}
	if err := id.compare(t, ask); err != nil {
		return err
	}
	return t.Answered(id.who)
}

// compare asks more than once: a single answer may be garbled, so none is learned or refused by itself.
func (id *identity) compare(t *hal.Turn, ask func() (string, error)) error {
	var answers []string
	for len(answers) < 3 {
		if id.who != "" && len(answers) == 2 {
			if err := t.Sleep(uptimeStep); err != nil {
				return id.refuse(answers[1])
			}
		}
		answer, err := ask()
		switch {
		case err != nil && id.who == "":
			return err
		case err != nil && len(answers) == 0:
			return fmt.Errorf("%w; it used to answer %.120q", err, id.who)
		case err != nil:
			return id.refuse(answers[0])
		case id.who == "" && slices.Contains(answers, answer):
			id.who = answer
			return nil
		case id.who != "" && len(hal.Differing(id.who, answer, id.varying)) == 0:
			return nil
		}
		answers = append(answers, answer)
	}
	last := answers[2]
	varying := slices.Concat(id.varying, hal.Differing(answers[1], last, id.varying))
	if id.who == "" {
		id.who = last
	}
	if len(hal.Differing(id.who, last, varying)) > 0 {
		return id.refuse(last)
	}
	id.varying = varying
	return nil
}

func (id *identity) refuse(answer string) error {
	return fmt.Errorf("%w: %.120q, where %.120q was. Put each back on its own port, or restart labagent if this is the right one",
		hal.ErrStranger, answer, id.who)
}

// identityGroup is the group of an identify pattern that, if there is one, is all that is remembered.
const identityGroup = "identity"

func (d *text) identifier(question *step, challenge []*step) func(*hal.Turn) error {
	return func(t *hal.Turn) error {
		first := d.identity.who == ""
		err := d.identity.check(t, func() (string, error) {
			p := d.newPass()
			p.identifying = true
			err := p.runInTurn(t, []*step{question})
			if part, ok := p.values[identityGroup]; ok && slices.Contains(question.groupNames(), identityGroup) {
				return part.String(), err
			}
			return strings.TrimSpace(string(p.reply)), err
		})
		if err != nil || !first {
			return err
		}
		if err := d.newPass().runInTurn(t, challenge); err != nil {
			who := d.identity.who
			d.identity = identity{}
			return fmt.Errorf("%.120q may be another kind of instrument: %w", who, err)
		}
		return nil
	}
}
