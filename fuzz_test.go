package hinge_test

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/reference"
	"github.com/hinge/hinge/kernels"
)

func selectKind(id uint8) illconditioned.Kind {
	return illconditioned.Kinds[int(id)%len(illconditioned.Kinds)]
}

// overwriteBits lets the fuzzer put arbitrary bit patterns at the start of data.
func overwriteBits(data []float32, raw []byte) {
	for i := range min(len(data), len(raw)/4) {
		data[i] = math.Float32frombits(binary.LittleEndian.Uint32(raw[4*i:]))
	}
}

// copyStrided copies m, with gap NaN values after each row.
func copyStrided(m kernels.Matrix, gap int) kernels.Matrix {
	out := kernels.Matrix{Rows: m.Rows, Cols: m.Cols, Stride: m.Cols + gap, Data: make([]float32, m.Rows*(m.Cols+gap))}
	matrix.Fill(out.Data, float32(math.NaN()))
	for i := range m.Rows {
		copy(out.Row(i), m.Row(i))
	}
	return out
}

func FuzzDistances(f *testing.F) {
	for kind := range uint8(len(illconditioned.Kinds)) {
		f.Add(uint64(kind), kind, kind, kind/2, 19-kind, uint16(3*kind), kind, []byte{})
	}
	f.Fuzz(func(t *testing.T, seed uint64, kind, metricID, m, n uint8, d uint16, gap uint8, raw []byte) {
		m, n, d, gap = m%50, n%80, d%600, gap%5
		metric, rows := kernels.Metric(metricID%4), kernels.Matrix(selectKind(kind).Rows(seed, int(m+n), int(d)))
		overwriteBits(rows.Data, raw)
		a, b := copyStrided(rows.Slice(0, int(m)), int(gap)), copyStrided(rows.Slice(int(m), rows.Rows), int(gap))
		isatest.ForEachSupported(func(activeISA isa.ISA) {
			isatest.ForEachTileKind(func() {
				cross, self := copyStrided(kernels.NewMatrix(a.Rows, b.Rows), int(gap)), kernels.NewMatrix(a.Rows, a.Rows)
				err := errors.Join(kernels.Distances(cross, a, b, metric), kernels.SelfDistances(self, a, metric))
				_, crossErr := reference.CheckDistances(cross, a, b, metric)
				_, selfErr := reference.CheckSelfDistances(self, a, metric)
				if err := errors.Join(err, crossErr, selfErr); err != nil {
					t.Fatalf("%v: %v", activeISA, err)
				}
			})
		})
	})
}

func FuzzBetween(f *testing.F) {
	for kind := range uint8(len(illconditioned.Kinds)) {
		f.Add(uint64(kind), kind, uint16(kind)*uint16(kind), []byte{})
	}
	f.Fuzz(func(t *testing.T, seed uint64, kind uint8, d uint16, raw []byte) {
		rows := kernels.Matrix(selectKind(kind).Rows(seed, 2, int(d%5000)))
		overwriteBits(rows.Data, raw)
		a, b := rows.Row(0), rows.Row(1)
		isatest.ForEachSupported(func(activeISA isa.ISA) {
			for metric := kernels.Euclidean; metric <= kernels.Dot; metric++ {
				if actual := metric.Between(a, b); reference.DistanceError(actual, a, b, metric) > 1 {
					t.Fatalf("%v, %v: got %g, expected %g", activeISA, metric, actual, reference.Distance(a, b, metric))
				}
			}
		})
	})
}

// FuzzReductions covers LogSumExpDistances and NearestRows.
func FuzzReductions(f *testing.F) {
	for kind := range uint8(len(illconditioned.Kinds)) {
		f.Add(uint64(kind), kind, kind, kind/2, 19-kind, uint16(kind), float64(kind)-9, float32(kind%3), []byte{})
	}
	f.Fuzz(func(t *testing.T, seed uint64, kind, metricID, m, n uint8, d uint16, scale float64, spread float32, raw []byte) {
		if !(math.Abs(scale) < 1e200) || !matrix.IsFinite(spread) {
			t.Skip("float64 would overflow")
		}
		metric, rows := kernels.Metric(metricID%4), kernels.Matrix(selectKind(kind).Rows(seed, int(m%70)+int(n%130), int(d%200)))
		overwriteBits(rows.Data, raw)
		a, b := copyStrided(rows.Slice(0, int(m%70)), int(seed%3)), copyStrided(rows.Slice(int(m%70), rows.Rows), int(seed%2))
		var weights []float64
		for j := 0; j < b.Rows && spread != 0; j++ {
			weights = append(weights, float64(spread)*math.Sin(float64(j)))
		}
		sums, nearest, distances := make([]float64, a.Rows), make([]int, a.Rows), make([]float32, a.Rows)
		isatest.ForEachSupported(func(activeISA isa.ISA) {
			isatest.ForEachTileKind(func() {
				if err := errors.Join(
					kernels.LogSumExpDistancesContext(t.Context(), sums, a, b, metric, scale, weights, kernels.Options{}),
					reference.CheckLogSumExpDistances(sums, a, b, metric, scale, weights),
					kernels.NearestRows(nearest, distances, a, b, metric),
					reference.CheckNearestRows(nearest, distances, a, b, metric),
				); err != nil {
					t.Fatalf("%v: %v", activeISA, err)
				}
			})
		})
	})
}

func FuzzLogSumExp(f *testing.F) {
	for kind := range uint8(len(illconditioned.Kinds)) {
		f.Add(uint64(kind), kind, uint16(kind)*13, uint16(kind), float32(kind), []byte{})
	}
	f.Fuzz(func(t *testing.T, seed uint64, kind uint8, n, splitSeed uint16, scale float32, raw []byte) {
		x := selectKind(kind).Rows(seed, int(n%7000), 1).Data
		for i := range x {
			x[i] *= scale
		}
		overwriteBits(x, raw)
		split := int(splitSeed) % (len(x) + 1)
		isatest.ForEachSupported(func(activeISA isa.ISA) {
			var first, second kernels.LSE
			first.Add(x[:split])
			second.Add(x[split:])
			first.Merge(second)
			cols := int(splitSeed%140) + 1
			rows := kernels.Matrix{Rows: len(x) / cols, Cols: cols, Stride: cols, Data: x}
			byRow := make([]float64, rows.Rows)
			if err := kernels.LogSumExpRows(byRow, rows); err != nil {
				t.Fatalf("%v: %v", activeISA, err)
			}
			for i, actual := range byRow {
				if reference.LogSumExpError(actual, rows.Row(i)) > 1 {
					t.Fatalf("%v: row %d gives %v, expected %v", activeISA, i, actual, reference.LogSumExp(rows.Row(i)))
				}
			}
			factor := math.Ldexp(float64(seed%9)-4.5, int(seed%41)-20)
			if err := kernels.LogSumExpRowsScaled(byRow, rows, factor); err != nil {
				t.Fatalf("%v: scale %g: %v", activeISA, factor, err)
			}
			for i, actual := range byRow {
				scaled := make([]float64, cols)
				for j, v := range rows.Row(i) {
					scaled[j] = factor * float64(v)
				}
				if reference.LogSumExpError(actual, scaled) > 1 {
					t.Fatalf("%v: row %d at scale %g gives %v, expected %v", activeISA, i, factor, actual, reference.LogSumExp(scaled))
				}
			}
			for _, actual := range []float64{kernels.LogSumExp(x), first.Value()} {
				if reference.LogSumExpError(actual, x) > 1 {
					t.Fatalf("%v: got %v, expected %v", activeISA, actual, reference.LogSumExp(x))
				}
			}
		})
	})
}

// FuzzShapes makes three matrix views of one array. A call must reject them, or write only to its output.
func FuzzShapes(f *testing.F) {
	f.Add([]byte{0, 2, 2, 2, 8, 2, 2, 2, 16, 2, 2, 2})
	f.Add([]byte{0, 5, 5, 10, 5, 5, 5, 10, 5, 5, 5, 10})
	f.Add([]byte{0, 2, 2, 2, 3, 2, 2, 2, 16, 255, 2, 254})
	f.Fuzz(func(t *testing.T, fields []byte) {
		fields = slices.Concat(fields, make([]byte, 12))
		extremes := []int{math.MinInt, math.MaxInt, math.MaxInt/2 + 1, math.MaxInt/4 + 1, math.MaxInt32, -1}
		decodeSize := func(b byte) int {
			if i := 255 - int(b); i < len(extremes) {
				return extremes[i]
			}
			return int(b % 24)
		}
		original := illconditioned.Kinds[0].Rows(1, 256, 1).Data
		memory := slices.Clone(original)
		decodeMatrix := func(f []byte) kernels.Matrix {
			return kernels.Matrix{Rows: decodeSize(f[1]), Cols: decodeSize(f[2]), Stride: decodeSize(f[3]), Data: memory[f[0]:]}
		}
		dst, a, b := decodeMatrix(fields), decodeMatrix(fields[4:]), decodeMatrix(fields[8:])
		labels := make([]int, max(min(a.Rows, 24), 0))
		for i := range labels {
			labels[i] = i % 2
		}
		for _, call := range []func() error{
			func() error { return kernels.Distances(dst, a, b, kernels.Euclidean) },
			func() error { return kernels.SelfDistances(dst, a, kernels.Cosine) },
			func() error { _, err := hinge.Lifted{Margin: 1}.LossGrad(dst, a, labels); return err },
		} {
			copy(memory, original)
			err := call()
			if written := err == nil || errors.Is(err, hinge.ErrNoPositivePair); written && dst.Cols > 0 {
				for i := range dst.Rows {
					copy(dst.Row(i), original[int(fields[0])+i*dst.Stride:])
				}
			}
			if !slices.Equal(memory, original) {
				t.Fatalf("a call that returned %v wrote outside its output", err)
			}
		}
	})
}
