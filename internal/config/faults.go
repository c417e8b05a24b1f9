package config

import (
	"cmp"
	"errors"
	"slices"

	"labagent/spec"
)

// errFollowOn stands for a fault whose cause is reported elsewhere.
var errFollowOn = errors.New("follows from another fault")

// ok records the faults in err, placing at n those that have no position, and
// reports whether there were none. A place is blamed only once, however often
// an alias or each repeats it.
func (l *loader) ok(n spec.Node, err error) bool {
	if err == nil {
		return true
	}
	l.failures++
	before := len(l.faults)
	for _, fault := range spec.Split(err) {
		if position(fault).Line == 0 {
			fault = n.Errorf("%w", fault)
		}
		if !errors.Is(fault, errFollowOn) && !l.faulted[position(fault)] {
			l.faults = append(l.faults, fault)
		}
	}
	for _, fault := range l.faults[before:] {
		l.faulted[position(fault)] = true
	}
	return false
}

func (l *loader) fail(n spec.Node, format string, args ...any) { l.ok(n, n.Errorf(format, args...)) }

func (l *loader) decode(n spec.Node, into any) bool { return l.ok(n, n.Decode(into)) }

// misspelt returns the entry of a mapping that is probably meant to be key.
func misspelt(n spec.Node, key string) (spec.Entry[spec.Node], bool) {
	near := spec.Nearest(key, n.Entries().Keys())
	entry, err := named("key", near, n.Entries(), func(e spec.Entry[spec.Node]) string { return e.Key })
	return entry, err == nil && near != key && near != ""
}

// misplaced tells where the keys of n belong that are those of another part of
// the file, and reports whether there were any.
func (l *loader) misplaced(n spec.Node, other any, where string) bool {
	clean := l.cleanFromHere()
	for _, entry := range n.Entries() {
		if slices.ContainsFunc(spec.Fields(other), func(f spec.Field) bool { return f.Name == entry.Key }) {
			l.fail(entry.At, "%s belongs %s", entry.Key, where)
		}
	}
	return !clean()
}

// orMisspelt replaces err by its likely cause, if n has a misspelling of key. It is
// for keys that stand among the options of a driver or an optimizer.
func orMisspelt(err error, n spec.Node, key string) error {
	if entry, ok := misspelt(n, key); ok && err != nil {
		return entry.At.Errorf("%s", spec.Unknown("key", entry.Key, []string{key}))
	}
	return err
}

func (l *loader) warn(n spec.Node, format string, args ...any) {
	l.bench.Warnings = append(l.bench.Warnings, n.Errorf(format, args...))
}

// cleanFromHere returns a function that reports whether all has gone well since.
func (l *loader) cleanFromHere() func() bool {
	before := l.failures
	return func() bool { return l.failures == before }
}

// capped refuses a list that is longer than limit, and returns what is within it.
func capped[S ~[]E, E any](l *loader, n spec.Node, items S, limit int, what string) S {
	if len(items) > limit {
		l.fail(n, "there are %d %s, and the limit is %d", len(items), what, limit)
		return items[:limit]
	}
	return items
}

func position(err error) spec.Pos {
	if fault, ok := errors.AsType[*spec.Fault](err); ok {
		return fault.Pos
	}
	return spec.Pos{}
}

// inFileOrder sorts faults: those of the main file first, then by place.
func inFileOrder(main string, faults []error) []error {
	place := func(err error) spec.Pos {
		pos := position(err)
		if pos.File == main {
			pos.File = ""
		}
		return pos
	}
	slices.SortStableFunc(faults, func(a, b error) int {
		p, q := place(a), place(b)
		return cmp.Or(cmp.Compare(p.File, q.File), cmp.Compare(p.Line, q.Line), cmp.Compare(p.Column, q.Column))
	})
	return faults
}
