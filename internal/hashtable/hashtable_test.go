package hashtable

import (
	"maps"
	"math/rand/v2"
	"testing"
)

func TestTableMatchesMap(t *testing.T) {
	var table Table
	rng, expected := rand.New(rand.NewPCG(1, 0)), map[uint64]int32{}
	for round := range 300 {
		keys := make([]uint64, round%(MaxBatchSize+1))
		for k := range keys {
			keys[k] = rng.Uint64N(100)<<32 | rng.Uint64N(100) // keys collide in either half, and include 0
		}
		table.Reserve(len(keys))
		values := make([]int32, 2*len(keys))
		table.FindBatch(values, 2, keys)
		for k, key := range keys {
			value, exists := expected[key]
			if !exists {
				value = -1
			}
			if values[2*k] != value || table.Find(key) != value {
				t.Fatalf("key %#x: got %d from FindBatch and %d from Find, expected %d", key, values[2*k], table.Find(key), value)
			}
		}
		for _, key := range keys {
			newValue := int32(len(expected))
			if _, exists := expected[key]; !exists {
				expected[key] = newValue
			}
			if actual := table.FindOrInsert(key, newValue); actual != expected[key] {
				t.Fatalf("key %#x: got %d from FindOrInsert, expected %d", key, actual, expected[key])
			}
		}
	}
	if !maps.Equal(maps.Collect(table.All()), expected) {
		t.Errorf("All differs from the %d inserted entries", len(expected))
	}
}
