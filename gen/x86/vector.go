package x86

import (
	"fmt"

	ops "github.com/mmcloughlin/avo/x86"

	"github.com/hinge/hinge/gen/regalloc"
	"github.com/hinge/hinge/gen/vm"
)

// binaryOps holds the operations that map to the same single instruction on both targets.
var binaryOps = map[vm.Op]any{
	vm.OpAdd: ops.VADDPS, vm.OpSub: ops.VSUBPS, vm.OpMul: ops.VMULPS, vm.OpDiv: ops.VDIVPS,
	vm.OpMin: ops.VMINPS, vm.OpMax: ops.VMAXPS, vm.OpAnd: ops.VANDPS, vm.OpXor: ops.VXORPS,
	vm.OpAddI32: ops.VPADDD, vm.OpMinU32: ops.VPMINUD, vm.OpMaxU32: ops.VPMAXUD,
	vm.OpAdd64: ops.VADDPD, vm.OpSub64: ops.VSUBPD, vm.OpMul64: ops.VMULPD,
}

var commutativeOps = []vm.Op{vm.OpAdd, vm.OpMul, vm.OpAnd, vm.OpXor, vm.OpAddI32, vm.OpMinU32, vm.OpMaxU32, vm.OpAdd64, vm.OpMul64}

func (f *function) lowerVector(in vm.Instr) bool {
	if instruction, ok := binaryOps[in.Op]; ok {
		a, b := in.Src[0], in.Src[1]
		if f.isFolded(a) {
			a, b = b, a
		}
		f.appendDef(instruction, b, a, in.Dst)
		return true
	}
	switch in.Op {
	case vm.OpMove:
		f.lowerMove(in.Src[0], in.Dst)
	case vm.OpSplat:
		f.lowerSplat(in.Src[0], in.Dst)
	case vm.OpSqrt:
		f.appendDef(ops.VSQRTPS, in.Src[0], in.Dst)
	case vm.OpShiftLeft:
		f.appendDef(ops.VPSLLD, newImm8(in.Imm), in.Src[0], in.Dst)
	case vm.OpFMA:
		f.lowerFMA(in, ops.VFMADD231PS, ops.VFMADD213PS, ops.VFMADD132PS)
	case vm.OpFNMA:
		f.lowerFMA(in, ops.VFNMADD231PS, ops.VFNMADD213PS, ops.VFNMADD132PS)
	case vm.OpInverseSqrt:
		f.appendDef(ops.VRSQRT14PS, in.Src[0], in.Dst)
	case vm.OpFMA64:
		f.lowerFMA(in, ops.VFMADD231PD, ops.VFMADD213PD, ops.VFMADD132PD)
	case vm.OpWiden:
		f.lowerWiden(in)
	case vm.OpNarrow:
		f.appendDef(map[bool]any{true: ops.VCVTPD2PS, false: ops.VCVTPD2PSY}[f.isAVX512()], in.Src[0], half(in.Dst))
	case vm.OpSwapLanes:
		f.lowerSwapLanes(in)
	case vm.OpTransposeEven:
		f.lowerTranspose(in, 0)
	case vm.OpTransposeOdd:
		f.lowerTranspose(in, 1)
	default:
		return false
	}
	return true
}

// lowerFMA selects the form that overwrites the source allocated to the same register as Dst.
func (f *function) lowerFMA(in vm.Instr, form231, form213, form132 any) {
	a, b, c := in.Src[0], in.Src[1], in.Src[2]
	f.appendStep(regalloc.Node{Def: in.Dst, Uses: f.listRegisters(a, b, c), Prefer: []vm.Reg{c, a, b}}, func() {
		if f.isFolded(a) || f.isSameRegister(b, in.Dst) {
			a, b = b, a
		}
		switch {
		case f.isSameRegister(c, in.Dst):
			f.emitInstruction(form231, b, a, in.Dst)
		case !f.isSameRegister(a, in.Dst):
			f.emitInstruction(ops.VMOVUPS, c, in.Dst)
			f.emitInstruction(form231, b, a, in.Dst)
		case f.isFolded(b):
			f.emitInstruction(form132, b, c, in.Dst)
		default:
			f.emitInstruction(form213, c, b, in.Dst)
		}
	})
}

func (f *function) lowerWiden(in vm.Instr) {
	source := in.Src[0]
	if in.Imm == 1 {
		source = f.newTemp(vm.VecClass)
		if f.isAVX512() {
			f.appendDef(ops.VEXTRACTF32X8, newImm8(1), in.Src[0], half(source))
		} else {
			f.appendDef(ops.VEXTRACTF128, newImm8(1), in.Src[0], half(source))
		}
	}
	f.appendDef(ops.VCVTPS2PD, half(source), in.Dst)
}

// Shuffle immediates for four elements.
const (
	swapNeighbors = 0b10_11_00_01
	swapPairs     = 0b01_00_11_10
)

func (f *function) lowerSwapLanes(in vm.Instr) {
	a := in.Src[0]
	switch {
	case in.Imm == 1:
		f.appendDef(ops.VSHUFPS, newImm8(swapNeighbors), a, a, in.Dst)
	case in.Imm == 2:
		f.appendDef(ops.VSHUFPS, newImm8(swapPairs), a, a, in.Dst)
	case !f.isAVX512():
		f.appendDef(ops.VPERM2F128, newImm8(1), a, a, in.Dst)
	case in.Imm == 4:
		f.appendDef(ops.VSHUFF32X4, newImm8(swapNeighbors), a, a, in.Dst)
	default:
		f.appendDef(ops.VSHUFF32X4, newImm8(swapPairs), a, a, in.Dst)
	}
}

func (f *function) lowerTranspose(in vm.Instr, odd int) {
	a, b, distance := in.Src[0], in.Src[1], int(in.Imm)
	t := f.newTemp(vm.VecClass)
	switch {
	case distance == 2:
		f.appendDef([]any{ops.VUNPCKLPD, ops.VUNPCKHPD}[odd], b, a, in.Dst)
	case distance == 8:
		f.appendDef(ops.VSHUFF32X4, newImm8([]int64{0b01_00_01_00, 0b11_10_11_10}[odd]), b, a, in.Dst)
	case f.isAVX512():
		permutation := f.defineTable(fmt.Sprintf("transpose%d_%d", distance, odd), f.target.Lanes, func(i int) uint32 {
			lane := i&^distance + odd*distance
			if i&distance != 0 {
				lane += f.target.Lanes // selects from b
			}
			return uint32(lane)
		})
		f.appendDef(ops.VMOVUPS, permutation, t)
		f.appendUpdate(ops.VPERMI2PS, b, a, t)
		f.lowerMove(t, in.Dst)
	case distance == 4:
		f.appendDef(ops.VPERM2F128, newImm8([]int64{0x20, 0x31}[odd]), b, a, in.Dst)
	case odd == 0:
		f.appendDef(ops.VMOVSLDUP, b, t)
		f.appendDef(ops.VBLENDPS, newImm8(0b10101010), t, a, in.Dst)
	default:
		f.appendDef(ops.VMOVSHDUP, a, t)
		f.appendDef(ops.VBLENDPS, newImm8(0b10101010), b, t, in.Dst)
	}
}

func (f *function) lowerMask(in vm.Instr) bool {
	const equalQuiet, lessQuiet = 0x00, 0x11
	switch {
	case in.Op == vm.OpLess:
		f.appendDef(ops.VCMPPS, newImm8(lessQuiet), in.Src[1], in.Src[0], in.Dst)
	case in.Op == vm.OpEqual:
		f.appendDef(ops.VCMPPS, newImm8(equalQuiet), in.Src[1], in.Src[0], in.Dst)
	case in.Op == vm.OpLessI32:
		f.appendDef(ops.VPCMPGTD, in.Src[0], in.Src[1], in.Dst)
	case in.Op == vm.OpSelect && f.isAVX512():
		f.appendDef(ops.VBLENDMPS, in.Src[1], in.Src[2], in.Src[0], in.Dst)
	case in.Op == vm.OpSelect:
		f.appendDef(ops.VBLENDVPS, in.Src[0], in.Src[1], in.Src[2], in.Dst)
	case in.Op == vm.OpSelectOrZero && f.isAVX512():
		f.appendDef(ops.VMOVUPS_Z, in.Src[1], in.Src[0], in.Dst)
	case in.Op == vm.OpSelectOrZero:
		f.appendDef(ops.VANDPS, in.Src[1], in.Src[0], in.Dst)
	case in.Op == vm.OpMaskBits && f.isAVX512():
		f.appendDef(ops.KMOVW, in.Src[0], dword(in.Dst))
	case in.Op == vm.OpMaskBits:
		f.appendDef(ops.VMOVMSKPS, in.Src[0], dword(in.Dst))
	default:
		return false
	}
	return true
}
