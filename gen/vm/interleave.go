package vm

import (
	"fmt"
	"slices"
)

// Interleave records stream(0) to stream(count−1), and emits their instructions round-robin. A processor overlaps
// long dependency chains better when they are interleaved, at the cost of more live registers.
// The streams must have the same operations, must not branch or Set a constant, and must give the same result
// in any order. They share their constants and scalar arguments.
func (m *Machine) Interleave(count int, stream func(i int)) {
	start := len(m.program.Code)
	streams := make([][]Instr, count)
	for i := range streams {
		stream(i)
		streams[i] = slices.Clone(m.program.Code[start:])
		m.program.Code = m.program.Code[:start]
		if !slices.EqualFunc(streams[0], streams[i], func(a, b Instr) bool { return a.Op == b.Op }) {
			panic(fmt.Sprintf("vm: interleaved streams have different operations: stream %d does not match stream 0", i))
		}
	}
	shared := map[Reg]Reg{}
	for index, first := range streams[0] {
		m.appendInstr(first)
		for _, other := range streams[1:] {
			in := other[index]
			if in.Op == OpConst && in.Imm == first.Imm || in.Op == OpVecArg && in.Slot == first.Slot {
				shared[in.Dst] = first.Dst
				continue
			}
			for k, r := range in.Src {
				if sharedReg, ok := shared[r]; ok {
					in.Src[k] = sharedReg
				}
			}
			m.appendInstr(in)
		}
	}
}
