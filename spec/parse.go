package spec

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits of a YAML file, far above what a bench needs.
const (
	MaxBytes = 1 << 20
	maxDepth = 64
	maxNodes = 50_000 // keys and values, with aliases written out
	maxKeys  = 2000   // in one mapping

	maxKeyBytes = 400
)

var (
	// Blanks at the end of a line would throw off the library's columns.
	lineEnd    = regexp.MustCompile(`[ \t]*(\r\n?|\n)`)
	highEscape = regexp.MustCompile(`\\x([89a-fA-F][[:xdigit:]])`)
	badSpace   = regexp.MustCompile(`(?m)^[^#"'\n]*\w:(\x{a0})`)
	badIndent  = regexp.MustCompile(`(?m)^ *([\t\x{a0}])[ \t\x{a0}]*[^#\s\x{a0}]`)
)

// Parse reads a YAML or JSON document. The function read serves
// [Node.ReadFile], and may be nil.
func Parse(name string, src []byte, read func(path string) ([]byte, error)) (Node, error) {
	start := Node{file: &file{name: name, read: read}, line: 1, column: 1}
	if len(src) > MaxBytes {
		return Node{}, start.Errorf("the file is larger than %d bytes", MaxBytes)
	}
	src, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), src)
	if err != nil {
		return Node{}, start.Errorf("%w", err)
	}
	text := lineEnd.ReplaceAllLiteralString(string(src), "\n")
	if i := strings.IndexFunc(text, func(r rune) bool { return r == utf8.RuneError || r == 0 }); i >= 0 {
		return Node{}, start.atOffset(text, i).Errorf("this is not UTF-8 text; save the file as UTF-8")
	}
	if m := badIndent.FindStringSubmatchIndex(text); m != nil && !bytes.HasPrefix(bytes.TrimSpace(src), []byte("{")) {
		return Node{}, start.atOffset(text, m[2]).Errorf("this line is indented with a tab or a no-break space; use plain spaces")
	}
	if m := badSpace.FindStringSubmatchIndex(text); m != nil {
		return Node{}, start.atOffset(text, m[2]).Errorf("a no-break space follows this colon, as in text copied from a page; use a plain space")
	}
	r := reader{start: start, anchors: map[string]anchor{}, escaped: map[rune]bool{}}
	for _, m := range highEscape.FindAllStringSubmatch(text, -1) {
		c, _ := strconv.ParseUint(m[1], 16, 8) // two digits
		r.escaped[rune(c)] = true
	}
	return r.document(text)
}

func (n Node) atOffset(text string, offset int) Node {
	n.line = 1 + strings.Count(text[:offset], "\n")
	n.column = 1 + utf8.RuneCountInString(text[strings.LastIndex(text[:offset], "\n")+1:offset])
	return n
}

// reader turns the library's syntax tree into Nodes.
type reader struct {
	start   Node
	anchors map[string]anchor
	escaped map[rune]bool // the characters that the file anywhere spells as \x80 to \xFF
	size    int           // nodes so far, with aliases written out
	bytes   int           // of their text
	deepest int
	faults  []error
}

type anchor struct {
	node                Node
	size, bytes, height int
}

func (r *reader) at(t *token.Token) Node {
	n := r.start
	if t != nil && t.Position != nil {
		n.line, n.column = t.Position.Line, t.Position.Column
	}
	return n
}

func (r *reader) fail(at Node, format string, args ...any) {
	r.faults = append(r.faults, at.Errorf(format, args...))
}

func (r *reader) document(text string) (Node, error) {
	tokens := lexer.Tokenize(text + "\n") // it drops a last token such as !x if no line end follows
	if err := r.checkTokens(tokens); err != nil {
		return Node{}, err
	}
	parsed, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		return Node{}, r.at(syntax.GetToken()).Errorf("%s", explain(syntax, text))
	}
	if err != nil {
		return Node{}, r.start.Errorf("%w", err)
	}
	root := r.start
	for _, doc := range parsed.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root.Exists() {
			return Node{}, r.at(doc.Start).Errorf("a second document starts here; remove the ---")
		}
		root = r.node(doc.Body, 0)
	}
	if r.size > maxNodes || r.bytes > 4*MaxBytes {
		return Node{}, r.start.Errorf("the file is too large with its aliases written out: the limit is %d values", maxNodes)
	}
	if r.deepest > maxDepth {
		return Node{}, r.start.Errorf("the file is nested more than %d deep", maxDepth)
	}
	if len(r.faults) > 0 {
		return Node{}, errors.Join(r.faults...)
	}
	return root, nil
}

func (r *reader) node(source ast.Node, depth int) Node {
	if source == nil {
		return r.start.as(blank)
	}
	r.size++
	r.deepest = max(r.deepest, depth)
	n := r.at(source.GetToken())
	switch source := source.(type) {
	case *ast.MappingNode:
		return r.mapping(n, source, depth)
	case *ast.SequenceNode:
		n.shape = list
		for _, item := range source.Values {
			n.items = append(n.items, r.node(item, depth+1))
		}
	case *ast.AnchorNode:
		size, length, deepest := r.size, r.bytes, r.deepest
		r.deepest = depth
		n = r.node(source.Value, depth)
		r.anchors[source.Name.GetToken().Value] = anchor{n, r.size - size, r.bytes - length, r.deepest - depth}
		r.deepest = max(r.deepest, deepest)
	case *ast.AliasNode:
		return r.alias(n, source.Value.GetToken().Value, depth)
	case *ast.LiteralNode:
		n.shape, n.text, n.quoted = scalar, source.Value.Value, true
		if n.text == "" {
			r.fail(n, "a leading %.1s starts a block of text on the lines below; quote the value", source.Start.Value)
		}
	case ast.ScalarNode:
		n = r.scalar(n, source.GetToken())
	default:
		r.fail(n, "expected a value, found %s", quote(source.GetToken().Value))
	}
	r.bytes += len(n.text)
	return n
}

func (r *reader) scalar(n Node, t *token.Token) Node {
	if t.Type == token.ImplicitNullType {
		return n.as(blank)
	}
	n = n.withText(t.Value)
	n.quoted = t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType
	// The library keeps no escape as it was written, but such a character is missing from its Origin.
	for c := range r.escaped {
		n.high = n.high || t.Type == token.DoubleQuoteType && strings.Count(n.text, string(c)) > strings.Count(t.Origin, string(c))
	}
	if first, _ := utf8.DecodeRuneInString(n.text); !n.quoted && strings.ContainsRune("“”„‘’", first) {
		r.fail(n, `%c is a typographic quote; use a straight " or '`, first)
	}
	return n
}

func (r *reader) alias(at Node, name string, depth int) Node {
	target, ok := r.anchors[name]
	if !ok {
		r.fail(at, "no anchor &%s comes before this alias; if *%s is text, quote it", name, name)
		return at.withText(name)
	}
	if r.size > maxNodes || r.bytes > 4*MaxBytes {
		return at
	}
	r.size += target.size
	r.bytes += target.bytes
	r.deepest = max(r.deepest, depth+target.height)
	return target.node
}

func (r *reader) mapping(n Node, source *ast.MappingNode, depth int) Node {
	var entries, merged Map[Node]
	lines := map[string]int{}
	for i, pair := range source.Values {
		key, value := r.node(pair.Key, depth+1), r.node(pair.Value, depth+1)
		if i == 0 && !source.IsFlowStyle {
			n.line, n.column = key.line, key.column
		}
		if value.shape == blank {
			value = key.as(blank)
		}
		switch line, seen := lines[key.text]; {
		case pair.Key.IsMergeKey():
			merged = append(merged, r.merge(value)...)
		case key.shape != scalar:
			r.faults = append(r.faults, key.mismatch("a key"))
		case seen:
			r.fail(key, "%s is given twice; the first is on line %d", quote(key.text), line)
		default:
			lines[key.text] = key.line
			entries = append(entries, Entry[Node]{Key: key.text, At: key, Value: value})
		}
	}
	for _, entry := range merged {
		if _, seen := lines[entry.Key]; !seen {
			lines[entry.Key] = entry.At.line
			entries = append(entries, entry)
		}
	}
	n.shape, n.entries = mapping, slices.Clip(entries)
	return n
}

// merge returns the entries that `<<: value` brings in.
func (r *reader) merge(value Node) Map[Node] {
	sources := []Node{value}
	if value.shape == list {
		sources = value.Items()
	}
	var entries Map[Node]
	for _, source := range sources {
		if source.shape != mapping {
			r.faults = append(r.faults, source.mismatch("keys and values to merge"))
		}
		entries = append(entries, source.Entries()...)
	}
	return entries
}
