package cli

import (
	"math"
	"strconv"
	"strings"

	"labagent/spec"
)

// parsePairs reads arguments of the form key=value.
func parsePairs(args []string) (map[string]string, error) {
	pairs := map[string]string{}
	for _, arg := range args {
		key, value, ok := strings.Cut(arg, "=")
		if _, twice := pairs[key]; twice {
			return nil, usage("%s is given twice", key)
		}
		if !ok || key == "" {
			return nil, usage("%q is not of the form key=value", arg)
		}
		pairs[key] = value
	}
	return pairs, nil
}

// parseValues reads key=value arguments as numbers, but for the keys that take text.
func parseValues(args []string, isText func(key string) bool) (spec.Values, error) {
	pairs, err := parsePairs(args)
	values := spec.Values{}
	for key, text := range pairs {
		values[key] = spec.Text(text)
		if !isText(key) {
			x, err := parseNumber(key, text)
			if err != nil {
				return nil, err
			}
			values[key] = spec.Number(x)
		}
	}
	return values, err
}

func parseNumber(what, text string) (float64, error) {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return 0, usage("%s must be a number, with a point for decimals, not %q", what, text)
	}
	return x, nil
}

func parseRunID(text string) (int, error) {
	id, err := strconv.Atoi(text)
	if err != nil || id < 1 {
		return 0, usage("%q is not the number of a run", text)
	}
	return id, nil
}
