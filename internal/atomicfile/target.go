package atomicfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// maxSymlinkDepth bounds a chain of symbolic links, as operating systems do.
const maxSymlinkDepth = 40

// target is a path with its symbolic links resolved.
type target struct {
	path string
	// existing is nil if path does not exist.
	existing fs.FileInfo
	// isDescriptor is set if path names a file descriptor, and isOwnDescriptor if that belongs to this process.
	isDescriptor, isOwnDescriptor bool
}

// resolveTarget follows symbolic links to a file name, which need not exist, or to a file descriptor.
func resolveTarget(path string) (target, error) {
	if path == "" {
		return target{}, errors.New("the path is empty")
	}
	t := target{path: path}
	for range maxSymlinkDepth {
		t.isDescriptor, t.isOwnDescriptor = isDescriptorDirectory(t.getDirectory())
		linkTarget, err := os.Readlink(t.path)
		if err != nil || t.isDescriptor {
			t.existing, err = statExisting(t.path)
			return t, err
		}
		if !filepath.IsAbs(linkTarget) {
			linkTarget = t.getDirectory() + linkTarget // Join would clean "..", which is wrong after a linked directory
		}
		t.path = linkTarget
	}
	return t, errors.New("too many levels of symbolic links")
}

// IsSameTarget reports whether Write resolves both paths to one name in one directory. The file need not exist.
func IsSameTarget(firstPath, secondPath string) bool {
	first, firstErr := resolveTarget(firstPath)
	second, secondErr := resolveTarget(secondPath)
	if firstErr != nil || secondErr != nil || filepath.Base(first.path) != filepath.Base(second.path) {
		return false
	}
	firstDirectory, firstErr := os.Stat(cmp.Or(first.getDirectory(), "."))
	secondDirectory, secondErr := os.Stat(cmp.Or(second.getDirectory(), "."))
	return firstErr == nil && secondErr == nil && os.SameFile(firstDirectory, secondDirectory)
}

// statExisting returns nil if path does not exist, and rejects a directory.
func statExisting(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err == nil && info.IsDir():
		return nil, errors.New("the path is a directory")
	}
	return info, err
}

// isDescriptorDirectory recognises /dev/fd, and Linux's /proc/PID/fd and /proc/PID/task/TID/fd.
func isDescriptorDirectory(directory string) (isMatch, isOwnProcess bool) {
	directory, _ = filepath.EvalSymlinks(cmp.Or(directory, "."))
	if directory == "/dev/fd" {
		return true, true
	}
	processID, _ := os.Readlink("/proc/self")
	return strings.HasPrefix(directory, "/proc/") && strings.HasSuffix(directory, "/fd"), strings.HasPrefix(directory, "/proc/"+processID+"/")
}

// getDirectory returns an empty string, or a path that ends in a separator.
func (t target) getDirectory() string {
	directory, _ := filepath.Split(t.path)
	return directory
}

func (t target) isStream() bool {
	return t.isDescriptor || t.existing != nil && !t.existing.Mode().IsRegular()
}

// openStream duplicates a descriptor of this process. Opening it by name would create a separate file offset,
// and overwrite what others write to the descriptor.
func (t target) openStream() (*os.File, error) {
	if descriptor, err := strconv.Atoi(filepath.Base(t.path)); t.isDescriptor && t.isOwnDescriptor && err == nil {
		return duplicateDescriptor(descriptor, t.path)
	}
	if t.isDescriptor {
		return os.OpenFile(t.path, os.O_WRONLY|os.O_APPEND, 0)
	}
	return os.OpenFile(t.path, os.O_WRONLY, 0)
}
