package spec

import (
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Block is a key's line and those indented under it, found by indentation
// alone. It is for making use of parts of a file that [Parse] refuses.
type Block struct {
	Key   string
	first int // the index of its first line in the file
	lines []string
}

// Outline returns the blocks of a file's top level.
func Outline(src []byte) []Block {
	src, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), src) // what cannot be decoded has no blocks
	return blocks(strings.Split(lineEnd.ReplaceAllLiteralString(string(src), "\n"), "\n"), 0)
}

// Split returns the block's first line, and the blocks under it.
func (b Block) Split() (head Block, members []Block) {
	return Block{b.Key, b.first, b.lines[:1]}, blocks(b.lines[1:], b.first+1)
}

// Mentions reports whether a line of the block, other than a comment, holds the text.
func (b Block) Mentions(text string) bool {
	return slices.ContainsFunc(b.lines, func(line string) bool {
		line, _, _ = strings.Cut(line, " #")
		return strings.Contains(line, text)
	})
}

func blocks(lines []string, first int) (all []Block) {
	level := -1
	for i, line := range lines {
		text := strings.TrimLeft(line, " \t\u00a0")
		indent := len(line) - len(text)
		if text == "" || text[0] == '#' || line == "---" {
			line = ""
		} else if level < 0 || indent <= level && !strings.ContainsAny(text[:1], "-]}") && !strings.ContainsAny(line[:indent], "\t\u00a0") {
			key, _, _ := strings.Cut(text, ":")
			all = append(all, Block{Key: strings.Trim(key, `"' `), first: first + i})
			if level < 0 {
				level = indent
			}
		}
		if last := len(all) - 1; last >= 0 {
			all[last].lines = append(all[last].lines, line)
		}
	}
	return all
}

// Assemble returns a file of only the given blocks, each on its own lines.
func Assemble(blocks []Block) []byte {
	var lines []string
	for _, b := range slices.SortedFunc(slices.Values(blocks), func(a, b Block) int { return a.first - b.first }) {
		lines = slices.Concat(lines, make([]string, b.first-len(lines)), b.lines)
	}
	return []byte(strings.Join(lines, "\n"))
}
