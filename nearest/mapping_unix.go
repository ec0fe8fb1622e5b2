//go:build unix

package nearest

import (
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// mapFile maps size bytes of file read-only. It returns no mapping and no error if the file system does not support mmap.
func mapFile(file *os.File, size int) (*mapping, error) {
	data, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED)
	if errors.Is(err, unix.ENODEV) || errors.Is(err, errors.ErrUnsupported) {
		return nil, nil
	}
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	m := &mapping{data}
	runtime.AddCleanup(m, func(data []byte) { _ = unix.Munmap(data) }, data) // fails only for memory that is not mapped
	return m, nil
}
