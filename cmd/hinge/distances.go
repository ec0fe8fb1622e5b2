package main

import (
	"context"
	"io"

	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/kernels"
)

// maxBandValues is the maximum number of distances in a band, unless one row is longer.
const maxBandValues = 16 << 20

type distancesCommand struct {
	Rows   string `arg:"" help:"A matrix."`
	Others string `arg:"" optional:"" help:"The matrix to compare it with (default: itself)."`
	Output string `short:"o" placeholder:"FILE" help:"The output file: text if the name ends in .csv, .tsv or .txt, and otherwise .npy (default: text on standard output)."`
	metricFlags
	inputFlags
}

type metricFlags struct {
	Metric kernels.Metric `default:"euclidean" help:"One of euclidean, squared, cosine and dot."`
}

func (c *distancesCommand) Run(a *app) error {
	if err := checkOutputs([]string{c.Rows, c.Others}, c.Output); err != nil {
		return err
	}
	first, second, err := a.loadForDistances(c.Rows, c.Others, c.inputFlags)
	if err != nil {
		return err
	}
	rows, others := first.Dense, second.Dense
	job := distanceJob{a: rows, b: others, isSelf: c.Others == "", metric: c.Metric, opts: kernels.Options{Workers: a.workers}}
	job.bandRows = min(max(maxBandValues/others.Rows, 1), rows.Rows)
	style, isText := c.chooseTextStyle(a)
	return a.writeResult(c.Output, report{{"rows", rows.Rows}, {"cols", others.Rows}}, func(w io.Writer) error {
		if isText {
			return style.writeMatrix(w, func(emit func(kernels.Matrix) error) error { return job.computeBands(a, emit) })
		}
		if err := format.WriteNPYHeader(w, rows.Rows, others.Rows); err != nil {
			return err
		}
		return job.computeBands(a, func(band kernels.Matrix) error { return format.WriteNPYRows(w, band) })
	})
}

func (c *distancesCommand) chooseTextStyle(a *app) (style textStyle, isText bool) {
	if isStdout(c.Output) && a.json {
		return textStyle{prefix: `{"distances":[[`, cellSeparator: ",", rowSeparator: "],[", suffix: "]]}\n", json: true}, true
	}
	style, isText = getTextStyle(c.Output)
	return style, isText || isStdout(c.Output)
}

// distanceJob computes a distance matrix in bands of bandRows rows.
type distanceJob struct {
	a, b     kernels.Matrix
	isSelf   bool
	metric   kernels.Metric
	opts     kernels.Options
	bandRows int
}

// computeBands calls emit with each band in order. The band's buffer is reused between calls.
func (j distanceJob) computeBands(a *app, emit func(band kernels.Matrix) error) error {
	buffer := kernels.NewMatrix(j.bandRows, j.b.Rows)
	bar := a.startProgressBar()
	for firstRow := 0; firstRow < j.a.Rows; firstRow += j.bandRows {
		band := buffer.Slice(0, min(j.bandRows, j.a.Rows-firstRow))
		if err := j.computeBand(a.getSignalContext(), band, firstRow); err != nil {
			return err
		}
		if err := emit(band); err != nil {
			return err
		}
		bar.setProgress(float64(firstRow+band.Rows)/float64(j.a.Rows), "distances")
	}
	return nil
}

// computeBand computes the band that starts at firstRow. To keep self distances exactly symmetric, a block left of the
// diagonal is computed with the same call as its mirror block, and then transposed.
func (j distanceJob) computeBand(ctx context.Context, band kernels.Matrix, firstRow int) error {
	rows := j.a.Slice(firstRow, firstRow+band.Rows)
	if !j.isSelf {
		return kernels.DistancesContext(ctx, band, rows, j.b, j.metric, j.opts)
	}
	var mirrorBlock kernels.Matrix
	if firstRow > 0 {
		mirrorBlock = kernels.NewMatrix(j.bandRows, band.Rows)
	}
	for col := 0; col < j.b.Rows; col += j.bandRows {
		others := j.b.Slice(col, min(col+j.bandRows, j.b.Rows))
		block := kernels.Matrix{Rows: band.Rows, Cols: others.Rows, Stride: band.Stride, Data: band.Data[col:]}
		var err error
		switch {
		case col == firstRow:
			err = kernels.SelfDistancesContext(ctx, block, rows, j.metric, j.opts)
		case col > firstRow:
			err = kernels.DistancesContext(ctx, block, rows, others, j.metric, j.opts)
		default:
			err = kernels.DistancesContext(ctx, mirrorBlock, others, rows, j.metric, j.opts)
			transposeMatrix(block, mirrorBlock)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func transposeMatrix(dst, src kernels.Matrix) {
	const blockCols = 16 // one cache line of dst
	for blockStart := 0; blockStart < dst.Cols; blockStart += blockCols {
		for i := range dst.Rows {
			row := dst.Row(i)
			for k := blockStart; k < min(blockStart+blockCols, dst.Cols); k++ {
				row[k] = src.Data[k*src.Stride+i]
			}
		}
	}
}
