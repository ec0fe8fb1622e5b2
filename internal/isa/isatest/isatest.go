// Package isatest runs tests on every ISA.
package isatest

import (
	"os"
	"testing"

	"github.com/hinge/hinge/internal/isa"
)

// isSelected reports whether tests run on target. Setting HINGE_ISA restricts them to the ISA that was selected
// at start-up, so that an emulator skips the ISAs that are tested natively.
func isSelected(target isa.ISA) bool { return !isRestricted || target == startupISA }

var (
	isRestricted = os.Getenv("HINGE_ISA") != ""
	startupISA   = isa.Active
)

// Each runs f as a subtest on every ISA, and skips those that the host does not support.
// It changes isa.Active for the whole process, so no test may run in parallel with it.
func Each(t *testing.T, f func(t *testing.T)) {
	t.Helper()
	for _, target := range isa.All {
		t.Run(target.String(), func(t *testing.T) {
			if !target.Supported() {
				t.Skipf("this processor or build does not support %s", target)
			}
			if !isSelected(target) {
				t.Skipf("HINGE_ISA restricts the tests to %s", startupISA)
			}
			defer SetActive(target)()
			f(t)
		})
	}
}

// ForEachSupported is Each without subtests, for fuzz targets: it calls f on each ISA that the host supports.
func ForEachSupported(f func(target isa.ISA)) {
	defer SetActive(isa.Active)()
	for _, target := range isa.All {
		if target.Supported() && isSelected(target) {
			isa.Active = target
			f(target)
		}
	}
}

// SetActive sets isa.Active to target, which must be supported, and returns a function that restores it.
func SetActive(target isa.ISA) (restore func()) {
	previous := isa.Active
	isa.Active = target
	return func() { isa.Active = previous }
}

// ForEachTileKind calls f twice: with the direct-difference tile preferred, and with the dot-product tile preferred.
func ForEachTileKind(f func()) {
	defer func(original bool) { isa.HasSeparateAddPipes = original }(isa.HasSeparateAddPipes)
	for _, isa.HasSeparateAddPipes = range []bool{true, false} {
		f()
	}
}
