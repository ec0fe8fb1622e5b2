package generic

import "math"

const signBit = 1 << 31

// isPairOfSign reports whether block entry x is a pair (not +Inf) and its sign bit equals sign.
func isPairOfSign(x float32, sign uint32) bool {
	return math.Float32bits(x)&signBit == sign && x <= math.MaxFloat32
}

// computeShiftedExp2 returns 2^((minValue − x)·rate).
func computeShiftedExp2(minValue, x, rate float32) float32 {
	return float32(computeExp2((float64(minValue) - float64(x)) * float64(rate)))
}

// SumNegativeTerms sums 2^(−D·rate) over the negative pairs of a block, by row and by column.
func SumNegativeTerms(d []float32, spans []int32, rowSums, colSums []float32, rate, _ float32) {
	clear(rowSums[:countBlockRows(spans)])
	for i := range countBlockRows(spans) {
		row, start := getRowSpan(d, spans, i)
		for j := start; j < len(row); j++ {
			if isPairOfSign(row[j], 0) {
				term := computeShiftedExp2(0, row[j], rate)
				rowSums[i] += term
				colSums[j] += term
			}
		}
	}
}

// ComputeNegativeWeights sets w to the gradient weights of the negative pairs, and sums them by row and by column.
func ComputeNegativeWeights(d []float32, spans []int32, rowSums, colSums, w, rowCoefficients, colCoefficients []float32, rate, _ float32) {
	clear(rowSums[:countBlockRows(spans)])
	for i := range countBlockRows(spans) {
		row, start := getRowSpan(d, spans, i)
		for j := start; j < len(row); j++ {
			var weight float32
			if x := row[j]; x > 0 && x <= math.MaxFloat32 {
				weight = (rowCoefficients[i] + colCoefficients[j]) / x * computeShiftedExp2(0, x, rate)
			}
			w[i*BlockStride+j] = weight
			rowSums[i] += weight
			colSums[j] += weight
		}
	}
}

// UpdatePairMinima updates the minimum entry of each row and column, and its index in rowArgMin or colArgMin.
func UpdatePairMinima(d []float32, spans []int32, rowMin, colMin []float32, rowArgMin, colArgMin []int32, firstRow, firstCol int, sign uint32) {
	for i := range countBlockRows(spans) {
		row, start := getRowSpan(d, spans, i)
		for j := start; j < len(row); j++ {
			x := row[j]
			if !isPairOfSign(x, sign) {
				continue
			}
			if x < rowMin[i] {
				rowMin[i], rowArgMin[i] = x, int32(firstCol+j)
			}
			if x < colMin[j] {
				colMin[j], colArgMin[j] = x, int32(firstRow+i)
			}
		}
	}
}

// SumShiftedTerms is SumNegativeTerms for pairs of either sign, with the exponents shifted by rowMin and colMin.
func SumShiftedTerms(d []float32, spans []int32, rowSums, colSums, rowMin, colMin []float32, rate, _ float32, sign uint32) {
	clear(rowSums[:countBlockRows(spans)])
	for i := range countBlockRows(spans) {
		row, start := getRowSpan(d, spans, i)
		for j := start; j < len(row); j++ {
			if isPairOfSign(row[j], sign) {
				rowSums[i] += computeShiftedExp2(rowMin[i], row[j], rate)
				colSums[j] += computeShiftedExp2(colMin[j], row[j], rate)
			}
		}
	}
}

// initializeWeights zeroes the spans of w unless add is set.
func initializeWeights(w []float32, spans []int32, add bool) {
	for i := 0; i < countBlockRows(spans) && !add; i++ {
		row, start := getRowSpan(w, spans, i)
		clear(row[start:])
	}
}

// ComputeShiftedWeights stores in w the gradient weights for the terms of SumShiftedTerms, and sums them by row and by column.
func ComputeShiftedWeights(d []float32, spans []int32, rowSums, colSums, w, rowCoefficients, colCoefficients, rowMin, colMin []float32, rate, _ float32, sign uint32, add bool) {
	initializeWeights(w, spans, add)
	clear(rowSums[:countBlockRows(spans)])
	for i := range countBlockRows(spans) {
		row, start := getRowSpan(d, spans, i)
		for j := start; j < len(row); j++ {
			x := row[j]
			if !isPairOfSign(x, sign) || x == 0 {
				continue
			}
			weight := (rowCoefficients[i]*computeShiftedExp2(rowMin[i], x, rate) + colCoefficients[j]*computeShiftedExp2(colMin[j], x, rate)) / x
			if math.Abs(float64(weight)) > 0x1p-80 {
				w[i*BlockStride+j] += weight
				rowSums[i] += weight
				colSums[j] += weight
			}
		}
	}
}

type pairScoring struct {
	rate, distanceToScore, margin, logSumExpToScore, scoreScale float32
	smooth                                                      bool
}

// computeScore returns a positive pair's score J, and e = 2^(−|rowLogSumExp − colLogSumExp|·rate), which is 0 unless p.smooth.
func (p *pairScoring) computeScore(distance, rowLogSumExp, colLogSumExp float32) (score, e float32) {
	lower, higher := min(rowLogSumExp, colLogSumExp), max(rowLogSumExp, colLogSumExp)
	sum := float64(distance)*float64(p.distanceToScore) + float64(p.margin) + float64(higher)*float64(p.logSumExpToScore)
	if p.smooth && lower >= -math.MaxFloat32 {
		e = computeShiftedExp2(lower, higher, p.rate)
		sum += float64(p.scoreScale) * math.Log(1+float64(e))
	}
	return float32(sum), e
}

// SumPairHinges splits each positive pair's hinge between rowSums and colSums. It returns the sum of the squared hinges,
// the number of hinges above 0 and the maximum score.
func SumPairHinges(d []float32, spans []int32, rowSums, colSums, rowLogSumExp, colLogSumExp []float32, rate, _, distanceToScore, margin, logSumExpToScore, scoreScale float32, smooth bool) (squares float64, activeCount, maxScore float32) {
	p := pairScoring{rate, distanceToScore, margin, logSumExpToScore, scoreScale, smooth}
	maxScore = -math.MaxFloat32
	clear(rowSums[:countBlockRows(spans)])
	for i := range countBlockRows(spans) {
		row, start := getRowSpan(d, spans, i)
		for j := start; j < len(row); j++ {
			if !isPairOfSign(row[j], signBit) {
				continue
			}
			h, e := p.computeScore(-row[j], rowLogSumExp[i], colLogSumExp[j])
			maxScore = max(maxScore, h)
			if h <= 0 {
				continue
			}
			squares += float64(h) * float64(h)
			activeCount++
			rowTerm, colTerm := h/(1+e), h*e/(1+e)
			if rowLogSumExp[i] < colLogSumExp[j] {
				rowTerm, colTerm = colTerm, rowTerm
			}
			rowSums[i] += rowTerm
			colSums[j] += colTerm
		}
	}
	return squares, activeCount, maxScore
}

// ComputePositiveWeights stores in w the gradient weights of the positive pairs, and sums them by row and by column.
func ComputePositiveWeights(d []float32, spans []int32, rowSums, colSums, w, rowLogSumExp, colLogSumExp []float32, rate, _, distanceToScore, margin, logSumExpToScore, scoreScale float32, smooth, add bool) {
	initializeWeights(w, spans, add)
	p := pairScoring{rate, distanceToScore, margin, logSumExpToScore, scoreScale, smooth}
	clear(rowSums[:countBlockRows(spans)])
	for i := range countBlockRows(spans) {
		row, start := getRowSpan(d, spans, i)
		for j := start; j < len(row); j++ {
			distance := -row[j]
			if distance <= 0 {
				continue
			}
			if h, _ := p.computeScore(distance, rowLogSumExp[i], colLogSumExp[j]); h > 0 {
				w[i*BlockStride+j] += h / distance
				rowSums[i] += h / distance
				colSums[j] += h / distance
			}
		}
	}
}
