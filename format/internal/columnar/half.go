package columnar

import "math"

// Half decodes IEEE 754 binary16.
func Half(half uint16) float64 {
	sign, exponent, fraction := uint64(half>>15), uint64(half>>10&0x1f), uint64(half&0x3ff)
	switch exponent {
	case 0:
		return math.Float64frombits(sign<<63 | math.Float64bits(float64(fraction)*0x1p-24))
	case 0x1f:
		exponent = 0x7ff
	default:
		exponent += 1023 - 15
	}
	return math.Float64frombits(sign<<63 | exponent<<52 | fraction<<42)
}
