// Package illconditioned generates seeded synthetic matrices that cause cancellation, overflow or underflow in
// float32 distance computations, for tests and benchmarks.
package illconditioned

import (
	"math"
	"math/rand/v2"

	"github.com/hinge/hinge/internal/matrix"
)

// Kind is a distribution of test matrices.
type Kind struct {
	Name string
	// Finite is false for the kind that contains NaN and Inf.
	Finite bool
	// transform modifies m in place. Its rows are initially Gaussian, with norm about 1.
	transform func(rng *rand.Rand, m matrix.Matrix)
}

// Kinds lists every distribution. The first is well-conditioned Gaussian data.
var Kinds = []Kind{
	{"normal", true, func(*rand.Rand, matrix.Matrix) {}},
	{"offset", true, mapValues(func(_ *rand.Rand, v float32) float32 { return v + 100 })},
	{"near-duplicates", true, makeNearDuplicates},
	{"far-clusters", true, makeClusters(3, 100, 1)},
	{"tight-clusters", true, makeClusters(10, 3, 0.3)},
	{"collapsed", true, makeClusters(1, 1, 1e-5)},
	{"equal", true, makeClusters(1, 1, 0)},
	{"spread", true, scaleValues(150)}, // every unshifted exponential underflows
	{"huge", true, scaleValues(1e30)},
	{"tiny", true, scaleValues(1e-30)},
	{"denormal", true, scaleValues(1e-39)},
	{"some-denormal", true, replaceRandomValues(0.3, 1e-41, -3e-39, 0)},
	{"constant-rows", true, mapRows(func(_ *rand.Rand, row []float32) { // all rounding errors have the same sign
		for k := range row {
			row[k] = row[0]
		}
	})},
	{"sparse", true, replaceRandomValues(0.9, 0)},
	{"mixed-scales", true, mapRows(func(rng *rand.Rand, row []float32) {
		scale := math.Pow(10, float64(rng.IntN(80)-43))
		for k := range row {
			row[k] = float32(float64(row[k]) * scale)
		}
	})},
	{"huge-column", true, mapRows(func(_ *rand.Rand, row []float32) {
		for k := range row {
			row[k] *= 1e-20
		}
		row[0] = 1e30
	})},
	{"non-finite", false, mapRows(func(rng *rand.Rand, row []float32) {
		if rng.IntN(5) == 0 {
			row[rng.IntN(len(row))] = float32([]float64{math.NaN(), math.Inf(1), math.Inf(-1)}[rng.IntN(3)])
		}
	})},
}

// Rows returns a rows×cols matrix of this kind.
func (k Kind) Rows(seed uint64, rows, cols int) matrix.Unnamed {
	rng := rand.New(rand.NewPCG(seed, 0))
	m := matrix.New(rows, cols)
	for i := range m.Data {
		m.Data[i] = float32(rng.NormFloat64() / math.Sqrt(float64(cols)))
	}
	if len(m.Data) > 0 {
		k.transform(rng, m)
	}
	return m
}

func mapRows(modify func(rng *rand.Rand, row []float32)) func(*rand.Rand, matrix.Matrix) {
	return func(rng *rand.Rand, m matrix.Matrix) {
		for i := range m.Rows {
			modify(rng, m.Row(i))
		}
	}
}

func mapValues(modify func(rng *rand.Rand, v float32) float32) func(*rand.Rand, matrix.Matrix) {
	return func(rng *rand.Rand, m matrix.Matrix) {
		for i, v := range m.Data {
			m.Data[i] = modify(rng, v)
		}
	}
}

func scaleValues(scale float64) func(*rand.Rand, matrix.Matrix) {
	return mapValues(func(_ *rand.Rand, v float32) float32 { return float32(float64(v) * scale) })
}

// replaceRandomValues replaces each element, with probability fraction, by a random one of values.
func replaceRandomValues(fraction float64, values ...float32) func(*rand.Rand, matrix.Matrix) {
	return mapValues(func(rng *rand.Rand, v float32) float32 {
		if rng.Float64() < fraction {
			return values[rng.IntN(len(values))]
		}
		return v
	})
}

// makeNearDuplicates replaces every second row by a copy of an earlier one, plus noise of norm 1e-9 to 1e-2.
func makeNearDuplicates(rng *rand.Rand, m matrix.Matrix) {
	for i := 1; i < m.Rows; i += 2 {
		original, noise := m.Row(rng.IntN(i)), float32(math.Pow(10, -float64(2+rng.IntN(8))))
		for k, v := range m.Row(i) {
			m.Row(i)[k] = original[k] + noise*v
		}
	}
}

// makeClusters moves each row to within about radius of one of clusterCount random centres of norm about separation.
func makeClusters(clusterCount int, separation, radius float32) func(*rand.Rand, matrix.Matrix) {
	return func(rng *rand.Rand, m matrix.Matrix) {
		centers := matrix.New(clusterCount, m.Cols)
		for i := range centers.Data {
			centers.Data[i] = separation * float32(rng.NormFloat64()/math.Sqrt(float64(m.Cols)))
		}
		for i := range m.Rows {
			for k, center := range centers.Row(rng.IntN(clusterCount)) {
				m.Row(i)[k] = center + radius*m.Row(i)[k]
			}
		}
	}
}
