package config

import "labagent/spec"

// protocol reads one protocol in three passes:
//
//   - parse (parse*.go) turns its YAML into drafts, and writes out each;
//   - resolve (resolve*.go, scope.go) turns the drafts' names and formulas into a procedure and a domain;
//   - check (check*.go) applies rules to those, and warns of likely mistakes.
//
// A pass goes on after a fault, so that all are reported at once. It marks what
// is at fault, and the later passes are silent about that.
func (l *loader) protocol(entry spec.Entry[spec.Node]) *Protocol {
	clean := l.watch()
	draft := l.parseProtocol(entry)
	p, used := l.resolveProtocol(draft, clean)
	l.checkProtocol(p, draft, used, clean)
	if !clean() {
		return nil
	}
	return p
}
