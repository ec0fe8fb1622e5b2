package matrix

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

// listOffsets returns base plus the offset in m.Data of each element of m.
func listOffsets(base int, m Matrix) (offsets []int) {
	for i := range m.Rows {
		for j := range m.Cols {
			offsets = append(offsets, base+i*m.Stride+j)
		}
	}
	return offsets
}

func TestViews(t *testing.T) {
	m := Matrix{3, 3, 4, newSequence(11)}
	for name, c := range map[string]struct {
		view     Matrix
		expected [][]float32
	}{
		"Row":                {m, [][]float32{{1, 2, 3}, {5, 6, 7}, {9, 10, 11}}},
		"Slice":              {m.Slice(1, 3), [][]float32{{5, 6, 7}, {9, 10, 11}}},
		"empty Slice":        {m.Slice(3, 3), nil},
		"Slice of 0 columns": {Matrix{3, 0, 4, nil}.Slice(1, 3), [][]float32{nil, nil}},
		"SliceColumns":       {m.SliceColumns(1, 3), [][]float32{{2, 3}, {6, 7}, {10, 11}}},
		"both":               {m.SliceColumns(0, 1).Slice(1, 2), [][]float32{{5}}},
	} {
		var actual [][]float32
		for i := range c.view.Rows {
			actual = append(actual, c.view.Row(i))
		}
		if !slices.EqualFunc(actual, c.expected, slices.Equal) {
			t.Errorf("%s: got %v, expected %v", name, actual, c.expected)
		}
	}
	if actual := cap(m.Row(0)); actual != 3 {
		t.Errorf("cap(Row(0)) = %d, expected 3, so that append cannot overwrite the matrix", actual)
	}
	if actual, expected := m.DataAt(1, 2), []float32{7, 8, 9, 10, 11}; !slices.Equal(actual, expected) {
		t.Errorf("DataAt(1, 2) = %v, expected %v", actual, expected)
	}
	if actual := (&Matrix{3, 0, 4, nil}).DataAt(2, 0); actual != nil {
		t.Errorf("DataAt(2, 0) without columns = %v, expected nil", actual)
	}
}

func TestSlicePanicsOutOfBounds(t *testing.T) {
	m := Matrix{2, 2, 2, make([]float32, 100)} // Data is long enough that the runtime's bounds check would pass
	for _, bounds := range [][2]int{{-1, 1}, {2, 1}, {0, 3}, {3, 3}} {
		func() {
			defer func() {
				if err, _ := recover().(error); !errors.Is(err, ErrShape) {
					t.Errorf("Slice(%d, %d): recovered %v, expected ErrShape", bounds[0], bounds[1], err)
				}
			}()
			m.Slice(bounds[0], bounds[1])
		}()
	}
}

func TestFillSkipsPadding(t *testing.T) {
	m := Matrix{2, 2, 3, newSequence(6)}
	m.Fill(-1)
	if expected := []float32{-1, -1, 3, -1, -1, 6}; !slices.Equal(m.Data, expected) {
		t.Errorf("got %v, expected %v", m.Data, expected)
	}
}

func TestCheckMessages(t *testing.T) {
	data := make([]float32, 7)
	for name, c := range map[string]struct {
		m        Matrix
		expected string
	}{
		"unpadded last row": {Matrix{2, 3, 4, data}, ""},
		"negative rows":     {Matrix{-1, 3, 4, data}, "a: bad shape: -1×3 with stride 4 has a negative size"},
		"short stride":      {Matrix{2, 3, 2, data}, "a: bad shape: stride 2 is less than the column count 3"},
		"short data":        {Matrix{2, 3, 5, data}, "a: bad shape: 2×3 with stride 5 does not fit in 7 values"},
	} {
		t.Run(name, func(t *testing.T) { checkError(t, c.m.Check("a"), ErrShape, c.expected) })
	}
}

func TestCheckMatchesEnumeration(t *testing.T) {
	data := make([]float32, 20)
	for rows := -1; rows <= 4; rows++ {
		for cols := -1; cols <= 4; cols++ {
			for stride := -1; stride <= 5; stride++ {
				for length := range len(data) + 1 {
					m := Matrix{rows, cols, stride, data[:length]}
					offsets := listOffsets(0, m)
					isValid := min(rows, cols, stride) >= 0 && (len(offsets) == 0 || stride >= cols && slices.Max(offsets) < length)
					if err := m.Check("m"); isValid && err != nil || !isValid && !errors.Is(err, ErrShape) {
						t.Fatalf("%d×%d with stride %d in %d values: got %v, expected valid = %v", rows, cols, stride, length, err, isValid)
					}
				}
			}
		}
	}
}

// In each case (Rows−1)·Stride + Cols wraps around to at most len(Data).
func TestCheckRejectsSizeOverflow(t *testing.T) {
	const sqrtRange = 1 << (bits.UintSize / 2)
	data := make([]float32, 16)
	for _, m := range []Matrix{
		{2, 2, math.MaxInt, data},
		{3, 2, math.MaxInt, data},
		{math.MaxInt, 2, 2, data},
		{sqrtRange + 1, 1, sqrtRange, data},
		{2, math.MaxInt, math.MaxInt, data},
	} {
		if err := m.Check("m"); !errors.Is(err, ErrShape) {
			t.Errorf("%d×%d with stride %d: got %v, expected ErrShape", m.Rows, m.Cols, m.Stride, err)
		}
	}
}

func TestCheckOutput(t *testing.T) {
	data := make([]float32, 8)
	left, right := Matrix{2, 2, 4, data}, Matrix{2, 2, 4, data[2:]}
	for name, c := range map[string]struct {
		err, sentinel error
		expected      string
	}{
		"disjoint columns": {left.CheckOutput("dst", 2, 2, right), nil, ""},
		"wrong rows":       {left.CheckOutput("dst", 3, 2), ErrShape, "dst: bad shape: got 2×2, expected 3×2"},
		"wrong columns":    {left.CheckOutput("dst", 2, 1), ErrShape, "dst: bad shape: got 2×2, expected 2×1"},
		"second input":     {left.CheckOutput("dst", 2, 2, right, left), ErrOverlap, "dst: output overlaps an input"},
		"short data": {
			Matrix{3, 2, 4, data}.CheckOutput("dst", 3, 2), ErrShape, "dst: bad shape: 3×2 with stride 4 does not fit in 8 values",
		},
	} {
		t.Run(name, func(t *testing.T) { checkError(t, c.err, c.sentinel, c.expected) })
	}
}

func TestOverlapMatchesEnumeration(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	data := make([]float32, 64)
	generateView := func() (m Matrix, offsets []int, description string) {
		base := rng.IntN(16)
		m = Matrix{Rows: rng.IntN(5), Cols: rng.IntN(4), Data: data[base:]}
		m.Stride = m.Cols + rng.IntN(7)
		return m, listOffsets(base, m), fmt.Sprintf("%d×%d with stride %d at %d", m.Rows, m.Cols, m.Stride, base)
	}
	overlapCount, interleavedCount := 0, 0
	for range 20_000 {
		output, outputOffsets, outputDescription := generateView()
		input, inputOffsets, inputDescription := generateView()
		var expected error
		if slices.ContainsFunc(outputOffsets, func(offset int) bool { return slices.Contains(inputOffsets, offset) }) {
			expected = ErrOverlap
			overlapCount++
		} else if len(outputOffsets) > 0 && len(inputOffsets) > 0 &&
			outputOffsets[0] < slices.Max(inputOffsets) && inputOffsets[0] < slices.Max(outputOffsets) {
			interleavedCount++
		}
		if err := output.CheckOutput("dst", output.Rows, output.Cols, input); !errors.Is(err, expected) {
			t.Fatalf("output %s, input %s: got %v, expected %v", outputDescription, inputDescription, err, expected)
		}
	}
	if overlapCount < 500 || interleavedCount < 500 {
		t.Errorf("got %d overlapping and %d interleaved cases, expected at least 500 of each", overlapCount, interleavedCount)
	}
}

func checkAreDisjoint[T any](t *testing.T) {
	t.Helper()
	data := make([]T, 5)
	var ranges [][2]int
	for to := range len(data) + 1 {
		for from := range to + 1 {
			ranges = append(ranges, [2]int{from, to})
		}
	}
	for _, x := range ranges {
		for _, y := range ranges {
			expected := max(x[0], y[0]) >= min(x[1], y[1])
			if actual := AreDisjoint(data[x[0]:x[1]], data[y[0]:y[1]]); actual != expected {
				t.Errorf("ranges %v and %v of a %T: got %v, expected %v", x, y, data, actual, expected)
			}
		}
	}
	if !AreDisjoint(data, nil) || !AreDisjoint(data, slices.Clone(data)) {
		t.Errorf("a %T overlaps nil or its clone, expected neither", data)
	}
}

func TestAreDisjoint(t *testing.T) {
	checkAreDisjoint[byte](t)
	checkAreDisjoint[float32](t)
	checkAreDisjoint[float64](t)
}
