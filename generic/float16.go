package generic

import "math"

// WidenFloat16 sets dst[i] to the value of the float16 x[i].
func WidenFloat16(dst []float32, x []uint16) {
	for i, half := range x {
		magnitude := uint32(half & 0x7fff)
		switch {
		case magnitude < 0x400:
			magnitude = math.Float32bits(float32(magnitude) * 0x1p-24)
		case magnitude < 0x7c00:
			magnitude = magnitude<<13 + (127-15)<<23
		default:
			magnitude = magnitude<<13 | 0xff<<23
		}
		dst[i] = math.Float32frombits(uint32(half&0x8000)<<16 | magnitude)
	}
}

// WidenBFloat16 sets dst[i] to the value of the bfloat16 x[i].
func WidenBFloat16(dst []float32, x []uint16) {
	for i, half := range x {
		dst[i] = math.Float32frombits(uint32(half) << 16)
	}
}

// NarrowFloat16 sets dst[i] to the float16 nearest to x[i].
func NarrowFloat16(dst []uint16, x []float32) {
	for i, v := range x {
		bits := math.Float32bits(v)
		magnitude := bits & math.MaxInt32
		switch absValue := math.Float32frombits(magnitude); {
		case absValue != absValue:
			magnitude = 0x7e00
		case absValue < 0x1p-14:
			magnitude = uint32(math.RoundToEven(float64(absValue) * 0x1p24))
		default:
			magnitude = min((magnitude+0xfff+magnitude>>13&1)>>13-(127-15)<<10, 0x7c00)
		}
		dst[i] = uint16(bits>>16&0x8000 | magnitude)
	}
}
