//go:build unix

package hinge_test

import (
	"os"
	"runtime/debug"
	"slices"
	"testing"
	"unsafe"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/guard"
	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/kernels"
)

func TestLiftedWorkspaceIsReusableAfterMemoryFault(t *testing.T) {
	if os.Getenv("HINGE_GUARD_ALLOW_READS") != "" {
		t.Skip("the guard page is readable")
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	batch, expected, actual := generateBatch(1, illconditioned.Kinds[0], 20, 8, 3, byLabels), kernels.NewMatrix(20, 8), kernels.NewMatrix(20, 8)
	truncated := batch.Z // the last row is on a guard page
	truncated.Data = unsafe.Slice(&guard.Copy(t, guard.After, batch.Z.Data[:19*8])[0], 20*8)
	l, opts := hinge.Lifted{Margin: 1}, hinge.LiftedOptions{Workspace: new(hinge.LiftedWorkspace)}
	if _, err := l.Evaluate(t.Context(), expected, batch, opts); err != nil {
		t.Fatal(err)
	}
	for name, call := range map[string][2]kernels.Matrix{"rows": {actual, truncated}, "gradient": {truncated, batch.Z}} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("no fault in the %s", name)
				}
			}()
			_, _ = l.Evaluate(t.Context(), call[0], hinge.Batch{Z: call[1], Labels: batch.Labels}, opts)
		}()
		if _, err := l.Evaluate(t.Context(), actual, batch, opts); err != nil || !slices.Equal(actual.Data, expected.Data) {
			t.Errorf("after a fault in the %s, the gradient differs or the error is not nil: %v", name, err)
		}
	}
}
