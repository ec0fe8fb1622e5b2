package format

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hinge/hinge/kernels"
)

var anyFormat = reader(Read)

func encoded(order binary.ByteOrder, values ...any) string {
	var out []byte
	for _, v := range values {
		out, _ = binary.Append(out, order, v)
	}
	return string(out)
}

func npy(descr, columnMajor, shape string, values any) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", descr, columnMajor, shape)
	var order binary.ByteOrder = binary.LittleEndian
	if descr[0] == '>' {
		order = binary.BigEndian
	}
	return npyMagic + "\x01\x00" + encoded(binary.LittleEndian, uint16(len(header))) + header + encoded(order, values)
}

func TestNPYTypes(t *testing.T) {
	for code, c := range map[string]struct {
		values any
		want   []float32
	}{
		"f2": {[]uint16{0xc100, 0x0001, 0x7c00}, []float32{-2.5, 0x1p-24, float32(math.Inf(1))}},
		"f4": {[]float32{-2.5, 0, 1e30}, []float32{-2.5, 0, 1e30}},
		"f8": {[]float64{-2.5, 0.1, math.Inf(-1)}, []float32{-2.5, 0.1, float32(math.Inf(-1))}},
		"i1": {[]int8{-128, 0, 127}, []float32{-128, 0, 127}},
		"i2": {[]int16{-300, 0, 300}, []float32{-300, 0, 300}},
		"i4": {[]int32{-70000, 0, 1}, []float32{-70000, 0, 1}},
		"i8": {[]int64{-1 << 40, 0, 1}, []float32{-1 << 40, 0, 1}},
		"u1": {[]uint8{255, 0, 1}, []float32{255, 0, 1}},
		"u2": {[]uint16{65535, 0, 1}, []float32{65535, 0, 1}},
		"u4": {[]uint32{1 << 31, 0, 1}, []float32{1 << 31, 0, 1}},
		"u8": {[]uint64{1 << 63, 0, 1}, []float32{1 << 63, 0, 1}},
		"b1": {[]bool{true, false, true}, []float32{1, 0, 1}},
	} {
		for _, order := range []string{"<", ">"} {
			content := npy(order+code, "False", "1, 3", c.values)
			equal(t, order+code, rowsOf(t, anyFormat.must(t, content, Options{}))[0], c.want)
			equal(t, order+code, rowsOf(t, anyFormat.must(t, gzipped(content), Options{}))[0], c.want)
		}
	}
}

func TestTabulatedTypesAgreeWithTheirSingleValues(t *testing.T) {
	every := make([]uint16, 1<<16)
	for i := range every {
		every[i] = uint16(i)
	}
	for descr, shape := range map[string]string{">f2": "65536,", "<i2": "65536,", "|i1": "131072,"} {
		a, _ := parseNPYType(descr)
		content := npy(descr, "False", shape, every)
		raw := []byte(content[len(content)-2*len(every):])
		for i, got := range anyFormat.must(t, content, Options{}).Dense.Data {
			if want := float32(a.number(raw[i*a.width:])); math.Float32bits(got) != math.Float32bits(want) {
				t.Fatalf("%s, value %d: got %g, want %g", descr, i, got, want)
			}
		}
	}
}

func TestNPYShapes(t *testing.T) {
	const rows, height, width = 2, 3, 7
	var columnMajor []int16
	for k := range width {
		for j := range height {
			for i := range rows {
				columnMajor = append(columnMajor, int16((i*height+j)*width+k))
			}
		}
	}
	d := anyFormat.must(t, npy("<i2", "True", "2, 3, 7", columnMajor), Options{})
	equal(t, "rows", d.Rows(), rows)
	for i, v := range d.Dense.Data {
		equal(t, "value", v, float32(i))
	}
	vector := npy("<f4", "False", "2,", []float32{1, 2})
	equal(t, "column", rowsOf(t, anyFormat.must(t, vector, Options{})), [][]float32{{1}, {2}})
	equal(t, "row", rowsOf(t, anyFormat.must(t, vector, Options{Schema: &Schema{Cols: 2}})), [][]float32{{1, 2}})
}

func TestWriteNPY(t *testing.T) {
	var out bytes.Buffer
	if err := WriteNPY(&out, kernels.Matrix{Rows: 2, Cols: 2, Stride: 3, Data: []float32{1, 2, 99, 3, 4}}); err != nil {
		t.Fatal(err)
	}
	equal(t, "size", out.Len(), 128+16)
	equal(t, "rows", rowsOf(t, anyFormat.must(t, out.String(), Options{})), [][]float32{{1, 2}, {3, 4}})
}

var (
	idxImages = "\x00\x00\x08\x03" + encoded(binary.BigEndian, []uint32{2, 1, 2}, []uint8{0, 255, 51, 102})
	fbin      = encoded(binary.LittleEndian, []int32{2, 2}, []float32{0, 1, 0.2, 0.4})
	fvecs     = encoded(binary.LittleEndian, int32(2), []float32{0, 1}, int32(2), []float32{0.2, 0.4})
)

func TestIDXAndVecs(t *testing.T) {
	for name, content := range map[string]string{"images": idxImages, "base.fvecs": fvecs, "base.fbin": fbin, "BASE.FVECS.GZ": gzipped(fvecs)} {
		d, err := anyFormat.from(name, content, Options{})
		if err != nil {
			t.Fatal(err)
		}
		equal(t, name, rowsOf(t, d), [][]float32{{0, 1}, {0.2, 0.4}})
	}
	if _, err := anyFormat.from("f.fvecs", fvecs+"\x03\x00\x00\x00", Options{}); err == nil || !strings.Contains(err.Error(), "row 2") {
		t.Errorf("got %v", err)
	}
}

func TestCutOrPaddedArraysAreErrors(t *testing.T) {
	whole := npy("<f4", "False", "2, 1", []float32{1, 2})
	for name, content := range map[string]string{"a.npy": whole, "a.gz": gzipped(whole), "idx": idxImages, "a.fvecs": fvecs[:12], "a.fbin": fbin} {
		path := filepath.Join(t.TempDir(), name)
		for size := range len(content) + 2 {
			cut := (content + "x")[:size]
			if err := os.WriteFile(path, []byte(cut), 0o600); err != nil {
				t.Fatal(err)
			}
			_, fileErr := Load(path, Options{})
			_, streamErr := anyFormat.from(name, cut, Options{})
			if isWhole := size == len(content); (fileErr == nil) != isWhole || (streamErr == nil) != isWhole {
				t.Errorf("%s at %d of %d bytes: %v; %v", name, size, len(content), fileErr, streamErr)
			}
		}
	}
}

func TestArrayRefusals(t *testing.T) {
	for content, message := range map[string]string{
		npy("<f4", "False", "10000, 2000", []float32{1}):            "cut short",
		npy("<f4", "False", "2000000000, 2000000000", []float32{1}): "above the limit",
		npy("<f4", "False", "0, 3", []float32{}):                    "no rows",
		npy("<f8", "False", "2,", []float64{1, 1e300}):              "1e+300 is too large for float32",
		npy("<c8", "False", "1,", []float32{1, 2}):                  `type "<c8"`,
		npy("|O", "False", "1,", []byte{}):                          "pickled",
		npy("|S1", "False", "1,", []byte{'a'}):                      "text, not numbers",
		"PK\x03\x04":                                                ".npz",
		"\x01\x00\x00\x00":                                          "neither text nor",
	} {
		anyFormat.refuses(t, content, Options{}, message)
	}
	anyFormat.refuses(t, idxImages, Options{Labelled: true}, "no labels")
	anyFormat.refuses(t, idxImages, Options{Schema: &Schema{Cols: 3}}, "2 features, but 3")
}

func FuzzArrays(f *testing.F) {
	for _, content := range []string{idxImages, fvecs, fbin, tensors, archive, npy(">f2", "True", "2, 1, 2", []uint16{1, 2, 3, 4})} {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		anyFormat.consistent(t, "f", content, Options{})
		anyFormat.consistent(t, "f", content, Options{Labelled: true})
		anyFormat.consistent(t, "f.fvecs", content, Options{})
		anyFormat.consistent(t, "f.fbin", content, Options{})
	})
}

func BenchmarkNPY(b *testing.B) {
	const rows, cols = 10000, 784
	shape := fmt.Sprint(rows, ",", cols)
	for name, content := range map[string]string{
		"float32": npy("<f4", "False", shape, make([]float32, rows*cols)),
		"float64": npy("<f8", "False", shape, make([]float64, rows*cols)),
		"float16": npy("<f2", "False", shape, make([]uint16, rows*cols)),
		"fortran": npy("<f4", "True", shape, make([]float32, rows*cols)),
		"uint8":   npy("|u1", "False", shape, make([]uint8, rows*cols)),
	} {
		b.Run(name, func(b *testing.B) { benchmarkFile(b, []byte(content), Read, Options{}) })
	}
}
