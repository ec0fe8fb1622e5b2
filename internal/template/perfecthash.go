package template

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

// perfectHash maps a fixed set of keys to ids by a minimal perfect hash (hash and displace, as in PTHash), read directly
// from the bytes of a model file. A key selects a bucket, whose pilot was chosen to map the bucket's keys to unused slots.
// Lookups stay in bounds whatever the bytes are. The layout and the hash functions are part of the file format.
type perfectHash struct {
	// salt is derived from all the keys, so that crafted input cannot overload one bucket.
	salt uint64
	// pilots has a little-endian uint32 for each bucket, and fingerprints has one for the key in each slot.
	pilots, fingerprints [][4]byte
	firstID              int32
}

const saltSize = 8

func countBuckets(keyCount int) int { return keyCount/3 + 1 }

func computePerfectHashSize(keyCount int) int { return saltSize + 4*(countBuckets(keyCount)+keyCount) }

// viewPerfectHash returns the hash of keyCount keys at the start of data, without copying. Their ids start at firstID.
func viewPerfectHash(data []byte, firstID, keyCount int) perfectHash {
	bucketCount := countBuckets(keyCount)
	words := unsafe.Slice((*[4]byte)(data[saltSize:computePerfectHashSize(keyCount)]), bucketCount+keyCount)
	return perfectHash{binary.LittleEndian.Uint64(data), words[:bucketCount], words[bucketCount:], int32(firstID)}
}

// reduceRange maps hash to [0, n) by multiplication.
func reduceRange(hash uint64, n int) int {
	high, _ := bits.Mul64(hash, uint64(n))
	return int(high)
}

func computeSlot(key uint64, pilot uint32, slotCount int) int {
	return reduceRange((key^uint64(pilot)*goldenRatio)*0xd6e8feb86659fd93, slotCount)
}

func computeFingerprint(key uint64) uint32 { return uint32(key ^ key>>32) }

// findIDs writes the id of keys[k], or -1, to dst[k·stride]. len(keys) must be at most blockSize.
// No branch depends on the loaded values, so the cache misses overlap.
func (h *perfectHash) findIDs(dst []int32, stride int, keys []uint64) {
	if len(h.fingerprints) == 0 {
		for k := range keys {
			dst[k*stride] = -1
		}
		return
	}
	var slots [blockSize]int32
	h.computeSlots(slots[:len(keys)], keys)
	fingerprints, firstID := h.fingerprints, h.firstID
	for k, slot := range slots[:len(keys)] {
		difference := binary.LittleEndian.Uint32(fingerprints[slot][:]) ^ computeFingerprint(keys[k])
		dst[k*stride] = firstID + slot | int32(-int64(difference)>>63)
	}
}

// computeSlots sets dst[k] to the only slot that can hold keys[k].
func (h *perfectHash) computeSlots(dst []int32, keys []uint64) {
	pilots, salt, slotCount := h.pilots, h.salt, len(h.fingerprints)
	dst = dst[:len(keys)]
	for k, key := range keys {
		dst[k] = int32(computeSlot(key, binary.LittleEndian.Uint32(pilots[reduceRange(key*salt, len(pilots))][:]), slotCount))
	}
}

// appendPerfectHash appends a perfect hash of keys[id] for each id in ids, and sorts ids by slot. Those keys must be distinct.
func appendPerfectHash(dst []byte, ids []int32, keys []uint64) []byte {
	var salt uint64
	for _, id := range ids {
		salt += mixBits(keys[id])
	}
	data := make([]byte, computePerfectHashSize(len(ids)))
	for ; ; salt++ {
		binary.LittleEndian.PutUint64(data, mixBits(salt)|1)
		if h := viewPerfectHash(data, 0, len(ids)); h.assignPilots(ids, keys) {
			return append(dst, data...)
		}
	}
}

// assignPilots searches for each bucket's pilot, largest bucket first, while many slots are still free, and sorts ids
// by slot. It returns false if some bucket has no pilot under h.salt.
func (h *perfectHash) assignPilots(ids []int32, keys []uint64) bool {
	buckets := make([][]int32, len(h.pilots))
	var bucketsBySize [][]int
	for _, id := range ids {
		b := reduceRange(keys[id]*h.salt, len(buckets))
		buckets[b] = append(buckets[b], id)
	}
	for b, bucket := range buckets {
		for len(bucketsBySize) <= len(bucket) {
			bucketsBySize = append(bucketsBySize, nil)
		}
		bucketsBySize[len(bucket)] = append(bucketsBySize[len(bucket)], b)
	}
	slices.Reverse(bucketsBySize)
	isOccupied, idsBySlot := make([]bool, len(ids)), make([]int32, len(ids))
	var slots []int
	for _, b := range slices.Concat(bucketsBySize...) {
		pilot := uint32(0)
		for slots = slots[:0]; len(slots) < len(buckets[b]); {
			slot := computeSlot(keys[buckets[b][len(slots)]], pilot, len(ids))
			if !isOccupied[slot] && !slices.Contains(slots, slot) {
				slots = append(slots, slot)
				continue
			}
			pilot, slots = pilot+1, slots[:0]
			if uint64(pilot) > min(32*uint64(len(ids))+1024, 1<<31) {
				return false
			}
		}
		binary.LittleEndian.PutUint32(h.pilots[b][:], pilot)
		for k, slot := range slots {
			isOccupied[slot], idsBySlot[slot] = true, buckets[b][k]
			binary.LittleEndian.PutUint32(h.fingerprints[slot][:], computeFingerprint(keys[idsBySlot[slot]]))
		}
	}
	copy(ids, idsBySlot)
	return true
}
