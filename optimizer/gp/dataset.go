package gp

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"math"
	"slices"

	"labagent/optimizer/domain"
)

// Largest is beyond any measurement. The variance of larger values would overflow.
const Largest = 1e100

// Dataset holds the measurements of one output, oldest first.
type Dataset struct {
	Points []domain.Point
	Y      []float64
	// Details has one for each measurement, or none.
	Details []Detail
}

// Detail is what is known of a measurement beside its value.
type Detail struct {
	Run int
	// SD is that of its error, or 0 if unknown.
	SD float64
	// Side is −1 if the value is only an upper bound, as in <5, and 1 if a lower one.
	Side float64
	// Believed keeps it from being suspected.
	Believed bool
}

// Add appends a measurement, of the run that follows the last.
func (d *Dataset) Add(p domain.Point, y float64) { d.AddDetailed(p, y, Detail{Run: len(d.Y) + 1}) }

// AddDetailed appends a measurement with its details.
func (d *Dataset) AddDetailed(p domain.Point, y float64, detail Detail) {
	d.Points, d.Y, d.Details = append(d.Points, p), append(d.Y, y), append(d.Details, detail)
}

func (d Dataset) detail(i int) Detail {
	if d.Details == nil {
		return Detail{Run: i + 1}
	}
	return d.Details[i]
}

// Without returns the data less the measurements of some runs, which are in order.
func (d Dataset) Without(runs []int) Dataset {
	if len(runs) == 0 {
		return d
	}
	return d.where(func(detail Detail) bool { return !has(runs, detail.Run) })
}

func has(sorted []int, run int) bool {
	_, found := slices.BinarySearch(sorted, run)
	return found
}

func (d Dataset) where(keep func(Detail) bool) Dataset {
	return d.Pick(slices.DeleteFunc(spread(len(d.Y), len(d.Y)), func(i int) bool { return !keep(d.detail(i)) }))
}

func (d Dataset) knowsErrors() bool {
	return slices.ContainsFunc(d.Details, func(detail Detail) bool { return detail.SD > 0 })
}

// Varies reports whether any two measurements differ.
func (d Dataset) Varies() bool {
	return slices.ContainsFunc(d.Y, func(y float64) bool { return y != d.Y[0] })
}

// Core returns the indices, ascending, of at most limit measurements that stand
// for them all: the best by o, the latest, and an even spread of the rest.
func (d Dataset) Core(limit int, o Options) []int {
	n := len(d.Y)
	order := spread(n, n)
	if n <= limit {
		return order
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(o.Better*d.Y[b], o.Better*d.Y[a]) })
	kept := append(order[:limit/3], spread(n, limit/2)...)
	for i := n - limit/6; i < n; i++ {
		kept = append(kept, i)
	}
	slices.Sort(kept)
	return slices.Compact(kept)
}

// spread returns at most limit evenly spaced indices below n.
func spread(n, limit int) []int {
	indices := make([]int, min(n, limit))
	for i := range indices {
		indices[i] = int(int64(i) * int64(n) / int64(len(indices)))
	}
	return indices
}

// Pick returns some of the measurements.
func (d Dataset) Pick(indices []int) Dataset {
	var picked Dataset
	for _, i := range indices {
		picked.AddDetailed(d.Points[i], d.Y[i], d.detail(i))
	}
	return picked
}

// digest identifies the first n measurements.
func (d Dataset) digest(n int) uint64 {
	hash := fnv.New64a()
	var row []byte
	for i, p := range d.Points[:n] {
		row = binary.LittleEndian.AppendUint64(row[:0], math.Float64bits(d.Y[i]))
		if detail := d.detail(i); detail.SD+math.Abs(detail.Side) > 0 {
			row = binary.LittleEndian.AppendUint64(append(row, byte(detail.Side+1)), math.Float64bits(detail.SD))
		}
		for _, x := range p {
			row = binary.LittleEndian.AppendUint64(row, math.Float64bits(x+0)) // −0 + 0 is 0
		}
		hash.Write(row)
	}
	return hash.Sum64()
}
