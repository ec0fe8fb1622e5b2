package metric

import (
	"fmt"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/kernels"
)

func checkColumnCount(name string, m kernels.Matrix, cols int) error {
	if m.Cols != cols {
		return fmt.Errorf("%s: %w: got %d columns, expected %d", name, kernels.ErrShape, m.Cols, cols)
	}
	return matrix.Matrix(m).Check(name)
}

func checkNonEmpty(name string, m kernels.Matrix) error {
	if m.Rows == 0 || m.Cols == 0 {
		return fmt.Errorf("%s: %w: %d×%d is empty", name, kernels.ErrShape, m.Rows, m.Cols)
	}
	return matrix.Matrix(m).Check(name)
}

func checkLabeled(name string, m kernels.Matrix, labels []int) error {
	if len(labels) != m.Rows {
		return fmt.Errorf("%s: %w: %d labels for %d rows", name, kernels.ErrShape, len(labels), m.Rows)
	}
	return checkNonEmpty(name, m)
}

func checkEmbeddings(name string, m kernels.Matrix) error {
	if err := checkNonEmpty(name, m); err != nil {
		return err
	}
	if err := m.CheckFinite(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// checkGallery accepts a gallery with no rows, which means that there is no gallery.
func checkGallery(gallery kernels.Matrix, cols int) error {
	if gallery.Rows == 0 {
		return nil
	}
	if err := checkColumnCount("gallery", gallery, cols); err != nil {
		return err
	}
	return checkEmbeddings("gallery", gallery)
}

func checkPairs(name string, pairs []hinge.Pair, queryCount, galleryCount int) error {
	for index, p := range pairs {
		if p.I < 0 || p.I >= queryCount || p.J < 0 || p.J >= galleryCount {
			return fmt.Errorf("%w: %s %d is (%d, %d), but the valid range is (0, 0) to (%d, %d)", hinge.ErrPair, name, index, p.I, p.J, queryCount-1, galleryCount-1)
		}
	}
	return nil
}
