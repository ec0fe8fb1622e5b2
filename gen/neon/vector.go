package neon

import (
	"slices"

	"github.com/hinge/hinge/gen/vm"
)

func (f *function) lowerVector(in vm.Instr) bool {
	if f.lowerByTable(in) {
		return true
	}
	switch in.Op {
	case vm.OpConst:
		bits := uint32(in.Imm)
		f.loadConstant(constant{bits, bits, bits, bits}, in.Dst)
	case vm.OpIota:
		f.loadConstant(laneIndices, in.Dst)
	case vm.OpMove:
		f.appendDef(moveVector, in.Src[0], in.Dst)
	case vm.OpShiftLeft:
		f.appendDef(native("VSHL $%d, V%d.S4, V%d.S4"), in.Imm, in.Src[0], in.Dst)
	case vm.OpShiftRight:
		f.appendDef(native("VUSHR $%d, V%d.S4, V%d.S4"), in.Imm, in.Src[0], in.Dst)
	case vm.OpDotInt16:
		low, high := f.program.NewReg(vm.VecClass), f.program.NewReg(vm.VecClass)
		f.appendDef(native("VSMULL V%d.H4, V%d.H4, V%d.S4"), in.Src[1], in.Src[0], low)
		f.appendDef(native("VSMULL2 V%d.H8, V%d.H8, V%d.S4"), in.Src[1], in.Src[0], high)
		f.appendDef(native("VADDP V%d.S4, V%d.S4, V%d.S4"), high, low, low)
		f.appendDef(directOps[vm.OpAddI32], low, in.Src[2], in.Dst)
	case vm.OpSelect:
		f.appendDestructive(native("VBIT V%d.B16, V%d.B16, V%d.B16"), in.Src[0], in.Src[1], in.Src[2], in.Dst)
	case vm.OpTail:
		f.lowerTailMask(in)
	case vm.OpMaskBits:
		t := f.program.NewReg(vm.VecClass)
		f.loadConstant(laneBits, t)
		f.appendDef(and, in.Src[0], t, t)
		f.appendDef(native("VADDV V%d.S4, V%d"), t, t)
		f.appendDef(native("VMOV V%d.S[0], R%d"), t, in.Dst)
	default:
		return false
	}
	return true
}

func (f *function) lowerByTable(in vm.Instr) bool {
	src := slices.Clone(in.Src)
	instruction := directOps[in.Op]
	switch {
	case slices.ContainsFunc(src, func(r vm.Reg) bool { return f.scalarOperands[r] }):
		instruction = byElementOps[in.Op]
		if f.scalarOperands[src[0]] {
			src[0], src[1] = src[1], src[0]
		}
	case swappedOps[in.Op] != nil:
		instruction = swappedOps[in.Op]
		slices.Reverse(src)
	case accumulatingOps[in.Op] != nil:
		instruction = accumulatingOps[in.Op]
	case instruction == nil:
		instruction = variantOps[variant{in.Op, in.Imm}]
	}
	switch {
	case instruction == nil:
		return false
	case len(src) == 1:
		f.appendDef(instruction, src[0], in.Dst)
	case len(src) == 2:
		f.appendDef(instruction, src[1], src[0], in.Dst)
	default:
		f.appendDestructive(instruction, src[1], src[0], src[2], in.Dst)
	}
	return true
}

// lowerTailMask computes the mask only if an operation needs it: tail loads and stores use the count instead.
func (f *function) lowerTailMask(in vm.Instr) {
	needed := slices.ContainsFunc(f.program.Code, func(user vm.Instr) bool {
		return user.Op != vm.OpLoadTail && user.Op != vm.OpStoreTail && slices.Contains(user.Src, in.Dst)
	})
	if !needed {
		return
	}
	count, lanes := f.program.NewReg(vm.VecClass), f.program.NewReg(vm.VecClass)
	f.appendDef(splat, in.Src[0], count)
	f.loadConstant(laneIndices, lanes)
	f.appendDef(greaterI32, lanes, count, in.Dst)
}

// findScalarOperands returns the broadcasts that are used only as one factor of a product. By-element instructions read them
// from lane 0, which avoids a VDUP that would use a multiplication's issue slot.
func findScalarOperands(code []vm.Instr) map[vm.Reg]bool {
	scalarOperands := map[vm.Reg]bool{}
	for _, in := range code {
		if in.Op == vm.OpBroadcast {
			scalarOperands[in.Dst] = true
		}
	}
	for _, in := range code {
		if in.Op != vm.OpBroadcast {
			delete(scalarOperands, in.Dst)
		}
		for position, r := range in.Src {
			isFactor := byElementOps[in.Op] != nil && position < 2
			if !isFactor || scalarOperands[in.Src[1-position]] {
				delete(scalarOperands, r)
			}
		}
	}
	return scalarOperands
}
