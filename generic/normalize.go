package generic

import "math"

// NormalizeAndCenter sets dst[k] = x[k]·power·(high + low) − origin[k], computed in float64, or 0 if its magnitude is at most 2^-38.
func NormalizeAndCenter(dst, x, origin []float32, power, high, low float32) {
	factor := float64(power) * (float64(high) + float64(low))
	for k, v := range x {
		difference := float64(v)*factor - float64(origin[k])
		if math.Abs(difference) <= 0x1p-38 {
			difference = 0
		}
		dst[k] = float32(difference)
	}
}
