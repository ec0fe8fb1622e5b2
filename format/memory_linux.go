package format

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// adviseHugePages asks for them under a large array, since page faults are most of the cost of reading one.
func adviseHugePages(array []byte) {
	const large = 8 << 20
	if len(array) >= large {
		toPageStart := -uintptr(unsafe.Pointer(&array[0])) % uintptr(os.Getpagesize())
		_ = unix.Madvise(array[toPageStart:], unix.MADV_HUGEPAGE) // only advice
	}
}
