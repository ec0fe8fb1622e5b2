package modelfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/safetensors"
)

// A model file is a safetensors file whose header starts with a CRC-32 of all the other bytes of the file.
const (
	currentVersion = 2
	metadataKey    = safetensors.MetadataKey
	checksumKey    = "crc32"
	versionKey     = safetensors.ModelVersionKey
	kindKey        = "kind"

	headerStart     = safetensors.HeaderOffset
	headerSignature = `{"` + metadataKey + `":{"` + checksumKey + `":"`
	checksumStart   = headerStart + len(headerSignature)
	checksumEnd     = checksumStart + 8

	maxHeaderBytes = 16 << 20
)

func isReserved(name string) bool {
	return name == checksumKey || name == versionKey || name == kindKey
}

// Bytes returns the file's bytes, which are deterministic.
func (f *File) Bytes() ([]byte, error) {
	if f.err != nil {
		return nil, f.err
	}
	// Descending element size aligns every array without padding, which safetensors forbids.
	names := slices.SortedFunc(maps.Keys(f.tensors), func(a, b string) int {
		return cmp.Or(elementSize[f.tensors[b].Type]-elementSize[f.tensors[a].Type], cmp.Compare(a, b))
	})
	header, dataSize, err := f.encodeHeader(names)
	if err != nil {
		return nil, err
	}
	out := make([]byte, 0, headerStart+len(header)+dataSize)
	out = binary.LittleEndian.AppendUint64(out, uint64(len(header)))
	out = append(out, header...)
	for _, name := range names {
		data := f.tensors[name].data
		matrix.Copy(out[len(out):][:len(data)], data)
		out = out[:len(out)+len(data)]
	}
	copy(out[checksumStart:], computeChecksum(out))
	return out, nil
}

func (f *File) encodeHeader(names []string) (header []byte, dataSize int, err error) {
	metadata := maps.Clone(f.settings)
	metadata[versionKey], metadata[kindKey] = strconv.Itoa(currentVersion), f.kind
	text, err := json.Marshal(metadata)
	if err != nil {
		return nil, 0, err
	}
	header = append([]byte(headerSignature+`00000000",`), text[1:]...)
	for _, name := range names {
		t := f.tensors[name]
		t.Offsets = [2]int64{int64(dataSize), int64(dataSize + len(t.data))}
		dataSize += len(t.data)
		text, err = json.Marshal(map[string]safetensors.Tensor{name: t.Tensor})
		if err != nil {
			return nil, 0, err
		}
		header = append(append(header, ','), text[1:len(text)-1]...)
	}
	header = append(header, '}')
	header = append(header, bytes.Repeat([]byte{' '}, -len(header)&7)...)
	if len(header) > maxHeaderBytes {
		return nil, 0, fmt.Errorf("the settings take %d bytes, and the limit is %d", len(header), maxHeaderBytes)
	}
	return header, dataSize, nil
}

func computeChecksum(file []byte) string {
	sum := crc32.ChecksumIEEE(file[:checksumStart])
	for chunk := range slices.Chunk(file[checksumEnd:], 256<<10) { // the CRC assembly cannot be preempted
		sum = crc32.Update(sum, crc32.IEEETable, chunk)
	}
	return fmt.Sprintf("%08x", sum)
}

// Parse validates and opens the bytes of a model file. The File aliases data; of the getters, only View returns an alias.
func Parse(data []byte) (*File, error) {
	if err := checkSignature(data); err != nil {
		return nil, err
	}
	if computeChecksum(data) != string(data[checksumStart:checksumEnd]) {
		return nil, newCorruptError("the checksum does not match, so the file is truncated or modified")
	}
	header, err := safetensors.ReadHeader(bytes.NewReader(data), int64(len(data)), maxHeaderBytes)
	if err != nil {
		return nil, newCorruptError("%v", err)
	}
	f, err := parseMetadata(header.Metadata)
	if err != nil {
		return nil, err
	}
	f.isBorrowed = true
	tensorBytes, totalSize := data[header.DataOffset:], 0
	for name, entry := range header.Tensors {
		t := tensor{entry, tensorBytes[entry.Offsets[0]:entry.Offsets[1]]}
		if !t.hasConsistentSize() {
			return nil, newCorruptError("array %q has type %q and shape %v, but %d bytes", name, t.Type, t.Shape, len(t.data))
		}
		totalSize += len(t.data)
		if totalSize > len(tensorBytes) {
			return nil, newCorruptError("the arrays overlap: their sizes exceed the %d bytes of data", len(tensorBytes))
		}
		f.tensors[name] = t
	}
	return f, nil
}

func checkSignature(data []byte) error {
	if len(data) < checksumEnd || string(data[headerStart:checksumStart]) != headerSignature {
		return ErrNotModel
	}
	return nil
}

func parseMetadata(text []byte) (*File, error) {
	var metadata map[string]string
	if err := json.Unmarshal(text, &metadata); err != nil {
		return nil, newCorruptError("metadata: %v", err)
	}
	f := New(metadata[kindKey])
	f.version, _ = strconv.Atoi(metadata[versionKey])
	if f.version < 1 || f.version > currentVersion {
		return nil, fmt.Errorf("%w %q: this release reads versions 1 to %d", ErrVersion, metadata[versionKey], currentVersion)
	}
	for name, value := range metadata {
		if !isReserved(name) {
			f.settings[name] = value
		}
	}
	return f, nil
}

// hasConsistentSize reports whether len(t.data) is the element size times the product of the shape.
func (t tensor) hasConsistentSize() bool {
	if elementSize[t.Type] == 0 || slices.ContainsFunc(t.Shape, func(n int) bool { return n < 0 }) {
		return false
	}
	if slices.Contains(t.Shape, 0) {
		return len(t.data) == 0
	}
	quotient := len(t.data)
	for _, n := range t.Shape { // division cannot overflow
		if quotient%n != 0 {
			return false
		}
		quotient /= n
	}
	return quotient == elementSize[t.Type]
}
