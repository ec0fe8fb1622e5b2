// Package preprocess fits transformations of features to a sample of rows: robust column scaling by median and quartile, min-max scaling,
// and principal components by subspace iteration (block power iteration).
package preprocess

import (
	"context"
	"math/rand/v2"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/internal/tile"
	"github.com/hinge/hinge/internal/vector"
)

// IterateSubspace rotates the rows of basis, which must be linearly independent, towards the leading eigenvectors of
// C = rowsᵀ·rows, roughly in descending order. They are the principal components if the caller has centred rows.
// It iterates with C + shift·trace(C)·I, which keeps basis at full rank where C is singular. The result is orthonormal to
// within about 2⁻²⁴/shift. The only error is ctx.Err().
func IterateSubspace(ctx context.Context, basis, rows matrix.Matrix, shift float64) error {
	const iterationCount = 3
	var multiplier tile.Multiplier
	gain := 1 / max(shift*ComputeMeanSquaredNorm(rows)*float64(rows.Rows), 0x1p-200) // the floor keeps products finite
	products := new(matrix.Buffer).Matrix(basis.Rows, rows.Rows)
	for range iterationCount {
		multiplier.MultiplyTransposed(products, tile.NoTrans(basis), rows, false)
		for i := range products.Rows {
			vector.ScaleRow(products.Row(i), products.Row(i), gain)
		}
		multiplier.Multiply(basis, tile.NoTrans(products), rows, true)
		if err := OrthonormalizeRows(ctx, basis); err != nil {
			return err
		}
	}
	return nil
}

// OrthonormalizeRows applies modified Gram–Schmidt to the rows of m. The only error is ctx.Err().
func OrthonormalizeRows(ctx context.Context, m matrix.Matrix) error {
	var scanner pairwise.RowScanner
	products := make([]float64, m.Rows)
	for i := 0; i < m.Rows && ctx.Err() == nil; i++ {
		// Each finished row is subtracted from all the later ones, whose products with it are independent.
		row, laterRows := m.Row(i), m.Slice(i+1, m.Rows)
		vector.NormalizeRow(row)
		scanner.ComputeSums64(ctx, products, row, laterRows, pairwise.SumProducts)
		for k := range laterRows.Rows {
			vector.AddScaled(laterRows.Row(k), row, float32(-products[k]))
		}
	}
	return ctx.Err()
}

// FillGaussian fills m with standard normal values, and returns it.
func FillGaussian(m matrix.Matrix, rng *rand.Rand) matrix.Matrix {
	for i := range m.Rows {
		row := m.Row(i)
		for j := range row {
			row[j] = float32(rng.NormFloat64())
		}
	}
	return m
}

// ComputeMeanSquaredNorm returns the mean of the squared L2 norms of the rows of m.
func ComputeMeanSquaredNorm(m matrix.Matrix) (sum float64) {
	squaredNorms := make([]float64, m.Rows)
	if m.Rows > 0 {
		new(pairwise.RowScanner).ComputeSums64(context.Background(), squaredNorms, m.Row(0), m, pairwise.SumSquares)
	}
	for _, squaredNorm := range squaredNorms {
		sum += squaredNorm
	}
	return sum / float64(m.Rows)
}
