// Coref resolves coreference among the annotated mentions of CoNLL files. It builds features for pairs of mentions,
// and compares the latent forest model with exact string match and with a pairwise SVM on the same features.
//
//	go run ./examples/coref [-all] [-skip N] [-pairs DIR] FILE...
//
// Documents are sorted by file name. Of every five, the fifth goes to the test set, and the fourth to the validation
// set that selects each system's hyperparameters. The selected system is then retrained on all but the test set.
// With -pairs, it instead writes train.pairs and test.pairs for "hinge train forest".
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/model/forest"
)

type settings struct {
	allPairs       bool
	skip           uint
	pairsDirectory string
}

type document struct {
	mentions []mention
	entities []int
	graph    forest.Graph
}

// trainerFamilies lists the hyperparameter grid of each kind of system.
var trainerFamilies = [][]trainer{
	{trainStringMatch},
	{newPairwiseSVMTrainer(0.01), newPairwiseSVMTrainer(0.1), newPairwiseSVMTrainer(1)},
	{newForestTrainer(0.1, 0.3), newForestTrainer(0.1, 0.5), newForestTrainer(0.3, 0.3), newForestTrainer(0.3, 0.5)},
}

func main() {
	log.SetFlags(0)
	var s settings
	flag.BoolVar(&s.allPairs, "all", false, "use every pair of mentions, instead of only the candidate pairs")
	flag.StringVar(&s.pairsDirectory, "pairs", "", "write the pair features to this `directory`, and skip training")
	flag.UintVar(&s.skip, "skip", 0, "move the first `N` documents to the end: 0 to 4 give five different test sets")
	flag.Parse()
	if err := runComparison(context.Background(), os.Stdout, flag.Args(), s); err != nil {
		log.Fatal(err)
	}
}

func runComparison(ctx context.Context, out io.Writer, paths []string, s settings) error {
	documents, err := loadDocuments(paths, s.allPairs)
	if err != nil {
		return err
	}
	if len(documents) < 5 {
		return errors.New("usage: coref [-all] [-skip N] [-pairs DIR] FILE..., with at least 5 documents in CoNLL columns")
	}
	skip := s.skip % uint(len(documents))
	training, test := splitHoldOut(slices.Concat(documents[skip:], documents[:skip]), 5)
	if directory := s.pairsDirectory; directory != "" {
		return errors.Join(writePairs(filepath.Join(directory, "train.pairs"), training), writePairs(filepath.Join(directory, "test.pairs"), test))
	}
	var report strings.Builder
	fmt.Fprintf(&report, "%d documents to train, %d to test\n%-42s %6s %6s %6s %8s\n", len(training), len(test), "F1", "MUC", "B³", "mean", "pairwise")
	for _, family := range trainerFamilies {
		chosen, err := selectSystem(ctx, family, training)
		if err != nil {
			return err
		}
		score, err := chosen.scoreDocuments(test)
		if err != nil {
			return err
		}
		fmt.Fprintf(&report, "%-42s %6.3f %6.3f %6.3f %8.3f\n", chosen.name, score.MUC().F1, score.BCubed().F1, score.Mean(), score.Pairwise().F1)
	}
	_, err = io.WriteString(out, report.String())
	return err
}

func loadDocuments(paths []string, allPairs bool) ([]document, error) {
	var documents []document
	features := vocabulary{}
	for _, path := range slices.Sorted(slices.Values(paths)) {
		texts, err := format.ReadFile(path, format.ReadCoNLL)
		if err != nil {
			return nil, err
		}
		for _, text := range texts {
			d := document{mentions: describeMentions(text)}
			d.graph = features.buildGraph(d.mentions, allPairs)
			for _, m := range text.Mentions {
				d.entities = append(d.entities, m.Entity)
			}
			documents = append(documents, d)
		}
	}
	return documents, nil
}

// splitHoldOut holds out the last of every n documents.
func splitHoldOut(documents []document, n int) (training, heldOut []document) {
	for i, d := range documents {
		if i%n == n-1 {
			heldOut = append(heldOut, d)
		} else {
			training = append(training, d)
		}
	}
	return training, heldOut
}

// selectSystem selects the best system of family on held-out documents, and retrains it on all documents.
func selectSystem(ctx context.Context, family []trainer, documents []document) (system, error) {
	training, validation := splitHoldOut(documents, 4)
	bestTrainer, bestIndex, bestMean := family[0], 0, 0.0
	for _, train := range family {
		systems, err := train(ctx, training)
		if err != nil {
			return system{}, err
		}
		for i, s := range systems {
			scorer, err := s.scoreDocuments(validation)
			if err != nil {
				return system{}, err
			}
			if scorer.Mean() > bestMean {
				bestTrainer, bestIndex, bestMean = train, i, scorer.Mean()
			}
		}
	}
	systems, err := bestTrainer(ctx, documents)
	if err != nil {
		return system{}, err
	}
	return systems[bestIndex], nil
}

func writePairs(path string, documents []document) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	for i := 0; i < len(documents) && err == nil; i++ {
		err = format.WritePairs(file, strconv.Itoa(i+1), documents[i].graph, documents[i].entities)
	}
	return errors.Join(err, file.Close())
}
