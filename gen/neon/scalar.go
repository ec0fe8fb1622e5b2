package neon

import (
	"math/bits"

	"github.com/hinge/hinge/gen/regalloc"
	"github.com/hinge/hinge/gen/vm"
)

var jumps = map[vm.Op]native{
	vm.OpJump: "B %s", vm.OpJumpLess: "BLT %s", vm.OpJumpGreaterEqual: "BGE %s", vm.OpJumpEqual: "BEQ %s", vm.OpJumpNotEqual: "BNE %s",
}

const (
	addRegister native = "ADD R%d, R%d, R%d"
	addConstant native = "ADD $%d, R%d, R%d"
	compare     native = "CMP R%d, R%d"
)

func (f *function) lowerControl(in vm.Instr) bool {
	if in.Op == vm.OpLoopHead {
		f.appendUse(native("PCALIGN $16"))
	}
	if in.Op == vm.OpLabel || in.Op == vm.OpLoopHead {
		f.appendLine(regalloc.Node{Label: in.Label}, nil)
		return true
	}
	jump, ok := jumps[in.Op]
	if !ok {
		return false
	}
	switch len(in.Src) {
	case 1:
		f.appendUse(native("CMP $%d, R%d"), in.Imm, in.Src[0])
	case 2:
		f.appendUse(compare, in.Src[1], in.Src[0])
	}
	f.appendLine(regalloc.Node{Target: in.Label, Unconditional: in.Op == vm.OpJump}, jump, in.Label)
	return true
}

func (f *function) lowerInteger(in vm.Instr) bool {
	switch in.Op {
	case vm.OpIntArg:
		f.appendDef(loadInteger[in.Slot.Size], in.Slot, in.Dst)
	case vm.OpIntResult:
		f.appendUse(native("MOVD R%d, %s"), in.Src[0], in.Slot)
	case vm.OpIntLoad:
		f.appendDef(loadInteger[int(in.Imm)], f.legalizeAddress(in.Addr, int(in.Imm)), in.Dst)
	case vm.OpIntStore16:
		f.appendUse(native("MOVH R%d, %s"), in.Src[0], f.legalizeAddress(in.Addr, 2))
	case vm.OpIntStore32:
		f.appendUse(native("MOVW R%d, %s"), in.Src[0], f.legalizeAddress(in.Addr, 4))
	case vm.OpIntConst:
		f.appendDef(native("MOVD $%d, R%d"), in.Imm, in.Dst)
	case vm.OpIntMove:
		f.appendDef(moveInteger, in.Src[0], in.Dst)
	case vm.OpIntAdd:
		if len(in.Src) == 2 {
			f.appendDef(addRegister, in.Src[1], in.Src[0], in.Dst)
		} else {
			f.appendDef(addConstant, in.Imm, in.Src[0], in.Dst)
		}
	case vm.OpIntIndex:
		f.appendDef(native("ADD R%d<<%d, R%d, R%d"), in.Src[1], bits.TrailingZeros64(uint64(in.Imm)), in.Src[0], in.Dst)
	case vm.OpIntSub:
		f.appendDef(native("SUB R%d, R%d, R%d"), in.Src[1], in.Src[0], in.Dst)
	case vm.OpIntMul:
		f.appendDef(native("MUL R%d, R%d, R%d"), in.Src[1], in.Src[0], in.Dst)
	case vm.OpIntMin:
		f.appendUse(compare, in.Src[1], in.Src[0])
		f.appendDef(native("CSEL LT, R%d, R%d, R%d"), in.Src[0], in.Src[1], in.Dst)
	case vm.OpIntAnd:
		f.appendDef(native("AND $%d, R%d, R%d"), in.Imm, in.Src[0], in.Dst)
	case vm.OpIntTrailingZeros:
		f.appendDef(native("RBIT R%d, R%d"), in.Src[0], in.Dst)
		f.appendDef(native("CLZ R%d, R%d"), in.Dst, in.Dst)
	case vm.OpIntClearLowestBit:
		decremented := f.program.NewReg(vm.IntClass)
		f.appendDef(addConstant, int64(-1), in.Src[0], decremented)
		f.appendDef(native("AND R%d, R%d, R%d"), decremented, in.Src[0], in.Dst)
	case vm.OpIntShift:
		if in.Imm >= 0 {
			f.appendDef(native("LSL $%d, R%d, R%d"), in.Imm, in.Src[0], in.Dst)
		} else {
			f.appendDef(native("ASR $%d, R%d, R%d"), -in.Imm, in.Src[0], in.Dst)
		}
	default:
		return false
	}
	return true
}
