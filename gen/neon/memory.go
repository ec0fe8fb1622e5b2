package neon

import (
	"fmt"

	"github.com/hinge/hinge/gen/regalloc"
	"github.com/hinge/hinge/gen/vm"
)

func (f *function) lowerMemory(in vm.Instr) bool {
	switch in.Op {
	case vm.OpVecArg:
		f.appendDef(loadVector[in.Slot.Size], in.Slot, in.Dst)
		f.appendDef(duplicateFirstLane[in.Slot.Size], in.Dst, in.Dst)
	case vm.OpVecResult:
		f.appendUse(storeVector[in.Slot.Size], in.Src[0], in.Slot)
	case vm.OpLoad:
		f.lowerLoad(in, vectorBytes)
	case vm.OpBroadcast:
		f.lowerLoad(in, 4)
		if !f.scalarOperands[in.Dst] {
			f.appendDef(duplicateFirstLane[4], in.Dst, in.Dst)
		}
	case vm.OpBroadcastPair:
		f.lowerLoad(in, 8)
		f.appendDef(duplicateFirstLane[8], in.Dst, in.Dst)
	case vm.OpLoadWide:
		f.lowerLoad(in, 8)
		f.appendDef(widenLow, in.Dst, in.Dst)
	case vm.OpLoadFloat16:
		f.lowerLoad(in, 8)
		f.appendDef(widenFloat16, in.Dst, in.Dst)
	case vm.OpLoadUint16:
		f.lowerLoad(in, 8)
		f.appendDef(native("VUXTL V%d.H4, V%d.S4"), in.Dst, in.Dst)
	case vm.OpStoreFloat16:
		halves := f.program.NewReg(vm.VecClass)
		f.appendDef(narrowFloat16, in.Src[0], halves)
		f.appendUse(storeVector[8], halves, f.legalizeAddress(in.Addr, 8))
	case vm.OpStore:
		f.lowerStore(in, vectorBytes)
	case vm.OpStoreFirst:
		f.lowerStore(in, 4*int(in.Imm))
	case vm.OpLoadTail:
		f.appendDef(zero, in.Dst)
		f.forEachTailLane(in, func(lane int, cursor vm.Reg) {
			node := regalloc.Node{Def: in.Dst, Uses: listRegisters(cursor, in.Dst)}
			f.appendLine(node, native("VLD1.P 4(R%d), V%d.S[%d]"), cursor, in.Dst, lane)
		})
	case vm.OpStoreTail:
		f.forEachTailLane(in, func(lane int, cursor vm.Reg) {
			f.appendUse(native("VST1.P V%d.S[%d], 4(R%d)"), in.Src[2], lane, cursor)
		})
	case vm.OpPrefetch:
		f.appendUse(native("PRFM (R%d), PLDL1KEEP"), f.materializeAddress(in.Addr))
	default:
		return false
	}
	return true
}

func (f *function) lowerLoad(in vm.Instr, size int) {
	f.appendDef(loadVector[size], f.legalizeAddress(in.Addr, size), in.Dst)
}

func (f *function) lowerStore(in vm.Instr, size int) {
	f.appendUse(storeVector[size], in.Src[0], f.legalizeAddress(in.Addr, size))
}

// legalizeAddress returns a form of addr that an access of size bytes can encode: an index cannot be combined with
// an offset, and Go's assembler has no indexed access to a full vector.
func (f *function) legalizeAddress(addr vm.Addr, size int) vm.Addr {
	if addr.Index == (vm.Reg{}) || addr.Offset == 0 && size < vectorBytes {
		return addr
	}
	return vm.Addr{Base: f.materializeAddress(vm.Addr{Base: addr.Base, Index: addr.Index}), Offset: addr.Offset}
}

// materializeAddress returns a new register that holds addr.
func (f *function) materializeAddress(addr vm.Addr) vm.Reg {
	p := f.program.NewReg(vm.IntClass)
	if addr.Index == (vm.Reg{}) {
		f.appendDef(addConstant, addr.Offset, addr.Base, p)
		return p
	}
	f.appendDef(addRegister, addr.Index, addr.Base, p)
	if addr.Offset != 0 {
		f.appendDef(addConstant, addr.Offset, p, p)
	}
	return p
}

// forEachTailLane emulates a masked access, which NEON lacks, one lane at a time. access must advance cursor.
func (f *function) forEachTailLane(in vm.Instr, access func(lane int, cursor vm.Reg)) {
	f.labelCount++
	done := fmt.Sprintf("tail%d", f.labelCount)
	cursor, count := f.materializeAddress(in.Addr), in.Src[1]
	for lane := range NEON.Lanes {
		f.lowerControl(vm.Instr{Op: vm.OpJumpEqual, Src: []vm.Reg{count}, Imm: int64(lane), Label: done})
		access(lane, cursor)
	}
	f.lowerControl(vm.Instr{Op: vm.OpLabel, Label: done})
}
