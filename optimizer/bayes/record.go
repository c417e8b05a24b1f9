package bayes

import (
	"maps"
	"math"
	"slices"

	"labagent/optimizer"
	"labagent/optimizer/acquire"
	"labagent/optimizer/domain"
	"labagent/optimizer/gp"
)

// successKey names the model of failures. No output has an empty key.
const successKey = ""

// record is the runs of a campaign, sorted for modelling.
type record struct {
	results  []optimizer.Result // those with measurements; a bound stands as its limit
	tried    []domain.Point     // every run
	pending  []domain.Point     // those within the domain that lack a value and did not fail
	underWay []domain.Point     // those of them that are not over
	data     map[string]gp.Dataset
	lacking  map[string][]domain.Point // by output: runs with no value, failed ones too
	tooLarge int                       // the last run with a result that is too large, or 0
}

func (b *bayes) newRecord(results []optimizer.Result) record {
	rec := record{data: map[string]gp.Dataset{}, lacking: map[string][]domain.Point{}}
	add := func(key string, p domain.Point, y float64, detail gp.Detail) {
		data := rec.data[key]
		data.AddDetailed(p, y, detail)
		rec.data[key] = data
	}
	for _, r := range results {
		p := acquire.Made(r)
		rec.tried = append(rec.tried, p)
		awaited, measured, outputs := false, false, r.Outputs
		for _, o := range b.values {
			y, side, known := value(r, o.Key)
			if known && !(math.Abs(y) <= gp.Largest) {
				rec.tooLarge, known, outputs = r.ID, false, without(outputs, o.Key)
			}
			switch {
			case known:
				add(o.Key, p, y, gp.Detail{Run: r.ID, SD: r.SD[o.Key], Side: side})
				measured = measured || !b.exact(o.Key) || r.Status == optimizer.Measured
				if side != 0 {
					outputs = without(outputs, o.Key)
					outputs[o.Key] = y
				}
			case o.Judged():
				rec.lacking[o.Key], awaited = append(rec.lacking[o.Key], p), true
			}
		}
		if r.Status == optimizer.Failed {
			add(successKey, p, -1, gp.Detail{Run: r.ID})
			continue
		}
		if r.Outputs = outputs; measured {
			add(successKey, p, 1, gp.Detail{Run: r.ID})
			rec.results = append(rec.results, r)
		}
		if awaited && b.domain.Contains(r.Point) {
			if rec.pending = append(rec.pending, p); r.Status == optimizer.Pending {
				rec.underWay = append(rec.underWay, p)
			}
		}
	}
	return rec
}

// value returns an output or a reading of a run or, with its side, its bound.
func value(r optimizer.Result, key string) (y, side float64, known bool) {
	if r.Status == optimizer.Failed {
		return 0, 0, false
	}
	if y, known = r.Outputs[key]; known {
		return y, 0, true
	}
	if y, known = r.Readings[key]; known {
		return y, 0, true
	}
	sign, limit, known := r.Bounds[key].Bound()
	if sign == "<" || sign == "≤" {
		return limit, -1, known
	}
	return limit, 1, known
}

// without returns a copy, since the caller's map is shared.
func without(outputs map[string]float64, key string) map[string]float64 {
	rest := map[string]float64{}
	maps.Copy(rest, outputs)
	delete(rest, key)
	return rest
}

func latest(points []domain.Point, n int) []domain.Point {
	return slices.Clip(points[max(0, len(points)-n):])
}
