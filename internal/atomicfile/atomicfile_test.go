package atomicfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

func writeText(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// checkFile asserts the content of path, and the number of files in its directory.
func checkFile(t *testing.T, path, expectedContent string, expectedFileCount int) {
	t.Helper()
	content, err := os.ReadFile(path)
	requireNoError(t, err)
	entries, err := os.ReadDir(filepath.Dir(path))
	requireNoError(t, err)
	if string(content) != expectedContent || len(entries) != expectedFileCount {
		t.Errorf("got %.40q among %d files, expected %q among %d", content, len(entries), expectedContent, expectedFileCount)
	}
}

// checkRejected asserts that CheckWritable and Write both fail before any content is requested.
func checkRejected(t *testing.T, path, expectedCause string) {
	t.Helper()
	writeErr := Write(path, func(io.Writer) error {
		t.Errorf("%q: the content was requested", path)
		return nil
	})
	for _, err := range []error{CheckWritable(path), writeErr} {
		message := fmt.Sprint(err)
		if !strings.HasPrefix(message, "cannot write "+path+": ") || !strings.Contains(message, expectedCause) || strings.Contains(message, ".tmp") {
			t.Errorf("%q: got error %v, expected the cause %q", path, err, expectedCause)
		}
	}
}

func createOldFile(t *testing.T) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "out")
	requireNoError(t, Write(path, writeText("old")))
	return path
}

func TestFailedWriteKeepsOldFile(t *testing.T) {
	path := createOldFile(t)
	requireNoError(t, CheckWritable(path))
	failure := errors.New("failure")
	err := Write(path, func(w io.Writer) error { return errors.Join(writeText("new")(w), failure) })
	if !errors.Is(err, failure) {
		t.Errorf("got error %v, expected %v", err, failure)
	}
	checkFile(t, path, "old", 1)
}

func TestSymlinkAndPermissionsArePreserved(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("requires symbolic links and Unix permissions")
	}
	directory := t.TempDir()
	path, link := filepath.Join(directory, "out"), filepath.Join(directory, "link")
	requireNoError(t, os.Symlink("out", link))
	requireNoError(t, Write(link, writeText("old")))
	requireNoError(t, os.Chmod(path, 0o660))
	requireNoError(t, Write(link, writeText("new")))
	checkFile(t, path, "new", 2)
	info, err := os.Stat(path)
	requireNoError(t, err)
	if info.Mode().Perm() != 0o660 {
		t.Errorf("got mode %v, expected 0660", info.Mode())
	}
}

func TestInvalidPathsAreRejected(t *testing.T) {
	directory := t.TempDir()
	readOnlyPath := filepath.Join(directory, "out")
	requireNoError(t, os.WriteFile(readOnlyPath, nil, 0o400))
	checkRejected(t, directory, "is a directory")
	checkRejected(t, readOnlyPath, "read-only")
	checkRejected(t, filepath.Join(directory, "absent", "out"), "")
	checkRejected(t, "", "empty")
}

var errBusy = errors.New("busy")

// failRenames makes the first failureCount renames fail with errBusy, and returns a pointer to the number of attempts.
func failRenames(t *testing.T, failureCount int, retryable bool, timeout time.Duration) (attemptCount *int) {
	defaultTimeout := renameTimeout
	t.Cleanup(func() { renameFile, isRetryable, renameTimeout = os.Rename, isBlockedByReader, defaultTimeout })
	attemptCount = new(0)
	renameFile = func(oldPath, newPath string) error {
		*attemptCount++
		if *attemptCount > failureCount {
			return os.Rename(oldPath, newPath)
		}
		return &os.LinkError{Op: "rename", Old: oldPath, New: newPath, Err: errBusy}
	}
	isRetryable = func(error) bool { return retryable }
	renameTimeout = timeout
	return attemptCount
}

func TestFailedRenameKeepsBothVersions(t *testing.T) {
	for _, retryable := range []bool{false, true} {
		t.Run(fmt.Sprint("retryable=", retryable), func(t *testing.T) {
			path := createOldFile(t)
			attemptCount := failRenames(t, 1<<30, retryable, 10*time.Millisecond)
			err := Write(path, writeText("new"))
			_, newPath, _ := strings.Cut(fmt.Sprint(err), "the new content is in ")
			if !errors.Is(err, errBusy) || !strings.HasSuffix(newPath, ".new") || !retryable && *attemptCount != 1 {
				t.Fatalf("got error %v after %d attempts", err, *attemptCount)
			}
			checkFile(t, path, "old", 2)

			renameFile = os.Rename
			requireNoError(t, Write(path, writeText("newer")))
			checkFile(t, newPath, "new", 2)
		})
	}
}

func TestBlockedRenameIsRetried(t *testing.T) {
	path := createOldFile(t)
	failRenames(t, 3, true, time.Minute)
	requireNoError(t, Write(path, writeText("new")))
	checkFile(t, path, "new", 1)
}

func TestKilledWriterLeavesNothingAfterNextWrite(t *testing.T) {
	const pathVariable = "HINGE_TEST_KILLED_WRITER_PATH"
	if path := os.Getenv(pathVariable); path != "" {
		requireNoError(t, Write(path, func(w io.Writer) error {
			_, _ = w.Write(make([]byte, 1<<20))
			fmt.Println("writing")
			_, err := io.ReadAll(os.Stdin) // blocks until the kill
			return err
		}))
		return
	}
	path := createOldFile(t)
	unrelatedPath := filepath.Join(filepath.Dir(path), ".hinge-notes.tmp")
	requireNoError(t, os.WriteFile(unrelatedPath, []byte("notes"), 0o600))
	for range 3 {
		writer := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		writer.Env = append(os.Environ(), pathVariable+"="+path)
		_, stdinErr := writer.StdinPipe()
		stdout, stdoutErr := writer.StdoutPipe()
		requireNoError(t, errors.Join(stdinErr, stdoutErr, writer.Start()))
		_, err := bufio.NewReader(stdout).ReadString('\n')
		requireNoError(t, err)

		requireNoError(t, Write(path, writeText("old")))
		checkFile(t, path, "old", 3) // the running writer's file remains, and the previous orphan does not
		requireNoError(t, writer.Process.Kill())
		_ = writer.Wait() // reports the kill
		checkFile(t, path, "old", 3)
	}
	requireNoError(t, Write(path, writeText("new")))
	checkFile(t, unrelatedPath, "notes", 2)
}

func TestConcurrentWritersAllSucceed(t *testing.T) {
	directory := t.TempDir()
	var group sync.WaitGroup
	for writer := range 8 {
		group.Go(func() {
			for version := range 20 {
				if err := Write(filepath.Join(directory, fmt.Sprint(writer%4)), writeText(fmt.Sprint(version))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	checkFile(t, filepath.Join(directory, "0"), "19", 4)
}
