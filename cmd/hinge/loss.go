package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/internal/lifted"
	"github.com/hinge/hinge/internal/memory"
	"github.com/hinge/hinge/kernels"
)

type lossCommand struct {
	Data      []string   `arg:"" help:"Embeddings and then their labels, or one labelled file."`
	Margin    float64    `default:"1" help:"The margin: the target distance between rows with different labels."`
	Scale     float64    `default:"1" help:"Multiply every distance by this. About 10 suits --normalize."`
	Form      hinge.Form `default:"smooth" help:"One of smooth, hardmax and generalized."`
	Normalize bool       `help:"Scale each row to length 1 first."`
	Grad      fileName   `placeholder:"OUT.npy" help:"Write the gradient with respect to the embeddings."`
	inputFlags
}

func (c *lossCommand) checkMemory(z kernels.Matrix) error {
	bytes := lifted.ScratchBytes(z.Rows, z.Cols, c.Grad != "")
	if c.Grad != "" {
		bytes += 4 * float64(z.Rows) * float64(z.Cols)
	}
	return memory.Check(fmt.Sprintf("the loss of %d rows of %d", z.Rows, z.Cols), bytes)
}

func (c *lossCommand) Run(a *app) error {
	if !(c.Scale > 0) {
		return fmt.Errorf("--scale is %g, but must be positive", c.Scale)
	}
	if err := checkOutputs(c.Data, string(c.Grad)); err != nil {
		return err
	}
	data, err := a.loadLabeled(c.Data, c.getReaderOptions(nil))
	if err != nil {
		return err
	}
	if c.Grad == "" { // the gradient needs the original column indices of a sparse file
		if err := densifyForDistances(data); err != nil {
			return err
		}
	}
	var batch hinge.Batch
	batch.Z, err = data.Matrix()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(data.Weights, func(w float64) bool { return w != 1 }) {
		return fmt.Errorf("%s: the file has cost: fields, but the lifted loss does not support row weights", c.Data[0])
	}
	if err := c.checkMemory(batch.Z); err != nil {
		return err
	}
	_, batch.Labels = a.encodeClasses(data.Labels)
	var grad kernels.Matrix
	if c.Grad != "" {
		grad = kernels.NewMatrix(batch.Z.Rows, batch.Z.Cols)
	}
	bar := a.startProgressBar()
	opts := hinge.LiftedOptions{Workers: a.workers, Progress: func(fraction float64) { bar.setProgress(fraction, "lifted loss") }}
	result, err := hinge.Lifted{Margin: c.Margin, Scale: c.Scale, Form: c.Form, Normalize: c.Normalize}.Evaluate(a.getSignalContext(), grad, batch, opts)
	if errors.Is(err, hinge.ErrNoPositivePair) || errors.Is(err, hinge.ErrNoNegative) {
		return fmt.Errorf("%s: %w", c.Data[len(c.Data)-1], err)
	}
	if err != nil {
		return locateNonFinite(data, err)
	}
	if c.Grad != "" {
		if err := a.writeOutput(string(c.Grad), func(w io.Writer) error { return format.WriteNPY(w, grad) }); err != nil {
			return err
		}
	}
	return a.printReport(report{{"loss", result.Loss}, {"pairs", result.Pairs}, {"active", result.Active}, {"rows", batch.Z.Rows}})
}
