//go:build !linux

package memory

import "math"

func getFreeAddressSpace() float64 { return math.Inf(1) }
