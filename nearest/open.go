package nearest

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"slices"

	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/nearest/internal/prefilter"
)

// Open reads the index that Save wrote to path into private memory, and verifies every byte against the file's checksum.
// The index is then independent of the file: changing either does not affect the other.
func Open(path string) (*Index, error) { return openPath(path, false) }

// OpenMapped is like Open, but maps the file into memory, so that processes share its pages and the system can evict them.
// Where mapping is unavailable, as on Windows, it reads the file as Open does. Changing the index does not change the file.
//
// The file stays mapped until the garbage collector finds the index unreachable. Meanwhile it may be removed, or replaced
// by a rename as Save and mv do. It must never be overwritten in place or truncated, as cp does: searches would then
// return wrong results with no error, or crash the process with SIGBUS.
func OpenMapped(path string) (*Index, error) { return openPath(path, true) }

func openPath(path string, useMapping bool) (*Index, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	ix, err := openFile(file, useMapping)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return ix, nil
}

func openFile(file *os.File, useMapping bool) (*Index, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	var magic [len(fileMagic)]byte
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%w: mode %v is not that of a regular file", ErrNotIndex, info.Mode())
	}
	if _, err := file.ReadAt(magic[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(magic[:]) != fileMagic {
		return nil, ErrNotIndex
	}
	if info.Size() > math.MaxInt {
		return nil, fmt.Errorf("the file size %d is %w for this processor's int", info.Size(), ErrRange)
	}
	source := sectionReader{stream: bufio.NewReader(file), size: int(info.Size())}
	if useMapping {
		source.mapping, err = mapFile(file, source.size)
		if err != nil {
			return nil, err
		}
	}
	return decodeIndex(&source)
}

func newDamagedError(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

func decodeIndex(source *sectionReader) (*Index, error) {
	defer runtime.KeepAlive(source.mapping)
	header, sections, err := source.readFile()
	if err != nil {
		return nil, err
	}
	if header.Version != fileVersion {
		return nil, fmt.Errorf("the index is in format %d, and this release reads format %d: upgrade hinge", header.Version, fileVersion)
	}
	metric, storage := kernels.Metric(header.Metric), Storage(header.Storage)
	if cmp.Or(metric.Check(), storage.checkValid()) != nil || header.Cols > math.MaxInt32 || header.Rows > MaxRows {
		return nil, newDamagedError("invalid header: metric %d, storage %d, %d rows, %d columns",
			header.Metric, header.Storage, header.Rows, header.Cols)
	}
	ix := newEmptyIndex(int(header.Cols), metric, storage)
	r := indexLoader{transaction: ix.beginTransaction(), mapping: source.mapping}
	for _, s := range sections {
		if err := r.loadSection(s.header, s.contents); err != nil {
			return nil, err
		}
	}
	if err := r.finishLoading(int(header.Rows)); err != nil {
		return nil, err
	}
	ix.commitTransaction(r.transaction, 0)
	return ix, nil
}

// indexLoader builds the first snapshot of an index from the sections of a file.
type indexLoader struct {
	transaction
	mapping    *mapping
	added      []*segment
	ids        []int64                // for the next ROWS section
	quantizers []*prefilter.Quantizer // nil where the file's quantizer is for another ISA or revision
}

func (r *indexLoader) loadSection(header sectionHeader, contents []byte) error {
	switch header.Tag {
	case metadataTag:
		r.metadata = string(contents)
	case quantizerTag:
		r.quantizers = append(r.quantizers, prefilter.Unmarshal(contents, r.metric, r.cols))
	case idsTag:
		r.ids = fromLittleEndian[int64](contents)
		if slices.ContainsFunc(r.ids, func(id int64) bool { return int64(int(id)) != id }) {
			return fmt.Errorf("an id is %w for this processor's int", ErrRange)
		}
	case rowsTag:
		return r.addRows(contents)
	case codesTag:
		if len(r.added) == 0 || uint64(header.Quantizer) >= uint64(len(r.quantizers)) {
			return newDamagedError("a CODE section for quantizer %d precedes its ROWS or FRAM section", header.Quantizer)
		}
		if seg, quantizer := r.added[len(r.added)-1], r.quantizers[header.Quantizer]; quantizer != nil {
			if len(contents) != 4*quantizer.CountWords(seg.rows.Rows) {
				return newDamagedError("%d rows have %d bytes of codes", seg.rows.Rows, len(contents))
			}
			seg.codes, seg.encodedCount = quantizer.NewCodes(fromLittleEndian[uint32](contents), seg.rows.Rows), seg.rows.Rows
			seg.codes.Radius = header.Radius
		}
	}
	return nil
}

func (r *indexLoader) addRows(contents []byte) error {
	rows, size := pairwise.Source{Rows: len(r.ids), Cols: r.cols, Stride: r.cols, Element: pairwise.ElementType(r.storage)}, int64(4)
	if r.storage == Float32 {
		rows.Floats = fromLittleEndian[float32](contents)
	} else {
		rows.Halves, size = fromLittleEndian[uint16](contents), 2
	}
	if rows.Rows == 0 || rows.Rows > maxSegmentRows || int64(len(contents)) != size*int64(rows.Rows)*int64(rows.Cols) ||
		len(r.added) == maxSegments {
		return newDamagedError("%d ids have %d bytes of rows", rows.Rows, len(contents))
	}
	r.added, r.ids = append(r.added, &segment{rows: rows, ids: r.ids, mapping: r.mapping}), nil
	return nil
}

// finishLoading indexes the ids, and quantizes the segments whose codes are missing or are for another ISA.
func (r *indexLoader) finishLoading(rows int) error {
	ctx := context.Background()
	_ = r.installSegments(ctx, r.added) // fails only on cancellation
	if r.liveRows != rows {
		return newDamagedError("the file has %d rows, but its header declares %d", r.liveRows, rows)
	}
	if len(r.quantizers) > 0 {
		r.quantizer, r.fittedRows = r.quantizers[0], rows
	}
	return r.encodeSegments(ctx, slices.DeleteFunc(r.added, func(seg *segment) bool { return seg.encodedCount > 0 }), 1)
}
