//go:build unix

package atomicfile

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestDescriptorIsWrittenAsStream(t *testing.T) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	requireNoError(t, err)
	path, link := fmt.Sprintf("/dev/fd/%d", log.Fd()), filepath.Join(t.TempDir(), "link")
	requireNoError(t, os.Symlink(path, link))
	requireNoError(t, writeText("before ")(log))
	requireNoError(t, CheckWritable(path))
	requireNoError(t, Write(path, writeText("one ")))
	requireNoError(t, Write(link, writeText("two ")))
	requireNoError(t, writeText("after")(log))
	requireNoError(t, log.Close())
	checkFile(t, log.Name(), "before one two after", 1)

	input, err := os.Open(log.Name())
	requireNoError(t, err)
	checkRejected(t, fmt.Sprintf("/dev/fd/%d", input.Fd()), "not open for writing")
	requireNoError(t, input.Close())
	checkFile(t, log.Name(), "before one two after", 1)
}

func TestOpenReaderKeepsOldContent(t *testing.T) {
	path := createOldFile(t)
	reader, err := os.Open(path)
	requireNoError(t, err)
	defer reader.Close()
	requireNoError(t, Write(path, writeText("new")))
	if content, err := io.ReadAll(reader); string(content) != "old" {
		t.Errorf("got %q and error %v, expected the old content", content, err)
	}
}

func createFileOwnedBy(t *testing.T, userID, groupID int) (path string) {
	t.Helper()
	path = createOldFile(t)
	if os.Chown(path, userID, groupID) != nil {
		t.Skip("requires permission to change a file's owner")
	}
	return path
}

func TestOwnerAndGroupArePreserved(t *testing.T) {
	path := createFileOwnedBy(t, 1234, 5678)
	requireNoError(t, Write(path, writeText("new")))
	checkFile(t, path, "new", 1)
	info, err := os.Stat(path)
	requireNoError(t, err)
	if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 1234 || owner.Gid != 5678 {
		t.Errorf("got owner %d:%d, expected 1234:5678", owner.Uid, owner.Gid)
	}
}

func TestOwnershipThatCannotBePreservedIsRejected(t *testing.T) {
	const writerID = 4321
	for _, ownerID := range []int{1234, writerID} { // the second differs from the writer in its group only
		t.Run(fmt.Sprint("owner=", ownerID), func(t *testing.T) {
			path := createFileOwnedBy(t, ownerID, 5678)
			requireNoError(t, os.Chmod(path, 0o666))
			requireNoError(t, os.Chmod(filepath.Dir(path), 0o777))
			t.Chdir(filepath.Dir(path))
			originalID := os.Geteuid()
			requireNoError(t, syscall.Seteuid(writerID))
			defer func() { requireNoError(t, syscall.Seteuid(originalID)) }()
			checkRejected(t, "out", fmt.Sprintf("owner %d and group 5678", ownerID))
			checkFile(t, "out", "old", 1)
		})
	}
}
