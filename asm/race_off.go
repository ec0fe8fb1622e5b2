//go:build !race && (amd64 || arm64) && !purego

package asm

import "unsafe"

const raceEnabled = false

func (accessKind) recordRange(unsafe.Pointer, int) {}
