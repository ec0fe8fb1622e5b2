package x86

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// tables holds a file's read-only data by name.
type tables map[string][]uint32

func (f *function) defineTable(name string, length int, value func(i int) uint32) operand.Mem {
	words := make([]uint32, length)
	for i := range words {
		words[i] = value(i)
	}
	f.tables[name] = words
	return operand.NewDataAddr(operand.NewStaticSymbol(name), 0)
}

func (f *function) defineConstant(bits uint32) operand.Mem {
	return f.defineTable(fmt.Sprintf("all%08x", bits), f.target.Lanes, func(int) uint32 { return bits })
}

func (f *function) defineLaneIndices() operand.Mem {
	return f.defineTable("laneIndices", f.target.Lanes, func(i int) uint32 { return uint32(i) })
}

func (t tables) declareData(ctx *build.Context) {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		ctx.StaticGlobal(name)
		ctx.DataAttributes(attr.RODATA | attr.NOPTR)
		for pair := range slices.Chunk(t[name], 2) {
			ctx.AppendDatum(operand.U64(uint64(pair[0]) | uint64(pair[1])<<32))
		}
	}
}
