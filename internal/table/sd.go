package table

import (
	"fmt"
	"math"

	"labagent/optimizer/domain"
)

// SDKey names the standard deviation of an output's error, in tables and entries.
func SDKey(output string) string { return output + "_sd" }

// CheckSD refuses a number that cannot be a standard deviation.
func CheckSD(name string, sd float64) error {
	if sd < 0 || math.IsNaN(sd) || math.IsInf(sd, 0) {
		return fmt.Errorf("%s must be a number that is not negative; 0 means unknown", name)
	}
	return nil
}

// sdColumn is the optional column of an output's error.
func (t Terms) sdColumn(o domain.Output) Column {
	key := SDKey(o.Key)
	c := Column{Key: key, Alias: t.SD[o.Key], Unit: o.Unit, Words: t.Words[o.Key], Optional: true, role: uncertainty,
		check: func(sd float64) error { return CheckSD(key, sd) }}
	if o.Column != "" {
		c.further = []string{SDKey(o.Column)}
	}
	return c
}
