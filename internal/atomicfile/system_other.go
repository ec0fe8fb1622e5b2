//go:build !unix && !windows

package atomicfile

import (
	"io/fs"
	"os"
)

// Without file locks, an orphan cannot be distinguished from a write in progress.

func createLocked(path string, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
}

func removeIfUnlocked(string) {}

func isBlockedByReader(error) bool { return false }
