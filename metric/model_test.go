package metric

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hinge/hinge/internal/guard"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/modelfile"
)

// newRandomModel returns a model with random weights, and input rows of which about zeroFraction of the values are 0.
func newRandomModel(rows, cols, hidden, dim int, zeroFraction float64) (*Model, kernels.Matrix) {
	rng := rand.New(rand.NewPCG(uint64(rows), uint64(cols)))
	x, _ := makeNoisyClasses(1, rows, cols)
	for i := range x.Data {
		if rng.Float64() < zeroFraction {
			x.Data[i] = 0
		}
	}
	m := &Model{scaling: newColumnStats(dataset{queries: x}, makeRowRange(rows), rng).scaling, shape: shape{Hidden: hidden, Dim: dim, Residual: hidden > 0}}
	m.layers = m.newZeroLayers()
	m.forEachLayer("", func(l int, _ string, rows, cols int) {
		for i := range rows {
			for j := range cols {
				m.layers[l].Row(i)[j] = (2*rng.Float32() - 1) / float32(math.Sqrt(float64(rows)))
			}
		}
	})
	return m, x
}

// computeReferenceEmbedding evaluates the documented formula in float64 on the arrays of a model file.
func computeReferenceEmbedding(f *modelfile.File, row []float32) (values []float64) {
	scale, offset := f.Floats("scale"), f.Floats("offset")
	for j, v := range row {
		values = append(values, float64(v)*float64(scale[j])+float64(offset[j]))
	}
	values = append(values, 1)
	multiplyLayer := func(values []float64, name string) []float64 {
		w := f.Matrix(name)
		product := make([]float64, w.Cols)
		for i, v := range values {
			for j, weight := range w.Row(i) {
				product[j] += v * float64(weight)
			}
		}
		return product
	}
	applyHiddenLayer := func(first, second string) []float64 {
		hidden := multiplyLayer(values, first)
		for j := range hidden {
			hidden[j] = max(hidden[j], 0)
		}
		return multiplyLayer(hidden, second)
	}
	switch {
	case !f.Has("layer.1"):
		return multiplyLayer(values, "layer.0")
	case !f.Has("layer.2"):
		return applyHiddenLayer("layer.0", "layer.1")
	}
	z := multiplyLayer(values, "layer.0")
	for j, v := range applyHiddenLayer("layer.1", "layer.2") {
		z[j] += v
	}
	return z
}

func checkProjection(t *testing.T, m *Model, x kernels.Matrix) {
	t.Helper()
	var z kernels.Matrix = guard.Matrix(t, guard.Sides[x.Cols%2], x.Rows, m.Dim(), m.Dim()+1, nil)
	if err := m.Project(z, guard.Matrix(t, guard.Sides[x.Rows%2], x.Rows, x.Cols, x.Cols+3, x.Data)); err != nil {
		t.Fatal(err)
	}
	f := m.File()
	for i := range x.Rows {
		for j, expected := range computeReferenceEmbedding(f, x.Row(i)) {
			if actual := float64(z.Row(i)[j]); !(math.Abs(actual-expected) <= 1e-5) {
				t.Fatalf("%d→%d→%d at (%d, %d): got %g, expected %g", m.Cols(), m.Hidden(), m.Dim(), i, j, actual, expected)
			}
		}
		if alone := mustProject(t, m, x.Slice(i, i+1)); !slices.Equal(alone.Data, z.Row(i)) {
			t.Fatalf("row %d is %v alone and %v in a batch", i, alone.Data, z.Row(i))
		}
	}
}

func TestProject(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		for _, shape := range [][4]int{{2, 1, 0, 1}, {140, 3, 0, 2}, {12, 63, 0, 65}, {7, 130, 70, 17}, {13, 70, 16, 64}} {
			for _, zeroFraction := range []float64{0, 0.7} {
				m, x := newRandomModel(shape[0], shape[1], shape[2], shape[3], zeroFraction)
				checkProjection(t, m, x)
				checkProjection(t, m.foldScaling(), x)
			}
		}
	})
}

func TestFoldScalingPreservesEmbeddings(t *testing.T) {
	for _, shift := range []float32{0.05, 1e4} {
		m, x := newRandomModel(20, 9, 5, 3, 0)
		for i := range x.Rows {
			x.Row(i)[3] += shift
		}
		m.offset[3] -= shift * m.scale[3]
		folded, expected := m.foldScaling(), mustProject(t, m, x)
		for i, actual := range mustProject(t, modeltest.Must[*Model](t)(FromFile(folded.File())), x).Data {
			if !(math.Abs(float64(actual-expected.Data[i])) <= 1e-5) || folded.hasIdentityScaling != (shift < 1) {
				t.Fatalf("shifted by %g: got %g, expected %g", shift, actual, expected.Data[i])
			}
		}
	}
}

func TestNaNAffectsOnlyItsRow(t *testing.T) {
	m, x := newRandomModel(9, 70, 20, 4, 0.5)
	m.shape.Normalize = true
	x.Row(4)[33] = float32(math.NaN())
	z := mustProject(t, m, x)
	for i := range z.Rows {
		var squaredNorm float64
		for _, v := range z.Row(i) {
			squaredNorm += float64(v * v)
		}
		if math.IsNaN(squaredNorm) != (i == 4) || math.Abs(squaredNorm-1) > 1e-6 {
			t.Errorf("row %d has squared norm %g", i, squaredNorm)
		}
	}
}

func TestProjectIsConcurrentAndAllocationFree(t *testing.T) {
	m, x := newRandomModel(8, 9, 5, 3, 0.3)
	modeltest.CheckConcurrentPrediction(t, x.Rows, func() func(i int) (*[]float32, error) {
		z := kernels.NewMatrix(x.Rows, m.Dim())
		return func(i int) (*[]float32, error) {
			clear(z.Data)
			return &z.Data, m.Project(z.Slice(0, i), x.Slice(0, i))
		}
	})
}

func TestProjectWithWorkers(t *testing.T) {
	skipIfShort(t)
	m, x := newRandomModel(1000, 200, 0, 64, 0.3)
	z := kernels.NewMatrix(x.Rows, m.Dim())
	if err := m.ProjectContext(t.Context(), z, x, 4); err != nil || !slices.Equal(z.Data, mustProject(t, m, x).Data) {
		t.Errorf("four workers differ from one, with error %v", err)
	}
}

func TestProjectRejectsInvalidInput(t *testing.T) {
	m, x := newRandomModel(4, 3, 0, 3, 0)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for i, c := range [][2]error{
		{m.Project(kernels.NewMatrix(4, 3), kernels.NewMatrix(4, 2)), kernels.ErrShape},
		{m.Project(kernels.NewMatrix(3, 3), x), kernels.ErrShape},
		{m.Project(x, x), kernels.ErrOverlap},
		{m.ProjectContext(ctx, kernels.NewMatrix(4, 3), x, 1), context.Canceled},
	} {
		if !errors.Is(c[0], c[1]) {
			t.Errorf("case %d: got %v, expected %v", i, c[0], c[1])
		}
	}
}

// The saved model has a hidden layer and no residual linear layer, as files of the first release do.
func TestSavedModel(t *testing.T) {
	m := modeltest.LoadSavedModel(t, modelfile.Parse, modelfile.New, FromFile)
	x, labels := makeNoisyClasses(5, 40, 4)
	checkProjection(t, m, x)
	if r := mustScoreRetrieval(t, mustProject(t, m, x), labels); r.MAPAtR != 1 {
		t.Errorf("got %+v", r)
	}
	for name, corrupt := range map[string]func(*modelfile.File){
		"shape":  func(f *modelfile.File) { f.PutJSON("shape", shape{Hidden: 1 << 30, Dim: 2}) },
		"offset": func(f *modelfile.File) { f.PutFloats("offset", []float32{1}) },
		"NaN":    func(f *modelfile.File) { f.PutFloats("scale", []float32{1, 1, 1, float32(math.NaN())}) },
		"layer":  func(f *modelfile.File) { f.PutMatrix("layer.1", kernels.NewMatrix(1, 2)) },
	} {
		f := m.File()
		corrupt(f)
		if _, err := FromFile(f); !errors.Is(err, modelfile.ErrCorrupt) {
			t.Errorf("%s: got error %v", name, err)
		}
	}
}
