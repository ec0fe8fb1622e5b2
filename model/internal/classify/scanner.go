package classify

import (
	"slices"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/solver"
	"github.com/hinge/hinge/internal/tile"
	"github.com/hinge/hinge/internal/vector"
	"github.com/hinge/hinge/internal/weightlayout"
)

// NewScanner returns a solver.Scanner, with which the solver optimises each row's dual subproblem in closed form.
func (p *Problem) NewScanner() solver.Scanner {
	padded := weightlayout.AlignLength(p.Outputs())
	s := &scanner{Problem: p, scores: make([]float32, padded), denseSteps: make([]float32, padded)}
	s.outputStride, s.colStride, s.biasOffset = p.Layout()
	return s
}

// scanner is a Problem with scratch memory for one goroutine.
type scanner struct {
	*Problem
	outputStride, colStride, biasOffset int

	scores []float32
	// denseSteps has one element for each output, and accumulator is RebuildWeights' buffer. Both are all zeros between calls.
	denseSteps  []float32
	accumulator []float64

	// batch lists the rows given to PrepareBatch, and batchIndex is the position of the next one to be scored.
	// batchScores has a column of scores, without the bias, for each of them.
	batch              []int32
	batchIndex         int
	batchScores        matrix.Matrix
	gathered, products matrix.Buffer
	multiplier         tile.Multiplier
}

// vectorSpeedup is the crossover for sparse rows: SIMD over all outputs is faster than scalar code if at least
// 1/vectorSpeedup of the outputs are needed.
const vectorSpeedup = 12

func (s *scanner) Example(i int) solver.Example {
	e := solver.Example{First: s.Truth(i), Count: s.OutputsPerClass, SquaredNorm: float64(s.SquaredNorm(i))}
	if len(s.costs) > 1 {
		e.Loss = s.costs[s.Labels[i]]
	}
	return e
}

func (s *scanner) CountValues() int { return s.Rows.Values() }

func (s *scanner) Prefetch(i int) { s.Design.Prefetch(i, i+1) }

// PrepareBatch scores dense rows with one matrix product if the weights do not fit in the L1 cache, so that the
// weights are read once for the whole batch.
func (s *scanner) PrepareBatch(w []float32, examples []int32) {
	const minRows, minOutputs, maxCachedWeights = 16, 16, 1 << 13
	outputs, cols := s.Outputs(), s.Rows.Cols()
	s.batch, s.batchIndex = s.batch[:0], 0
	if s.Rows.IsSparse || len(examples) < minRows || outputs < minOutputs || outputs*cols <= maxCachedWeights {
		return
	}
	s.batch = append(s.batch, examples...)
	rows := s.gathered.Matrix(len(examples), cols)
	for position, i := range examples {
		s.Prefetch(int(examples[min(position+1, len(examples)-1)]))
		matrix.Copy(rows.Row(position), s.Rows.Dense.Row(int(i)))
	}
	s.batchScores = s.products.Matrix(outputs, len(examples))
	weights := matrix.Matrix{Rows: outputs, Cols: cols, Stride: s.outputStride, Data: w}
	s.multiplier.MultiplyTransposed(s.batchScores, tile.NoTrans(weights), rows, false)
}

func (s *scanner) Scores(w []float32, i int) (scores []float32, fromBatch bool) {
	if s.batchIndex == len(s.batch) || int(s.batch[s.batchIndex]) != i {
		return s.scoreAllOutputs(w, i), false
	}
	scores, products, biasFeature := s.scores[:s.Outputs()], s.batchScores.Data[s.batchIndex:], s.BiasFeature(i)
	for k, bias := range w[s.biasOffset:][:len(scores)] {
		scores[k] = products[k*s.batchScores.Stride] + biasFeature*bias
	}
	s.batchIndex++
	return scores, true
}

func (s *scanner) scoreAllOutputs(w []float32, i int) []float32 {
	s.Design.Scores(s.scores, w, i)
	return s.scores[:s.Outputs()]
}

func (s *scanner) ScoreCorrectOutputs(w []float32, i int) []float32 {
	first := s.Truth(i)
	if s.Rows.IsSparse {
		return s.scoreAllOutputs(w, i)[first:][:s.OutputsPerClass]
	}
	s.ScoreRange(s.scores[first:][:s.OutputsPerClass], w, i, first)
	return s.scores[first:][:s.OutputsPerClass]
}

func (s *scanner) ScoreSubset(w []float32, i int, coefficients []solver.Coefficient) []float32 {
	const callCost = 128 // in multiply-adds
	outputs, cols := s.Outputs(), s.Rows.Cols()
	if s.Rows.IsSparse && len(coefficients)*vectorSpeedup >= outputs || !s.Rows.IsSparse && len(coefficients)*(2*cols+callCost) >= outputs*cols {
		return s.scoreAllOutputs(w, i)
	}
	if !s.Rows.IsSparse {
		for _, coefficient := range coefficients {
			s.ScoreRange(s.scores[coefficient.Output:][:1], w, i, int(coefficient.Output))
		}
		return s.scores
	}
	scores, biasFeature := s.scores, s.BiasFeature(i)
	for _, coefficient := range coefficients {
		scores[coefficient.Output] = biasFeature * w[s.biasOffset+int(coefficient.Output)]
	}
	index, value := s.Row(i)
	for k, col := range index {
		weights, x := w[int(col)*s.colStride:], value[k]
		for _, coefficient := range coefficients {
			scores[coefficient.Output] += x * weights[coefficient.Output]
		}
	}
	return scores
}

func (s *scanner) Update(w []float32, i int, steps []solver.Coefficient) {
	// If a column's weights fill one vector, a vector update also avoids store-forwarding stalls in the next Scores call.
	isVectorWidth := s.colStride == vector.RowLengthMultiple || s.colStride == 2*vector.RowLengthMultiple
	switch excessSteps := len(steps) - 4; {
	case !s.Rows.IsSparse || excessSteps <= 0 && !isVectorWidth:
		for _, step := range steps {
			s.AddScaledRow(w, i, int(step.Output), step.Value)
		}
	case excessSteps*vectorSpeedup < s.Outputs() && !isVectorWidth:
		addCoefficients(w[s.biasOffset:], steps, s.BiasFeature(i))
		index, value := s.Row(i)
		for k, col := range index {
			addCoefficients(w[int(col)*s.colStride:], steps, value[k])
		}
	default:
		addCoefficients(s.denseSteps, steps, 1)
		s.AddOuterProduct(w, i, s.denseSteps)
		clear(s.denseSteps)
	}
}

func addCoefficients(dst []float32, coefficients []solver.Coefficient, factor float32) {
	for _, coefficient := range coefficients {
		dst[coefficient.Output] += factor * coefficient.Value
	}
}

// RebuildWeights processes a large sparse model in bands of columns, which bounds the size of the float64 accumulator.
func (s *scanner) RebuildWeights(v []float32, active []int32, coefficients [][]solver.Coefficient) (squaredNorm float64) {
	const bandCount, minBandSize = 16, 1 << 17
	bandSize := s.biasOffset
	if s.Rows.IsSparse {
		bandSize = min(bandSize, matrix.RoundUp(max(bandSize/bandCount, minBandSize), s.colStride))
	}
	s.accumulator = matrix.Resize(s.accumulator, max(bandSize, s.Dim()-s.biasOffset))
	supportVectors := slices.DeleteFunc(matrix.Clone(active), func(i int32) bool { return len(coefficients[i]) < 2 })
	for bandStart := 0; bandStart < s.biasOffset; bandStart += bandSize {
		band := s.accumulator[:min(bandSize, s.biasOffset-bandStart)]
		for _, i := range supportVectors {
			s.accumulateRow(band, bandStart, int(i), coefficients[i])
		}
		squaredNorm += solver.FlushAccumulator(v[bandStart:], band)
	}
	for _, i := range supportVectors {
		accumulateFeature(s.accumulator, coefficients[i], float64(s.BiasFeature(int(i))))
	}
	return squaredNorm + solver.FlushAccumulator(v[s.biasOffset:], s.accumulator[:s.Dim()-s.biasOffset])
}

// accumulateRow adds row i's contribution to band, which covers the weights from index bandStart.
func (s *scanner) accumulateRow(band []float64, bandStart, i int, coefficients []solver.Coefficient) {
	index, value := s.Row(i)
	if s.Rows.IsSparse {
		for k, col := range index {
			if position := int(col)*s.colStride - bandStart; uint(position) < uint(len(band)) {
				accumulateFeature(band[position:], coefficients, float64(value[k]))
			}
		}
		return
	}
	var total float64
	for _, coefficient := range coefficients[1:] {
		vector.AddScaled64(band[int(coefficient.Output)*s.outputStride:], value, -float64(coefficient.Value))
		total += float64(coefficient.Value)
	}
	vector.AddScaled64(band[int(coefficients[0].Output)*s.outputStride:], value, total)
}

// accumulateFeature adds the contribution of the feature value x to each output's sum. coefficients[0] is the ground truth.
func accumulateFeature(sums []float64, coefficients []solver.Coefficient, x float64) {
	var total float64
	for _, coefficient := range coefficients[1:] {
		term := x * float64(coefficient.Value)
		sums[coefficient.Output] -= term
		total += term
	}
	sums[coefficients[0].Output] += total
}
