package nearest

import (
	"cmp"
	"context"
	"math"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/parallel"
	"github.com/hinge/hinge/nearest/internal/prefilter"
)

// Below minPrefilterRows rows, quantizing a query costs more than it saves.
const minPrefilterRows = 128

// refitQuantizer retrains the global quantizer if there is no active one or the row count has doubled, and reports whether it did.
func (tx *transaction) refitQuantizer(ctx context.Context) bool {
	if tx.liveRows < minPrefilterRows || tx.quantizer.IsActive() && tx.liveRows/2 < tx.fittedRows {
		return false
	}
	tx.quantizer, tx.fittedRows = tx.fitQuantizer(ctx, tx.segments, tx.liveRows), tx.liveRows
	return true
}

func (snap *snapshot) fitQuantizer(ctx context.Context, segments []*segment, rows int) *prefilter.Quantizer {
	return prefilter.Fit(ctx, snap.sampleRows(segments, prefilter.CountSampleRows(rows, snap.cols)), snap.metric, rows)
}

// sampleRows copies a stratified sample of at most count rows. Deleted rows may be included, since they are as representative.
func (snap *snapshot) sampleRows(segments []*segment, count int) matrix.Matrix {
	slots := 0
	for _, seg := range segments {
		if seg != nil {
			slots += seg.count - seg.firstLive
		}
	}
	count = min(count, slots)
	sample, segmentStart := new(matrix.Buffer).Matrix(count, snap.cols), 0
	for i := range count {
		// Jitter avoids aliasing with labels, which often repeat with a short period.
		_, jitter := math.Modf(float64(i) * math.Phi)
		from, to := int(int64(i)*int64(slots)/int64(count)), int(int64(i+1)*int64(slots)/int64(count))
		position := from + int(jitter*float64(to-from))
		for seg := segments[0]; seg == nil || position >= segmentStart+seg.count-seg.firstLive; seg = segments[0] {
			segments = segments[1:]
			if seg != nil {
				segmentStart += seg.count - seg.firstLive
			}
		}
		segments[0].rows.ReadRow(sample.Row(i), segments[0].firstLive+position-segmentStart)
	}
	return sample
}

// chooseQuantizer returns the quantizer for a full segment: the global one, else the segment's current one, else
// a new one fitted to the segment if its rows have drifted from both.
func (snap *snapshot) chooseQuantizer(ctx context.Context, seg *segment) *prefilter.Quantizer {
	if seg.liveCount < minPrefilterRows {
		return snap.quantizer
	}
	segments := []*segment{seg}
	sample := snap.sampleRows(segments, prefilter.CentroidSampleRows)
	if snap.quantizer.IsSuitableFor(sample) {
		return snap.quantizer
	}
	if current := seg.codes.Quantizer; current != snap.quantizer && current.IsActive() && current.IsSuitableFor(sample) {
		return current
	}
	return snap.fitQuantizer(ctx, segments, seg.liveCount)
}

// encodeRows quantizes the rows that have no codes yet, or all rows if the existing codes belong to another quantizer.
func (seg *segment) encodeRows(ctx context.Context, s *writerScratch, quantizer *prefilter.Quantizer) {
	if seg.codes.Quantizer != quantizer {
		seg.codes, seg.encodedCount = quantizer.NewCodes(allocateSlice[uint32](quantizer.CountWords(seg.rows.Rows)), seg.rows.Rows), 0
	}
	for seg.encodedCount < seg.count && ctx.Err() == nil {
		to := min(seg.encodedCount+prefilter.MarkBits, seg.count)
		seg.codes.EncodeRows(&s.encoder, seg.encodedCount, seg.rows.View(&s.widened, seg.encodedCount, to))
		seg.encodedCount = to
	}
}

// encodeTail quantizes the newest rows of a tail segment, which must be full or hold a multiple of prefilter.MarkBits rows.
func (tx *transaction) encodeTail(t *tailState, seg *segment) {
	ctx := context.Background()
	if !prefilter.IsAvailable(tx.cols) {
		return
	}
	tx.refitQuantizer(ctx)
	if tx.quantizer == nil {
		return
	}
	quantizer := cmp.Or(seg.codes.Quantizer, t.quantizer)
	if !t.isOpen {
		quantizer, t.quantizer = tx.chooseQuantizer(ctx, seg), nil
		if quantizer != tx.quantizer {
			t.quantizer = quantizer
		}
	} else if !quantizer.IsActive() {
		quantizer = tx.quantizer
	}
	seg.encodeRows(ctx, tx.scratch, quantizer)
}

// encodeSegments quantizes full segments that the transaction owns.
func (tx *transaction) encodeSegments(ctx context.Context, segments []*segment, workers int) error {
	if !prefilter.IsAvailable(tx.cols) || len(segments) == 0 {
		return ctx.Err()
	}
	isOnlySegment := tx.refitQuantizer(ctx) && len(tx.segments) == 1
	if tx.quantizer == nil {
		return ctx.Err()
	}
	scratches := make([]writerScratch, workers)
	return parallel.Run(ctx, workers, len(segments), parallel.JobFunc(func(worker, n int) {
		quantizer := tx.quantizer
		if !isOnlySegment {
			quantizer = tx.chooseQuantizer(ctx, segments[n])
		}
		segments[n].encodeRows(ctx, &scratches[worker], quantizer)
	}))
}
