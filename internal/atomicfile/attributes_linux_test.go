package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// mountPrivately mounts in a namespace of the test's own thread, which ends with the test.
func mountPrivately(t *testing.T, source, target, fileSystem string, flags uintptr, options string) {
	t.Helper()
	runtime.LockOSThread()
	if unix.Unshare(unix.CLONE_NEWNS) != nil || unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") != nil {
		t.Skip("requires permission to create a mount namespace")
	}
	requireNoError(t, unix.Mount(source, target, fileSystem, flags, options))
	t.Cleanup(func() { requireNoError(t, unix.Unmount(target, unix.MNT_DETACH)) })
}

func TestMountedFileIsRejected(t *testing.T) {
	path := createOldFile(t)
	mountPrivately(t, createOldFile(t), path, "", unix.MS_BIND, "")
	checkRejected(t, path, "mount point")
	checkFile(t, path, "old", 1)
}

func TestFullDiskKeepsOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	mountPrivately(t, "tmpfs", filepath.Dir(path), "tmpfs", 0, "size=256k")
	requireNoError(t, os.WriteFile(path, []byte("old"), 0o600))
	if err := Write(path, writeText(strings.Repeat("new", 1<<18))); !errors.Is(err, unix.ENOSPC) {
		t.Errorf("got error %v, expected ENOSPC", err)
	}
	checkFile(t, path, "old", 1)
}
