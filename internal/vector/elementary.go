package vector

import "math"

// ComputeExpParams returns the arguments with which the kernels compute exp(x·inverseTemperature) as 2^(max(x, floor)·rate).
// The result at floor is exactly 0.
func ComputeExpParams(inverseTemperature float64) (rate, floor float32) {
	return float32(inverseTemperature * math.Log2E), float32(-127 / math.Log2E / inverseTemperature)
}

const logTableBits = 7

// logTable[i] holds 1/c and log c, for c = 1 + i/128.
var logTable = func() (table [1 << logTableBits][2]float64) {
	for i := range table {
		c := 1 + float64(i)/(1<<logTableBits)
		table[i] = [2]float64{1 / c, math.Log(c)}
	}
	return table
}()

// Log approximates math.Log with an absolute error of at most 1e-11, and is several times as fast. Log(1) is exactly 0.
func Log(x float64) float64 {
	const mantissaBits, bias = 52, 1023
	bits := math.Float64bits(x)
	exponent := int(bits >> mantissaBits)
	if exponent == 0 || exponent > 2*bias {
		return math.Log(x) // zero, denormal, negative or not finite
	}
	entry := &logTable[bits>>(mantissaBits-logTableBits)&(1<<logTableBits-1)]
	r := math.Float64frombits(bits&(1<<mantissaBits-1)|bias<<mantissaBits)*entry[0] - 1
	square := r * r
	return float64(exponent-bias)*math.Ln2 + entry[1] + r + square*(r*(1.0/3)-0.5-0.25*square)
}
