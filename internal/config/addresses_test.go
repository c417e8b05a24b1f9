package config

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestAlertAddressesAreNeverShown(t *testing.T) {
	const protocol = `# After https://doi.org/10.1/kept
protocols: {p: {inputs: [{key: x, type: discrete, values: [1, 2]}], outputs: [{key: y, objective: maximize}]}}
`
	for _, alerts := range []string{
		"alerts: {webhook: https://news.example/hush, heartbeat: 'https://news.example/hush/hush''s'}",
		`alerts: {webhook: "https:\/\/news.example\x2F\u0068ush?a=1&hush"}`,
		"alerts:\n  webhook: \"https://news.exa\\\r\n    mple/hush\"",
		"alerts:\n  heartbeat: >-\n    https://news.example/hush\n  # was https://old.example/hush, then news.example/hush",
		"campaigns: [{name: c, protocol: p, meta: {tell: &a 'https://news.example/hush'}}]\nalerts: {<<: {webhook: *a}}",
		"alerts: {webhook_env: HOOK} #https://news.example/hush",
	} {
		text := []byte(protocol + alerts)
		for _, text := range [][]byte{text, must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text))} {
			b := must(Read(Source{Path: "f", Text: text}, stockParts()))
			if shown := b.ShownText() + fmt.Sprint(b.Campaigns); strings.Contains(shown, "ush") || !strings.HasPrefix(shown, protocol) {
				t.Errorf("%q is shown as %q", alerts, shown)
			}
		}
	}
	for _, alerts := range []string{"https://news.example/hush", "{heartbeat_every: 'https://news.example/hush'}", "{https://news.example/hush: 1}"} {
		if faults := faultsOf(Source{Path: "f", Text: []byte(protocol + "alerts: " + alerts)}); faults == nil || strings.Contains(fmt.Sprint(faults), "hush") {
			t.Errorf("%q gave %v", alerts, faults)
		}
	}
}
