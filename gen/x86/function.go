package x86

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
	ops "github.com/mmcloughlin/avo/x86"

	"github.com/hinge/hinge/gen/regalloc"
	"github.com/hinge/hinge/gen/vm"
)

// BP is reserved as the frame pointer for profilers, and dynamic linking clobbers R15 at each use of a table.
var integerRegisters = []reg.GPPhysical{
	reg.RAX, reg.RCX, reg.RDX, reg.RBX, reg.RSI, reg.RDI, reg.R8, reg.R9, reg.R10, reg.R11, reg.R12, reg.R13, reg.R14,
}

// function lowers one program in two stages: it appends steps over virtual registers, and emits them after
// register allocation.
type function struct {
	target  vm.Target
	program *vm.Program
	ctx     *build.Context
	tables  tables

	inMemory map[vm.Reg]any // values that are folded into their only use as a memory operand
	nodes    []regalloc.Node
	steps    []func()
	assigned map[vm.Reg]int
}

// An argument of a step is a vm.Reg, a vm.Addr, an Avo operand, or one of these narrower views.
type (
	xmm   vm.Reg // the low 128 bits
	half  vm.Reg // the low half
	dword vm.Reg // the low 32 bits of an integer
	word  vm.Reg // the low 16 bits
	// scaled is the address base + index·scale + offset.
	scaled struct {
		vm.Addr
		scale int
	}
)

func (f *function) isAVX512() bool { return f.target == AVX512 }

func (f *function) compileProgram() error {
	restore := func() {}
	if f.program.FlushDenormals {
		restore = f.flushDenormals()
	}
	f.foldLoads()
	for _, in := range f.program.Code {
		if _, folded := f.inMemory[in.Dst]; folded {
			continue
		}
		if !f.lowerControl(in) && !f.lowerInteger(in) && !f.lowerMemory(in) && !f.lowerVector(in) && !f.lowerMask(in) && !f.lowerIntDot(in) {
			return fmt.Errorf("no x86 code for %s", in.Op)
		}
	}
	restore()
	f.appendUse(ops.VZEROUPPER)
	f.appendUse(ops.RET)

	var err error
	f.assigned, err = regalloc.Allocate(f.nodes, map[vm.Class]int{
		vm.IntClass: len(integerRegisters), vm.VecClass: f.target.Registers, vm.MaskClass: 7,
	})
	if err != nil {
		return err
	}
	for _, step := range f.steps {
		step()
	}
	return nil
}

// flushDenormals sets flush-to-zero and denormals-are-zero in MXCSR. The returned function emits the code that restores MXCSR.
func (f *function) flushDenormals() (restore func()) {
	const flushToZero, denormalsAreZero = 1 << 15, 1 << 6
	saved := f.ctx.AllocLocal(8)
	changed, bits := saved.Offset(4), f.newTemp(vm.IntClass)
	f.appendUse(ops.VSTMXCSR, saved)
	f.appendDef(ops.MOVL, saved, dword(bits))
	f.appendUpdate(ops.ORL, operand.U32(flushToZero|denormalsAreZero), dword(bits))
	f.appendUse(ops.MOVL, dword(bits), changed)
	f.appendUse(ops.VLDMXCSR, changed)
	return func() { f.appendUse(ops.VLDMXCSR, saved) }
}

func (f *function) newTemp(c vm.Class) vm.Reg { return f.program.NewReg(c) }

// appendUse appends an instruction that writes no register.
func (f *function) appendUse(instruction any, args ...any) {
	f.appendStep(regalloc.Node{Uses: f.listRegisters(args...)}, func() { f.emitInstruction(instruction, args...) })
}

// appendDef appends an instruction that writes its last argument.
func (f *function) appendDef(instruction any, args ...any) {
	last := len(args) - 1
	uses := f.listRegisters(args[:last]...)
	node := regalloc.Node{Def: f.listRegisters(args[last])[0], Uses: uses, Prefer: uses}
	f.appendStep(node, func() { f.emitInstruction(instruction, args...) })
}

// appendUpdate appends an instruction that reads and writes its last argument.
func (f *function) appendUpdate(instruction any, args ...any) {
	node := regalloc.Node{Def: f.listRegisters(args[len(args)-1])[0], Uses: f.listRegisters(args...)}
	f.appendStep(node, func() { f.emitInstruction(instruction, args...) })
}

func (f *function) appendStep(node regalloc.Node, emit func()) {
	f.nodes = append(f.nodes, node)
	f.steps = append(f.steps, emit)
}

// listRegisters returns the virtual registers in args.
func (f *function) listRegisters(args ...any) []vm.Reg {
	var list []vm.Reg
	for _, arg := range args {
		switch a := arg.(type) {
		case vm.Reg:
			if location, folded := f.inMemory[a]; folded {
				list = append(list, f.listRegisters(location)...)
			} else if a != (vm.Reg{}) {
				list = append(list, f.mapRegisterClass(a))
			}
		case xmm:
			list = append(list, f.listRegisters(vm.Reg(a))...)
		case half:
			list = append(list, f.listRegisters(vm.Reg(a))...)
		case word:
			list = append(list, vm.Reg(a))
		case dword:
			list = append(list, vm.Reg(a))
		case vm.Addr:
			list = append(list, f.listRegisters(a.Base, a.Index)...)
		case scaled:
			list = append(list, f.listRegisters(a.Addr)...)
		}
	}
	return list
}

// mapRegisterClass maps a mask register to the vector class on AVX2, which has no mask registers.
func (f *function) mapRegisterClass(r vm.Reg) vm.Reg {
	if r.Class == vm.MaskClass && !f.isAVX512() {
		r.Class = vm.VecClass
	}
	return r
}

func (f *function) resolveOperand(arg any) operand.Op {
	switch a := arg.(type) {
	case vm.Reg:
		if location, folded := f.inMemory[a]; folded {
			return f.resolveOperand(location)
		}
		switch f.mapRegisterClass(a).Class {
		case vm.IntClass:
			return integerRegisters[f.assigned[a]]
		case vm.MaskClass:
			return reg.Opmask.Lookup(reg.Index(f.assigned[a]+1), reg.S64) // K0 cannot be a write mask
		}
		return f.getVectorRegister(a, f.target.Lanes)
	case xmm:
		return f.getVectorRegister(vm.Reg(a), 4)
	case half:
		return f.getVectorRegister(vm.Reg(a), f.target.Lanes/2)
	case word:
		return integerRegisters[f.assigned[vm.Reg(a)]].As16()
	case dword:
		return integerRegisters[f.assigned[vm.Reg(a)]].As32()
	case vm.Addr:
		return f.resolveOperand(scaled{a, 1})
	case scaled:
		mem := operand.Mem{Base: integerRegisters[f.assigned[a.Base]], Disp: a.Offset}
		if a.Index != (vm.Reg{}) {
			mem = mem.Idx(integerRegisters[f.assigned[a.Index]], uint8(a.scale))
		}
		return mem
	case vm.Slot:
		return operand.NewParamAddr(a.Name, a.Offset)
	}
	return arg.(operand.Op)
}

func (f *function) getVectorRegister(r vm.Reg, lanes int) operand.Op {
	spec := map[int]reg.Spec{4: reg.S128, 8: reg.S256, 16: reg.S512}[lanes]
	return reg.Vector.Lookup(reg.Index(f.assigned[f.mapRegisterClass(r)]), spec)
}

func (f *function) isSameRegister(a, b vm.Reg) bool {
	return f.resolveOperand(a).Asm() == f.resolveOperand(b).Asm()
}

// emitInstruction calls one of Avo's instruction constructors, which differ in how many operands they take.
func (f *function) emitInstruction(instruction any, args ...any) {
	o := make([]operand.Op, len(args))
	for i, arg := range args {
		o[i] = f.resolveOperand(arg)
	}
	var in *ir.Instruction
	var err error
	switch construct := instruction.(type) {
	case func(...operand.Op) (*ir.Instruction, error):
		in, err = construct(o...)
	case func() (*ir.Instruction, error):
		in, err = construct()
	case func(a operand.Op) (*ir.Instruction, error):
		in, err = construct(o[0])
	case func(a, b operand.Op) (*ir.Instruction, error):
		in, err = construct(o[0], o[1])
	case func(a, b, c operand.Op) (*ir.Instruction, error):
		in, err = construct(o[0], o[1], o[2])
	case func(a, b, c, d operand.Op) (*ir.Instruction, error):
		in, err = construct(o[0], o[1], o[2], o[3])
	default:
		err = fmt.Errorf("%T is not an instruction", instruction)
	}
	if err != nil {
		panic(fmt.Sprintf("%s: %v: %v", f.program.Name, o, err))
	}
	f.ctx.Instruction(in)
}
