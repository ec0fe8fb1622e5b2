package main

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/kernels"
)

// distribution is the distribution of synthetic rows. Its value is the suffix of the case name.
type distribution string

const (
	random    distribution = ""           // Gaussian, with a norm of about 1
	clustered distribution = "/clustered" // tight clusters around 64 Gaussian centres, in groups of four rows
	offset    distribution = "/offset"    // Gaussian with a large common offset, so that ‖a‖² + ‖b‖² − 2a·b cancels
)

// generateRows returns n rows of d columns, determined by seed. The cluster centres do not depend on seed.
func (dist distribution) generateRows(n, d int, seed uint64) kernels.Matrix {
	const centerCount, spread, offsetValue = 64, 0.05, 10
	m := generateGaussian(n, d, 1/math.Sqrt(float64(d)), seed)
	switch dist {
	case clustered:
		centers := random.generateRows(centerCount, d, 0)
		for i := range n {
			for j, center := range centers.Row(i / 4 % centerCount) {
				m.Data[i*d+j] = center + spread*m.Data[i*d+j]
			}
		}
	case offset:
		for i := range m.Data {
			m.Data[i] += offsetValue
		}
	}
	return m
}

func generateGaussian(n, d int, standardDeviation float64, seed uint64) kernels.Matrix {
	rng := rand.New(rand.NewPCG(seed, 1))
	m := kernels.NewMatrix(n, d)
	for i := range m.Data {
		m.Data[i] = float32(standardDeviation * rng.NormFloat64())
	}
	return m
}

// generateSlice returns f(0), ..., f(n−1).
func generateSlice[T any](n int, f func(int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

func convertToFloat64[T int | float32](values []T) []float64 {
	return generateSlice(len(values), func(i int) float64 { return float64(values[i]) })
}

func (env *environment) saveMatrix(name string, m kernels.Matrix) string {
	path := env.getTempPath(name + ".npy")
	file := mustGet(os.Create(path))
	checkError(errors.Join(format.WriteNPY(file, m), file.Close()))
	return path
}

func (env *environment) saveInts(name string, values []int) string {
	var text bytes.Buffer
	for _, v := range values {
		fmt.Fprintln(&text, v)
	}
	return env.saveFile(name+".txt", text.Bytes())
}

func (env *environment) saveFile(name string, content []byte) string {
	checkError(os.WriteFile(env.getTempPath(name), content, 0o644))
	return env.getTempPath(name)
}

// findPublicData returns the sorted paths under the --data directory that match pattern, and fails the case if none does.
func (env *environment) findPublicData(pattern string) []string {
	paths := mustGet(filepath.Glob(filepath.Join(env.Data, pattern)))
	if env.Data == "" || len(paths) == 0 {
		checkError(fmt.Errorf("no file matches %s in the directory set by --data or HINGE_DATA", pattern))
	}
	return paths
}

// loadFashion returns the images, with pixels in [0, 1], and the labels of a Fashion-MNIST split: "train" or "t10k".
func loadFashion(split string) (kernels.Matrix, []int) {
	ensureDebianPackage("dataset-fashion-mnist", fashionDirectory)
	images := mustGet(format.Load(filepath.Join(fashionDirectory, split+"-images-idx3-ubyte.gz"), format.Options{}))
	_, labels := format.Classes(mustGet(format.LoadLabels(filepath.Join(fashionDirectory, split+"-labels-idx1-ubyte.gz"), images.Rows(), "")))
	return images.Dense, labels
}

// saveFashionFiles writes a Fashion-MNIST split once per run, and returns the paths of its .npy images and text labels.
func (env *environment) saveFashionFiles(split string) []string {
	if !fileExists(env.getTempPath(split + ".txt")) {
		x, labels := loadFashion(split)
		env.saveMatrix(split, x)
		env.saveInts(split, labels)
	}
	return []string{env.getTempPath(split + ".npy"), env.getTempPath(split + ".txt")}
}
