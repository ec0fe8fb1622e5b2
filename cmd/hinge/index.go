package main

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/internal/memory"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/nearest"
)

type indexCommand struct {
	Gallery string          `arg:"" help:"The matrix to index."`
	Output  fileName        `short:"o" required:"" placeholder:"FILE" help:"Where to save the index."`
	Storage nearest.Storage `default:"float32" help:"The element type: float32, or at half the size float16 or bfloat16."`
	Labels  string          `placeholder:"FILE" help:"A label or name for each row, to store in the index and print with search results."`
	metricFlags
	inputFlags
}

// gallery is an index, with the schema, names and labels of its columns and rows.
type gallery struct {
	*nearest.Index
	galleryMetadata
}

// galleryMetadata is the JSON metadata that the command stores in an index file.
type galleryMetadata struct {
	Schema   *format.Schema `json:"hinge_input"`
	Features []string       `json:"features,omitzero"`
	Names    []string       `json:"ids,omitzero"`
	Labels   []string       `json:"labels,omitzero"`
}

func (c *indexCommand) Run(a *app) error {
	if c.Output == "" {
		return errEmptyOutput
	}
	if err := checkOutputs([]string{c.Gallery, c.Labels}, string(c.Output)); err != nil {
		return err
	}
	data, err := a.loadData(c.Gallery, c.getReaderOptions(nil))
	if err != nil {
		return err
	}
	// Later queries may use any column, so a saved index cannot drop the empty ones.
	const maxUncheckedValues, maxValuesPerNonZero = 1 << 24, 1000
	if values := int64(data.Rows()) * int64(data.Sparse.Cols); values > maxUncheckedValues && values > maxValuesPerNonZero*int64(len(data.Sparse.Value)) {
		return fmt.Errorf("%s: an index stores dense rows, but this file has only %d values in %d columns: pass the file directly to hinge search",
			data.Name, len(data.Sparse.Value), data.Sparse.Cols)
	}
	data.Dense, err = data.Matrix()
	if err != nil {
		return err
	}
	g, err := a.buildGallery(data, c.Labels, c.Metric, c.Storage)
	if err != nil {
		return err
	}
	metadata, err := json.Marshal(g.galleryMetadata, jsonOptions)
	if err != nil {
		return err
	}
	g.SetMetadata(string(metadata))
	if err := g.Save(string(c.Output)); err != nil {
		return err
	}
	return a.printReport(g.buildReport())
}

// buildGallery indexes the dense rows of data, which must not change afterwards.
func (a *app) buildGallery(data *format.Data, labelsPath string, metric kernels.Metric, storage nearest.Storage) (g gallery, err error) {
	rows := data.Dense
	g.galleryMetadata = galleryMetadata{Schema: new(data.Schema), Features: data.Schema.Features, Names: data.IDs}
	if labelsPath != "" {
		g.Labels, err = a.loadNames(labelsPath, rows.Rows)
		if err != nil {
			return g, err
		}
	}
	const codeBytes, halfBytes, rowBytes = 1.5, 2, 24
	valueBytes := codeBytes
	if storage != nearest.Float32 {
		valueBytes += halfBytes
	}
	if err := memory.Check(fmt.Sprintf("indexing %d rows of %d", rows.Rows, rows.Cols), float64(rows.Rows)*(valueBytes*float64(rows.Cols)+rowBytes)); err != nil {
		return g, err
	}
	g.Index, err = nearest.Build(a.getSignalContext(), rows, metric, nearest.BuildOptions{Storage: storage, Borrow: true, Workers: a.workers})
	if errors.Is(err, nearest.ErrRange) {
		err = fmt.Errorf("%s: %w: use --storage float32", data.Name, err)
	}
	return g, err
}

// openGallery opens path if it is a saved index, and reports whether it is one.
func openGallery(path string) (g gallery, isIndex bool, err error) {
	if info, err := os.Stat(path); path == "-" || err != nil || !info.Mode().IsRegular() {
		return g, false, nil //nolint:nilerr // the data loader reports the error
	}
	g.Index, err = nearest.Open(path)
	if errors.Is(err, nearest.ErrNotIndex) || errors.Is(err, fs.ErrPermission) {
		return g, false, nil
	}
	// An index saved by another program has different metadata, or none.
	if err == nil && (json.Unmarshal([]byte(g.Metadata()), &g.galleryMetadata) != nil || g.Schema == nil || g.Schema.Cols != g.Cols()) {
		g.galleryMetadata = galleryMetadata{}
	}
	return g, true, err
}

// loadQueries loads query rows with the schema of a saved gallery.
func (g gallery) loadQueries(a *app, path string, flags inputFlags) (*format.Data, error) {
	schema := format.Schema{Cols: g.Cols(), Indexed: true, Base: 1}
	if g.Schema != nil {
		schema = *g.Schema
		schema.Features = g.Features
	}
	data, err := a.loadData(path, flags.getReaderOptions(&schema))
	if err != nil {
		return nil, err
	}
	data.Dense, err = data.Matrix()
	if err == nil && (data.Unseen > 0 || data.Dense.Cols != g.Cols()) {
		err = fmt.Errorf("%s: the query features do not match the %d features of the index", data.Name, g.Cols())
	}
	return data, err
}

func (g gallery) buildReport() report {
	return report{{"kind", "index"}, {"rows", g.Rows()}, {"cols", g.Cols()}, {"metric", g.Metric().String()}, {"storage", g.Storage().String()}}
}
