package modelfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hinge/hinge/kernels"
)

var sampleNames = []string{"", "caf\xe9", "\x00\"\n", "日本"}

func newSampleFile() *File {
	f := New("sample")
	f.PutMatrix("matrix", kernels.Matrix{Rows: 2, Cols: 2, Stride: 3, Data: []float32{1, 2, 99, 3, 4}})
	f.PutMatrix("empty", kernels.Matrix{Rows: 3})
	f.PutFloats("floats", []float32{float32(math.Inf(-1))})
	f.PutFloat64s("doubles", []float64{math.Pi})
	f.PutInts("ints", []int{-7, 7})
	f.PutStrings("names", sampleNames)
	f.PutJSON("settings", map[string]float64{"c": 0.1})
	return f
}

func encodeSampleFile(tb testing.TB) []byte {
	data, err := newSampleFile().Bytes()
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func readContents(f *File) []any {
	var settings map[string]float64
	f.JSON("settings", &settings)
	return []any{f.Matrix("matrix"), f.Matrix("empty").Rows, f.Floats("floats"), f.Float64s("doubles"), f.Ints("ints"), f.Strings("names"), settings}
}

func recomputeChecksum(data []byte) []byte {
	if len(data) >= checksumEnd {
		copy(data[checksumStart:], computeChecksum(data))
	}
	return data
}

func TestRoundTrip(t *testing.T) {
	directory := t.TempDir()
	if err := newSampleFile().Save(filepath.Join(directory, "model")); err != nil {
		t.Fatal(err)
	}
	f, err := LoadFS(os.DirFS(directory), "model")
	if err != nil {
		t.Fatal(err)
	}
	expected := []any{
		kernels.Matrix{Rows: 2, Cols: 2, Stride: 2, Data: []float32{1, 2, 3, 4}}, 3, []float32{float32(math.Inf(-1))},
		[]float64{math.Pi}, []int{-7, 7}, sampleNames, map[string]float64{"c": 0.1},
	}
	if actual := readContents(f); !reflect.DeepEqual(actual, expected) || f.Err() != nil || f.Kind() != "sample" {
		t.Errorf("got %v, %v; expected %v", actual, f.Err(), expected)
	}
	if reencoded, _ := f.Bytes(); !bytes.Equal(reencoded, encodeSampleFile(t)) {
		t.Error("saving again changed the bytes")
	}
}

func TestTruncatedOrModifiedFileIsRejected(t *testing.T) {
	data := encodeSampleFile(t)
	for i := range data {
		changed := slices.Clone(data)
		changed[i] ^= 1 << (i % 8)
		for _, invalid := range [][]byte{data[:i], changed, append(slices.Clone(data), byte(i))} {
			if _, err := Parse(invalid); !errors.Is(err, ErrCorrupt) {
				t.Fatalf("byte %d: got %v", i, err)
			}
		}
	}
}

func TestInconsistentHeaderIsRejected(t *testing.T) {
	data := encodeSampleFile(t)
	end := headerStart + int(binary.LittleEndian.Uint64(data))
	for _, c := range []struct {
		original, replacement string
		expected              error
	}{
		{`"hinge_version":"2"`, `"hinge_version":"3"`, ErrVersion},
		{`[2,2]`, `[2,2000000000]`, ErrCorrupt},
		{`[2,2]`, `[-2,-2]`, ErrCorrupt},
		{`[2,2]`, `[4611686018427387905,4]`, ErrCorrupt},
		{`"F64"`, `"F16"`, ErrCorrupt},
		{`"ints":`, `"twin":{"dtype":"U8","shape":[8],"data_offsets":[0,8]},"ints":`, ErrCorrupt},
	} {
		header := strings.Replace(string(data[headerStart:end]), c.original, c.replacement, 1)
		file := slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), []byte(header), data[end:])
		if _, err := Parse(recomputeChecksum(file)); !errors.Is(err, c.expected) {
			t.Errorf("%s: got %v, expected %v", c.replacement, err, c.expected)
		}
	}
}

func TestMisuseIsRecordedInErr(t *testing.T) {
	for name, misuse := range map[string]func(*File){
		"kind":     func(f *File) { f.Expect("other") },
		"absent":   func(f *File) { f.Floats("absent") },
		"type":     func(f *File) { f.Ints("doubles") },
		"rank":     func(f *File) { f.Matrix("floats") },
		"reserved": func(f *File) { f.PutJSON(kindKey, 1) },
		"NaN":      func(f *File) { f.PutJSON("c", math.NaN()) },
		"shape":    func(f *File) { f.PutMatrix("m", kernels.Matrix{Rows: 1, Cols: 1}) },
	} {
		f := newSampleFile()
		misuse(f)
		if _, err := f.Bytes(); err == nil || f.Err() == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

// FuzzParse recomputes the checksum, so that mutations reach the parser.
func FuzzParse(f *testing.F) {
	f.Add(encodeSampleFile(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Parse(recomputeChecksum(slices.Clone(data)))
		if err != nil {
			return
		}
		if m := readContents(file)[0].(kernels.Matrix); m.Check() != nil || 4*len(m.Data) > len(data) {
			t.Errorf("a %d×%d matrix with %d values from %d bytes", m.Rows, m.Cols, len(m.Data), len(data))
		}
	})
}

func TestSharedBytesOutliveTheCallersBuffer(t *testing.T) {
	f := New("test")
	f.PutBytes("bytes", []byte("kept"))
	data, err := f.Bytes()
	if err == nil {
		f, err = Parse(data)
	}
	if err != nil {
		t.Fatal(err)
	}
	shared := f.Share("bytes")
	clear(data)
	if string(shared) != "kept" {
		t.Errorf("got %q", shared)
	}
}
