package atomicfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
)

// A writer holds a lock on its temporary file, which the system releases when the process dies.
// A temporary file without a lock is therefore an orphan.
const (
	temporaryPrefix = ".hinge-"
	temporarySuffix = ".tmp"
	randomDigits    = 16
)

// errLockLost means that a concurrent cleanup took a new file for an orphan before its creator locked it.
var errLockLost = errors.New("the temporary file was removed before it was locked")

// createTemporary creates and locks a file in directory, which is empty or ends in a separator.
func createTemporary(directory string, mode fs.FileMode) (*os.File, error) {
	for {
		file, err := createLocked(fmt.Sprintf("%s%s%0*x%s", directory, temporaryPrefix, randomDigits, rand.Uint64(), temporarySuffix), mode)
		if !errors.Is(err, errLockLost) {
			return file, err
		}
	}
}

// discardTemporary ignores errors, since the next cleanup removes whatever remains.
func discardTemporary(file *os.File) {
	_ = file.Close()
	_ = os.Remove(file.Name())
}

func isTemporaryName(name string) bool {
	digits, hasPrefix := strings.CutPrefix(name, temporaryPrefix)
	digits, hasSuffix := strings.CutSuffix(digits, temporarySuffix)
	return hasPrefix && hasSuffix && len(digits) == randomDigits && strings.Trim(digits, "0123456789abcdef") == ""
}

// removeOrphanedTemporaries deletes the files that killed writers left in directory. A failure here must not fail a write.
func removeOrphanedTemporaries(directory string) {
	listing, err := os.Open(cmp.Or(directory, "."))
	if err != nil {
		return
	}
	defer listing.Close()
	for err == nil {
		var entries []fs.DirEntry
		entries, err = listing.ReadDir(1024)
		for _, entry := range entries {
			if entry.Type().IsRegular() && isTemporaryName(entry.Name()) {
				removeIfUnlocked(directory + entry.Name())
			}
		}
	}
}
