// Package lifted evaluates the lifted structured loss (Song, Xiang, Jegelka and Savarese, CVPR 2016) and its gradient.
//
// Rows are sorted by label, and the upper triangle of their distance matrix is divided into square blocks. Three
// sweeps go over the blocks:
//
//  1. logsumexp.go computes each row's log-sum-exp: log Σ e^−D over its negatives, or for HardMax the maximum of −D.
//  2. hinges.go scores each positive pair from its distance and the log-sum-exps of its two rows, and accumulates the
//     derivative of the loss with respect to each row's log-sum-exp.
//  3. gradient.go converts distances to the symmetric weights W, where W(i, j)·D(i, j) is the derivative of the loss
//     with respect to D(i, j), and computes diag(W·1)·Z − W·Z.
//
// Blocks are cached between sweeps up to a memory budget, and recomputed beyond it. The sweeps' sums also give an estimate
// of the rounding error. If that exceeds the accuracy contract, the product is recomputed with a more accurate strategy,
// or the rows with active pairs are recomputed in float64 (fallback.go).
//
// Terms used in this package:
//
//	row index        a row's index in the concatenation of Z and Bank, as the caller gives it
//	position         a row's index after sorting by label, which the sweeps use
//	pair type        positive, negative or ignored
//	signed distance  encodes the pair type: D for a negative pair, −D for a positive pair, +Inf for an ignored one
//	score            a pair's J, whose hinge is max(0, J)
//	band             the rows of a block that one kernel call processes
//	group            four rows, for which a kernel processes one span of columns
//	weight L1 norm   Σ_j |W(i, j)|, to which the rounding error of row i's gradient is proportional
package lifted
