package prefilter

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/internal/reference"
	"github.com/hinge/hinge/internal/vector"
	"github.com/hinge/hinge/kernels"
)

// forEachInt8Product calls f for each int8 multiplication method that the active ISA supports on this processor.
func forEachInt8Product(f func(int8Dot bool)) {
	hasInt8Dot := &isa.HasInt8Dot[isa.Active]
	if *hasInt8Dot {
		f(true)
	}
	if isa.Active != isa.NEON {
		defer func(original bool) { *hasInt8Dot = original }(*hasInt8Dot)
		*hasInt8Dot = false
		f(false)
	}
}

func isMarked(marks []uint64, j int) bool {
	return marks[j/MarkBits]>>(j%MarkBits)&1 == 1
}

// computeMinCost returns the lowest cost that arithmetic within the numerical contract could give.
func computeMinCost(query, row []float32, metric kernels.Metric) float32 {
	distance := reference.Distance(query, row, metric)
	switch metric {
	case kernels.Dot:
		return float32(-distance - 1e-5*math.Sqrt(computeSquaredNorm(query))*math.Sqrt(computeSquaredNorm(row)))
	case kernels.Cosine:
		return float32(distance - 1e-5)
	case kernels.SquaredEuclidean:
		return float32(distance * (1 - 2e-5))
	}
	return float32(distance * (1 - 1e-5))
}

// newQuantizerWithAllLevels returns a Quantizer for rows with int4, int8 and PCA levels, regardless of their cost.
func newQuantizerWithAllLevels(rows matrix.Matrix, metric kernels.Metric, pcaWords int) *Quantizer {
	qz := &Quantizer{format: getActiveFormat(), metric: pairwise.Metric(metric)}
	qz.negatedCentroid = computeMeanRow(centerSample(rows, qz.metric, nil), -1)
	levels, pcaLevel := []level{newInt4Level(rows.Cols), newInt8Level(rows.Cols)}, level{words: pcaWords, pca: true}
	if y := centerSample(rows, qz.metric, qz.negatedCentroid); pcaLevel.componentCount() <= min(y.Rows, y.Cols) {
		qz.basis = findPrincipalDirections(context.Background(), y, pcaLevel.componentCount())
		qz.orthogonalityError, levels = boundOrthogonalityError(qz.basis), append(levels, pcaLevel)
	}
	return qz.withLevels(levels...)
}

func encodeAllRows(qz *Quantizer, rows matrix.Matrix) Codes {
	codes := qz.NewCodes(make([]uint32, qz.CountWords(rows.Rows)), rows.Rows)
	for from := 0; from < rows.Rows; from += MarkBits {
		codes.EncodeRows(new(Encoder), from, rows.Slice(from, min(from+MarkBits, rows.Rows)))
	}
	return codes
}

// checkBound uses the minimum cost of each of the last limitCount rows as each query's threshold.
// No level and no kernel may prune a row whose cost is within the threshold.
func checkBound(t *testing.T, name string, data kernels.Matrix, metric kernels.Metric, limitCount, pcaWords int) {
	t.Helper()
	height := asm.StripRows()
	// Half of the queries are also rows.
	rows, queries := matrix.Matrix(data.Slice(0, data.Rows-height/2)), matrix.Matrix(data.Slice(data.Rows-height, data.Rows))
	costs := kernels.NewMatrix(height, rows.Rows)
	for offset := range costs.Data {
		costs.Data[offset] = computeMinCost(queries.Row(offset/rows.Rows), rows.Row(offset%rows.Rows), metric)
	}
	stride := matrix.CeilDiv(rows.Rows, MarkBits)
	marks, singleMarks, bounds, allRows := make([]uint64, height*stride), make([]uint64, stride), make([]float32, height), make([]int32, rows.Rows)
	scoredMarks := make([]uint64, stride)
	for j := range allRows {
		allRows[j] = int32(j)
	}
	forEachInt8Product(func(int8Dot bool) {
		codes := encodeAllRows(newQuantizerWithAllLevels(rows, metric, pcaWords), rows)
		if !(codes.Quantizer.orthogonalityError <= maxOrthogonalityError) {
			t.Fatalf("%s: the basis has orthogonality error %g", name, codes.Quantizer.orthogonalityError)
		}
		var q Queries
		if err := q.Prepare(t.Context(), codes.Quantizer, queries, 0); err != nil {
			t.Fatal(err)
		}
		for n, l := range codes.Quantizer.levels {
			q.LoadBlock(&codes, n, 0, rows.Rows)
			for boundaryRow := rows.Rows - 1; boundaryRow >= max(rows.Rows-limitCount, 0); boundaryRow-- {
				for i := range bounds {
					bounds[i] = costs.Row(i)[boundaryRow]
				}
				clear(marks)
				if !l.nibbles {
					stripHeight, _ := q.StripLimits()
					for first := 0; first < height; first += stripHeight {
						q.MarkStrip(marks[first*stride:], stride, first, bounds[first:min(first+stripHeight, height)])
					}
				}
				for i, limit := range bounds {
					q.MarkQuery(singleMarks, i, limit)
					q.ScoreQuery(scoredMarks, i, 0)
					q.MarkAboveCost(scoredMarks, 0, rows.Rows, limit)
					allAboveCost := q.AreAllAboveCost(&codes, i, limit)
					kept := allRows
					if n > 0 {
						kept = q.Refine(&codes, n, i, limit, slices.Clone(allRows))
					}
					for j, c := range costs.Row(i) {
						_, isKept := slices.BinarySearch(kept, int32(j))
						if (isMarked(marks[i*stride:], j) || isMarked(singleMarks, j) || isMarked(scoredMarks, j) || allAboveCost || !isKept) && !(c > limit) {
							t.Fatalf("%s, %v, %d columns, int8Dot %v, %+v: query %d prunes row %d at cost %g, within threshold %g",
								name, metric, data.Cols, int8Dot, l, i, j, c, limit)
						}
					}
				}
			}
		}
	})
}

// newExtremeRows returns rows of ±1, some of them opposite, so that every code and every accumulator reaches its limit.
func newExtremeRows(rows, cols int) kernels.Matrix {
	m := kernels.NewMatrix(rows, cols)
	for i := range rows {
		for k := range cols {
			m.Row(i)[k] = float32(1 - 2*((i+k*(i/2%2))%2))
		}
	}
	return m
}

func TestPrefilterHasNoFalseNegatives(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		for metric := kernels.Euclidean; metric <= kernels.Dot; metric++ {
			for i, kind := range illconditioned.Kinds {
				if testing.Short() {
					checkBound(t, kind.Name, kind.Rows(1, 12, 1+i), metric, 3, 1)
					continue
				}
				// With one column the triangle inequality is an equality, so the bound is tight.
				for _, cols := range []int{1, 3, 8, 130} {
					checkBound(t, kind.Name, kind.Rows(uint64(cols), 70, cols), metric, 12, 1+cols/8%5)
				}
			}
			far := illconditioned.Kinds[0].Rows(1, 70, 1) // the last three queries are outside the rows' bounding ball
			copy(far.Data[67:], []float32{9, -9, 1e4})
			checkBound(t, "far", far, metric, 67, 1)
			// For rows in the span of the basis, the residual is only rounding error.
			checkBound(t, "flat", newDecayingRows(70, 100, 3, 1), metric, 8, 1)
			for _, cols := range []int{4, 128, 260} {
				checkBound(t, "extremes", newExtremeRows(11, cols), metric, 4, 1)
			}
		}
		checkBound(t, "longest", newExtremeRows(11, pairwise.MaxTileDepth), kernels.Euclidean, 4, 1)
	})
}

func FuzzPrefilterBound(f *testing.F) {
	f.Add(uint64(1), uint8(0), uint8(0), uint8(30), uint16(5))
	f.Fuzz(func(t *testing.T, seed uint64, kind, metric, rows uint8, cols uint16) {
		k := illconditioned.Kinds[int(kind)%len(illconditioned.Kinds)]
		data := k.Rows(seed, 6+int(rows), 1+int(cols)%400)
		isatest.ForEachSupported(func(isa.ISA) { checkBound(t, k.Name, data, kernels.Metric(metric%4), 10, 1+int(seed%8)) })
	})
}

// newDecayingRows returns rows in the span of rank random directions, where direction k has standard deviation decay^k.
func newDecayingRows(rows, cols, rank int, decay float64) kernels.Matrix {
	rng, m := rand.New(rand.NewPCG(1, 0)), kernels.NewMatrix(rows, cols)
	for k := range rank {
		direction := newRandomFloats(rng, cols)
		for i := range rows {
			vector.AddScaled(m.Row(i), direction, float32(rng.NormFloat64()*math.Pow(decay, float64(k))))
		}
	}
	return m
}

func TestEveryLevelIsSelective(t *testing.T) {
	const rows, cols = 256, 40
	isatest.Each(t, func(t *testing.T) {
		for metric := kernels.Euclidean; metric <= kernels.Dot; metric++ {
			data := matrix.Matrix(newDecayingRows(rows+1, cols, cols, 0.7))
			clear(data.Data[:rows/4*cols]) // zero rows must be prunable too
			minCost := float32(math.Inf(1))
			for j := rows / 4; j < rows; j++ {
				minCost = min(minCost, computeMinCost(data.Row(rows), data.Row(j), metric))
			}
			forEachInt8Product(func(int8Dot bool) {
				codes, marks := encodeAllRows(newQuantizerWithAllLevels(data.Slice(0, rows), metric, 4), data.Slice(0, rows)), make([]uint64, rows/MarkBits)
				var q Queries
				if err := q.Prepare(t.Context(), codes.Quantizer, data.Slice(rows, rows+1), 0); err != nil {
					t.Fatal(err)
				}
				for n, l := range codes.Quantizer.levels {
					q.LoadBlock(&codes, n, 0, rows)
					q.ScoreQuery(marks, 0, minCost)
					survivors := 0
					for j := range rows {
						if !isMarked(marks, j) && (j >= rows/4 || metric > kernels.SquaredEuclidean) { // under the Euclidean metrics a zero row can be near
							survivors++
						}
					}
					if survivors > 8 && !l.nibbles || survivors > 32 {
						t.Errorf("%v, int8Dot %v, %+v: %d of %d rows pass at the nearest row's cost", metric, int8Dot, l, survivors, rows)
					}
				}
			})
		}
	})
}

func TestFitSelectsLevelsForTheData(t *testing.T) {
	if testing.Short() || !IsAvailable(1) {
		t.Skip("takes a second under an emulator, and needs an ISA with a prefilter")
	}
	const rows, cols, totalRows = 2000, 96, 100_000
	for name, c := range map[string]struct {
		sample     kernels.Matrix
		isExpected func(first level) bool
	}{
		"normal":       {illconditioned.Kinds[0].Rows(1, rows, cols), func(l level) bool { return l.nibbles }},
		"decaying":     {newDecayingRows(rows, cols, cols, 0.8), func(l level) bool { return l.pca }},
		"equal":        {kernels.NewMatrix(rows, cols), func(l level) bool { return l == newInt8Level(cols) }},
		"small sample": {newDecayingRows(CentroidSampleRows, cols, cols, 0.8), func(l level) bool { return l == newInt8Level(cols) }},
	} {
		sample := matrix.Matrix(c.sample)
		qz := Fit(t.Context(), sample, pairwise.Euclidean, totalRows)
		if !c.isExpected(qz.levels[0]) || !qz.IsSuitableFor(sample) {
			t.Errorf("%s: got levels %+v, which are unexpected or unsuitable for the training sample", name, qz.levels)
		}
		if decoded := Unmarshal(qz.Marshal(), pairwise.Euclidean, cols); decoded == nil || !slices.Equal(encodeAllRows(decoded, sample).Words, encodeAllRows(qz, sample).Words) {
			t.Errorf("%s: Marshal and Unmarshal changed the quantizer", name)
		}
		for i := range sample.Data {
			sample.Data[i] += 30
		}
		if qz.IsSuitableFor(sample) {
			t.Errorf("%s: IsSuitableFor accepts rows that are offset by 30", name)
		}
	}
}

func TestFitHandlesIllConditionedRows(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds under an emulator")
	}
	for i, kind := range illconditioned.Kinds {
		qz := Fit(t.Context(), matrix.Matrix(kind.Rows(1, 400, 64)), pairwise.Metric(i%4), 100_000)
		if last := qz.levels[len(qz.levels)-1]; last != newInt8Level(64) || !(qz.orthogonalityError <= maxOrthogonalityError) {
			t.Errorf("%s: got levels %+v, with orthogonality error %g", kind.Name, qz.levels, qz.orthogonalityError)
		}
	}
}

func newRandomFloats(rng *rand.Rand, n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(rng.NormFloat64())
	}
	return values
}
