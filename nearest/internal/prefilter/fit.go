package prefilter

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/internal/preprocess"
	"github.com/hinge/hinge/internal/tile"
	"github.com/hinge/hinge/internal/vector"
)

const (
	// CentroidSampleRows is the sample size for estimating a centroid, and for IsSuitableFor.
	CentroidSampleRows = 256
	// A single int8 level is fastest below these sizes: fewer values fit in cache, and in shorter rows the terms dominate.
	minCascadeValues, minCascadeCols = 2 << 20, 64
	// A basis with a larger orthogonality error is discarded.
	maxOrthogonalityError = 0x1p-10
)

// pcaLevelWords lists the candidate sizes of a PCA level, in words. With 13, 29 or 61, a record fills whole cache lines.
var pcaLevelWords = []int{4, 6, 9, 13, 20, 29, 45, 61}

// CountSampleRows returns the sample size that Fit needs for a gallery of rows × cols.
func CountSampleRows(rows, cols int) int {
	const maxRows, maxValues = 8192, 4 << 20
	if cols < minCascadeCols || rows < minCascadeValues/cols {
		return min(rows, CentroidSampleRows)
	}
	return max(min(rows/8, maxRows, maxValues/cols), CentroidSampleRows+1)
}

// Fit trains the Quantizer with the lowest estimated search cost for totalRows rows, of which sample holds CountSampleRows
// that are evenly spaced. Once ctx is done it returns early, with a Quantizer that is valid but may be slow.
func Fit(ctx context.Context, sample matrix.Matrix, metric pairwise.Metric, totalRows int) *Quantizer {
	qz := &Quantizer{format: getActiveFormat(), metric: metric}
	y := centerSample(sample, metric, nil)
	qz.negatedCentroid = computeMeanRow(y, -1)
	if sample.Rows <= CentroidSampleRows || y.Rows <= CentroidSampleRows {
		return qz.withLevels(newInt8Level(sample.Cols))
	}
	for i := range y.Rows {
		vector.AddScaled(y.Row(i), qz.negatedCentroid, 1)
	}
	// The even rows train the basis, and the odd rows validate it.
	candidates := []level{newInt4Level(y.Cols), newInt8Level(y.Cols)}
	qz.fitBasis(ctx, selectAlternateRows(y, 0), selectAlternateRows(y, 1))
	if ctx.Err() != nil {
		return qz.withLevels(newInt8Level(sample.Cols))
	}
	for _, words := range pcaLevelWords {
		if l := (level{words: words, pca: true}); l.componentCount() <= qz.basis.Rows {
			candidates = append(candidates, l)
		}
	}
	plan := selectCheapestPlan(qz.measurePassRates(ctx, candidates, sample, totalRows), y.Cols, totalRows)
	if plan[0].pca {
		qz.residualFraction = computeMeanSquaredResidual(selectAlternateRows(y, 1), qz.basis.Slice(0, plan[0].componentCount())) /
			preprocess.ComputeMeanSquaredNorm(selectAlternateRows(y, 1))
	}
	return qz.withLevels(plan...)
}

// IsSuitableFor reports whether qz is about as effective for rows like sample as a Quantizer fitted to them.
func (qz *Quantizer) IsSuitableFor(sample matrix.Matrix) bool {
	y := centerSample(sample, qz.metric, qz.negatedCentroid)
	if y.Rows == 0 {
		return true
	}
	secondMoment := preprocess.ComputeMeanSquaredNorm(y)
	variance := secondMoment - computeSquaredNorm(computeMeanRow(y, 1))
	if first := qz.levels[0]; first.pca &&
		computeMeanSquaredResidual(y, qz.basis.Slice(0, first.componentCount())) > (1.3*qz.residualFraction+0.02)*variance {
		return false
	}
	return secondMoment <= 1.5*variance+0x1p-30*qz.centroidNorm*qz.centroidNorm
}

// centerSample applies centerRows to sample, and drops the rows that cannot be quantized.
func centerSample(sample matrix.Matrix, metric pairwise.Metric, shift []float32) matrix.Matrix {
	var c Encoder
	y, keptCount := matrix.New(sample.Rows, sample.Cols), 0
	for from := 0; from < sample.Rows; from += MarkBits {
		c.centerRows(sample.Slice(from, min(from+MarkBits, sample.Rows)), metric, shift)
		for i := range c.centered.Rows {
			if row := c.centered.Row(i); computeSquaredNorm(row) <= maxMagnitude*maxMagnitude {
				copy(y.Row(keptCount), row)
				keptCount++
			}
		}
	}
	return y.Slice(0, keptCount)
}

// selectAlternateRows returns a view of rows first, first + 2, and so on.
func selectAlternateRows(m matrix.Matrix, first int) matrix.Matrix {
	return matrix.Matrix{Rows: (m.Rows + 1 - first) / 2, Cols: m.Cols, Stride: 2 * m.Stride, Data: m.Data[first*m.Stride:]}
}

// computeMeanRow returns the mean of the rows of y, times factor.
func computeMeanRow(y matrix.Matrix, factor float64) []float32 {
	sums, result := make([]float64, y.Cols), make([]float32, y.Cols)
	for i := range y.Rows {
		vector.AddScaled64(sums, y.Row(i), factor/float64(y.Rows))
	}
	for k, sum := range sums {
		result[k] = float32(sum)
	}
	return result
}

// computeMeanSquaredResidual returns the mean squared norm of the part of y's rows that is orthogonal to basis.
func computeMeanSquaredResidual(y, basis matrix.Matrix) float64 {
	projected := matrix.New(y.Rows, basis.Rows)
	new(tile.Multiplier).MultiplyTransposed(projected, tile.NoTrans(y), basis, false)
	return preprocess.ComputeMeanSquaredNorm(y) - preprocess.ComputeMeanSquaredNorm(projected)
}

// fitBasis sets qz.basis to the principal directions of y. It leaves the basis empty if the first probeComponents directions
// explain less than twice the variance of heldOut that they would for isotropic data.
func (qz *Quantizer) fitBasis(ctx context.Context, y, heldOut matrix.Matrix) {
	const probeComponents = 8
	variance := preprocess.ComputeMeanSquaredNorm(heldOut)
	if variance < minStep ||
		1-computeMeanSquaredResidual(heldOut, findPrincipalDirections(ctx, y, probeComponents))/variance < 2*probeComponents/float64(y.Cols) {
		return
	}
	count := 0
	for _, words := range pcaLevelWords {
		if 4*words <= min(y.Cols/2, y.Rows/2) {
			count = 4*words - 1
		}
	}
	basis := findPrincipalDirections(ctx, y, count)
	if orthogonalityError := boundOrthogonalityError(basis); orthogonalityError <= maxOrthogonalityError {
		qz.basis, qz.orthogonalityError = basis, orthogonalityError
	}
}

// levelTrial holds the fraction of rows that pass a candidate level.
type levelTrial struct {
	level
	passRate float64
}

// measurePassRates searches some rows of sample with others as queries, at each level. Each query's threshold estimates
// that of a 10-nearest-neighbour search among totalRows rows.
func (qz *Quantizer) measurePassRates(ctx context.Context, levels []level, sample matrix.Matrix, totalRows int) []levelTrial {
	const queryCount, maxRows, neighbors = 48, 1024, 10
	odd := selectAlternateRows(sample, 1)
	subsampleRows := func(m matrix.Matrix, count int) matrix.Matrix {
		m.Rows, m.Stride = count, m.Rows/count*m.Stride
		return m
	}
	queries, rows := subsampleRows(odd, queryCount), subsampleRows(odd.Slice(1, odd.Rows), min(odd.Rows-1, maxRows)&-MarkBits)
	costs := matrix.New(queryCount, sample.Rows)
	_ = new(pairwise.Engine).Sweep(ctx, queries, pairwise.NewSource(sample), qz.metric, func(i, j int, band matrix.Matrix) {
		for r := range band.Rows {
			copy(costs.Row(i + r)[j:], band.Row(r))
		}
	})
	sign, rank := float32(1), min(2+neighbors*sample.Rows/totalRows, 32) // rank 1 is the query itself
	if qz.metric == pairwise.Dot {
		sign = -1
	}

	quantizer := qz.withLevels(levels...)
	codes, marks := quantizer.NewCodes(make([]uint32, quantizer.CountWords(rows.Rows)), rows.Rows), make([]uint64, rows.Rows/MarkBits)
	var q Queries
	for from := 0; from < rows.Rows; from += MarkBits {
		codes.EncodeRows(&q.encoder, from, rows.Slice(from, from+MarkBits))
	}
	_ = q.Prepare(context.Background(), quantizer, queries, 0) // fails only on cancellation
	trials := make([]levelTrial, len(levels))
	for n, l := range levels {
		q.LoadBlock(&codes, n, 0, rows.Rows)
		passCount := queryCount * rows.Rows
		for i := range queryCount {
			q.MarkQuery(marks, i, asm.SelectKthGroupMinimum(costs.Row(i), q.minima[:], sign, rank))
			for _, word := range marks {
				passCount -= bits.OnesCount64(word)
			}
		}
		trials[n] = levelTrial{l, float64(passCount) / float64(queryCount*rows.Rows)}
	}
	return trials
}

// selectCheapestPlan returns the cascade for which one query reads the fewest bytes. trials holds int4, int8, and then the PCA
// levels by increasing size. A plan ends with int8, and its earlier levels together take at most half as much memory.
func selectCheapestPlan(trials []levelTrial, cols, totalRows int) []level {
	nibbles, bytes, pcaTrials := trials[0], trials[1], trials[2:]
	plans := [][]levelTrial{{nibbles, bytes}}
	for i, first := range pcaTrials {
		plans = append(plans, []levelTrial{first, bytes})
		for _, second := range pcaTrials[i+1:] {
			if second.recordWords()%matrix.CacheLineFloats == 0 && first.recordWords()+second.recordWords() <= nibbles.recordWords() {
				plans = append(plans, []levelTrial{first, second, bytes})
			}
		}
	}
	estimateCost := func(plan []levelTrial) float64 {
		// A random access costs more than the record's size, and early thresholds pass more rows than the final one.
		const wordsPerRow, wordsPerCandidate, randomAccessFactor, earlyPassFactor = 4, 16, 2, 1.5
		words, passRate := float64(plan[0].recordWords()+wordsPerRow), plan[0].passRate
		for _, t := range plan[1:] {
			words += min(earlyPassFactor*passRate, 1) * (randomAccessFactor*float64(t.recordWords()) + wordsPerCandidate)
			passRate = min(passRate, t.passRate)
		}
		return words + float64(plan[len(plan)-2].componentCount()*cols)/float64(totalRows)
	}
	best := slices.MinFunc(plans, func(a, b []levelTrial) int { return cmp.Compare(estimateCost(a), estimateCost(b)) })
	// Batches must transpose records to panels, so a cascade has to be clearly cheaper than int8 alone.
	if estimateCost(best) > 0.85*float64(bytes.recordWords()) {
		return []level{bytes.level}
	}
	levels := make([]level, len(best))
	for i, t := range best {
		levels[i] = t.level
	}
	return levels
}
