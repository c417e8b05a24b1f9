package config

import "sync"

// formerPlans holds a []Former for each *Plan that has any.
var formerPlans sync.Map

func (p *Plan) setFormer(former []Former) {
	if len(former) > 0 {
		formerPlans.Store(p, former)
	}
}

func (p *Plan) former() []Former {
	stored, _ := formerPlans.Load(p)
	former, _ := stored.([]Former)
	return former
}
