//go:build unix

package atomicfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// copyOwnership gives file the owner and group of existing.
func copyOwnership(file *os.File, existing fs.FileInfo) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	actual, expected := info.Sys().(*syscall.Stat_t), existing.Sys().(*syscall.Stat_t)
	if actual.Uid == expected.Uid && actual.Gid == expected.Gid { // as on a file system that has no chown
		return nil
	}
	if err := file.Chown(int(expected.Uid), int(expected.Gid)); err != nil {
		return fmt.Errorf("a replacement cannot keep the file's owner %d and group %d (%w): run as that user and group, or remove the file first",
			expected.Uid, expected.Gid, errors.Unwrap(err))
	}
	return nil
}

// syncDirectory makes a rename durable, where the directory can be opened and synced.
func syncDirectory(path string) error {
	directory, err := os.Open(cmp.Or(path, "."))
	if err == nil {
		err = cmp.Or(directory.Sync(), directory.Close())
	}
	if errors.Is(err, unix.EIO) {
		return err
	}
	return nil
}

func duplicateDescriptor(descriptor int, name string) (*os.File, error) {
	var info unix.Stat_t
	flags, err := unix.FcntlInt(uintptr(descriptor), unix.F_GETFL, 0)
	// A descriptor with no file type is the Go runtime's poller, which took a number that the shell left unused.
	if err != nil || flags&unix.O_ACCMODE == unix.O_RDONLY || unix.Fstat(descriptor, &info) != nil || info.Mode&unix.S_IFMT == 0 {
		return nil, fmt.Errorf("descriptor %d is not open for writing", descriptor)
	}
	duplicate, err := unix.FcntlInt(uintptr(descriptor), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(duplicate), name), nil
}

func tryLock(file *os.File) error { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) }

// createLocked returns an unlocked file on a file system without locks, where no cleanup can lock it either.
func createLocked(path string, mode fs.FileMode) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, err
	}
	lockErr := tryLock(file)
	if _, err := os.Lstat(path); errors.Is(lockErr, unix.EWOULDBLOCK) || errors.Is(err, fs.ErrNotExist) {
		discardTemporary(file)
		return nil, errLockLost
	}
	return file, nil
}

// removeIfUnlocked unlinks while it holds the lock, so that createLocked sees either the lock or the removal.
func removeIfUnlocked(path string) {
	file, err := os.OpenFile(path, os.O_WRONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer file.Close()
	if tryLock(file) == nil {
		_ = os.Remove(path)
	}
}

func isBlockedByReader(error) bool { return false }
