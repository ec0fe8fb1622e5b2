package nearest

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/kernels"
)

// newFormat1Rows returns the contents of testdata/format1.index, which stores float16 and was saved on AVX-512 with VNNI.
func newFormat1Rows() (ids []int, rows kernels.Matrix) {
	rows = kernels.NewMatrix(130, 3)
	for i := range rows.Rows {
		ids = append(ids, 7*i-300)
		copy(rows.Row(i), []float32{float32(i), float32(i*i%17) / 4, float32(-i % 5)})
	}
	return ids, rows
}

type openFunc func(path string) (*Index, error)

// forEachOpenFunc runs test as a subtest with Open, and as another with OpenMapped.
func forEachOpenFunc(t *testing.T, test func(t *testing.T, open openFunc)) {
	t.Run("Open", func(t *testing.T) { test(t, Open) })
	t.Run("OpenMapped", func(t *testing.T) { test(t, OpenMapped) })
}

// decoders holds the in-memory equivalents of Open and OpenMapped.
var decoders = map[string]func(data []byte) (*Index, error){
	"stream": func(data []byte) (*Index, error) {
		return decodeIndex(&sectionReader{stream: bytes.NewReader(data), size: len(data)})
	},
	"mapping": func(data []byte) (*Index, error) {
		return decodeIndex(&sectionReader{mapping: &mapping{data}, size: len(data)})
	},
}

func TestFormat1OpensOnEveryISA(t *testing.T) {
	ids, rows := newFormat1Rows()
	m := referenceIndex{}
	m.putRows(ids, rows, Float32)
	isatest.Each(t, func(t *testing.T) {
		forEachOpenFunc(t, func(t *testing.T, open openFunc) {
			ix, err := open("testdata/format1.index")
			requireNoError(t, err)
			if ix.Metric() != kernels.Cosine || ix.Storage() != Float16 || ix.Metadata() != "format 1" {
				t.Errorf("got %v, %v and %q", ix.Metric(), ix.Storage(), ix.Metadata())
			}
			m.checkIndex(t, "format 1", ix, rows.Slice(40, 47), 4)
		})
	})
}

func serializeIndex(t testing.TB, ix *Index) []byte {
	var file bytes.Buffer
	requireNoError(t, ix.current.Load().writeTo(&file))
	return file.Bytes()
}

func withChecksum(body []byte) []byte {
	return binary.LittleEndian.AppendUint32(slices.Clip(body), crc32.ChecksumIEEE(body))
}

// The expected bytes are transcribed from docs/search-format.md.
func TestSaveFollowsTheSpecification(t *testing.T) {
	padSection := func(text string) string { return text + strings.Repeat("\x00", -len(text)&63) }
	expected := withChecksum([]byte(padSection("\x89HINGEIX\x01\x00\x00\x00\x03\x02\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x01") +
		padSection("RIDS\x00\x00\x00\x00\x08") + padSection("\xfe\xff\xff\xff\xff\xff\xff\xff") +
		padSection("ROWS\x00\x00\x00\x00\x04") + padSection("\x80\x3f\x00\xc0")))
	ix, err := Build(t.Context(), newMatrix(2, 9, 9, 1, -2), kernels.Dot, BuildOptions{IDs: []int{5, -2}, Storage: BFloat16})
	requireNoError(t, err)
	ix.Delete([]int{5})
	if !bytes.Equal(serializeIndex(t, ix), expected) {
		t.Errorf("got %q, expected %q", serializeIndex(t, ix), expected)
	}
}

func TestCorruptedFilesAreRejected(t *testing.T) {
	original, err := os.ReadFile("testdata/format1.index")
	requireNoError(t, err)
	for offset := range original {
		if testing.Short() && offset%9 != 0 {
			continue
		}
		changed := slices.Clone(original)
		changed[offset] ^= 1 << (offset % 8)
		for _, data := range [][]byte{changed, original[:offset], append(original[:len(original):len(original)], changed[offset])} {
			for name, decode := range decoders {
				if _, err := decode(data); !errors.Is(err, ErrDamaged) {
					t.Fatalf("%s, byte %d of %d: got %v", name, offset, len(data), err)
				}
			}
		}
	}
}

func TestOpenErrorsNameThePathAndCause(t *testing.T) { forEachOpenFunc(t, checkOpenErrors) }

func checkOpenErrors(t *testing.T, open openFunc) {
	original, err := os.ReadFile("testdata/format1.index")
	requireNoError(t, err)
	corrupted := slices.Clone(original)
	corrupted[len(original)/2]++
	path, newer := filepath.Join(t.TempDir(), "index"), slices.Clone(original[:len(original)-checksumBytes])
	newer[len(fileMagic)]++
	if _, err := open(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("no file: %v", err)
	}
	for contents, expected := range map[string]string{
		"": "not a saved index", "1,2,3\n4,5,6\n": "not a saved index", string(original[:100]): "damaged", string(withChecksum(newer)): "format 2",
		string(corrupted): "checksum", string(withChecksum(original[:fileAlignment+1])): "truncated", string(withChecksum(original[:2*fileAlignment])): "past the end",
	} {
		requireNoError(t, os.WriteFile(path, []byte(contents), 0o600))
		if _, err := open(path); err == nil || !strings.Contains(err.Error(), expected) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}

// FuzzOpen recomputes the checksum, so that corrupted data reaches the parser.
func FuzzOpen(f *testing.F) {
	original, err := os.ReadFile("testdata/format1.index")
	requireNoError(f, err)
	f.Add(original[:len(original)-checksumBytes])
	f.Add(serializeIndex(f, newIndex(f, newMatrix(1, 1, 2), 0))[:5*fileAlignment])
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, decode := range decoders {
			ix, err := decode(withChecksum(body))
			if err != nil || ix.Cols() > 1000 {
				continue
			}
			_, err = ix.Search(t.Context(), nil, kernels.NewMatrix(7, ix.Cols()), 3)
			requireNoError(t, err)
			requireNoError(t, ix.Put([]int{1}, kernels.NewMatrix(1, ix.Cols())))
			_, err = decode(serializeIndex(t, ix))
			requireNoError(t, err)
		}
	})
}

func TestReplacingTheFileDoesNotDisturbItsReaders(t *testing.T) {
	forEachOpenFunc(t, checkReplacingTheFile)
}

func checkReplacingTheFile(t *testing.T, open openFunc) {
	rows, path := kernels.Matrix(illconditioned.Kinds[0].Rows(1, 400, 9)), filepath.Join(t.TempDir(), "index")
	requireNoError(t, newIndex(t, rows, kernels.Euclidean).Save(path))
	ix, err := open(path)
	requireNoError(t, err)
	m := referenceIndex{}
	m.putRows(makeIDRange(0, rows.Rows), rows, Float32)
	requireNoError(t, ix.Save(path))
	requireNoError(t, newIndex(t, kernels.Matrix{}, kernels.Dot).Save(path))
	runtime.GC()
	m.checkIndex(t, "the old index", ix, rows.Slice(0, 4), 3)
	empty, err := open(path)
	requireNoError(t, err)
	requireNoError(t, empty.Put(makeIDRange(0, rows.Rows), rows))
	m.checkIndex(t, "the new index", empty, rows.Slice(0, 4), 3)
}

// The child process saves successive versions, with every value equal to the version number, and prints each number.
// Killing it must leave a valid file, and the next Save must remove its temporary file.
func TestKilledSaveLeavesAValidFile(t *testing.T) {
	const rows, cols, envName = 4000, 64, "HINGE_TEST_SAVE_TO"
	for version, path := 1, os.Getenv(envName); path != ""; version++ {
		requireNoError(t, newIndex(t, repeatRow(slices.Repeat([]float32{float32(version)}, cols), rows), kernels.Dot).Save(path))
		fmt.Println(version)
	}
	if testing.Short() || runtime.GOOS == "js" {
		t.Skip("starts processes")
	}
	const maxAttempts = 200
	for attempt, interrupted := 0, 0; interrupted < 3; attempt++ {
		if attempt == maxAttempts {
			t.Fatal("fewer than 3 kills interrupted a Save")
		}
		directory := t.TempDir()
		path := filepath.Join(directory, "index")
		saver := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		saver.Env = append(os.Environ(), envName+"="+path)
		out, err := saver.StdoutPipe()
		requireNoError(t, errors.Join(err, saver.Start()))
		_, err = bufio.NewReader(out).ReadString('\n')
		requireNoError(t, err)
		for files := []os.DirEntry{}; len(files) < 2 && err == nil; time.Sleep(time.Duration(attempt%5) * 100 * time.Microsecond) {
			files, err = os.ReadDir(directory)
		}
		requireNoError(t, errors.Join(err, saver.Process.Kill()))
		_ = saver.Wait() // the error only reports the kill
		if files, _ := os.ReadDir(directory); len(files) > 1 {
			interrupted++
		}
		ix, err := Open(path)
		requireNoError(t, err)
		first, _ := ix.Row(nil, 0)
		if last, _ := ix.Row(nil, rows-1); ix.Rows() != rows || first[0] < 1 || !slices.Equal(first, last) {
			t.Fatalf("%d rows, from %v to %v", ix.Rows(), first, last)
		}
		requireNoError(t, ix.Save(path))
		files, err := os.ReadDir(directory)
		requireNoError(t, err)
		if len(files) != 1 || files[0].Name() != filepath.Base(path) {
			t.Fatalf("after the next Save the directory holds %v, expected only %q", files, filepath.Base(path))
		}
	}
}
