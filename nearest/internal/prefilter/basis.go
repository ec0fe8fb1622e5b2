package prefilter

import (
	"context"
	"math"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/internal/preprocess"
	"github.com/hinge/hinge/internal/vector"
)

// findPrincipalDirections returns count orthonormal directions of high variance for the centred rows y, roughly in
// descending order. Any orthonormal basis gives a valid bound, so an approximation suffices. y must have at least count rows and columns.
func findPrincipalDirections(ctx context.Context, y matrix.Matrix, count int) matrix.Matrix {
	const shift, sampleWeight = 0x1p-20, 0x1p12
	// Rows of y converge faster than random directions. Adding a small multiple of axis i makes them linearly independent.
	basis := matrix.New(count, y.Cols)
	for i := range count {
		row := y.Row(i * (y.Rows / count))
		basis.Row(i)[i] = 1
		vector.AddScaled(basis.Row(i), row, float32(sampleWeight/max(math.Sqrt(computeSquaredNorm(row)), 0x1p-100)))
	}
	// These fail only on cancellation, which the caller checks. The last call reorthogonalises to float32 precision.
	_ = preprocess.OrthonormalizeRows(ctx, basis)
	_ = preprocess.IterateSubspace(ctx, basis, y, shift)
	_ = preprocess.OrthonormalizeRows(ctx, basis)
	return basis
}

// boundOrthogonalityError returns an upper bound on ‖basis·basisᵀ − I‖, and so on the distance to an orthonormal basis.
func boundOrthogonalityError(basis matrix.Matrix) float64 {
	var scanner pairwise.RowScanner
	products, sum := make([]float64, basis.Rows), 0.0
	for i := range basis.Rows {
		scanner.ComputeSums64(context.Background(), products, basis.Row(i), basis.Slice(0, i+1), pairwise.SumProducts)
		products[i]--
		for _, p := range products[:i+1] {
			sum += 2 * p * p
		}
	}
	return math.Sqrt(sum) + 0x1p-30
}
