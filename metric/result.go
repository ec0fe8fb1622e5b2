package metric

// Progress is the state of training after a step.
type Progress struct {
	Step, Steps   int     // the completed and the maximum step count
	Epoch, Epochs int     // the 1-based epoch of the last step, and the maximum epoch count
	Loss          float64 // the mean over the current epoch's batches so far
	// Refit is set during the second run, which retrains on all rows once the best step is known.
	Refit bool
}

// Scores are those of Retrieval, on the validation data.
type Scores struct{ RecallAt1, MAPAtR float64 }

// Check holds the validation scores after Step steps.
type Check struct {
	Step int
	Scores
}

// Result describes the run that found the best step.
type Result struct {
	Progress
	// Losses holds the mean loss of each started epoch, including those before a checkpoint.
	Losses []float64
	// Cancelled is set if the context ended training early.
	Cancelled bool

	// HeldOut is the validation split that was used, and Queries is the number of validation queries.
	HeldOut HoldOut
	Queries int
	// Before scores the raw rows, and After their embeddings at BestStep, which is 0 if no step improved on the initial model.
	Before, After Scores
	BestStep      int
	// Checks holds every validated step, from step 0.
	Checks []Check
	// Standardized is set if the initial model scales every column to the same dispersion.
	Standardized bool
}
