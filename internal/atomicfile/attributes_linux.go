package atomicfile

import (
	"errors"

	"golang.org/x/sys/unix"
)

// checkReplaceable rejects a file that rename(2) cannot replace. Without statx, the rename itself reports that.
func checkReplaceable(path string) error {
	var info unix.Statx_t
	switch {
	case unix.Statx(unix.AT_FDCWD, path, 0, 0, &info) != nil:
	case info.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0:
		return errors.New("the file is a mount point, which cannot be replaced atomically: mount its directory instead")
	case info.Attributes&(unix.STATX_ATTR_IMMUTABLE|unix.STATX_ATTR_APPEND) != 0:
		return errors.New("the file has the immutable or append-only attribute")
	}
	return nil
}
