package neon

import "github.com/hinge/hinge/gen/vm"

// directOps holds the operations that map to one instruction, with a in Rn and b in Rm.
var directOps = map[vm.Op]instruction{
	vm.OpAdd:          native("VFADD V%d.S4, V%d.S4, V%d.S4"),
	vm.OpSub:          native("VFSUB V%d.S4, V%d.S4, V%d.S4"),
	vm.OpMul:          native("VFMUL V%d.S4, V%d.S4, V%d.S4"),
	vm.OpDiv:          native("VFDIV V%d.S4, V%d.S4, V%d.S4"),
	vm.OpMin:          native("VFMIN V%d.S4, V%d.S4, V%d.S4"),
	vm.OpMax:          native("VFMAX V%d.S4, V%d.S4, V%d.S4"),
	vm.OpEqual:        native("VFCMEQ V%d.S4, V%d.S4, V%d.S4"),
	vm.OpAdd64:        native("VFADD V%d.D2, V%d.D2, V%d.D2"),
	vm.OpSub64:        native("VFSUB V%d.D2, V%d.D2, V%d.D2"),
	vm.OpMul64:        native("VFMUL V%d.D2, V%d.D2, V%d.D2"),
	vm.OpAnd:          and,
	vm.OpSelectOrZero: and,
	vm.OpXor:          native("VEOR V%d.B16, V%d.B16, V%d.B16"),
	vm.OpAddI32:       native("VADD V%d.S4, V%d.S4, V%d.S4"),
	vm.OpMinU32:       native("VUMIN V%d.S4, V%d.S4, V%d.S4"),
	vm.OpMaxU32:       native("VUMAX V%d.S4, V%d.S4, V%d.S4"),
}

// swappedOps is like directOps, with a in Rm and b in Rn.
var swappedOps = map[vm.Op]instruction{
	vm.OpLess:    native("VFCMGT V%d.S4, V%d.S4, V%d.S4"),
	vm.OpLessI32: greaterI32,
}

// accumulatingOps holds the operations with a in Rn, b in Rm and the accumulator c in Rd.
var accumulatingOps = map[vm.Op]instruction{
	vm.OpFMA:     native("VFMLA V%d.S4, V%d.S4, V%d.S4"),
	vm.OpDotInt8: encodedInstruction{0x4e809400, "sdot v%d.4s, v%d.16b, v%d.16b"},
	vm.OpFNMA:    native("VFMLS V%d.S4, V%d.S4, V%d.S4"),
	vm.OpFMA64:   native("VFMLA V%d.D2, V%d.D2, V%d.D2"),
}

// byElementOps holds the by-element forms, which broadcast lane 0 of Rm.
var byElementOps = map[vm.Op]instruction{
	vm.OpFMA:     encodedInstruction{0x4f801000, "fmla v%d.4s, v%d.4s, v%d.s[0]"},
	vm.OpDotInt8: encodedInstruction{0x4f80e000, "sdot v%d.4s, v%d.16b, v%d.4b[0]"},
	vm.OpMul:     encodedInstruction{0x4f809000, "fmul v%d.4s, v%d.4s, v%d.s[0]"},
}

// variant is an operation with its Imm.
type variant struct {
	op  vm.Op
	imm int64
}

// variantOps holds the operations on a, or on a and b, whose Imm selects the instruction.
var variantOps = map[variant]instruction{
	{vm.OpSqrt, 0}:          native("VFSQRT V%d.S4, V%d.S4"),
	{vm.OpIntToFloat, 0}:    native("VSCVTF V%d.S4, V%d.S4"),
	{vm.OpWiden, 0}:         widenLow,
	{vm.OpWiden, 1}:         native("VFCVTL2 V%d.S4, V%d.D2"),
	{vm.OpNarrow, 0}:        native("VFCVTN V%d.D2, V%d.S2"),
	{vm.OpSplat, 0}:         splat,
	{vm.OpSwapLanes, 1}:     native("VREV64 V%d.S4, V%d.S4"),
	{vm.OpSwapLanes, 2}:     native("VEXT $8, V%[1]d.B16, V%[1]d.B16, V%[2]d.B16"),
	{vm.OpTransposeEven, 1}: native("VTRN1 V%d.S4, V%d.S4, V%d.S4"),
	{vm.OpTransposeOdd, 1}:  native("VTRN2 V%d.S4, V%d.S4, V%d.S4"),
	{vm.OpTransposeEven, 2}: native("VTRN1 V%d.D2, V%d.D2, V%d.D2"),
	{vm.OpTransposeOdd, 2}:  native("VTRN2 V%d.D2, V%d.D2, V%d.D2"),
}

// Instructions used in multi-instruction sequences.
var (
	zero       = native("VMOVI $0, V%d.B16")
	greaterI32 = native("VCMGT V%d.S4, V%d.S4, V%d.S4")
	widenLow   = native("VFCVTL V%d.S2, V%d.D2")
	and        = native("VAND V%d.B16, V%d.B16, V%d.B16")
	splat      = native("VDUP R%d, V%d.S4")
)

// Go's assembler rejects the first of these, and silently encodes the second as a double-to-single conversion.
var (
	widenFloat16  = encodedInstruction{0x0e217800, "fcvtl v%d.4s, v%d.4h"}
	narrowFloat16 = encodedInstruction{0x0e216800, "fcvtn v%d.4h, v%d.4s"}
)

// These tables are keyed by the access size in bytes.
var (
	loadVector         = map[int]native{4: "FMOVS %s, F%d", 8: "FMOVD %s, F%d", 16: "FMOVQ %s, F%d"}
	storeVector        = map[int]native{4: "FMOVS F%d, %s", 8: "FMOVD F%d, %s", 16: "FMOVQ F%d, %s"}
	duplicateFirstLane = map[int]native{4: "VDUP V%d.S[0], V%d.S4", 8: "VDUP V%d.D[0], V%d.D2"}
	loadInteger        = map[int]native{1: "MOVBU %s, R%d", 4: "MOVW %s, R%d", 8: "MOVD %s, R%d"}
)
