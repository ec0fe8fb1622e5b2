package nearest

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"unsafe"

	"github.com/hinge/hinge/internal/matrix"
)

// mapping is a memory-mapped file, which stays mapped for as long as the mapping is reachable.
type mapping struct{ data []byte }

// section is a section of an index file, without its padding.
type section struct {
	header   sectionHeader
	contents []byte
}

// sectionReader splits an index file into sections and verifies its checksum, in one sequential pass.
//
// Sections of a mapped file are slices of the mapping. Otherwise each section gets its own heap buffer, allocated as Build
// allocates it, so that the garbage collector can free every segment that compaction drops.
type sectionReader struct {
	stream   io.Reader // used if mapping is nil
	mapping  *mapping
	size     int // of the file, in bytes
	offset   int
	checksum uint32 // of the bytes before offset
	err      error  // the first read error
	scratch  []byte // for bytes that are not retained
}

// readFile returns the file's header and its sections with known tags. There are no sections unless the version is fileVersion.
// A checksum mismatch takes precedence over format errors, so that corruption is not reported as an unknown version or an invalid id.
func (r *sectionReader) readFile() (header fileHeader, sections []section, err error) {
	if r.size < fileAlignment+checksumBytes {
		return header, nil, newDamagedError("the file has only %d bytes", r.size)
	}
	bodySize := r.size - checksumBytes
	r.readHeader(&header)
	if header.Version == fileVersion {
		sections, err = r.readSections(bodySize)
	}
	r.skipBytes(bodySize - r.offset)
	computed := r.checksum
	stored := binary.LittleEndian.Uint32(r.readTemporary(checksumBytes))
	switch {
	case errors.Is(r.err, io.EOF) || errors.Is(r.err, io.ErrUnexpectedEOF):
		return header, nil, newDamagedError("the file shrank from %d bytes while it was read", r.size)
	case r.err != nil:
		return header, nil, r.err
	case computed != stored:
		return header, nil, newDamagedError("the checksum is %08x, expected %08x", computed, stored)
	}
	return header, sections, err
}

// readSections reads up to the offset end, and skips sections with unknown tags.
func (r *sectionReader) readSections(end int) (sections []section, err error) {
	for r.offset < end && r.err == nil {
		start := r.offset
		if end-start < fileAlignment {
			return nil, newDamagedError("the section header at offset %d is truncated", start)
		}
		var header sectionHeader
		r.readHeader(&header)
		if header.Bytes > uint64(end-r.offset)&^(fileAlignment-1) {
			return nil, newDamagedError("the section of %d bytes at offset %d extends past the end of the file", header.Bytes, start)
		}
		paddedSize := matrix.RoundUp(int(header.Bytes), fileAlignment)
		switch header.Tag {
		case metadataTag, idsTag, rowsTag, quantizerTag, codesTag:
			sections = append(sections, section{header, r.readRetained(paddedSize)[:header.Bytes]})
		default:
			r.skipBytes(paddedSize)
		}
	}
	return sections, nil
}

// readHeader decodes the next fileAlignment bytes into a *fileHeader or a *sectionHeader.
func (r *sectionReader) readHeader(header any) {
	_, _ = binary.Decode(r.readTemporary(fileAlignment), binary.LittleEndian, header) // both have fileAlignment bytes
}

func (r *sectionReader) skipBytes(size int) {
	for ; size > 0 && r.err == nil; size -= checksumChunkBytes {
		r.readTemporary(min(size, checksumChunkBytes))
	}
}

// readTemporary returns the next size bytes, which are valid until the next read.
func (r *sectionReader) readTemporary(size int) []byte {
	if r.mapping != nil {
		return r.readRetained(size)
	}
	r.scratch = matrix.Resize(r.scratch, size)
	return r.consumeBytes(r.scratch)
}

// readRetained returns the next size bytes in memory that the index may keep. Unless the file is mapped, size must be a multiple of
// fileAlignment; Go's allocator starts a pointer-free buffer of such a size on a cache line, as a mapping does for a section.
func (r *sectionReader) readRetained(size int) []byte {
	if r.mapping != nil {
		return r.consumeBytes(r.mapping.data[r.offset:][:size])
	}
	words := allocateSlice[int64](size / 8) // the element type with the strictest alignment
	return r.consumeBytes(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), size))
}

// consumeBytes fills data from the stream, unless the file is mapped, adds it to the checksum and returns it.
// Each chunk is checksummed while it is still in cache, and is short enough not to delay the garbage collector.
func (r *sectionReader) consumeBytes(data []byte) []byte {
	for chunk := range slices.Chunk(data, checksumChunkBytes) {
		if r.mapping == nil && r.err == nil {
			_, r.err = io.ReadFull(r.stream, chunk)
		}
		if r.err != nil {
			break
		}
		r.checksum = crc32.Update(r.checksum, crc32.IEEETable, chunk)
	}
	r.offset += len(data)
	return data
}
