package generic

import "math"

// ComputeQuantizationStats returns the bits of the maximum magnitude in y, ‖y‖², and the maximum sum of squares
// over one chunk of chunkWords positions in the first two quarters of y or in the last two.
func ComputeQuantizationStats(y []float32, words, chunkWords int) (maxBits uint32, square, halfSquare float32) {
	for chunkStart := 0; chunkStart < words; chunkStart += chunkWords {
		var halves [2]float32
		for quarter := range 4 {
			for _, v := range y[quarter*words:][chunkStart:min(chunkStart+chunkWords, words)] {
				maxBits = max(maxBits, math.Float32bits(v)&math.MaxInt32)
				halves[quarter/2] += v * v
			}
		}
		square, halfSquare = square+halves[0]+halves[1], max(halfSquare, halves[0], halves[1])
	}
	return maxBits, square, halfSquare
}

// QuantizeInt8 rounds y·inverseStep to codes, packs code + bias into the bytes of dst, and returns ‖codes‖² and ‖y − step·codes‖².
func QuantizeInt8(dst []uint32, y []float32, step, inverseStep, bias float32) (codeSquare, residualSquare float32) {
	return packCodes(dst, y, 8, step, func(value float64) (code, stored float64) {
		code = math.RoundToEven(value * float64(inverseStep))
		return code, code + float64(bias)
	})
}

// QuantizeInt4 is QuantizeInt8 for odd codes within ±15, each packed in four bits as (code + 15)/2.
func QuantizeInt4(dst []uint32, y []float32, step, inverseStep float32) (codeSquare, residualSquare float32) {
	return packCodes(dst, y, 4, step, func(value float64) (code, stored float64) {
		stored = min(max(math.RoundToEven((value*float64(inverseStep)+15)/2), 0), 15)
		return 2*stored - 15, stored
	})
}

// packCodes quantizes y and packs 32/bits codes into each word of dst. It returns ‖codes‖² and ‖y − step·codes‖².
func packCodes(dst []uint32, y []float32, bits int, step float32, quantize func(float64) (code, stored float64)) (codeSquare, residualSquare float32) {
	var codeSum, residualSum float64
	for k := range dst {
		dst[k] = 0
		for part := range 32 / bits {
			value := float64(y[part*len(dst)+k])
			code, stored := quantize(value)
			residual := value - code*float64(step)
			codeSum, residualSum = codeSum+code*code, residualSum+residual*residual
			dst[k] |= uint32(int32(stored)) & (1<<bits - 1) << (bits * part)
		}
	}
	return float32(codeSum), float32(residualSum)
}
