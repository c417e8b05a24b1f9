package config

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"labagent/spec"
)

const (
	learnFrom  = "learn_from"
	maxSources = 20
)

// NamesTable reports whether an entry of learn_from is a table, and not a campaign.
func NamesTable(source string) bool {
	return strings.Contains(source, "/") || slices.Contains([]string{".csv", ".tsv", ".txt", ".xls", ".xlsx", ".xlsm"}, strings.ToLower(filepath.Ext(source)))
}

// checkLearnFrom checks what needs no look at the sources.
func (p *Plan) checkLearnFrom(faults *fieldFaults) {
	if len(p.LearnFrom) == 0 {
		return
	}
	if len(p.LearnFrom) > maxSources {
		faults.add(learnFrom, 0, fmt.Errorf("there are %d sources, and the limit is %d", len(p.LearnFrom), maxSources))
		return
	}
	faults.require(p.Protocol.Optimizer.ModelBased, learnFrom, "the optimizer %s cannot use earlier campaigns; %s can", p.Protocol.Optimizer.Name, defaultOptimizer)
	faults.require(*p.Optimize, learnFrom, "with optimize: false no optimizer is asked, so nothing would be learned")
	for i, source := range p.LearnFrom {
		switch {
		case source == p.Name:
			faults.add(learnFrom, i+1, errors.New("a campaign cannot learn from itself"))
		case slices.Contains(p.LearnFrom[:i], source):
			faults.add(learnFrom, i+1, fmt.Errorf("%.120s is named twice", source))
		case !NamesTable(source):
			faults.add(learnFrom, i+1, checkPortableName("a campaign", source))
		}
	}
}

// CheckCircle refuses a plan that learns from itself by way of others, since each would wait for the next.
func (p *Plan) CheckCircle(others map[string]*Plan) error {
	seen := map[string]bool{}
	var walk func(from *Plan, path []string) error
	walk = func(from *Plan, path []string) error {
		for _, name := range from.LearnFrom {
			if name == p.Name {
				return fmt.Errorf("campaigns cannot learn from each other in a circle: %s learns from %s", name, strings.Join(append(path, name), ", which learns from "))
			}
			if others[name] != nil && !seen[name] {
				seen[name] = true
				if err := walk(others[name], append(path, name)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return walk(p, nil)
}

// AddTable gives the campaign the content of a table in its learn_from.
func (c *Campaign) AddTable(name string, data []byte) error {
	if c.Data != nil && bytes.Equal(data, c.Data) {
		return fmt.Errorf("%s is the campaign's data as well; give it as one or the other", name)
	}
	for other, content := range c.Tables {
		if bytes.Equal(data, content) {
			return fmt.Errorf("%s is the same table as %s", name, other)
		}
	}
	if c.Tables == nil {
		c.Tables = map[string][]byte{}
	}
	c.Tables[name] = data
	return nil
}

// sourceTables reads the tables that a campaign of the file learns from.
func (l *loader) sourceTables(n spec.Node, c *Campaign, plan *Plan) {
	for _, source := range n.Get(learnFrom).Items() {
		if !NamesTable(source.Text()) || l.restored { // a journal has what was learned
			continue
		}
		data, err := source.ReadFile()
		if !l.ok(source, err) || !l.ok(source, c.AddTable(source.Text(), data)) {
			continue
		}
		t, _, err := plan.ReadRelated(source.Text(), data)
		l.ok(source, err)
		for _, doubt := range t.Doubts {
			l.warn(source, "%s", doubt)
		}
	}
}

// sourceCampaigns checks the campaigns of the file that others in it learn
// from. Any other name is for the journal to know.
func (l *loader) sourceCampaigns(nodes []spec.Node, plans map[string]*Plan) {
	for _, n := range nodes {
		plan := plans[n.Get("name").Text()]
		if plan == nil || l.restored {
			continue
		}
		l.ok(n.Get(learnFrom), plan.CheckCircle(plans))
		for _, source := range n.Get(learnFrom).Items() {
			if other := plans[source.Text()]; other != nil && !NamesTable(other.Name) {
				_, err := plan.OverlapWith(other)
				l.ok(source, err)
			}
		}
	}
}

// Campaign returns the named campaign of the file, or nil.
func (b *Bench) Campaign(name string) *Campaign {
	if i := slices.IndexFunc(b.Campaigns, func(c Campaign) bool { return c.Name == name }); i >= 0 {
		return &b.Campaigns[i]
	}
	return nil
}
