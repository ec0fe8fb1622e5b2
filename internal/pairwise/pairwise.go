// Package pairwise computes pairwise distances with blocked, GEMM-style kernels. Euclidean distances use either direct squared
// differences, or the expansion ‖a‖² + ‖b‖² − 2a·b of centred rows with a per-pair check for cancellation.
//
// It reads rows from a Source, and passes bands of distances to a consumer while they are in the cache: a distance matrix
// (DistanceJob), a per-row reduction (ReductionJob), or a callback (Engine.Sweep).
//
// Engine scales rows into the safe range of float32, and chooses the kernels. Block runs scaled rows through the register tile;
// the lifted loss uses it too. RowScanner compares one query with unpacked rows, and ComputeDistance compares one pair.
//
// Matrices must have passed Check. Each assembly call does a bounded amount of work.
package pairwise

import "errors"

// Metric has the values of kernels.Metric.
type Metric int

// The metrics.
const (
	Euclidean Metric = iota
	SquaredEuclidean
	Cosine
	Dot
)

// ErrMetric is wrapped by errors for a Metric that is none of the constants.
var ErrMetric = errors.New("unknown metric")
