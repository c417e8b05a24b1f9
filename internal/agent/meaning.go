package agent

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/user"
	"regexp"
	"strings"

	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/journal"
)

// comparison is how a plan's meaning differs from its campaign's.
type comparison struct {
	edits []journal.Edit
	lines []string // the differences in words; none if the meaning is the same
	// obstacle says why nobody can accept them, if that is so.
	obstacle string
	saved    journal.Campaign // with its submission whole
	earlier  *config.Plan     // of the saved terms
}

func (d comparison) String() string { return "\n  " + strings.Join(d.lines, "\n  ") + "\n" }

func (c *campaign) compare(plan *config.Plan) (d comparison, err error) {
	if plan.Protocol.Name != c.Protocol {
		return comparison{lines: []string{fmt.Sprintf("its protocol was %s, and is now %s", c.Protocol, plan.Protocol.Name)},
			obstacle: "a campaign has one protocol"}, nil
	}
	a, now := c.agent, plan.Meaning()
	if maps.Equal(now, c.Meaning) {
		return d, nil
	}
	if d.saved, err = a.journal.Spare.Campaign(c.Name); err != nil {
		return d, err
	}
	if d.earlier, _, err = results.PlanOf(a.journal.Spare, a.options.Restore, d.saved.Terms); err == nil {
		d.edits = config.Meaning(c.Meaning).Updated(d.earlier).Edits(now)
		d.obstacle = plan.Incomparable(d.earlier, d.edits)
	} else {
		d.edits = results.Merged(plan.Defaults(), c.Meaning).Edits(now)
		d.obstacle = "this program cannot read the file that the earlier runs had"
	}
	for _, e := range d.edits {
		d.lines = append(d.lines, config.DescribeEdit(e))
	}
	return d, nil
}

// sameMeaning refuses a plan under which the campaign's results would mean something else, and says what can be done.
func (c *campaign) sameMeaning(plan *config.Plan) error {
	d, err := c.compare(plan)
	if err != nil || len(d.lines) == 0 {
		return err
	}
	if d.obstacle == "" {
		if offered, err := c.agent.planOnFile(d.saved); err != nil || !maps.Equal(offered.Meaning(), plan.Meaning()) {
			d.obstacle = "it comes from the submission, and only a change to the bench file can be"
		}
	}
	refusal := fmt.Sprintf("campaign %s cannot go on, because new results would not mean what its earlier ones do:%v", c.Name, d)
	if d.obstacle != "" {
		return errors.New(refusal + c.cannotAccept(d.obstacle))
	}
	return fmt.Errorf("%sIf old and new results are still comparable, as after a recalibration, accept that with your reason, while no agent is running:\n  %s\n"+
		"Otherwise undo the change, or give the campaign a new name", refusal, c.acceptCommand(d.edits))
}

func (c *campaign) cannotAccept(obstacle string) string {
	return fmt.Sprintf("That cannot be accepted: %s. Undo the change, or give the campaign a new name. If the earlier results still hold, "+
		"`labagent export %s > earlier.csv` and `data: earlier.csv` carry them over", obstacle, c.Name)
}

// acceptCommand is the command line that accepts some edits, once it has a reason.
func (c *campaign) acceptCommand(edits []journal.Edit) string {
	a := c.agent
	words := []string{"labagent", "accept", a.bench.Source.Path, c.Name}
	if os.Getenv("NOTIFY_SOCKET") != "" { // a systemd service, whose journal only its own user may write
		if u, err := user.Current(); err == nil {
			words = append([]string{"sudo", "-u", u.Username}, words...)
		}
	}
	for _, e := range edits {
		words = append(words, e.Place)
	}
	if a.journal.Kind() == journal.Simulated {
		words = append(words, "--sim")
	}
	words = append(words, "--journal", a.journal.Path())
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ") + ` --reason "..."`
}

// plainWord matches what a shell takes as it is.
var plainWord = regexp.MustCompile(`^[\w./-]+$`)
