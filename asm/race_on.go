//go:build race && (amd64 || arm64) && !purego

package asm

import (
	"runtime"
	"unsafe"
)

const raceEnabled = true

func (a accessKind) recordRange(addr unsafe.Pointer, bytes int) {
	if a == writeAccess {
		runtime.RaceWriteRange(addr, bytes)
	} else {
		runtime.RaceReadRange(addr, bytes)
	}
}
