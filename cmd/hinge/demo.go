package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/metric"
	"github.com/hinge/hinge/model/motif"
)

type demoCommand struct {
	Seed  uint64 `default:"1" placeholder:"N" help:"The random seed of the synthetic data."`
	Write string `placeholder:"DIRECTORY" help:"Only write synthetic data to this directory, for the manual's examples."`
}

func (c *demoCommand) Run(a *app) error {
	if c.Write != "" {
		return writeDemoData(a, c.Write, rand.New(rand.NewPCG(c.Seed, 0)))
	}
	combined := report{{"tier", kernels.ISA()}, {"reason", isa.Reason}}
	if err := printSection(a, "The kernels", combined); err != nil {
		return err
	}
	for i, section := range []struct {
		title   string
		runDemo func(context.Context, *rand.Rand, int) (report, error)
	}{
		{"\nThe lifted loss trains a projection of noisy rows, scored on classes that it has not seen", runEmbeddingDemo},
		{"\nA latent SVM finds a motif planted in DNA, on either strand and with mutations", runMotifDemo},
	} {
		result, err := section.runDemo(a.getSignalContext(), rand.New(rand.NewPCG(c.Seed, uint64(i+1))), a.workers)
		if err == nil {
			err = a.getSignalContext().Err() // an interrupted trainer still returns a model
		}
		if err != nil {
			return err
		}
		if err := printSection(a, section.title, result); err != nil {
			return err
		}
		combined = append(combined, result...)
	}
	if a.json {
		return a.printReport(combined)
	}
	return nil
}

// printSection prints a section of the report immediately. With --json it prints nothing: Run combines the sections into one object.
func printSection(a *app, title string, section report) error {
	if a.json {
		return nil
	}
	if _, err := fmt.Fprintln(a.stdout, title+":"); err != nil {
		return err
	}
	return a.printReport(section)
}

func runEmbeddingDemo(ctx context.Context, rng *rand.Rand, workers int) (report, error) {
	const dim = 16
	x, labels := generateNoisyClasses(rng, 200)
	m, _, err := metric.Train(ctx, x, labels, metric.Options{Dim: dim, Workers: workers})
	if err != nil {
		return nil, err
	}
	raw, labels := generateNoisyClasses(rng, 50)
	projected := kernels.NewMatrix(raw.Rows, dim)
	if err := m.Project(projected, raw); err != nil {
		return nil, err
	}
	var losses, recalls [2]float64
	for i, z := range []kernels.Matrix{raw, projected} {
		loss, err := hinge.Lifted{Margin: 1, Scale: 10, Normalize: true}.Loss(z, labels)
		if err != nil {
			return nil, err
		}
		scores, err := metric.ScoreRetrieval(ctx, z, labels, metric.RetrievalOptions{Workers: workers})
		if err != nil {
			return nil, err
		}
		losses[i], recalls[i] = loss.Loss, scores.Recall[1]
	}
	return report{{"loss_before", losses[0]}, {"loss_after", losses[1]}, {"recall_at_1_before", recalls[0]}, {"recall_at_1_after", recalls[1]}}, nil
}

func runMotifDemo(ctx context.Context, rng *rand.Rand, workers int) (report, error) {
	const width, length, trainCount, testCount = 12, 100, 300, 200
	planted := generateRandomBases(rng, width)
	var positives, negatives [][]byte
	for range trainCount + testCount {
		site := []byte(string(planted))
		site[rng.IntN(width)] = generateRandomBases(rng, 1)[0]
		if rng.IntN(2) == 0 {
			site = reverseComplement(site)
		}
		sequence := generateRandomBases(rng, length)
		copy(sequence[rng.IntN(length-width+1):], site)
		positives, negatives = append(positives, sequence), append(negatives, generateRandomBases(rng, length))
	}
	m, _, err := motif.Train(ctx, positives[:trainCount], negatives[:trainCount], motif.Options{Width: width, Workers: workers})
	if err != nil {
		return nil, err
	}
	correctCount := 0
	for i := trainCount; i < trainCount+testCount; i++ {
		if m.Predict(positives[i]).Positive {
			correctCount++
		}
		if !m.Predict(negatives[i]).Positive {
			correctCount++
		}
	}
	consensus := m.Profile().Consensus()
	if m.Predict(planted).Site.Reverse { // the model may have learnt the reverse complement
		consensus = string(reverseComplement([]byte(consensus)))
	}
	return report{{"motif_planted", string(planted)}, {"motif_found", consensus}, {"motif_accuracy", float64(correctCount) / (2 * testCount)}}, nil
}

func generateRandomBases(rng *rand.Rand, n int) []byte {
	bases := make([]byte, n)
	for i := range bases {
		bases[i] = motif.Bases[rng.IntN(len(motif.Bases))]
	}
	return bases
}

func reverseComplement(bases []byte) []byte {
	complement := make([]byte, len(bases))
	for i, base := range bases {
		complement[len(bases)-1-i] = motif.Bases[len(motif.Bases)-1-strings.IndexByte(motif.Bases, base)]
	}
	return complement
}
