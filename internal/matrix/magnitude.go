package matrix

import (
	"math"

	"github.com/hinge/hinge/asm"
)

// For values in the safe range [minSafeMagnitude, maxSafeMagnitude], every square and product of values and of their
// differences is a normal float32, and sums of them do not overflow.
const (
	minSafeMagnitude = 0x1p-38
	maxSafeMagnitude = 0x1p40
)

// InfinityBits is the bit pattern of +Inf. The bit pattern of |NaN| is greater.
const InfinityBits = 0x7f800000

// MagnitudeRange is the range of |v| over the finite, non-zero values v of some data. Initialise it to EmptyMagnitudeRange.
type MagnitudeRange struct {
	minBitsMinusOne, maxBits uint32 // float32 bit patterns; subtracting 1 makes zeros wrap around, so the minimum ignores them
	HasNonFinite             bool
}

// EmptyMagnitudeRange is the range of no values.
var EmptyMagnitudeRange = MagnitudeRange{minBitsMinusOne: math.MaxUint32}

// Include extends r to cover the elements of m.
func (r *MagnitudeRange) Include(m Matrix) {
	if m.Stride == m.Cols {
		r.includeValues(m.Data[:m.countSpannedValues()])
		return
	}
	for i := range m.Rows {
		r.includeValues(m.Row(i))
	}
}

func (r *MagnitudeRange) includeValues(x []float32) {
	for len(x) > 0 {
		chunk := x[:min(len(x), MaxValuesPerCall)]
		minBitsMinusOne, maxBits := asm.FindMagnitudeRange(chunk)
		if maxBits >= InfinityBits {
			r.HasNonFinite, maxBits = true, 0
			for _, v := range chunk {
				if bits := math.Float32bits(v) & math.MaxInt32; bits < InfinityBits {
					maxBits = max(maxBits, bits)
				}
			}
		}
		r.Merge(MagnitudeRange{minBitsMinusOne: minBitsMinusOne, maxBits: maxBits})
		x = x[len(chunk):]
	}
}

// Merge extends r to cover other.
func (r *MagnitudeRange) Merge(other MagnitudeRange) {
	*r = MagnitudeRange{min(r.minBitsMinusOne, other.minBitsMinusOne), max(r.maxBits, other.maxBits), r.HasNonFinite || other.HasNonFinite}
}

// ChooseScale returns the power of two that brings the data into the safe range, or 1 if the data is already in it.
// If no single scale suffices, it sets rangeTooWide and scales the largest values into the range; sums that are small
// after scaling may then have underflowed.
func (r MagnitudeRange) ChooseScale() (scale float32, rangeTooWide bool) {
	minMagnitude, maxMagnitude := float64(math.Float32frombits(r.minBitsMinusOne+1)), float64(math.Float32frombits(r.maxBits))
	if maxMagnitude == 0 || minMagnitude >= minSafeMagnitude && maxMagnitude <= maxSafeMagnitude {
		return 1, false
	}
	_, exponent := math.Frexp(maxMagnitude)
	powerOfTwo := min(math.Ldexp(maxSafeMagnitude, -exponent), 0x1p112) // 2^112 suffices for the smallest denormal
	return float32(powerOfTwo), minMagnitude*powerOfTwo < minSafeMagnitude
}

// Resolution returns a lower bound on the difference of two unequal values.
func (r MagnitudeRange) Resolution() float64 {
	if r.maxBits == 0 {
		return 1
	}
	return max(float64(math.Float32frombits(r.minBitsMinusOne+1))*0x1p-24, math.SmallestNonzeroFloat32)
}
