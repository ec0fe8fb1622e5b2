package neon

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"

	"github.com/hinge/hinge/gen/kernels"
	"github.com/hinge/hinge/gen/llvmtest"
)

var wordLine = regexp.MustCompile(`WORD \$(0x[0-9a-f]{8}) // (.*)`)

// checkWords decodes every WORD in assembly, and compares it with the mnemonic in its comment.
func checkWords(t *testing.T, assembly string) {
	t.Helper()
	matches := wordLine.FindAllStringSubmatch(assembly, -1)
	if words := strings.Count(assembly, "WORD"); len(matches) != words {
		t.Fatalf("%d of %d WORDs carry a mnemonic", len(matches), words)
	}
	var unknownCode []byte // instructions that arm64asm cannot decode, such as SDOT
	var unknownMnemonics []string
	for _, match := range matches {
		bits, _ := strconv.ParseUint(match[1], 0, 32)
		code := binary.LittleEndian.AppendUint32(nil, uint32(bits))
		decoded, err := arm64asm.Decode(code)
		if err != nil {
			unknownCode, unknownMnemonics = append(unknownCode, code...), append(unknownMnemonics, match[2])
		} else if actual := arm64asm.GNUSyntax(decoded); actual != match[2] {
			t.Fatalf("%s decodes as %s", match[0], actual)
		}
	}
	if len(unknownCode) == 0 {
		return
	}
	lines := llvmtest.Disassemble(t, "arm64", unknownCode)
	if len(lines) != len(unknownMnemonics) {
		t.Fatalf("llvm-mc decoded %d instructions, expected %d", len(lines), len(unknownMnemonics))
	}
	for i, actual := range lines {
		if actual != unknownMnemonics[i] {
			t.Fatalf("%s decodes as %s", unknownMnemonics[i], actual)
		}
	}
}

func TestKernelWordsDecode(t *testing.T) {
	for _, group := range kernels.Groups() {
		t.Run(group.Name, func(t *testing.T) {
			assembly, err := Assemble(NEON, group.Kernels)
			if err != nil {
				t.Fatal(err)
			}
			checkWords(t, string(assembly))
		})
	}
}

func collectEncoded[K comparable](table map[K]instruction) (words []encodedInstruction) {
	for _, in := range table {
		if w, ok := in.(encodedInstruction); ok {
			words = append(words, w)
		}
	}
	return words
}

// The tables include instructions that no kernel uses, and each register field must encode all 32 registers.
func TestTableWordsDecode(t *testing.T) {
	var assembly strings.Builder
	for _, words := range [][]encodedInstruction{
		{widenFloat16, narrowFloat16}, collectEncoded(directOps), collectEncoded(swappedOps),
		collectEncoded(accumulatingOps), collectEncoded(byElementOps), collectEncoded(variantOps),
	} {
		for _, w := range words {
			for r := range NEON.Registers {
				operands := []any{r, (r + 11) % NEON.Registers, (r + 22) % NEON.Registers}
				fmt.Fprintln(&assembly, w.formatLine(operands[:strings.Count(w.mnemonic, "%d")]))
			}
		}
	}
	checkWords(t, assembly.String())
}
