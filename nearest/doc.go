// Package nearest implements exact k-nearest-neighbour and range search. It is a flat index with filter-and-refine:
// scalar-quantized codes with error bounds prune rows, and the remaining candidates are refined in float32.
//
// An Index holds rows under ids of the caller's choice. Any number of goroutines may search it while others call
// Put, Delete and Save. A search never blocks, and reads a consistent snapshot: each Put or Delete is atomic.
// Results are sorted nearest first (for kernels.Dot, largest first), with ties by id and NaN distances last.
//
// Distances meet the error bounds stated on kernels.Metric, for the stored values. On one instruction set a distance
// depends only on its query and its row, so equal rows tie exactly, and results are bit-identical for any
// batch, number of workers or history of the index.
//
// No call starts a goroutine unless Workers is set. A search with one worker allocates nothing once its
// destination and its workspace have grown. Once its context is done it returns ctx.Err() within about
// a millisecond, and no results.
package nearest
