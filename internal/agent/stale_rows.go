package agent

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"labagent/internal/table"
	"labagent/spec"
)

// checkStaleRows refuses a table that seems new, but has more of an earlier
// rack's values than chance explains: it was corrected throughout, or typed over in part.
func (l *labels) checkStaleRows(rows []table.Match) error {
	for _, r := range slices.Backward(l.rounds) {
		var pairs []valuePair
		for _, row := range rows {
			old := r[row.Key]
			if old == nil || old == l.newest(row.Key) || l.newest(row.Key).hadValuesOf(row) {
				continue
			}
			for name, value := range row.Values {
				if i := slices.IndexFunc(old.given, func(given spec.Values) bool { _, had := given[name]; return had }); i >= 0 && !value.IsText() && !old.given[i][name].IsText() {
					pairs = append(pairs, valuePair{name, old.given[i][name].Float(), value.Float(), row.Line, old.run})
				}
			}
		}
		var lines, runs []int
		for _, p := range unlikelyRepeats(pairs, 0.01/float64(max(1, len(l.rounds)-1))) {
			lines, runs = append(lines, p.line), append(runs, p.run)
		}
		if lines != nil {
			return fmt.Errorf("it repeats values of %s in %s, and newer runs have the same %s; remove any rows that are left over, or %s",
				table.Numbered("run", runs), table.Numbered("row", lines), l.key, l.advice)
		}
	}
	return nil
}

// valuePair is what an earlier sample had, and what a row with its label has now.
type valuePair struct {
	name      string
	old, now  float64
	line, run int
}

// unlikelyRepeats returns the pairs that are equal, if so many would be with less than some chance.
//
// One pair is equal with a chance q of about the last digit's step over the
// spread of its column, and k out of n with at most C(n, k)·q₁·…·qₖ.
// A 0, or a value that other rows have too, tells nothing.
func unlikelyRepeats(pairs []valuePair, chance float64) []valuePair {
	columns := map[string][]float64{}
	for _, p := range pairs {
		columns[p.name] = append(columns[p.name], p.old, p.now)
	}
	for _, column := range columns {
		slices.Sort(column)
	}
	q := func(p valuePair) float64 {
		column := columns[p.name]
		if at, _ := slices.BinarySearch(column, p.now); p.now == 0 || at+2 < len(column) && column[at+2] == p.now {
			return 1
		}
		_, decimals, _ := strings.Cut(strconv.FormatFloat(p.now, 'f', -1, 64), ".")
		spread := column[len(column)*3/4] - column[len(column)/4] // of the middle half, which one wild value does not widen
		return min(1, math.Pow10(-len(decimals))/spread)
	}
	equal := slices.DeleteFunc(slices.Clone(pairs), func(p valuePair) bool { return p.old != p.now || q(p) == 1 })
	slices.SortFunc(equal, func(a, b valuePair) int { return cmp.Compare(q(a), q(b)) })
	likelihood := 1.0
	for k, p := range equal {
		if likelihood *= q(p) * float64(len(pairs)-k) / float64(k+1); likelihood < chance {
			return equal
		}
	}
	return nil
}
