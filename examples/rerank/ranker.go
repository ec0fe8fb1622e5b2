package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync/atomic"

	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/metric"
	"github.com/hinge/hinge/modelfile"
	"github.com/hinge/hinge/nearest"
)

// ranker is a model and the index of its embeddings. They are swapped together, so that no request
// projects with one model and searches the gallery of another.
type ranker struct {
	model   *metric.Model
	index   *nearest.Index
	version int
	changed atomic.Bool // since the last save
}

// loadRanker loads the rows from indexPath if that file exists, else from galleryPath if it is set, and else starts empty.
func loadRanker(modelPath, galleryPath, indexPath string) (*ranker, error) {
	file, err := modelfile.Load(modelPath)
	if err != nil {
		return nil, err
	}
	model, err := metric.FromFile(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", modelPath, err)
	}
	// The index stores a fingerprint of its model, since another model's embeddings would give wrong results with no error.
	modelBytes, err := os.ReadFile(modelPath)
	if err != nil {
		return nil, err
	}
	fingerprint := fmt.Sprintf("model sha256:%x", sha256.Sum256(modelBytes))
	r := &ranker{model: model}
	r.index, err = nearest.Open(indexPath)
	if err == nil && r.index.Metadata() != fingerprint {
		return nil, fmt.Errorf("%s was built with another model than %s", indexPath, modelPath)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return r, err
	}
	z := kernels.NewMatrix(0, model.Dim())
	if galleryPath != "" {
		z, err = embedGallery(galleryPath, model, file)
		if err != nil {
			return nil, err
		}
	}
	r.index, err = nearest.Build(context.Background(), z, kernels.Euclidean, nearest.BuildOptions{Borrow: true})
	if err != nil {
		return nil, err
	}
	r.index.SetMetadata(fingerprint)
	r.changed.Store(true)
	return r, nil
}

func embedGallery(path string, model *metric.Model, file *modelfile.File) (z kernels.Matrix, err error) {
	if file.Has("input.columns") {
		return z, errors.New("the model uses a subset of the columns of a sparse file (input.columns), which this server does not support")
	}
	// The command records how it read its training file: which column held labels, and where indices start.
	var schema format.Schema
	if file.Has("input") {
		file.JSON("input", &schema)
	}
	if file.Has("input.features") {
		schema.Features = file.Strings("input.features")
	}
	if err := file.Err(); err != nil {
		return z, err
	}
	schema.Cols = model.Cols()
	data, err := format.Load(path, format.Options{Schema: &schema})
	if err != nil {
		return z, err
	}
	rows, err := data.Matrix()
	if err != nil {
		return z, err
	}
	z = kernels.NewMatrix(rows.Rows, model.Dim())
	if err := model.Project(z, rows); err != nil {
		return z, err
	}
	if index := slices.IndexFunc(z.Data, isNonFinite); index >= 0 {
		return z, data.RowErrorf(index/z.Cols, "the embedding is not finite")
	}
	return z, nil
}

func isNonFinite(v float32) bool { return v-v != 0 }

type request struct {
	Query []float32 `json:"query"`
	K     int       `json:"k"`
	// Candidates, if present, are the only rows to rank.
	Candidates  []int   `json:"candidates"`
	Temperature float64 `json:"temperature"`
}

type result struct {
	Row      int     `json:"row"`
	Distance float32 `json:"distance"`
	// Probability is the softmax of −distance/temperature over the results.
	Probability float32 `json:"probability"`
}

const maxK = 10000

func (r *ranker) embedValues(values []float32) (kernels.Matrix, error) {
	z := kernels.NewMatrix(1, r.model.Dim())
	if len(values) != r.model.Cols() {
		return z, fmt.Errorf("the request has %d values, expected %d", len(values), r.model.Cols())
	}
	if err := r.model.Project(z, kernels.RowVector(values)); err != nil {
		return z, err
	}
	if slices.ContainsFunc(z.Data, isNonFinite) {
		return z, errTooLarge
	}
	return z, nil
}

var errTooLarge = errors.New("the request's values are too large")

func (r *ranker) putRow(id int, values []float32) error {
	z, err := r.embedValues(values)
	if err != nil {
		return err
	}
	defer r.changed.Store(true)
	return r.index.Put([]int{id}, z)
}

func (r *ranker) deleteRow(id int) bool {
	defer r.changed.Store(true)
	return r.index.Delete([]int{id}) == 1
}

func (r *ranker) rankRows(ctx context.Context, req request) ([]result, error) {
	if req.K < 1 || req.K > maxK {
		return nil, fmt.Errorf("k must be between 1 and %d, got %d", maxK, req.K)
	}
	z, err := r.embedValues(req.Query)
	if err != nil {
		return nil, err
	}
	found, err := r.findNeighbors(ctx, z, req)
	if err != nil {
		return nil, err
	}
	scores := make([]float32, len(found))
	for i, neighbor := range found {
		scores[i] = -neighbor.Distance
	}
	if slices.ContainsFunc(scores, isNonFinite) {
		return nil, errTooLarge
	}
	if err := kernels.Softmax(scores, scores, req.Temperature); err != nil {
		return nil, err
	}
	results := make([]result, len(found))
	for i, neighbor := range found {
		results[i] = result{neighbor.Row, neighbor.Distance, scores[i]}
	}
	return results, nil
}

func (r *ranker) findNeighbors(ctx context.Context, z kernels.Matrix, req request) ([]nearest.Neighbor, error) {
	if req.Candidates == nil {
		return r.index.Search(ctx, nil, z, req.K)
	}
	return r.index.Rerank(ctx, nil, z.Data, req.Candidates, req.K, nearest.Options{})
}
