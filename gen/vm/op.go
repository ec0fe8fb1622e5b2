package vm

// Op is an operation that every back end implements. Below, a, b and c are Src[0], Src[1] and Src[2].
// Dst may be the same register as any source.
type Op string

// Control flow. Comparisons are signed, of a with b, or with Imm where there is no b.
const (
	OpLabel            Op = "Label"    // Label
	OpLoopHead         Op = "LoopHead" // Label, aligned by the back end
	OpJump             Op = "Jump"     // to Label
	OpJumpLess         Op = "JumpLess"
	OpJumpGreaterEqual Op = "JumpGreaterEqual"
	OpJumpEqual        Op = "JumpEqual"
	OpJumpNotEqual     Op = "JumpNotEqual"
)

// Arguments and results, at Slot.
const (
	OpIntArg    Op = "IntArg"    // 8 bytes, or 1 zero-extended
	OpVecArg    Op = "VecArg"    // 4 or 8 bytes, repeated across the vector
	OpIntResult Op = "IntResult" // a, 8 bytes
	OpVecResult Op = "VecResult" // the first 4 or 8 bytes of a
)

// 64-bit integers. Imm replaces b where there is no b.
const (
	OpIntConst          Op = "IntConst" // Imm
	OpIntMove           Op = "IntMove"
	OpIntAdd            Op = "IntAdd"
	OpIntSub            Op = "IntSub"
	OpIntMul            Op = "IntMul"
	OpIntMin            Op = "IntMin"
	OpIntAnd            Op = "IntAnd"            // a & Imm
	OpIntShift          Op = "IntShift"          // a << Imm, or arithmetic a >> -Imm
	OpIntIndex          Op = "IntIndex"          // a + b·Imm, for Imm 1, 2, 4 or 8
	OpIntTrailingZeros  Op = "IntTrailingZeros"  // the index of the lowest set bit of a, which must not be 0
	OpIntClearLowestBit Op = "IntClearLowestBit" // a & (a - 1)
	OpIntLoad           Op = "IntLoad"           // Imm bytes at Addr: 1 zero-extended, 4 sign-extended, or 8
	OpIntStore16        Op = "IntStore16"        // the low 16 bits of a to Addr
	OpIntStore32        Op = "IntStore32"        // the low 32 bits of a to Addr
)

// Vector loads and stores at Addr, which may be unaligned.
const (
	OpLoad          Op = "Load"
	OpStore         Op = "Store"         // a
	OpBroadcast     Op = "Broadcast"     // 4 bytes, repeated
	OpBroadcastPair Op = "BroadcastPair" // 8 bytes, repeated
	OpLoadWide      Op = "LoadWide"      // Lanes/2 float32 as float64
	OpLoadFloat16   Op = "LoadFloat16"   // Lanes float16 as float32
	OpLoadUint16    Op = "LoadUint16"    // Lanes uint16 as uint32
	OpStoreFloat16  Op = "StoreFloat16"  // a, rounded to the nearest float16, ties to even
	OpStoreFirst    Op = "StoreFirst"    // the first Imm lanes of a: 1, 2 or 4
	OpTail          Op = "Tail"          // the mask of the first a lanes, for a in [0, Lanes]
	OpLoadTail      Op = "LoadTail"      // a is OpTail's mask and b its count; other lanes are 0, and their memory is not accessed
	OpStoreTail     Op = "StoreTail"     // c, with a and b as above
	OpPrefetch      Op = "Prefetch"
)

// Vectors of float32, of int32 (I32, U32) and of float64 (64).
const (
	OpConst         Op = "Const" // the 32 bits of Imm in every lane
	OpIota          Op = "Iota"  // int32 0, 1, 2, ...
	OpSplat         Op = "Splat" // the low 32 bits of integer a in every lane
	OpMove          Op = "Move"
	OpAdd           Op = "Add"
	OpSub           Op = "Sub"
	OpMul           Op = "Mul"
	OpDiv           Op = "Div"
	OpMin           Op = "Min" // NaN if b is; unspecified if only a is
	OpMax           Op = "Max" // likewise
	OpSqrt          Op = "Sqrt"
	OpFMA           Op = "FMA"         // a·b + c, rounded once
	OpFNMA          Op = "FNMA"        // c − a·b, rounded once
	OpInverseSqrt   Op = "InverseSqrt" // 1/√a within 2^-14; needs Target.HasInverseSqrt
	OpAnd           Op = "And"
	OpXor           Op = "Xor"
	OpAddI32        Op = "AddI32"
	OpMinU32        Op = "MinU32"
	OpMaxU32        Op = "MaxU32"
	OpShiftLeft     Op = "ShiftLeft" // each lane by Imm bits
	OpWiden         Op = "Widen"     // the low (Imm 0) or high (Imm 1) half of a as float64
	OpNarrow        Op = "Narrow"    // the float64 of a as float32, in the low half
	OpAdd64         Op = "Add64"
	OpSub64         Op = "Sub64"
	OpMul64         Op = "Mul64"
	OpFMA64         Op = "FMA64"
	OpSwapLanes     Op = "SwapLanes"     // lane i is a[i^Imm], for a power of two
	OpTransposeEven Op = "TransposeEven" // lane i is a[i] where i&Imm is 0, and b[i^Imm] elsewhere
	OpTransposeOdd  Op = "TransposeOdd"  // lane i is a[i^Imm] where i&Imm is 0, and b[i] elsewhere
)

// Masks. A float comparison with NaN is false.
const (
	OpLess         Op = "Less"
	OpEqual        Op = "Equal"
	OpLessI32      Op = "LessI32"
	OpSelect       Op = "Select"       // b where mask a is set, c elsewhere
	OpSelectOrZero Op = "SelectOrZero" // b where mask a is set, 0 elsewhere
	OpMaskBits     Op = "MaskBits"     // an integer whose bit i is lane i of mask a
)
