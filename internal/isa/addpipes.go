package isa

import "github.com/klauspost/cpuid/v2"

const zen3Family = 0x19

// HasSeparateAddPipes reports whether vector subtractions issue in parallel with FMAs at no cost to them, so that
// a direct-difference tile is as fast as a dot-product tile. Only tests change it.
var HasSeparateAddPipes = cpuid.CPU.VendorID == cpuid.AMD && cpuid.CPU.Family >= zen3Family
