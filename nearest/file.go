package nearest

import (
	"encoding/binary"
	"errors"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// docs/search-format.md specifies the file format. Every later release must open the files that this one writes.

// ErrNotIndex is wrapped by the error of Open and OpenMapped for a file that lacks the signature of a saved index.
var ErrNotIndex = errors.New("not a saved index")

// ErrDamaged is wrapped by the error of Open and OpenMapped for a saved index that is truncated or corrupted.
var ErrDamaged = errors.New("the saved index is damaged")

const (
	fileMagic   = "\x89HINGEIX"
	fileVersion = 1
	// fileAlignment is the size of each header in bytes. Section contents are padded to a multiple of it.
	fileAlignment = 64
	checksumBytes = 4
	// The CRC assembly cannot be preempted, so each call covers at most checksumChunkBytes.
	checksumChunkBytes = 128 << 10
)

type fileHeader struct {
	Magic           [8]byte
	Version         uint32
	Metric, Storage uint8
	_               [2]byte
	Cols, Rows      uint64
	_               [32]byte
}

type sectionHeader struct {
	Tag       uint32
	Quantizer uint32 // for CODE: the index among the file's FRAM sections
	Bytes     uint64
	Radius    float64 // for CODE
	_         [40]byte
}

// A section tag is four ASCII letters.
const (
	metadataTag  = 'M' | 'E'<<8 | 'T'<<16 | 'A'<<24
	idsTag       = 'R' | 'I'<<8 | 'D'<<16 | 'S'<<24
	rowsTag      = 'R' | 'O'<<8 | 'W'<<16 | 'S'<<24
	quantizerTag = 'F' | 'R'<<8 | 'A'<<16 | 'M'<<24
	codesTag     = 'C' | 'O'<<8 | 'D'<<16 | 'E'<<24
)

type fileElement interface {
	uint16 | uint32 | int64 | float32
}

// toLittleEndian returns values as little-endian bytes. On a little-endian processor the result aliases values.
func toLittleEndian[T fileElement](values []T) []byte {
	if cpu.IsBigEndian {
		data, _ := binary.Append(nil, binary.LittleEndian, values) // cannot fail: T has a fixed size
		return data
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(T(0))))
}

// fromLittleEndian is the inverse of toLittleEndian. data must be aligned for T.
func fromLittleEndian[T fileElement](data []byte) []T {
	count := len(data) / int(unsafe.Sizeof(T(0)))
	if cpu.IsBigEndian || count == 0 {
		values := make([]T, count)
		_, _ = binary.Decode(data, binary.LittleEndian, values) // cannot fail: data holds count values
		return values
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&data[0])), count)
}
