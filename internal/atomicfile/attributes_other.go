//go:build !linux

package atomicfile

func checkReplaceable(string) error { return nil }
