// Package vm is the abstract vector machine in which every kernel is described once, for all ISAs.
//
// A Kernel's Body is ordinary Go that runs at generation time, once for each Target. Its calls on the
// Machine record instructions, so a Go loop unrolls and a Go if specialises, while Machine.While and
// Machine.If branch at run time.
//
// Each operation returns a new virtual register. Machine.Set assigns to an existing one, which carries a value
// across loop iterations or out of a branch. Nothing is spilled: generation fails for a kernel that needs more
// registers than its target has. Arguments can be reloaded at any point, and a Const created at its single use
// needs no register on x86. AVX2 has 16 vector registers, which also hold masks, and 13 integer registers.
package vm

import "strings"

// Target holds the properties of an ISA on which a kernel description may depend.
type Target struct {
	Name      string // the suffix of its functions, and its name in internal/isa
	Lanes     int    // 32-bit lanes in a vector
	Registers int    // vector registers
	// HasInt8Pairs and HasInt8Dot report support for DotInt8Pairs and DotInt8. ByteBias is the offset of their first operand's bytes.
	HasInt8Pairs, HasInt8Dot bool
	ByteBias                 int
	// HasInverseSqrt reports support for OpInverseSqrt.
	HasInverseSqrt bool
	// HasSlowDenormals reports that the back end implements FlushDenormals.
	HasSlowDenormals bool
}

// Kernel describes one function. Package generic has a hand-written implementation with the same name and signature.
type Kernel struct {
	Name string
	Doc  string // the contract, continuing a sentence that starts with Name
	// Signature is a Go function type with named parameters and results: slices of numbers, int, bool,
	// int32, uint32, float32 and float64.
	Signature string
	// Reads and Writes list the memory that the kernel accesses, for the race detector. Each is a list of Go expressions
	// over the arguments: slices, or shapes such as matrix(c, rows, cols, cStride), which calls recordMatrix in asm/race.go.
	// Every slice must appear, as x[:0] if it is only prefetched.
	Reads, Writes string
	// UseTrampoline dispatches on the ISA in assembly, which saves the wrapper's stack frame in calls of a few nanoseconds.
	// The call then has no preemption point, so the caller must be a function that the scheduler can preempt.
	UseTrampoline bool
	Body          func(m *Machine)
}

// Size is a per-ISA constant that kernels and their callers share. Package generic has a constant of the
// same name, and package asm gets a function that returns the value for the active ISA.
type Size struct {
	Name     string
	Doc      string
	GetValue func(Target) int
}

// Group is a set of kernels that share their generated files.
type Group struct {
	Name string
	// ScratchOnly reports that the kernels access only memory that hinge allocated for the call. They cannot fault or race
	// with a user's code, so they need no Reads and Writes.
	ScratchOnly bool
	Sizes       []Size
	Kernels     []Kernel
}

// Class is a register file.
type Class int

// The register classes. A back end without mask registers stores masks in vector registers.
const (
	IntClass Class = iota + 1
	VecClass
	MaskClass
)

// Reg is a virtual register. The zero value is no register.
type Reg struct {
	Class Class
	ID    int
}

// Addr is the address Base + Index + Offset, in bytes. Index is optional.
type Addr struct {
	Base, Index Reg
	Offset      int
}

// Instr is one operation. The comment on each Op says which fields it uses.
type Instr struct {
	Op    Op
	Dst   Reg
	Src   []Reg
	Addr  Addr
	Imm   int64
	Label string
	Slot  Slot
}

// Program is a kernel recorded for one target.
type Program struct {
	Name      string // the symbol
	Signature Signature
	Code      []Instr
	RegCount  int // register IDs range from 1 to RegCount
	// FlushDenormals makes a target with HasSlowDenormals treat denormals as zero for the duration of the call.
	FlushDenormals bool
}

// Symbol returns the unexported name of k's assembly function for t.
func (k Kernel) Symbol(t Target) string { return strings.ToLower(k.Name[:1]) + k.Name[1:] + t.Name }

// Record runs k's description for t.
func (k Kernel) Record(t Target) *Program {
	m := &Machine{Target: t, program: Program{Name: k.Symbol(t), Signature: ParseSignature(k.Signature)}}
	k.Body(m)
	return &m.program
}

// NewReg returns an unused register, for descriptions and for a back end's temporaries.
func (p *Program) NewReg(c Class) Reg {
	p.RegCount++
	return Reg{c, p.RegCount}
}

// Machine records a Program.
type Machine struct {
	Target
	program    Program
	labelCount int
}

// FlushDenormals lets a back end treat denormal inputs and results as zero throughout the kernel.
// The control register is restored on return. It costs about 10 ns a call on x86.
func (m *Machine) FlushDenormals() { m.program.FlushDenormals = true }

func (m *Machine) appendInstr(in Instr) { m.program.Code = append(m.program.Code, in) }

func (m *Machine) defineReg(c Class, in Instr) Reg {
	in.Dst = m.program.NewReg(c)
	m.appendInstr(in)
	return in.Dst
}

// assignReg retargets the last instruction to dst if it defined src, and otherwise emits a move.
func (m *Machine) assignReg(move Op, dst, src Reg) {
	last := &m.program.Code[len(m.program.Code)-1]
	if last.Dst == src && src.ID == m.program.RegCount {
		last.Dst = dst
		return
	}
	m.appendInstr(Instr{Op: move, Dst: dst, Src: []Reg{src}})
}
