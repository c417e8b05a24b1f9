package gp

import "math"

// kernel is a correlation in the scaled distance between features x and x′,
//
//	r² = Σ weightⱼ·(xⱼ − x′ⱼ)² + (tilt·x − tilt·x′)²
//
// whose last term lets a ridge run at a slant, as when heat makes up for time.
// It blends a Matérn-5/2 with an infinitely smooth rational quadratic:
//
//	k = rough·(1 + a + a²/3)·exp(−a) + (1 − rough)·(1 + r²/16)⁻⁸,  a = √5·r
//
// so that the data decide how far a few points can be trusted to interpolate.
type kernel struct {
	weights []float64 // 1/lengthscale², by feature
	tilt    []float64
	rough   float64
}

// along fills dst with tilt·x for each point.
func (kn *kernel) along(dst []float64, features columns) {
	clear(dst)
	for j, column := range features {
		add(dst, column, kn.tilt[j])
	}
}

// correlate turns k from the squared gaps along the tilt into correlations,
// given the squared gaps by feature. It fills slope with ∂k/∂r².
func (kn *kernel) correlate(k, slope []float64, gaps columns) {
	w, j := kn.weights, 0
	for ; j+4 <= len(w); j += 4 {
		add4(k, gaps[j], gaps[j+1], gaps[j+2], gaps[j+3], w[j], w[j+1], w[j+2], w[j+3])
	}
	for ; j < len(w); j++ {
		add(k, gaps[j], w[j])
	}
	slope = slope[:len(k)]
	rough, smooth := kn.rough, 1-kn.rough
	for i, r2 := range k {
		a := math.Sqrt(5 * r2)
		decay := rough * expNegative(a)
		q := 16 / (16 + r2)
		q8 := q * q
		q8 *= q8
		q8 *= q8 * smooth
		k[i] = (1+a+r2*(5.0/3))*decay + q8
		slope[i] = -(5.0/6)*(1+a)*decay - 0.5*q*q8
	}
}

// halvings holds 2^(−i/256).
var halvings = func() (table [256]float64) {
	for i := range table {
		table[i] = math.Exp2(-float64(i) / 256)
	}
	return table
}()

// expNegative is exp(−a) for a ≥ 0, to 14 digits. The kernel spends most of its
// time here, and unlike math.Exp this is inlined, so that iterations overlap.
func expNegative(a float64) float64 {
	if a > 700 {
		a = 700
	}
	n := int(a*(256/math.Ln2) + 0.5)
	r := float64(n)*(math.Ln2/256) - a
	return math.Float64frombits(math.Float64bits(halvings[uint8(n)])-uint64(n>>8)<<52) * (1 + r + r*r*(0.5+r*(1.0/6+r*(1.0/24))))
}
