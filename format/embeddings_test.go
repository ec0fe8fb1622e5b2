package format

import (
	"archive/zip"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
)

// embeddingForms all hold tableRows, with the ids 7, 8 and 9.
var embeddingForms = []string{
	"item_id,e0,e1\n7,1.5,-2\n8,3,4.25\n9,.5,6.5\n",
	"docId,price,embedding\n7,1.5,\"[1.5,-2]\"\n8,2,\"[3, 4.25]\"\n9,3,\"[0.5,6.5]\"\n",
	"7\tsay \"a\": b\t[1.5,-2]\n8\tc\t[3,4.25]\n9\td\t[0.5,6.5]\n",
	"7,[1.5,-2]\n8,[3, 4.25]\n9,[0.5,6.5]\n",
	"7\t1.5,-2.0\n8\t3.0,4.25\n9\t0.5,6.5\n",
	",id,v\n0,7,\"[ 1.5\n -2. ]\"\n1,8,\"array([3.  , 4.25], dtype=float32)\"\n2,9,\"[np.float32(0.5), np.float32(6.5)]\"\n",
	"7|{1.5,-2}\n8|{3,4.25}\n9|{0.5,6.5}\n",
	"3 2\n7 1.5 -2 \n8 3 4.25 \n9 0.5 6.5 \n",
	`{"id": 7, "m": {"a": "b"}, "vector": [1.5, -2]}` + "\n\n" + `{"vector": [3, 4.25], "id": "8"}` + "\n" + `{"id": 9, "m": null, "vector": [5e-1, 6.5]}` + "\n",
	`[{"id": 7, "a": 1.5, "b": -2},` + "\n" + `{"id": 8, "a": 3, "b": 4.25}, {"id": 9, "b": 6.5, "a": 0.5}]` + "\n",
}

func TestEmbeddingsAsPeopleSaveThem(t *testing.T) {
	for _, form := range embeddingForms {
		for _, content := range asSaved(form) {
			d := anyFormat.must(t, content, Options{})
			equal(t, content, rowsOf(t, d), tableRows)
			equal(t, content, d.IDs, []string{"7", "8", "9"})
		}
	}
}

func TestAnyWordNamesARow(t *testing.T) {
	words := []string{"the", ",", `"`, "#", "2019", ". . .", "[", "of", "to", "a", "in"}
	var lines string
	for i, word := range words {
		lines += fmt.Sprintf("%s %d.5 1\n", word, i)
	}
	for _, content := range []string{lines, fmt.Sprintln(len(words), 2) + lines} {
		d := anyFormat.must(t, content, Options{Schema: &Schema{Cols: 2, Classes: []string{"noun"}}})
		equal(t, content, d.IDs, words)
		equal(t, content, d.Dense.Row(5), []float32{5.5, 1})
	}
}

func TestEmbeddingRefusals(t *testing.T) {
	for content, message := range map[string]string{
		"1\t[1,2]\n2\t[1,2,3]\n":            "line 2: the vector has 3 numbers, but those above it have 2",
		"1\t[1 ... 2]\n":                    "shortened",
		"1\t[1,5 2,5]\n":                    "2 commas for 4 numbers",
		"a\tb\n[1]\t[2]\n":                  `column 1 ("a") or in column 2 ("b")`,
		"box\tw\th\n[1,2]\t.5\t.5\n":        `column 1 ("box") or in column 2 ("w")`,
		"3 2\na 1 2\nb 3 4\n":               "promises 3 words",
		`{"v":[1]}` + "\n\n" + `{"v":null}`: `line 3: column 1 ("v"): the cell is empty`,
		`{"v":[1]}` + "\n" + `{"v":[1`:      "line 2: it is not JSON",
		`{"v":[1],"v":[2]}`:                 "twice",
		`[[1],[2]] 3`:                       "more follows",
		"PAR1\x15":                          "imports format/parquet",
		tensors[:len(tensors)-1]:            "cut short",
		strings.Replace(archive, "\x03\x00\x00\x00\x07", "\x03\x00\x00\x00\x08", 1): "checksum",
	} {
		anyFormat.refuses(t, content, Options{}, message)
	}
}

func npz(members ...string) string {
	var out strings.Builder
	w := zip.NewWriter(&out)
	for i := 0; i < len(members); i += 2 {
		member, _ := w.CreateHeader(&zip.FileHeader{Name: members[i] + ".npy"})
		_, _ = member.Write([]byte(members[i+1]))
	}
	_ = w.Close()
	return out.String()
}

func encodeSafetensors(header string, values ...any) string {
	return encoded(binary.LittleEndian, uint64(len(header))) + header + encoded(binary.LittleEndian, values...)
}

var (
	vectors = npy("<f8", "True", "3, 2", []float64{1.5, 3, 0.5, -2, 4.25, 6.5})
	archive = npz("X", vectors, "y", npy("<i2", "False", "3,", []int16{1, 0, 1}), "ids", npy("<i4", "False", "3,", []int32{2, 3, 7}))
	tensors = encodeSafetensors(`{"__metadata__":{"format":"pt"},"w":{"dtype":"BF16","shape":[3,2],"data_offsets":[0,12]},`+
		`"label":{"dtype":"U8","shape":[3],"data_offsets":[12,15]},"id":{"dtype":"I8","shape":[3],"data_offsets":[15,18]}}`,
		[]uint16{0x3fc0, 0xc000, 0x4040, 0x4088, 0x3f00, 0x40d0}, []byte{1, 0, 1, 2, 3, 7})
)

func TestArchivesOfArrays(t *testing.T) {
	for _, content := range []string{archive, tensors, gzipped(tensors)} {
		d := anyFormat.must(t, content, Options{Labelled: true})
		equal(t, "rows", rowsOf(t, d), tableRows)
		equal(t, "labels and ids", [][]string{d.Labels, d.IDs}, [][]string{{"1", "0", "1"}, {"2", "3", "7"}})
	}
	two := npz("train", npy("<f4", "False", "1, 2", []float32{1, 2}), "test", vectors)
	anyFormat.refuses(t, two, Options{}, "--vector-column")
	d := anyFormat.must(t, two, Options{VectorColumn: "test"})
	equal(t, "chosen", rowsOf(t, d), tableRows)
	equal(t, "remembered", rowsOf(t, anyFormat.must(t, two, Options{Schema: &d.Schema})), tableRows)
	anyFormat.refuses(t, npz("X", vectors, "id", npy("|u1", "False", "2,", []byte{1, 2})), Options{}, "2 values for 3 rows")
}
