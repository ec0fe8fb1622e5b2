package neon

import (
	"fmt"
	"slices"
)

// instruction formats one line of assembly. Operands are in Go's order, with the destination last,
// and a register operand is its index.
type instruction interface{ formatLine(operands []any) string }

// native is an instruction that Go's assembler supports, as a format string.
type native string

func (n native) formatLine(operands []any) string { return fmt.Sprintf(string(n), operands...) }

// encodedInstruction is an instruction that Go's assembler lacks, emitted as a WORD. mnemonic is in Arm syntax, destination first.
type encodedInstruction struct {
	bits     uint32
	mnemonic string
}

// registerFields holds the bit offsets of Rd, Rn and Rm.
var registerFields = [...]int{0, 5, 16}

func (w encodedInstruction) formatLine(operands []any) string {
	registers := slices.Clone(operands)
	slices.Reverse(registers)
	bits := w.bits
	for i, number := range registers {
		bits |= uint32(number.(int)) << registerFields[i]
	}
	return fmt.Sprintf("WORD $0x%08x // %s", bits, fmt.Sprintf(w.mnemonic, registers...))
}
