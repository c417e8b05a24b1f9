package config

import (
	"labagent/internal/procedure"
	"labagent/spec"
)

// builder is the resolver in one scope, as the manual verb takes it.
type builder struct {
	resolver
	in        *scope
	inCleanup bool // never set: the parser has that rule
}

func (r resolver) manual(d *draft, s *scope) procedure.Verb {
	return (&builder{resolver: r, in: s}).manual(d)
}

func (b *builder) scope(*repetition) spec.Scope { return b.in.formulas() }

func (b *builder) define(name string, kind spec.Kind) error { return b.in.define(name, kind) }
