package prefilter

import (
	"context"
	"math"
	"slices"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
)

// Queries holds a batch of queries encoded for one Quantizer, and the scratch memory for scanning rows.
// The zero value is ready to use.
type Queries struct {
	encoder          Encoder
	quantizer        *Quantizer
	count            int
	firstLevel       int // the first level that is encoded
	levels           []queryLevel
	centroidProducts []float64 // for Dot, query·negatedCentroid for each query

	block
}

// queryLevel holds the queries' codes at one level.
type queryLevel struct {
	level
	stats           []codeStats
	words           []uint32
	biasCorrections []int32 // initial accumulator values, which cancel the bias of the row codes
	// terms holds u, w and limit for each query, and cachedCostBits the bits of the cost that they were computed for.
	terms          []float32
	cachedCostBits []uint32
	// strips is the interleaved form of words, built on demand.
	strips     []uint32
	stripWords int
}

// Reset invalidates the query codes and drops every reference to an index.
func (q *Queries) Reset() { q.quantizer, q.panels, q.records, q.prefetch = nil, nil, nil, nil }

// Prepare encodes queries, which must not be empty, at the levels of qz from firstLevel on. It skips levels that it has
// encoded for qz since the last Reset, and returns early once ctx is done.
func (q *Queries) Prepare(ctx context.Context, qz *Quantizer, queries matrix.Matrix, firstLevel int) error {
	endLevel := len(qz.levels)
	if q.quantizer == qz {
		endLevel = q.firstLevel
		if endLevel <= firstLevel {
			return nil
		}
	}
	q.quantizer, q.count, q.firstLevel = nil, queries.Rows, firstLevel
	for len(q.levels) < len(qz.levels) {
		q.levels = append(q.levels, queryLevel{})
	}
	needsProjection := false
	for n := firstLevel; n < endLevel; n++ {
		q.levels[n].resetLevel(qz.levels[n], queries.Rows)
		needsProjection = needsProjection || qz.levels[n].pca
	}
	shift := qz.negatedCentroid
	q.centroidProducts = matrix.Resize(q.centroidProducts, queries.Rows)
	if qz.metric == pairwise.Dot {
		shift = nil
		q.encoder.scanner.ComputeSums64(ctx, q.centroidProducts, qz.negatedCentroid, queries, pairwise.SumProducts)
	}
	step := 4 * asm.StripRows()
	for from := 0; from < queries.Rows && ctx.Err() == nil; from += step {
		chunk := queries.Slice(from, min(from+step, queries.Rows))
		q.encoder.centerRows(chunk, qz.metric, shift)
		if needsProjection {
			q.encoder.projectRows(qz)
		}
		for n := firstLevel; n < endLevel; n++ {
			for i := range chunk.Rows {
				q.quantizeQuery(qz, &q.levels[n], from+i, i)
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	q.quantizer = qz
	return nil
}

func (l *queryLevel) resetLevel(newLevel level, count int) {
	l.level, l.strips = newLevel, l.strips[:0]
	l.stats = matrix.Resize(l.stats, count)
	l.biasCorrections = matrix.Resize(l.biasCorrections, count)
	l.cachedCostBits = matrix.Resize(l.cachedCostBits, count)
	l.words = matrix.Resize(l.words, count*newLevel.queryWords())
	l.terms = matrix.Resize(l.terms, termCount*matrix.RoundUp(count, asm.StripRows()))
}

func (l *queryLevel) getQueryWords(i int) []uint32 {
	return l.words[i*l.queryWords():][:l.queryWords()]
}

// quantizeQuery encodes the encoder's centred row encoderRow as query i.
func (q *Queries) quantizeQuery(qz *Quantizer, l *queryLevel, i, encoderRow int) {
	l.stats[i] = q.encoder.quantizeRow(l.getQueryWords(i), qz, l.level, encoderRow, true)
	bias := int32(qz.format.ByteBias)
	if l.nibbles {
		bias = maxInt4Code
	}
	l.biasCorrections[i] = -bias * sumCodes(l.getQueryWords(i))
	nan := float32(math.NaN())
	l.cachedCostBits[i] = math.Float32bits(nan)
	qz.computeQueryTerms(l.terms[termCount*i:], l.level, &l.stats[i], q.centroidProducts[i], nan)
}

// sumCodes returns the sum of the int8 codes packed in words.
func sumCodes(words []uint32) (sum int32) {
	const signs, evenBytes, maxChunkWords = 0x80808080, 0x00ff00ff, 128 // the chunk size keeps each partial sum within 16 bits
	for chunk := range slices.Chunk(words, maxChunkWords) {
		var sums uint32
		for _, word := range chunk {
			word ^= signs
			sums += word&evenBytes + word>>8&evenBytes
		}
		sum += int32(sums&0xffff + sums>>16)
	}
	return sum - int32(4*128*len(words))
}

// getQueryTerms returns the u, w and limit that prune rows above cost for query i. It caches them for the last cost.
func (q *Queries) getQueryTerms(l *queryLevel, i int, cost float32) []float32 {
	terms := l.terms[termCount*i:][:termCount]
	if bits := math.Float32bits(cost); l.cachedCostBits[i] != bits {
		l.cachedCostBits[i] = bits
		q.quantizer.computeQueryTerms(terms, l.level, &l.stats[i], q.centroidProducts[i], cost)
	}
	return terms
}

// interleaveQueries packs l.words into strips of height queries, each with accumulatorCount adjacent accumulators.
func (q *Queries) interleaveQueries(l *queryLevel, height, accumulatorCount int) {
	chunkWords, bias, step := q.quantizer.getChunkWords(l.level), uint32(q.quantizer.format.ByteBias), height*accumulatorCount
	l.stripWords = step * (matrix.CeilDiv(l.level.words, chunkWords) + matrix.CeilDiv(l.level.words, accumulatorCount))
	l.strips = matrix.Resize(l.strips, matrix.CeilDiv(q.count, height)*l.stripWords)
	for i := range q.count {
		first := i/height*l.stripWords + i%height*accumulatorCount
		for chunk := range slices.Chunk(l.getQueryWords(i), chunkWords) {
			steps := matrix.CeilDiv(len(chunk), accumulatorCount)
			for accumulator := range accumulatorCount {
				var low, high uint32
				l.strips[first+accumulator+steps*step] = 0
				for k, offset := accumulator, first+accumulator+step; k < len(chunk); k, offset = k+accumulatorCount, offset+step {
					word := chunk[k]
					l.strips[offset] = word
					low, high = low+uint32(int8(word))+uint32(int8(word>>8)), high+uint32(int8(word>>16))+uint32(int8(word>>24))
				}
				l.strips[first+accumulator] = -bias * (low + high)
				if !q.quantizer.format.Int8Dot {
					l.strips[first+accumulator] = -bias*low&0xffff | -bias*high<<16
				}
			}
			first += (1 + steps) * step
		}
	}
}

// Refine returns the candidates that are not provably above cost for query i at level, which must be at least 1.
// It overwrites candidates.
func (q *Queries) Refine(c *Codes, level, i int, cost float32, candidates []int32) []int32 {
	l, keptCount := &q.levels[level], 0
	terms, step := q.getQueryTerms(l, i, cost), max(2*matrix.MaxValuesPerCall/l.recordWords(), 64)
	for from := 0; from < len(candidates); from += step {
		chunk := candidates[from:min(from+step, len(candidates))]
		n := asm.PrefilterCandidates(chunk, l.getQueryWords(i), c.levels[level], l.biasCorrections[i],
			terms[0], terms[1], terms[2], q.quantizer.format.Int8Dot)
		keptCount += copy(candidates[keptCount:], chunk[:n])
	}
	return candidates[:keptCount]
}
