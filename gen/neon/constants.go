package neon

import (
	"fmt"
	"io"
	"slices"

	"github.com/hinge/hinge/gen/vm"
)

const vectorBytes = 16

type constant [4]uint32

var (
	laneIndices = constant{0, 1, 2, 3}
	laneBits    = constant{1, 2, 4, 8}
)

// constantPool holds a file's read-only vectors in one symbol, so that one base register addresses all of them.
type constantPool []constant

func (p *constantPool) getOffset(c constant) int {
	if !slices.Contains(*p, c) {
		*p = append(*p, c)
	}
	return slices.Index(*p, c) * vectorBytes
}

func (p *constantPool) writeData(out io.Writer) {
	if len(*p) == 0 {
		return
	}
	fmt.Fprintln(out)
	for i, c := range *p {
		fmt.Fprintf(out, "DATA constants<>+%d(SB)/8, $0x%08x%08x\n", i*vectorBytes, c[1], c[0])
		fmt.Fprintf(out, "DATA constants<>+%d(SB)/8, $0x%08x%08x\n", i*vectorBytes+8, c[3], c[2])
	}
	fmt.Fprintf(out, "GLOBL constants<>(SB), RODATA|NOPTR, $%d\n", len(*p)*vectorBytes)
}

// loadConstant loads c from memory even inside a loop: a load uses a separate pipe, whereas a move from a
// reserved register would use an arithmetic issue slot.
func (f *function) loadConstant(c constant, dst vm.Reg) {
	if c == (constant{}) {
		f.appendDef(zero, dst)
		return
	}
	f.usesConstants = true
	f.appendDef(native("FMOVQ %d(R26), F%d"), f.constants.getOffset(c), dst)
}
