package lifted

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/internal/vector"
)

const (
	// minUnitValue is the magnitude below which the normalisation kernel flushes to 0, so that no squared difference underflows.
	minUnitValue = 0x1p-38
	// maxUnitScale is the largest Scale at which that flush affects no distance.
	maxUnitScale = 1 << 12
)

// normalizer is the scratch for L2-normalising rows.
type normalizer struct {
	norms []float64 // of the original rows, by row index
	// origin is a point near the unit vectors, and unit is a buffer for one of them.
	origin, unit []float32
	sorted       []int32
}

// loadUnitRows normalises the rows into r.z. It subtracts origin before rounding to float32, which preserves the differences
// between nearly parallel rows.
func (r *workingRows) loadUnitRows(ctx context.Context, in *Input, pairs *pairIndex) error {
	if err := r.computeNorms(ctx, in); err != nil {
		return err
	}
	n, cols := r.z.Rows, in.Z.Cols
	r.origin, r.unit = resizeZeroed(r.origin, cols), matrix.Resize(r.unit, cols)
	samples := min(n, centerSamples)
	for s := range samples {
		vector.AddScaled(r.origin, r.computeUnitVector(in, int(pairs.source[s*(n/samples)])), 1/float32(samples))
	}
	err := forEachChunk(ctx, n, cols, func(from, to int) {
		for position := from; position < to; position++ {
			row := int(pairs.source[position])
			power, high, low := splitFactor(r.getInverseNorm(row))
			for k, x := 0, in.getRow(row); k < cols; k += maxChunkCols {
				asm.NormalizeAndCenter(r.z.DataAt(position, k), x[k:min(k+maxChunkCols, cols)], r.origin[k:], power, high, low)
			}
		}
	})
	r.needsFloat64 = err == nil && r.hasCollapsedRows(in, pairs)
	return err
}

func (r *workingRows) computeNorms(ctx context.Context, in *Input) error {
	r.norms = resizeZeroed(r.norms, in.Z.Rows+in.Bank.Rows)
	for part, m := range [2]matrix.Matrix{in.Z, in.Bank} {
		if m.Rows > 0 && m.Cols > 0 {
			r.scanner.ComputeSums64(ctx, r.norms[part*in.Z.Rows:], m.Row(0), m, pairwise.SumSquares)
		}
	}
	for i, square := range r.norms {
		if !matrix.IsFinite(square) {
			return in.locateNonFinite()
		}
		r.norms[i] = math.Sqrt(square)
	}
	return ctx.Err()
}

// splitFactor represents factor as power·(high + low), where all three are float32 values with full precision.
func splitFactor(factor float64) (power, high, low float32) {
	power = 1
	if factor > 0x1p60 {
		power, factor = 0x1p80, factor*0x1p-80
	} else if factor < 0x1p-60 {
		power, factor = 0x1p-70, factor*0x1p70
	}
	return power, float32(factor), float32(factor - float64(float32(factor)))
}

// getInverseNorm returns 1/‖row‖, or 0 for a zero row, which stays zero and gets no gradient.
func (u *normalizer) getInverseNorm(row int) float64 {
	if u.norms[row] == 0 {
		return 0
	}
	return 1 / u.norms[row]
}

// computeUnitVector returns the normalised row. The result is valid until the next call.
func (u *normalizer) computeUnitVector(in *Input, row int) []float32 {
	vector.ScaleRow(u.unit, in.getRow(row), u.getInverseNorm(row))
	return u.unit
}

// findMinNorm returns the minimum non-zero norm among the first rowCount rows, or 0 if all are zero.
func (u *normalizer) findMinNorm(rowCount int) (minNorm float64) {
	for _, norm := range u.norms[:rowCount] {
		if norm > 0 && (norm < minNorm || minNorm == 0) {
			minNorm = norm
		}
	}
	return minNorm
}

// hasCollapsedRows reports whether rounding to float32 made two unit vectors equal although their directions differ.
func (r *workingRows) hasCollapsedRows(in *Input, pairs *pairIndex) bool {
	r.sorted = matrix.Resize(r.sorted, r.z.Rows)
	for position := range r.sorted {
		r.sorted[position] = int32(position)
	}
	z, stride := r.z.Data, r.z.Stride
	compareRows := func(a, b int32) int {
		if first := cmp.Compare(z[int(a)*stride], z[int(b)*stride]); first != 0 {
			return first
		}
		return slices.Compare(r.z.Row(int(a)), r.z.Row(int(b)))
	}
	slices.SortFunc(r.sorted, compareRows)
	for k := 1; k < len(r.sorted); k++ {
		if a, b := r.sorted[k-1], r.sorted[k]; compareRows(a, b) == 0 && !r.haveSameDirection(in, int(pairs.source[a]), int(pairs.source[b])) {
			return true
		}
	}
	return false
}

// haveSameDirection compares rows a and b in float64. Its tolerance is far below unitDistanceEpsilon, because the caller compares
// only adjacent rows, and their differences can accumulate.
func (u *normalizer) haveSameDirection(in *Input, a, b int) bool {
	var square float64
	other, inverse, otherInverse := in.getRow(b), u.getInverseNorm(a), u.getInverseNorm(b)
	for k, v := range in.getRow(a) {
		difference := float64(v)*inverse - float64(other[k])*otherInverse
		square += difference * difference
	}
	return math.Sqrt(square) < unitDistanceEpsilon/1000
}

// backpropagateNormalization converts g, the gradient for a row's unit vector, to factor times the gradient for the row itself.
// It returns the squared norms of the components of g that are orthogonal (tangential) and parallel (radial) to the row.
func (u *normalizer) backpropagateNormalization(g []float32, in *Input, row int, factor float64) (tangential, radial float64) {
	if len(g) == 1 { // there is no tangential component, and a tiny row would amplify the rounding error
		g[0] = 0
		return 0, 0
	}
	unit := u.computeUnitVector(in, row)
	radial = float64(pairwise.ComputeDistance(g, unit, pairwise.Dot))
	vector.AddScaled(g, unit, float32(-radial))
	tangential = float64(pairwise.ComputeDistance(g, g, pairwise.Dot))
	vector.ScaleRow(g, g, factor*u.getInverseNorm(row))
	return tangential, radial * radial
}
