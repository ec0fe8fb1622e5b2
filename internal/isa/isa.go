// Package isa detects CPU features and selects the instruction set architecture (ISA) that kernels dispatch to.
package isa

import (
	"fmt"
	"os"
	"strings"
)

// ISA identifies an instruction set for which there is a set of micro-kernels.
type ISA uint8

// The values of ISA.
const (
	Generic ISA = iota
	AVX2
	AVX512
	NEON
)

// All lists every ISA, whether or not this processor supports it.
var All = [...]ISA{Generic, AVX2, AVX512, NEON}

func (t ISA) String() string {
	return [...]string{Generic: "generic", AVX2: "avx2", AVX512: "avx512", NEON: "neon"}[t]
}

var detected, detectionReason = detectISA()

// Active is the ISA in use, and Reason describes why it was selected. Only tests change Active after start-up.
var Active, Reason = selectISA(detected, detectionReason, os.Getenv("HINGE_ISA"))

// Supported reports whether this processor and build can run t.
func (t ISA) Supported() bool { return t.isSubsetOf(detected) }

// isSubsetOf reports whether a processor that supports highest also supports t.
func (t ISA) isSubsetOf(highest ISA) bool {
	return t == Generic || t == highest || t == AVX2 && highest == AVX512
}

// selectISA returns the ISA that request names if highest includes it, and otherwise highest, with the reason.
func selectISA(highest ISA, reason, request string) (ISA, string) {
	name := strings.ToLower(strings.TrimSpace(request))
	if name == "" {
		return highest, reason
	}
	for _, t := range All {
		if t.String() != name {
			continue
		}
		if t.isSubsetOf(highest) {
			return t, "selected by HINGE_ISA"
		}
		return highest, fmt.Sprintf("%s; HINGE_ISA=%s is not supported by this processor or build", reason, name)
	}
	return highest, fmt.Sprintf("%s; HINGE_ISA=%q is not a known ISA", reason, request)
}
