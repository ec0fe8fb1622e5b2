//go:build !purego

package asm

import (
	"runtime"
	"runtime/debug"
)

// flushGuard clears a kernel's flush-to-zero mode if a memory fault aborts the kernel. MXCSR is per thread, so the goroutine
// is locked to its thread until restoreState. That is needed only under debug.SetPanicOnFault; otherwise a fault ends the process.
type flushGuard struct{ locked, returned bool }

func newFlushGuard() flushGuard {
	if !debug.SetPanicOnFault(false) {
		return flushGuard{}
	}
	debug.SetPanicOnFault(true)
	runtime.LockOSThread()
	return flushGuard{locked: true}
}

func (g *flushGuard) restoreState() {
	if !g.returned {
		disableFlushToZero()
	}
	if g.locked {
		runtime.UnlockOSThread()
	}
}

// disableFlushToZero clears flush-to-zero and denormals-are-zero in MXCSR.
func disableFlushToZero()
