package generic

import "math"

// SumExpColumns adds Σ_i 2^(d(i, j)·rate + offsets[i]) to each column's scaled sum, sums[j]·2^maxExponents[j].
func SumExpColumns(maxExponents []float32, sums []float64, d []float32, stride int, offsets []float32, rate float32) {
	for j, oldMax := range maxExponents {
		computeExponent := func(i int) float32 { return float32(float64(d[i*stride+j])*float64(rate) + float64(offsets[i])) }
		maxExponent := oldMax
		for i := range offsets {
			if x := computeExponent(i); x > maxExponent {
				maxExponent = x
			}
		}
		maxExponent = float32(math.Round(float64(maxExponent)))
		sum := sums[j] * computeExp2(float64(oldMax)-float64(maxExponent))
		for i := range offsets {
			sum += computeExp2(float64(computeExponent(i)) - float64(maxExponent))
		}
		maxExponents[j], sums[j] = maxExponent, sum
	}
}

// UpdateColumnMinima updates each column's minimum in minima, and the row index of that minimum in argMin.
func UpdateColumnMinima(minima []float32, argMin []int32, d []float32, stride, rows, firstRow int, negated bool) {
	for i := range rows {
		for j, x := range d[i*stride:][:len(minima)] {
			if negated {
				x = -x
			}
			if x < minima[j] {
				minima[j], argMin[j] = x, int32(firstRow+i)
			}
		}
	}
}
