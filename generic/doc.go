// Package generic implements the micro-kernels in portable Go. They are written by hand and share no code with the
// generator, so that they are an independent check on it. Each has the contract of the function of the same name in
// package asm. They are not for use outside this module: package kernels is the public interface.
package generic
