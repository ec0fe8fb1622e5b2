package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/kernels"
)

// writeDemoData writes the files that the manual's examples read. It fails if one already exists with different content.
func writeDemoData(a *app, directory string, rng *rand.Rand) error {
	files := map[string]*bytes.Buffer{}
	newFileBuffer := func(name string) io.Writer {
		files[filepath.Join(directory, name)] = new(bytes.Buffer)
		return files[filepath.Join(directory, name)]
	}
	for _, split := range []struct {
		prefix, className  string
		classes, sentences int
	}{{"", "product", 200, 600}, {"new-", "new-product", 50, 100}} {
		x, labels := generateNoisyClasses(rng, split.classes)
		if err := format.WriteNPY(newFileBuffer(split.prefix+"vectors.npy"), x); err != nil {
			return err
		}
		if err := format.WriteNPY(newFileBuffer("queries.npy"), x.Slice(0, 3)); err != nil {
			return err
		}
		labelsFile := newFileBuffer(split.prefix + "labels.txt")
		for _, label := range labels {
			fmt.Fprintf(labelsFile, "%s-%d\n", split.className, label)
		}
		writeSentences(newFileBuffer(split.prefix+"sentences.txt"), rng, split.sentences)
	}
	writeParcelTable(newFileBuffer("table.csv"), rng)

	paths := slices.Sorted(maps.Keys(files))
	for _, path := range paths {
		existing, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err == nil && !bytes.Equal(existing, files[path].Bytes()) {
			return fmt.Errorf("%s already exists with different content: choose another directory for --write", path)
		}
	}
	if err := os.MkdirAll(directory, 0o777); err != nil {
		return err
	}
	for _, path := range paths {
		if err := a.writeOutput(path, func(w io.Writer) error { _, err := files[path].WriteTo(w); return err }); err != nil {
			return err
		}
	}
	return a.printReport(report{{"wrote", strings.Join(paths, " ")}})
}

// generateNoisyClasses returns labelled rows in which only the first informativeCols columns depend on the class.
// The other columns are noise of higher variance.
func generateNoisyClasses(rng *rand.Rand, classCount int) (kernels.Matrix, []int) {
	const rowsPerClass, informativeCols, cols = 20, 12, 64
	centers := make([][informativeCols]float64, classCount)
	for class := range centers {
		for j := range informativeCols {
			centers[class][j] = rng.NormFloat64()
		}
	}
	x, labels := kernels.NewMatrix(classCount*rowsPerClass, cols), make([]int, classCount*rowsPerClass)
	for i := range labels {
		labels[i] = i % classCount
		for j := range cols {
			value := 1.5 * rng.NormFloat64()
			if j < informativeCols {
				value = centers[labels[i]][j] + value/4
			}
			x.Row(i)[j] = float32(value)
		}
	}
	return x, labels
}

// writeParcelTable writes a CSV table whose columns differ in scale and in skew.
func writeParcelTable(w io.Writer, rng *rand.Rand) {
	fmt.Fprintln(w, "grams,length_m,distance_km,label")
	for i := range 600 {
		kind := float64(i % 3)
		fmt.Fprintf(w, "%.0f,%.3f,%.0f,%s\n", math.Exp(4+2*kind+rng.NormFloat64()/2), 0.3+0.15*kind+rng.NormFloat64()/20,
			1000*rng.Float64(), []string{"letter", "packet", "crate"}[i%3])
	}
}

// writeSentences writes a word and its tag on each line. Entity names are random, so a tagger must rely on their context.
func writeSentences(w io.Writer, rng *rand.Rand, sentenceCount int) {
	patterns := []string{
		"PER moved to LOC last spring .", "The train from LOC reached LOC at noon .", "On Monday PER wrote to PER .",
		"PER and PER met in LOC .", "Nobody in LOC had heard of PER .", "It rained all through March .",
	}
	generateName := func() string {
		word := []byte{"BDKLMNRSTV"[rng.IntN(10)]}
		for range 1 + rng.IntN(3) {
			word = append(word, "aeiou"[rng.IntN(5)], "dklmnrst"[rng.IntN(8)])
		}
		return string(word)
	}
	for range sentenceCount {
		for word := range strings.FieldsSeq(patterns[rng.IntN(len(patterns))]) {
			if word != "PER" && word != "LOC" {
				fmt.Fprintln(w, word, "O")
				continue
			}
			fmt.Fprintln(w, generateName(), "B-"+word)
			if rng.IntN(2) == 0 {
				fmt.Fprintln(w, generateName(), "I-"+word)
			}
		}
		fmt.Fprintln(w)
	}
}
