package main

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"iter"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/internal/best"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/modelfile"
)

// description holds the kind-specific part of a model's report, which follows the file's kind and size.
type description struct {
	details report
	// labels is nil for a model with one score.
	labels []string
	// weights, if set, yields the model's weights. schema names their columns.
	weights iter.Seq[weight]
	schema  *format.Schema
}

type weight struct {
	label, col int
	value      float32
}

// iterateWeights yields the elements of a weight matrix that has a row for each label.
func iterateWeights(m kernels.Matrix) iter.Seq[weight] {
	return func(yield func(weight) bool) {
		for i := range m.Rows {
			for j, value := range m.Row(i) {
				if !yield(weight{i, j, value}) {
					return
				}
			}
		}
	}
}

// describeModel returns the report for the model file at path. For a user-defined kind it lists only the kind, size and settings.
func describeModel(path string, top int) (report, error) {
	file, err := modelfile.Load(path)
	if err != nil {
		return nil, err
	}
	r := report{{"kind", file.Kind()}}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		r = append(r, field{"bytes", info.Size()})
	}
	d, err := describeKind(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if d.schema != nil {
		r = append(r, field{"features", d.schema.Cols})
	}
	r = append(r, d.details...)
	if d.labels != nil {
		r = appendMissingFields(r, field{"labels", d.labels})
	}
	r = appendMissingFields(r, readSettings(file)...)
	if d.weights != nil {
		r = append(r, d.listTopWeights(top)...)
	}
	return r, nil
}

// appendMissingFields appends the fields whose keys are not already in r.
func appendMissingFields(r report, fields ...field) report {
	for _, added := range fields {
		if !slices.ContainsFunc(r, func(f field) bool { return f.key == added.key }) {
			r = append(r, added)
		}
	}
	return r
}

// readSettings returns the non-null members of every JSON object entry of file, except the input schema.
func readSettings(file *modelfile.File) (settings report) {
	for name, text := range file.Settings() {
		var values map[string]any
		if name == schemaKey || json.Unmarshal([]byte(text), &values) != nil {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if values[key] != nil {
				settings = append(settings, field{key, values[key]})
			}
		}
	}
	return settings
}

// listTopWeights lists up to top weights for each label: the largest positive ones or, for a model with one score,
// the largest in magnitude. If top is 0, the limit depends on the number of labels.
func (d description) listTopWeights(top int) report {
	const maxDefaultPerLabel, targetRowCount = 10, 40
	lists, nonZeroCount := make([][]weight, max(len(d.labels), 1)), 0
	top = cmp.Or(top, min(max(targetRowCount/len(lists), 1), maxDefaultPerLabel))
	hasLargerMagnitude := func(a, b weight) bool { return math.Abs(float64(a.value)) > math.Abs(float64(b.value)) }
	for w := range d.weights {
		if w.value != 0 {
			nonZeroCount++
		}
		if w.value > 0 || w.value < 0 && d.labels == nil {
			lists[w.label] = best.Keep(lists[w.label], 0, top, w, hasLargerMagnitude)
		}
	}
	rows := []report{}
	for _, w := range slices.Concat(lists...) {
		row := report{{"feature", getFeatureName(d.schema, w.col)}, {"weight", w.value}}
		if d.labels != nil {
			row = slices.Insert(row, 0, field{"label", d.labels[w.label]})
		}
		rows = append(rows, row)
	}
	return report{{"nonzero_weights", nonZeroCount}, {"strongest", rows}}
}

// getFeatureName returns the name of column col, or else its SVM-light index, or else its one-based position.
func getFeatureName(schema *format.Schema, col int) string {
	switch {
	case col < len(schema.Features):
		return schema.Features[col]
	case schema.Indexed:
		return strconv.Itoa(col + schema.Base)
	}
	return strconv.Itoa(col + 1)
}
