package kernels

import (
	"slices"

	"github.com/hinge/hinge/gen/vm"
)

// prefilterTermCount is the number of float32 terms for each row (step, base and slack) and for each query (u, w and limit).
const prefilterTermCount = 3

func init() {
	registerGroup(vm.Group{
		Name: "prefilter",
		Sizes: []vm.Size{
			{Name: "ByteBias", Doc: "returns the offset added to each byte of a row's codes.", GetValue: func(t vm.Target) int { return t.ByteBias }},
		},
		Kernels: []vm.Kernel{
			{
				Name: "PrefilterStrip",
				Doc: `sets bit j of the bit set at marks[i·marksStride] to whether step·I + u·base + w·slack < limit,
for StripRows queries i, where I is the dot product of the query's codes with those of row j. A word is four codes.
A panel holds the code words and then the bits of step, base and slack, each for PanelWidth rows. queryTerms holds u, w
and limit for each query in turn. strip holds, for each chunk of chunkWords words, the initial sums and then the words,
each for StripRows queries.
With useInt8Dot, sums are int32. Otherwise the low two and the high two codes of each word accumulate in separate int16 values,
in which each pair of products and the chunk's total must fit. totals is scratch for one register tile.
For each word of each panel it prefetches one cache line of prefetchData.`,
				Signature: "func(marks []uint64, marksStride int, queryTerms []float32, strip, panels, prefetchData []uint32, totals []int32, panelCount, words, chunkWords int, useInt8Dot bool)",
				Reads:     "queryTerms[:3*StripRows()], strip[:1], panels[:panelCount*PanelWidth()*(words+3)], prefetchData[:0]",
				Writes:    "matrix(marks, StripRows(), panelCount*PanelWidth()/64, marksStride), totals",
				Body:      prefilterStrip,
			},
			{
				Name: "ScorePanels",
				Doc: `sets scores[j] = step·I + u·base and slacks[j] = slack for the rows of full panels, where I is initialSum plus
the dot product of the query's codes with the bytes of row j. Without useInt8Dot, each pair of products must fit in an int16.
With nibbles, the low and high nibbles of word k are multiplied by query words k and words + k, and the products are doubled.
It sets marks as MarkScores does. If only marks is needed, scores and slacks may have length PanelWidth.`,
				Signature: "func(marks []uint64, scores, slacks []float32, query, panels []uint32, rows, words int, initialSum int32, u, w, limit float32, nibbles, useInt8Dot bool)",
				Reads:     "query, panels[:rows*(words+3)]",
				Writes:    "marks[:(rows+63)/64], scores, slacks[:len(scores)]",
				Body:      scorePanels,
			},
			{
				Name: "PackRecords",
				Doc: `sets panel[k·PanelWidth+j] = records[j·recordWords+k] for j < PanelWidth and k < recordWords.
It prefetches the same number of records, starting 16 records ahead.`,
				Signature: "func(panel, records []uint32, recordWords int)",
				Reads:     "records[:PanelWidth()*recordWords]",
				Writes:    "panel[:PanelWidth()*recordWords]",
				Body:      packRecords,
			},
			{
				Name:      "MarkScores",
				Doc:       "sets bit j of marks to whether scores[j] + w·slacks[j] < limit. len(scores) must be a multiple of 16.",
				Signature: "func(marks []uint64, scores, slacks []float32, w, limit float32)",
				Reads:     "scores, slacks[:len(scores)]",
				Writes:    "marks[:(len(scores)+63)/64]",
				Body:      markScores,
			},
			{
				Name: "PrefilterCandidates",
				Doc: `compacts candidates, in order, to those for which step·I + u·base + w·slack < limit is false, and
returns their count.
I is as in ScorePanels. A candidate is a record index below 2³⁰. A record is len(query) words and then the bits of step,
base and slack.`,
				Signature: "func(candidates []int32, query, records []uint32, initialSum int32, u, w, limit float32, useInt8Dot bool) (keptCount int)",
				Reads:     "query, indexedRows(records, candidates, 0, len(query)+3, len(query)+3)",
				Writes:    "candidates",
				Body:      prefilterCandidates,
			},
		},
	})
}

// forEachInt8Variant records body for each int8 multiplication that the target supports, behind a branch if it has both.
func forEachInt8Variant(m *vm.Machine, body func(useInt8Dot bool)) {
	if m.HasInt8Pairs && m.HasInt8Dot {
		m.IfElse(vm.NonZero(m.Int("useInt8Dot")), func() { body(true) }, func() { body(false) })
		return
	}
	body(m.HasInt8Dot)
}

// addProducts adds to each int32 of sum the products of the four bytes in its lane.
func addProducts(m *vm.Machine, useInt8Dot bool, rows, query, sum vm.Vec) {
	if useInt8Dot {
		m.Set(sum, m.DotInt8(rows, query, sum))
	} else {
		m.Set(sum, m.AddI32(sum, m.AddInt16Pairs(m.MulInt8Pairs(rows, query))))
	}
}

func prefilterStrip(m *vm.Machine) {
	forEachInt8Variant(m, func(useInt8Dot bool) {
		vectors := countPanelVectors(m.Target)
		width := vectors * m.Lanes
		marks, panel, prefetchPtr := m.Slice("marks").WithElementSize(2), m.Slice("panels"), m.Slice("prefetchData")
		m.Repeat(m.Int("panelCount"), 1, func() {
			sums := make([][]vm.Vec, tileRows)
			for i := range sums {
				sums[i] = m.Zeros(vectors)
			}
			strip := m.Slice("strip")
			forEachChunk(m, slices.Concat(sums...), useInt8Dot, func(steps vm.Int) {
				multiplyStripChunk(m, sums, strip, panel, prefetchPtr, steps, useInt8Dot)
			})
			markPanel(m, sums, marks, panel)
			m.Advance(panel, vm.Imm(prefilterTermCount*width))
			m.Advance(marks, vm.Imm(width/16))
		})
	})
}

// forEachChunk calls multiplyChunk to set sums for each chunk of chunkWords words, and leaves the int32 totals in sums.
func forEachChunk(m *vm.Machine, sums []vm.Vec, useInt8Dot bool, multiplyChunk func(steps vm.Int)) {
	forEachSum := func(visit func(total vm.Addr, sum vm.Vec)) {
		totals := m.Slice("totals")
		for i, sum := range sums {
			visit(totals.At(i*m.Lanes), sum)
		}
	}
	remaining := m.Int("words") // includes the current chunk
	m.While(vm.GreaterEqual(remaining, vm.Imm(1)), func() {
		multiplyChunk(m.IntMin(remaining, m.Int("chunkWords")))
		if !useInt8Dot {
			forEachSum(func(_ vm.Addr, sum vm.Vec) { m.Set(sum, m.AddInt16Pairs(sum)) })
		}
		m.If(vm.Less(remaining, m.Int("words")), func() {
			forEachSum(func(total vm.Addr, sum vm.Vec) { m.Set(sum, m.AddI32(sum, m.Load(total))) })
		})
		m.SetInt(remaining, m.IntSub(remaining, m.Int("chunkWords")))
		m.If(vm.GreaterEqual(remaining, vm.Imm(1)), func() { forEachSum(m.Store) })
	})
}

// selectChunkDot returns the operation that adds products to the sums of a chunk.
func selectChunkDot(m *vm.Machine, useInt8Dot bool) func(rows, query, sum vm.Vec) vm.Vec {
	if useInt8Dot {
		return m.DotInt8
	}
	return m.DotInt8Pairs
}

// multiplyStripChunk sets sums to the dot products over steps words, and advances the pointers past those words.
func multiplyStripChunk(m *vm.Machine, sums [][]vm.Vec, strip, panel, prefetchPtr vm.Ptr, steps vm.Int, useInt8Dot bool) {
	vectors := len(sums[0])
	width := vectors * m.Lanes
	dot := selectChunkDot(m, useInt8Dot)
	for i := range sums {
		for _, sum := range sums[i] {
			m.Set(sum, m.Broadcast(strip.At(i)))
		}
	}
	m.Advance(strip, vm.Imm(tileRows))
	for _, unroll := range []int{4, 1} {
		m.Repeat(steps, unroll, func() {
			for k := range unroll {
				m.Prefetch(prefetchPtr.At(k * cacheLineFloats))
				rows := loadVectors(m, panel, k*width, vectors)
				for i := range sums {
					query := m.Broadcast(strip.At(k*tileRows + i))
					for j, sum := range sums[i] {
						m.Set(sum, dot(rows[j], query, sum))
					}
				}
			}
			m.Advance(strip, vm.Imm(unroll*tileRows))
			m.Advance(panel, vm.Imm(unroll*width))
			m.Advance(prefetchPtr, vm.Imm(unroll*cacheLineFloats))
		})
	}
}

// markPanel converts a tile's sums to scores, and stores the result of each comparison with limit as a mark bit.
func markPanel(m *vm.Machine, sums [][]vm.Vec, firstMarks, rowTerms vm.Ptr) {
	width := len(sums[0]) * m.Lanes
	marks, queryTerms := m.Offset(firstMarks, vm.Imm(0)), m.Slice("queryTerms")
	stride := m.IntShift(m.Int("marksStride"), 2) // in units of 16 marks
	for i := range sums {
		loadQueryTerm := func(n int) vm.Vec { return m.Broadcast(queryTerms.At(i*prefilterTermCount + n)) }
		u, w, limit := loadQueryTerm(0), loadQueryTerm(1), loadQueryTerm(2)
		storeMarks(m, marks, len(sums[i]), func(j int) vm.Mask {
			loadRowTerm := func(n int) vm.Vec { return m.Load(rowTerms.At(n*width + j*m.Lanes)) }
			score := m.Mul(m.IntToFloat(sums[i][j]), loadRowTerm(0))
			score = m.FMA(u, loadRowTerm(1), score)
			return m.Less(m.FMA(w, loadRowTerm(2), score), limit)
		})
		m.Advance(marks, stride)
	}
}

func scorePanels(m *vm.Machine) {
	forEachInt8Variant(m, func(useInt8Dot bool) {
		m.IfElse(vm.NonZero(m.Int("nibbles")), func() { scorePanelsVariant(m, useInt8Dot, true) }, func() { scorePanelsVariant(m, useInt8Dot, false) })
	})
}

func scorePanelsVariant(m *vm.Machine, useInt8Dot, nibbles bool) {
	// A single query is memory-bound, and the hardware prefetcher stops at each page boundary.
	const prefetchDistance = 1024
	vectors := countPanelVectors(m.Target)
	width := vectors * m.Lanes
	marks, scores, slacks, panel := m.Slice("marks").WithElementSize(2), m.Slice("scores"), m.Slice("slacks"), m.Slice("panels")
	prefetchWords := func(words int) {
		for line := 0; line < words; line += cacheLineFloats {
			m.Prefetch(panel.At(line + prefetchDistance))
		}
	}
	nibbleMask := m.ConstBits(0x0f0f0f0f)
	// If scores has only PanelWidth values, outputStep is 0 and the stores stay in the L1 cache.
	outputStep := m.IntMin(m.IntAdd(m.Len("scores"), vm.Imm(-width)), m.IntConst(width))
	m.Repeat(m.Int("rows"), width, func() {
		sums, highSums, query, remaining := m.Zeros(vectors), m.Zeros(vectors), m.Slice("query"), m.Int("words")
		highOffset := m.ToBytes(query, remaining)
		m.Repeat(remaining, 1, func() {
			prefetchWords(width)
			low := m.Broadcast(query.At(0))
			var high vm.Vec
			if nibbles {
				high = m.Broadcast(query.AtOffset(highOffset))
			}
			for j, sum := range sums {
				rows := m.Load(panel.At(j * m.Lanes))
				if !nibbles {
					addProducts(m, useInt8Dot, rows, low, sum)
					continue
				}
				lows, highs := m.And(rows, nibbleMask), m.And(m.ShiftRight(rows, 4), nibbleMask)
				if useInt8Dot {
					addProducts(m, useInt8Dot, lows, low, sum)
					addProducts(m, useInt8Dot, highs, high, highSums[j])
				} else {
					m.Set(sum, m.AddI32(sum, m.AddInt16Pairs(m.DotInt8Pairs(highs, high, m.MulInt8Pairs(lows, low)))))
				}
			}
			m.Advance(query, vm.Imm(1))
			m.Advance(panel, vm.Imm(width))
		})
		prefetchWords(prefilterTermCount * width)
		initialSum, u, w, limit := m.Scalar("initialSum"), m.Scalar("u"), m.Scalar("w"), m.Scalar("limit")
		storeMarks(m, marks, vectors, func(j int) vm.Mask {
			sum := sums[j]
			if nibbles {
				sum = m.ShiftLeft(m.AddI32(sum, highSums[j]), 1)
			}
			loadRowTerm := func(n int) vm.Vec { return m.Load(panel.At(n*width + j*m.Lanes)) }
			product := m.Mul(m.IntToFloat(m.AddI32(sum, initialSum)), loadRowTerm(0))
			score, slack := m.FMA(u, loadRowTerm(1), product), loadRowTerm(2)
			m.Store(scores.At(j*m.Lanes), score)
			m.Store(slacks.At(j*m.Lanes), slack)
			return m.Less(m.FMA(w, slack, score), limit)
		})
		m.Advance(marks, vm.Imm(width/16))
		m.Advance(panel, vm.Imm(prefilterTermCount*width))
		m.Advance(scores, outputStep)
		m.Advance(slacks, outputStep)
	})
}

func packRecords(m *vm.Machine) {
	width := countPanelVectors(m.Target) * m.Lanes
	band, column := m.Slice("records"), m.Slice("panel")
	recordWords := m.Int("recordWords")
	bandWords := m.IntMul(recordWords, m.IntConst(m.Lanes))
	m.Repeat(m.IntConst(width), m.Lanes, func() {
		src, dst, remaining := m.Offset(band, vm.Imm(0)), m.Offset(column, vm.Imm(0)), m.CopyInt(recordWords)
		// The loads are strided across the records, a pattern that the hardware prefetcher does not detect.
		prefetchPtr := m.Offset(band, m.IntMul(recordWords, m.IntConst(cacheLineFloats)))
		m.Sweep(remaining, 1, []vm.Ptr{src}, func(s vm.Span) {
			tile, row := make([]vm.Vec, m.Lanes), m.Offset(src, vm.Imm(0))
			for i := range tile {
				if i*m.Lanes%cacheLineFloats == 0 {
					m.Prefetch(prefetchPtr.At(i * m.Lanes))
				}
				tile[i] = s.Load(row, 0)
				m.Advance(row, recordWords)
			}
			m.Transpose(tile)
			for k, words := range tile {
				if s.Tail == nil {
					m.Store(dst.At(k*width), words)
				} else {
					m.If(vm.GreaterEqual(remaining, vm.Imm(k+1)), func() { m.Store(dst.At(k*width), words) })
				}
			}
			m.Advance(dst, vm.Imm(m.Lanes*width))
			m.Advance(prefetchPtr, vm.Imm(m.Lanes*m.Lanes))
		})
		m.Advance(band, bandWords)
		m.Advance(column, vm.Imm(m.Lanes))
	})
}

func markScores(m *vm.Machine) {
	marks, scores, slacks := m.Slice("marks").WithElementSize(2), m.Slice("scores"), m.Slice("slacks")
	w, limit := m.Scalar("w"), m.Scalar("limit")
	m.Repeat(m.Len("scores"), 16, func() {
		storeMarks(m, marks, 16/m.Lanes, func(j int) vm.Mask {
			return m.Less(m.FMA(w, m.Load(slacks.At(j*m.Lanes)), m.Load(scores.At(j*m.Lanes))), limit)
		})
		m.Advance(marks, vm.Imm(1))
		m.Advance(scores, vm.Imm(16))
		m.Advance(slacks, vm.Imm(16))
	})
}

func prefilterCandidates(m *vm.Machine) {
	const lookaheadCount = 8
	forEachInt8Variant(m, func(useInt8Dot bool) {
		candidates, remaining := m.Slice("candidates"), m.Len("candidates")
		initialSum, u, w, limit := m.Scalar("initialSum"), m.Scalar("u"), m.Scalar("w"), m.Scalar("limit")
		getRecord := func(candidate vm.Int) vm.Ptr {
			return m.Offset(m.Slice("records"), m.IntMul(candidate, m.IntAdd(m.Len("query"), vm.Imm(prefilterTermCount))))
		}
		m.Repeat(m.IntMin(remaining, m.IntConst(lookaheadCount)), 1, func() {
			row, words := getRecord(m.LoadInt(candidates, 0)), m.IntAdd(m.Len("query"), vm.Imm(prefilterTermCount+cacheLineFloats-1))
			m.Repeat(words, cacheLineFloats, func() {
				m.Prefetch(row.At(0))
				m.Advance(row, vm.Imm(cacheLineFloats))
			})
			m.Advance(candidates, vm.Imm(1))
		})
		candidates = m.Slice("candidates")
		m.Repeat(remaining, 1, func() {
			candidate := m.LoadInt(candidates, 0)
			prefetchRecord := getRecord(m.LoadInt(m.Offset(candidates, m.IntMin(m.IntAdd(remaining, vm.Imm(-1)), m.IntConst(lookaheadCount))), 0))
			row, query, words, sum := getRecord(candidate), m.Slice("query"), m.Len("query"), m.Zero()
			terms := m.Offset(row, words)
			m.Prefetch(m.Offset(prefetchRecord, words).At(prefilterTermCount - 1))
			m.Sweep(words, cacheLineFloats/m.Lanes, []vm.Ptr{row, query, prefetchRecord}, func(s vm.Span) {
				m.Prefetch(prefetchRecord.At(0))
				for i := range s.Vectors {
					addProducts(m, useInt8Dot, s.Load(row, i), s.Load(query, i), sum)
				}
			})
			score := m.Mul(m.IntToFloat(m.AddI32(m.Reduce(m.AddI32, sum), initialSum)), m.Broadcast(terms.At(0)))
			score = m.FMA(u, m.Broadcast(terms.At(1)), score)
			rejected := m.MaskBits(m.Less(m.FMA(w, m.Broadcast(terms.At(2)), score), limit))
			m.StoreInt32(candidates.At(0), m.IntAdd(m.IntShift(candidate, 1), m.IntAnd(rejected, 1)))
			m.Advance(candidates, vm.Imm(1))
		})
		// Compacting in the loop above would make each store address, and so the later loads, depend on the load of a record.
		candidates, keptCount := m.Slice("candidates"), m.IntConst(0)
		m.Repeat(m.Len("candidates"), 1, func() {
			flagged := m.LoadInt(candidates, 0)
			m.StoreInt32(m.Offset(m.Slice("candidates"), keptCount).At(0), m.IntShift(flagged, -1))
			m.SetInt(keptCount, m.IntSub(m.IntAdd(keptCount, vm.Imm(1)), m.IntAnd(flagged, 1)))
			m.Advance(candidates, vm.Imm(1))
		})
		m.ReturnInt("keptCount", keptCount)
	})
}
