package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/kernels"
)

// labeledRows holds the rows of a file, and their class ids if the file has labels.
type labeledRows struct {
	*format.Data
	x   kernels.Matrix // set by makeDense
	ids []int
}

// embeddingDataset holds query rows and an optional gallery, with the classes or pairs that define which rows match.
type embeddingDataset struct {
	labeledRows
	gallery          labeledRows // Data is nil if the queries are also the gallery
	classes          []string
	pairs, negatives []hinge.Pair
}

// loadEmbeddingDataset loads the queries and the optional gallery, with their labels or, if pairsPath is set, with those pairs.
func (a *app) loadEmbeddingDataset(paths, galleryPaths []string, pairsPath string, o format.Options) (set embeddingDataset, err error) {
	if pairsPath != "" {
		paths = slices.Concat(paths, galleryPaths)
		if len(paths) > 2 {
			return set, errors.New("with --pairs, give one file of rows, or the queries and the gallery, and no labels")
		}
		paths, galleryPaths = paths[:1], paths[1:]
	}
	loadRows := func(paths []string, o format.Options) (*format.Data, error) {
		if pairsPath != "" {
			return a.loadData(paths[0], o)
		}
		return a.loadLabeled(paths, o)
	}
	if len(galleryPaths) > 0 {
		set.gallery.Data, err = loadRows(galleryPaths, o)
		if err != nil {
			return set, err
		}
		o.Schema = cmp.Or(o.Schema, &set.gallery.Schema)
	}
	set.Data, err = loadRows(paths, o)
	if err != nil {
		return embeddingDataset{}, err
	}
	if pairsPath != "" {
		return set, set.loadPairs(a, pairsPath)
	}
	set.classes, set.ids = format.Classes(set.Labels)
	if first, second, found := format.Lookalikes(set.classes); found {
		a.logNotef("%s: the labels %q and %q are treated as two classes", set.Name, first, second)
	}
	if len(galleryPaths) > 0 {
		set.classes, set.gallery.ids = format.MatchClasses(set.classes, set.gallery.Labels)
	}
	return set, nil
}

func (set *embeddingDataset) listFiles() []*format.Data {
	return slices.DeleteFunc([]*format.Data{set.Data, set.gallery.Data}, func(d *format.Data) bool { return d == nil })
}

func (set *embeddingDataset) makeDense(encoder denseEncoder) error {
	err := encoder.makeDense(set.listFiles()...)
	set.x = set.Dense
	if set.gallery.Data != nil {
		set.gallery.x = set.gallery.Dense
	}
	return err
}

func (set *embeddingDataset) locateNonFinite(err error) error {
	for _, data := range slices.Backward(set.listFiles()) {
		err = locateNonFinite(data, err)
	}
	return err
}

// loadPairs reads two columns of row indices, and an optional third column that labels each pair as a match or a non-match.
func (set *embeddingDataset) loadPairs(a *app, path string) error {
	const maxExactFloat32Integer = 1 << 24
	rowCounts := [2]int{set.Rows(), cmp.Or(set.gallery.Data, set.Data).Rows()}
	if max(rowCounts[0], rowCounts[1]) > maxExactFloat32Integer {
		return fmt.Errorf("--pairs supports at most %d rows, got %d", maxExactFloat32Integer, max(rowCounts[0], rowCounts[1]))
	}
	data, err := a.loadData(path, format.Options{LabelColumn: "none", IDColumn: "none"})
	if err != nil {
		return fmt.Errorf("%w (a pair file has only two row indices and an optional label per line, and the Reading flags do not apply to it)", err)
	}
	if data.IsSparse || data.Dense.Cols < 2 || data.Dense.Cols > 3 {
		return fmt.Errorf("%s: expected two columns of row indices and an optional column of 1 or 0, got %d columns", data.Name, data.Schema.Cols)
	}
	columns := findPairColumns(data.Schema.Features)
	set.pairs, set.negatives = nil, nil
	for i := range data.Rows() {
		row := data.Dense.Row(i)
		var indices [2]int
		label := float32(1)
		for endpoint, rowCount := range rowCounts {
			index := float64(row[columns[endpoint]])
			if index != math.Trunc(index) || index < 0 || index >= float64(rowCount) {
				return data.RowErrorf(i, "%.10g is not a row index: expected an integer from 0 to %d", index, rowCount-1)
			}
			indices[endpoint] = int(index)
		}
		if len(row) == 3 {
			label = row[columns[2]]
		}
		switch pair := (hinge.Pair{I: indices[0], J: indices[1]}); label {
		case 1:
			set.pairs = append(set.pairs, pair)
		case 0, -1:
			set.negatives = append(set.negatives, pair)
		default:
			return data.RowErrorf(i, "the pair has label %g: after two row indices, expected 1 for a match, or 0 or -1 for a non-match", label)
		}
	}
	if set.pairs == nil {
		return fmt.Errorf("%s: no pair has label 1 (a match)", data.Name)
	}
	return nil
}

// findPairColumns returns the column indices of the query, the gallery row and the label. They are 0, 1 and 2,
// unless the header names imply another order.
func findPairColumns(names []string) []int {
	labelHeaders := []string{"label", "y", "class", "target", "match", "is_match", "same", "is_duplicate", "relevant", "relevance", "clicked"}
	getSortKey := func(col int) int {
		switch name := strings.ToLower(names[col]); {
		case strings.HasPrefix(name, "query") || name == "qid":
			return -1
		case len(names) == 3 && slices.Contains(labelHeaders, name) && (name != "target" || col != 1): // source,target,weight
			return 1
		}
		return 0
	}
	columns := []int{0, 1, 2}
	slices.SortStableFunc(columns[:len(names)], func(a, b int) int { return getSortKey(a) - getSortKey(b) })
	return columns
}
