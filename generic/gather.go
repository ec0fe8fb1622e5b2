package generic

// GatherAddRows sets dst[j] = base[j] + Σ_k value[k]·rows[index[k]·stride + j].
func GatherAddRows(dst, base, rows []float32, stride int, index []int32, value []float32) {
	value = value[:len(index)]
	for j := 0; j < len(dst); j += 4 {
		s0, s1, s2, s3 := base[j], base[j+1], base[j+2], base[j+3]
		for k, rowIndex := range index {
			row, factor := (*[4]float32)(rows[int(rowIndex)*stride+j:]), value[k]
			s0, s1, s2, s3 = s0+factor*row[0], s1+factor*row[1], s2+factor*row[2], s3+factor*row[3]
		}
		dst[j], dst[j+1], dst[j+2], dst[j+3] = s0, s1, s2, s3
	}
}

// GatherScaledRows sets row i of dst to factor times row rowIndices[i] − firstRow of src, zero-padded to a multiple of Lanes.
func GatherScaledRows(dst []float32, stride int, src []float32, srcStride int, rowIndices []int32, firstRow, cols int, factor float32) {
	for i, row := range rowIndices {
		out := dst[i*stride:][:(cols+Lanes-1)&-Lanes]
		ScaleVector(out, src[(int(row)-firstRow)*srcStride:][:cols], factor)
		clear(out[cols:])
	}
}

// ScatterGradient sets row rowIndices[i] of dst to factor·g, where g = weights[i]·(z_i − center) − sums_i.
// It returns Σ ‖g‖² and Σ ‖weightL1Norms[i]·(z_i − center)‖².
func ScatterGradient(dst []float32, dstStride int, rowIndices []int32, sums, z []float32, stride int, center, weights, weightL1Norms []float32, cols int, factor float32) (gSquare, zSquare float32) {
	for i, row := range rowIndices {
		out := dst[int(row)*dstStride:][:cols]
		for k := range out {
			offset := z[i*stride+k] - center[k]
			g, weighted := weights[i]*offset-sums[i*stride+k], weightL1Norms[i]*offset
			out[k] = factor * g
			gSquare += g * g
			zSquare += weighted * weighted
		}
	}
	return gSquare, zSquare
}

// PrefetchBytes does nothing, since Go has no portable prefetch instruction.
func PrefetchBytes([]uint8) {}
