package main

import (
	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/weightlayout"
	"github.com/hinge/hinge/model/linear"
)

// estimateTrainingBytes estimates the memory, excluding the input rows, needed to train a model of the given output
// count on dense or sparse rows with hinge.Tune and hinge.Train, and to save it.
func estimateTrainingBytes(rows linear.Rows, outputs int, opts hinge.TrainOptions) float64 {
	const weightBytes, rowBytes = 28, 250
	return estimateBytes(rows, outputs, opts, weightBytes, rowBytes)
}

// estimateClassifierBytes is estimateTrainingBytes for a multiclass or subclass model, which needs less memory with the
// hinge loss if there are more weights than stored feature values.
func estimateClassifierBytes(rows linear.Rows, outputs int, opts hinge.TrainOptions) float64 {
	const weightBytes, rowBytes, dualVariableBytes, typicalDualVariables = 14, 100, 8, 128
	if opts.Loss == hinge.Logistic || estimateWeightCount(rows, outputs) <= float64(rows.Values()) {
		return estimateTrainingBytes(rows, outputs, opts)
	}
	return estimateBytes(rows, outputs, opts, weightBytes, rowBytes+dualVariableBytes*float64(min(outputs, typicalDualVariables)))
}

// estimateWeightCount estimates the length of the weight vector, allowing for empty columns that are dropped.
func estimateWeightCount(rows linear.Rows, outputs int) float64 {
	return float64(weightlayout.New(outputs, 1, true).ColStride) * min(float64(rows.Cols()), 2*float64(rows.Values()))
}

func estimateBytes(rows linear.Rows, outputs int, opts hinge.TrainOptions, weightBytes, rowBytes float64) float64 {
	// Tuning keeps the weights of the best trial and of each fold, and up to two scaled copies of the rows.
	const saveBytes, copyBytes, scaledValueBytes = 13, 4, 8
	weightCount, exampleBytes := estimateWeightCount(rows, outputs), rowBytes*float64(rows.Len())
	bytes := weightBytes*weightCount + exampleBytes
	triesScalings := opts.C == 0 && len(opts.Cs) == 0
	if triesScalings || opts.Folds > 0 {
		bytes += float64(max(opts.Folds, 1)+1) * (copyBytes*weightCount + exampleBytes)
	}
	if triesScalings {
		bytes += scaledValueBytes * float64(rows.Values())
	}
	return max(bytes, saveBytes*float64(outputs)*float64(rows.Cols()))
}
