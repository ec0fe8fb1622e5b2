// Package x86 lowers vm programs to AVX2 and AVX-512 assembly through Avo.
package x86

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"

	"github.com/hinge/hinge/gen/vm"
)

// The targets, in order of preference.
var (
	AVX512 = vm.Target{Name: "AVX512", Lanes: 16, Registers: 32, HasInt8Pairs: true, HasInt8Dot: true, HasInverseSqrt: true, ByteBias: 128, HasSlowDenormals: true}
	AVX2   = vm.Target{Name: "AVX2", Lanes: 8, Registers: 16, HasInt8Pairs: true, ByteBias: 128, HasSlowDenormals: true}
)

// extensions lists what internal/isa requires of each target; every amd64 processor has the first three.
// VNNI is the exception: only DotInt8 and DotInt16 use it, and they run only if isa.HasInt8Dot.
var extensions = map[vm.Target][]string{
	AVX2:   {"CMOV", "MMX+", "SSE2", "AVX", "AVX2", "FMA3", "F16C"},
	AVX512: {"CMOV", "MMX+", "SSE2", "AVX", "AVX2", "FMA3", "F16C", "AVX512F", "AVX512DQ", "AVX512BW", "AVX512VL", "AVX512VNNI"},
}

// Assemble returns the assembly file that holds kernels for t.
func Assemble(t vm.Target, kernels []vm.Kernel) ([]byte, error) {
	ctx := build.NewContext()
	ctx.ConstraintExpr("!purego")
	tables := tables{}
	for _, k := range kernels {
		program := k.Record(t)
		ctx.Function(program.Name)
		ctx.Attributes(attr.NOSPLIT)
		ctx.SignatureExpr(k.Signature)
		f := &function{target: t, program: program, ctx: ctx, tables: tables}
		if err := f.compileProgram(); err != nil {
			return nil, fmt.Errorf("%s: %w", program.Name, err)
		}
	}
	tables.declareData(ctx)
	file, err := ctx.Result()
	if err != nil {
		return nil, err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return nil, err
	}
	for _, fn := range file.Functions() {
		if err := checkTargetSupport(t, fn); err != nil {
			return nil, fmt.Errorf("%s: %w", fn.Name, err)
		}
	}
	return printer.NewGoAsm(printer.Config{Name: "gen"}).Print(file)
}

// checkTargetSupport rejects code that uses an extension or a register that t lacks. Such code would assemble and
// run on a newer processor, but fault on t.
func checkTargetSupport(t vm.Target, fn *ir.Function) error {
	for _, in := range fn.Instructions() {
		for _, extension := range in.ISA {
			// Without BMI, TZCNT executes as BSF, which gives the same result for every input except 0.
			if !slices.Contains(extensions[t], extension) && in.Opcode != "TZCNTQ" {
				return fmt.Errorf("%s needs %s", in.Opcode, strings.Join(in.ISA, ", "))
			}
		}
		for _, r := range in.Registers() {
			if p := reg.ToPhysical(r); r.Kind() == reg.KindVector && int(p.PhysicalIndex()) >= t.Registers {
				return fmt.Errorf("%s uses %s, which %s lacks", in.Opcode, r.Asm(), t.Name)
			}
		}
	}
	return nil
}
