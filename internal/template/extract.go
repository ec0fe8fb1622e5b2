package template

import (
	"context"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/hinge/hinge/internal/hashtable"
	"github.com/hinge/hinge/internal/lexicon"
)

// Extraction holds the features that a template extracted from the training tokens.
type Extraction struct {
	// FeatureIDs has an id for each token and rule, in token-major order. Ids are assigned in order of extraction.
	FeatureIDs []int32

	template *Template
	tokens   Tokens
	starts   []int
	// tables map keys to ids. Each rule has its own, so that the tables of rules with few values stay in the cache.
	tables []hashtable.Table
	// firstPositions holds each feature's first position in FeatureIDs, from which its values can be recovered.
	firstPositions []int
}

// Extract applies the template to x, which must have passed CheckColumns. Sequence s is tokens [starts[s], starts[s+1]).
func (t *Template) Extract(ctx context.Context, x Tokens, starts []int) (*Extraction, error) {
	e := &Extraction{
		FeatureIDs: make([]int32, x.Len()*t.RuleCount()), template: t, tokens: x, starts: starts, tables: make([]hashtable.Table, t.RuleCount()),
	}
	var scratch Scratch
	for s := 1; s < len(starts); s++ {
		sequence := x.Slice(starts[s-1], starts[s])
		for from := 0; from < sequence.Len(); from += blockSize {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			tokenCount := scratch.hashBlock(t, sequence, from)
			for r := range t.rules {
				e.assignIDs(r, (starts[s-1]+from)*t.RuleCount()+r, scratch.computeKeys(t, r, tokenCount))
			}
		}
	}
	return e, nil
}

// assignIDs writes the ids of keys, which rule r gave for consecutive tokens, to FeatureIDs from position on.
func (e *Extraction) assignIDs(r, position int, keys []uint64) {
	table, ruleCount := &e.tables[e.template.rules[r].tableIndex], e.template.RuleCount()
	table.Reserve(len(keys))
	table.FindBatch(e.FeatureIDs[position:], ruleCount, keys)
	for _, key := range keys {
		if e.FeatureIDs[position] < 0 {
			e.FeatureIDs[position] = table.FindOrInsert(key, int32(e.Len()))
			if int(e.FeatureIDs[position]) == e.Len() {
				e.firstPositions = append(e.firstPositions, position)
			}
		}
		position += ruleCount
	}
}

// Len returns the number of distinct features.
func (e *Extraction) Len() int { return len(e.firstPositions) }

// MatchFeatures returns, for each feature of f, its id in e, or -1.
func (e *Extraction) MatchFeatures(f *Features) []int32 {
	ids := slices.Repeat([]int32{-1}, f.Len())
	for r, table := range e.tables {
		ruleIndex := slices.IndexFunc(f.Template.rules, func(other rule) bool { return other.seed == e.template.rules[r].seed })
		if ruleIndex < 0 {
			continue
		}
		for key, id := range table.All() {
			var found [1]int32
			f.perfectHashes[ruleIndex].findIDs(found[:], 1, []uint64{key})
			if found[0] >= 0 {
				ids[found[0]] = id
			}
		}
	}
	return ids
}

// SelectFeatures returns the dictionary of the features in ids, which must be distinct.
// It reorders ids so that ids[k] is feature k of the result.
func (e *Extraction) SelectFeatures(ids []int32) (*Features, error) {
	t := e.template
	// Rules that share a hash table have the same literals, so the first of them represents all.
	idsByRule := make([][]int32, t.RuleCount())
	for _, id := range ids {
		r := t.rules[e.firstPositions[id]%t.RuleCount()].tableIndex
		idsByRule[r] = append(idsByRule[r], id)
	}
	f, keys := &Features{Template: t}, make([]uint64, e.Len())
	for _, table := range e.tables {
		for key, id := range table.All() {
			keys[id] = key
		}
	}
	for _, ids := range idsByRule {
		f.PerfectHashData = appendPerfectHash(f.PerfectHashData, ids, keys)
	}
	copy(ids, slices.Concat(idsByRule...))

	var values lexicon.Lexicon
	var valueIndices []int32
	var transformer wordTransformer
	var value []byte
	for _, ids := range idsByRule {
		f.Counts = append(f.Counts, len(ids))
		for _, id := range ids {
			token := e.firstPositions[id] / t.RuleCount()
			s := sort.SearchInts(e.starts, token+1) - 1
			sequence := e.tokens.Slice(e.starts[s], e.starts[s+1])
			for _, m := range t.rules[e.firstPositions[id]%t.RuleCount()].macros {
				if i, v := token-e.starts[s]+m.offset, t.views[m.viewIndex]; getBoundaryDistance(sequence, i) == 0 {
					value = append(value[:0], transformer.applyView(v, sequence.Token(i)[v.column], false)...)
				} else {
					value = appendBoundaryValue(value[:0], getBoundaryDistance(sequence, i))
				}
				valueIndices = lexicon.AppendIDs(&values, valueIndices, [][]byte{value}, true)
			}
		}
	}
	f.Values = values.Names()
	for _, valueIndex := range valueIndices {
		// The bytes beyond the index's size are zero, and are cut off.
		end := len(f.ValueIndices) + getValueIndexSize(len(f.Values))
		f.ValueIndices = binary.LittleEndian.AppendUint32(f.ValueIndices, uint32(valueIndex))[:end]
	}
	return f, f.Init()
}
