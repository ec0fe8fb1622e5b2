//go:build purego || !(amd64 || arm64)

package isa

func detectISA() (ISA, string) {
	return Generic, "this build has no assembly: the purego tag, or an architecture without a back end"
}
