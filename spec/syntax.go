package spec

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/token"
)

// checkTokens looks over the tokens before they are parsed. It refuses what would
// cost the parser quadratic time, and the commas that YAML reads otherwise
// than people mean them.
func (r *reader) checkTokens(tokens token.Tokens) error {
	separators := 0
	for _, t := range tokens {
		if t.Indicator == token.BlockStructureIndicator || t.Type == token.CollectEntryType {
			separators++
		}
	}
	if separators > maxNodes {
		return r.start.Errorf("the file has more than %d values", maxNodes)
	}
	var (
		faults []error
		flows  [][]*token.Token // the tokens directly inside each open bracket
		blocks indentation
	)
	for i, t := range tokens {
		if t.Type == token.MappingValueType && i > 0 && len(tokens[i-1].Value) > maxKeyBytes {
			return r.at(tokens[i-1]).Errorf("a key may be up to %d characters; if this is text that holds a colon, quote it", maxKeyBytes)
		}
		switch t.Type {
		case token.TagType, token.MappingKeyType:
			return r.at(t).Errorf("a leading %.1s has a special meaning in YAML; quote the value", t.Value)
		case token.MappingStartType, token.SequenceStartType:
			flows = append(flows, nil)
		case token.MappingEndType, token.SequenceEndType:
			if last := len(flows) - 1; last >= 0 {
				faults = append(faults, r.commas(flows[last]))
				flows = flows[:last]
			}
		default:
			if last := len(flows) - 1; last >= 0 {
				flows[last] = append(flows[last], t)
			} else if t.Type == token.SequenceEntryType {
				blocks.enter(t.Position.Column)
			} else if t.Type == token.MappingValueType && i > 0 && blocks.key(tokens[i-1].Position.Column) > maxKeys {
				return r.at(t).Errorf("more than %d keys stand side by side", maxKeys)
			}
		}
		if len(flows)+len(blocks) > maxDepth {
			return r.at(t).Errorf("the file is nested more than %d deep", maxDepth)
		}
	}
	return errors.Join(faults...)
}

// indentation holds the block collections that are open, outermost first.
type indentation []struct{ column, keys int }

func (in *indentation) enter(column int) {
	for len(*in) > 0 && (*in)[len(*in)-1].column > column {
		*in = (*in)[:len(*in)-1]
	}
	if len(*in) == 0 || (*in)[len(*in)-1].column < column {
		*in = append(*in, struct{ column, keys int }{column: column})
	}
}

// key counts a key, and returns how many its mapping has so far.
func (in *indentation) key(column int) int {
	in.enter(column)
	(*in)[len(*in)-1].keys++
	return (*in)[len(*in)-1].keys
}

var (
	wholeNumber = regexp.MustCompile(`^[-+]?\d+$`)
	digits      = regexp.MustCompile(`^\d+$`)
	// The two sides of the comma in 1,4-dioxane, N,N'-DMU or trans-1,2-diol.
	locantBefore = regexp.MustCompile(`(^|[- ])(\d+|[NOS])['′]*$`)
	locantAfter  = regexp.MustCompile(`^(\d+|[NOS])['′]*-[\pL(]`)
)

// commas finds, among the tokens inside one pair of brackets, a formula or a
// chemical's name that a comma has cut, or a decimal comma.
func (r *reader) commas(tokens []*token.Token) error {
	var decimal *token.Token
	spaced := slices.ContainsFunc(tokens, func(t *token.Token) bool { return t.Type == token.MappingValueType })
	for i := 1; i+1 < len(tokens); i++ {
		if tokens[i].Type != token.CollectEntryType {
			continue
		}
		before, after := tokens[i-1], tokens[i+1]
		if before.Type == token.StringType && strings.Count(before.Value, "(") > strings.Count(before.Value, ")") {
			return r.at(before).Errorf("quote this formula: inside { } or [ ], a comma ends the value after %s", quote(before.Value))
		}
		if locantBefore.MatchString(before.Origin) && locantAfter.MatchString(after.Origin) {
			return r.at(before).Errorf("quote this name: inside { } or [ ], the comma makes two of %s", quote(before.Value+","+after.Value))
		}
		if strings.HasPrefix(after.Origin, " ") {
			spaced = true
		} else if decimal == nil && wholeNumber.MatchString(before.Origin[strings.LastIndexAny(before.Origin, " \n")+1:]) && digits.MatchString(strings.TrimSpace(after.Origin)) {
			decimal = before
		}
	}
	if decimal != nil && spaced {
		return r.at(decimal).Errorf("is this a decimal comma? Write decimals with a point, and put a space after a comma that separates")
	}
	return nil
}

var unquotedFormula = regexp.MustCompile(`:\s+=[^#]*(: |\[)|^\s*-\s+[^#"'{]*\?.*: |[{,]\s*(if|check|until|require):\s+[^"',]* in \[`)

// explain adds the likely cause to the parser's complaint.
func explain(err yaml.Error, text string) string {
	message := err.GetMessage()
	if t := err.GetToken(); t != nil && t.Position != nil {
		lines := strings.Split(text, "\n")
		if i := t.Position.Line - 1; i >= 0 && i < len(lines) && unquotedFormula.MatchString(lines[i]) {
			return `quote this formula: YAML gives ": " and "[" a meaning of their own (` + message + ")"
		}
	}
	switch {
	case strings.Contains(message, "escape"):
		return message + `; inside "double quotes" a backslash is special, so put patterns in 'single quotes'`
	case strings.Contains(message, "reserved"):
		return message + "; quote the value, or remove the line if it is a fence copied from a page"
	case strings.Contains(message, "context"), strings.Contains(message, "non-map"), strings.Contains(message, "key name"):
		return message + `; check the indentation and the space after each colon, and quote text that holds ": "`
	}
	return message
}
