package generic

import "math"

// The height and width of the register tile.
const (
	StripRows  = 6
	PanelWidth = Lanes
)

// storeTileRow writes the first min(Lanes, cols) sums to c, or adds them to c if accumulate is set.
func storeTileRow(c []float32, sums *[Lanes]float32, cols int, accumulate bool) {
	for j, sum := range sums[:min(Lanes, cols)] {
		if accumulate {
			sum += c[j]
		}
		c[j] = sum
	}
}

// MultiplyStrip multiplies a strip of a by panels of b.
func MultiplyStrip(c []float32, cStride int, a []float32, aStride, aStep int, b []float32, bStride, panelStride, rows, cols, depth int, accumulate bool) {
	getRow := func(i int) []float32 { return a[min(i, rows-1)*aStride:][:(depth-1)*aStep+1] }
	for i := 0; i < rows; i += 3 {
		x, y, z := getRow(i), getRow(i+1), getRow(i+2)
		for j := 0; j < cols; j += PanelWidth {
			var sums [3][Lanes]float32
			for l := 0; l < Lanes; l += 2 {
				pair := b[j/PanelWidth*panelStride+l:][:(depth-1)*bStride+2]
				sums[0][l], sums[0][l+1], sums[1][l], sums[1][l+1], sums[2][l], sums[2][l+1] = multiplyBlock3x2(x, y, z, aStep, pair, bStride)
			}
			for r := range min(3, rows-i) {
				storeTileRow(c[(i+r)*cStride+j:], &sums[r], cols-j, accumulate)
			}
		}
	}
}

// multiplyBlock3x2 multiplies three rows by two columns. The compiler schedules all multiplications before the additions,
// so this is the largest block that fits in amd64's registers.
func multiplyBlock3x2(x, y, z []float32, step int, b []float32, stride int) (x0, x1, y0, y1, z0, z1 float32) {
	y, z = y[:len(x)], z[:len(x)]
	left, right := b[:len(b)-1], b[1:]
	right = right[:len(left)]
	// Unsigned indices that the loop condition tests need no bounds check.
	for aIndex, bIndex := uint(0), uint(0); aIndex < uint(len(x)) && bIndex < uint(len(left)); aIndex, bIndex = aIndex+uint(step), bIndex+uint(stride) {
		p, q := left[bIndex], right[bIndex]
		x0, x1, y0, y1, z0, z1 = x0+x[aIndex]*p, x1+x[aIndex]*q, y0+y[aIndex]*p, y1+y[aIndex]*q, z0+z[aIndex]*p, z1+z[aIndex]*q
	}
	return
}

// ComputeDistanceStrip sums squared differences between a strip of a and panels of b.
func ComputeDistanceStrip(c []float32, cStride int, a []float32, aStride int, b []float32, panelStride, rows, cols, depth int, accumulate, takeSqrt bool) {
	for j := 0; j < cols; j += PanelWidth {
		panel := b[j/PanelWidth*panelStride:]
		for i := range rows {
			sums := sumSquaredDifferences(a[i*aStride:][:depth], panel)
			storeTileRow(c[i*cStride+j:], &sums, cols-j, accumulate)
		}
	}
	for i := 0; takeSqrt && i < rows; i++ {
		row := c[i*cStride:][:cols]
		for j, v := range row {
			row[j] = computeSqrt(v)
		}
	}
}

func sumSquaredDifferences(a, panel []float32) [Lanes]float32 {
	var s0, s1, s2, s3 float32
	for k, x := range a {
		row := panel[k*Lanes : k*Lanes+Lanes : k*Lanes+Lanes]
		d0, d1, d2, d3 := x-row[0], x-row[1], x-row[2], x-row[3]
		s0, s1, s2, s3 = s0+d0*d0, s1+d1*d1, s2+d2*d2, s3+d3*d3
	}
	return [Lanes]float32{s0, s1, s2, s3}
}

// SumWeightedDifferenceStrip sets c(i, j) = Σ_k a(i, k)·(b(k, j) − origin(i, j)) for one panel of b.
func SumWeightedDifferenceStrip(c []float32, cStride int, a []float32, aStride, aStep int, b []float32, bStride int, origin []float32, originStride, rows, cols, depth int, accumulate bool) {
	for i := range rows {
		originRow := [Lanes]float32(origin[i*originStride:])
		var s0, s1, s2, s3 float32
		for k := range depth {
			w, row := a[i*aStride+k*aStep], b[k*bStride:][:Lanes]
			s0, s1 = s0+w*(row[0]-originRow[0]), s1+w*(row[1]-originRow[1])
			s2, s3 = s2+w*(row[2]-originRow[2]), s3+w*(row[3]-originRow[3])
		}
		storeTileRow(c[i*cStride:], &[Lanes]float32{s0, s1, s2, s3}, cols, accumulate)
	}
}

func computeSqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// PackPanel copies up to PanelWidth columns of b, minus origin, to dst, and zero-pads each row.
func PackPanel(dst, b []float32, bStride int, origin []float32, rows, cols int) {
	for k := range rows {
		row := dst[k*PanelWidth:][:PanelWidth]
		for j, v := range b[k*bStride:][:cols] {
			row[j] = v - origin[j]
		}
		clear(row[cols:])
	}
}
