package vm

import "math/bits"

// Int is a 64-bit integer register.
type Int Reg

// Operand is an Int or an Imm.
type Operand interface{ appendTo(in *Instr) }

// Imm is a constant that fits in 32 bits.
type Imm int

func (n Int) appendTo(in *Instr) { in.Src = append(in.Src, Reg(n)) }
func (n Imm) appendTo(in *Instr) { in.Imm = int64(n) }

func newInstr(op Op, operands ...Operand) Instr {
	in := Instr{Op: op}
	for _, o := range operands {
		o.appendTo(&in)
	}
	return in
}

func (m *Machine) emitIntOp(op Op, operands ...Operand) Int {
	return Int(m.defineReg(IntClass, newInstr(op, operands...)))
}

// IntConst returns n in a register.
func (m *Machine) IntConst(n int) Int { return m.emitIntOp(OpIntConst, Imm(n)) }

// CopyInt returns a new register that holds a.
func (m *Machine) CopyInt(a Int) Int { return m.emitIntOp(OpIntMove, a) }

// SetInt assigns src to dst, with the same restriction on src as Set.
func (m *Machine) SetInt(dst, src Int) { m.assignReg(OpIntMove, Reg(dst), Reg(src)) }

// Inc adds delta to n in place.
func (m *Machine) Inc(n Int, delta Operand) { m.SetInt(n, m.IntAdd(n, delta)) }

// IntAdd returns a + b.
func (m *Machine) IntAdd(a Int, b Operand) Int { return m.emitIntOp(OpIntAdd, a, b) }

// IntSub returns a − b.
func (m *Machine) IntSub(a, b Int) Int { return m.emitIntOp(OpIntSub, a, b) }

// IntMul returns a·b.
func (m *Machine) IntMul(a, b Int) Int { return m.emitIntOp(OpIntMul, a, b) }

// IntMin returns the smaller of a and b.
func (m *Machine) IntMin(a, b Int) Int { return m.emitIntOp(OpIntMin, a, b) }

// IntAnd returns a & mask.
func (m *Machine) IntAnd(a Int, mask int) Int { return m.emitIntOp(OpIntAnd, a, Imm(mask)) }

// IntShift returns a << shift, or a >> −shift if shift is negative.
func (m *Machine) IntShift(a Int, shift int) Int { return m.emitIntOp(OpIntShift, a, Imm(shift)) }

// PopLowestBit clears the lowest set bit of a in place, and returns its index. a must not be 0.
func (m *Machine) PopLowestBit(a Int) Int {
	index := m.emitIntOp(OpIntTrailingZeros, a)
	m.SetInt(a, m.emitIntOp(OpIntClearLowestBit, a))
	return index
}

// Ptr is an address register with an element size.
type Ptr struct {
	reg         Int
	elementSize int
}

// At addresses element i.
func (p Ptr) At(i int) Addr { return Addr{Base: Reg(p.reg), Offset: i * p.elementSize} }

// WithElementSize returns p, in the same register, as a pointer to elements of size bytes.
func (p Ptr) WithElementSize(size int) Ptr { return Ptr{p.reg, size} }

// AtOffset returns the address p + bytes.
func (p Ptr) AtOffset(bytes Int) Addr { return Addr{Base: Reg(p.reg), Index: Reg(bytes)} }

// ToBytes converts a count of p's elements to bytes, for AtOffset.
func (m *Machine) ToBytes(p Ptr, elements Int) Int {
	return m.IntShift(elements, bits.TrailingZeros(uint(p.elementSize)))
}

// Offset returns a new pointer n elements past p.
func (m *Machine) Offset(p Ptr, n Operand) Ptr {
	if constant, ok := n.(Imm); ok {
		return Ptr{m.IntAdd(p.reg, constant*Imm(p.elementSize)), p.elementSize}
	}
	return Ptr{m.emitIntOp(OpIntIndex, p.reg, n, Imm(p.elementSize)), p.elementSize}
}

// Advance moves p by n elements in place.
func (m *Machine) Advance(p Ptr, n Operand) { m.SetInt(p.reg, m.Offset(p, n).reg) }

// LoadInt loads element i of a slice of uint8, int32 or int.
func (m *Machine) LoadInt(p Ptr, i int) Int {
	return Int(m.defineReg(IntClass, Instr{Op: OpIntLoad, Addr: p.At(i), Imm: int64(p.elementSize)}))
}

// StoreInt16 stores the low 16 bits of n.
func (m *Machine) StoreInt16(addr Addr, n Int) {
	m.appendInstr(Instr{Op: OpIntStore16, Addr: addr, Src: []Reg{Reg(n)}})
}

// StoreInt32 stores the low 32 bits of n.
func (m *Machine) StoreInt32(addr Addr, n Int) {
	m.appendInstr(Instr{Op: OpIntStore32, Addr: addr, Src: []Reg{Reg(n)}})
}
