package main

import (
	"errors"
	"fmt"

	"github.com/hinge/hinge/modelfile"
)

type evalCommand struct {
	Model string   `arg:"" help:"A model file, or embeddings to score directly."`
	Data  []string `arg:"" optional:"" help:"One labelled file, a matrix and then its labels, or positive and then negative FASTA."`
	inputFlags
	sequenceFlags
	retrievalFlags
}

func (c *evalCommand) Run(a *app) error {
	result, err := c.computeReport(a)
	if err != nil {
		return err
	}
	return a.printReport(result)
}

func (c *evalCommand) computeReport(a *app) (report, error) {
	embeddingPaths := append([]string{c.Model}, c.Data...)
	if c.Model == "-" {
		return embedder{}.scoreEmbeddings(a, c, embeddingPaths)
	}
	m, err := loadModel(c.Model)
	if errors.Is(err, modelfile.ErrNotModel) && len(c.Data) < 2 {
		result, err := embedder{}.scoreEmbeddings(a, c, embeddingPaths)
		if err != nil {
			return nil, fmt.Errorf("%w (%s is not a model, so it was read as embeddings)", err, c.Model)
		}
		return result, nil
	}
	if err != nil {
		return nil, err
	}
	if _, isEmbedder := m.(embedder); !isEmbedder && c.isAnySet() {
		return nil, errors.New("the Retrieval flags apply only to embeddings and embed models")
	}
	return m.runEval(a, c)
}
