package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// createLocked opens the file through an os.Root, whose handles, unlike those of os.OpenFile, allow a rename while open.
// The open handle is the lock: it makes the exclusive open in removeIfUnlocked fail.
func createLocked(path string, mode fs.FileMode) (*os.File, error) {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.OpenFile(filepath.Base(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
}

func removeIfUnlocked(path string) {
	const noSharing = 0
	widePath, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return
	}
	handle, err := windows.CreateFile(widePath, windows.GENERIC_WRITE, noSharing, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_DELETE_ON_CLOSE, 0)
	if err == nil {
		_ = windows.CloseHandle(handle)
	}
}

// isBlockedByReader recognises the errors of a rename whose source or target another process has open.
func isBlockedByReader(err error) bool {
	return errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
}
