package spec

import (
	"fmt"
	"slices"
	"strings"
)

// Pos is a place in a file. Lines and columns count from 1.
type Pos struct {
	File         string
	Line, Column int
}

// String returns file:line:column, less the parts that are unknown.
func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return strings.TrimPrefix(fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column), ":")
}

// Fault is a mistake in a file. Several are joined with [errors.Join].
type Fault struct {
	Pos     Pos
	Message string
	cause   error
}

func (f *Fault) Error() string {
	if f.Pos == (Pos{}) {
		return f.Message
	}
	return f.Pos.String() + ": " + f.Message
}

func (f *Fault) Unwrap() error { return f.cause }

// Split undoes [errors.Join], at any depth.
func Split(err error) []error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []error{err}
	}
	var all []error
	for _, part := range joined.Unwrap() {
		all = append(all, Split(part)...)
	}
	return all
}

// Nearest returns the known word that word is most likely a slip for, or "" if
// none is close.
func Nearest(word string, known []string) string {
	const longest = 100 // no name is longer, and the distance is quadratic
	typed := []rune(strings.ToLower(word))
	if len(typed) == 0 || len(typed) > longest {
		return ""
	}
	allowed := (len(typed) + 2) / 3
	best, least := "", allowed+2
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		cost := allowed + 2
		if meant := []rune(lower); len(meant) <= len(typed)+allowed && len(typed) <= len(meant)+allowed {
			if d := distance(typed, meant); d <= allowed && d < max(len(typed), len(meant)) {
				cost = d
			}
		}
		if cost > allowed && min(len(typed), len(lower)) >= 3 && related(string(typed), lower) {
			cost = allowed + 1
		}
		if cost < least || cost == least && candidate < best {
			best, least = candidate, cost
		}
	}
	return best
}

// related reports whether one word is the other with its start or end left off.
func related(typed, known string) bool {
	return strings.HasPrefix(known, typed) || strings.HasSuffix(known, typed) || strings.HasPrefix(typed, known)
}

// distance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b.
func distance(a, b []rune) int {
	before, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			replace := last[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, row[j]+1, last[j+1]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], before[j-1]+1)
			}
		}
		before, last, row = last, row, before
	}
	return last[len(b)]
}

// Unknown words the complaint about a name that is not known, with the nearest
// one or else the choices: `unknown device "pmup"; did you mean "pump"?`.
func Unknown(what, word string, known []string) string {
	const shown = 24
	message := fmt.Sprintf("unknown %s %s", what, quote(word))
	if nearest := Nearest(word, known); nearest != "" {
		return fmt.Sprintf("%s; did you mean %q?", message, nearest)
	}
	if len(known) == 0 {
		return message + "; there are none here"
	}
	choices := slices.Sorted(slices.Values(known))
	if len(choices) > shown {
		choices = append(choices[:shown], "…")
	}
	return message + "; the choices are " + strings.Join(choices, ", ")
}
