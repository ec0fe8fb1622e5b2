package matrix

import (
	"slices"
	"sync"
	"unsafe"
	"weak"
)

// minRecycledLength is the length below which garbage vectors are too small to affect peak memory.
const minRecycledLength = 1 << 18

// releasedVectors is a free list of weak pointers, so it retains nothing. The collector would free a dead vector only after its
// successor was allocated, which doubles the peak memory of a large model, and a library must not force a collection.
var releasedVectors struct {
	sync.Mutex
	entries []releasedVector
}

type releasedVector struct {
	data     weak.Pointer[float32]
	capacity int
}

// AllocateVector returns length zeros, in the memory of a released vector of about that length if one has not been collected.
func AllocateVector(length int) []float32 {
	if length >= minRecycledLength {
		if vector := takeReleasedVector(length); vector != nil {
			Clear(vector)
			return vector
		}
	}
	return make([]float32, length)
}

func takeReleasedVector(length int) []float32 {
	releasedVectors.Lock()
	defer releasedVectors.Unlock()
	for i, entry := range releasedVectors.entries {
		if entry.capacity < length || entry.capacity-length > length/8 {
			continue
		}
		if data := entry.data.Value(); data != nil {
			releasedVectors.entries = slices.Delete(releasedVectors.entries, i, i+1)
			return unsafe.Slice(data, length)
		}
	}
	return nil
}

// ReleaseVectors offers the memory of vectors to AllocateVector. Each must come from make or AllocateVector,
// be released once, and not be accessed afterwards.
func ReleaseVectors(vectors ...[]float32) {
	for _, vector := range vectors {
		if cap(vector) < minRecycledLength {
			continue
		}
		releasedVectors.Lock()
		live := slices.DeleteFunc(releasedVectors.entries, func(entry releasedVector) bool { return entry.data.Value() == nil })
		releasedVectors.entries = append(live, releasedVector{weak.Make(unsafe.SliceData(vector)), cap(vector)})
		releasedVectors.Unlock()
	}
}
