package solver

// Scanner is one goroutine's view of a problem whose outputs can be enumerated and have orthogonal features of equal norm, as in
// a Crammer-Singer multiclass SVM. Each example's subproblem then has a closed-form solution, and needs no working set.
type Scanner interface {
	// CountValues returns the number of feature values stored for all the examples.
	CountValues() int
	Example(i int) Example
	// PrepareBatch announces the examples of the next calls of Scores, which may then use the current value of w.
	PrepareBatch(w []float32, examples []int32)
	// Scores returns w·Φ(x_i, y) for every y, in memory that the caller may modify until the next call.
	// precomputed reports that the scores are those for the weights given to PrepareBatch.
	Scores(w []float32, i int) (scores []float32, precomputed bool)
	// ScoreSubset is Scores for the current w, but only the entries of the outputs in alphas need be valid.
	ScoreSubset(w []float32, i int, alphas []Coefficient) []float32
	// ScoreCorrectOutputs returns the scores of the outputs with zero loss only.
	ScoreCorrectOutputs(w []float32, i int) []float32
	// ExactScore returns w·Φ(x_i, y) in float64 arithmetic.
	ExactScore(w []float32, i, y int) float64
	// Update adds Value·Φ(x_i, Output) to w for each element of steps.
	Update(w []float32, i int, steps []Coefficient)
	// RebuildWeights sums Value·(Φ(x_i, truth) − Φ(x_i, Output)) in float64 over alphas[i] for each i in exampleIndices, where
	// alphas[i][0] is the ground truth. It rounds the sum into v, and returns its squared norm.
	RebuildWeights(v []float32, exampleIndices []int32, alphas [][]Coefficient) float64
	Prefetch(i int)
}

// Example holds the loss structure and the squared feature norm of a Scanner's example.
type Example struct {
	// The outputs in [First, First+Count) have zero loss, and all others have Loss. Loss is 0 if there are no others.
	First, Count int
	Loss         float64
	SquaredNorm  float64
}

func (e *Example) isCorrect(output int32) bool { return uint(int(output)-e.First) < uint(e.Count) }

func (e *Example) getLoss(output int32) float64 {
	if e.isCorrect(output) {
		return 0
	}
	return e.Loss
}

// Coefficient is one entry of a sparse vector indexed by output: a dual variable, or a step of Scanner.Update.
type Coefficient struct {
	Output int32
	Value  float32
}
