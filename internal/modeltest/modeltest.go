// Package modeltest holds the checks that every model's tests share.
package modeltest

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"testing"

	"github.com/hinge/hinge/internal/guard"
)

// GetDataPath returns a path within the directory of public data sets, and skips the test without it or under -short.
func GetDataPath(tb testing.TB, name string) string {
	tb.Helper()
	directory := os.Getenv("HINGE_DATA")
	if directory == "" || testing.Short() {
		tb.Skip("needs HINGE_DATA, and no -short")
	}
	return filepath.Join(directory, name)
}

// Must returns a function that fails the test on an error: Must[T](t)(f()).
func Must[T any](tb testing.TB) func(T, error) T {
	return func(value T, err error) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

// modelFile is *modelfile.File, which this package cannot import.
type modelFile interface {
	Kind() string
	Bytes() ([]byte, error)
}

// LoadSavedModel opens testdata/saved.hinge. It checks that the model saves to the same bytes, and that an empty file
// of its kind is rejected. parseFile and newFile are modelfile.Parse and modelfile.New.
func LoadSavedModel[File modelFile, Model interface{ File() File }](
	t *testing.T, parseFile func([]byte) (File, error), newFile func(kind string) File, fromFile func(File) (Model, error),
) Model {
	t.Helper()
	data := Must[[]byte](t)(os.ReadFile("testdata/saved.hinge"))
	file := Must[File](t)(parseFile(data))
	model := Must[Model](t)(fromFile(file))
	if !bytes.Equal(Must[[]byte](t)(model.File().Bytes()), Must[[]byte](t)(file.Bytes())) {
		t.Error("the model saves to different bytes than it was loaded from")
	}
	if _, err := fromFile(newFile(file.Kind())); err == nil {
		t.Error("an empty file was accepted as a model")
	}
	return model
}

// CheckConcurrentPrediction checks that a predictor gives its single-threaded answers on 32 goroutines, and allocates nothing once warm.
// newPredictor returns a function with its own buffers, which returns a pointer to its answer for case i.
func CheckConcurrentPrediction[Answer any](t *testing.T, caseCount int, newPredictor func() func(i int) (*Answer, error)) {
	t.Helper()
	expected := make([]*Answer, caseCount)
	for i := range expected {
		expected[i] = Must[*Answer](t)(newPredictor()(i))
	}
	var group sync.WaitGroup
	for range 32 {
		group.Go(func() {
			predict := newPredictor()
			for i := range expected {
				if actual, err := predict(i); err != nil || !reflect.DeepEqual(actual, expected[i]) {
					t.Errorf("case %d: got %v and error %v, expected %v", i, actual, err, expected[i])
				}
			}
		})
	}
	group.Wait()

	if guard.Race {
		return // the race detector empties pools at random
	}
	predict := newPredictor()
	if allocations := testing.AllocsPerRun(3, func() {
		for i := range caseCount {
			_, _ = predict(i) // checked above
		}
	}); allocations > 0 {
		t.Errorf("%v allocations for %d predictions", allocations, caseCount)
	}
}
