// Package atomicfile replaces a file atomically: it writes a temporary file in the same directory, syncs it,
// and renames it over the target. The old file's bytes are never modified.
package atomicfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"time"
)

// Write replaces the file at path with the output of writeContent, and leaves it unchanged on any error
// except an I/O error from the directory sync that follows the rename.
// It follows symbolic links, and preserves the file's permissions, owner and group. If that is impossible, it fails
// before it calls writeContent. If the rename fails, the content is kept in a ".new" file that the error names.
//
// A path that is not a regular file's own name, such as a pipe, a device or /dev/fd/3, is written as a stream.
func Write(path string, writeContent func(io.Writer) error) error {
	destination, err := resolveTarget(path)
	switch {
	case err != nil:
	case destination.isStream():
		err = writeStream(destination, writeContent)
	default:
		err = replaceFile(destination, writeContent)
	}
	return wrapError(path, err)
}

// CheckWritable returns the error, if any, that Write would return before it calls writeContent.
// It does not open a named pipe or a device, so it does not check their permissions.
func CheckWritable(path string) error {
	destination, err := resolveTarget(path)
	var file *os.File
	switch {
	case err != nil:
	case destination.isDescriptor:
		err = writeStream(destination, func(io.Writer) error { return nil })
	case !destination.isStream(): // opening a pipe would block, and closing it would send its reader EOF
		file, err = createReplacement(destination)
		if err == nil {
			discardTemporary(file)
		}
	}
	return wrapError(path, err)
}

func writeStream(destination target, writeContent func(io.Writer) error) error {
	stream, err := destination.openStream()
	if err != nil {
		return err
	}
	return cmp.Or(writeBuffered(stream, writeContent), stream.Close())
}

func replaceFile(destination target, writeContent func(io.Writer) error) error {
	removeOrphanedTemporaries(destination.getDirectory())
	temporary, err := createReplacement(destination)
	if err != nil {
		return err
	}
	// Closing releases the lock, so it follows the rename.
	isComplete := false
	defer func() {
		if isComplete {
			_ = temporary.Close() // Sync has reported any write error
		} else {
			discardTemporary(temporary)
		}
	}()
	if err := writeBuffered(temporary, writeContent); err != nil {
		return err
	}
	if err := temporary.Sync(); err != nil {
		return err
	}
	isComplete = true
	if err := renameWithRetries(temporary.Name(), destination.path); err != nil {
		return fmt.Errorf("%w; the new content is in %s", cmp.Or(errors.Unwrap(err), err), preserveContent(temporary.Name(), destination.path))
	}
	return syncDirectory(destination.getDirectory())
}

// createReplacement returns a locked temporary file that can be renamed over destination with no change of metadata.
func createReplacement(destination target) (*os.File, error) {
	if destination.existing == nil {
		return createTemporary(destination.getDirectory(), 0o666)
	}
	mode := destination.existing.Mode().Perm()
	if mode&0o222 == 0 {
		return nil, fmt.Errorf("the file is read-only (mode %04o)", mode)
	}
	if err := checkReplaceable(destination.path); err != nil {
		return nil, err
	}
	// Until it has the right owner and group, the file must not grant the creator's group any access.
	temporary, err := createTemporary(destination.getDirectory(), 0o600)
	if err != nil {
		return nil, err
	}
	if err := copyOwnership(temporary, destination.existing); err != nil {
		discardTemporary(temporary)
		return nil, err
	}
	_ = temporary.Chmod(mode) // some file systems have no permissions
	return temporary, nil
}

func writeBuffered(file *os.File, writeContent func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(file, 64<<10)
	if err := writeContent(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

// Tests replace these to inject failures.
var (
	renameFile    = os.Rename
	isRetryable   = isBlockedByReader
	renameTimeout = 5 * time.Second
)

// renameWithRetries retries with exponential backoff while another process blocks the rename, as a reader does on Windows.
func renameWithRetries(oldPath, newPath string) error {
	const maxDelay = 100 * time.Millisecond
	deadline := time.Now().Add(renameTimeout)
	for delay := time.Millisecond; ; delay = min(2*delay, maxDelay) {
		err := renameFile(oldPath, newPath)
		if err == nil || !isRetryable(err) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(delay)
	}
}

// preserveContent renames the temporary file to a visible name that no cleanup removes, and returns its final path.
func preserveContent(temporaryPath, path string) string {
	visiblePath := fmt.Sprintf("%s.%08x.new", path, rand.Uint32())
	if os.Rename(temporaryPath, visiblePath) != nil {
		return temporaryPath
	}
	return visiblePath
}

// wrapError names the caller's path instead of the temporary file.
func wrapError(path string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // a wrapped one comes from writeContent, and names another file
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
