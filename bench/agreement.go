package main

import (
	"fmt"
	"io"

	"github.com/hinge/hinge"
)

// checkAgreement compares the loss and its gradient on a batch of Fashion-MNIST with pytorch-metric-learning's
// float64 results, and fails if they differ by more than the tolerances of the numerical contract.
func (env *environment) checkAgreement(out io.Writer) {
	const rowCount, lossTolerance, gradientTolerance = 96, 1e-5, 1e-4
	x, labels := loadFashion("t10k")
	batch := hinge.Batch{Z: x.Slice(0, rowCount), Labels: labels[:rowCount]}
	fmt.Fprintln(out, "| Form | Normalised | Difference from pytorch-metric-learning | Agrees |\n|---|---|---|---|")
	allAgree := true
	for _, form := range []hinge.Form{hinge.Smooth, hinge.Generalized} {
		for _, normalize := range []bool{false, true} {
			c := lossCase{n: rowCount, d: x.Cols, form: form, normalize: normalize}
			relativeErrors := c.prepareBatchComparison(env, "agreement", batch).ours.evaluateOutput()
			agrees := len(relativeErrors) == 2 && relativeErrors["loss"] <= lossTolerance && relativeErrors["gradient"] <= gradientTolerance
			fmt.Fprintln(out, formatTableRow(form.String(), fmt.Sprint(normalize), relativeErrors.String(), fmt.Sprint(agrees)))
			allAgree = allAgree && agrees
		}
	}
	if !allAgree {
		checkError(fmt.Errorf("the difference from pytorch-metric-learning exceeds %g for the loss or %g for the gradient",
			lossTolerance, gradientTolerance))
	}
}
