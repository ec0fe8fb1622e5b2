package prefilter

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/guard"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
)

type codeWord [4]int

func (w codeWord) packWithBias(bias int) (word uint32) {
	for i, code := range w {
		word |= uint32(uint8(code+bias)) << (8 * i)
	}
	return word
}

func newRandomWords(rng *rand.Rand, n, minCode, maxCode int) []codeWord {
	words := make([]codeWord, n)
	for k := range words {
		for i := range words[k] {
			words[k][i] = minCode + rng.IntN(maxCode-minCode+1)
		}
	}
	return words
}

func computeCodeProduct(a, b []codeWord) (sum int) {
	for k := range a {
		for i, code := range a[k] {
			sum += code * b[k][i]
		}
	}
	return sum
}

// quantizedRows uses small integers for every term, so that float32 arithmetic is exact and results can be compared with ==.
type quantizedRows struct {
	codes           [][]codeWord
	terms           [][3]float32
	panels, records []uint32
}

func newQuantizedRows(t *testing.T, rng *rand.Rand, side guard.Side, rows, words int, nibbles bool) (c quantizedRows) {
	width, recordWords := asm.PanelWidth(), words+3
	c.panels, c.records = guard.Slice[uint32](t, side, rows*recordWords), guard.Slice[uint32](t, side, rows*recordWords)
	for j := range rows {
		codes, record := newRandomWords(rng, words, -50, 50), c.records[j*recordWords:][:recordWords] // ten products fit in an int16
		if nibbles {
			codes = newRandomWords(rng, 2*words, 0, 15)
		}
		for k := range words {
			record[k] = codes[k].packWithBias(asm.ByteBias())
			if nibbles {
				record[k] = codes[k].packWithBias(0) | codes[words+k].packWithBias(0)<<4
			}
		}
		rowTerms := [3]float32{float32(1 + rng.IntN(3)), float32(rng.IntN(99)), float32(rng.IntN(99))}
		for i, term := range rowTerms {
			record[words+i] = math.Float32bits(term)
		}
		for k, word := range record {
			c.panels[(j/width*recordWords+k)*width+j%width] = word
		}
		c.codes, c.terms = append(c.codes, codes), append(c.terms, rowTerms)
	}
	panels := guard.Slice[uint32](t, side, rows*recordWords)
	transposeToPanels(panels, c.records, recordWords)
	if !slices.Equal(panels, c.panels) {
		t.Fatalf("transposeToPanels is wrong for records of %d words", words)
	}
	return c
}

func (c quantizedRows) computeScore(j, product int, u, w float32) float32 {
	return c.terms[j][0]*float32(product) + u*c.terms[j][1] + w*c.terms[j][2]
}

func checkStripKernel(t *testing.T, rng *rand.Rand, side guard.Side, panelCount, words int, int8Dot bool) {
	const chunkWords = 5
	height, rows := asm.StripRows(), panelCount*asm.PanelWidth()
	c, stride := newQuantizedRows(t, rng, side, rows, words, false), matrix.CeilDiv(rows, MarkBits)
	strip, queryTerms := guard.Slice[uint32](t, side, height*(matrix.CeilDiv(words, chunkWords)+words)), guard.Slice[float32](t, side, 3*height)
	expected := make([]bool, height*rows)
	for i := range height {
		query := newRandomWords(rng, words, -50, 50)
		for from := 0; from < words; from += chunkWords {
			offset := (from/chunkWords+from)*height + i
			var low, high int
			for k, word := range query[from:min(from+chunkWords, words)] {
				strip[offset+(1+k)*height] = word.packWithBias(0)
				low, high = low-asm.ByteBias()*(word[0]+word[1]), high-asm.ByteBias()*(word[2]+word[3])
			}
			strip[offset] = uint32(uint16(low)) | uint32(high)<<16
			if int8Dot {
				strip[offset] = uint32(low + high)
			}
		}
		u, w, boundaryRow := float32(rng.IntN(21)-10), float32(rng.IntN(21)-10), rng.IntN(rows)
		limit := c.computeScore(boundaryRow, computeCodeProduct(c.codes[boundaryRow], query), u, w) + float32(i%2)
		copy(queryTerms[3*i:], []float32{u, w, limit})
		for j := range rows {
			expected[i*rows+j] = c.computeScore(j, computeCodeProduct(c.codes[j], query), u, w) < limit
		}
	}
	marks, totals := guard.Slice[uint64](t, side, height*stride), guard.Slice[int32](t, side, height*asm.PanelWidth())
	asm.PrefilterStrip(marks, stride, queryTerms, strip, c.panels, c.panels[len(c.panels)-1:], totals, panelCount, words, chunkWords, int8Dot)
	for offset, marked := range expected {
		if i, j := offset/rows, offset%rows; isMarked(marks[i*stride:], j) != marked {
			t.Fatalf("%d panels of %d words, int8Dot %v: mark (%d, %d) is not %v", panelCount, words, int8Dot, i, j, marked)
		}
	}
}

func checkRecordKernel(t *testing.T, rng *rand.Rand, side guard.Side, words int, half, int8Dot bool) {
	const chunkWords, rows = 6, 2 * MarkBits
	lanes := asm.Lanes()
	c, count := newQuantizedRows(t, rng, side, rows, words, false), lanes
	if half {
		count /= 2
	}
	strip := guard.Slice[uint32](t, side, 2*lanes*(matrix.CeilDiv(words, chunkWords)+matrix.CeilDiv(words, 2)))
	queryTerms, expected := guard.Slice[float32](t, side, 3*lanes), make([][]bool, lanes)
	for i := range count {
		query, lane := newRandomWords(rng, words, -50, 50), 2*i%lanes+2*i/lanes
		biasCorrections := map[int][2]int{}
		for k, word := range query {
			strip[2*((k/chunkWords+1+k/2)*lanes+i)+k%2] = word.packWithBias(0)
			offset := 2*(k/chunkWords*(1+chunkWords/2)*lanes+i) + k%2
			low, high := biasCorrections[offset][0]-asm.ByteBias()*(word[0]+word[1]), biasCorrections[offset][1]-asm.ByteBias()*(word[2]+word[3])
			biasCorrections[offset], strip[offset] = [2]int{low, high}, uint32(uint16(low))|uint32(high)<<16
			if int8Dot {
				strip[offset] = uint32(low + high)
			}
		}
		u, w, boundaryRow := float32(rng.IntN(21)-10), float32(rng.IntN(21)-10), rng.IntN(rows)
		limit := c.computeScore(boundaryRow, computeCodeProduct(c.codes[boundaryRow], query), u, w) + float32(i%2)
		queryTerms[lane], queryTerms[lanes+lane], queryTerms[2*lanes+lane] = u, w, limit
		for j := range rows {
			expected[lane] = append(expected[lane], c.computeScore(j, computeCodeProduct(c.codes[j], query), u, w) < limit)
		}
	}
	marks, totals := guard.Slice[uint32](t, side, rows/32*lanes), guard.Slice[int32](t, side, 4*asm.PanelWidth())
	asm.PrefilterRecords(marks, queryTerms, strip, c.records, totals, rows, words, chunkWords, half, int8Dot)
	for lane := range expected {
		for j, marked := range expected[lane] {
			if (marks[j/32*lanes+lane]>>(j%32)&1 == 1) != marked {
				t.Fatalf("%d words, half %v, int8Dot %v: the mark of row %d in lane %d is not %v", words, half, int8Dot, j, lane, marked)
			}
		}
	}
}

func checkSingleQueryKernels(t *testing.T, rng *rand.Rand, side guard.Side, panelCount, words int, int8Dot, nibbles bool) {
	const initialSum = 7
	rows := panelCount * asm.PanelWidth()
	c := newQuantizedRows(t, rng, side, rows, words, nibbles)
	codes := newRandomWords(rng, len(c.codes[0]), -64, 64)
	query, bias := guard.Slice[uint32](t, side, len(codes)), 0
	for k, word := range codes {
		query[k], bias = word.packWithBias(0), bias+asm.ByteBias()*(word[0]+word[1]+word[2]+word[3])
	}
	computeScore := func(j int, u, w float32) float32 {
		if nibbles {
			return c.computeScore(j, initialSum+2*computeCodeProduct(c.codes[j], codes), u, w)
		}
		return c.computeScore(j, initialSum+computeCodeProduct(c.codes[j], codes), u, w)
	}
	if nibbles {
		bias = 0
	}
	u, w := float32(rng.IntN(21)-10), float32(rng.IntN(21)-10)
	limit := computeScore(rng.IntN(rows), u, w) + float32(words%2)
	scores, errorBounds := guard.Slice[float32](t, side, rows), guard.Slice[float32](t, side, rows)
	marks := guard.Slice[uint64](t, side, matrix.CeilDiv(rows, MarkBits))
	remarked := guard.Slice[uint64](t, side, len(marks))
	asm.ScorePanels(marks, scores, errorBounds, query, c.panels, rows, words, int32(initialSum-bias), u, w, limit, nibbles, int8Dot)
	asm.MarkScores(remarked, scores, errorBounds, w, limit)
	for j := range rows {
		if scores[j] != computeScore(j, u, 0) || isMarked(marks, j) != (computeScore(j, u, w) < limit) || isMarked(remarked, j) != isMarked(marks, j) {
			t.Fatalf("%d words, int8Dot %v, nibbles %v: row %d scores %g, expected %g, or has the wrong mark", words, int8Dot, nibbles, j, scores[j], computeScore(j, u, 0))
		}
	}
	if nibbles {
		return
	}
	candidates := guard.Slice[int32](t, side, 1+rng.IntN(20))
	for j := range candidates {
		candidates[j] = int32(max(rng.IntN(rows+8)-8, 0))
	}
	candidates[rng.IntN(len(candidates))] = int32(rows - 1)
	expected := slices.DeleteFunc(slices.Clone(candidates), func(j int32) bool { return computeScore(int(j), u, w) < limit })
	if actual := candidates[:asm.PrefilterCandidates(candidates, query, c.records, int32(initialSum-bias), u, w, limit, int8Dot)]; !slices.Equal(actual, expected) {
		t.Fatalf("%d words, int8Dot %v: kept %v, expected %v", words, int8Dot, actual, expected)
	}
}

func checkThresholdMarks(t *testing.T, rng *rand.Rand, side guard.Side, n int) {
	x, marks := guard.Copy(t, side, newRandomFloats(rng, n)), guard.Slice[uint64](t, side, matrix.CeilDiv(n, MarkBits))
	sign := float32(1 - 2*rng.IntN(2))
	x[rng.IntN(n)] = float32(math.NaN())
	limit := sign * x[0]
	asm.MarkAboveLimit(marks, x, sign, limit)
	for j, v := range x {
		if isMarked(marks, j) != (limit < sign*v) {
			t.Fatalf("mark %d of %d is wrong for %g·%g against %g", j, n, sign, v, limit)
		}
	}
}

func checkKthGroupMinimum(t *testing.T, rng *rand.Rand, side guard.Side, n int) {
	x, scratch := guard.Copy(t, side, newRandomFloats(rng, n)), guard.Slice[float32](t, side, 32)
	sign := float32(1 - 2*rng.IntN(2))
	x[rng.IntN(n)], x[rng.IntN(n)] = float32(math.NaN()), x[0]
	minima := slices.Repeat([]float32{float32(math.Inf(1))}, 32)
	for j, v := range x {
		if v == v {
			minima[j%32] = min(minima[j%32], sign*v)
		}
	}
	slices.Sort(minima)
	for i, expected := range minima {
		if actual := asm.SelectKthGroupMinimum(x, scratch, sign, i+1); actual != expected {
			t.Fatalf("minimum %d of %d values is %g, expected %g", i+1, n, actual, expected)
		}
	}
}

func checkInt8Quantization(t *testing.T, rng *rand.Rand, side guard.Side, words int) {
	const chunkWords = 32
	y, dst := guard.Copy(t, side, newRandomFloats(rng, 4*words)), guard.Slice[uint32](t, side, words)
	maxAbsBits, square, halfSquare := asm.ComputeQuantizationStats(y, words, chunkWords)
	step := math.Float32frombits(maxAbsBits) / 127
	codeSquare, residualSquare := asm.QuantizeInt8(dst, y, step, 1/step, float32(asm.ByteBias()))

	var maxAbs, expectedSquare, expectedHalf, expectedCodes, expectedResiduals float64
	halves := map[[2]int]float64{}
	for offset, v := range y {
		value, quarter, k := float64(v), offset/words, offset%words
		code := float64(int8(int(dst[k]>>(8*quarter)&0xff) - asm.ByteBias()))
		residual := value - code*float64(step)
		if !(math.Abs(residual) <= 0.5001*float64(step)) {
			t.Fatalf("%d words: %g has code %g at step %g", words, v, code, step)
		}
		half := [2]int{quarter / 2, k / chunkWords}
		halves[half] += value * value
		expectedSquare += value * value
		maxAbs, expectedHalf = max(maxAbs, math.Abs(value)), max(expectedHalf, halves[half])
		expectedCodes, expectedResiduals = expectedCodes+code*code, expectedResiduals+residual*residual
	}
	actual := []float32{math.Float32frombits(maxAbsBits), square, halfSquare, codeSquare, residualSquare}
	for i, expected := range []float64{maxAbs, expectedSquare, expectedHalf, expectedCodes, expectedResiduals} {
		if !(math.Abs(float64(actual[i])-expected) <= 1e-5*expected) {
			t.Fatalf("%d words: statistic %d is %g, expected %g", words, i, actual[i], expected)
		}
	}
}

func checkInt4Quantization(t *testing.T, rng *rand.Rand, side guard.Side, words int) {
	const step = 0.125 // small enough to clip some values
	y, dst := guard.Copy(t, side, newRandomFloats(rng, 8*words)), guard.Slice[uint32](t, side, words)
	codeSquare, residualSquare := asm.QuantizeInt4(dst, y, step, 1/step)
	var expectedCodes, expectedResiduals float64
	for offset, v := range y {
		code := 2*float64(dst[offset%words]>>(4*(offset/words))&15) - 15
		if math.Abs(min(max(float64(v)/step, -15), 15)-code) > 1.0001 {
			t.Fatalf("%d words: %g has code %g", words, v, code)
		}
		expectedCodes, expectedResiduals = expectedCodes+code*code, expectedResiduals+math.Pow(float64(v)-code*step, 2)
	}
	if float64(codeSquare) != expectedCodes || !(math.Abs(float64(residualSquare)-expectedResiduals) <= 1e-5*expectedResiduals) {
		t.Fatalf("%d words: squares are %g and %g, expected %g and %g", words, codeSquare, residualSquare, expectedCodes, expectedResiduals)
	}
}

func checkIndexedDistances(t *testing.T, rng *rand.Rand, side guard.Side, count, cols int, metric pairwise.Metric) {
	const rows = 5
	values := newRandomFloats(rng, rows*cols)
	q := guard.Copy(t, side, values[cols:2*cols]) // at distance 0 from row 1, which takes the float64 path
	b := matrix.Matrix(guard.Matrix(t, side, rows, cols, cols+3, values))
	candidates, actual, expected := guard.Slice[int32](t, side, count), guard.Slice[float32](t, side, count), make([]float32, rows)
	for j := range candidates {
		candidates[j] = rng.Int32N(rows)
	}
	var scanner pairwise.RowScanner
	scanner.ComputeIndexedDistances(t.Context(), actual, q, b, candidates, metric)
	for j, row := range candidates {
		if err := scanner.ComputeDistances(t.Context(), expected, 1, q, b.Slice(int(row), int(row)+1), metric); err != nil || actual[j] != expected[0] {
			t.Fatalf("metric %d, %d columns: candidate %d of %d is %g, expected %g (%v)", metric, cols, j, count, actual[j], expected[0], err)
		}
	}
}

func checkSearchKernels(t *testing.T, seed uint64, n int) {
	rng := rand.New(rand.NewPCG(seed, 0))
	side := guard.Sides[seed%uint64(len(guard.Sides))]
	forEachInt8Product(func(int8Dot bool) {
		checkStripKernel(t, rng, side, 1+n%3, 1+n%13, int8Dot)
		checkRecordKernel(t, rng, side, 1+n%19, n%2 == 0, int8Dot)
		checkSingleQueryKernels(t, rng, side, 1+n%2, 1+n%41, int8Dot, false)
		checkSingleQueryKernels(t, rng, side, 1+n%2, 1+n%7, int8Dot, true)
	})
	checkThresholdMarks(t, rng, side, 16*(1+n%9))
	checkKthGroupMinimum(t, rng, side, n)
	checkInt8Quantization(t, rng, side, n)
	checkInt4Quantization(t, rng, side, n)
	for metric := pairwise.Euclidean; metric <= pairwise.Dot; metric++ {
		checkIndexedDistances(t, rng, side, min(1+n%9, pairwise.ChooseBatchRows(n)), n, metric)
	}
}

func TestSearchKernels(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		step := 1
		if testing.Short() {
			step = 5
		}
		for n := 1; n <= 80; n += step {
			checkSearchKernels(t, uint64(2*n), n)
			checkSearchKernels(t, uint64(2*n+1), n)
		}
		checkSearchKernels(t, 1, 1100) // more than one chunk of float32 sums
	})
}

func FuzzSearchKernels(f *testing.F) {
	f.Add(uint64(1), uint16(33))
	f.Fuzz(func(t *testing.T, seed uint64, n uint16) {
		isatest.ForEachSupported(func(isa.ISA) { checkSearchKernels(t, seed, 1+int(n)%1024) })
	})
}
