package motif_test

import (
	"errors"
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/model/motif"
	"github.com/hinge/hinge/modelfile"
)

func generateBases(rng *rand.Rand, n int) []byte {
	bases := make([]byte, n)
	for i := range bases {
		bases[i] = motif.Bases[rng.IntN(4)]
	}
	return bases
}

func reverseComplement(sequence []byte) []byte {
	reversed := make([]byte, len(sequence))
	for i, base := range sequence {
		reversed[len(sequence)-1-i] = "TGCA"[strings.IndexByte(motif.Bases, base)]
	}
	return reversed
}

// plantMotif returns n sequences with one occurrence of pattern on a random strand, and n random sequences.
// Each base of an occurrence is mutated with probability mutationRate.
func plantMotif(rng *rand.Rand, pattern []byte, n, length int, mutationRate float64) (positives, negatives [][]byte) {
	for range n {
		sequence := generateBases(rng, length)
		site := sequence[rng.IntN(length-len(pattern)+1):]
		for i, base := range pattern {
			site[i] = base
			if rng.Float64() < mutationRate {
				site[i] = motif.Bases[(strings.IndexByte(motif.Bases, base)+1+rng.IntN(3))%4]
			}
		}
		if rng.IntN(2) == 0 {
			sequence = reverseComplement(sequence)
		}
		positives, negatives = append(positives, sequence), append(negatives, generateBases(rng, length))
	}
	return positives, negatives
}

func containsEitherStrand(consensus string, pattern []byte) bool {
	return strings.Contains(consensus, string(pattern)) || strings.Contains(consensus, string(reverseComplement(pattern)))
}

func trainModel(tb testing.TB, positives, negatives [][]byte, opts motif.Options) *motif.Model {
	tb.Helper()
	m, result, err := motif.Train(tb.Context(), positives, negatives, opts)
	if err != nil || result.Stop != hinge.Converged {
		tb.Fatalf("training: %v, error %v", result.Stop, err)
	}
	return m
}

var seedCount = flag.Int("seeds", 2, "the number of planted motifs of each width")

func TestRecoversPlantedMotifs(t *testing.T) {
	if testing.Short() {
		t.Skip("trains many models")
	}
	for _, c := range []struct {
		width        int
		mutationRate float64
	}{{6, 0.05}, {8, 0.1}, {11, 0.15}, {15, 0.2}, {20, 0.2}} {
		recovered := 0
		for seed := range *seedCount {
			rng := rand.New(rand.NewPCG(uint64(seed), uint64(c.width)))
			pattern := generateBases(rng, c.width)
			positives, negatives := plantMotif(rng, pattern, 100, 100, c.mutationRate)
			if containsEitherStrand(trainModel(t, positives, negatives, motif.Options{Width: c.width}).Profile().Consensus(), pattern) {
				recovered++
			}
		}
		t.Logf("width %d, mutation %v: %d of %d", c.width, c.mutationRate, recovered, *seedCount)
		if recovered < *seedCount-*seedCount/20 {
			t.Errorf("width %d: recovered %d of %d motifs, expected at least 95%%", c.width, recovered, *seedCount)
		}
	}
}

func readNFE2(tb testing.TB, split string) (positives, negatives [][]byte) {
	readSequences := func(class string) [][]byte {
		path := modeltest.GetDataPath(tb, "nfe2/"+split+"."+class+".fa")
		return modeltest.Must[*format.Sequences](tb)(format.ReadFile(path, format.ReadFASTA)).Letters
	}
	return readSequences("pos"), readSequences("neg")
}

func TestNFE2(t *testing.T) {
	positives, negatives := readNFE2(t, "train")
	m := trainModel(t, positives, negatives, motif.Options{Width: 11})
	positives, negatives = readNFE2(t, "test")
	errorCount := 0
	for i, sequence := range slices.Concat(positives, negatives) {
		if m.Predict(sequence).Positive != (i < len(positives)) {
			errorCount++
		}
	}
	rate, consensus := float64(errorCount)/float64(len(positives)+len(negatives)), m.Profile().Consensus()
	t.Logf("test error %.4f, consensus %s", rate, consensus)
	if rate > 0.12 || !containsEitherStrand(consensus, []byte("CACGTGAC")) {
		t.Error("expected a test error of at most 0.12, and CACGTGAC in the consensus")
	}
}

func generateSmallDataset() (positives, negatives [][]byte) {
	return plantMotif(rand.New(rand.NewPCG(1, 1)), []byte("GGATTACA"), 30, 40, 0.02)
}

func TestModelDoesNotDependOnWorkerCount(t *testing.T) {
	positives, negatives := generateSmallDataset()
	var files []string
	for _, workers := range []int{1, 3} {
		opts := motif.Options{Width: 6}
		opts.Workers, opts.Restarts, opts.C = workers, 3, 0.1
		files = append(files, string(modeltest.Must[[]byte](t)(trainModel(t, positives, negatives, opts).File().Bytes())))
	}
	if files[0] != files[1] {
		t.Error("the models for 1 and 3 workers differ")
	}
}

func TestRNAHasOneStrand(t *testing.T) {
	rng, pattern := rand.New(rand.NewPCG(3, 3)), []byte("TTGCATGT")
	transcribe := func(dna []byte) []byte { return []byte(strings.ReplaceAll(string(dna), "T", "U")) }
	var positives, negatives [][]byte
	for range 20 {
		positives = append(positives, transcribe(slices.Concat(generateBases(rng, 9), pattern, generateBases(rng, 9))))
		negatives = append(negatives, transcribe(generateBases(rng, 26)))
	}
	antisense := transcribe(reverseComplement(pattern))
	m := trainModel(t, positives, negatives, motif.Options{Width: 8})
	m = modeltest.Must[*motif.Model](t)(motif.FromFile(m.File()))
	if m.Consensus() != "UUGCAUGU" || !m.Predict(pattern).Positive || m.Predict(antisense).Positive {
		t.Errorf("consensus %s, antisense %+v", m.Consensus(), m.Predict(antisense))
	}
	m = trainModel(t, positives, negatives, motif.Options{Width: 8, Strand: motif.BothStrands})
	if !m.Predict(antisense).Positive {
		t.Error("with BothStrands, the antisense sequence is predicted negative")
	}
}

func TestTrainRejectsInvalidInput(t *testing.T) {
	positives, negatives := generateSmallDataset()
	short := [][]byte{[]byte("ACGTNACGT")}
	for message, c := range map[string]struct {
		positives, negatives [][]byte
		opts                 motif.Options
	}{
		"width is 0":               {positives, negatives, motif.Options{}},
		"k-mer length is 5":        {positives, negatives, motif.Options{Width: 4, Background: 5}},
		"class costs":              {positives, negatives, motif.Options{Width: 8, NegativeCost: -1}},
		"both positive and":        {positives, nil, motif.Options{Width: 8}},
		"no positive sequence has": {short, negatives, motif.Options{Width: 8}},
		"no negative sequence has": {positives, short, motif.Options{Width: 8}},
	} {
		if _, _, err := motif.Train(t.Context(), c.positives, c.negatives, c.opts); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, expected %q", err, message)
		}
	}
}

func TestConstantPredictionIsDegenerate(t *testing.T) {
	identical := slices.Repeat([][]byte{[]byte("ACGGTCATTGCA")}, 9)
	for _, positives := range []int{3, 6} {
		_, _, err := motif.Train(t.Context(), identical[:positives], identical[positives:], motif.Options{Width: 6})
		if !errors.Is(err, hinge.ErrDegenerate) || !strings.Contains(err.Error(), "try") {
			t.Errorf("%d positives: got %v", positives, err)
		}
	}
}

func TestSavedModel(t *testing.T) {
	m := modeltest.LoadSavedModel(t, modelfile.Parse, modelfile.New, motif.FromFile)
	sequence := []byte("ccGGATTACAnc")
	actual := m.Predict(sequence)
	if site := m.AppendSite(nil, sequence, actual.Site); !actual.Positive || actual.Site.Start != 2 || string(site) != m.Profile().Consensus() {
		t.Errorf("got %+v with site bases %s", actual, site)
	}
	positives, _ := generateSmallDataset()
	modeltest.CheckConcurrentPrediction(t, len(positives), func() func(int) (*motif.Prediction, error) {
		var prediction motif.Prediction
		return func(i int) (*motif.Prediction, error) {
			prediction = m.Predict(positives[i])
			return &prediction, nil
		}
	})
}

func BenchmarkPredict(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 2))
	positives, negatives := plantMotif(rng, generateBases(rng, 11), 50, 100, 0.1)
	m := trainModel(b, positives, negatives, motif.Options{Width: 11})
	for name, length := range map[string]int{"peak": 236, "megabase": 1 << 20} {
		sequence := generateBases(rng, length)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(length))
			b.ReportAllocs()
			for b.Loop() {
				m.Predict(sequence)
			}
		})
	}
}

func BenchmarkTrainNFE2(b *testing.B) {
	positives, negatives := readNFE2(b, "train")
	for b.Loop() {
		trainModel(b, positives, negatives, motif.Options{Width: 11})
	}
}
