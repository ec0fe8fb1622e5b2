// Package hashtable maps 64-bit keys to non-negative int32 values, by open addressing with linear probing.
// Unlike a map, it looks keys up in batches, so that their cache misses overlap.
package hashtable

import (
	"iter"
	"math/bits"
	"math/rand/v2"
)

// MaxBatchSize limits the number of keys in one call of FindBatch.
const MaxBatchSize = 64

// Table has a load factor of at most 1/2, and supports no deletion. Call Reserve before the first lookup.
// Lookups are safe for concurrent use.
type Table struct {
	slots []slot
	count int
}

// slot splits its key into halves to take 12 bytes; the alignment of a uint64 would make it 16.
type slot struct {
	low, high uint32
	// valuePlusOne is 0 in an empty slot.
	valuePlusOne uint32
}

func (s slot) getKey() uint64 { return uint64(s.high)<<32 | uint64(s.low) }

// hasOtherKey reports whether s is occupied by a different key. It uses one comparison, so that a miss causes no more
// branch mispredictions than a hit.
func (s slot) hasOtherKey(key uint64) bool { return min(s.getKey()^key, uint64(s.valuePlusOne)) != 0 }

// hashMultiplier is random for each process, so that crafted input cannot force collisions.
var hashMultiplier = rand.Uint64() | 1

func (t *Table) getHomeIndex(key uint64) int {
	index, _ := bits.Mul64(key*hashMultiplier, uint64(len(t.slots)))
	return int(index)
}

// probeSlots returns the slot that holds key, or the empty slot where key would be inserted.
func (t *Table) probeSlots(key uint64) *slot {
	index := t.getHomeIndex(key)
	for t.slots[index].hasOtherKey(key) {
		index++
		if index == len(t.slots) {
			index = 0
		}
	}
	return &t.slots[index]
}

// Find returns the value of key, or -1.
func (t *Table) Find(key uint64) int32 { return int32(t.probeSlots(key).valuePlusOne - 1) }

// FindBatch writes the value of keys[k], or -1, to dst[k·stride].
func (t *Table) FindBatch(dst []int32, stride int, keys []uint64) {
	var homeSlots [MaxBatchSize]slot
	for k, key := range keys { // no branch depends on the loaded slots, so the cache misses overlap
		homeSlots[k] = t.slots[t.getHomeIndex(key)]
	}
	for k, key := range keys {
		valuePlusOne := homeSlots[k].valuePlusOne
		if homeSlots[k].hasOtherKey(key) {
			valuePlusOne = t.probeSlots(key).valuePlusOne
		}
		dst[k*stride] = int32(valuePlusOne - 1)
	}
}

// FindOrInsert returns the value of key, which it first sets to newValue if key is absent. The capacity must be reserved.
func (t *Table) FindOrInsert(key uint64, newValue int32) int32 {
	s := t.probeSlots(key)
	if s.valuePlusOne == 0 {
		*s = slot{uint32(key), uint32(key >> 32), uint32(newValue) + 1}
		t.count++
	}
	return int32(s.valuePlusOne - 1)
}

// All yields every key and its value, in no particular order.
func (t *Table) All() iter.Seq2[uint64, int32] {
	return func(yield func(uint64, int32) bool) {
		for _, s := range t.slots {
			if s.valuePlusOne != 0 && !yield(s.getKey(), int32(s.valuePlusOne-1)) {
				return
			}
		}
	}
}

// Reserve grows t, if necessary, so that it can hold extraCount more keys.
func (t *Table) Reserve(extraCount int) {
	if 2*(t.count+extraCount) < len(t.slots) {
		return
	}
	// A small table gets a lower load factor, which shortens probes and costs little memory.
	capacity, oldSlots := max(t.count+extraCount, 2*t.count), t.slots
	t.slots = make([]slot, 2*capacity+min(4*capacity, 4096)+1)
	for _, s := range oldSlots {
		if s.valuePlusOne != 0 {
			*t.probeSlots(s.getKey()) = s
		}
	}
}
