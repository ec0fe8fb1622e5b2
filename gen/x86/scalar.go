package x86

import (
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	ops "github.com/mmcloughlin/avo/x86"

	"github.com/hinge/hinge/gen/regalloc"
	"github.com/hinge/hinge/gen/vm"
)

var jumps = map[vm.Op]any{
	vm.OpJump: ops.JMP, vm.OpJumpLess: ops.JLT, vm.OpJumpGreaterEqual: ops.JGE, vm.OpJumpEqual: ops.JEQ, vm.OpJumpNotEqual: ops.JNE,
}

func (f *function) lowerControl(in vm.Instr) bool {
	if in.Op == vm.OpLabel || in.Op == vm.OpLoopHead {
		f.appendStep(regalloc.Node{Label: in.Label}, func() {
			if in.Op == vm.OpLoopHead {
				f.ctx.Instruction(&ir.Instruction{Opcode: "PCALIGN", Operands: []operand.Op{operand.U8(16)}})
			}
			f.ctx.Label(in.Label)
		})
		return true
	}
	jump, ok := jumps[in.Op]
	if !ok {
		return false
	}
	switch len(in.Src) {
	case 1:
		f.appendUse(ops.CMPQ, in.Src[0], operand.I32(in.Imm))
	case 2:
		f.appendUse(ops.CMPQ, in.Src[0], in.Src[1])
	}
	f.appendStep(regalloc.Node{Target: in.Label, Unconditional: in.Op == vm.OpJump}, func() { f.emitInstruction(jump, operand.LabelRef(in.Label)) })
	return true
}

func (f *function) lowerInteger(in vm.Instr) bool {
	loads := map[int]any{1: ops.MOVBQZX, 4: ops.MOVLQSX, 8: ops.MOVQ}
	switch in.Op {
	case vm.OpIntArg:
		f.appendDef(loads[in.Slot.Size], in.Slot, in.Dst)
	case vm.OpIntResult:
		f.appendUse(ops.MOVQ, in.Src[0], in.Slot)
	case vm.OpIntLoad:
		f.appendDef(loads[int(in.Imm)], in.Addr, in.Dst)
	case vm.OpIntStore16:
		f.appendUse(ops.MOVW, word(in.Src[0]), in.Addr)
	case vm.OpIntStore32:
		f.appendUse(ops.MOVL, dword(in.Src[0]), in.Addr)
	case vm.OpIntConst:
		f.appendDef(ops.MOVQ, operand.I32(in.Imm), in.Dst)
	case vm.OpIntMove:
		f.lowerMove(in.Src[0], in.Dst)
	case vm.OpIntAdd:
		sum := vm.Addr{Base: in.Src[0], Offset: int(in.Imm)}
		if len(in.Src) == 2 {
			sum.Index = in.Src[1]
		}
		f.appendDef(ops.LEAQ, sum, in.Dst)
	case vm.OpIntIndex:
		f.appendDef(ops.LEAQ, scaled{vm.Addr{Base: in.Src[0], Index: in.Src[1]}, int(in.Imm)}, in.Dst)
	case vm.OpIntSub:
		f.lowerTwoOperand(in, ops.SUBQ, in.Src[1])
	case vm.OpIntMul:
		f.lowerTwoOperand(in, ops.IMULQ, in.Src[1])
	case vm.OpIntMin:
		f.appendUse(ops.CMPQ, in.Src[0], in.Src[1])
		f.lowerTwoOperand(in, ops.CMOVQGT, in.Src[1])
	case vm.OpIntAnd:
		f.lowerTwoOperand(in, ops.ANDQ, operand.I32(in.Imm))
	case vm.OpIntTrailingZeros:
		f.appendDef(ops.TZCNTQ, in.Src[0], in.Dst)
	case vm.OpIntClearLowestBit:
		decremented := f.newTemp(vm.IntClass)
		f.appendDef(ops.LEAQ, vm.Addr{Base: in.Src[0], Offset: -1}, decremented)
		f.lowerTwoOperand(in, ops.ANDQ, decremented)
	case vm.OpIntShift:
		if in.Imm >= 0 {
			f.lowerTwoOperand(in, ops.SHLQ, operand.U8(in.Imm))
		} else {
			f.lowerTwoOperand(in, ops.SARQ, operand.U8(-in.Imm))
		}
	default:
		return false
	}
	return true
}

// lowerTwoOperand lowers a destructive two-operand instruction through a temporary, since Dst may be the second source.
// Register allocation eliminates the redundant moves.
func (f *function) lowerTwoOperand(in vm.Instr, instruction, second any) {
	t := f.newTemp(vm.IntClass)
	f.lowerMove(in.Src[0], t)
	f.appendUpdate(instruction, second, t)
	f.lowerMove(t, in.Dst)
}

func (f *function) lowerMove(from, to vm.Reg) {
	uses := f.listRegisters(from)
	f.appendStep(regalloc.Node{Def: f.mapRegisterClass(to), Uses: uses, Prefer: uses}, func() {
		switch {
		case f.isSameRegister(from, to):
		case to.Class == vm.IntClass:
			f.emitInstruction(ops.MOVQ, from, to)
		default:
			f.emitInstruction(ops.VMOVUPS, from, to)
		}
	})
}
