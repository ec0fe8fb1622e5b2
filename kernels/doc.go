// Package kernels computes pairwise distances, nearest rows, log-sum-exp and softmax on float32 data, with SIMD
// where the processor supports it.
//
// Every function validates its arguments, is safe for concurrent use, and does not allocate once its scratch has been allocated.
// It runs on the calling goroutine unless Options requests workers. The error bound that each function states is measured
// against float64 arithmetic on the same inputs.
package kernels

import "github.com/hinge/hinge/internal/isa"

// ISA returns the instruction set in use: generic, avx2, avx512 or neon. The environment variable HINGE_ISA can select a lower one.
func ISA() string { return isa.Active.String() }
