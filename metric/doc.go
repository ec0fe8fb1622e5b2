// Package metric implements supervised metric learning: it trains a projection head with the lifted structured loss
// (Song, Xiang, Jegelka and Savarese, CVPR 2016), so that related rows have nearby embeddings.
//
// [Train] and [TrainPairs] fit a [Model], which is linear with an optional residual ReLU layer, by Adam, and
// [Model.Project] applies it. [ScoreRetrieval] (Recall@K, R-precision, MAP@R) and [ScoreClustering] (NMI, pairwise F1)
// evaluate any embeddings. A [Sampler] provides the trainer's batches to custom training loops.
package metric
