package vm

import "math"

// Vec is a vector register. Each operation decides whether its bits are float32, int32 or float64.
type Vec Reg

// Mask holds a boolean for each 32-bit lane.
type Mask Reg

// Tail selects the first count lanes of a vector. count must not change while the Tail is in use.
type Tail struct {
	Mask  Mask
	count Int
}

func (m *Machine) emitVectorOp(op Op, imm int, src ...Vec) Vec {
	in := Instr{Op: op, Imm: int64(imm)}
	for _, v := range src {
		in.Src = append(in.Src, Reg(v))
	}
	return Vec(m.defineReg(VecClass, in))
}

func (m *Machine) emitLoad(op Op, addr Addr, src ...Reg) Vec {
	return Vec(m.defineReg(VecClass, Instr{Op: op, Addr: addr, Src: src}))
}

func (m *Machine) emitCompare(op Op, a, b Vec) Mask {
	return Mask(m.defineReg(MaskClass, Instr{Op: op, Src: []Reg{Reg(a), Reg(b)}}))
}

// Set assigns src to dst. If src is the result of the preceding operation, that operation writes dst
// instead and src must not be used again.
func (m *Machine) Set(dst, src Vec) { m.assignReg(OpMove, Reg(dst), Reg(src)) }

// Copy returns a new register that holds a.
func (m *Machine) Copy(a Vec) Vec { return m.emitVectorOp(OpMove, 0, a) }

// Const returns f in every lane.
func (m *Machine) Const(f float32) Vec { return m.ConstBits(math.Float32bits(f)) }

// ConstBits returns a bit pattern in every lane.
func (m *Machine) ConstBits(bits uint32) Vec { return m.emitVectorOp(OpConst, int(bits)) }

// Zero returns zeros, of any type.
func (m *Machine) Zero() Vec { return m.ConstBits(0) }

// Iota returns the int32 lane indices.
func (m *Machine) Iota() Vec { return m.emitVectorOp(OpIota, 0) }

// Splat returns n as an int32 in every lane.
func (m *Machine) Splat(n Int) Vec { return Vec(m.defineReg(VecClass, newInstr(OpSplat, n))) }

// Load loads a vector.
func (m *Machine) Load(addr Addr) Vec { return m.emitLoad(OpLoad, addr) }

// Broadcast loads 32 bits into every lane.
func (m *Machine) Broadcast(addr Addr) Vec { return m.emitLoad(OpBroadcast, addr) }

// BroadcastPair loads 64 bits into every two lanes.
func (m *Machine) BroadcastPair(addr Addr) Vec { return m.emitLoad(OpBroadcastPair, addr) }

// LoadWide loads Lanes/2 float32 as float64.
func (m *Machine) LoadWide(addr Addr) Vec { return m.emitLoad(OpLoadWide, addr) }

// LoadFloat16 loads Lanes float16 as float32.
func (m *Machine) LoadFloat16(addr Addr) Vec { return m.emitLoad(OpLoadFloat16, addr) }

// LoadUint16 loads Lanes uint16 as uint32.
func (m *Machine) LoadUint16(addr Addr) Vec { return m.emitLoad(OpLoadUint16, addr) }

// StoreFloat16 stores each lane as the nearest float16.
func (m *Machine) StoreFloat16(addr Addr, v Vec) {
	m.appendInstr(Instr{Op: OpStoreFloat16, Addr: addr, Src: []Reg{Reg(v)}})
}

// Store stores a vector.
func (m *Machine) Store(addr Addr, v Vec) {
	m.appendInstr(Instr{Op: OpStore, Addr: addr, Src: []Reg{Reg(v)}})
}

// StoreFirst stores the first 1, 2 or 4 lanes.
func (m *Machine) StoreFirst(addr Addr, v Vec, lanes int) {
	m.appendInstr(Instr{Op: OpStoreFirst, Addr: addr, Src: []Reg{Reg(v)}, Imm: int64(lanes)})
}

// Tail selects the first n lanes, for n in [0, Lanes].
func (m *Machine) Tail(n Int) Tail {
	return Tail{Mask(m.defineReg(MaskClass, newInstr(OpTail, n))), n}
}

// LoadTail loads the lanes that t selects. It zeroes the other lanes and does not access their memory.
func (m *Machine) LoadTail(addr Addr, t Tail) Vec {
	return m.emitLoad(OpLoadTail, addr, Reg(t.Mask), Reg(t.count))
}

// StoreTail stores the lanes that t selects.
func (m *Machine) StoreTail(addr Addr, t Tail, v Vec) {
	m.appendInstr(Instr{Op: OpStoreTail, Addr: addr, Src: []Reg{Reg(t.Mask), Reg(t.count), Reg(v)}})
}

// Prefetch prefetches the cache line at addr. It never faults.
func (m *Machine) Prefetch(addr Addr) { m.appendInstr(Instr{Op: OpPrefetch, Addr: addr}) }

// Add returns a + b.
func (m *Machine) Add(a, b Vec) Vec { return m.emitVectorOp(OpAdd, 0, a, b) }

// Sub returns a − b.
func (m *Machine) Sub(a, b Vec) Vec { return m.emitVectorOp(OpSub, 0, a, b) }

// Mul returns a·b.
func (m *Machine) Mul(a, b Vec) Vec { return m.emitVectorOp(OpMul, 0, a, b) }

// Div returns a / b.
func (m *Machine) Div(a, b Vec) Vec { return m.emitVectorOp(OpDiv, 0, a, b) }

// Min returns the minimum of a and b. A NaN in b propagates; the result for a NaN in a depends on the target.
func (m *Machine) Min(a, b Vec) Vec { return m.emitVectorOp(OpMin, 0, a, b) }

// Max returns the maximum of a and b, with the same NaN handling as Min.
func (m *Machine) Max(a, b Vec) Vec { return m.emitVectorOp(OpMax, 0, a, b) }

// Sqrt returns the correctly rounded square root.
func (m *Machine) Sqrt(a Vec) Vec { return m.emitVectorOp(OpSqrt, 0, a) }

// FMA returns a·b + c, rounded once.
func (m *Machine) FMA(a, b, c Vec) Vec { return m.emitVectorOp(OpFMA, 0, a, b, c) }

// FNMA returns c − a·b, rounded once.
func (m *Machine) FNMA(a, b, c Vec) Vec { return m.emitVectorOp(OpFNMA, 0, a, b, c) }

// FastSqrt returns √a within 0.6 ulp, for finite a > 0. On a target with HasInverseSqrt it applies one Newton step to the
// estimate, which is faster than Sqrt there.
func (m *Machine) FastSqrt(a Vec) Vec {
	if !m.HasInverseSqrt {
		return m.Sqrt(a)
	}
	inverse := m.emitVectorOp(OpInverseSqrt, 0, a)
	root, half := m.Mul(a, inverse), m.Mul(inverse, m.Const(0.5))
	return m.FMA(m.FNMA(root, root, a), half, root)
}

// SwapLanes returns the vector whose lane i is a[i^distance]. distance must be a power of two.
func (m *Machine) SwapLanes(a Vec, distance int) Vec { return m.emitVectorOp(OpSwapLanes, distance, a) }

// And returns a & b.
func (m *Machine) And(a, b Vec) Vec { return m.emitVectorOp(OpAnd, 0, a, b) }

// Xor returns a ^ b.
func (m *Machine) Xor(a, b Vec) Vec { return m.emitVectorOp(OpXor, 0, a, b) }

// Abs clears the sign bit.
func (m *Machine) Abs(a Vec) Vec { return m.And(a, m.ConstBits(math.MaxInt32)) }

// AddI32 adds int32 lanes.
func (m *Machine) AddI32(a, b Vec) Vec { return m.emitVectorOp(OpAddI32, 0, a, b) }

// MinU32 returns the minimum of uint32 lanes.
func (m *Machine) MinU32(a, b Vec) Vec { return m.emitVectorOp(OpMinU32, 0, a, b) }

// MaxU32 returns the maximum of uint32 lanes.
func (m *Machine) MaxU32(a, b Vec) Vec { return m.emitVectorOp(OpMaxU32, 0, a, b) }

// ShiftLeft shifts each 32-bit lane left by shift bits.
func (m *Machine) ShiftLeft(a Vec, shift int) Vec { return m.emitVectorOp(OpShiftLeft, shift, a) }

// Widen returns the first (0) or second (1) half of a's float32 as float64.
func (m *Machine) Widen(a Vec, half int) Vec { return m.emitVectorOp(OpWiden, half, a) }

// Narrow returns a's float64 as float32, in the first half.
func (m *Machine) Narrow(a Vec) Vec { return m.emitVectorOp(OpNarrow, 0, a) }

// Add64 adds float64 lanes.
func (m *Machine) Add64(a, b Vec) Vec { return m.emitVectorOp(OpAdd64, 0, a, b) }

// Sub64 subtracts float64 lanes.
func (m *Machine) Sub64(a, b Vec) Vec { return m.emitVectorOp(OpSub64, 0, a, b) }

// Mul64 multiplies float64 lanes.
func (m *Machine) Mul64(a, b Vec) Vec { return m.emitVectorOp(OpMul64, 0, a, b) }

// FMA64 returns a·b + c in float64 lanes.
func (m *Machine) FMA64(a, b, c Vec) Vec { return m.emitVectorOp(OpFMA64, 0, a, b, c) }

// Less is a < b.
func (m *Machine) Less(a, b Vec) Mask { return m.emitCompare(OpLess, a, b) }

// Equal is a == b.
func (m *Machine) Equal(a, b Vec) Mask { return m.emitCompare(OpEqual, a, b) }

// LessI32 is a < b in int32 lanes.
func (m *Machine) LessI32(a, b Vec) Mask { return m.emitCompare(OpLessI32, a, b) }

// Select returns a where k is set and b elsewhere.
func (m *Machine) Select(k Mask, a, b Vec) Vec { return m.emitVectorOp(OpSelect, 0, Vec(k), a, b) }

// SelectOrZero returns a where k is set and 0 elsewhere.
func (m *Machine) SelectOrZero(k Mask, a Vec) Vec {
	return m.emitVectorOp(OpSelectOrZero, 0, Vec(k), a)
}

// MaskBits returns an integer whose bit i is lane i of k.
func (m *Machine) MaskBits(k Mask) Int {
	return Int(m.defineReg(IntClass, Instr{Op: OpMaskBits, Src: []Reg{Reg(k)}}))
}
