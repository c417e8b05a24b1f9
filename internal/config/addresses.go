package config

import (
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"labagent/spec"
)

const hiddenAddress = "[address left out]"

var (
	yamlComment = regexp.MustCompile(`(?:^|\s)#[^\r\n]*`)
	webAddress  = regexp.MustCompile(`(?i)https?://\S+`)
	citation    = regexp.MustCompile(`(?i)^https?://(dx\.)?doi\.org/`)
)

// ShownText is the bench file as others may see it. Whoever knows an alert's
// address can use it, and one in a comment may be yesterday's alert.
func (b *Bench) ShownText() string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), b.Source.Text) // it has been parsed
	return yamlComment.ReplaceAllStringFunc(b.Alerts.hide(string(text)), func(comment string) string {
		return webAddress.ReplaceAllStringFunc(comment, func(address string) string {
			if citation.MatchString(address) {
				return address
			}
			return hiddenAddress
		})
	})
}

// hide takes the alerts' addresses out of text, also where YAML has escaped
// their letters or broken them over lines.
func (a Alerts) hide(text string) string {
	const lineBreak, escape, longest = `(?:\\?\s+)*`, `\\(?:x..|u....|U........|.)|''`, 2000
	var patterns []string
	for _, address := range []string{a.Webhook, a.Heartbeat} {
		if _, rest, ok := strings.Cut(address, "://"); ok {
			var letters []string
			for _, r := range rest {
				letters = append(letters, "(?:"+regexp.QuoteMeta(string(r))+"|"+escape+")")
			}
			patterns = append(patterns, strings.Join(letters[:min(len(letters), longest)], lineBreak))
		}
	}
	if patterns == nil {
		return text
	}
	either := regexp.MustCompile(`(?i:https?://)?(?:` + strings.Join(patterns, "|") + ")")
	either.Longest() // one address may begin with the other
	return either.ReplaceAllLiteralString(text, hiddenAddress)
}

// hideInNotes is for a campaign's free text, which the API and the report repeat.
func (a Alerts) hideInNotes(campaign spec.Node) spec.Node {
	for _, key := range []string{"owner", "meta"} {
		if n := campaign.Get(key); n.Exists() {
			campaign = campaign.With(key, n.Rewrite(func(scalar spec.Node) string {
				if !strings.Contains(scalar.Text(), "://") {
					return scalar.Text()
				}
				return a.hide(scalar.Text())
			}))
		}
	}
	return campaign
}
