// Package asm contains the generated micro-kernels, each behind a wrapper that dispatches on the active ISA.
// It is not for use outside this module and has no compatibility guarantee: package kernels is the public interface.
//
// The kernels do not validate their arguments, and an invalid argument corrupts memory. Assembly cannot be preempted, so
// callers split long inputs into short calls. Edit the descriptions in gen/kernels, never the generated files.
package asm

//go:generate go run -C ../gen .
