// Package spec reads what users write: YAML that decodes strictly and reports
// every fault with its position, and formulas.
//
// Scalars are read from their source text by the type expected, so 1e-6 is a
// number, the name 010 keeps its zero, and 2.7 is no count.
package spec

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Node is a part of a YAML file. Nodes are immutable. The zero Node is absent,
// and every method works on an absent Node.
type Node struct {
	shape   shape
	quoted  bool
	high    bool
	line    int
	column  int
	text    string
	file    *file
	items   []Node
	entries Map[Node]
}

type shape uint8

const (
	absent shape = iota
	blank        // a key with nothing after it
	scalar
	list
	mapping
)

type file struct {
	name string
	read func(path string) ([]byte, error)
}

// Map is a YAML mapping, in the order of the file.
type Map[T any] []Entry[T]

// Entry is one key of a [Map] with its value.
type Entry[T any] struct {
	Key   string
	At    Node // the key
	Value T
}

// Exists reports whether the node was written, with a value other than null.
func (n Node) Exists() bool { return n.shape > blank && !n.isNull() }

// IsScalar reports whether the node is a single value.
func (n Node) IsScalar() bool { return n.shape == scalar }

// IsList reports whether the node is a list.
func (n Node) IsList() bool { return n.shape == list }

// IsMap reports whether the node is a mapping.
func (n Node) IsMap() bool { return n.shape == mapping }

// Pos returns where the node starts.
func (n Node) Pos() Pos {
	if n.file == nil {
		return Pos{}
	}
	return Pos{File: n.file.name, Line: n.line, Column: n.column}
}

// Errorf returns a [Fault] at the node. The format may use %w.
func (n Node) Errorf(format string, args ...any) error {
	cause := fmt.Errorf(format, args...)
	return &Fault{Pos: n.Pos(), Message: cause.Error(), cause: cause}
}

// Text returns a scalar's source text, without its quotes.
func (n Node) Text() string { return n.text }

// HasHighEscape reports whether the text was written with an escape from \x80
// to \xFF, which looks like a byte and is a character.
func (n Node) HasHighEscape() bool { return n.high }

// Items returns the items of a list.
func (n Node) Items() []Node { return n.items }

// Entries returns the entries of a mapping.
func (n Node) Entries() Map[Node] { return n.entries }

// Get returns the value of a key. If there is none, the absent node that it
// returns has the position of n, so that a fault can still be placed.
func (n Node) Get(key string) Node {
	if value := n.Entries().Find(key); value != nil {
		return *value
	}
	return n.as(absent)
}

// Without returns a mapping less some keys.
func (n Node) Without(keys ...string) Node {
	n.entries = slices.DeleteFunc(slices.Clone(n.entries), func(e Entry[Node]) bool {
		return slices.Contains(keys, e.Key)
	})
	return n
}

// With returns a mapping in which key has the given value.
func (n Node) With(key string, value Node) Node {
	entries := slices.Clone(n.Entries())
	if old := entries.Find(key); old != nil {
		*old = value
	} else {
		entries = append(entries, Entry[Node]{Key: key, At: value.withText(key), Value: value})
	}
	n = n.as(mapping)
	n.entries = entries
	return n
}

// Over returns a mapping with the entries of base that n does not replace, and
// then its own. A null replaces nothing. Under the merged keys, the two
// mappings are combined in the same way.
func (n Node) Over(base Node, merged ...string) Node {
	var entries Map[Node]
	for _, entry := range base.Entries() {
		if !n.Get(entry.Key).Exists() {
			entries = append(entries, entry)
		}
	}
	for _, entry := range n.Entries() {
		inherited := base.Get(entry.Key)
		if entry.Value.IsMap() && slices.Contains(merged, entry.Key) {
			entry.Value = entry.Value.Over(inherited)
		}
		if entry.Value.Exists() || !inherited.Exists() {
			entries = append(entries, entry)
		}
	}
	n.entries = entries
	return n
}

// Rewrite returns a copy in which every scalar, keys included, has the text
// that f gives it. Positions are kept.
func (n Node) Rewrite(f func(scalar Node) string) Node {
	if n.shape == scalar {
		n.text = f(n)
	}
	n.items, n.entries = slices.Clone(n.items), slices.Clone(n.entries)
	for i, item := range n.items {
		n.items[i] = item.Rewrite(f)
	}
	for i, entry := range n.entries {
		key := entry.At.Rewrite(f)
		n.entries[i] = Entry[Node]{Key: key.text, At: key, Value: entry.Value.Rewrite(f)}
	}
	return n
}

// Dir returns the folder of the node's file.
func (n Node) Dir() string { return filepath.Dir(n.Pos().File) }

// Path returns the scalar as a path, taken to be relative to the node's file.
func (n Node) Path() string {
	if filepath.IsAbs(n.text) {
		return n.text
	}
	return filepath.Join(n.Dir(), n.text)
}

// ReadFile returns the contents of the file at [Node.Path].
func (n Node) ReadFile() ([]byte, error) {
	if n.text == "" {
		return nil, n.mismatch("the name of a file")
	}
	if n.file.read == nil {
		return nil, n.Errorf("no file can be read from here")
	}
	data, err := n.file.read(n.Path())
	if err != nil {
		return nil, n.Errorf("%w", err)
	}
	return data, nil
}

// Include parses the file at [Node.Path] as YAML.
func (n Node) Include() (Node, error) {
	data, err := n.ReadFile()
	if err != nil {
		return Node{}, err
	}
	return Parse(n.Path(), data, n.file.read)
}

// as returns an empty node of another shape at the same place.
func (n Node) as(s shape) Node {
	return Node{shape: s, file: n.file, line: n.line, column: n.column}
}

func (n Node) withText(text string) Node {
	n = n.as(scalar)
	n.text = text
	return n
}

func (n Node) isNull() bool {
	return n.shape == scalar && !n.quoted && (n.text == "~" || strings.EqualFold(n.text, "null"))
}

func (n Node) mismatch(expected string) error {
	found := [...]string{absent: "nothing", blank: "nothing", list: "a list", mapping: "keys and values"}[n.shape]
	if n.shape == scalar {
		found = quote(n.text)
	}
	return n.Errorf("expected %s, found %s", expected, found)
}

// quote shows users' text in a message, cut short if it is long.
func quote(text string) string {
	const most = 80
	if scheme, _, isAddress := strings.Cut(text, "://"); isAddress && strings.Contains(scheme, "http") {
		text = scheme + "://…" // an alert's address is its password, and messages end up in logs
	}
	if runes := []rune(text); len(runes) > most {
		text = string(runes[:most]) + "…"
	}
	return strconv.Quote(text)
}
