//go:build !linux

package nearest

func allocateSlice[T fileElement](n int) []T { return make([]T, n) }
