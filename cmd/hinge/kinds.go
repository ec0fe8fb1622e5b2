package main

import (
	"errors"
	"fmt"

	"github.com/hinge/hinge/metric"
	"github.com/hinge/hinge/model/chain"
	"github.com/hinge/hinge/model/forest"
	"github.com/hinge/hinge/model/motif"
	"github.com/hinge/hinge/model/multiclass"
	"github.com/hinge/hinge/model/multilabel"
	"github.com/hinge/hinge/model/subclass"
	"github.com/hinge/hinge/model/topk"
	"github.com/hinge/hinge/modelfile"
)

// trainCommand has a subcommand for each kind of model. Each kind also has a source file and a case in openModel.
type trainCommand struct {
	Multiclass trainMulticlass `cmd:"" help:"A linear classifier for two or more classes."`
	Multilabel trainMultilabel `cmd:"" help:"A classifier that predicts a set of labels for each row."`
	Chain      trainChain      `cmd:"" help:"A sequence tagger."`
	Subclass   trainSubclass   `cmd:"" help:"A classifier with several latent subclasses for each class."`
	Motif      trainMotif      `cmd:"" help:"A DNA or RNA motif that discriminates between two sets of sequences."`
	Forest     trainForest     `cmd:"" help:"Clustering from the features of pairs, for coreference and record linkage."`
	TopK       trainTopK       `cmd:"" name:"topk" help:"A ranker for precision at k."`
	Embed      trainEmbed      `cmd:"" help:"A projection that maps related rows to nearby embeddings, for search."`
}

// model is a trained model of any kind. runPredict and runEval load the data files that c names.
type model interface {
	runPredict(a *app, c *predictCommand) (predictions, error)
	runEval(a *app, c *evalCommand) (report, error)
	getDescription() description
}

var errUnknownKind = errors.New("unknown model kind")

func openModel(file *modelfile.File) (model, error) {
	switch file.Kind() {
	case multiclass.Kind:
		return openMulticlass(file)
	case multilabel.Kind:
		return openMultilabel(file)
	case chain.Kind:
		return openChain(file)
	case subclass.Kind:
		return openSubclass(file)
	case motif.Kind:
		return openMotif(file)
	case forest.Kind:
		return openForest(file)
	case topk.Kind:
		return openTopK(file)
	case metric.Kind:
		return openEmbedder(file)
	}
	return nil, fmt.Errorf("%w %q", errUnknownKind, file.Kind())
}

func loadModel(path string) (model, error) {
	file, err := modelfile.Load(path)
	if err != nil {
		return nil, err
	}
	m, err := openModel(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}
