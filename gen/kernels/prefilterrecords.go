package kernels

import "github.com/hinge/hinge/gen/vm"

// marksPerLane is the number of rows whose mark bits fill one 32-bit lane.
const marksPerLane = 32

func init() {
	registerGroup(vm.Group{
		Name: "prefilterrecords",
		Kernels: []vm.Kernel{
			{
				Name: "PrefilterRecords",
				Doc: `is PrefilterStrip for Lanes queries, or the first Lanes/2 if half is set, and for a multiple of 32 rows
in the record layout of PrefilterCandidates. A query has two lanes, for its even and its odd words: strip holds, for
each chunk, the two initial sums and then each pair of words, for each query in turn. Every chunk except the last has an
even length, and a missing word is 0.
totals is scratch for 4·PanelWidth sums.
queryTerms holds u, w and limit, each for Lanes queries, and marks holds one word for each query for every 32 rows. In both,
the first half of the queries are at the even indices, and the second half at the odd indices.`,
				Signature: "func(marks []uint32, queryTerms []float32, strip, records []uint32, totals []int32, rows, words, chunkWords int, half, useInt8Dot bool)",
				Reads:     "queryTerms[:3*Lanes()], strip[:1], records[:rows*(words+3)]",
				Writes:    "marks[:rows/32*Lanes()], totals",
				Body:      prefilterRecords,
			},
		},
	})
}

// recordTile addresses consecutive records with one pointer for every two, since there are too few registers for one each.
type recordTile struct {
	evenRecords []vm.Ptr
	recordBytes vm.Int
}

func (t recordTile) getAddr(row, word int) vm.Addr {
	addr := t.evenRecords[row/2].At(word)
	if row%2 == 1 {
		addr.Index = vm.Reg(t.recordBytes)
	}
	return addr
}

func (t recordTile) advanceWords(m *vm.Machine, words vm.Operand) {
	for _, p := range t.evenRecords {
		m.Advance(p, words)
	}
}

func prefilterRecords(m *vm.Machine) {
	forEachInt8Variant(m, func(useInt8Dot bool) {
		m.IfElse(vm.NonZero(m.Int("half")), func() { prefilterRecordTiles(m, 1, useInt8Dot) }, func() { prefilterRecordTiles(m, 2, useInt8Dot) })
	})
}

func prefilterRecordTiles(m *vm.Machine, vectors int, useInt8Dot bool) {
	const prefetchDistance = 1024 // words past the tile
	rows := 2 * countPanelVectors(m.Target)
	marks, nextRecord, remaining, bits := m.Slice("marks"), m.Slice("records"), m.Int("rows"), m.Zero()
	m.Repeat(remaining, rows, func() {
		tile := recordTile{recordBytes: m.ToBytes(nextRecord, m.IntAdd(m.Int("words"), vm.Imm(prefilterTermCount)))}
		for range rows / 2 {
			tile.evenRecords = append(tile.evenRecords, m.Offset(nextRecord, vm.Imm(0)))
			m.Advance(nextRecord, m.IntShift(tile.recordBytes, -1))
		}
		sums, strip, prefetchPtr := m.Zeros(rows*vectors), m.Slice("strip"), m.Offset(nextRecord, vm.Imm(prefetchDistance))
		forEachChunk(m, sums, useInt8Dot, func(steps vm.Int) { multiplyRecords(m, sums, strip, tile, prefetchPtr, steps, useInt8Dot) })
		for word := 0; word < prefilterTermCount*rows; word += cacheLineFloats {
			m.Prefetch(prefetchPtr.At(word))
		}
		tile.advanceWords(m, m.IntSub(m.IntConst(0), m.IntAnd(m.Int("words"), 1)))
		m.Set(bits, m.ShiftRight(bits, rows))
		queryTerms := m.Slice("queryTerms")
		u, w, limit := m.Load(queryTerms.At(0)), m.Load(queryTerms.At(m.Lanes)), m.Load(queryTerms.At(2*m.Lanes))
		for j := range rows {
			loadRowTerm := func(n int) vm.Vec { return m.Broadcast(tile.getAddr(j, n)) }
			product := m.IntToFloat(m.ReducePairs(m.AddI32, sums[j*vectors], sums[(j+1)*vectors-1]))
			score := m.FMA(u, loadRowTerm(1), m.Mul(product, loadRowTerm(0)))
			m.Set(bits, m.Xor(bits, m.SelectOrZero(m.Less(m.FMA(w, loadRowTerm(2), score), limit), m.ConstBits(1<<(marksPerLane-rows+j)))))
		}
		m.If(vm.Equal(m.IntAnd(remaining, marksPerLane-1), vm.Imm(rows)), func() {
			m.Store(marks.At(0), bits)
			m.Advance(marks, vm.Imm(m.Lanes))
		})
	})
}

// multiplyRecords sets sums to the dot products over steps words, rounded up to even, and advances the pointers past those words.
func multiplyRecords(m *vm.Machine, sums []vm.Vec, strip vm.Ptr, tile recordTile, prefetchPtr vm.Ptr, steps vm.Int, useInt8Dot bool) {
	rows := 2 * len(tile.evenRecords)
	vectors, dot := len(sums)/rows, selectChunkDot(m, useInt8Dot)
	for i, sum := range sums {
		m.Set(sum, m.Load(strip.At(i%vectors*m.Lanes)))
	}
	m.Advance(strip, vm.Imm(2*m.Lanes))
	m.Inc(steps, vm.Imm(1))
	for _, unroll := range []int{8, 2} {
		m.Repeat(steps, unroll, func() {
			for k := 0; k < unroll; k += 2 {
				if k*rows%cacheLineFloats == 0 {
					m.Prefetch(prefetchPtr.At(k * rows))
				}
				queries := loadVectors(m, strip, k*m.Lanes, vectors)
				for j := range rows {
					words := m.BroadcastPair(tile.getAddr(j, k))
					for i, sum := range sums[j*vectors:][:vectors] {
						m.Set(sum, dot(words, queries[i], sum))
					}
				}
			}
			m.Advance(strip, vm.Imm(unroll*m.Lanes))
			m.Advance(prefetchPtr, vm.Imm(unroll*rows))
			tile.advanceWords(m, vm.Imm(unroll))
		})
	}
}
