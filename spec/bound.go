package spec

import (
	"math"
	"strconv"
	"strings"
)

var boundSigns = strings.NewReplacer("<=", "≤", ">=", "≥", "⩽", "≤", "⩾", "≥", "≦", "≤", "≧", "≥", "＜", "<", "＞", ">")

// CutBound parts text such as "<= 0.1" into its sign, one of < ≤ > ≥, and the
// rest. The sign is empty if there is none.
func CutBound(text string) (sign, rest string) {
	plain := boundSigns.Replace(text)
	for _, sign := range []string{"<", "≤", ">", "≥"} {
		if rest, found := strings.CutPrefix(plain, sign); found {
			return sign, strings.TrimSpace(rest)
		}
	}
	return "", text
}

// Bound is a measurement of which only a limit is known, such as <0.1. It is
// text, so that it never passes for the number.
func Bound(sign string, limit float64) Value { return Text(sign + Number(limit).String()) }

// Bound returns the sign and the limit of a measurement that is a bound.
func (v Value) Bound() (sign string, limit float64, ok bool) {
	if !v.isText {
		return "", 0, false
	}
	sign, rest := CutBound(v.text)
	limit, err := strconv.ParseFloat(rest, 64)
	return sign, limit, sign != "" && err == nil && !math.IsNaN(limit) && !math.IsInf(limit, 0)
}
