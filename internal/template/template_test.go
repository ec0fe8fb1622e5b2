package template

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// extractNames extracts the features of x, builds their dictionary, and returns the names that it finds for each token.
// It returns nil if text is invalid or reads a column that x lacks.
func extractNames(t *testing.T, text string, x Tokens, starts []int) (tokens [][]string) {
	t.Helper()
	tpl, err := Parse(text)
	if err != nil || tpl.CheckColumns(x) != nil {
		return nil
	}
	extraction, err := tpl.Extract(t.Context(), x, starts)
	if err != nil {
		t.Fatal(err)
	}
	ids := make([]int32, extraction.Len())
	for k := range ids {
		ids[k] = int32(extraction.Len() - 1 - k)
	}
	f, err := extraction.SelectFeatures(ids)
	if err != nil || !slices.Equal(extraction.MatchFeatures(f), ids) {
		t.Fatal("MatchFeatures does not return the selected ids; error:", err)
	}
	var found []int32
	for s := 1; s < len(starts); s++ {
		for len(found) < starts[s]*tpl.RuleCount() {
			found = f.AppendIDs(found, &Scratch{}, x.Slice(starts[s-1], starts[s]), len(found)/tpl.RuleCount()-starts[s-1])
		}
	}
	names := f.Names()
	for tokenIDs := range slices.Chunk(found, tpl.RuleCount()) {
		var token []string
		for _, id := range tokenIDs {
			token = append(token, names[id])
		}
		tokens = append(tokens, token)
	}
	return tokens
}

func TestFeatureNamesMatchCRFPlusPlus(t *testing.T) {
	x := Tokens{Columns: [][]string{{"He", "PRP"}, {"ran", "VBD"}, {"Go", "VB"}}}
	actual := extractNames(t, "\ufeff# words\r\nU01:%x[-2,0]/%x[1,1]\r\n\r\nU:%x[0,0]\rU:%x[+1, 0]\nU\nB\n", x, []int{0, 2, 2, 3})
	expected := [][]string{{"U01:_B-2/VBD", "U:He", "U:ran", "U"}, {"U01:_B-1/_B+1", "U:ran", "U:_B+1", "U"}, {"U01:_B-2/_B+1", "U:Go", "U:_B+1", "U"}}
	if !slices.EqualFunc(actual, expected, slices.Equal) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func TestTransformsHandleNonLatinScripts(t *testing.T) {
	const text = "U%lower[0,0] %shape[0,0] %prefix2[0,0] %suffix3[0,0]"
	for word, expected := range map[string]string{
		"McCoy-22": "Umccoy-22 XxXx-9 mc -22", "Москва": "Uмосква Xx мо ква", "a": "Ua x a a", "": "U   ",
		"東京タワーへ": "U東京タワーへ Hkh 東京 ワーへ", "दिल्ली": "Uदिल्ली a दि ्ली", "Caf\xe9": "Ucaf\xe9 Xx ca af\xe9",
	} {
		if actual := extractNames(t, text, Tokens{Words: []string{word}}, []int{0, 1})[0][0]; actual != expected {
			t.Errorf("%q gives %q, expected %q", word, actual, expected)
		}
	}
}

func TestWindowsCrossBlocks(t *testing.T) {
	words := strings.Split(strings.Repeat("abcdefg", blockSize/3), "")
	for i, token := range extractNames(t, "U%x[-3,0]%x[2,0]", Tokens{Words: words}, []int{0, len(words)})[3 : len(words)-2] {
		if expected := "U" + words[i] + words[i+5]; token[0] != expected {
			t.Fatalf("token %d has %q, expected %q", i+3, token[0], expected)
		}
	}
}

func TestParseErrorsReportLine(t *testing.T) {
	for text, expected := range map[string]string{
		"U0:%x[0,0]\nB1:%x[0,0]": "line 2: a B rule", "U%x[0]": "line 1: invalid macro", "\nword": "line 2: a rule must begin",
		"U%x[65,0]": "within 64", "U%x[0,99999999999999999999]": "below 4096", "B": "no rule",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got %v, expected an error with %q", text, err, expected)
		}
	}
}

func TestPerfectHashFindsOnlyStoredKeys(t *testing.T) {
	for _, count := range []int{0, 1, 2, 3, 5, 8, 64, 3000} {
		keys, ids := make([]uint64, 2*count+1), make([]int32, count)
		for k := range keys {
			keys[k] = hashString(strconv.Itoa(k))
		}
		for k := range ids {
			ids[k] = int32(k)
		}
		hash := viewPerfectHash(appendPerfectHash(nil, ids, keys), 7, count)
		for k := range keys {
			var found [1]int32
			hash.findIDs(found[:], 1, keys[k:k+1])
			if k < count && ids[found[0]-7] != int32(k) || k >= count && found[0] != -1 {
				t.Fatalf("key %d of %d has id %d", k, count, found[0])
			}
		}
	}
}

// Model files store perfect hashes, so a change to the keys, the hash functions or the layout would break saved models.
func TestStoredPerfectHashStaysReadable(t *testing.T) {
	hashData, hexErr := hex.DecodeString("4ff3416ac2693e4a000000000000000001000000cdbf66dedb87476ebdf9e373f9d0927f1a3d6ae63779e682" +
		"05eb7eb8d7df862307000000040000000100000080dea8c6be3a58694d77dcf2ee0d7b534f735beef42e00d2")
	tpl, parseErr := Parse("U0:%x[0,0]\nU1:%suffix2[-1,0]/%shape[1,0]")
	if hexErr != nil || parseErr != nil {
		t.Fatal(hexErr, parseErr)
	}
	// Lookups do not read the values, so these are placeholders: 6 features of one macro and 6 of two.
	f := Features{Template: tpl, Counts: []int{6, 6}, Values: []string{""}, ValueIndices: make([]byte, 2*18), PerfectHashData: hashData}
	if err := f.Init(); err != nil {
		t.Fatal(err)
	}
	x := Tokens{Words: []string{"a", "Ada", "wrote", "Москва", "12345678", "internationalisation"}}
	expected := []int32{2, 9, 1, 10, 5, 8, 3, 6, 0, 7, 4, 11}
	if actual := f.AppendIDs(nil, &Scratch{}, x, 0); !slices.Equal(actual, expected) {
		t.Errorf("got ids %v, expected %v", actual, expected)
	}
}

func TestAffixFastPathMatchesStringHash(t *testing.T) {
	const word = "AbcdefghijkLmnopqr"
	for affixLength := 1; affixLength <= 9; affixLength++ {
		tpl, _ := Parse(fmt.Sprintf("U%%prefix%d[0,0]%%suffix%[1]d[0,0]", affixLength))
		var s Scratch
		for n := len(word); n >= 0; n-- {
			var actual [2]uint64
			s.hashToken(tpl, actual[:], 0, 1, Tokens{Words: []string{word[:n]}}, 0)
			if text := strings.ToLower(word[:n]); actual != [2]uint64{hashString(text[:min(affixLength, n)]), hashString(text[max(n-affixLength, 0):])} {
				t.Errorf("wrong hash for an affix of length %d of %q", affixLength, text)
			}
		}
	}
}

func TestOutOfRangeValueIndicesAreRejected(t *testing.T) {
	for offset := range 2 * 9 {
		f := Features{Values: []string{"a", "b"}, ValueIndices: slices.Repeat([]byte{1, 0}, 9)}
		wasValid := f.areValueIndicesValid()
		f.ValueIndices[offset]++
		if !wasValid || f.areValueIndicesValid() {
			t.Errorf("an out-of-range index at byte %d is accepted, or the valid indices are rejected", offset)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add("U1:%suffix2[-1,0]/%shape[1,0]\nU%prefix1[0,0]", "Ab c\xff Ω", []byte{0, 0, 1, 0, 2, 0}, uint8(1))
	f.Fuzz(func(t *testing.T, text, words string, valueIndices []byte, count uint8) {
		x := Tokens{Words: strings.Split(words, " ")}
		tokens := extractNames(t, text, x, []int{0, x.Len()})
		if tokens == nil {
			return
		}
		tpl, _ := Parse(text)
		features := Features{Template: tpl, Counts: slices.Repeat([]int{int(count)}, tpl.RuleCount()), Values: x.Words, ValueIndices: valueIndices}
		features.PerfectHashData = make([]byte, tpl.RuleCount()*computePerfectHashSize(int(count)))
		if err := features.Init(); len(tokens) != x.Len() || err == nil && len(features.Names()) != features.Len() {
			t.Errorf("got %d tokens, expected %d; or the number of names is not %d", len(tokens), x.Len(), features.Len())
		}
	})
}
