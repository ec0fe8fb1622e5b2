package nearest

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/kernels"
)

// MaxRows is the maximum number of rows in an Index.
const MaxRows = math.MaxInt32

// Index is a set of rows, each under an id, prepared for search under one metric.
// Its methods are safe for concurrent use.
type Index struct {
	current atomic.Pointer[snapshot]

	writeMutex sync.Mutex
	scratch    writerScratch // guarded by writeMutex
	// saveMutex prevents an older snapshot from replacing the file of a newer one.
	saveMutex sync.Mutex
}

// BuildOptions configures Build. The zero value gives NewIndex's behaviour.
type BuildOptions struct {
	// IDs holds an id for each row; among duplicates the last row is kept. If it is nil, the rows are numbered from 0.
	IDs []int
	// Storage is the element type of the stored values.
	Storage Storage
	// Borrow lets a Float32 index reference the rows instead of copying them. The caller must never modify them afterwards.
	Borrow bool
	// Workers is the maximum number of goroutines, including the caller's. It does not affect the resulting index.
	Workers int
}

// NewIndex returns an index of a copy of rows, numbered from 0. rows may be empty. If it also has no columns,
// the first Put sets the column count.
func NewIndex(rows kernels.Matrix, m kernels.Metric) (*Index, error) {
	return Build(context.Background(), rows, m, BuildOptions{})
}

// Build is NewIndex with options. Once ctx is done it returns ctx.Err().
func Build(ctx context.Context, rows kernels.Matrix, m kernels.Metric, opts BuildOptions) (*Index, error) {
	if err := cmp.Or(m.Check(), opts.Storage.checkValid()); err != nil {
		return nil, err
	}
	ix := newEmptyIndex(rows.Cols, m, opts.Storage)
	tx := ix.beginTransaction()
	if err := tx.validateRows(opts.IDs, matrix.Matrix(rows), opts.IDs == nil); err != nil {
		return nil, err
	}
	if err := tx.addSegments(ctx, matrix.Matrix(rows), opts); err != nil {
		return nil, err
	}
	ix.commitTransaction(tx, 0)
	return ix, nil
}

func newEmptyIndex(cols int, m kernels.Metric, storage Storage) *Index {
	ix := new(Index)
	ix.current.Store(&snapshot{cols: cols, metric: pairwise.Metric(m), storage: storage, idsAscending: true})
	return ix
}

// Put stores a copy of row i under ids[i], replacing any row with that id. Any int is a valid id, and among duplicates
// the last row is kept. On error the index is unchanged.
func (ix *Index) Put(ids []int, rows kernels.Matrix) error {
	ix.writeMutex.Lock()
	defer ix.writeMutex.Unlock()
	tx := ix.beginTransaction()
	if err := tx.validateRows(ids, matrix.Matrix(rows), false); err != nil {
		return err
	}
	if err := tx.upsertRows(ids, matrix.Matrix(rows)); err != nil {
		return err
	}
	ix.commitTransaction(tx, len(ids))
	return nil
}

// Delete removes the rows with the given ids, and returns how many existed.
func (ix *Index) Delete(ids []int) (deleted int) {
	ix.writeMutex.Lock()
	defer ix.writeMutex.Unlock()
	tx := ix.beginTransaction()
	for _, id := range ids {
		if tx.deleteID(id) {
			deleted++
		}
	}
	if deleted > 0 {
		ix.commitTransaction(tx, deleted)
	}
	return deleted
}

// Row appends the values stored under id to dst, and reports whether id exists.
func (ix *Index) Row(dst []float32, id int) ([]float32, bool) {
	snap := ix.current.Load()
	defer runtime.KeepAlive(snap)
	location := snap.findLocation(id)
	if location == noLocation {
		return dst, false
	}
	dst = append(dst, make([]float32, snap.cols)...)
	snap.readRow(dst[len(dst)-snap.cols:], location)
	return dst, true
}

// IDs yields the ids that the index has when iteration starts, in unspecified order.
func (ix *Index) IDs() iter.Seq[int] {
	return func(yield func(int) bool) {
		snap := ix.current.Load()
		defer runtime.KeepAlive(snap)
		for _, seg := range snap.segments {
			for slot := range seg.liveSlots() {
				if !yield(seg.getID(slot)) {
					return
				}
			}
		}
	}
}

// SetMetadata stores arbitrary text or bytes with the index, such as the name of the model that produced its rows.
// Save writes it, and Open restores it.
func (ix *Index) SetMetadata(metadata string) {
	ix.writeMutex.Lock()
	defer ix.writeMutex.Unlock()
	tx := ix.beginTransaction()
	tx.metadata = metadata
	ix.commitTransaction(tx, 0)
}

// Metadata returns the value last passed to SetMetadata.
func (ix *Index) Metadata() string { return ix.current.Load().metadata }

// Rows returns the number of rows.
func (ix *Index) Rows() int { return ix.current.Load().liveRows }

// Cols returns the number of columns.
func (ix *Index) Cols() int { return ix.current.Load().cols }

// Metric returns the metric that the index was built for.
func (ix *Index) Metric() kernels.Metric { return kernels.Metric(ix.current.Load().metric) }

// Storage returns the element type of the stored values.
func (ix *Index) Storage() Storage { return ix.current.Load().storage }

// validateRows checks rows that are about to be added. An index without segments or columns adopts their column count.
func (tx *transaction) validateRows(ids []int, rows matrix.Matrix, hasImplicitIDs bool) error {
	if err := rows.Check("rows"); err != nil {
		return err
	}
	if tx.cols == 0 && len(tx.segments) == 0 {
		tx.cols = rows.Cols
	}
	switch {
	case !hasImplicitIDs && len(ids) != rows.Rows:
		return fmt.Errorf("%w: %d ids for %d rows", kernels.ErrShape, len(ids), rows.Rows)
	case rows.Cols != tx.cols && rows.Rows > 0:
		return fmt.Errorf("%w: the rows have %d columns and the index has %d", kernels.ErrShape, rows.Cols, tx.cols)
	case rows.Rows > MaxRows-tx.liveRows || len(tx.segments)+rows.Rows/maxSegmentRows > maxSegments:
		return fmt.Errorf("rows: %w: cannot add %d rows to an index of %d; the limit is %d", kernels.ErrShape, rows.Rows, tx.liveRows, MaxRows)
	}
	return nil
}
