package safetensors

import (
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"
	"testing"
)

const sampleHeader = `{"__metadata__":{"hinge_version":"2"},"w":{"dtype":"F32","shape":[1,2],"data_offsets":[0,8]}} `

func encodeFile(header string, dataBytes int) []byte {
	file := append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)
	return append(file, make([]byte, dataBytes)...)
}

func parseFile(file []byte) (Header, error) {
	return ReadHeader(bytes.NewReader(file), int64(len(file)), 200)
}

func TestReadHeader(t *testing.T) {
	header, err := parseFile(encodeFile(sampleHeader, 8))
	expected := map[string]Tensor{"w": {"F32", []int{1, 2}, [2]int64{0, 8}}}
	if err != nil || !reflect.DeepEqual(header.Tensors, expected) || header.DataOffset != int64(8+len(sampleHeader)) || !header.IsModel() {
		t.Errorf("got %+v and error %v", header, err)
	}
	for _, text := range []string{`{}`, `{"__metadata__":null}`, `{"__metadata__":{"format":"pt"}}`} {
		if header, err := parseFile(encodeFile(text, 0)); err != nil || header.IsModel() || len(header.Tensors) > 0 {
			t.Errorf("%s: got %+v and error %v", text, header, err)
		}
	}
}

func TestInvalidFilesAreRejected(t *testing.T) {
	file := encodeFile(sampleHeader, 8)
	for length := range file {
		if _, err := parseFile(file[:length]); !errors.Is(err, ErrTruncated) {
			t.Errorf("%d bytes: got error %v, expected ErrTruncated", length, err)
		}
	}
	for _, text := range []string{
		`{"w":{"data_offsets":[-1,4]}}`, `{"w":{"data_offsets":[4,0]}}`, `{"w":1}`, `{"w":{},"w":{}}`, `[]`,
		"{}" + string(bytes.Repeat([]byte{' '}, 199)),
	} {
		if _, err := parseFile(encodeFile(text, 8)); err == nil {
			t.Errorf("%s: got no error", text)
		}
	}
}

func FuzzReadHeader(f *testing.F) {
	f.Add(encodeFile(sampleHeader, 8))
	f.Fuzz(func(t *testing.T, file []byte) {
		header, _ := parseFile(file)
		for name, tensor := range header.Tensors {
			start, end := tensor.Offsets[0], tensor.Offsets[1]
			if start < 0 || end < start || end > int64(len(file[header.DataOffset:])) {
				t.Errorf("tensor %q has offsets %v in a file of %d bytes", name, tensor.Offsets, len(file))
			}
		}
	})
}
