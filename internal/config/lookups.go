package config

import "labagent/spec"

// lookups returns the fields of the protocol's categories, by names such as solvent.port.
func (d *protocolDraft) lookups() map[string]spec.Lookup { return nil }

// lookups records the fields that the plan's formulas read.
func (m Meaning) lookups(*Plan) {}
