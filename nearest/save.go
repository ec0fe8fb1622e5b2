package nearest

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"
	"runtime"
	"slices"

	"github.com/hinge/hinge/internal/atomicfile"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/nearest/internal/prefilter"
)

// Save writes a snapshot of the index, taken at the start of the call, to a file for Open. It blocks neither searches nor writes.
// It replaces the file atomically: a crash leaves the old file intact, and indexes opened from the old file are unaffected.
// The next Save to the same directory removes any temporary file that a crash left. Deleted rows are not written.
func (ix *Index) Save(path string) error {
	ix.saveMutex.Lock()
	defer ix.saveMutex.Unlock()
	snap := ix.current.Load()
	defer runtime.KeepAlive(snap)
	return atomicfile.Write(path, snap.writeTo)
}

// fileWriter tracks the checksum of the bytes written, and the first write error.
type fileWriter struct {
	out        io.Writer
	checksum   uint32
	err        error
	quantizers []*prefilter.Quantizer
}

func (snap *snapshot) writeTo(out io.Writer) error {
	w := fileWriter{out: out}
	w.writeValue(fileHeader{
		Magic: [8]byte([]byte(fileMagic)), Version: fileVersion, Metric: uint8(snap.metric), Storage: uint8(snap.storage),
		Cols: uint64(snap.cols), Rows: uint64(snap.liveRows),
	})
	if snap.metadata != "" {
		w.writeSection(sectionHeader{Tag: metadataTag}, []byte(snap.metadata))
	}
	if snap.quantizer != nil {
		w.writeQuantizer(snap.quantizer)
	}
	var s writerScratch
	for _, seg := range snap.segments {
		if seg != nil && seg.liveCount > 0 && w.err == nil {
			w.writeSegment(snap.copyLiveRows(seg, &s))
		}
	}
	w.writeValue(w.checksum)
	return w.err
}

// copyLiveRows returns a full, contiguous segment of seg's live rows, or seg itself if it already is one.
func (snap *snapshot) copyLiveRows(seg *segment, s *writerScratch) *segment {
	if seg.liveCount == seg.rows.Rows && seg.rows.Stride == snap.cols {
		return seg
	}
	compacted := &segment{rows: snap.storage.allocateRows(seg.liveCount, snap.cols), ids: make([]int64, seg.liveCount)}
	for slot := range seg.liveSlots() {
		// Cannot fail: a stored value is within the storage's range.
		_ = storeRow(&compacted.rows, compacted.count, seg.rows.View(&s.movedRow, slot, slot+1), 0)
		compacted.ids[compacted.count] = int64(seg.getID(slot))
		compacted.count++
	}
	if seg.codes.Quantizer.IsActive() {
		compacted.encodeRows(context.Background(), s, seg.codes.Quantizer)
	}
	return compacted
}

func (w *fileWriter) writeSegment(seg *segment) {
	ids := make([]int64, seg.count)
	for slot := range ids {
		ids[slot] = int64(seg.getID(slot))
	}
	w.writeSection(sectionHeader{Tag: idsTag}, toLittleEndian(ids))
	if values := seg.count * seg.rows.Cols; Storage(seg.rows.Element) == Float32 {
		w.writeSection(sectionHeader{Tag: rowsTag}, toLittleEndian(seg.rows.Floats[:values]))
	} else {
		w.writeSection(sectionHeader{Tag: rowsTag}, toLittleEndian(seg.rows.Halves[:values]))
	}
	if seg.encodedCount == seg.count {
		quantizerIndex := w.writeQuantizer(seg.codes.Quantizer)
		header := sectionHeader{Tag: codesTag, Quantizer: uint32(quantizerIndex), Radius: seg.codes.Radius}
		w.writeSection(header, toLittleEndian(seg.codes.Words))
	}
}

// writeQuantizer writes qz unless the file already has it, and returns its index in the file.
func (w *fileWriter) writeQuantizer(qz *prefilter.Quantizer) int {
	if !slices.Contains(w.quantizers, qz) {
		w.quantizers = append(w.quantizers, qz)
		w.writeSection(sectionHeader{Tag: quantizerTag}, qz.Marshal())
	}
	return slices.Index(w.quantizers, qz)
}

func (w *fileWriter) writeSection(header sectionHeader, contents []byte) {
	header.Bytes = uint64(len(contents))
	w.writeValue(header)
	w.writeBytes(contents)
	w.writeBytes(make([]byte, matrix.RoundUp(len(contents), fileAlignment)-len(contents)))
}

func (w *fileWriter) writeValue(value any) {
	data, _ := binary.Append(nil, binary.LittleEndian, value) // cannot fail: value has a fixed size
	w.writeBytes(data)
}

func (w *fileWriter) writeBytes(data []byte) {
	for chunk := range slices.Chunk(data, checksumChunkBytes) {
		if w.err == nil {
			w.checksum = crc32.Update(w.checksum, crc32.IEEETable, chunk)
			_, w.err = w.out.Write(chunk)
		}
	}
}
