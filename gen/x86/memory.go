package x86

import (
	"github.com/mmcloughlin/avo/operand"
	ops "github.com/mmcloughlin/avo/x86"

	"github.com/hinge/hinge/gen/regalloc"
	"github.com/hinge/hinge/gen/vm"
)

func (f *function) lowerMemory(in vm.Instr) bool {
	storeBytes := map[int]any{4: ops.VMOVSS, 8: ops.VMOVSD, 16: ops.VMOVUPS}
	switch in.Op {
	case vm.OpVecArg:
		f.appendDef(map[int]any{4: ops.VBROADCASTSS, 8: ops.VBROADCASTSD}[in.Slot.Size], in.Slot, in.Dst)
	case vm.OpVecResult:
		f.appendUse(storeBytes[in.Slot.Size], xmm(in.Src[0]), in.Slot)
	case vm.OpConst:
		if in.Imm != 0 {
			f.appendDef(ops.VMOVUPS, f.defineConstant(uint32(in.Imm)), in.Dst)
			break
		}
		f.appendStep(regalloc.Node{Def: in.Dst}, func() { f.emitInstruction(ops.VXORPS, in.Dst, in.Dst, in.Dst) })
	case vm.OpIota:
		f.appendDef(ops.VMOVUPS, f.defineLaneIndices(), in.Dst)
	case vm.OpLoad:
		f.appendDef(ops.VMOVUPS, in.Addr, in.Dst)
	case vm.OpBroadcast:
		f.appendDef(ops.VBROADCASTSS, in.Addr, in.Dst)
	case vm.OpBroadcastPair:
		f.appendDef(ops.VBROADCASTSD, in.Addr, in.Dst)
	case vm.OpLoadWide:
		f.appendDef(ops.VCVTPS2PD, in.Addr, in.Dst)
	case vm.OpLoadFloat16:
		f.appendDef(ops.VCVTPH2PS, in.Addr, in.Dst)
	case vm.OpLoadUint16:
		f.appendDef(ops.VPMOVZXWD, in.Addr, in.Dst)
	case vm.OpStoreFloat16:
		const toNearestEven = 0
		f.appendUse(ops.VCVTPS2PH, newImm8(toNearestEven), in.Src[0], in.Addr)
	case vm.OpStore:
		f.appendUse(ops.VMOVUPS, in.Src[0], in.Addr)
	case vm.OpStoreFirst:
		f.appendUse(storeBytes[4*int(in.Imm)], xmm(in.Src[0]), in.Addr)
	case vm.OpPrefetch:
		f.appendUse(ops.PREFETCHT0, in.Addr)
	case vm.OpTail:
		count := f.newTemp(vm.VecClass)
		f.lowerSplat(in.Src[0], count)
		f.appendDef(ops.VPCMPGTD, f.defineLaneIndices(), count, in.Dst)
	case vm.OpLoadTail:
		if f.isHalfVector(in.Src[1]) {
			f.appendDef(ops.VMOVUPS, in.Addr, half(in.Dst))
		} else if f.isAVX512() {
			f.appendDef(ops.VMOVUPS_Z, in.Addr, in.Src[0], in.Dst)
		} else {
			f.appendDef(ops.VMASKMOVPS, in.Addr, in.Src[0], in.Dst)
		}
	case vm.OpStoreTail:
		if f.isHalfVector(in.Src[1]) {
			f.appendUse(ops.VMOVUPS, half(in.Src[2]), in.Addr)
		} else if f.isAVX512() {
			f.appendUse(ops.VMOVUPS, in.Src[2], in.Src[0], in.Addr)
		} else {
			f.appendUse(ops.VMASKMOVPS, in.Src[2], in.Src[0], in.Addr)
		}
	default:
		return false
	}
	return true
}

// isHalfVector reports whether a tail's count is the constant Lanes/2. Such a tail needs no mask, which avoids a stall:
// a masked access waits for any recent store that overlaps the full vector.
func (f *function) isHalfVector(count vm.Reg) bool {
	for _, in := range f.program.Code {
		if in.Dst == count && (in.Op != vm.OpIntConst || int(in.Imm) != f.target.Lanes/2) {
			return false
		}
	}
	return true
}

func (f *function) lowerSplat(n, dst vm.Reg) {
	if f.isAVX512() {
		f.appendDef(ops.VPBROADCASTD, dword(n), dst)
		return
	}
	f.appendDef(ops.VMOVD, dword(n), xmm(dst))
	f.appendDef(ops.VPBROADCASTD, xmm(dst), dst)
}

func newImm8(n int64) operand.Op { return operand.U8(n) }
