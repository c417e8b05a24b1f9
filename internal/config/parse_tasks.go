package config

import (
	"slices"
	"strings"

	"labagent/spec"
)

// taskDraft is a task as parsed. Name is its full name, and each is written out.
type taskDraft struct {
	taskFile
	node    spec.Node
	verb    string      // its key; empty unless the task has exactly one
	in      *repetition // the innermost
	members []*taskDraft
	whole   bool // all its keys were understood
}

// verbs lists each verb's key, and those of its keys that not every task can have.
var verbs = []struct {
	key     string
	options []string
}{
	{"run", []string{"with", "samples", "until", "for", "every"}},
	{"compute", nil},
	{"wait", nil},
	{"check", []string{"blame"}},
	{"take", []string{"amount"}},
	{"manual", []string{"values"}},
	{"tasks", []string{"times", "until", "at_most"}},
	{"parallel", []string{"times", "until", "at_most"}},
	{"do", []string{"with", "times", "until", "at_most"}},
}

func (p parser) tasksAndCleanup() {
	d := p.draft
	d.tasks = p.tasks(d.file.Tasks, nil)
	d.cleanup = p.tasks(d.file.Cleanup, nil)
	if p.tooLarge() {
		p.fail(d.node.Get("tasks"), "with each written out, the file is past its limit of %d tasks or %d MB", maxTasks, maxExpandedBytes>>20)
		d.tasks, d.cleanup, d.incomplete = nil, nil, true
	}
	if len(d.file.Tasks) == 0 && len(d.cleanup) > 0 && !d.incomplete {
		p.fail(d.node.Get("cleanup"), "a protocol without tasks has nothing to clean up")
	}
}

func (p parser) tooLarge() bool { return p.taskCount > maxTasks || p.expanded > maxExpandedBytes }

func (p parser) tasks(nodes []spec.Node, outer *repetition) (drafts []*taskDraft) {
	for n, r := range p.repeated(nodes, outer) {
		if p.taskCount++; p.tooLarge() {
			break
		}
		if d := p.task(n, r); d != nil {
			drafts = append(drafts, d)
		} else {
			p.draft.incomplete = true
		}
	}
	return drafts
}

// task is nil if it has no name of its own.
func (p parser) task(n spec.Node, r *repetition) *taskDraft {
	copied, ok := p.copyOf(n, r)
	if !ok {
		return nil
	}
	d := &taskDraft{node: copied, in: r}
	d.whole = p.decode(copied, &d.taskFile)
	name := n.Get("name")
	if _, isMisspelt := misspelt(n, "each"); !d.whole && (d.Name == "" || isMisspelt) || !p.ok(name, checkWord("a task", d.Name)) {
		return nil
	}
	if !strings.Contains(name.Text(), "$") {
		d.Name = r.taskName(d.Name)
	}
	if other := p.draft.byName[d.Name]; other != nil {
		p.fail(name, "the task on line %d is already called %s", other.node.Pos().Line, d.Name)
		return nil
	}
	p.draft.byName[d.Name] = d
	d.members = p.tasks(slices.Concat(d.Tasks, d.Parallel), r)
	d.verb = p.verb(d)
	if timeout := d.node.Get("timeout"); timeout.Exists() && d.Timeout == 0 {
		p.fail(timeout, "timeout must be above 0; leave it out for none")
	}
	if d.whole && d.Else.Exists() && !d.If.Exists() {
		p.fail(d.Else, "else needs an if")
	}
	return d
}

// verb returns the key of a task's one verb, and refuses the keys of any other.
func (p parser) verb(d *taskDraft) string {
	var keys, written []string
	for _, verb := range verbs {
		if keys = append(keys, verb.key); d.node.Get(verb.key).Exists() {
			written = append(written, verb.key)
		}
	}
	if len(written) > 1 {
		p.fail(d.node.Get(written[1]), "a task has one verb, and this has both %s and %s; make two tasks", written[0], written[1])
	} else if len(written) == 0 && d.whole {
		p.fail(d.node, "the task needs one of %s", strings.Join(keys, ", "))
	}
	if len(written) != 1 {
		return ""
	}
	key := written[0]
	for _, entry := range d.node.Entries() {
		var goesWith []string
		for _, verb := range verbs {
			if slices.Contains(verb.options, entry.Key) {
				goesWith = append(goesWith, verb.key)
			}
		}
		if len(goesWith) > 0 && !slices.Contains(goesWith, key) {
			p.fail(entry.At, "%s goes with %s, not with %s", entry.Key, strings.Join(goesWith, " or "), key)
		}
	}
	if key == "tasks" || key == "parallel" || key == "do" {
		p.loopKeys(d)
	}
	switch n := d.node.Get(key); {
	case d.whole && key == "compute" && len(d.Compute) == 0:
		p.fail(n, "compute needs at least one name: =formula")
	case d.whole && (key == "tasks" || key == "parallel") && len(n.Items()) == 0:
		p.fail(n, "the group is empty")
	}
	return key
}
