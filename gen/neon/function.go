package neon

import (
	"fmt"
	"io"

	"github.com/hinge/hinge/gen/regalloc"
	"github.com/hinge/hinge/gen/vm"
)

// R18 is reserved by the platform, R26 points at the constant pool, and R27 and above are reserved by Go.
var integerRegisters = []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 19, 20, 21, 22, 23, 24, 25}

// function lowers one program to lines over virtual registers, and writes them after register allocation.
type function struct {
	program   *vm.Program
	constants *constantPool
	out       io.Writer

	scalarOperands map[vm.Reg]bool // broadcasts that are loaded into lane 0 only, for by-element instructions
	usesConstants  bool
	labelCount     int
	nodes          []regalloc.Node
	lines          []line
	assigned       map[vm.Reg]int
}

// line is an instruction whose operands are vm.Reg, vm.Addr, vm.Slot or plain values. A label has no instruction.
type line struct {
	instruction instruction
	operands    []any
}

const (
	moveInteger native = "MOVD R%d, R%d"
	moveVector  native = "VMOV V%d.B16, V%d.B16"
)

func (f *function) compileProgram() (err error) {
	f.scalarOperands = findScalarOperands(f.program.Code)
	for _, in := range f.program.Code {
		if !f.lowerControl(in) && !f.lowerInteger(in) && !f.lowerMemory(in) && !f.lowerVector(in) {
			return fmt.Errorf("no NEON code for %s", in.Op)
		}
	}
	f.appendUse(native("RET"))

	f.assigned, err = regalloc.Allocate(f.nodes, map[vm.Class]int{vm.IntClass: len(integerRegisters), vm.VecClass: NEON.Registers})
	if err != nil {
		return err
	}
	f.writeLines()
	return nil
}

func (f *function) writeLines() {
	if f.usesConstants {
		fmt.Fprintln(f.out, "\tMOVD $constants<>(SB), R26")
	}
	for i, l := range f.lines {
		if l.instruction == nil {
			fmt.Fprintf(f.out, "%s:\n", f.nodes[i].Label)
			continue
		}
		operands := make([]any, len(l.operands))
		for j, operand := range l.operands {
			operands[j] = f.resolveOperand(operand)
		}
		isMove := l.instruction == moveInteger || l.instruction == moveVector
		if !isMove || operands[0] != operands[1] {
			fmt.Fprintf(f.out, "\t%s\n", l.instruction.formatLine(operands))
		}
	}
}

func (f *function) resolveOperand(operand any) any {
	switch o := operand.(type) {
	case vm.Reg:
		if o.Class == vm.IntClass {
			return integerRegisters[f.assigned[o]]
		}
		return f.assigned[mapRegisterClass(o)]
	case vm.Addr:
		if o.Index != (vm.Reg{}) {
			return fmt.Sprintf("(R%d)(R%d)", f.resolveOperand(o.Base), f.resolveOperand(o.Index))
		}
		return fmt.Sprintf("%d(R%d)", o.Offset, f.resolveOperand(o.Base))
	case vm.Slot:
		return fmt.Sprintf("%s+%d(FP)", o.Name, o.Offset)
	}
	return operand
}

// mapRegisterClass maps a mask register to the vector class, since NEON has no mask registers.
func mapRegisterClass(r vm.Reg) vm.Reg {
	if r.Class == vm.MaskClass {
		r.Class = vm.VecClass
	}
	return r
}

// listRegisters returns the virtual registers in operands.
func listRegisters(operands ...any) []vm.Reg {
	var list []vm.Reg
	for _, operand := range operands {
		switch o := operand.(type) {
		case vm.Reg:
			if o != (vm.Reg{}) {
				list = append(list, mapRegisterClass(o))
			}
		case vm.Addr:
			list = append(list, listRegisters(o.Base, o.Index)...)
		}
	}
	return list
}

func (f *function) appendLine(node regalloc.Node, in instruction, operands ...any) {
	f.nodes = append(f.nodes, node)
	f.lines = append(f.lines, line{in, operands})
}

// appendUse appends an instruction that writes no register.
func (f *function) appendUse(in instruction, operands ...any) {
	f.appendLine(regalloc.Node{Uses: listRegisters(operands...)}, in, operands...)
}

// appendDef appends an instruction that writes its last operand.
func (f *function) appendDef(in instruction, operands ...any) {
	last := len(operands) - 1
	uses := listRegisters(operands[:last]...)
	f.appendLine(regalloc.Node{Def: listRegisters(operands[last])[0], Uses: uses, Prefer: uses}, in, operands...)
}

// appendDestructive sets dst with an instruction whose destination register is also its third source, initial. It uses
// a temporary, since dst may be m or n. Register allocation eliminates the redundant moves.
func (f *function) appendDestructive(in instruction, m, n, initial, dst vm.Reg) {
	t := f.program.NewReg(vm.VecClass)
	f.appendDef(moveVector, initial, t)
	f.appendLine(regalloc.Node{Def: t, Uses: listRegisters(m, n, t)}, in, m, n, t)
	f.appendDef(moveVector, t, dst)
}
