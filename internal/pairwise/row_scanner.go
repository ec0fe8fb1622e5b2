package pairwise

import (
	"context"
	"math"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
)

const (
	maxBatchRows = 256
	rowGroupSize = 4 // the row kernels write this many results at a time
	// maxLaneTerms is the number of terms that a float32 lane sums before the total is carried in float64.
	maxLaneTerms = 64
	// minSafeSum is the smallest magnitude of a float32 sum in which the terms lost to underflow are negligible.
	minSafeSum = 0x1p-80
	// maxSafeSum is far enough below overflow that a dot product is finite whenever both squared norms are safe.
	maxSafeSum = 0x1p120
)

// RowScanner computes the distances from one query to rows in place, without packing. It computes in float32, and recomputes
// in float64 where a sum is outside [minSafeSum, maxSafeSum]. The zero value is ready to use.
type RowScanner struct {
	sums, squaredNorms, results [maxBatchRows]float32
	sums64, squaredNorms64      [maxBatchRows]float64
	partialSums                 [maxBatchRows]float64
	widened                     matrix.Buffer
}

// ChooseBatchRows returns how many rows of length depth a RowScanner processes at a time. In a call with at most that many rows,
// each distance depends bitwise only on its two rows.
func ChooseBatchRows(depth int) int {
	return min(max(matrix.MaxValuesPerCall/max(depth, 1)&-rowGroupSize, rowGroupSize), maxBatchRows)
}

// ComputeDistances sets dst[j·dstStride] to the distance from q to row j of b. q must not be empty.
func (s *RowScanner) ComputeDistances(ctx context.Context, dst []float32, dstStride int, q []float32, b matrix.Matrix, metric Metric) error {
	batch := ChooseBatchRows(len(q))
	query := rowQuery{values: q, metric: metric}
	s.computeQueryNorm(ctx, &query)
	// If most of a batch was unsafe in float32, the next batch probably is too, and goes directly to float64.
	skipFloat32 := false
	for j := 0; j < b.Rows; j += batch {
		rows := matrix.Matrix{Rows: min(batch, b.Rows-j), Cols: b.Cols, Stride: b.Stride, Data: b.DataAt(j, 0)}
		out := s.results[:rows.Rows]
		if dstStride == 1 {
			out = dst[j:][:rows.Rows]
		}
		var unsafeCount int
		if skipFloat32 {
			unsafeCount = s.computeDistances64(ctx, out, &query, rows)
		} else {
			unsafeCount = s.computeDistances32(ctx, out, &query, rows)
		}
		skipFloat32 = 2*unsafeCount > rows.Rows
		for i := 0; i < len(out) && dstStride != 1; i++ {
			dst[(j+i)*dstStride] = out[i]
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// ComputeIndexedDistances sets dst[j] to the distance from q to row indices[j] of b, for 1 to ChooseBatchRows indices. Each result
// has the bits that ComputeDistances gives for that row alone. It returns early once ctx is done.
func (s *RowScanner) ComputeIndexedDistances(ctx context.Context, dst, q []float32, b matrix.Matrix, indices []int32, metric Metric) {
	query := rowQuery{values: q, metric: metric}
	s.computeQueryNorm(ctx, &query)
	query.indices, b.Rows = indices, len(indices)
	s.computeDistances32(ctx, dst[:len(indices)], &query, b)
}

func (s *RowScanner) computeQueryNorm(ctx context.Context, q *rowQuery) {
	if q.metric == Cosine {
		s.computeSums32(ctx, q, matrix.Matrix{Rows: 1, Cols: len(q.values), Stride: len(q.values), Data: q.values})
		q.squaredNorm = s.squaredNorms[0]
	}
}

type rowQuery struct {
	values  []float32
	metric  Metric
	indices []int32 // if not nil, row j starts at indices[j]·Stride
	// For Cosine, the squared norm in each precision, so that a row equal to the query gives exactly 0.
	squaredNorm      float32
	squaredNorm64    float64
	hasSquaredNorm64 bool
}

// isSafeSum reports whether a float32 sum of this magnitude is unaffected by overflow and underflow.
func isSafeSum(sum float64) bool { return math.Abs(sum) >= minSafeSum && math.Abs(sum) <= maxSafeSum }

// computeDistances32 fills out in float32, and returns the number of rows that it had to recompute in float64.
func (s *RowScanner) computeDistances32(ctx context.Context, out []float32, q *rowQuery, rows matrix.Matrix) (unsafeCount int) {
	s.computeSums32(ctx, q, rows)
	checkedSums := s.sums[:len(out)]
	if q.metric == Cosine {
		if !isSafeSum32(q.squaredNorm) {
			return s.recomputeRows(ctx, out, q, rows, func(int) bool { return true })
		}
		checkedSums = s.squaredNorms[:len(out)]
	}
	minBits, maxBits := asm.FinalizeDistances(out, checkedSums, q.metric == Euclidean)
	if q.metric == Cosine {
		for j := range out {
			out[j] = computeCosineDistance(float64(s.sums[j]), float64(q.squaredNorm)*float64(s.squaredNorms[j]))
		}
	}
	if minBits >= math.Float32bits(minSafeSum) && maxBits <= math.Float32bits(maxSafeSum) {
		return 0
	}
	return s.recomputeRows(ctx, out, q, rows, func(j int) bool { return !isSafeSum32(checkedSums[j]) })
}

// recomputeRows recomputes in float64 the rows j for which needsRecompute(j) is true, and returns their count.
func (s *RowScanner) recomputeRows(ctx context.Context, out []float32, q *rowQuery, rows matrix.Matrix, needsRecompute func(j int) bool) (count int) {
	for j := 0; j < len(out); j++ {
		from := j
		for j < len(out) && needsRecompute(j) {
			j++
		}
		count += j - from
		if q.indices != nil {
			for ; from < j; from++ {
				row := matrix.Matrix{Rows: 1, Cols: rows.Cols, Stride: rows.Stride, Data: rows.DataAt(int(q.indices[from]), 0)}
				s.computeDistances64(ctx, out[from:from+1], q, row)
			}
		} else if j > from {
			s.computeDistances64(ctx, out[from:j], q, rows.Slice(from, j))
		}
	}
	return count
}

// RecomputeUnderflows corrects out, the distances from q to the rows of b, which were computed on values multiplied by scale.
// It recomputes in float64 those whose scaled sum was below minSafeSum, and those that are NaN, which results from Inf times a
// value that scaling flushed to 0. metric must not be Cosine.
func (s *RowScanner) RecomputeUnderflows(ctx context.Context, out, q []float32, b matrix.Matrix, metric Metric, scale float32) {
	threshold := minSafeSum / (float64(scale) * float64(scale))
	if metric == Euclidean {
		threshold = math.Sqrt(threshold)
	}
	for j := 0; j < len(out) && ctx.Err() == nil; j += maxBatchRows {
		batch := out[j:min(j+maxBatchRows, len(out))]
		minBits, maxBits := asm.FinalizeDistances(s.results[:], batch, false)
		if float64(math.Float32frombits(minBits)) >= threshold && maxBits <= matrix.InfinityBits {
			continue
		}
		s.recomputeRows(ctx, batch, &rowQuery{values: q, metric: metric}, b.Slice(j, j+len(batch)), func(j int) bool {
			return !(math.Abs(float64(batch[j])) >= threshold)
		})
	}
}

func (s *RowScanner) computeSums32(ctx context.Context, q *rowQuery, rows matrix.Matrix) {
	chunkDepth := maxLaneTerms * asm.Lanes()
	for k := 0; k < len(q.values); k += chunkDepth {
		chunk, data := q.values[k:min(k+chunkDepth, len(q.values))], rows.Data[k:]
		switch indexed := q.indices != nil; {
		case indexed && q.metric == Cosine:
			asm.ComputeIndexedDotsAndSquaredNorms(s.sums[:], s.squaredNorms[:], chunk, data, rows.Stride, q.indices)
		case indexed && q.metric == Dot:
			asm.ComputeIndexedDots(s.sums[:], chunk, data, rows.Stride, q.indices)
		case indexed:
			asm.ComputeIndexedSquaredDistances(s.sums[:], chunk, data, rows.Stride, q.indices)
		case q.metric == Cosine:
			asm.ComputeRowDotsAndSquaredNorms(s.sums[:], s.squaredNorms[:], chunk, data, rows.Stride, rows.Rows)
		case q.metric == Dot:
			asm.ComputeRowDots(s.sums[:], chunk, data, rows.Stride, rows.Rows)
		default:
			asm.ComputeRowSquaredDistances(s.sums[:], chunk, data, rows.Stride, rows.Rows)
		}
		if len(chunk) == len(q.values) || ctx.Err() != nil {
			return
		}
		accumulateSums(s.sums64[:rows.Rows], s.sums[:], k == 0)
		if q.metric == Cosine {
			accumulateSums(s.squaredNorms64[:rows.Rows], s.squaredNorms[:], k == 0)
		}
	}
}

// accumulateSums adds one chunk's sums to totals, and replaces the sums by the running totals.
func accumulateSums(totals []float64, sums []float32, isFirst bool) {
	if isFirst {
		clear(totals)
	}
	for j := range totals {
		totals[j] += float64(sums[j])
		sums[j] = float32(totals[j])
	}
}

// computeDistances64 fills out in float64, and returns the number of rows whose sum would have been unsafe in float32.
func (s *RowScanner) computeDistances64(ctx context.Context, out []float32, q *rowQuery, rows matrix.Matrix) (unsafeCount int) {
	sums := s.sums64[:len(out)]
	checkedSums := sums
	switch q.metric {
	case Cosine:
		if !q.hasSquaredNorm64 {
			s.ComputeSums64(ctx, sums, q.values, matrix.Matrix{Rows: 1, Cols: len(q.values), Stride: len(q.values), Data: q.values}, SumSquares)
			q.squaredNorm64, q.hasSquaredNorm64 = sums[0], true
		}
		checkedSums = s.squaredNorms64[:len(out)]
		s.ComputeSums64(ctx, checkedSums, q.values, rows, SumSquares)
		s.ComputeSums64(ctx, sums, q.values, rows, SumProducts)
	case Dot:
		s.ComputeSums64(ctx, sums, q.values, rows, SumProducts)
	default:
		s.ComputeSums64(ctx, sums, q.values, rows, SumSquaredDifferences)
	}
	for j, sum := range sums {
		switch q.metric {
		case Cosine:
			out[j] = computeCosineDistance(sum, q.squaredNorm64*checkedSums[j])
		case Euclidean:
			out[j] = float32(math.Sqrt(sum))
		default:
			out[j] = float32(sum)
		}
		if !isSafeSum(checkedSums[j]) {
			unsafeCount++
		}
	}
	return unsafeCount
}

func computeCosineDistance(dot, squaredNormProduct float64) float32 {
	if squaredNormProduct == 0 {
		return 1
	}
	distance := float32(1 - dot/math.Sqrt(squaredNormProduct))
	if distance < 0 {
		return 0
	}
	if distance > 2 {
		return 2
	}
	return distance
}

// SumKind selects the terms that ComputeSums64 adds.
type SumKind int

// The kinds of sum, for a value q of the query and the corresponding value x of a row.
const (
	SumSquaredDifferences SumKind = iota // (q − x)²
	SumProducts                          // q·x
	SumSquares                           // x²
)

// ComputeSums64 sets dst[j] to the float64 sum of the given kind over row j. It returns early once ctx is done.
func (s *RowScanner) ComputeSums64(ctx context.Context, dst []float64, q []float32, rows matrix.Matrix, kind SumKind) {
	const chunkDepth = matrix.MaxValuesPerCall / rowGroupSize
	batch := ChooseBatchRows(len(q))
	clear(dst[:rows.Rows])
	for j := 0; j < rows.Rows; j += batch {
		count := min(batch, rows.Rows-j)
		for k := 0; k < len(q) && ctx.Err() == nil; k += chunkDepth {
			chunk, data := q[k:min(k+chunkDepth, len(q))], rows.Data[j*rows.Stride+k:]
			kind.sumRows(s.partialSums[:], chunk, data, rows.Stride, count)
			for i, sum := range s.partialSums[:count] {
				dst[j+i] += sum
			}
		}
	}
}

func (kind SumKind) sumRows(dst []float64, q, b []float32, stride, rows int) {
	switch kind {
	case SumSquaredDifferences:
		asm.ComputeRowSquaredDistances64(dst, q, b, stride, rows)
	case SumProducts:
		asm.ComputeRowDots64(dst, q, b, stride, rows)
	case SumSquares:
		asm.ComputeRowSquaredNorms64(dst, q, b, stride, rows)
	}
}
