package gp

import (
	"math"
	"slices"
)

// cholesky is the lower triangle L of K = L·Lᵀ, built row by row. A row never
// changes once it is made, so factors share rows, and one that grew over a
// campaign equals, bit for bit, one that was computed at once after a restart.
type cholesky struct {
	rows    [][]float64 // row i holds the i entries left of the diagonal
	inverse []float64   // 1 / diagonal
}

// head returns the factor of the first n points, which may grow on its own.
func (c cholesky) head(n int) cholesky {
	return cholesky{slices.Clip(c.rows[:n]), slices.Clip(c.inverse[:n])}
}

// push adds a point of variance 1, given L⁻¹k for its covariances k with the earlier
// ones, which it keeps. In exact arithmetic the pivot is at least the noise.
func (c *cholesky) push(row []float64, noise float64) {
	pivot := max(1-dot(row, row), 0) + noise
	c.rows, c.inverse = append(c.rows, row), append(c.inverse, 1/math.Sqrt(pivot))
}

// forward replaces v by L⁻¹v. Four rows at a time share the loads of v and keep
// four sums in flight, which is what makes plain Go quick on any processor.
func (c *cholesky) forward(v []float64) {
	i := 0
	for ; i+4 <= len(v); i += 4 {
		r0, r1, r2, r3 := c.rows[i], c.rows[i+1], c.rows[i+2], c.rows[i+3]
		s0, s1, s2, s3 := dot4(v[:i], r0, r1, r2, r3)
		w, inverse := v[i:i+4], c.inverse[i:i+4]
		w[0] = (w[0] - s0) * inverse[0]
		w[1] = (w[1] - s1 - r1[i]*w[0]) * inverse[1]
		w[2] = (w[2] - s2 - r2[i]*w[0] - r2[i+1]*w[1]) * inverse[2]
		w[3] = (w[3] - s3 - r3[i]*w[0] - r3[i+1]*w[1] - r3[i+2]*w[2]) * inverse[3]
	}
	for ; i < len(v); i++ {
		v[i] = (v[i] - dot(c.rows[i], v)) * c.inverse[i]
	}
}

// backward replaces v by L⁻ᵀv.
func (c *cholesky) backward(v []float64) {
	i := len(v) - 4
	for ; i >= 0; i -= 4 {
		r0, r1, r2, r3 := c.rows[i], c.rows[i+1], c.rows[i+2], c.rows[i+3]
		w, inverse := v[i:i+4], c.inverse[i:i+4]
		w[3] *= inverse[3]
		w[2] = (w[2] - r3[i+2]*w[3]) * inverse[2]
		w[1] = (w[1] - r3[i+1]*w[3] - r2[i+1]*w[2]) * inverse[1]
		w[0] = (w[0] - r3[i]*w[3] - r2[i]*w[2] - r1[i]*w[1]) * inverse[0]
		add4(v[:i], r0, r1, r2, r3, -w[0], -w[1], -w[2], -w[3])
	}
	for i += 3; i >= 0; i-- {
		v[i] *= c.inverse[i]
		add(v[:i], c.rows[i], -v[i])
	}
}

// precision returns (K⁻¹)ᵢᵢ. It needs a number of scratch for each point.
func (c *cholesky) precision(i int, scratch []float64) float64 {
	clear(scratch)
	scratch[i] = 1
	c.forward(scratch)
	return dot(scratch, scratch)
}

// logDet returns ln det K.
func (c *cholesky) logDet() float64 {
	sum, product := 0.0, 1.0
	for i, inverse := range c.inverse {
		if product *= inverse; i%16 == 15 {
			sum, product = sum+math.Log(product), 1
		}
	}
	return -2 * (sum + math.Log(product))
}

// dot returns a·b over the length of a.
func dot(a, b []float64) float64 {
	b = b[:len(a)]
	var even, odd float64
	for i := 1; i < len(a); i += 2 {
		even += a[i-1] * b[i-1]
		odd += a[i] * b[i]
	}
	if last := len(a) - 1; last%2 == 0 {
		even += a[last] * b[last]
	}
	return even + odd
}

func dot4(v, a, b, c, d []float64) (va, vb, vc, vd float64) {
	a, b, c, d = a[:len(v)], b[:len(v)], c[:len(v)], d[:len(v)]
	for i, x := range v {
		va += x * a[i]
		vb += x * b[i]
		vc += x * c[i]
		vd += x * d[i]
	}
	return va, vb, vc, vd
}

// add adds w·a to v.
func add(v, a []float64, w float64) {
	a = a[:len(v)]
	for i := range v {
		v[i] += w * a[i]
	}
}

func add4(v, a, b, c, d []float64, wa, wb, wc, wd float64) {
	a, b, c, d = a[:len(v)], b[:len(v)], c[:len(v)], d[:len(v)]
	for i := range v {
		v[i] += (wa*a[i] + wb*b[i]) + (wc*c[i] + wd*d[i])
	}
}
