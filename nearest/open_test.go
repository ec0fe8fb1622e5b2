package nearest

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"testing/iotest"
	"unsafe"

	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/kernels"
)

func TestOpenedIndexIsIndependentOfItsFile(t *testing.T) {
	const rowCount, cols = 1000, 40
	rows := kernels.Matrix(illconditioned.Kinds[0].Rows(1, rowCount, cols))
	expected := referenceIndex{}
	expected.putRows(makeIDRange(0, rowCount), rows, Float32)
	otherIndex := serializeIndex(t, newIndex(t, illconditioned.Kinds[0].Rows(2, rowCount, cols), kernels.Euclidean))
	for name, modifyFile := range map[string]func(path string) error{
		"overwritten": func(path string) error { return os.WriteFile(path, otherIndex, 0o600) }, // keeps the inode, as cp does
		"truncated":   func(path string) error { return os.Truncate(path, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // so that SIGBUS names this test
			path := filepath.Join(t.TempDir(), "index")
			requireNoError(t, newIndex(t, rows, kernels.Euclidean).Save(path))
			ix, err := Open(path)
			requireNoError(t, err)
			requireNoError(t, modifyFile(path))
			expected.checkIndex(t, name, ix, rows.Slice(0, 13), 5)
		})
	}
}

func TestReadFailuresAreReported(t *testing.T) {
	data, err := os.ReadFile("testdata/format1.index")
	requireNoError(t, err)
	errDisk := errors.New("disk failure")
	for _, readable := range []int{0, 10, fileAlignment, 2 * fileAlignment, len(data) / 2, len(data) - checksumBytes, len(data) - 1} {
		// A file that shrinks after Stat ends before its size.
		for readErr, expected := range map[error]error{io.EOF: ErrDamaged, errDisk: errDisk} {
			stream := io.MultiReader(bytes.NewReader(data[:readable]), iotest.ErrReader(readErr))
			if _, err := decodeIndex(&sectionReader{stream: stream, size: len(data)}); !errors.Is(err, expected) {
				t.Errorf("%v after %d of %d bytes: got %v, expected %v", readErr, readable, len(data), err, expected)
			}
		}
	}
}

func TestLargeInvalidFileIsRejectedWithoutAllocating(t *testing.T) {
	const fileSize, maxAllocated = 16 << 20, 1 << 20
	forEachOpenFunc(t, func(t *testing.T, open openFunc) {
		for prefix, expected := range map[string]error{"1,2,3\n": ErrNotIndex, fileMagic: ErrDamaged} {
			path := filepath.Join(t.TempDir(), "index")
			requireNoError(t, os.WriteFile(path, []byte(prefix), 0o600))
			requireNoError(t, os.Truncate(path, fileSize))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := open(path)
			runtime.ReadMemStats(&after)
			if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, expected) || allocated > maxAllocated {
				t.Errorf("prefix %q: got %v after allocating %d bytes, expected %v", prefix, err, allocated, expected)
			}
		}
	})
}

func TestUnknownSectionsAreSkipped(t *testing.T) {
	data := serializeIndex(t, newIndex(t, newMatrix(1, 3, 4), kernels.Dot))
	var unknown bytes.Buffer
	(&fileWriter{out: &unknown}).writeSection(sectionHeader{Tag: '?'}, bytes.Repeat([]byte{1}, 2*checksumChunkBytes+1))
	extended := withChecksum(slices.Concat(data[:fileAlignment], unknown.Bytes(), data[fileAlignment:len(data)-checksumBytes]))
	for name, decode := range decoders {
		ix, err := decode(extended)
		requireNoError(t, err)
		if !bytes.Equal(serializeIndex(t, ix), data) {
			t.Errorf("%s: an unknown section changed the index", name)
		}
	}
}

func TestOpenedSegmentsStartOnCacheLines(t *testing.T) {
	forEachOpenFunc(t, func(t *testing.T, open openFunc) {
		for _, rowCount := range []int{1, 7, 130, 3000} {
			ix := saveAndReopen(t, newIndex(t, illconditioned.Kinds[0].Rows(1, rowCount, 5), kernels.Euclidean), open)
			seg := ix.current.Load().segments[0]
			rows, codes := unsafe.Pointer(unsafe.SliceData(seg.rows.Floats)), unsafe.Pointer(unsafe.SliceData(seg.codes.Words))
			if uintptr(rows)%fileAlignment != 0 || uintptr(codes)%fileAlignment != 0 {
				t.Errorf("%d rows: the values are at %p and the codes at %p, expected multiples of %d", rowCount, rows, codes, fileAlignment)
			}
		}
	})
}

func TestOpenedIndexFreesDroppedSegments(t *testing.T) {
	const segmentCount = 4
	path := filepath.Join(t.TempDir(), "index")
	requireNoError(t, newIndex(t, illconditioned.Kinds[0].Rows(1, segmentCount*maxSegmentRows, 8), kernels.Euclidean).Save(path))
	baseline := measureLiveHeap()
	ix, err := Open(path)
	requireNoError(t, err)
	opened := measureLiveHeap() - baseline
	ix.Delete(makeIDRange(maxSegmentRows, segmentCount*maxSegmentRows))
	if retained := measureLiveHeap() - baseline; retained > 1.5*opened/segmentCount {
		t.Errorf("1 of %d segments retains %.0f of %.0f bytes", segmentCount, retained, opened)
	}
	runtime.KeepAlive(ix)
}
