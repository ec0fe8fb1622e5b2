package main

import (
	"math"

	simd "github.com/tphakala/simd/f32"
	"github.com/viterin/vek/vek32"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/hinge/hinge/kernels"
)

// newGoDistancePeers returns the Go libraries' implementations of the Euclidean distance matrix of a and b.
func (env *environment) newGoDistancePeers(dst, a, b kernels.Matrix, getOutput func() []float64) []implementation {
	// The rows of b are processed in blocks that fit the L1 cache.
	iterateBlocks := func(processBlock func(out, row []float32, block kernels.Matrix)) func() {
		blockRows := max(4096/b.Cols, 8)
		return func() {
			for blockStart := 0; blockStart < b.Rows; blockStart += blockRows {
				block := b.Slice(blockStart, min(blockStart+blockRows, b.Rows))
				for i := range a.Rows {
					processBlock(dst.Data[i*dst.Stride+blockStart:][:block.Rows], a.Data[i*a.Stride:][:a.Cols], block)
				}
			}
		}
	}
	iteratePairs := func(distance func(x, y []float32) float32) func() {
		return iterateBlocks(func(out, row []float32, block kernels.Matrix) {
			for j := range out {
				out[j] = distance(row, block.Data[j*block.Stride:][:len(row)])
			}
		})
	}
	squaredNorms := make([]float32, b.Rows)
	convertProducts := func(multiply func()) func() {
		return func() {
			multiply()
			for j := range squaredNorms {
				squaredNorms[j] = simd.SumOfSquares(b.Row(j))
			}
			for i := range a.Rows {
				row := dst.Row(i)
				simd.Affine(row, row, -2, simd.SumOfSquares(a.Row(i)))
				simd.Add(row, row, squaredNorms)
				simd.Abs(row, row)
				simd.Sqrt(row, row)
			}
		}
	}
	// Transposing b is not timed.
	transposed := kernels.Matrix{Rows: b.Cols, Cols: b.Rows, Stride: b.Rows}
	transposed.Data = generateSlice(len(b.Data), func(i int) float32 { return b.Data[i%b.Rows*b.Stride+i/b.Rows] })
	newGemmCall := func(transpose blas.Transpose, b kernels.Matrix) func() {
		return func() {
			blas32.Gemm(blas.NoTrans, transpose, 1, blas32.General(a), blas32.General(b), 0, blas32.General(dst))
		}
	}
	computeBatchedDots := iterateBlocks(func(out, row []float32, block kernels.Matrix) {
		simd.DotProductStrided(out, block.Data, row, block.Rows, block.Cols, block.Stride)
	})
	return []implementation{
		env.newGoImplementation("vek Distance", iteratePairs(vek32.Distance), getOutput),
		env.newGoImplementation("vek MatMul", convertProducts(func() { vek32.MatMul_Into(dst.Data, a.Data, transposed.Data, a.Cols) }), getOutput),
		env.newGoImplementation("simd EuclideanDistance", iteratePairs(simd.EuclideanDistance), getOutput),
		env.newGoImplementation("simd DotProductStrided", convertProducts(computeBatchedDots), getOutput),
		env.newGoImplementation("gonum Gemm", convertProducts(newGemmCall(blas.Trans, b)), getOutput),
		env.newGoImplementation("gonum Gemm alone", newGemmCall(blas.Trans, b), nil),
		env.newGoImplementation("gonum Gemm alone, b transposed beforehand", newGemmCall(blas.NoTrans, transposed), nil),
	}
}

// newGoLogSumExpPeers returns log-sum-exp implementations composed of the Go libraries' vector operations.
func (env *environment) newGoLogSumExpPeers(x []float32) []implementation {
	scratch := make([]float32, len(x))
	var value float64
	getOutput := func() []float64 { return []float64{value} }
	return []implementation{
		env.newGoImplementation("vek", func() {
			maxValue := vek32.Max(x)
			vek32.Exp_Inplace(vek32.SubNumber_Into(scratch, x, maxValue))
			value = float64(maxValue) + math.Log(float64(vek32.Sum(scratch)))
		}, getOutput),
		env.newGoImplementation("simd", func() {
			maxValue := simd.Max(x)
			simd.AddScalar(scratch, x, -maxValue)
			simd.ExpInPlace(scratch)
			value = float64(maxValue) + math.Log(float64(simd.Sum(scratch)))
		}, getOutput),
	}
}
