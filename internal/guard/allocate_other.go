//go:build !unix

package guard

import "testing"

// allocateGuarded has no guard page on this platform, so only the sentinels protect the buffer.
// The extra capacity keeps the pointer of an empty buffer inside the allocation.
func allocateGuarded(_ testing.TB, _ Side, size int) []byte {
	return make([]byte, size, size+sentinelByteCount)
}
