package x86

import (
	"testing"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/reg"
	ops "github.com/mmcloughlin/avo/x86"

	"github.com/hinge/hinge/gen/vm"
)

func TestUnsupportedInstructionsAreRejected(t *testing.T) {
	mustBuild := func(in *ir.Instruction, err error) *ir.Instruction {
		if err != nil {
			t.Fatal(err)
		}
		return in
	}
	for _, c := range []struct {
		name         string
		instruction  *ir.Instruction
		avx2, avx512 bool
	}{
		{"Y15", mustBuild(ops.VADDPS(reg.Y0, reg.Y1, reg.Y15)), true, true},
		{"Y16", mustBuild(ops.VADDPS(reg.Y0, reg.Y1, reg.Y16)), false, true},
		{"X16 as a source", mustBuild(ops.VBROADCASTSS(reg.X16, reg.Y0)), false, true},
		{"a mask register", mustBuild(ops.VADDPS(reg.Y0, reg.Y1, reg.K1, reg.Y2)), false, true},
		{"an unsupported extension", mustBuild(ops.VPERMB(reg.Z0, reg.Z1, reg.Z2)), false, false},
	} {
		fn := ir.NewFunction(c.name)
		fn.AddInstruction(c.instruction)
		for target, expected := range map[vm.Target]bool{AVX2: c.avx2, AVX512: c.avx512} {
			if err := checkTargetSupport(target, fn); (err == nil) != expected {
				t.Errorf("%s on %s: got %v, expected accepted = %v", c.name, target.Name, err, expected)
			}
		}
	}
}
