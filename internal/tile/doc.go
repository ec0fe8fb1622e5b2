// Package tile implements blocked single-precision matrix multiplication (GEMM) in the manner of GotoBLAS and BLIS: it packs
// the right operand into panels, and runs the register-tile micro-kernel over strips of the left operand.
//
// Its matrices must have passed Check. Each assembly call does a bounded amount of work.
package tile
