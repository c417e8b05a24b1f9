package hal

import (
	"strings"
	"testing"
)

func TestASwapIsToldFromAReplacement(t *testing.T) {
	for _, c := range []struct{ earlier, now, misplaced string }{
		{"A 1|B 2", "A 1|B 2", ""},
		{"A 1|B 2", "B 2|A 1", "acid base"},
		{"A 1|B 2", "B 2|", "acid"},
		{"A 1|B 2", "B 3|B 2", ""},
		{"A 1|B 2", "B 3|", ""},
		{"A 1|B 2", "B 2|B 2", ""},
		{"RIG|RIG", "RIG|RIG", ""},
		{"RIG acid up 7s|RIG base up 8s", "RIG acid up 8s|RIG base up 9s", ""},
		{"RIG acid up 7s|RIG base up 8s", "RIG base up 3s|RIG acid up 3s", "acid base"},
	} {
		b, earlier := NewBench(WallClock{}), map[string]Identity{}
		for i, device := range []string{"acid", "base"} {
			port := Port{Address: "/dev/" + device, Baud: 9600, Format: "8N1"}
			if _, err := b.Link(device, Dialect{Port: port}); err != nil {
				t.Fatal(err)
			}
			earlier[device] = Identity{port.Address, strings.Split(c.earlier, "|")[i]}
			b.answered[device] = Identity{port.Address, strings.Split(c.now, "|")[i]}
		}
		if got := strings.Join(b.Recall(earlier), " "); got != c.misplaced {
			t.Errorf("%s, then %s: misplaced are %q, want %q", c.earlier, c.now, got, c.misplaced)
		}
		// An answer from before a swap is no proof that the other is still in its place.
		if b.answered["acid"] = earlier["base"]; c.earlier == c.now && c.now != "RIG|RIG" && b.misplaced("acid") == nil {
			t.Errorf("%s: a later swap went unnoticed", c.earlier)
		}
	}
}
