package lexicon

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestLexiconResolvesHashCollisions(t *testing.T) {
	defer func(mask uint64) { hashMask = mask }(hashMask)
	hashMask = 0xff
	TestLexiconMatchesMap(t)
}

func TestLexiconMatchesMap(t *testing.T) {
	var l Lexicon
	if id := FindID(&l, ""); id != -1 {
		t.Errorf("empty lexicon: got id %d, expected -1", id)
	}
	rng, expected := rand.New(rand.NewPCG(1, 0)), map[string]int32{}
	for round := range 80 {
		var names [][]byte
		for range round {
			names = append(names, []byte(strconv.Itoa(rng.IntN(2000)))[1:])
		}
		insert := round%2 == 0
		for k, actual := range AppendIDs(&l, nil, names, insert) {
			id, exists := expected[string(names[k])]
			if !exists && insert {
				id = int32(len(expected))
				expected[string(names[k])] = id
			} else if !exists {
				id = -1
			}
			if actual != id {
				t.Fatalf("%q has id %d, expected %d", names[k], actual, id)
			}
		}
	}
	rebuilt := New(l.Names())
	for name, id := range expected {
		if FindID(rebuilt, name) != id {
			t.Fatalf("%q has a different id in the rebuilt lexicon", name)
		}
	}
	if !slices.Equal(rebuilt.Names(), l.Names()) || l.Len() != len(expected) {
		t.Errorf("%d and %d names, expected %d", l.Len(), rebuilt.Len(), len(expected))
	}
}
