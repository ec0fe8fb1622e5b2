package x86

import (
	"slices"

	"github.com/hinge/hinge/gen/vm"
)

// foldLoads finds the constants and loads whose only use can take them as a memory operand.
func (f *function) foldLoads() {
	code := f.program.Code
	referenceCounts := map[vm.Reg]int{}
	definedAt := map[vm.Reg]int{}
	for i, in := range code {
		referenceCounts[in.Dst]++
		definedAt[in.Dst] = i
		for _, r := range in.Src {
			referenceCounts[r]++
		}
	}
	f.inMemory = map[vm.Reg]any{}
	for i, in := range code {
		for _, position := range listMemoryPositions(in.Op) {
			r := in.Src[position]
			source := code[definedAt[r]]
			if referenceCounts[r] != 2 {
				continue
			}
			if source.Op == vm.OpConst {
				f.inMemory[r] = f.defineConstant(uint32(source.Imm))
				break
			}
			// Between adjacent instructions, neither the memory nor the address can change.
			if source.Op == vm.OpLoad && definedAt[r] == i-1 {
				f.inMemory[r] = source.Addr
				break
			}
		}
	}
}

// listMemoryPositions returns the source positions of op that accept a memory operand. At most one may use it.
func listMemoryPositions(op vm.Op) []int {
	switch {
	case op == vm.OpFMA || op == vm.OpFNMA || op == vm.OpFMA64:
		return []int{2, 1, 0}
	case slices.Contains(commutativeOps, op):
		return []int{1, 0}
	case binaryOps[op] != nil || op == vm.OpLess || op == vm.OpEqual || op == vm.OpSelectOrZero:
		return []int{1}
	}
	return nil
}

func (f *function) isFolded(r vm.Reg) bool {
	_, ok := f.inMemory[r]
	return ok
}
