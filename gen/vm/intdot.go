package vm

// Integer dot products and their support. The bytes of b are signed; those of a are signed values plus Target.ByteBias.
const (
	OpDotInt8       Op = "DotInt8"       // each int32 of c plus its four products; needs Target.HasInt8Dot
	OpDotInt8Pairs  Op = "DotInt8Pairs"  // each int16 of c plus its two products; needs Target.HasInt8Pairs
	OpMulInt8Pairs  Op = "MulInt8Pairs"  // DotInt8Pairs with c = 0
	OpShiftRight    Op = "ShiftRight"    // logical shift of each 32-bit lane by Imm bits
	OpAddInt16Pairs Op = "AddInt16Pairs" // the sum of the two int16 in each lane; needs Target.HasInt8Pairs
	OpIntToFloat    Op = "IntToFloat"    // int32 to the nearest float32
)

// OpDotInt16 is each int32 of c plus the two products of the int16 halves of a and b.
const OpDotInt16 Op = "DotInt16"

// DotInt16 adds to each int32 of c the products of the two int16 of a and of b in its lane. The sum wraps.
// On a target with 16 lanes it needs the same extension as DotInt8.
func (m *Machine) DotInt16(a, b, c Vec) Vec { return m.emitVectorOp(OpDotInt16, 0, a, b, c) }

// DotInt8 adds to each int32 of c the products of the four bytes of a and of b in its lane.
// It needs an ISA extension, so a kernel may execute it only if isa.HasInt8Dot.
func (m *Machine) DotInt8(a, b, c Vec) Vec { return m.emitVectorOp(OpDotInt8, 0, a, b, c) }

// DotInt8Pairs is DotInt8 for each int16 and its two bytes. The sum of the two products saturates,
// and adding it to c wraps.
func (m *Machine) DotInt8Pairs(a, b, c Vec) Vec { return m.emitVectorOp(OpDotInt8Pairs, 0, a, b, c) }

// MulInt8Pairs is DotInt8Pairs with c = 0.
func (m *Machine) MulInt8Pairs(a, b Vec) Vec { return m.emitVectorOp(OpMulInt8Pairs, 0, a, b) }

// AddInt16Pairs returns as an int32 the sum of the two int16 in each lane.
func (m *Machine) AddInt16Pairs(a Vec) Vec { return m.emitVectorOp(OpAddInt16Pairs, 0, a) }

// IntToFloat converts int32 lanes to the nearest float32.
func (m *Machine) IntToFloat(a Vec) Vec { return m.emitVectorOp(OpIntToFloat, 0, a) }

// ShiftRight shifts each 32-bit lane right by shift bits, filling with zeros.
func (m *Machine) ShiftRight(a Vec, shift int) Vec { return m.emitVectorOp(OpShiftRight, shift, a) }
