package kernels_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hinge/hinge/kernels"
)

func TestMatrixFromSlices(t *testing.T) {
	type embedding []float32
	from32, err1 := kernels.FromRows([]embedding{{1, 2}, {3, inf}})
	from64, err2 := kernels.FromValues(2, 2, []float64{1, 2, 3, math.Inf(1)})
	if expected := []float32{1, 2, 3, inf}; errors.Join(err1, err2) != nil || !slices.Equal(from32.Data, expected) || !slices.Equal(from64.Data, expected) || from32.Rows != 2 {
		t.Errorf("got matrices %v and %v, and errors %v and %v", from32, from64, err1, err2)
	}
	if _, err := kernels.FromRows([][]float64{{1, 2}, {3}}); !errors.Is(err, kernels.ErrShape) {
		t.Errorf("ragged rows: got %v, expected ErrShape", err)
	}
	if _, err := kernels.FromValues(2, 2, []float64{1}); !errors.Is(err, kernels.ErrShape) {
		t.Errorf("too few values: got %v, expected ErrShape", err)
	}
	if _, err := kernels.FromRows([][]float64{{1e39}}); !errors.Is(err, kernels.ErrNotFinite) {
		t.Errorf("1e39: got %v, expected ErrNotFinite", err)
	}
	if err := from32.CheckFinite(); !errors.Is(err, kernels.ErrNotFinite) || !strings.Contains(err.Error(), "row 1") {
		t.Errorf("an infinity in row 1: got %v, expected ErrNotFinite that names the row", err)
	}
}

func TestSlicePanicsOutOfBounds(t *testing.T) {
	defer func() {
		if err, _ := recover().(error); !errors.Is(err, kernels.ErrShape) {
			t.Errorf("recovered %v, expected ErrShape", err)
		}
	}()
	kernels.NewMatrix(4, 2).Slice(0, 2).Slice(1, 3)
}
