// Package hinge holds the two objectives of max-margin structured learning: the lifted structured loss for
// embeddings ([Lifted]), and structural SVMs, without latent variables ([Train]) and with them ([TrainLatent]).
//
// Built-in models are under model/, training of embeddings is in package metric, and exact search in package nearest.
package hinge
