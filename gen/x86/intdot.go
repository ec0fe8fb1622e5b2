package x86

import (
	ops "github.com/mmcloughlin/avo/x86"

	"github.com/hinge/hinge/gen/vm"
)

// lowerAccumulate lowers an instruction that adds to its destination.
func (f *function) lowerAccumulate(instruction any, in vm.Instr) {
	sum := f.newTemp(vm.VecClass)
	f.lowerMove(in.Src[2], sum)
	f.appendUpdate(instruction, in.Src[1], in.Src[0], sum)
	f.lowerMove(sum, in.Dst)
}

func (f *function) lowerIntDot(in vm.Instr) bool {
	switch in.Op {
	case vm.OpDotInt8:
		f.lowerAccumulate(ops.VPDPBUSD, in)
	case vm.OpDotInt16:
		if f.isAVX512() {
			f.lowerAccumulate(ops.VPDPWSSD, in)
			break
		}
		products := f.newTemp(vm.VecClass)
		f.appendDef(ops.VPMADDWD, in.Src[1], in.Src[0], products)
		f.appendDef(ops.VPADDD, products, in.Src[2], in.Dst)
	case vm.OpDotInt8Pairs:
		pairs := f.newTemp(vm.VecClass)
		f.appendDef(ops.VPMADDUBSW, in.Src[1], in.Src[0], pairs)
		f.appendDef(ops.VPADDW, pairs, in.Src[2], in.Dst)
	case vm.OpMulInt8Pairs:
		f.appendDef(ops.VPMADDUBSW, in.Src[1], in.Src[0], in.Dst)
	case vm.OpShiftRight:
		f.appendDef(ops.VPSRLD, newImm8(in.Imm), in.Src[0], in.Dst)
	case vm.OpAddInt16Pairs:
		f.appendDef(ops.VPMADDWD, f.defineConstant(0x0001_0001), in.Src[0], in.Dst)
	case vm.OpIntToFloat:
		f.appendDef(ops.VCVTDQ2PS, in.Src[0], in.Dst)
	default:
		return false
	}
	return true
}
