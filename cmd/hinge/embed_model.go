package main

import (
	"maps"
	"slices"

	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/memory"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/metric"
	"github.com/hinge/hinge/modelfile"
)

// embedder applies a projection. The zero value is the identity.
type embedder struct {
	model *metric.Model
	denseEncoder
}

func openEmbedder(file *modelfile.File) (model, error) {
	m, err := metric.FromFile(file)
	if err != nil {
		return nil, err
	}
	e, cols := embedder{model: m}, m.Cols()
	if file.Has(usedColumnsKey) {
		e.columns = file.Ints(usedColumnsKey)
		file.Require(len(e.columns) == cols && slices.IsSorted(e.columns) && e.columns[0] >= 0,
			"%d input column indices, expected %d that are sorted and non-negative", len(e.columns), cols)
		if file.Err() != nil {
			return nil, file.Err()
		}
		cols = e.columns[cols-1] + 1
	}
	e.schema, err = readSchema(file, cols)
	return e, err
}

// computeEmbeddings returns the embeddings of data.Dense, or an error if one is not finite.
func (e embedder) computeEmbeddings(a *app, data *format.Data) (kernels.Matrix, error) {
	z := data.Dense
	if e.model != nil {
		if err := memory.Check("holding the embeddings of "+data.Name, 4*float64(z.Rows)*float64(e.model.Dim())); err != nil {
			return z, err
		}
		z = kernels.NewMatrix(z.Rows, e.model.Dim())
		if err := e.model.ProjectContext(a.getSignalContext(), z, data.Dense, a.workers); err != nil {
			return z, err
		}
	}
	for i := range z.Rows {
		if matrix.FindNonFinite(z.Row(i)) >= 0 {
			return z, locateNonFinite(data, data.RowErrorf(i, "the embedding is not finite: the row's values are far outside the range of the training data"))
		}
	}
	return z, nil
}

func (e embedder) runPredict(a *app, c *predictCommand) (predictions, error) {
	data, err := a.loadData(c.Data, c.getReaderOptions(e.schema))
	if err == nil {
		err = e.makeDense(data)
	}
	if err != nil {
		return predictions{}, err
	}
	z, err := e.computeEmbeddings(a, data)
	return predictions{embedding: z}, err
}

func (e embedder) runEval(a *app, c *evalCommand) (report, error) {
	return e.scoreEmbeddings(a, c, c.Data)
}

const usedColumnsKey = "input.columns"

// denseEncoder converts files to the dense input rows of a projection. schema is nil if there is no projection.
type denseEncoder struct {
	schema *format.Schema
	// columns, if not nil, lists the sparse columns to keep. It is set if most columns are empty, as after feature hashing.
	columns []int
}

// newDenseEncoder returns the encoder for the training files. It drops the empty columns if all files are sparse,
// there are more than maxUnfilteredCols columns, and fewer than half of them are used.
func newDenseEncoder(files []*format.Data) denseEncoder {
	const maxUnfilteredCols = 1 << 12
	encoder := denseEncoder{schema: &files[0].Schema}
	if encoder.schema.Cols <= maxUnfilteredCols || slices.ContainsFunc(files, func(d *format.Data) bool { return !d.IsSparse }) {
		return encoder
	}
	used := map[int]bool{}
	for _, data := range files {
		for _, col := range data.Sparse.Index {
			used[int(col)] = true
		}
	}
	if len(used) > 0 && len(used) < encoder.schema.Cols/2 {
		encoder.columns = slices.Sorted(maps.Keys(used))
	}
	return encoder
}

func (encoder denseEncoder) storeInFile(file *modelfile.File) *modelfile.File {
	if encoder.columns != nil {
		file.PutInts(usedColumnsKey, encoder.columns)
	}
	return putSchema(file, *encoder.schema)
}

// makeDense sets each file's Dense, and clears its Sparse.
func (encoder denseEncoder) makeDense(files ...*format.Data) (err error) {
	if encoder.schema == nil {
		return densifyForDistances(files...)
	}
	for _, data := range files {
		if data.IsSparse && encoder.columns != nil {
			data.Sparse = keepColumns(data.Sparse, encoder.columns)
		}
		data.Dense, err = data.Matrix()
		if err != nil {
			return err
		}
		data.IsSparse, data.Sparse = false, kernels.Sparse{}
	}
	return nil
}

// keepColumns returns x restricted to the sorted columns, which are reindexed from 0.
func keepColumns(x kernels.Sparse, columns []int) kernels.Sparse {
	kept := kernels.Sparse{Cols: len(columns), Start: []int{0}}
	for i := range x.Rows() {
		index, value := x.Row(i)
		for k, col := range index {
			if newIndex, found := slices.BinarySearch(columns, int(col)); found {
				kept.Index, kept.Value = append(kept.Index, int32(newIndex)), append(kept.Value, value[k])
			}
		}
		kept.Start = append(kept.Start, len(kept.Index))
	}
	return kept
}
