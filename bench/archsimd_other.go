//go:build !(goexperiment.simd && amd64)

package main

import "github.com/hinge/hinge/kernels"

// getArchsimdPeer returns nil: the archsimd peer requires amd64 and GOEXPERIMENT=simd.
func getArchsimdPeer(kernels.Metric) pairFunction { return nil }
